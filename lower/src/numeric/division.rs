//! Brings division and square roots up to OpenCL's accuracy, on a device that gives only what Vulkan promises.
//!
//! Vulkan bounds the error of a division only for divisors between 2^-126 and 2^126, and promises doubles no more
//! precision than singles ("Precision and Operation of SPIR-V Instructions"). The output uses the same ops, so this
//! runs once.

use vulclan_ir::float::{Format, Rounding};
use vulclan_ir::{Builder, Function, Op, Type, Value};

use super::soft_float::Unpacked;

/// The function is scalar.
pub fn refine_division(func: &mut Function, exact_singles: bool) -> bool {
    func.rewrite(|b, inst| {
        Some(match (inst.op, &inst.args[..], b.ty(*inst.args.first()?)) {
            (Op::FDiv, &[x, y], Type::F32) if !exact_singles => divide_in_range(b, x, y)?,
            (Op::FDiv, &[x, y], _) => divide_exactly(b, x, y),
            (Op::FSqrt, &[x], ty) if ty == Type::F64 || exact_singles => exact_root(b, x),
            (Op::FRsq, &[x], Type::F64) => divide_exactly(b, b.constant(Type::F64, 1.0), exact_root(b, x)),
            _ => return None,
        })
    })
}

fn divide_in_range(b: &Builder, x: Value, y: Value) -> Option<Value> {
    let (low, high) = (2f64.powi(-126), 2f64.powi(126));
    if b.as_constant(y).is_some_and(|bits| (low..=high).contains(&Format(32).decode(bits).abs())) {
        return None;
    }
    let size = b.fabs(y);
    let scale = b.bcsel(b.flt(high, size), 0.25, b.bcsel(b.flt(size, low), 2f64.powi(24), b.constant(Type::F32, 1.0)));
    Some(b.fdiv(b.fmul(x, scale), b.fmul(y, scale)))
}

/// A finite number other than zero as a magnitude in [1, 2) and an exponent.
fn split(b: &Builder, x: Value) -> (Value, Value) {
    let format = Format(b.ty(x).bits());
    let parts = Unpacked::from_bits(b, format, b.to_bits(x));
    let fraction = b.iand(b.ushr(parts.significand, format.0 - 1 - format.fraction_bits()), format.fraction_mask());
    (b.bitcast(b.ty(x), b.ior(fraction, format.encode(1.0))), parts.exponent)
}

/// `x * 2^exponent`, where that power is a normal number.
fn scaled(b: &Builder, x: Value, exponent: Value) -> Value {
    let format = Format(b.ty(x).bits());
    b.fmul(x, b.bitcast(b.ty(x), b.ishl(b.u2u(format.0, b.iadd(exponent, format.bias())), format.fraction_bits())))
}

fn is_ordinary(b: &Builder, x: Value) -> Value {
    b.iand(b.fneu(x, 0.0), b.flt(b.fabs(x), f64::INFINITY))
}

/// Newton's steps bring the reciprocal to full precision, and exact residuals then settle the last bit.
fn divide_exactly(b: &Builder, x: Value, y: Value) -> Value {
    let ((top, top_exponent), (bottom, bottom_exponent)) = (split(b, x), split(b, y));
    let step = |guess, _| b.fmad(guess, b.fmad(b.fneg(bottom), guess, 1.0), guess);
    let reciprocal = (0..2).fold(b.frcp(bottom), step);
    let rough = b.fmul(top, reciprocal);
    let residual = |quotient| b.ffma(b.fneg(bottom), quotient, top);
    let close = b.fmad(residual(rough), reciprocal, rough);
    let (left, bits) = (residual(close), b.to_bits(close));
    let neighbour = b.bitcast(b.ty(x), b.bcsel(b.flt(left, 0.0), b.isub(bits, 1), b.iadd(bits, 1)));
    let between = b.fmul(bottom, b.fabs(b.fsub(neighbour, close)));
    let moves = b.flt(between, b.fmul(b.fabs(left), 2.0));
    let left = b.bcsel(moves, b.fsub(left, b.fcopysign(between, left)), left);

    // A denormal quotient is rounded again, so a spare bit says on which side the exact one lies.
    let format = Format(b.ty(x).bits());
    let parts = Unpacked::from_bits(b, format, b.to_bits(b.bcsel(moves, neighbour, close)));
    let side = b.isub(b.b2i(format.0, b.flt(0.0, left)), b.b2i(format.0, b.flt(left, 0.0)));
    let scale = b.iadd(b.isub(top_exponent, bottom_exponent), b.isub(parts.exponent, format.0 - 2));
    let negative = b.ilt(b.ixor(b.to_bits(x), b.to_bits(y)), 0);
    let quotient = Unpacked::normalize(b, negative, b.iadd(b.ushr(parts.significand, 1), side), scale);
    let signed = b.bitcast(b.ty(x), quotient.round(b, format, Rounding::NearestEven));
    b.bcsel(b.iand(is_ordinary(b, x), is_ordinary(b, y)), signed, b.fdiv(x, y))
}

fn exact_root(b: &Builder, x: Value) -> Value {
    let (magnitude, exponent) = split(b, x);
    let square = scaled(b, magnitude, b.iand(exponent, 1));
    let step = |guess, _| b.fmad(b.fmul(guess, 0.5), b.fmad(b.fneg(b.fmul(square, guess)), guess, 1.0), guess);
    let inverse = (0..2).fold(b.frsq(square), step);
    let rough = b.fmul(square, inverse);
    let residual = |root| b.ffma(b.fneg(root), root, square);
    let close = b.fmad(residual(rough), b.fmul(inverse, 0.5), rough);
    // Half a ULP to either side, the square differs by the root times a ULP.
    let ulp = Format(b.ty(x).bits()).ulp(1.0);
    let (left, limit) = (residual(close), b.fmul(close, ulp));
    let lower = b.bcsel(b.fge(b.fneg(limit), left), b.fsub(close, ulp), close);
    let root = b.bcsel(b.flt(limit, left), b.fadd(close, ulp), lower);
    // A denormal that the device takes for zero must not come through as it is.
    let special = b.bcsel(b.flt(x, 0.0), f64::NAN, b.fadd(x, x));
    b.bcsel(b.iand(is_ordinary(b, x), b.flt(0.0, x)), scaled(b, root, b.ishr(exponent, 1)), special)
}
