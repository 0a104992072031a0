//! What the constant indices of intrinsics mean.

use crate::interface::{Input, spec};

/// Flags of the `access` index.
pub mod access {
    pub const VOLATILE: u32 = 1;
    /// Barriers and atomics may order this access against those of other work-items.
    pub const SHARED: u32 = 2;
}

/// Flags of the `modes` index, with the values of `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
pub mod modes {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
}

macro_rules! index_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl $name {
            const NAMES: &[&str] = &[$($text),*];

            /// Reads an index that has passed the type check.
            pub fn from_index(index: u32) -> $name {
                [$($name::$variant),*][index as usize]
            }
        }
    };
}

index_enum!(AtomicOp {
    IAdd "iadd", IMin "imin", UMin "umin", IMax "imax", UMax "umax", IAnd "iand", IOr "ior", IXor "ixor",
    Exchange "xchg", CompareExchange "cmpxchg", Load "load", Store "store"
});
index_enum!(
    /// The work-items that an atomic or a barrier orders memory with.
    Scope { Workgroup "workgroup", Device "device" }
);
index_enum!(Order { Relaxed "relaxed", Acquire "acquire", Release "release", AcquireRelease "acq_rel" });

/// The names of an index's values, if it is an enumeration.
pub fn index_names(index: &str) -> Option<&'static [&'static str]> {
    match index {
        "atomic_op" => Some(AtomicOp::NAMES),
        "scope" => Some(Scope::NAMES),
        "order" => Some(Order::NAMES),
        _ => None,
    }
}

pub(super) fn is_valid_index(index: &str, value: u32) -> bool {
    match index {
        "align" | "source_align" => value.is_power_of_two(),
        "access" => value <= access::VOLATILE | access::SHARED,
        "modes" => value <= modes::LOCAL | modes::GLOBAL,
        "dim" => value < 3,
        "input" => Input::from_index(value).is_some(),
        "spec_id" => value < spec::COUNT,
        _ => index_names(index).is_none_or(|names| (value as usize) < names.len()),
    }
}
