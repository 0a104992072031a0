//! The parts of the table's meanings that do not fit on a row.

use crate::float::Format;

pub fn count(count: u64, width: u32) -> u32 {
    count as u32 & (width - 1)
}

pub fn remainder(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { a.wrapping_rem(b) }
}

pub fn modulus(a: i64, b: i64) -> i64 {
    let rest = remainder(a, b);
    if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest }
}

pub fn clamp_signed(value: i128, width: u32) -> i64 {
    let max = i128::from(i64::MAX >> (64 - width));
    value.clamp(-max - 1, max) as i64
}

pub fn clamp_unsigned(value: u128, width: u32) -> u64 {
    value.min((u64::MAX >> (64 - width)).into()) as u64
}

/// The dot product of the low four bytes of each, which are read as signed or not.
pub fn dot(a: u64, b: u64, signs: [bool; 2]) -> i32 {
    let number = |byte: u8, is_signed: bool| if is_signed { i32::from(byte as i8) } else { i32::from(byte) };
    let pairs = (a as u32).to_le_bytes().into_iter().zip((b as u32).to_le_bytes());
    pairs.map(|(a, b)| number(a, signs[0]) * number(b, signs[1])).sum()
}

#[inline]
pub fn rounded(value: f64, width: u32) -> f64 {
    Format(width).decode(Format(width).encode(value))
}

pub fn fma(a: f64, b: f64, c: f64, width: u32) -> f64 {
    // For singles, rounding to a double first could round twice. A double has enough bits to avoid that for halves.
    if width == 32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
}

pub fn next_after(from: u64, toward: u64, format: Format) -> u64 {
    let x = format.decode(from);
    let y = format.decode(toward);
    if x.is_nan() || y.is_nan() {
        format.quiet_nan()
    } else if x == y {
        toward
    } else if x == 0.0 {
        toward & format.sign_bit() | 1
    } else if (x < y) == (x > 0.0) {
        from + 1
    } else {
        from - 1
    }
}

pub fn logb(a: f64) -> f64 {
    if a == 0.0 {
        f64::NEG_INFINITY
    } else if a.is_finite() {
        libm::ilogb(a).into()
    } else {
        a.abs()
    }
}

/// OpenCL gives the poles a sign of 0.
pub fn gamma_sign(a: f64) -> i32 {
    if a <= 0.0 && a.floor() == a { 0 } else { libm::lgamma_r(a).1 }
}

/// `exp(b * log(a))`, whose special values differ from those of `pow`.
pub fn powr(a: f64, b: f64) -> f64 {
    if (b * a.ln()).is_nan() { f64::NAN } else { pxfm::f_pow(a.abs(), b) }
}

pub fn rootn(a: f64, n: i32) -> f64 {
    let odd = n & 1 == 1;
    if n == 0 || (a < 0.0 && !odd) {
        return f64::NAN;
    }
    let degree = f64::from(n);
    let power = 1.0 / f64::from(n);
    let mut root = pxfm::f_pow(a.abs(), power);
    if root.is_normal() {
        // `power` is rounded, and a large `a` magnifies that to hundreds of ULP.
        let power_error = power.mul_add(-degree, 1.0) / degree;
        root = root.mul_add(power_error * a.abs().ln(), root);
    }
    if odd { root.copysign(a) } else { root }
}
