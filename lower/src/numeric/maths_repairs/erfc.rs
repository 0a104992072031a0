//! The complementary error function of singles.

use vulclan_ir::{Builder, Value};

use crate::numeric::elementary::{polynomial, top_half};

/// `erfc(a) = exp(-a²) / (1 + a q)` for a positive `a`, where `q` rises smoothly from 2/√π to √π.
pub fn erfc(b: &Builder, x: Value) -> Value {
    // For a larger argument the result underflows to zero.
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
    // `exp(-a²)` is `exp(-top²) * exp(top² - a²)`. The square of `top` is exact, and the second exponent is small
    // enough for a short series.
    let top = top_half(b, a);
    let square_error = b.fmul(b.fsub(top, a), b.fadd(top, a));
    let correction = polynomial(b, square_error, &[1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    let gaussian = b.exp(b.fneg(b.fmul(top, top)));
    let tail = b.fmul(gaussian, b.fdiv(correction, b.fmad(a, q, 1.0)));
    b.bcsel(b.flt(x, 0.0), b.fsub(2.0, tail), tail)
}
