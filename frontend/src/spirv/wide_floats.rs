//! Conversions between floats and integers of more than 64 bits. OpenCL C's `long long` has 128.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Op, Type, Value};

use super::limbs::Integer;

/// The number of bits in a format's fraction, and the bias of its exponent.
fn fields(format: Format) -> (u32, u32) {
    let fraction_bits = format.fraction_mask().count_ones();
    (fraction_bits, (format.encode(1.0) >> fraction_bits) as u32)
}

/// Rounds to the nearest. The 64 highest bits decide that, if the lowest of them also says whether any below is set.
pub fn to_float(b: &Builder, x: &Integer, signed: bool, ty: Type) -> Value {
    let limbs = if signed { x.abs(b).extended(b, false) } else { x.extended(b, false) };
    let mut top = limbs[0];
    let mut scale = b.constant(Type::I32, 0);
    let mut lower = b.constant(Type::I64, 0);
    for (pair, place) in limbs.windows(2).zip(1u32..) {
        let low = pair[0];
        let high = pair[1];
        let zeros = b.alu(Op::UClz, &[high]);
        // Counts are taken modulo 64, so the shift by `64 - zeros` is two.
        let leading = b.ior(b.ishl(high, zeros), b.ushr(b.ushr(low, 1), b.inot(zeros)));
        let is_inexact = b.ine(b.ior(b.ishl(low, zeros), lower), 0);
        let is_used = b.ine(high, 0);
        top = b.bcsel(is_used, b.ior(leading, b.b2i(64, is_inexact)), top);
        scale = b.bcsel(is_used, b.isub(64 * place, zeros), scale);
        lower = b.ior(lower, low);
    }
    // Where the scale is too large for the format, its largest power of two overflows just the same.
    let (fraction_bits, bias) = fields(Format(ty.bits()));
    let power = b.bitcast(ty, b.ishl(b.u2u(ty.bits(), b.iadd(b.umin(scale, bias), bias)), fraction_bits));
    let size = b.fmul(b.alu_to(Op::U2F, Some(ty.bits()), &[top.into()]), power);
    if signed { b.bcsel(x.is_negative(b), b.fneg(size), size) } else { size }
}

/// Rounds toward zero. The result is undefined for a number that does not fit.
pub fn from_float(b: &Builder, x: Value, bits: u32) -> Integer {
    let x = if b.ty(x) == Type::F16 { b.f2f(32, x) } else { x };
    let format = Format(b.ty(x).bits());
    let (fraction_bits, bias) = fields(format);
    let pattern = b.u2u(64, b.to_bits(b.fabs(x)));
    let significand = b.ior(b.iand(pattern, format.fraction_mask()), 1u64 << fraction_bits);
    let exponent = b.isub(b.u2u(32, b.ushr(pattern, fraction_bits)), bias + fraction_bits);
    let whole = b.ushr(significand, b.imin(b.imax(b.ineg(exponent), 0), 63));
    let size = Integer::of(b, whole).resized(b, bits, false).shifted(b, Op::IShl, &Integer::of(b, b.imax(exponent, 0)));
    size.neg(b).or_else(b, b.flt(x, 0.0), &size)
}
