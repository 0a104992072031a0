//! The constant indices of intrinsics: one row gives each its type, its valid values and its accessor.

use crate::float::Format;
use crate::image::ImageKind;
use crate::interface::{BufferSource, Input, spec};
use crate::{Instruction, Type};

/// A type whose values an instruction can hold as an index.
pub trait IndexValue: Copy {
    /// The names of its values in the text form, if it is an enumeration.
    const NAMES: &[&str] = &[];

    fn encode(self) -> u32;

    fn decode(bits: u32) -> Option<Self>;

    /// Each value of an enumeration, with its name.
    fn named_values() -> impl Iterator<Item = (&'static str, Self)> {
        Self::NAMES.iter().copied().zip((0..).map_while(Self::decode))
    }
}

macro_rules! define_indices {
    ($($(#[$doc:meta])* $name:ident: $ty:ty $(, $is_valid:expr)?;)*) => {
        /// The variants are spelled as the op table and the text form spell them.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Index {
            $($name,)*
        }

        /// The type of each index, by its name.
        #[allow(non_camel_case_types)]
        pub(super) mod type_of {
            use super::*;
            $(pub type $name = $ty;)*
        }

        impl Index {
            pub fn name(self) -> &'static str {
                match self {
                    $(Index::$name => stringify!($name),)*
                }
            }

            /// Empty unless it is an enumeration.
            pub fn value_names(self) -> &'static [&'static str] {
                match self {
                    $(Index::$name => <$ty as IndexValue>::NAMES,)*
                }
            }

            pub fn accepts(self, bits: u32) -> bool {
                match self {
                    $(Index::$name => <$ty>::decode(bits)$(.filter($is_valid))?.is_some(),)*
                }
            }
        }

        /// Each gives nothing for an op without that index.
        impl Instruction {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $name(&self) -> Option<$ty> {
                    <$ty>::decode(self.indices[self.op.info().position(Index::$name)?])
                }
            )*
        }
    };
}

define_indices! {
    /// A power of two that divides the address.
    align: u32, |bytes| bytes.is_power_of_two();
    source_align: u32, |bytes| bytes.is_power_of_two();
    /// Flags from [`access`].
    access: u32, |&flags| flags <= access::ALL;
    /// The memory that a barrier orders, as flags from [`modes`].
    modes: u32, |&flags| flags <= modes::ALL;
    /// A bit for each lane that is stored.
    write_mask: u32;
    lane: u32;
    dim: u32, |&dim| dim < 3;
    atomic_op: AtomicOp;
    scope: Scope;
    order: Order;
    reduction_op: Reduction;
    group: Group;
    /// A power of two, or 0 for a whole sub-group.
    cluster_size: u32, |&size| size == 0 || size.is_power_of_two();
    image_kind: ImageKind;
    image_property: ImageProperty;
    /// An image's descriptor.
    binding: u32;
    /// The bound buffer that is accessed.
    buffer: BufferSource;
    input: Input;
    /// A place in the argument block, in units of eight bytes.
    slot: u32;
    /// A place in the argument block, in units of four bytes.
    word: u32;
    spec_id: u32, |&id| id < spec::COUNT;
}

impl Instruction {
    /// Changes an index that the op has.
    pub fn set(&mut self, index: Index, value: impl IndexValue) {
        let position = self.op.info().position(index).expect("only an index of the op is set");
        self.indices[position] = value.encode();
    }

    pub fn is_coherent(&self) -> bool {
        self.access().is_some_and(|flags| flags & access::COHERENT != 0)
    }

    pub fn is_read_only(&self) -> bool {
        self.access().is_some_and(|flags| flags & access::READ_ONLY != 0)
    }

    pub fn is_volatile(&self) -> bool {
        self.access().is_some_and(|flags| flags & access::VOLATILE != 0)
    }
}

impl IndexValue for u32 {
    fn encode(self) -> u32 {
        self
    }

    fn decode(bits: u32) -> Option<u32> {
        Some(bits)
    }
}

impl IndexValue for ImageKind {
    const NAMES: &[&str] = ImageKind::NAMES;

    fn encode(self) -> u32 {
        self as u32
    }

    fn decode(bits: u32) -> Option<ImageKind> {
        ImageKind::ALL.get(bits as usize).copied()
    }
}

impl IndexValue for Input {
    fn encode(self) -> u32 {
        Input::all().position(|input| input == self).expect("a dimension is below 3") as u32
    }

    fn decode(bits: u32) -> Option<Input> {
        Input::all().nth(bits as usize)
    }
}

/// The buffers of hidden inputs come before it.
const FIRST_ARGUMENT: u32 = 1 << 16;

impl IndexValue for BufferSource {
    fn encode(self) -> u32 {
        match self {
            BufferSource::Argument(index) => FIRST_ARGUMENT + index,
            BufferSource::Input(input) => input.encode(),
        }
    }

    fn decode(bits: u32) -> Option<BufferSource> {
        match bits.checked_sub(FIRST_ARGUMENT) {
            Some(index) => Some(BufferSource::Argument(index)),
            None => Input::decode(bits).map(BufferSource::Input),
        }
    }
}

/// Flags of the `access` index.
pub mod access {
    pub const VOLATILE: u32 = 1;
    /// Barriers and atomics may order this access against those of other work-items.
    pub const SHARED: u32 = 2;
    /// Nothing writes to the loaded bytes while the kernel runs.
    pub const READ_ONLY: u32 = 4;
    /// Those that make an access one between work-items.
    pub const COHERENT: u32 = VOLATILE | SHARED;
    pub(super) const ALL: u32 = COHERENT | READ_ONLY;
}

/// Flags of the `modes` index, with the values of `CLK_LOCAL_MEM_FENCE` and its kin.
pub mod modes {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
    pub const IMAGE: u32 = 4;
    pub const ALL: u32 = LOCAL | GLOBAL | IMAGE;
}

macro_rules! index_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl IndexValue for $name {
            const NAMES: &[&str] = &[$($text),*];

            fn encode(self) -> u32 {
                self as u32
            }

            fn decode(bits: u32) -> Option<$name> {
                [$($name::$variant),*].get(bits as usize).copied()
            }
        }
    };
}

index_enum!(AtomicOp {
    IAdd "iadd", IMin "imin", UMin "umin", IMax "imax", UMax "umax", IAnd "iand", IOr "ior", IXor "ixor",
    Exchange "xchg", CompareExchange "cmpxchg", Load "load", Store "store", FAdd "fadd", FMin "fmin", FMax "fmax"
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
    pub fn is_float(self) -> bool {
        matches!(self, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax)
    }
}

impl Reduction {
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
