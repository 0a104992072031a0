//! Sines and cosines. Only an angle of more than 6000 takes a branch.

use std::f64::consts::FRAC_2_PI;

use vulclan_ir::{Builder, Op, Type, Value, Values};

use super::polynomial;

/// The magnitude of an angle, as quarter turns and what is left within ±π/4.
#[derive(Clone, Copy)]
pub struct Angle {
    quarters: Value,
    rest: Value,
}

pub fn reduce(b: &Builder, x: Value) -> Angle {
    // π/2 in four parts. The first three are short enough that their products with a count below 4096 are exact.
    const QUARTER: [f64; 4] = [3217.0 / 2048.0, -75.0 / 16777216.0, 1092.0 / 68719476736.0, 2.5633440682570896e-12];
    let magnitude = b.fabs(x);
    let count = b.fround_even(b.fmul(magnitude, FRAC_2_PI));
    let quarters = b.f2i(32, count);
    let rest = QUARTER.into_iter().fold(magnitude, |rest, part| b.fmad(count, -part, rest));
    let is_large = b.flt(6000.0, magnitude);
    let reduced = b.if_else(is_large, || reduce_large(b, magnitude), || Values::from_slice(&[quarters, rest]));
    Angle { quarters: reduced[0], rest: reduced[1] }
}

/// Payne and Hanek's method: multiplies by just those bits of 2/π that neither make whole turns nor vanish.
fn reduce_large(b: &Builder, magnitude: Value) -> Values {
    const INVERSE_QUARTER: [u32; 8] =
        [0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab];
    const QUARTER_TIMES_2_62: u64 = 0x6487_ed51_10b4_611a;
    let bits = b.to_bits(magnitude);
    let significand = b.u2u(64, b.ior(b.iand(bits, 0x7f_ffff), 0x80_0000));
    let skipped_bits = b.isub(b.ushr(bits, 23), 120);
    let words = [0, 1, 2, 3].map(|place: usize| {
        let pick = |picked, first: u32| {
            b.bcsel(b.uge(skipped_bits, first * 32), INVERSE_QUARTER[first as usize + place], picked)
        };
        (1..5).fold(b.constant(Type::I32, INVERSE_QUARTER[place]), pick)
    });
    let [high, middle, low] = [0, 1, 2].map(|place| {
        let from_this_word = b.ishl(words[place], skipped_bits);
        let from_next_word = b.ushr(b.ushr(words[place + 1], 1), b.inot(skipped_bits));
        let window = b.ior(from_this_word, from_next_word);
        b.imul(significand, b.u2u(64, window))
    });
    // `turns` is in fixed point: its top two bits count quarter turns, and the other 62 are their fraction.
    let turns = b.iadd(b.iadd(b.ishl(high, 32), middle), b.ushr(low, 32));
    let fixed_point_rest = b.imul_high(b.ishl(turns, 2), QUARTER_TIMES_2_62);
    let rest = b.fmul(b.i2f(32, fixed_point_rest), 2f64.powi(-62));
    let quarters = b.u2u(32, b.ushr(b.iadd(turns, 1u64 << 61), 62));
    Values::from_slice(&[quarters, b.bcsel(b.flt(magnitude, f64::INFINITY), rest, f64::NAN)])
}

pub fn sine_or_cosine(b: &Builder, op: Op, x: Value, Angle { quarters, rest }: Angle) -> Value {
    let square = b.fmul(rest, rest);
    let cube = b.fmul(rest, square);
    let sine_series = polynomial(b, square, &[-0.000195156579, 0.00833216682, -0.166666552]);
    let sine = b.fmad(cube, sine_series, rest);
    let cosine = polynomial(b, square, &[2.44366111e-05, -0.00138873525, 0.0416666456, -0.5, 1.0]);
    let quarters = b.iadd(quarters, u32::from(op == Op::Cos));
    let magnitude = b.bcsel(b.ieq(b.iand(quarters, 1), 0), sine, cosine);
    let sign_flip = if op == Op::Sin { b.ixor(b.ishl(quarters, 30), b.to_bits(x)) } else { b.ishl(quarters, 30) };
    b.bitcast(Type::F32, b.ixor(b.to_bits(magnitude), b.iand(sign_flip, 1u32 << 31)))
}
