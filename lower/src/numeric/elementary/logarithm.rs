//! Logarithms, from `ln(1 + f) = 2 atanh(s)` where `s = f / (2 + f)`.

use std::f64::consts::{LOG2_E, LOG10_2, LOG10_E};

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Op, Type, Value};

use super::{LN_2, polynomial, top_half};

/// A positive number as `2^exponent * (1 + fraction)`, with the second factor between √½ and √2.
pub struct Parts {
    pub exponent: Value,
    pub fraction: Value,
    /// The number, scaled up if it is denormal. It is zero if the device flushes the denormal.
    pub scaled: Value,
}

pub fn take_apart(b: &Builder, x: Value) -> Parts {
    const ROOT_OF_HALF: u32 = 0x3f35_04f3;
    let is_tiny = b.flt(x, Format(32).smallest_normal());
    let scaled = b.bcsel(is_tiny, b.fmul(x, 2f64.powi(24)), x);
    let power = b.ishr(b.isub(b.to_bits(scaled), ROOT_OF_HALF), 23);
    let near_one = b.bitcast(Type::F32, b.isub(b.to_bits(scaled), b.ishl(power, 23)));
    let exponent = b.i2f(32, b.bcsel(is_tiny, b.isub(power, 24), power));
    Parts { exponent, fraction: b.fsub(near_one, 1.0), scaled }
}

/// `2 atanh(s) / s - 2`.
pub fn atanh_tail(b: &Builder, s: Value) -> Value {
    let square = b.fmul(s, s);
    b.fmul(square, polynomial(b, square, &[0.235827655, 0.285372794, 0.400003344, 0.666666627]))
}

pub fn logarithm(b: &Builder, op: Op, x: Value) -> Value {
    let argument = if op == Op::Log1p { b.fadd(x, 1.0) } else { x };
    let Parts { exponent, fraction: f, scaled } = take_apart(b, argument);
    // `ln(1 + f)` is `f + rest`. Only the small `rest` depends on the division, so its error counts for little.
    let s = b.fdiv(f, b.fadd(f, 2.0));
    let half_square = b.fmul(b.fmul(f, f), 0.5);
    let mut rest = b.fsub(b.fmul(s, b.fadd(half_square, atanh_tail(b, s))), half_square);
    if op == Op::Log1p {
        let lost_in_sum = b.fsub(x, b.fsub(argument, 1.0));
        rest = b.fadd(rest, b.fdiv(lost_in_sum, argument));
    }
    let in_base = |factor: f64, per_doubling: f64| {
        let [factor_top, factor_low] = split(factor);
        let [step_top, step_low] = split(per_doubling);
        let log_top = top_half(b, f);
        let log_low = b.fadd(b.fsub(f, log_top), rest);
        let small_terms = b.fmad(log_top, factor_low, b.fmul(exponent, step_low));
        let low = b.fmad(log_low, factor, small_terms);
        b.fmad(exponent, step_top, b.fmad(log_top, factor_top, low))
    };
    let ordinary = match op {
        Op::Log2 => in_base(LOG2_E, 1.0),
        Op::Log10 => in_base(LOG10_E, LOG10_2),
        _ => b.fmad(exponent, LN_2[0], b.fadd(f, b.fmad(exponent, LN_2[1], rest))),
    };
    let is_zero = b.feq(scaled, 0.0);
    let is_negative = b.flt(scaled, 0.0);
    let special = b.bcsel(is_zero, f64::NEG_INFINITY, b.bcsel(is_negative, f64::NAN, scaled));
    let is_ordinary = b.iand(b.flt(0.0, scaled), b.flt(scaled, f64::INFINITY));
    let result = b.bcsel(is_ordinary, ordinary, special);
    if op == Op::Log1p { b.bcsel(b.flt(b.fabs(x), 2f64.powi(-25)), x, result) } else { result }
}

/// Splits a constant into its top twelve bits and the rest.
fn split(constant: f64) -> [f64; 2] {
    let top = f64::from(f32::from_bits((constant as f32).to_bits() & 0xffff_f000));
    [top, constant - top]
}
