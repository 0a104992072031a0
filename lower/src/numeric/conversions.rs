//! Reduces conversions to Vulkan's: to the nearest, in range, and between 32 and 64 bits. Saturation, directed rounding
//! and halves are done here.

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Function, Op, Type, Value};

use super::soft_float::{Unpacked, with_sign};
use crate::portable::ranges::significant_bits;

/// The function is scalar. Afterwards a half is converted only to and from a single, and only if `has_halves`.
pub fn lower_conversions(func: &mut Function, has_halves: bool) -> bool {
    func.rewrite(|b, inst| {
        let &x = inst.args.first()?;
        let to = b.ty(*inst.results.first()?).bits();
        let rounding = match inst.op {
            Op::I2I | Op::U2U | Op::F2F if b.ty(x).bits() == to => return Some(x),
            Op::F2I | Op::F2U | Op::F2ISat | Op::F2USat => return to_integer(b, inst.op, x, to),
            Op::F2F | Op::I2F | Op::U2F => Rounding::NearestEven,
            Op::F2FRtz | Op::I2FRtz | Op::U2FRtz => Rounding::Zero,
            Op::F2FRu | Op::I2FRu | Op::U2FRu => Rounding::Up,
            Op::F2FRd | Op::I2FRd => Rounding::Down,
            _ => return None,
        };
        let from = b.ty(x).bits();
        let is_native = from.min(to) >= 32 || has_halves && inst.op == Op::F2F && from.max(to) == 32;
        if rounding == Rounding::NearestEven && is_native {
            return None;
        }
        Some(match inst.op {
            _ if b.ty(x).is_float() => between_floats(b, x, to, rounding),
            Op::U2F | Op::U2FRtz | Op::U2FRu => from_integer(b, b.u2u(from.max(32), x), false, to, rounding),
            _ => from_integer(b, b.i2i(from.max(32), x), true, to, rounding),
        })
    })
}

/// A device that promises no rounding mode may convert 2^31 or more in two steps, and so round twice. We convert the
/// two 16-bit halves instead. Both are exact, so only their sum is rounded.
pub fn convert_words_by_halves(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &x = inst.args.first()?;
        let &result = inst.results.first()?;
        if inst.op != Op::U2F || b.ty(x) != Type::I32 || b.ty(result) != Type::F32 {
            return None;
        }
        Some(match significant_bits(b, x) {
            ..32 => b.i2f(32, x),
            _ => {
                let high = b.fmul(b.i2f(32, b.ushr(x, 16)), 65536.0);
                let low = b.i2f(32, b.iand(x, 0xffff));
                b.fadd(high, low)
            }
        })
    })
}

fn to_integer(b: &Builder, op: Op, x: Value, to: u32) -> Option<Value> {
    let signed = matches!(op, Op::F2I | Op::F2ISat);
    let saturates = matches!(op, Op::F2ISat | Op::F2USat);
    if !saturates && to >= 32 && b.ty(x) != Type::F16 {
        return None;
    }
    let x = between_floats(b, x, b.ty(x).bits().max(32), Rounding::NearestEven);
    let convert = |x| if signed { b.f2i(to.max(32), x) } else { b.f2u(to.max(32), x) };
    if !saturates {
        return Some(b.u2u(to, convert(x)));
    }
    let max = Type::int(to).mask() >> u32::from(signed);
    let high_limit = 2f64.powi(max.count_ones() as i32);
    let low_limit = if signed { -high_limit } else { 0.0 };
    let min = if signed { !max } else { 0 };
    if to < 32 {
        // Floats hold both ends of the range exactly, so we clamp first. `fmax` would turn a NaN into the lower end.
        let number = if signed { b.bcsel(b.is_nan(x), 0.0, x) } else { x };
        let clamped = b.fmin(b.fmax(number, low_limit), max as f64);
        return Some(b.u2u(to, b.f2i(32, clamped)));
    }
    // A NaN fails every test, and so converts as zero.
    let is_in_range = b.iand(b.fge(x, low_limit), b.flt(x, high_limit));
    let converted = convert(b.bcsel(is_in_range, x, 0.0));
    let is_too_high = b.fge(x, high_limit);
    let is_too_low = b.flt(x, low_limit);
    let saturated = b.bcsel(is_too_high, max, b.bcsel(is_too_low, min, converted));
    Some(b.u2u(to, saturated))
}

fn from_integer(b: &Builder, x: Value, signed: bool, to: u32, rounding: Rounding) -> Value {
    let is_exact = b.ty(x).bits() <= Format(to).fraction_bits();
    if to >= 32 && (rounding == Rounding::NearestEven || is_exact) {
        return if signed { b.i2f(to, x) } else { b.u2f(to, x) };
    }
    let negative = if signed { b.ilt(x, 0) } else { b.constant(Type::BOOL, false) };
    let magnitude = if signed { b.iabs(x) } else { x };
    let unpacked = Unpacked::normalize(b, negative, magnitude, b.constant(Type::I32, 0));
    let bits = unpacked.round(b, Format(to), rounding);
    b.bitcast(Type::float(to), b.u2u(to, bits))
}

fn between_floats(b: &Builder, x: Value, to: u32, rounding: Rounding) -> Value {
    let from = Format(b.ty(x).bits());
    let to = Format(to);
    if to.0 >= from.0 {
        return b.f2f(to.0, if from.0 == 16 && to.0 > 16 { half_to_single(b, x) } else { x });
    }
    let bits = b.to_bits(x);
    let parts = Unpacked::from_bits(b, from, bits);
    let magnitude = b.iand(bits, from.sign_bit() - 1);
    let is_infinite = b.ieq(magnitude, from.infinity());
    // A NaN keeps the top of its payload, as IEEE 754 recommends and hardware does.
    let payload = b.iand(b.ushr(bits, from.fraction_bits() - to.fraction_bits()), to.fraction_mask());
    let nan = b.ior(payload, to.quiet_nan());
    let special = b.bcsel(is_infinite, to.infinity(), nan);
    let is_finite = b.ult(magnitude, from.infinity());
    let rounded = b.bcsel(is_finite, parts.round(b, to, rounding), with_sign(b, to, parts.negative, special));
    b.bitcast(Type::float(to.0), b.u2u(to.0, rounded))
}

fn half_to_single(b: &Builder, half: Value) -> Value {
    let bits = b.u2u(32, b.to_bits(half));
    let magnitude = b.iand(bits, 0x7fff);
    // The exponent's bias grows by 112, and the field of an infinity or a NaN by twice that, to stay all ones.
    let rebias = b.bcsel(b.ult(magnitude, 0x7c00), b.constant(Type::I32, 112 << 23), 224 << 23);
    let denormal = b.to_bits(b.fmul(b.u2f(32, magnitude), 2f64.powi(-24)));
    let is_denormal = b.ult(magnitude, 0x400);
    let normal = b.iadd(b.ishl(magnitude, 13), rebias);
    let single = b.bcsel(is_denormal, denormal, normal);
    let sign = b.ishl(b.iand(bits, 0x8000), 16);
    b.bitcast(Type::F32, b.ior(single, sign))
}
