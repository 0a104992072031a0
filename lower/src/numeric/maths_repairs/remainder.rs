//! Remainders by long division of the significands. Integer ops make them exact whatever the device does to denormals.

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Edge, Op, Terminator, Type, Value};

use crate::numeric::soft_float::Unpacked;

/// For `fmod`, `remainder` and `remquo_quotient`.
pub fn remainder(b: &Builder, op: Op, x: Value, y: Value) -> Value {
    let format = Format(b.ty(x).bits());
    let [top, bottom] = [x, y].map(|value| Unpacked::from_bits(b, format, b.to_bits(value)));
    let [x_size, y_size] = [x, y].map(|value| b.iand(b.to_bits(value), format.sign_bit() - 1));
    let is_invalid = b.ior(b.uge(x_size, format.infinity()), b.uge(b.isub(y_size, 1), format.infinity()));
    let is_unchanged = b.ieq(y_size, format.infinity());

    // The significands go to the bottom of their words, which leaves this many bits for each digit of the quotient.
    let room = format.0 - 1 - format.fraction_bits();
    let gap = b.isub(top.exponent, bottom.exponent);
    // A divisor over twice the dividend leaves it alone, so any that is still larger will do.
    let divisor = b.umax(b.ishl(b.ushr(bottom.significand, room), b.imin(b.imax(b.ineg(gap), 0), 2)), 1);
    let shift = b.bcsel(is_invalid, 0, b.imax(gap, 0));
    let (quotient, mut rest) = divide_shifted(b, b.ushr(top.significand, room), shift, divisor, room);

    let mut negative = top.negative;
    if op != Op::Fmod {
        // An odd quotient tips a tie over the half.
        let rounds_up = b.ult(divisor, b.iadd(b.ishl(rest, 1), b.u2u(format.0, b.iand(quotient, 1))));
        if op == Op::RemquoQuotient {
            let low_bits = b.iand(b.iadd(quotient, b.b2i(32, rounds_up)), 127);
            let signed = b.bcsel(b.ixor(top.negative, bottom.negative), b.ineg(low_bits), low_bits);
            return b.bcsel(b.ior(is_invalid, is_unchanged), 0, signed);
        }
        (rest, negative) = (b.bcsel(rounds_up, b.isub(divisor, rest), rest), b.ixor(negative, rounds_up));
    }
    let scale = b.isub(b.imin(top.exponent, bottom.exponent), format.fraction_bits());
    let bits = Unpacked::normalize(b, negative, rest, scale).round(b, format, Rounding::Zero);
    b.bcsel(is_invalid, f64::NAN, b.bcsel(is_unchanged, x, b.bitcast(b.ty(x), bits)))
}

/// The low 32 bits of the quotient of `dividend * 2^shift`, and the remainder. Both numbers have `room` bits to spare.
fn divide_shifted(b: &Builder, dividend: Value, shift: Value, divisor: Value, room: u32) -> (Value, Value) {
    let (step, done) = (b.add_block(&[Type::I32, b.ty(dividend), Type::I32]), b.add_block(&[]));
    b.terminate(Terminator::jump(Edge::new(step, &[b.constant(Type::I32, 0), dividend, shift])));
    b.switch_to(step);
    let [quotient, rest, left] = [0, 1, 2].map(|index| b.params(step)[index]);
    let bits = b.umin(left, room);
    let lifted = b.ishl(rest, bits);
    let digit = b.udiv(lifted, divisor);
    let quotient = b.iadd(b.ishl(quotient, bits), b.u2u(32, digit));
    let (rest, left) = (b.isub(lifted, b.imul(digit, divisor)), b.isub(left, bits));
    b.terminate(Terminator::branch(b.ine(left, 0), Edge::new(step, &[quotient, rest, left]), done));
    b.switch_to(done);
    (quotient, rest)
}
