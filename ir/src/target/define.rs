//! Makes a part of a target from its rows, and has the rules that a row may name.

use super::values::Amount;

pub(super) trait Part {
    /// What a file means that names none of the fields.
    fn absent() -> Self;
}

/// On a device: no more than the device has.
pub(super) fn least<T: Amount>(own: T, device: T) -> T {
    own.least(device)
}

/// On a device: the target's own value, since any is right.
pub(super) fn own<T>(own: T, _: T) -> T {
    own
}

/// On a device: the device's value, since no other is right.
pub(super) fn actual<T>(_: T, device: T) -> T {
    device
}

/// In the portable profile: the same.
pub(super) fn kept<T>(own: T) -> T {
    own
}

/// In the portable profile: false, or nothing.
pub(super) fn off<T: Default>(_: T) -> T {
    T::default()
}

macro_rules! part {
    (
        $(#[$part_doc:meta])*
        $part:ident {$(
            $(#[$doc:meta])*
            $name:ident: $ty:ty = $default:expr, absent: $absent:expr, device: $device:expr, portable: $portable:expr
            $(, without: [$($mask:literal),+])?;
        )*}
    ) => {
        $(#[$part_doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default = "Part::absent", deny_unknown_fields)]
        pub struct $part {
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl Default for $part {
            fn default() -> $part {
                $part { $($name: $default),* }
            }
        }

        impl Part for $part {
            fn absent() -> $part {
                $part { $($name: $absent),* }
            }
        }

        impl $part {
            pub(super) fn restrict_to(&mut self, device: &$part) {
                $(
                    let rule: fn($ty, $ty) -> $ty = $device;
                    self.$name = rule(self.$name, device.$name);
                )*
            }

            pub(super) fn make_portable(&mut self) {
                $(
                    let rule: fn($ty) -> $ty = $portable;
                    self.$name = rule(self.$name);
                )*
            }
        }

        $crate::target::define::masks!($part $($($name [$($mask),+])?)*);
    };
}

macro_rules! masks {
    ($part:ident) => {};
    ($part:ident $($name:ident [$($mask:literal),+])+) => {
        impl $part {
            pub(super) const MASKS: &[&str] = &[$($($mask),+),+];

            /// Turns off the fields that go by `name`, and tells whether any does.
            pub(super) fn mask(&mut self, name: &str) -> bool {
                $(if [$($mask),+].contains(&name) {
                    self.$name = Default::default();
                })+
                $part::MASKS.contains(&name)
            }
        }
    };
}

macro_rules! workarounds {
    ($(
        $(#[$doc:meta])*
        $name:ident: $ty:ty = $default:expr, absent: $absent:expr, device: $device:expr,
        needed: $needed:expr, by: [$($driver:ident),*];
    )*) => {
        part! {
            /// Faults of drivers. Each turns on the pass, or the part of one, that avoids it.
            Workarounds {$(
                $(#[$doc])*
                $name: $ty = $default, absent: $absent, device: $device, portable: kept;
            )*}
        }

        impl Workarounds {
            /// Those that a driver needs which may be any of `drivers`.
            pub fn needed_by(drivers: &[Driver]) -> Workarounds {
                let is_among = |named: &[Driver]| named.iter().any(|driver| drivers.contains(driver));
                Workarounds {
                    $($name: if is_among(&[$(Driver::$driver),*]) { $needed } else { Default::default() }),*
                }
            }

            pub fn none() -> Workarounds {
                Workarounds::needed_by(&[])
            }
        }
    };
}

pub(super) use {masks, part, workarounds};
