//! Powers, as `e^(y ln x)`. The exponent magnifies errors a hundred times, so it is carried in two parts.

use std::f64::consts::LOG2_E;

use vulclan_ir::{Builder, Op, Type, Value};

use super::exponential::{less_multiple, scaled_exp};
use super::logarithm::{Parts, atanh_tail, take_apart};
use super::{LN_2, held, top_half};

/// A number of twelve bits, and the rest.
type Pair = [Value; 2];

fn long_logarithm(b: &Builder, &Parts { exponent, fraction: f, .. }: &Parts) -> Pair {
    let inverse = b.frcp(b.fadd(f, 2.0));
    let (s_top, f_top) = (top_half(b, b.fmul(f, inverse)), top_half(b, f));
    let parts = [b.constant(Type::F32, 2.0), f_top, b.fsub(f, f_top)];
    let s_low = b.fmul(parts.into_iter().fold(f, |left, part| b.fmad(b.fneg(s_top), part, left)), inverse);
    let s = b.fadd(s_top, s_low);
    let (steps, middle) = (b.fmul(exponent, LN_2[0]), b.fadd(s_top, s_top));
    let low = b.fmad(s, atanh_tail(b, s), b.fmad(exponent, LN_2[1], b.fadd(s_low, s_low)));
    let top = top_half(b, b.fadd(steps, b.fadd(middle, low)));
    [top, b.fadd(b.fadd(b.fsub(steps, top), middle), low)]
}

fn exp_of_product(b: &Builder, [log_top, log_low]: Pair, [y_top, y_low]: Pair) -> Value {
    const LIMIT: f64 = 120.0;
    let (top, low) = (b.fmul(y_top, log_top), b.fmad(b.fadd(y_top, y_low), log_low, b.fmul(y_low, log_top)));
    let (top, low) = (held(b, top, LIMIT), b.bcsel(b.flt(b.fabs(top), LIMIT), low, 0.0));
    let whole = b.fround_even(b.fmul(b.fadd(top, low), LOG2_E));
    scaled_exp(b, whole, b.fadd(less_multiple(b, top, whole, LN_2), low))
}

/// The special values are those of C99 F.9.4.4, and for `powr` of OpenCL C's "Additional Requirements Beyond C99 TC2".
pub fn power(b: &Builder, op: Op, x: Value, exponent: Value) -> Value {
    let (y, pair, is_odd) = if op == Op::Pown {
        let [high, low] = [!255u32, 255].map(|mask| b.i2f(32, b.iand(exponent, mask)));
        let y = b.fadd(high, low);
        (y, [top_half(b, y), b.fadd(b.fsub(high, top_half(b, y)), low)], b.ine(b.iand(exponent, 1), 0))
    } else {
        // Past this, every base but 1 overflows or vanishes.
        let y = held(b, exponent, 2f64.powi(40));
        let is_odd = b.feq(b.fmad(b.ffloor(b.fmul(y, 0.5)), -2.0, y), 1.0);
        (y, [top_half(b, y), b.fsub(y, top_half(b, y))], b.iand(is_odd, b.feq(b.ffloor(y), y)))
    };
    let parts = take_apart(b, b.fabs(x));
    let (is_zero, is_infinite) = (b.feq(parts.seen, 0.0), b.feq(parts.seen, f64::INFINITY));
    let is_extreme = b.ior(is_zero, is_infinite);
    let extreme = b.bcsel(b.ieq(is_zero, b.flt(y, 0.0)), f64::INFINITY, b.constant(Type::F32, 0.0));
    let size = b.bcsel(is_extreme, extreme, exp_of_product(b, long_logarithm(b, &parts), pair));
    let (has_nan, is_negative) = (b.ior(b.is_nan(x), b.is_nan(y)), b.iand(b.flt(x, 0.0), b.inot(is_zero)));
    let (has_no_exponent, is_one) = (b.feq(y, 0.0), b.feq(x, 1.0));
    if op == Op::Powr {
        let is_open =
            b.ior(b.iand(is_extreme, has_no_exponent), b.iand(is_one, b.feq(b.fabs(exponent), f64::INFINITY)));
        return b.bcsel(b.ior(b.ior(has_nan, is_negative), is_open), f64::NAN, size);
    }
    let is_complex = b.iand(b.iand(is_negative, b.inot(is_infinite)), b.fneu(b.ffloor(y), y));
    let signed = b.bcsel(b.ior(has_nan, is_complex), f64::NAN, b.bcsel(is_odd, b.fcopysign(size, x), size));
    b.bcsel(b.ior(has_no_exponent, is_one), 1.0, signed)
}
