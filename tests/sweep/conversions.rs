//! Every `convert_`, `vstore_half` and `vload_half`, against a model that finds a number's neighbours by searching.

use std::rc::Rc;

use vulclan_ir::float::Format;

use crate::batch::Scalar::{self, *};
use crate::batch::{Check, Expected, FLOATS, INTEGERS, SIZES, load, suffix, verify};
use crate::inputs::edges;
use crate::support::{HALF, is_full, with_each_producer};

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// Rounds `high + low`, where `low` is what a double cannot hold of a long integer.
fn to_float(format: Format, high: f64, low: f64, mode: &str) -> u64 {
    let sign = if high.is_sign_negative() { format.sign_bit() } else { 0 };
    if !high.is_finite() {
        return if high.is_nan() { format.quiet_nan() } else { sign | format.infinity() };
    }
    let excess = |bits| high.abs() - format.decode(bits) + low * high.signum();
    let tried = |bits: u64, bit: u32| bits | 1u64 << bit;
    let below = (0..format.0 - 1)
        .rev()
        .fold(0, |bits, bit| if excess(tried(bits, bit)) >= 0.0 { tried(bits, bit) } else { bits });
    let steps = match mode {
        "_rtz" => false,
        "_rtp" | "_rtn" => excess(below) > 0.0 && (sign == 0) == (mode == "_rtp"),
        _ => {
            let gap = format.ulp(format.decode(below));
            2.0 * excess(below) > gap || (2.0 * excess(below) == gap && below & 1 == 1)
        }
    };
    sign | (below + u64::from(steps))
}

/// Nothing, where the result is unspecified.
fn convert(bits: u64, from: Scalar, to: Scalar, saturates: bool, mode: &str) -> Option<u64> {
    let whole = match (from, to) {
        (Float(from), Float(to)) => return Some(to_float(Format(to), Format(from).decode(bits), 0.0, mode)),
        (_, Float(to)) => {
            let high = from.integer(bits) as f64;
            return Some(to_float(Format(to), high, (from.integer(bits) - high as i128) as f64, mode));
        }
        (Float(from), _) => {
            let x = Format(from).decode(bits);
            let whole = match mode {
                "_rte" => x.round_ties_even(),
                "_rtp" => x.ceil(),
                "_rtn" => x.floor(),
                _ => x.trunc(),
            } as i128;
            (saturates || (!x.is_nan() && to.saturate(whole) == whole)).then_some(whole)?
        }
        _ => from.integer(bits),
    };
    Some(if saturates { to.saturate(whole) } else { whole } as u64)
}

fn model(from: Scalar, to: Scalar, saturates: bool, mode: &'static str) -> Expected {
    Expected::Model(Rc::new(move |operands, lane, may_flush| {
        let (bits, converted) = (operands.a[lane], |bits| convert(bits, from, to, saturates, mode));
        let Some(result) = converted(bits) else { return Vec::new() };
        // A value that is a denormal of this type, before any rounding, may become a zero of either sign.
        let zeros = |ty: Scalar| match (from, ty) {
            (Float(source), Float(width @ 32..)) if may_flush[width as usize / 64] => {
                let size = Format(source).decode(bits).abs();
                let is_denormal = size > 0.0 && size < Format(width).smallest_normal();
                if is_denormal { vec![0, Format(width).sign_bit()] } else { Vec::new() }
            }
            _ => Vec::new(),
        };
        [result].into_iter().chain(zeros(to)).chain(zeros(from).into_iter().filter_map(converted)).collect()
    }))
}

/// The ends of every type's range, ties for every format, the neighbours of both, and `count` random values.
fn values(ty: Scalar, count: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(ty.bits().into());
    let mut tie =
        |digits: u32| (i128::from(rng.u64(..) >> (64 - digits) | 1 << (digits - 1) | 1), rng.u32(..65 - digits));
    let ties: Vec<(i128, u32)> = (0..count / 16).map(|index| tie([12, 25, 54][index % 3])).collect();
    let limits = [0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64].map(|power| 1i128 << power);
    let wholes = limits.into_iter().chain([65504, 65520]).chain(ties.iter().map(|(odd, shift)| odd << shift));
    let mut values: Vec<u64> = match ty {
        _ if ty.bits() == 8 || (ty.bits() == 16 && count >= 1 << 14) => return (0..=ty.mask()).collect(),
        Float(width) => {
            let format = Format(width);
            let halfway = limits.into_iter().flat_map(|limit| [-1.0, -0.5, 0.5].map(|step| limit as f64 + step));
            // Ties among the normal and the denormal halves and singles, and where they overflow.
            let small = ties.iter().flat_map(|&(odd, shift)| {
                let (tie, short) = (odd as f64, (odd >> (shift % 24) | 1) as f64);
                [tie * 2f64.powi(shift as i32 - 36), short * 2f64.powi(-25), short * 2f64.powi(-150)]
            });
            let last_single = [f64::from(f32::MAX) + 2f64.powi(103), 2f64.powi(-126), 2f64.powi(-150), 2f64.powi(-25)];
            let all = wholes
                .map(|whole| whole as f64)
                .chain(halfway)
                .chain(small)
                .chain(last_single)
                .chain(edges(format, true));
            all.flat_map(|x| [format.encode(x), format.encode(-x)]).collect()
        }
        _ => wholes.flat_map(|whole| [whole as u64, -whole as u64]).collect(),
    };
    values = values.into_iter().flat_map(|bits| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)]).collect();
    values.extend((0..count).map(|index| match ty {
        _ if index % 2 == 0 => rng.u64(..),
        Float(width) => Format(width).encode((rng.f64() - 0.5) * 2f64.powi(rng.i32(-26..67))),
        _ => (rng.i64(..) >> rng.u32(..64)) as u64,
    }));
    values.iter_mut().for_each(|bits| *bits &= ty.mask());
    values.sort_unstable();
    values.dedup();
    rng.shuffle(&mut values);
    values
}

fn checks(from: Scalar, lanes: usize) -> Vec<Check> {
    let (mut checks, size, source) = (Vec::new(), suffix(lanes), load("a", lanes));
    for (to, mode) in INTEGERS.into_iter().chain(FLOATS).flat_map(|to| MODES.map(|mode| (to, mode))) {
        for sat in if matches!(to, Float(_)) { &[""][..] } else { &["", "_sat"] } {
            let expression = format!("convert_{}{sat}{mode}({source})", to.name(lanes));
            checks.push(Check::of(&expression, to, lanes, model(from, to, !sat.is_empty(), mode)));
        }
    }
    // The aligned forms give three lanes the room of four, and have no scalar.
    for (form, step) in [("", lanes), ("a", lanes.next_power_of_two())].into_iter().take(lanes) {
        if from == Float(HALF.0) {
            let expression = format!("vload{form}_half{size}(1, a - {step})");
            checks.push(Check::of(&expression, Float(32), lanes, model(from, Float(32), false, "")));
        } else if matches!(from, Float(_)) {
            checks.extend(MODES.map(|mode| Check {
                statement: format!("vstore{form}_half{size}{mode}({source}, 1, o - {step});"),
                result: Float(16),
                lanes,
                expected: model(from, Float(16), false, mode),
            }));
        }
    }
    checks
}

#[test]
fn scalars() {
    with_each_producer(|| {
        for from in INTEGERS.into_iter().chain(FLOATS) {
            verify(from, &values(from, if is_full() { 1 << 14 } else { 512 }), &checks(from, 1), 1);
        }
    });
}

/// Unless the sweep is full, each `convert_` gets one of the sizes, in turn.
#[test]
fn vectors() {
    with_each_producer(|| {
        for (turn, from) in INTEGERS.into_iter().chain(FLOATS).enumerate() {
            let sized = |size: usize| {
                let is_wanted = move |(index, check): &(usize, Check)| {
                    is_full() || !check.statement.contains("convert_") || (index + index / 5 + turn) % 5 + 1 == size
                };
                checks(from, SIZES[size]).into_iter().enumerate().filter(is_wanted).map(|(_, check)| check)
            };
            let some: Vec<u64> = values(from, 48).into_iter().take(128).collect();
            verify(from, &some, &(1..SIZES.len()).flat_map(sized).collect::<Vec<_>>(), 16);
        }
    });
}

#[test]
fn the_model_rounds_as_stated() {
    let tie = |mode| to_float(HALF, -2049.0, 0.0, mode);
    assert_eq!(MODES.map(tie), [0xe800, 0xe800, 0xe800, 0xe800, 0xe801]);
    assert_eq!(MODES.map(|mode| to_float(HALF, 65520.0, 0.0, mode)), [0x7c00, 0x7c00, 0x7bff, 0x7c00, 0x7bff]);
    assert_eq!(convert(u64::MAX, Unsigned(64), Float(64), false, "_rtz"), Some(0x43ef_ffff_ffff_ffff));
    assert_eq!(convert((1 << 63) + (1 << 39) + 1, Unsigned(64), Float(32), false, ""), Some(0x5f00_0001));
}
