//! Remainders by long division of the significands. Integer ops make them exact whatever the device does to denormals.

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Edge, Op, Terminator, Type, Value};

use crate::numeric::soft_float::Unpacked;

/// For `fmod`, `remainder` and `remquo_quotient`.
pub fn remainder(b: &Builder, op: Op, x: Value, y: Value) -> Value {
    let format = Format(b.ty(x).bits());
    let x_parts = Unpacked::from_bits(b, format, b.to_bits(x));
    let y_parts = Unpacked::from_bits(b, format, b.to_bits(y));
    let x_size = b.iand(b.to_bits(x), format.sign_bit() - 1);
    let y_size = b.iand(b.to_bits(y), format.sign_bit() - 1);
    let is_invalid = b.ior(b.uge(x_size, format.infinity()), b.uge(b.isub(y_size, 1), format.infinity()));
    let is_unchanged = b.ieq(y_size, format.infinity());

    // The significands go to the bottom of their words, which leaves this many bits for each digit of the quotient.
    let room = format.0 - 1 - format.fraction_bits();
    let gap = b.isub(x_parts.exponent, y_parts.exponent);
    // Any divisor of more than twice the dividend leaves the dividend as the remainder, so two doublings are enough.
    let y_significand = b.ushr(y_parts.significand, room);
    let doublings = b.imin(b.imax(b.ineg(gap), 0), 2);
    let divisor = b.umax(b.ishl(y_significand, doublings), 1);
    let shift = b.bcsel(is_invalid, 0, b.imax(gap, 0));
    let (quotient, mut rest) = divide_shifted(b, b.ushr(x_parts.significand, room), shift, divisor, room);

    let mut negative = x_parts.negative;
    if op != Op::Fmod {
        // The quotient is rounded to the nearest, with ties to even: adding its last bit makes an odd one round up.
        let twice_rest = b.ishl(rest, 1);
        let last_bit = b.u2u(format.0, b.iand(quotient, 1));
        let rounds_up = b.ult(divisor, b.iadd(twice_rest, last_bit));
        if op == Op::RemquoQuotient {
            let low_bits = b.iand(b.iadd(quotient, b.b2i(32, rounds_up)), 127);
            let signed = b.bcsel(b.ixor(x_parts.negative, y_parts.negative), b.ineg(low_bits), low_bits);
            return b.bcsel(b.ior(is_invalid, is_unchanged), 0, signed);
        }
        rest = b.bcsel(rounds_up, b.isub(divisor, rest), rest);
        negative = b.ixor(negative, rounds_up);
    }
    let scale = b.isub(b.imin(x_parts.exponent, y_parts.exponent), format.fraction_bits());
    let bits = Unpacked::normalize(b, negative, rest, scale).round(b, format, Rounding::Zero);
    b.bcsel(is_invalid, f64::NAN, b.bcsel(is_unchanged, x, b.bitcast(b.ty(x), bits)))
}

/// The low 32 bits of the quotient of `dividend * 2^shift`, and the remainder. Both numbers have `room` bits to spare.
fn divide_shifted(b: &Builder, dividend: Value, shift: Value, divisor: Value, room: u32) -> (Value, Value) {
    let step = b.add_block(&[Type::I32, b.ty(dividend), Type::I32]);
    let done = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(step, &[b.constant(Type::I32, 0), dividend, shift])));
    b.switch_to(step);
    let quotient = b.params(step)[0];
    let rest = b.params(step)[1];
    let remaining_shift = b.params(step)[2];
    let bits = b.umin(remaining_shift, room);
    let lifted = b.ishl(rest, bits);
    let digit = b.udiv(lifted, divisor);
    let quotient = b.iadd(b.ishl(quotient, bits), b.u2u(32, digit));
    let rest = b.isub(lifted, b.imul(digit, divisor));
    let remaining_shift = b.isub(remaining_shift, bits);
    let repeat = Edge::new(step, &[quotient, rest, remaining_shift]);
    b.terminate(Terminator::branch(b.ine(remaining_shift, 0), repeat, done));
    b.switch_to(done);
    (quotient, rest)
}
