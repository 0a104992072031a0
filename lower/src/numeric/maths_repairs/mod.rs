//! Replaces or mends the maths functions that libclc gets wrong, whether the device keeps denormals or flushes them.
//! The output uses library ops too, so this runs once.

mod erfc;
mod gamma;
mod remainder;

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Function, Op, Type, Value};

use super::soft_float::Unpacked;

/// The function is scalar, and has no arithmetic on halves.
pub fn repair_maths(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let op = inst.op;
        let x = *inst.args.first()?;
        let y = *inst.args.last()?;
        let is_double = b.ty(x) == Type::F64;
        Some(match op {
            // libclc loses the sign of a zero, and of a denormal that the device takes for zero.
            Op::Sin | Op::Tan if is_double => b.bcsel(b.feq(x, 0.0), x, b.alu(op, &[x])),
            Op::Atan | Op::Atanpi | Op::Erf | Op::Expm1 if is_double => b.fcopysign(b.alu(op, &[x]), x),
            // libclc returns an argument that compares equal to zero as it is, even if it is a denormal.
            Op::Atan2 | Op::Atan2pi if is_double => b.alu(op, &[flushed(b, x), y]),
            Op::Cbrt if is_double => flushed(b, b.cbrt(x)),
            // libclc's zeros alternate in sign, as the values next to them do. OpenCL fixes their signs.
            Op::Sinpi => with_zero_as(b, b.sinpi(x), x),
            Op::Cospi => with_zero_as(b, b.cospi(x), b.constant(b.ty(x), 0.0)),
            Op::Tanpi => with_zero_as(b, b.tanpi(x), b.bcsel(is_odd(b, x), b.fneg(x), x)),
            // libclc gives zero for results in the lowest binades, which only the degrees 1 and -1 can reach.
            Op::Rootn => {
                let is_identity = b.ieq(y, 1);
                let is_reciprocal = b.ieq(y, -1);
                b.bcsel(is_identity, x, b.bcsel(is_reciprocal, b.fdiv(1.0, x), b.rootn(x, y)))
            }
            // libclc rounds the square in `exp(-x²)`, which costs over 40 ULP.
            Op::Erfc if !is_double => erfc::erfc(b, x),
            // libclc flushes denormal singles. For doubles, a device that flushes its steps spoils even normal results.
            Op::Fmod | Op::Remainder | Op::RemquoQuotient => remainder::remainder(b, op, x, y),
            // libclc turns a NaN into a number.
            Op::Ldexp => ldexp(b, x, y),
            Op::Lgamma => gamma::lgamma(b, x),
            Op::LgammaSign => gamma::sign(b, x),
            // libclc takes the exponential of `lgamma`, which is hundreds of ULP off.
            Op::Tgamma => gamma::tgamma(b, x),
            _ => return None,
        })
    })
}

/// `x`, unless it is a zero, which gets the sign of `sign`.
fn with_zero_as(b: &Builder, x: Value, sign: Value) -> Value {
    b.bcsel(b.feq(x, 0.0), b.fcopysign(0.0, sign), x)
}

/// Turns a denormal into a real zero, if the device compares it equal to zero. This adds `x` to itself, because a
/// driver would optimise away a select of a constant zero.
pub(crate) fn flushed(b: &Builder, x: Value) -> Value {
    b.bcsel(b.feq(x, 0.0), b.fadd(x, x), x)
}

fn is_odd(b: &Builder, x: Value) -> Value {
    let even_below = b.fmul(b.ffloor(b.fmul(x, 0.5)), 2.0);
    b.feq(b.fsub(x, even_below), 1.0)
}

fn ldexp(b: &Builder, x: Value, power: Value) -> Value {
    let format = Format(b.ty(x).bits());
    let bits = b.to_bits(x);
    let parts = Unpacked::from_bits(b, format, bits);
    let exponent = b.iadd(parts.exponent, b.imin(b.imax(power, -4096), 4096));
    let scaled = Unpacked { exponent, ..parts }.round(b, format, Rounding::NearestEven);
    let is_special = b.ieq(b.iand(bits, format.infinity()), format.infinity());
    b.bcsel(is_special, x, b.bitcast(b.ty(x), scaled))
}
