//! Replaces or mends the maths functions that libclc gets wrong. The output uses library ops too, so this runs once.

use std::f64::consts::PI;

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Function, Op, Type, Value};

use super::soft_float::Unpacked;

/// The function is scalar, and has no arithmetic on halves.
pub fn repair_maths(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &x = inst.args.first()?;
        Some(match inst.op {
            // It loses the sign of a zero.
            Op::Sin | Op::Tan | Op::Atan | Op::Atanpi | Op::Erf | Op::Expm1 if b.ty(x) == Type::F64 => {
                b.bcsel(b.ieq(b.ishl(b.to_bits(x), 1), 0), x, b.alu(inst.op, &[x]))
            }
            // It turns a NaN into a number.
            Op::Ldexp => ldexp(b, x, inst.args[1]),
            // Near zero its reflection underflows, and at minus infinity it has the wrong sign.
            Op::Lgamma => {
                let far = b.bcsel(b.feq(x, f64::NEG_INFINITY), f64::INFINITY, b.lgamma(x));
                b.bcsel(b.flt(b.fabs(x), Format(b.ty(x).bits()).ulp(0.125)), b.fneg(b.log(b.fabs(x))), far)
            }
            // It gives the poles a sign.
            Op::LgammaSign => {
                let half = b.fmul(b.ffloor(x), 0.5);
                let is_odd = b.fneu(b.ffloor(half), half);
                let negative = b.bcsel(b.feq(b.ffloor(x), x), 0, b.bcsel(is_odd, -1, b.constant(Type::I32, 1)));
                b.bcsel(b.fge(0.0, x), negative, 1)
            }
            // It takes the exponential of `lgamma`, which is hundreds of ULP off.
            Op::Tgamma => tgamma(b, x),
            _ => return None,
        })
    })
}

fn ldexp(b: &Builder, x: Value, power: Value) -> Value {
    let (format, bits) = (Format(b.ty(x).bits()), b.to_bits(x));
    let parts = Unpacked::from_bits(b, format, bits);
    let exponent = b.iadd(parts.exponent, b.imin(b.imax(power, -4096), 4096));
    let scaled = Unpacked { exponent, ..parts }.round(b, format, Rounding::NearestEven);
    b.bcsel(b.ieq(b.iand(bits, format.infinity()), format.infinity()), x, b.bitcast(b.ty(x), scaled))
}

/// Stirling's series, after stepping a small argument up, and Euler's reflection for a negative one.
fn tgamma(b: &Builder, x: Value) -> Value {
    const STEPS: u32 = 10;
    const SERIES: [f64; 7] =
        [1.0 / 156.0, -691.0 / 360360.0, 1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    let (ty, steps) = (b.ty(x), f64::from(STEPS));
    // Past this the result has overflowed or vanished, and the factors below have not.
    let size = b.fmin(b.fabs(x), if ty == Type::F64 { 200.0 } else { 45.0 });
    let is_small = b.flt(size, steps);
    let z = b.bcsel(is_small, b.fadd(size, steps), size);
    let rising = (1..STEPS).fold(b.constant(ty, 1.0), |product, step| b.fmul(product, b.fadd(size, f64::from(step))));
    // What rounding took from `z`, times the slope of lgamma there.
    let lost = b.bcsel(is_small, b.fmul(b.fsub(size, b.fsub(z, steps)), b.log(b.fsub(z, 0.5))), 0.0);
    let inverse = b.fdiv(1.0, z);
    let series = SERIES.into_iter().fold(b.constant(ty, 0.0), |sum, term| b.fmad(sum, b.fmul(inverse, inverse), term));
    // z^(z - 1/2) is taken in two halves, so that it does not overflow before the result does.
    let half = b.pow(z, b.fmul(b.fsub(z, 0.5), 0.5));
    let rest = b.fmul(b.fmul(b.fmul(half, b.exp(b.fneg(z))), b.exp(b.fmad(series, inverse, lost))), (2.0 * PI).sqrt());
    // Gamma of `size` is `rest * half`, over `size` as well if that is small.
    let rest = b.bcsel(is_small, b.fdiv(rest, rising), rest);

    let positive = b.fdiv(b.fmul(rest, half), b.bcsel(is_small, x, 1.0));
    let sine = b.sinpi(x);
    let reflected = b.fdiv(b.fdiv(b.fdiv(PI, b.fmul(sine, b.bcsel(is_small, 1.0, size))), rest), half);
    let negative = b.bcsel(b.feq(b.ffloor(x), x), f64::NAN, reflected);
    b.bcsel(b.fge(x, -Format(ty.bits()).ulp(0.125)), positive, b.bcsel(b.is_nan(x), x, negative))
}
