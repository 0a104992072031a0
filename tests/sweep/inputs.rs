//! Arguments for the sweep: edge values, uniform bit patterns, and dense draws from where a function is hard.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use fastrand::Rng;
use vulclan_ir::float::Format;

use crate::builtins::Builtin;
use crate::support::{DOUBLE, HALF};

/// Where a function is hard.
#[derive(Clone, Copy)]
pub enum Focus {
    /// Up to this magnitude, and close to 1.
    Within(f64),
    /// Close to multiples of a half, of any size.
    Integers,
    /// Close to multiples of π/2, of any size.
    Angles,
    /// From where this base's power vanishes to where it overflows.
    Exponents(f64),
    Gamma,
    /// Close to the square of a number, or of a tie between two.
    Squares,
    /// A first argument close to a multiple of half the second.
    Multiples,
    /// A product at the ends of the range, and a third argument that nearly cancels it.
    Products,
    /// A quotient close to 1, or at the ends of the range.
    Quotients,
    /// Any base, with an exponent that keeps the power in range.
    Powers,
    Roots,
    /// A power of two that takes the argument anywhere in the range.
    Scales,
    /// Lanes of about one size.
    Vectors,
}

const INTEGER_EDGES: [i32; 19] =
    [0, 1, 2, 3, 4, 5, 24, 127, 128, 149, 150, 277, 1023, 1074, 2098, (1 << 24) + 1, 1 << 30, i32::MAX - 1, i32::MAX];

/// The ends of the format's ranges, and with `many` the thresholds of the functions and their neighbours too.
pub fn edges(format: Format, many: bool) -> Vec<f64> {
    let normal = format.fraction_mask() + 1;
    let mut bits = vec![0, 1, normal - 1, normal, format.infinity() - 1, format.infinity(), format.quiet_nan()];
    bits.extend([0.5, 1.0, 3.0].map(|x| format.encode(x)));
    if many {
        let whole = normal as f64;
        let thresholds = [0.5, 1.0, 2.0, FRAC_PI_2, whole, 2.0 * whole, 2147483648.0].map(|x| format.encode(x));
        bits.extend(thresholds.into_iter().flat_map(|bits| [bits - 1, bits, bits + 1]));
        bits.extend([0.25, 0.75, 1.5, 2.5, 4.0, 10.0, 1000.0, E, LN_2, PI, FRAC_PI_4].map(|x| format.encode(x)));
        bits.extend([3, normal / 2, normal + 1, format.infinity() - normal]);
    }
    bits.sort_unstable();
    bits.dedup();
    bits.into_iter().flat_map(|bits| [format.decode(bits), -format.decode(bits)]).collect()
}

struct Draw {
    rng: Rng,
    format: Format,
}

impl Draw {
    fn signed(&mut self, x: f64) -> f64 {
        if self.rng.bool() { x } else { -x }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        // The generator's own doubles are multiples of 2^-53, which would leave small ones short of bits.
        low + (high - low) * self.rng.f64() + self.rng.f64() * (high - low) * f64::EPSILON
    }

    fn any(&mut self) -> f64 {
        self.format.decode(self.rng.u64(..) >> (64 - self.format.0))
    }

    /// Of either sign, with a binary exponent in this range.
    fn sized(&mut self, low: f64, high: f64) -> f64 {
        let magnitude = self.between(low, high).floor().exp2() * self.between(1.0, 2.0);
        self.signed(magnitude)
    }

    /// A few ULP from `x`, or any distance up to its own size.
    fn near(&mut self, x: f64) -> f64 {
        let bits = if self.rng.bool() { 2 } else { self.rng.u32(..self.format.fraction_bits()) };
        x + self.format.ulp(x) * self.rng.i64(-(1 << bits)..=1 << bits) as f64
    }

    fn rounded(&self, x: f64) -> f64 {
        self.format.decode(self.format.encode(x))
    }

    /// The binary exponent of a result: anywhere in the range, or at one of its ends.
    fn exponent(&mut self) -> f64 {
        let (top, digits) = (f64::from(self.format.bias()) + 1.0, f64::from(self.format.fraction_bits()));
        match self.rng.u8(..4) {
            0 => self.between(-top - digits - 1.0, 4.0 - top),
            1 => self.between(top - 2.0, top + 1.5),
            _ => self.between(-top, top),
        }
    }

    fn anywhere(&mut self) -> f64 {
        let exponent = self.exponent();
        let x = self.sized(exponent, exponent);
        self.rounded(x)
    }

    fn focused(&mut self, focus: Focus, kinds: &str) -> Vec<f64> {
        let (digits, choice) = (f64::from(self.format.fraction_bits()), self.rng.u8(..4));
        let (one, whole) = (self.signed(1.0), self.sized(-1.0, digits + 2.0).round());
        let x = match focus {
            Focus::Within(_) if choice == 0 => self.near(one),
            Focus::Within(limit) => return kinds.chars().map(|_| self.between(-limit, limit)).collect(),
            Focus::Integers | Focus::Angles | Focus::Exponents(_) | Focus::Gamma if choice == 0 => {
                self.between(-8.0, 8.0)
            }
            Focus::Integers => self.near(whole / 2.0),
            Focus::Angles => self.near(whole * FRAC_PI_2),
            Focus::Exponents(base) => one * self.exponent() / base.log2(),
            Focus::Gamma => {
                let limit = if self.format == DOUBLE { 190.0 } else { 45.0 };
                let x = self.between(-limit, limit);
                if choice == 1 { self.near(x.round()) } else { x }
            }
            Focus::Squares => {
                let root = self.anywhere().abs().sqrt();
                self.rounded(root) * (self.rounded(root) + self.format.ulp(root) * f64::from(choice % 2))
            }
            Focus::Multiples => {
                let (y, factor) = (self.anywhere(), if choice < 2 { one * f64::from(choice + 1) } else { whole });
                return vec![self.near(y * factor / 2.0), y];
            }
            Focus::Products => {
                let (x, product) = (self.anywhere(), self.anywhere());
                let y = self.rounded(product / x);
                let z = if choice == 0 { product * self.sized(-2.0 * digits, digits) } else { self.near(-x * y) };
                return vec![x, y, z];
            }
            Focus::Quotients => {
                let (y, quotient) =
                    (self.anywhere(), if choice == 0 { self.anywhere() } else { self.sized(-6.0, 6.0) });
                return vec![y * quotient, y];
            }
            Focus::Powers => {
                let x = match choice {
                    0 => self.anywhere(),
                    1 => self.near(one),
                    _ => self.between(-1.0, 4.0),
                };
                let y = self.exponent() / self.rounded(x).abs().log2();
                return vec![x, if x < 0.0 { y.round() } else { y }];
            }
            Focus::Roots => return vec![self.anywhere(), self.sized(0.0, 6.0)],
            Focus::Scales => {
                let x = self.anywhere();
                return vec![x, self.exponent() - x.abs().log2()];
            }
            Focus::Vectors => {
                let size = if choice == 0 { self.anywhere() } else { 1.0 };
                return kinds.chars().map(|_| size * self.between(-1.0, 1.0)).collect();
            }
        };
        vec![x; kinds.len()]
    }

    fn random(&mut self, builtin: &Builtin) -> Vec<f64> {
        let (kinds, choice) = (&builtin.arguments, self.rng.u8(..8));
        let mut drawn = match choice {
            0 | 1 => kinds.chars().map(|kind| if kind == 'i' { self.sized(0.0, 31.0) } else { self.any() }).collect(),
            2 => kinds.chars().map(|_| self.sized(-2.0 - f64::from(self.format.fraction_bits()), 12.0)).collect(),
            _ => self.focused(builtin.focus, kinds),
        };
        drawn.truncate(kinds.len());
        for (x, kind) in drawn.iter_mut().zip(kinds.chars()) {
            *x = if kind == 'i' { (*x as i32).into() } else { self.rounded(*x) };
        }
        drawn
    }
}

/// Lists of arguments, end to end, for which the function is defined: the edge values, and then `count` others. A
/// function of one half gets every half instead.
pub fn arguments(builtin: &Builtin, format: Format, count: usize) -> Vec<f64> {
    let kinds = &builtin.arguments;
    let mut draw = Draw { rng: Rng::with_seed(format.0.into()), format };
    let floats = edges(format, kinds.len() <= 2);
    let integers: Vec<f64> = INTEGER_EDGES.iter().flat_map(|&n| [n, -n]).chain([i32::MIN]).map(f64::from).collect();
    let is_exhaustive = format == HALF && kinds == "f";
    let fixed: Vec<Vec<f64>> = if is_exhaustive {
        (0..=0xffff).map(|bits| vec![HALF.decode(bits)]).collect()
    } else if kinds.len() > 3 {
        (0..2048).map(|_| kinds.chars().map(|_| floats[draw.rng.usize(..floats.len())]).collect()).collect()
    } else {
        kinds.chars().fold(vec![vec![]], |lists, kind| {
            let next = if kind == 'i' { &integers } else { &floats };
            lists.iter().flat_map(|list| next.iter().map(|&x| [&list[..], &[x]].concat())).collect()
        })
    };
    let is_defined = |list: &Vec<f64>| (builtin.is_defined)(list);
    let random = std::iter::repeat_with(|| draw.random(builtin)).filter(is_defined);
    fixed.into_iter().filter(is_defined).chain(random.take(if is_exhaustive { 0 } else { count })).flatten().collect()
}
