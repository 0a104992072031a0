//! The geometric functions, which work across the lanes of a vector.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Value};

pub fn dot(b: &Builder, x: Value, y: Value) -> Value {
    let xs = b.lanes(x);
    let ys = b.lanes(y);
    (1..xs.len()).fold(b.fmul(xs[0], ys[0]), |sum, lane| b.fmad(xs[lane], ys[lane], sum))
}

/// Of three or four lanes. A fourth is 0.
pub fn cross(b: &Builder, x: Value, y: Value) -> Value {
    let xs = b.lanes(x);
    let ys = b.lanes(y);
    let minor = |i: usize, j: usize| b.fsub(b.fmul(xs[i], ys[j]), b.fmul(xs[j], ys[i]));
    b.vec(&[minor(1, 2), minor(2, 0), minor(0, 1), b.constant(b.ty(xs[0]), 0.0)][..xs.len()])
}

fn scaled(b: &Builder, x: Value, factor: Value) -> Value {
    b.fmul(x, b.splat(factor, b.ty(x).lanes()))
}

fn largest_magnitude(b: &Builder, x: Value) -> Value {
    let magnitudes = b.lanes(b.fabs(x));
    magnitudes[1..].iter().fold(magnitudes[0], |largest, &lane| b.fmax(largest, lane))
}

/// A power of two that keeps the squares of `x` from overflowing or vanishing, and its inverse.
fn safe_scale(b: &Builder, x: Value) -> [Value; 2] {
    let largest = largest_magnitude(b, x);
    let bias = Format(b.ty(x).bits()).bias();
    let threshold = 2f64.powi(bias / 3);
    let step = 2f64.powi(bias * 7 / 10);
    let is_large = b.fge(largest, threshold);
    let is_small = b.flt(largest, 1.0 / threshold);
    let constant = |number: f64| b.constant(b.ty(largest), number);
    [step, 1.0 / step].map(|up| b.bcsel(is_small, up, b.bcsel(is_large, 1.0 / up, constant(1.0))))
}

/// Halves have too little range for any scale, so they are computed as singles.
fn at_least_single(b: &Builder, x: Value, function: impl Fn(Value) -> Value) -> Value {
    let bits = b.ty(x).bits();
    b.f2f(bits, function(b.f2f(bits.max(32), x)))
}

pub fn fast_length(b: &Builder, x: Value) -> Value {
    b.fsqrt(dot(b, x, x))
}

pub fn length(b: &Builder, x: Value) -> Value {
    if !b.ty(x).is_vector() {
        return b.fabs(x);
    }
    at_least_single(b, x, |x| {
        let [scale, inverse] = safe_scale(b, x);
        b.fmul(fast_length(b, scaled(b, x, scale)), inverse)
    })
}

pub fn fast_normalize(b: &Builder, x: Value) -> Value {
    let square = dot(b, x, x);
    scaled(b, x, b.bcsel(b.feq(square, 0.0), 1.0, b.frsq(square)))
}

pub fn normalize(b: &Builder, x: Value) -> Value {
    at_least_single(b, scaled_toward_one(b, x), |x| {
        // With an infinite lane, those lanes count as 1 and the finite ones as 0.
        let directions = b.bcsel(b.is_infinite(x), b.fcopysign(1.0, x), b.fmul(x, 0.0));
        let has_infinity = b.splat(b.is_infinite(largest_magnitude(b, x)), b.ty(x).lanes());
        let x = b.bcsel(has_infinity, directions, x);
        fast_normalize(b, scaled(b, x, safe_scale(b, x)[0]))
    })
}

/// Shrinks a long vector, but to a length of at least 1. So a lane vanishes only if it would in the unit vector.
fn scaled_toward_one(b: &Builder, x: Value) -> Value {
    // Halves are normalized as singles, which have the range.
    if b.ty(x).bits() == 16 {
        return x;
    }
    let largest = largest_magnitude(b, x);
    let step = (Format(b.ty(x).bits()).bias() + 1) / 4;
    let rung = |scale, power: f64| b.bcsel(b.fge(largest, power), 1.0 / power, scale);
    let scale = (1..4).map(|steps| 2f64.powi(step * steps)).fold(b.constant(b.ty(largest), 1.0), rung);
    b.fmul(x, b.splat(scale, b.ty(x).lanes()))
}

/// Points that are very close are subtracted at a larger scale, since a device may flush a denormal difference.
pub fn distance(b: &Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let difference = b.fsub(x, y);
    if ty.bits() == 16 || !ty.is_vector() {
        return length(b, difference);
    }
    let scale = 2f64.powi(Format(ty.bits()).bias() / 2);
    let is_close = b.flt(largest_magnitude(b, difference), 1.0 / scale);
    // Lanes that are too large to scale are then equal.
    let is_scaled = b.iand(b.splat(is_close, ty.lanes()), b.flt(b.fabs(x), scale));
    let scaled = b.bcsel(is_scaled, b.fsub(b.fmul(x, scale), b.fmul(y, scale)), difference);
    b.fmul(length(b, scaled), b.bcsel(is_close, 1.0 / scale, b.constant(ty.lane(), 1.0)))
}
