//! Powers, as `e^(y ln x)`. The exponent magnifies errors a hundred times, so it is carried in two parts.

use std::f64::consts::LOG2_E;

use vulclan_ir::{Builder, Op, Type, Value};

use super::exponential::{scaled_exp, subtract_multiple};
use super::logarithm::{Parts, atanh_tail, take_apart};
use super::{LN_2, clamp_magnitude, top_half};

/// A number as the sum of its top twelve bits and the rest.
type Pair = [Value; 2];

fn long_logarithm(b: &Builder, &Parts { exponent, fraction: f, .. }: &Parts) -> Pair {
    let inverse = b.frcp(b.fadd(f, 2.0));
    let s_top = top_half(b, b.fmul(f, inverse));
    let f_top = top_half(b, f);
    // What `s_top` leaves of the division `f / (2 + f)` is found one part of the divisor at a time.
    let divisor_parts = [b.constant(Type::F32, 2.0), f_top, b.fsub(f, f_top)];
    let residual = divisor_parts.into_iter().fold(f, |left, part| b.fmad(b.fneg(s_top), part, left));
    let s_low = b.fmul(residual, inverse);
    let s = b.fadd(s_top, s_low);
    let exponent_term = b.fmul(exponent, LN_2[0]);
    let twice_s_top = b.fadd(s_top, s_top);
    let tail = atanh_tail(b, s);
    let small_terms = b.fmad(exponent, LN_2[1], b.fadd(s_low, s_low));
    let low = b.fmad(s, tail, small_terms);
    let top = top_half(b, b.fadd(exponent_term, b.fadd(twice_s_top, low)));
    let left_by_top = b.fadd(b.fsub(exponent_term, top), twice_s_top);
    [top, b.fadd(left_by_top, low)]
}

fn exp_of_product(b: &Builder, [log_top, log_low]: Pair, [y_top, y_low]: Pair) -> Value {
    const LIMIT: f64 = 120.0;
    let top = b.fmul(y_top, log_top);
    let y = b.fadd(y_top, y_low);
    let cross_term = b.fmul(y_low, log_top);
    let low = b.fmad(y, log_low, cross_term);
    let clamped_top = clamp_magnitude(b, top, LIMIT);
    let is_in_range = b.flt(b.fabs(top), LIMIT);
    let low = b.bcsel(is_in_range, low, 0.0);
    let whole = b.fround_even(b.fmul(b.fadd(clamped_top, low), LOG2_E));
    let rest = b.fadd(subtract_multiple(b, clamped_top, whole, LN_2), low);
    scaled_exp(b, whole, rest)
}

/// The `y` of `x^y`.
struct Exponent {
    value: Value,
    parts: Pair,
    is_odd_integer: Value,
}

impl Exponent {
    fn of_integer(b: &Builder, integer: Value) -> Exponent {
        // A single cannot hold every 32-bit integer, but it holds each of these two parts exactly.
        let high = b.i2f(32, b.iand(integer, !255u32));
        let low = b.i2f(32, b.iand(integer, 255u32));
        let value = b.fadd(high, low);
        let top = top_half(b, value);
        let rest = b.fadd(b.fsub(high, top_half(b, value)), low);
        Exponent { value, parts: [top, rest], is_odd_integer: b.ine(b.iand(integer, 1), 0) }
    }

    fn of_float(b: &Builder, float: Value) -> Exponent {
        // With a larger exponent, every base but 1 overflows or vanishes.
        let value = clamp_magnitude(b, float, 2f64.powi(40));
        let halved = b.ffloor(b.fmul(value, 0.5));
        let is_odd = b.feq(b.fmad(halved, -2.0, value), 1.0);
        let top = top_half(b, value);
        let rest = b.fsub(value, top_half(b, value));
        let is_integer = b.feq(b.ffloor(value), value);
        Exponent { value, parts: [top, rest], is_odd_integer: b.iand(is_odd, is_integer) }
    }
}

/// The special values are those of C99 F.9.4.4, and for `powr` of OpenCL C's "Additional Requirements Beyond C99 TC2".
pub fn power(b: &Builder, op: Op, x: Value, exponent: Value) -> Value {
    let y = if op == Op::Pown { Exponent::of_integer(b, exponent) } else { Exponent::of_float(b, exponent) };
    let base = take_apart(b, b.fabs(x));
    let is_zero = b.feq(base.scaled, 0.0);
    let is_infinite = b.feq(base.scaled, f64::INFINITY);
    let is_extreme = b.ior(is_zero, is_infinite);
    let gives_infinity = b.ieq(is_zero, b.flt(y.value, 0.0));
    let extreme = b.bcsel(gives_infinity, f64::INFINITY, b.constant(Type::F32, 0.0));
    let ordinary = exp_of_product(b, long_logarithm(b, &base), y.parts);
    let magnitude = b.bcsel(is_extreme, extreme, ordinary);

    let has_nan = b.ior(b.is_nan(x), b.is_nan(y.value));
    let is_negative = b.iand(b.flt(x, 0.0), b.inot(is_zero));
    let has_zero_exponent = b.feq(y.value, 0.0);
    let is_one = b.feq(x, 1.0);
    if op == Op::Powr {
        let is_extreme_to_zero = b.iand(is_extreme, has_zero_exponent);
        let is_one_to_infinity = b.iand(is_one, b.feq(b.fabs(exponent), f64::INFINITY));
        let is_indeterminate = b.ior(is_extreme_to_zero, is_one_to_infinity);
        let gives_nan = b.ior(b.ior(has_nan, is_negative), is_indeterminate);
        return b.bcsel(gives_nan, f64::NAN, magnitude);
    }
    let is_finite_negative = b.iand(is_negative, b.inot(is_infinite));
    let is_complex = b.iand(is_finite_negative, b.fneu(b.ffloor(y.value), y.value));
    let gives_nan = b.ior(has_nan, is_complex);
    let signed = b.bcsel(y.is_odd_integer, b.fcopysign(magnitude, x), magnitude);
    let result = b.bcsel(gives_nan, f64::NAN, signed);
    b.bcsel(b.ior(has_zero_exponent, is_one), 1.0, result)
}
