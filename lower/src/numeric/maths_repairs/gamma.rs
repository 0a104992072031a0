//! The gamma function and its logarithm.

use std::f64::consts::PI;

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Type, Value};

/// Near zero libclc's reflection underflows, and at minus infinity it has the wrong sign.
pub fn lgamma(b: &Builder, x: Value) -> Value {
    let far = b.bcsel(b.feq(x, f64::NEG_INFINITY), f64::INFINITY, b.lgamma(x));
    let is_near_zero = b.flt(b.fabs(x), Format(b.ty(x).bits()).ulp(0.125));
    let near = b.fneg(b.log(b.fabs(x)));
    b.bcsel(is_near_zero, near, far)
}

/// The sign of the gamma function as 1 or -1, or 0 at its poles.
pub fn sign(b: &Builder, x: Value) -> Value {
    let alternating = b.bcsel(super::is_odd(b, b.ffloor(x)), -1, b.constant(Type::I32, 1));
    let is_at_most_zero = b.fge(0.0, x);
    let is_integer = b.feq(b.ffloor(x), x);
    b.bcsel(is_at_most_zero, b.bcsel(is_integer, 0, alternating), 1)
}

/// Stirling's series, after stepping a small argument up, and Euler's reflection for a negative one.
pub fn tgamma(b: &Builder, x: Value) -> Value {
    const SERIES: [f64; 7] =
        [1.0 / 156.0, -691.0 / 360360.0, 1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    let ty = b.ty(x);
    // Each step adds rounding errors, so we take no more than the series needs.
    let count = if ty == Type::F64 { 10 } else { 3 };
    let steps = f64::from(count);
    // At this limit the result has already overflowed or vanished, but the factors below are still in range.
    let size = b.fmin(b.fabs(x), if ty == Type::F64 { 200.0 } else { 45.0 });
    let is_small = b.flt(size, steps);
    let z = b.bcsel(is_small, b.fadd(size, steps), size);
    let rising = (1..count).fold(b.constant(ty, 1.0), |product, step| b.fmul(product, b.fadd(size, f64::from(step))));
    // The rounding error in `z` moves lgamma by that error times its slope there.
    let z_error = b.fsub(size, b.fsub(z, steps));
    let slope = b.log(b.fsub(z, 0.5));
    let correction = b.bcsel(is_small, b.fmul(z_error, slope), 0.0);
    let inverse = b.fdiv(1.0, z);
    let series = SERIES.into_iter().fold(b.constant(ty, 0.0), |sum, term| b.fmad(sum, b.fmul(inverse, inverse), term));
    // z^(z - 1/2) is taken in two halves, so that it does not overflow before the result does.
    let half = b.pow(z, b.fmul(b.fsub(z, 0.5), 0.5));
    let power_over_exp = b.fmul(half, b.exp(b.fneg(z)));
    let series_factor = b.exp(b.fmad(series, inverse, correction));
    let rest = b.fmul(b.fmul(power_over_exp, series_factor), (2.0 * PI).sqrt());

    // Gamma of `size` is `rest * half`, over `size * rising` if that is small. A division may cost 2.5 ULP.
    let positive = b.fmul(b.bcsel(is_small, b.fdiv(rest, b.fmul(x, rising)), rest), half);
    let denominator = b.fmul(b.fmul(b.sinpi(x), b.bcsel(is_small, 1.0, size)), rest);
    let numerator = b.fmul(b.bcsel(is_small, rising, 1.0), PI);
    let reflected = b.fdiv(b.fdiv(numerator, denominator), half);
    let negative = b.bcsel(b.feq(b.ffloor(x), x), f64::NAN, reflected);
    b.bcsel(b.fge(x, -Format(ty.bits()).ulp(0.125)), positive, b.bcsel(b.is_nan(x), x, negative))
}
