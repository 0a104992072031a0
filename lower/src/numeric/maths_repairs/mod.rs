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
        let (op, &x) = (inst.op, inst.args.first()?);
        let (y, is_double) = (*inst.args.last()?, b.ty(x) == Type::F64);
        Some(match op {
            // It loses the sign of a zero, and of a denormal that the device takes for one.
            Op::Sin | Op::Tan if is_double => b.bcsel(b.feq(x, 0.0), x, b.alu(op, &[x])),
            Op::Atan | Op::Atanpi | Op::Erf | Op::Expm1 if is_double => b.fcopysign(b.alu(op, &[x]), x),
            // Where the argument compares equal to zero it is the result, even if it is a denormal.
            Op::Atan2 | Op::Atan2pi if is_double => b.alu(op, &[flushed(b, x), y]),
            Op::Cbrt if is_double => flushed(b, b.cbrt(x)),
            // The zeros alternate in sign, as their neighbours do.
            Op::Sinpi => with_zero_as(b, b.sinpi(x), x),
            Op::Cospi => with_zero_as(b, b.cospi(x), b.constant(b.ty(x), 0.0)),
            Op::Tanpi => with_zero_as(b, b.tanpi(x), b.bcsel(is_odd(b, x), b.fneg(x), x)),
            // Results in the lowest binades vanish. Only these two degrees can reach them.
            Op::Rootn => b.bcsel(b.ieq(y, 1), x, b.bcsel(b.ieq(y, -1), b.fdiv(1.0, x), b.rootn(x, y))),
            // It rounds the square in its exponent, which costs over 40 ULP.
            Op::Erfc if !is_double => erfc::erfc(b, x),
            // It flushes denormal singles, and a device that flushes the steps for doubles spoils normal results.
            Op::Fmod | Op::Remainder | Op::RemquoQuotient => remainder::remainder(b, op, x, y),
            // It turns a NaN into a number.
            Op::Ldexp => ldexp(b, x, y),
            Op::Lgamma => gamma::lgamma(b, x),
            Op::LgammaSign => gamma::sign(b, x),
            // It takes the exponential of `lgamma`, which is hundreds of ULP off.
            Op::Tgamma => gamma::tgamma(b, x),
            _ => return None,
        })
    })
}

/// `x`, unless it is a zero, which gets the sign of `sign`.
fn with_zero_as(b: &Builder, x: Value, sign: Value) -> Value {
    b.bcsel(b.feq(x, 0.0), b.fcopysign(0.0, sign), x)
}

/// A true zero for a denormal that the device compares equal to one. A driver would optimise a constant zero away.
pub(crate) fn flushed(b: &Builder, x: Value) -> Value {
    b.bcsel(b.feq(x, 0.0), b.fadd(x, x), x)
}

fn is_odd(b: &Builder, x: Value) -> Value {
    b.feq(b.fsub(x, b.fmul(b.ffloor(b.fmul(x, 0.5)), 2.0)), 1.0)
}

fn ldexp(b: &Builder, x: Value, power: Value) -> Value {
    let (format, bits) = (Format(b.ty(x).bits()), b.to_bits(x));
    let parts = Unpacked::from_bits(b, format, bits);
    let exponent = b.iadd(parts.exponent, b.imin(b.imax(power, -4096), 4096));
    let scaled = Unpacked { exponent, ..parts }.round(b, format, Rounding::NearestEven);
    b.bcsel(b.ieq(b.iand(bits, format.infinity()), format.infinity()), x, b.bitcast(b.ty(x), scaled))
}
