//! Measures one result against its reference.

use std::fmt;

use vulclan_ir::float::Format;

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Exact,
    /// Correctly rounded.
    Rounded,
    Ulp(f64),
    /// In ULP of the result or of 1, whichever is larger. This is our own, for `lgamma`, which OpenCL does not bound.
    UlpOfAtLeastOne(f64),
    Absolute(f64),
    /// In epsilons of the square of the largest argument.
    OfSquare(f64),
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Bound::Exact | Bound::Rounded => write!(f, "exact"),
            Bound::Absolute(limit) => write!(f, "{limit:e}"),
            _ => write!(f, "{}", self.limit()),
        }
    }
}

impl Bound {
    pub fn limit(self) -> f64 {
        match self {
            Bound::Exact | Bound::Rounded => 0.0,
            Bound::Ulp(limit) | Bound::UlpOfAtLeastOne(limit) | Bound::Absolute(limit) | Bound::OfSquare(limit) => {
                limit
            }
        }
    }

    /// The error in this bound's unit. It is infinite for a wrong NaN, a wrong infinity or a wrong zero.
    pub fn error(self, format: Format, arguments: &[f64], reference: f64, got: f64) -> f64 {
        let verdict = |is_right| if is_right { 0.0 } else { f64::INFINITY };
        let largest = format.decode(format.infinity() - 1);
        let unit = match self {
            Bound::Exact | Bound::Rounded => 0.0,
            Bound::Ulp(_) => format.ulp(reference),
            Bound::UlpOfAtLeastOne(_) => format.ulp(reference.abs().max(1.0)),
            Bound::Absolute(_) => 1.0,
            Bound::OfSquare(_) => {
                let square = arguments.iter().fold(0.0, |square, x| (x * x).max(square));
                // The products may overflow, or be rounded as denormals.
                if square * arguments.len() as f64 > largest {
                    return 0.0;
                }
                format.ulp(1.0) * square.max(format.smallest_normal())
            }
        };
        let signs_zeros = !matches!(self, Bound::Absolute(_) | Bound::OfSquare(_));
        match () {
            () if reference.is_nan() || got.is_nan() => verdict(reference.is_nan() && got.is_nan()),
            () if unit == 0.0 => verdict(format.encode(reference) == format.encode(got)),
            () if reference.is_infinite() => verdict(reference == got),
            () if signs_zeros && (got == 0.0 || reference == 0.0) && reference.signum() != got.signum() => {
                f64::INFINITY
            }
            // An infinity stands for everything from one step past the largest number.
            () if got.is_infinite() => ((largest - reference * got.signum()) / unit + 1.0).max(0.0),
            () => (got - reference).abs() / unit,
        }
    }

    /// Whether "Edge Case Behavior in Flush to Zero Mode" lets a device that flushes give `got`.
    pub fn allows_flushed(self, format: Format, reference: f64, got: f64) -> bool {
        let normal = format.smallest_normal();
        match self {
            // Each term may be flushed.
            Bound::OfSquare(terms) => (got - reference).abs() <= terms * normal,
            _ if got != 0.0 || reference == 0.0 => false,
            // The smallest normal number may have been a denormal before rounding.
            Bound::Rounded => reference.abs() <= normal,
            _ => reference.abs() < normal + self.limit() * format.ulp(0.0),
        }
    }
}

#[test]
fn the_judge_sees_each_kind_of_error() {
    let error = |reference: f64, got: f32| Bound::Ulp(4.0).error(Format(32), &[], reference, got.into());
    assert_eq!(error(1.0 + 2f64.powi(-25), 1.0), 0.25);
    assert_eq!(error(2f64.powi(-140), 0.0), 512.0);
    assert_eq!(error(f32::MAX.into(), f32::INFINITY), 1.0);
    assert_eq!(error(1e300, f32::INFINITY), 0.0);
    for (reference, got) in [(0.0, -0.0), (-1e-60, 0.0), (f64::NAN, 1.0), (1.0, f32::NAN), (f64::INFINITY, f32::MAX)] {
        assert_eq!(error(reference, got), f64::INFINITY);
    }
    assert!(error(-1e300, f32::INFINITY) > 1e9);
    assert!(Bound::Ulp(4.0).allows_flushed(Format(32), 1e-40, -0.0));
    assert!(!Bound::Ulp(4.0).allows_flushed(Format(32), 2e-38, 0.0));
}
