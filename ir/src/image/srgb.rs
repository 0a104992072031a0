//! sRGB's curve: a line near black, and a power above that.

pub const SLOPE: f64 = 12.92;
pub const OFFSET: f64 = 0.055;
pub const POWER: f64 = 2.4;
/// Where the line ends, as light and as it is stored.
pub const LINEAR_KNEE: f64 = 0.003_130_8;
pub const STORED_KNEE: f64 = 0.040_45;

pub fn to_linear(stored: f64) -> f64 {
    if stored <= STORED_KNEE { stored / SLOPE } else { pxfm::f_pow((stored + OFFSET) / (1.0 + OFFSET), POWER) }
}

pub fn from_linear(light: f64) -> f64 {
    if light < LINEAR_KNEE { light * SLOPE } else { (1.0 + OFFSET) * pxfm::f_pow(light, 1.0 / POWER) - OFFSET }
}
