//! Operations on doubles that give the device no denormal, and ask it for none.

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

/// Whether it is not zero, and below 2 to this power.
pub fn is_below(b: &Builder, x: Value, exponent: i32) -> Value {
    b.ult(b.isub(magnitude(b, x), 1), power_of_two(exponent) - 1)
}

/// Whether it is 2 to this power or more, or no number.
pub fn reaches(b: &Builder, x: Value, exponent: i32) -> Value {
    b.uge(magnitude(b, x), power_of_two(exponent))
}

fn is_denormal(b: &Builder, x: Value) -> Value {
    is_below(b, x, super::grain::NORMAL)
}

/// A denormal becomes a tiny normal number, which serves where it only matters that it is not zero.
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
    // Beside a normal number, a denormal compares as the zero that the device takes it for.
    let are_tiny = b.ieq(b.iand(b.ior(b.to_bits(x), b.to_bits(y)), DOUBLE.infinity()), 0);
    let among_tiny = b.iand(are_tiny, b.alu(on_integers, &[as_integer(x), as_integer(y)]));
    b.ior(among_tiny, b.iand(b.inot(are_tiny), b.alu(op, &[x, y])))
}

/// `op` is the square root or its inverse.
pub fn root(b: &Builder, op: Op, x: Value) -> Value {
    let is_scaled = is_denormal(b, x);
    // Another exponent field scales the fraction and adds a leading bit, which is then taken off.
    let leading = power_of_two(super::grain::NORMAL + SCALE);
    let with_leading = b.bitcast(Type::F64, b.ior(magnitude(b, x), leading));
    let scaled = b.to_bits(b.fsub(with_leading, b.constant(Type::F64, leading)));
    let scaled = b.bitcast(Type::F64, with_sign(b, DOUBLE, is_negative(b, x), scaled));
    let root = b.alu(op, &[b.bcsel(is_scaled, scaled, x)]);
    let back = 2f64.powi(if op == Op::FSqrt { -SCALE / 2 } else { SCALE / 2 });
    b.bcsel(is_scaled, b.fmul(root, back), root)
}

pub fn fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    // The product is zero here, or not finite.
    let special = b.fadd(b.fmul(made_normal(b, x), made_normal(b, y)), z);
    let special = b.bcsel(b.iand(is_denormal(b, z), is_finite(b, special)), z, special);
    b.bcsel(b.iand(is_ordinary(b, x), is_ordinary(b, y)), fma_of_ordinary(b, x, y, z), special)
}

/// The device's own division is correctly rounded.
pub fn divide(b: &Builder, x: Value, y: Value) -> Value {
    let dividend = Unpacked::from_bits(b, DOUBLE, b.to_bits(x));
    let divisor = Unpacked::from_bits(b, DOUBLE, b.to_bits(y));
    let spare_bits = 63 - DOUBLE.fraction_bits();
    let above = b.ushr(dividend.significand, spare_bits);
    let below = b.ushr(divisor.significand, spare_bits);
    // Doubling the lesser dividend puts the quotient in [1, 2).
    let doublings = b.b2i(32, b.ult(above, below));
    let near_one = |significand| b.iadd(significand, power_of_two(0) - LEAST_NORMAL);
    let doubled = b.iadd(near_one(above), b.ishl(b.u2u(64, doublings), DOUBLE.fraction_bits()));
    let nearest = b.fdiv(b.bitcast(Type::F64, doubled), b.bitcast(Type::F64, near_one(below)));
    let quotient = b.ior(b.iand(b.to_bits(nearest), DOUBLE.fraction_mask()), LEAST_NORMAL);
    // The remainder is small, so the low words of both products give it. Its sign keeps a denormal from rounding twice.
    let remainder = b.isub(b.ishl(above, b.iadd(doublings, DOUBLE.fraction_bits())), b.imul(quotient, below));
    let exact = Unpacked {
        negative: b.ixor(dividend.negative, divisor.negative),
        significand: b.iadd(b.ishl(quotient, spare_bits), b.imax(b.imin(remainder, 1), -1)),
        exponent: b.isub(b.isub(dividend.exponent, divisor.exponent), doublings),
    };
    let rounded = b.bitcast(Type::F64, exact.round(b, DOUBLE, Rounding::NearestEven));
    b.bcsel(b.iand(is_ordinary(b, x), is_ordinary(b, y)), rounded, b.fdiv(made_normal(b, x), made_normal(b, y)))
}
