//! IEEE 754 halves, singles and doubles as bit patterns, with every rounding mode.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

/// A binary format, named by its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub u32);

impl Format {
    /// The stored bits of the significand.
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        match self.0 {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    pub fn bias(self) -> i32 {
        (1 << (self.0 - self.fraction_bits() - 2)) - 1
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.0 - 1)
    }

    pub fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits()) - 1
    }

    pub fn infinity(self) -> u64 {
        (self.sign_bit() - 1) & !self.fraction_mask()
    }

    pub fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    pub fn smallest_normal(self) -> f64 {
        self.decode(1 << self.fraction_bits())
    }

    /// The gap between the two numbers of this format that enclose `value`.
    pub fn ulp(self, value: f64) -> f64 {
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias(), self.bias());
        libm::scalbn(1.0, exponent - self.fraction_bits() as i32)
    }

    /// How many numbers of this format lie between `a` and `b`. The two zeros are one number, and so are all NaNs.
    /// There is no distance from a NaN to anything else.
    pub fn distance(self, a: u64, b: u64) -> Option<u64> {
        let magnitude = |bits: u64| bits & (self.sign_bit() - 1);
        match (magnitude(a) > self.infinity(), magnitude(b) > self.infinity()) {
            (true, true) => Some(0),
            (false, false) if (a ^ b) & self.sign_bit() == 0 => Some(a.abs_diff(b)),
            (false, false) => Some(magnitude(a) + magnitude(b)),
            _ => None,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self.0 {
            32 => f32::from_bits(bits as u32).into(),
            64 => f64::from_bits(bits),
            _ => decode_half(bits),
        }
    }

    /// The nearest number to `value`, with ties to even.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self.0 {
            32 => (value as f32).to_bits().into(),
            64 => value.to_bits(),
            _ => self.encode_rounded(value, Rounding::NearestEven),
        }
    }

    pub fn encode_rounded(self, value: f64, rounding: Rounding) -> u64 {
        let negative = value.is_sign_negative();
        if !value.is_finite() {
            let magnitude = if value.is_nan() { self.quiet_nan() } else { self.infinity() };
            return magnitude | if negative { self.sign_bit() } else { 0 };
        }
        let field = (value.to_bits() >> 52) as i32 & 0x7ff;
        let significand = value.to_bits() & Format(64).fraction_mask() | u64::from(field != 0) << 52;
        self.round(negative, significand, field.max(1) - 1075, rounding)
    }

    /// Rounds the exact number `±significand * 2^exponent`.
    pub fn round(self, negative: bool, significand: u64, exponent: i32, rounding: Rounding) -> u64 {
        let sign = if negative { self.sign_bit() } else { 0 };
        if significand == 0 {
            return sign;
        }
        let lowest = 1 - self.bias();
        let binade = (exponent + significand.ilog2() as i32).max(lowest);
        let dropped = (binade - self.fraction_bits() as i32 - exponent).min(65);
        // The kept bits go above bit 65, and the dropped ones below it.
        let aligned = u128::from(significand) << (65 - dropped);
        let kept = (aligned >> 65) as u64;
        let rest = aligned & ((1 << 65) - 1);
        let half = 1 << 64;
        let outward = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let nearest = rounding == Rounding::NearestEven;
        let step = if nearest { rest > half || (rest == half && kept & 1 == 1) } else { outward && rest != 0 };
        // The leading bit of `kept` adds one to the exponent field, and so does a carry out of the fraction.
        let magnitude = (((binade - lowest) as u64) << self.fraction_bits()) + kept + u64::from(step);
        sign | magnitude.min(self.infinity() - u64::from(!nearest && !outward))
    }
}

fn decode_half(bits: u64) -> f64 {
    let field = (bits >> 10) as i32 & 0x1f;
    let fraction = (bits & 0x3ff) as f64;
    let magnitude = match field {
        0 => libm::scalbn(fraction, -24),
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => libm::scalbn(fraction + 1024.0, field - 25),
    };
    if bits & 0x8000 != 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in (0..=0xffff).filter(|bits| bits & 0x7fff <= 0x7c00) {
            assert_eq!(Format(16).encode(Format(16).decode(bits)), bits);
        }
    }

    #[test]
    fn a_double_becomes_a_half_in_one_rounding() {
        let just_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(Format(16).encode(just_above_a_tie), 0x3c01);
        assert_eq!(Format(16).encode(1.0 + 2f64.powi(-11)), 0x3c00);
    }

    #[test]
    fn directed_rounding_at_the_ends_of_the_range() {
        let round = |value, rounding| Format(32).encode_rounded(value, rounding);
        assert_eq!(round(1e300, Rounding::Zero), 0x7f7f_ffff);
        assert_eq!(round(1e300, Rounding::Up), 0x7f80_0000);
        assert_eq!(round(-1e300, Rounding::Up), 0xff7f_ffff);
        assert_eq!(round(1e-300, Rounding::Up), 1);
        assert_eq!(round(-1e-300, Rounding::Up), 0x8000_0000);
    }

    #[test]
    fn distance_crosses_zero_and_keeps_nan_apart() {
        assert_eq!(Format(32).distance(1, 0x8000_0002), Some(3));
        assert_eq!(Format(32).distance(0x7fc0_0000, 0xffc0_0001), Some(0));
        assert_eq!(Format(32).distance(0x7f80_0001, 0x7f80_0000), None);
    }
}
