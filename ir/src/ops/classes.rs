//! The operand classes that rows are written in, and how a lane's bits become a number for a row's meaning.

use crate::float::Format;
use crate::types::sign_extend;
use crate::{Scalar, Type};

/// The types that an operand may have. All unsized operands of one op have the same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An unsized integer, read as signed.
    Int,
    /// An unsized integer, read as unsigned.
    Uint,
    /// An unsized integer or boolean.
    Bits,
    /// An unsized float.
    Float,
    /// An unsized float whose bits the op works on.
    FloatBits,
    /// Any type, unsized.
    Any,
    /// Any pointer, unsized.
    Pointer,
    Bool,
    Int32,
    Uint32,
    Uint64,
    /// A pointer of any space, whatever the other operands are.
    Address,
    Image,
    Sampler,
    /// A scalar or a vector of 32-bit numbers, whatever the other operands are.
    Words,
    /// A result of any integer width, which the instruction states.
    ToInt,
    /// A result of any float width, which the instruction states.
    ToFloat,
    /// A result of any type, which the instruction states.
    Given,
    /// No result.
    Void,
}

impl Class {
    pub fn is_unsized(self) -> bool {
        use Class::*;
        matches!(self, Int | Uint | Bits | Float | FloatBits | Any | Pointer)
    }

    /// The type of one lane, if the class fixes it.
    pub fn fixed(self) -> Option<Type> {
        match self {
            Class::Bool => Some(Type::BOOL),
            Class::Int32 | Class::Uint32 => Some(Type::I32),
            Class::Uint64 => Some(Type::I64),
            Class::Image => Some(Type::IMAGE),
            Class::Sampler => Some(Type::SAMPLER),
            _ => None,
        }
    }

    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Class::Int | Class::Uint | Class::ToInt => ty.is_int(),
            Class::Bits => ty.is_int() || ty.is_bool(),
            Class::Float | Class::FloatBits | Class::ToFloat => ty.is_float(),
            Class::Pointer | Class::Address => matches!(ty.scalar, Scalar::Pointer(_)),
            Class::Any | Class::Given => true,
            Class::Bool | Class::Int32 | Class::Uint32 | Class::Uint64 => self.fixed() == Some(ty.lane()),
            Class::Image | Class::Sampler => self.fixed() == Some(ty),
            Class::Words => ty.is_number() && ty.bits() == 32,
            Class::Void => false,
        }
    }
}

/// Converts between zero-extended bits and the number that a row computes with.
pub(super) trait Lane {
    type Number;
    fn read(bits: u64, width: u32) -> Self::Number;
    fn write(number: Self::Number, width: u32) -> u64;
}

macro_rules! lanes {
    ($($($class:ident),+: $number:ty, $read:expr, $write:expr;)*) => {$($(
        pub(super) struct $class;

        impl Lane for $class {
            type Number = $number;

            #[inline(always)]
            fn read(bits: u64, width: u32) -> $number {
                $read(bits, width)
            }

            #[inline(always)]
            fn write(number: $number, width: u32) -> u64 {
                $write(number, width)
            }
        }
    )+)*};
}

lanes! {
    Uint, Bits, FloatBits, Any, ToInt, ToFloat, Uint32: u64, |bits, _| bits, |number, w| number & (u64::MAX >> (64 - w));
    Int: i64, sign_extend, |number, w| Uint::write(number as u64, w);
    Int32: i32, |bits, _| bits as i32, |number, _| u64::from(number as u32);
    Float: f64, |bits, w| Format(w).decode(bits), |number, w| Format(w).encode(number);
    Bool: bool, |bits, _| bits != 0, |number, _| u64::from(number);
}
