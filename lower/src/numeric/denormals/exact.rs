//! Operations on doubles that are right for denormals, although the device never reads or computes one.

use vulclan_ir::float::Rounding;
use vulclan_ir::{Builder, Op, Type, Value};

use super::DOUBLE;
use crate::numeric::soft_float::{Unpacked, fma_of_ordinary, is_finite, is_ordinary, with_sign};

/// The bits of the least normal double.
const LEAST_NORMAL: u64 = 1 << 52;
/// Scaling by 2 to this power makes every denormal normal. It is even, for the roots.
const SCALE: i32 = 54;

fn magnitude(b: &Builder, x: Value) -> Value {
    b.iand(b.to_bits(x), !DOUBLE.sign_bit())
}

fn is_negative(b: &Builder, x: Value) -> Value {
    b.ilt(b.to_bits(x), 0)
}

/// The bits of 2 to this power, which is not below the least normal one.
fn power_of_two(exponent: i32) -> u64 {
    ((exponent + DOUBLE.bias()) as u64) << DOUBLE.fraction_bits()
}

/// Whether `x` is not zero, and its magnitude is below `2^exponent`.
pub fn is_below(b: &Builder, x: Value, exponent: i32) -> Value {
    b.ult(b.isub(magnitude(b, x), 1), power_of_two(exponent) - 1)
}

/// Whether the magnitude of `x` is at least `2^exponent`, or `x` is a NaN.
pub fn reaches(b: &Builder, x: Value, exponent: i32) -> Value {
    b.uge(magnitude(b, x), power_of_two(exponent))
}

fn is_denormal(b: &Builder, x: Value) -> Value {
    is_below(b, x, super::grain::NORMAL)
}

/// Turns a denormal into a tiny normal number, for uses that only need to know that it is not zero.
pub fn made_normal(b: &Builder, x: Value) -> Value {
    let bits = b.to_bits(x);
    b.bitcast(Type::F64, b.bcsel(is_denormal(b, x), b.ior(bits, LEAST_NORMAL), bits))
}

pub fn compare(b: &Builder, op: Op, x: Value, y: Value) -> Value {
    let constant = b.as_constant(x).or(b.as_constant(y)).map(|bits| bits & !DOUBLE.sign_bit());
    match constant {
        Some(LEAST_NORMAL..) => return b.alu(op, &[x, y]),
        Some(0) => return b.alu(op, &[made_normal(b, x), made_normal(b, y)]),
        _ => {}
    }
    let as_integer = |value| b.bcsel(is_negative(b, value), b.ineg(magnitude(b, value)), magnitude(b, value));
    let on_integers = match op {
        Op::FEq => Op::IEq,
        Op::FNeu => Op::INe,
        Op::FLt => Op::ILt,
        _ => Op::IGe,
    };
    // The device takes a denormal for zero. That only changes the answer if neither operand is normal.
    let exponent_fields = b.iand(b.ior(b.to_bits(x), b.to_bits(y)), DOUBLE.infinity());
    let are_tiny = b.ieq(exponent_fields, 0);
    let among_tiny = b.iand(are_tiny, b.alu(on_integers, &[as_integer(x), as_integer(y)]));
    let among_others = b.iand(b.inot(are_tiny), b.alu(op, &[x, y]));
    b.ior(among_tiny, among_others)
}

/// `op` is the square root or its inverse.
pub fn root(b: &Builder, op: Op, x: Value) -> Value {
    let is_scaled = is_denormal(b, x);
    // To scale a denormal, we give it a normal exponent field and subtract the leading bit that this implies.
    let leading = power_of_two(super::grain::NORMAL + SCALE);
    let with_leading = b.bitcast(Type::F64, b.ior(magnitude(b, x), leading));
    let scaled = b.to_bits(b.fsub(with_leading, b.constant(Type::F64, leading)));
    let scaled = b.bitcast(Type::F64, with_sign(b, DOUBLE, is_negative(b, x), scaled));
    let root = b.alu(op, &[b.bcsel(is_scaled, scaled, x)]);
    let unscale = 2f64.powi(if op == Op::FSqrt { -SCALE / 2 } else { SCALE / 2 });
    b.bcsel(is_scaled, b.fmul(root, unscale), root)
}

pub fn fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    // This result is used only if the product is zero or not finite.
    let special = b.fadd(b.fmul(made_normal(b, x), made_normal(b, y)), z);
    let special = b.bcsel(b.iand(is_denormal(b, z), is_finite(b, special)), z, special);
    b.bcsel(b.iand(is_ordinary(b, x), is_ordinary(b, y)), fma_of_ordinary(b, x, y, z), special)
}

/// The device's own division is correctly rounded.
pub fn divide(b: &Builder, x: Value, y: Value) -> Value {
    let dividend = Unpacked::from_bits(b, DOUBLE, b.to_bits(x));
    let divisor = Unpacked::from_bits(b, DOUBLE, b.to_bits(y));
    let spare_bits = 63 - DOUBLE.fraction_bits();
    let numerator = b.ushr(dividend.significand, spare_bits);
    let denominator = b.ushr(divisor.significand, spare_bits);
    // Doubling the dividend, if it is the lesser of the two, puts the quotient in [1, 2).
    let doublings = b.b2i(32, b.ult(numerator, denominator));
    let near_one = |significand| b.iadd(significand, power_of_two(0) - LEAST_NORMAL);
    let doubled = b.iadd(near_one(numerator), b.ishl(b.u2u(64, doublings), DOUBLE.fraction_bits()));
    let nearest = b.fdiv(b.bitcast(Type::F64, doubled), b.bitcast(Type::F64, near_one(denominator)));
    let quotient = b.ior(b.iand(b.to_bits(nearest), DOUBLE.fraction_mask()), LEAST_NORMAL);
    // The remainder is small, so the low words of both products give it. Its sign keeps a denormal from rounding twice.
    let scaled_dividend = b.ishl(numerator, b.iadd(doublings, DOUBLE.fraction_bits()));
    let remainder = b.isub(scaled_dividend, b.imul(quotient, denominator));
    let exact = Unpacked {
        negative: b.ixor(dividend.negative, divisor.negative),
        significand: b.iadd(b.ishl(quotient, spare_bits), b.imax(b.imin(remainder, 1), -1)),
        exponent: b.isub(b.isub(dividend.exponent, divisor.exponent), doublings),
    };
    let rounded = b.bitcast(Type::F64, exact.round(b, DOUBLE, Rounding::NearestEven));
    let are_ordinary = b.iand(is_ordinary(b, x), is_ordinary(b, y));
    let special = b.fdiv(made_normal(b, x), made_normal(b, y));
    b.bcsel(are_ordinary, rounded, special)
}
