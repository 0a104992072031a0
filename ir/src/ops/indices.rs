//! What the constant indices of intrinsics mean.

use crate::float::Format;
use crate::image::ImageKind;
use crate::interface::{Input, spec};
use crate::{Op, Type};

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
index_enum!(Group { Subgroup "subgroup", Workgroup "workgroup" });
index_enum!(
    /// The sizes are those along each coordinate, so the layers of an array follow its dimensions.
    ImageProperty { SizeX "size_x", SizeY "size_y", SizeZ "size_z", Order "order", Type "type" }
);
index_enum!(Order { Relaxed "relaxed", Acquire "acquire", Release "release", AcquireRelease "acq_rel" });

index_enum!(Reduction {
    IAdd "iadd", IMul "imul", IMin "imin", UMin "umin", IMax "imax", UMax "umax", IAnd "iand", IOr "ior", IXor "ixor",
    FAdd "fadd", FMul "fmul", FMin "fmin", FMax "fmax"
});

impl AtomicOp {
    /// The op that makes the new value from the old one and the operand, if there is one.
    pub fn combiner(self) -> Option<Op> {
        use AtomicOp::*;
        let ops = [(IAdd, Op::IAdd), (IMin, Op::IMin), (UMin, Op::UMin), (IMax, Op::IMax), (UMax, Op::UMax)];
        let logic = [(IAnd, Op::IAnd), (IOr, Op::IOr), (IXor, Op::IXor)];
        ops.into_iter().chain(logic).find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

impl Reduction {
    pub fn op(self) -> Op {
        Op::named(Self::NAMES[self as usize]).expect("a reduction has the name of its op")
    }

    /// The result of reducing nothing.
    pub fn identity(self, ty: Type) -> u64 {
        let format = Format(ty.bits());
        match self {
            Self::IAdd | Self::UMax | Self::IOr | Self::IXor | Self::FAdd => 0,
            Self::IMul => 1,
            Self::IMin => ty.mask() >> 1,
            Self::IMax => ty.sign_bit(),
            Self::UMin | Self::IAnd => ty.mask(),
            Self::FMul => format.encode(1.0),
            Self::FMin => format.encode(f64::INFINITY),
            Self::FMax => format.encode(f64::NEG_INFINITY),
        }
    }
}

/// The names of an index's values, if it is an enumeration.
pub fn index_names(index: &str) -> Option<&'static [&'static str]> {
    match index {
        "atomic_op" => Some(AtomicOp::NAMES),
        "reduction_op" => Some(Reduction::NAMES),
        "group" => Some(Group::NAMES),
        "scope" => Some(Scope::NAMES),
        "image_kind" => Some(ImageKind::NAMES),
        "image_property" => Some(ImageProperty::NAMES),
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
