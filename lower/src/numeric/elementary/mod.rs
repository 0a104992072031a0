//! The common maths functions of singles, as straight-line code. libclc's versions branch and read tables, which costs
//! several times as much on lanes that run together.
//!
//! They need no fused multiply-add, and allow for a division that is 2.5 ULP off. The polynomials are minimax fits.

mod exponential;
mod logarithm;
mod power;
mod trigonometric;

use vulclan_ir::{Builder, Function, Op, Type, Value};

/// ln 2 in two parts. The first has only nine bits, so its product with any exponent is exact.
const LN_2: [f64; 2] = [0.693359375, std::f64::consts::LN_2 - 0.693359375];

/// The function is scalar.
pub fn expand_elementary_functions(func: &mut Function) -> bool {
    let mut last_angle = None;
    func.rewrite(|b, inst| {
        let x = *inst.args.first()?;
        let y = *inst.args.last()?;
        let is_two = || b.ty(y).is_int() && b.as_constant(y) == Some(2) || y == b.constant(b.ty(x), 2.0);
        Some(match inst.op {
            Op::Pow | Op::Pown if is_two() => b.fmul(x, x),
            _ if b.ty(x) != Type::F32 => return None,
            Op::Exp => exponential::exp(b, x),
            Op::Exp2 => exponential::exp2(b, x),
            Op::Exp10 => exponential::exp10(b, x),
            Op::Tanh => exponential::tanh(b, x),
            Op::Log | Op::Log2 | Op::Log10 | Op::Log1p => logarithm::logarithm(b, inst.op, x),
            Op::Pow | Op::Powr | Op::Pown => power::power(b, inst.op, x, y),
            Op::Sin | Op::Cos => {
                // A sine and a cosine of the same angle often come together, and can share its reduction.
                let known = last_angle.filter(|&(block, of, _)| (block, of) == (b.block(), x));
                let angle = known.map_or_else(|| trigonometric::reduce(b, x), |known| known.2);
                last_angle = Some((b.block(), x, angle));
                trigonometric::sine_or_cosine(b, inst.op, x, angle)
            }
            _ => return None,
        })
    })
}

/// The coefficients start with the highest power's.
pub(super) fn polynomial(b: &Builder, x: Value, coefficients: &[f64]) -> Value {
    let first = b.constant(b.ty(x), coefficients[0]);
    coefficients[1..].iter().fold(first, |sum, &coefficient| b.fmad(sum, x, coefficient))
}

/// The top twelve bits. The product of two such numbers is exact.
pub(super) fn top_half(b: &Builder, x: Value) -> Value {
    b.bitcast(Type::F32, b.iand(b.to_bits(x), 0xffff_f000u32))
}

/// Clamps to ±`limit`, and keeps a NaN.
fn clamp_magnitude(b: &Builder, x: Value, limit: f64) -> Value {
    b.bcsel(b.flt(x, -limit), -limit, b.bcsel(b.flt(limit, x), limit, x))
}
