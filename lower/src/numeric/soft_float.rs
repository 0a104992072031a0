//! Exact floating-point operations built from integer ops, so that they depend on nothing that Vulkan leaves open.
//!
//! A number's bits sit in the low part of an integer that may be wider. Exponents are 32-bit integers.

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Op, Type, Value};

/// `±significand * 2^(exponent - top)`, where `top` is the significand's top bit, which is set unless it is zero.
#[derive(Clone, Copy)]
pub struct Unpacked {
    pub negative: Value,
    pub significand: Value,
    pub exponent: Value,
}

impl Unpacked {
    /// `magnitude * 2^scale`, normalised.
    pub fn normalize(b: &Builder, negative: Value, magnitude: Value, scale: Value) -> Unpacked {
        let zeros = b.uclz(magnitude);
        let exponent = b.isub(b.iadd(scale, b.ty(magnitude).bits() - 1), zeros);
        Unpacked { negative, significand: b.ishl(magnitude, zeros), exponent }
    }

    /// Takes a finite number apart.
    pub fn from_bits(b: &Builder, format: Format, bits: Value) -> Unpacked {
        let field = b.u2u(32, b.ushr(b.iand(bits, format.infinity()), format.fraction_bits()));
        let fraction = b.iand(bits, format.fraction_mask());
        let magnitude = b.bcsel(b.ieq(field, 0), fraction, b.ior(fraction, format.fraction_mask() + 1));
        let scale = b.isub(b.imax(field, 1), format.bias() + format.fraction_bits() as i32);
        Unpacked::normalize(b, b.ine(b.iand(bits, format.sign_bit()), 0), magnitude, scale)
    }

    /// The bits in `format`, which has at least two bits less than the significand.
    pub fn round(self, b: &Builder, format: Format, rounding: Rounding) -> Value {
        let ty = b.ty(self.significand);
        let dropped = ty.bits() - 1 - format.fraction_bits();
        let field = b.iadd(self.exponent, format.bias());
        let denormal_shift = b.imin(b.imax(b.isub(1, field), 0), ty.bits() - 1);
        let significand = shift_right_sticky(b, self.significand, denormal_shift);
        let kept = b.ushr(significand, dropped);
        let rest = b.iand(significand, (1u64 << dropped) - 1);
        let may_round_outward = match rounding {
            Rounding::Up => b.inot(self.negative),
            Rounding::Down => self.negative,
            _ => b.constant(Type::BOOL, rounding == Rounding::NearestEven),
        };
        let rounds_outward = match rounding {
            // Ties go to even: adding the last bit of `kept` takes a tie past the half only if `kept` is odd.
            Rounding::NearestEven => b.ult(1u64 << (dropped - 1), b.iadd(rest, b.iand(kept, 1))),
            _ => b.iand(may_round_outward, b.ine(rest, 0)),
        };
        // The leading bit of `kept` adds one to the exponent field, and so does a carry out of the fraction.
        let clamped_field = b.imin(b.imax(field, 1), 2 * format.bias() + 1);
        let below_field = b.u2u(ty.bits(), b.isub(clamped_field, 1));
        let truncated = b.iadd(b.ishl(below_field, format.fraction_bits()), kept);
        let rounded = b.iadd(truncated, b.b2i(ty.bits(), rounds_outward));
        // An overflow gives infinity if it may round outward, and otherwise the greatest finite number.
        let overflow_limit = b.iadd(b.b2i(ty.bits(), may_round_outward), format.infinity() - 1);
        let magnitude = b.umin(rounded, overflow_limit);
        with_sign(b, format, self.negative, b.bcsel(b.ieq(self.significand, 0), 0, magnitude))
    }
}

pub fn with_sign(b: &Builder, format: Format, negative: Value, magnitude: Value) -> Value {
    b.bcsel(negative, b.ior(magnitude, format.sign_bit()), magnitude)
}

/// Sets the lowest bit if any that is shifted out was set. `count` is below the width.
fn shift_right_sticky(b: &Builder, value: Value, count: Value) -> Value {
    let shifted = b.ushr(value, count);
    b.ior(shifted, b.b2i(b.ty(value).bits(), b.ine(b.ishl(shifted, count), value)))
}

/// The ops of the table that work on a float's bits. A unary one ignores `y`.
pub fn on_bits(b: &Builder, op: Op, format: Format, x: Value, y: Value) -> Value {
    let sign = format.sign_bit();
    let magnitude = |bits| b.iand(bits, sign - 1);
    match op {
        Op::FNeg => b.ixor(x, sign),
        Op::FAbs => magnitude(x),
        Op::FCopySign => b.ior(magnitude(x), b.iand(y, sign)),
        _ => {
            let from = magnitude(x);
            let toward = magnitude(y);
            let have_same_sign = b.ieq(b.iand(b.ixor(x, y), sign), 0);
            let grows = b.iand(have_same_sign, b.ult(from, toward));
            let is_zero = b.ieq(from, 0);
            let least_denormal = b.ior(b.iand(y, sign), 1);
            let neighbour = b.bcsel(grows, b.iadd(x, 1), b.isub(x, 1));
            let next = b.bcsel(is_zero, least_denormal, neighbour);
            let are_equal = b.ior(b.ieq(x, y), b.ieq(b.ior(from, toward), 0));
            let result = b.bcsel(are_equal, y, next);
            let has_nan = b.ult(format.infinity(), b.umax(from, toward));
            b.bcsel(has_nan, format.quiet_nan(), result)
        }
    }
}

/// `x * y + z` for sources that were widened, rounded to odd so that narrowing it rounds as if only once.
pub fn fma_for_narrowing(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    // The product is exact at this width, and Knuth's two-sum gives what the addition loses.
    let product = b.fmul(x, y);
    let sum = b.fadd(product, z);
    let from_z = b.fsub(sum, product);
    let lost = b.fadd(b.fsub(product, b.fsub(sum, from_z)), b.fsub(z, from_z));
    let bits = b.to_bits(sum);
    let toward_zero = b.isub(bits, b.ushr(b.ixor(bits, b.to_bits(lost)), b.ty(sum).bits() - 1));
    // If the sum is infinite, `lost` is a NaN. That fails this test, so the sum stays as it is.
    let is_inexact = b.flt(0.0, b.fabs(lost));
    let rounded_to_odd = b.bitcast(b.ty(sum), b.ior(toward_zero, 1));
    b.bcsel(is_inexact, rounded_to_odd, sum)
}

/// A 128-bit integer.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
}

impl Wide {
    fn select(b: &Builder, condition: Value, x: Wide, y: Wide) -> Wide {
        Wide { high: b.bcsel(condition, x.high, y.high), low: b.bcsel(condition, x.low, y.low) }
    }

    fn add(self, b: &Builder, other: Wide) -> Wide {
        let low = b.iadd(self.low, other.low);
        Wide { high: b.iadd(b.iadd(self.high, other.high), b.b2i(64, b.ult(low, self.low))), low }
    }

    fn negate_if(self, b: &Builder, condition: Value) -> Wide {
        let negated = Wide { high: b.iadd(b.inot(self.high), b.b2i(64, b.ieq(self.low, 0))), low: b.ineg(self.low) };
        Wide::select(b, condition, negated, self)
    }

    /// `count` is below 128.
    fn shift_right_sticky(self, b: &Builder, count: Value) -> Wide {
        let by_word = Wide { high: b.constant(Type::I64, 0), low: b.ior(self.high, b.b2i(64, b.ine(self.low, 0))) };
        let Wide { high, low } = Wide::select(b, b.uge(count, 64), by_word, self);
        // Shifts take their count modulo 64, so one shift by `64 - count` would be wrong for a count of 0. We use two.
        let brought_down = b.ishl(b.ishl(high, 1), b.inot(count));
        Wide { high: b.ushr(high, count), low: b.ior(shift_right_sticky(b, low, count), brought_down) }
    }

    /// `self * 2^scale`, with the bits that do not fit a word kept as a sticky bit.
    fn normalize(self, b: &Builder, negative: Value, scale: Value) -> Unpacked {
        let is_small = b.ieq(self.high, 0);
        let Wide { high, low } = Wide::select(b, is_small, Wide { high: self.low, low: self.high }, self);
        let top = Unpacked::normalize(b, negative, high, b.bcsel(is_small, scale, b.iadd(scale, 64)));
        let zeros = b.uclz(high);
        let brought_up = b.ushr(b.ushr(low, 1), b.inot(zeros));
        let sticky = b.b2i(64, b.ine(b.ishl(low, zeros), 0));
        Unpacked { significand: b.ior(b.ior(top.significand, brought_up), sticky), ..top }
    }
}

/// `x * y + z` with one rounding, for scalar singles or doubles.
pub fn fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    // With a zero or a non-finite factor the product is exact, so the device's own arithmetic will do.
    b.bcsel(b.iand(is_ordinary(b, x), is_ordinary(b, y)), fma_of_ordinary(b, x, y, z), b.fadd(b.fmul(x, y), z))
}

pub fn is_finite(b: &Builder, x: Value) -> Value {
    let infinity = Format(b.ty(x).bits()).infinity();
    b.ine(b.iand(b.to_bits(x), infinity), infinity)
}

/// Finite, and not zero.
pub fn is_ordinary(b: &Builder, x: Value) -> Value {
    let format = Format(b.ty(x).bits());
    b.ult(b.isub(b.iand(b.to_bits(x), format.sign_bit() - 1), 1), format.infinity() - 1)
}

/// [`fma`] where both factors are ordinary.
pub fn fma_of_ordinary(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let format = Format(b.ty(x).bits());
    let unpack = |value| Unpacked::from_bits(b, format, b.u2u(64, b.to_bits(value)));
    let x_parts = unpack(x);
    let y_parts = unpack(y);
    let z_parts = unpack(z);
    // Both terms are placed below bit 126, which leaves room for a carry and a sign.
    let x_halved = b.ushr(x_parts.significand, 1);
    let y_halved = b.ushr(y_parts.significand, 1);
    let product = Wide { high: b.umul_high(x_halved, y_halved), low: b.imul(x_halved, y_halved) };
    let addend = Wide { high: b.ushr(z_parts.significand, 2), low: b.constant(Type::I64, 0) };
    let product_scale = b.isub(b.iadd(x_parts.exponent, y_parts.exponent), 124);
    let addend_scale = b.bcsel(b.ieq(z_parts.significand, 0), product_scale, b.isub(z_parts.exponent, 125));
    let product_negative = b.ixor(x_parts.negative, y_parts.negative);

    let product_leads = b.ige(product_scale, addend_scale);
    let gap = b.umin(b.iabs(b.isub(product_scale, addend_scale)), 127);
    let trailing = Wide::select(b, product_leads, addend, product).shift_right_sticky(b, gap);
    let trailing = trailing.negate_if(b, b.ixor(product_negative, z_parts.negative));
    let sum = Wide::select(b, product_leads, product, addend).add(b, trailing);
    let flipped = b.ilt(sum.high, 0);
    let negative = b.ixor(b.bcsel(product_leads, product_negative, z_parts.negative), flipped);
    let negative = b.iand(negative, b.ine(b.ior(sum.high, sum.low), 0));
    let exact = sum.negate_if(b, flipped).normalize(b, negative, b.imax(product_scale, addend_scale));
    let fused = b.bitcast(ty, b.u2u(ty.bits(), exact.round(b, format, Rounding::NearestEven)));
    b.bcsel(is_finite(b, z), fused, z)
}
