//! Conversions between numbers, and casts of bits and of pointers.

use std::cmp::Ordering;

use rspirv::spirv::{Op, StorageClass};

use super::body::Body;
use super::value::Val;
use crate::llvm::{Binary, Cast, TypeId};
use crate::{Result, unsupported};

impl Body<'_, '_> {
    pub fn cast(&self, cast: Cast, value: Val, to: TypeId) -> Result<Val> {
        let types = self.types;
        if value.ty == to {
            return Ok(value);
        } else if types.total_bits(value.ty) == 0 || types.total_bits(to) == 0 {
            return unsupported(format!("a cast from {} to {}", types.describe(value.ty), types.describe(to)));
        }
        let convert = |op, value, to| self.lanewise(to, &[value], |ty, lanes| self.op(op, ty, lanes));
        // SPIR-V converts no boolean, and no pointer is as wide as some integers are.
        let carrier = |ty, least: u32| if types.lane_bits(ty) < least { types.with_lane(ty, TypeId::I32) } else { ty };
        let is_signed = matches!(cast, Cast::SignExtend | Cast::SignedToFloat | Cast::FloatToSigned);
        Ok(match cast {
            Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend => self.resize(value, to, is_signed),
            Cast::Float => convert(Op::FConvert, value, to),
            Cast::FloatToUnsigned | Cast::FloatToSigned => {
                let op = if is_signed { Op::ConvertFToS } else { Op::ConvertFToU };
                self.resize(convert(op, value, carrier(to, 2)), to, is_signed)
            }
            Cast::UnsignedToFloat | Cast::SignedToFloat => {
                let op = if is_signed { Op::ConvertSToF } else { Op::ConvertUToF };
                convert(op, self.resize(value, carrier(value.ty, 2), is_signed), to)
            }
            Cast::PointerToInt => self.resize(convert(Op::ConvertPtrToU, value, types.as_int(value.ty)), to, false),
            Cast::IntToPointer => convert(Op::ConvertUToPtr, self.resize(value, types.as_int(to), false), to),
            Cast::Bits => self.bitcast(value, to),
            Cast::AddressSpace => match (self.w.class_of(types.lane(value.ty))?, self.w.class_of(types.lane(to))?) {
                (from, class) if from == class => Val { ty: to, ..value },
                (from, StorageClass::Generic) if from != StorageClass::UniformConstant => {
                    convert(Op::PtrCastToGeneric, value, to)
                }
                (StorageClass::Generic, class) if class != StorageClass::UniformConstant => {
                    convert(Op::GenericCastToPtr, value, to)
                }
                // SPIR-V has no such cast, and an address is the same number in every space.
                _ => convert(Op::ConvertUToPtr, convert(Op::ConvertPtrToU, value, types.as_int(to)), to),
            },
        })
    }

    /// Extends or truncates integers, which may be booleans.
    pub fn resize(&self, value: Val, to: TypeId, is_signed: bool) -> Val {
        let from_bits = self.types.lane_bits(value.ty);
        let to_bits = self.types.lane_bits(to);
        if from_bits == to_bits {
            return value;
        }
        self.lanewise(to, &[value], |ty, operands| match (from_bits, to_bits, operands[0]) {
            (1, _, truth) => {
                self.select(truth, if is_signed { self.all_ones(ty) } else { self.int(ty, 1) }, self.int(ty, 0))
            }
            (_, 1, number) => {
                let lowest = self.combine(Op::BitwiseAnd, number, self.int(number.ty, 1));
                self.test(Op::INotEqual, lowest, self.int(number.ty, 0))
            }
            _ => self.op(if is_signed { Op::SConvert } else { Op::UConvert }, ty, operands),
        })
    }

    /// The same bits as another number or vector of numbers.
    pub fn bitcast(&self, value: Val, to: TypeId) -> Val {
        let is_direct = |ty| !self.w.is_split(ty) && self.types.lane(ty) != TypeId::BOOL;
        if value.ty == to {
            value
        } else if is_direct(value.ty) && is_direct(to) {
            self.op(Op::Bitcast, to, &[value])
        } else {
            self.regroup(value, to)
        }
    }

    /// Puts each lane of the result together from the lanes that have its bits. Bits past those of `value` are zero.
    pub fn regroup(&self, value: Val, to: TypeId) -> Val {
        let from_bits = self.types.lane_bits(value.ty) as usize;
        let to_bits = self.types.lane_bits(to) as usize;
        let lane_type = self.types.lane(to);
        let as_int = |lane: Val| self.bitcast(lane, self.types.as_int(lane.ty));
        let sources: Vec<Val> = self.parts(value).into_iter().map(as_int).collect();
        let shifted = |binary, value: Val, count: usize| self.binary(binary, value, self.int(value.ty, count as u64));
        let lane = |index: usize| {
            let start = index * to_bits;
            let piece = |source: usize| {
                let resized = |value| self.resize(value, self.types.as_int(lane_type), false);
                match (source * from_bits).cmp(&start) {
                    Ordering::Less => resized(shifted(Binary::LShr, sources[source], start - source * from_bits)),
                    Ordering::Equal => resized(sources[source]),
                    Ordering::Greater => shifted(Binary::Shl, resized(sources[source]), source * from_bits - start),
                }
            };
            let first = start / from_bits;
            let others = first + 1..(start + to_bits).div_ceil(from_bits).min(sources.len());
            self.bitcast(
                others.fold(piece(first), |bits, source| self.binary(Binary::Or, bits, piece(source))),
                lane_type,
            )
        };
        self.join(to, &(0..self.types.lanes(to).unwrap_or(1) as usize).map(lane).collect::<Vec<_>>())
    }

    /// A number or a pointer as one integer.
    pub fn to_bits(&self, value: Val) -> Result<Val> {
        let cast = if self.types.is_pointer(value.ty) { Cast::PointerToInt } else { Cast::Bits };
        self.cast(cast, value, self.types.int(self.types.total_bits(value.ty) as u32))
    }

    /// The inverse of [`Self::to_bits`].
    pub fn bits_as(&self, bits: Val, ty: TypeId) -> Result<Val> {
        self.cast(if self.types.is_pointer(ty) { Cast::IntToPointer } else { Cast::Bits }, bits, ty)
    }
}
