//! Exponentials of singles. libclc's give zero for a denormal result, so those are computed higher up and scaled down.

use vulclan_ir::{Builder, Type, Value};

/// Adding this to an argument whose result is denormal is exact, and makes the result normal.
const LIFT: f64 = 32.0;

pub fn exp(b: &Builder, x: Value) -> Value {
    // Just above the logarithm of the smallest normal number.
    let is_low = b.flt(x, -87.33);
    let power = b.exp(b.bcsel(is_low, b.fadd(x, LIFT), x));
    b.bcsel(is_low, b.fmul(power, (-LIFT).exp()), power)
}

pub fn exp2(b: &Builder, x: Value) -> Value {
    let is_low = b.flt(x, -126.0);
    let power = b.exp2(b.bcsel(is_low, b.fadd(x, LIFT), x));
    b.bcsel(is_low, b.fmul(power, (-LIFT).exp2()), power)
}

/// The coefficients start with the highest power's.
fn polynomial(b: &Builder, x: Value, coefficients: &[f64]) -> Value {
    let first = b.constant(b.ty(x), coefficients[0]);
    coefficients[1..].iter().fold(first, |sum, &coefficient| b.fmad(sum, x, coefficient))
}

/// `erfc(a) = exp(-a²) / (1 + a q)` for a positive `a`, where `q` rises smoothly from 2/√π to √π.
pub fn erfc(b: &Builder, x: Value) -> Value {
    // Past this the result has vanished.
    const LIMIT: f64 = 10.2;
    // A Chebyshev fit of `q` to `(a - 2) / (a + 2)`, within 1.1e-7.
    const Q: [f64; 10] = [
        0.000225375549,
        -0.000500461021,
        -0.00271623426,
        0.000579467859,
        0.0112253944,
        0.00140868927,
        -0.045908231,
        -0.00891155064,
        0.35911725,
        1.45774649,
    ];
    let a = b.bcsel(b.flt(LIMIT, b.fabs(x)), LIMIT, b.fabs(x));
    let q = polynomial(b, b.fdiv(b.fsub(a, 2.0), b.fadd(a, 2.0)), &Q);
    // The top twelve bits have an exact square, and what they leave is small enough for a short series.
    let top = b.bitcast(Type::F32, b.iand(b.to_bits(a), 0xffff_f000u32));
    let left = b.fmul(b.fsub(top, a), b.fadd(top, a));
    let correction = polynomial(b, left, &[1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    let tail = b.fmul(exp(b, b.fneg(b.fmul(top, top))), b.fdiv(correction, b.fmad(a, q, 1.0)));
    b.bcsel(b.flt(x, 0.0), b.fsub(2.0, tail), tail)
}
