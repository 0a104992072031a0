//! Exponentials, as a power of two times a polynomial.

use std::f64::consts::{self, LOG2_10, LOG2_E};

use vulclan_ir::{Builder, Type, Value};

use super::{LN_2, clamp_magnitude, polynomial};

/// `2^whole * e^rest`, for a `rest` within ±0.3475 and a `whole` within ±250.
pub fn scaled_exp(b: &Builder, whole: Value, rest: Value) -> Value {
    let series = polynomial(b, rest, &[0.00138142216, 0.00836889911, 0.0416684039, 0.166665196, 0.49999994]);
    let near_one = b.fadd(b.fmad(b.fmul(rest, rest), series, rest), 1.0);
    // The power of two is applied as two factors, since one normal factor could not reach the denormals or infinity.
    let power = b.f2i(32, whole);
    let half = b.ishr(power, 1);
    let factor = |power: Value| b.bitcast(Type::F32, b.ishl(b.iadd(power, 127), 23));
    b.fmul(b.fmul(near_one, factor(half)), factor(b.isub(power, half)))
}

/// `x - whole * (parts[0] + parts[1])`, subtracting one part at a time to keep the precision.
pub fn subtract_multiple(b: &Builder, x: Value, whole: Value, parts: [f64; 2]) -> Value {
    parts.into_iter().fold(x, |rest, part| b.fmad(whole, -part, rest))
}

pub fn exp(b: &Builder, x: Value) -> Value {
    let x = clamp_magnitude(b, x, 110.0);
    let whole = b.fround_even(b.fmul(x, LOG2_E));
    scaled_exp(b, whole, subtract_multiple(b, x, whole, LN_2))
}

pub fn exp2(b: &Builder, x: Value) -> Value {
    let x = clamp_magnitude(b, x, 160.0);
    let whole = b.fround_even(x);
    scaled_exp(b, whole, b.fmul(b.fsub(x, whole), consts::LN_2))
}

pub fn exp10(b: &Builder, x: Value) -> Value {
    const TOP: f64 = 0.30078125;
    let x = clamp_magnitude(b, x, 48.0);
    let whole = b.fround_even(b.fmul(x, LOG2_10));
    let rest = subtract_multiple(b, x, whole, [TOP, consts::LOG10_2 - TOP]);
    scaled_exp(b, whole, b.fmul(rest, consts::LN_10))
}

pub fn tanh(b: &Builder, x: Value) -> Value {
    let magnitude = b.fabs(x);
    let square = b.fmul(x, x);
    let series = polynomial(b, square, &[-0.00571659161, 0.0206502005, -0.0537433848, 0.133314908, -0.333332837]);
    let near_zero = b.fmad(b.fmul(magnitude, square), series, magnitude);
    let exp_of_twice = exp(b, b.fadd(magnitude, magnitude));
    let far_from_zero = b.fsub(1.0, b.fdiv(2.0, b.fadd(exp_of_twice, 1.0)));
    b.fcopysign(b.bcsel(b.flt(magnitude, 0.625), near_zero, far_from_zero), x)
}
