//! The types of a target's fields, other than flags and numbers.

use serde::{Deserialize, Serialize};

/// A flag for each width of float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByWidth {
    pub half: bool,
    pub single: bool,
    pub double: bool,
}

impl ByWidth {
    pub const NONE: ByWidth = ByWidth { half: false, single: false, double: false };
    pub const ALL: ByWidth = ByWidth { half: true, single: true, double: true };

    /// False for a width that no float has.
    pub fn of(self, bits: u32) -> bool {
        match bits {
            16 => self.half,
            32 => self.single,
            64 => self.double,
            _ => false,
        }
    }
}

/// Which widths of float may have a control that differs from the other widths'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Independence {
    None,
    /// Halves and doubles share theirs.
    Singles,
    All,
}

/// The major and the minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SpirvVersion(pub u8, pub u8);

/// The drivers that need workarounds. lavapipe was measured at Mesa 22.3 and 26.2, so a release between them, or one
/// that does not give its number, counts as both before 26.2 and after 22.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Lavapipe,
    /// Known to be 22.3 or older.
    Lavapipe22,
    LavapipeBefore26,
    LavapipeAfter22,
    SwiftShader,
}

/// A value of which a device may have more or less.
pub(super) trait Amount {
    fn least(self, other: Self) -> Self;
}

impl<T: Ord> Amount for T {
    fn least(self, other: T) -> T {
        self.min(other)
    }
}

impl Amount for ByWidth {
    fn least(self, other: ByWidth) -> ByWidth {
        ByWidth {
            half: self.half && other.half,
            single: self.single && other.single,
            double: self.double && other.double,
        }
    }
}
