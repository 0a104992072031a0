//! The SPIR-V types of LLVM's values and variables.
//!
//! A vector that SPIR-V has no type for is *split*: it is an array, and is worked on lane by lane. A type is *native*
//! if SPIR-V lays it out in memory as the data layout does. Any other is read and written part by part.

use std::cell::RefCell;

use rspirv::spirv::{AccessQualifier, Capability, Decoration, Dim, ImageFormat, Op, StorageClass};
use rustc_hash::FxHashMap;
use vulclan_ir::MemType;

use super::{Id, Writer};
use crate::llvm::{Image, MAX_INTEGER_BITS, Type, TypeId};
use crate::{Error, Result, malformed, unsupported};

/// SPIR-V's own limit.
pub const MAX_MEMBERS: usize = 16_383;
/// The most parts, at all levels, that a value may have. The front end takes no more leaves than this.
const MAX_PARTS: u64 = 1 << 14;
/// The work on a split vector grows with the square of this.
const MAX_LANES: u32 = 256;

#[derive(Default)]
pub struct KnownTypes {
    ids: RefCell<FxHashMap<TypeId, Id>>,
    part_counts: RefCell<FxHashMap<TypeId, Result<u64>>>,
    native: RefCell<FxHashMap<TypeId, Option<MemType>>>,
}

pub fn storage_class(address_space: u32) -> Result<StorageClass> {
    match address_space {
        0 => Ok(StorageClass::Function),
        // The last two say whether the host or the device allocated the memory.
        1 | 5 | 6 => Ok(StorageClass::CrossWorkgroup),
        2 => Ok(StorageClass::UniformConstant),
        3 => Ok(StorageClass::Workgroup),
        4 => Ok(StorageClass::Generic),
        _ => unsupported(format!("the address space {address_space}")),
    }
}

pub fn is_standard_width(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

impl Writer<'_> {
    /// Fails unless there can be values of this type.
    pub fn check_value_type(&self, ty: TypeId) -> Result<()> {
        self.count_parts(ty).map(drop)
    }

    fn count_parts(&self, ty: TypeId) -> Result<u64> {
        if let Some(known) = self.known_types.part_counts.borrow().get(&ty) {
            return known.clone();
        }
        let count = || {
            // This also bounds the recursion.
            self.module.layout(ty)?;
            let count = match self.types.get(ty) {
                Type::Int(bits) if bits > MAX_INTEGER_BITS => return unsupported(format!("a {bits}-bit integer type")),
                Type::Pointer(space) => storage_class(space).map(|_| 1)?,
                Type::Vector { lanes, .. } if lanes > MAX_LANES => {
                    return Err(Error::Limit(format!("a vector has more than {MAX_LANES} lanes")));
                }
                Type::Vector { lanes, element } if self.is_split(ty) => self.count_parts(element)? * u64::from(lanes),
                Type::Array { length, element } => self.count_parts(element)?.saturating_mul(length),
                Type::Struct { members, .. } => {
                    members.iter().map(|&member| self.count_parts(member)).sum::<Result<u64>>()?
                }
                _ => 1,
            };
            if count > MAX_PARTS || self.types.part_count(ty) > Some(MAX_PARTS) {
                let problem = format!("an array or a struct used as a value has more than {MAX_PARTS} members");
                return Err(Error::Limit(problem));
            }
            Ok(count.max(1))
        };
        let count = count();
        self.known_types.part_counts.borrow_mut().insert(ty, count.clone());
        count
    }

    pub fn is_split(&self, ty: TypeId) -> bool {
        let Type::Vector { lanes, element } = self.types.get(ty) else { return false };
        let bits = self.types.lane_bits(element);
        !matches!(lanes, 2 | 3 | 4 | 8 | 16) || self.types.is_pointer(element) || !is_standard_width(bits) && bits != 1
    }

    pub fn class_of(&self, pointer: TypeId) -> Result<StorageClass> {
        match self.types.get(pointer) {
            Type::Pointer(space) => storage_class(space),
            _ => malformed(format!("{} is used as a pointer", self.types.describe(pointer))),
        }
    }

    pub fn pointer_type(&self, class: StorageClass, pointee: Id) -> Id {
        if class == StorageClass::Generic {
            self.binary.require(Capability::GenericPointer);
        }
        self.binary.declare(Op::TypePointer, None, &[class as u32, pointee])
    }

    /// The type of a value that has passed [`Self::check_value_type`], or of a native variable, or `void`.
    pub fn type_id(&self, ty: TypeId) -> Id {
        if let Some(&known) = self.known_types.ids.borrow().get(&ty) {
            return known;
        }
        let id = self.declare_type(ty);
        self.known_types.ids.borrow_mut().insert(ty, id);
        id
    }

    fn declare_type(&self, ty: TypeId) -> Id {
        let binary = &self.binary;
        let array = |element, length: u64| {
            let length = self.number(if length >> 32 == 0 { TypeId::I32 } else { TypeId::I64 }, &[length]);
            binary.declare(Op::TypeArray, None, &[self.type_id(element), length])
        };
        match self.types.get(ty) {
            Type::Void => binary.declare(Op::TypeVoid, None, &[]),
            Type::Int(1) => binary.declare(Op::TypeBool, None, &[]),
            Type::Int(bits) => {
                match bits {
                    8 => binary.require(Capability::Int8),
                    16 => binary.require(Capability::Int16),
                    32 => {}
                    64 => binary.require(Capability::Int64),
                    _ => {
                        binary.require(Capability::ArbitraryPrecisionIntegersINTEL);
                        binary.require_extension("SPV_INTEL_arbitrary_precision_integers");
                    }
                }
                binary.declare(Op::TypeInt, None, &[bits, 0])
            }
            Type::Float(bits) => {
                match bits {
                    16 => binary.require(Capability::Float16),
                    64 => binary.require(Capability::Float64),
                    _ => {}
                }
                binary.declare(Op::TypeFloat, None, &[bits])
            }
            Type::Pointer(space) if let Ok(class) = storage_class(space) => {
                self.pointer_type(class, self.type_id(TypeId::I8))
            }
            Type::Vector { lanes, element } if self.is_split(ty) => array(element, lanes.into()),
            Type::Vector { lanes, element } => {
                if lanes > 4 {
                    binary.require(Capability::Vector16);
                }
                binary.declare(Op::TypeVector, None, &[self.type_id(element), lanes])
            }
            Type::Array { length: length @ 1.., element } => array(element, length),
            Type::Struct { members, packed } => {
                let members: Vec<Id> = members.iter().map(|&member| self.type_id(member)).collect();
                let id = binary.declare_distinct(Op::TypeStruct, None, &members);
                if packed {
                    binary.decorations.decorate(id, Decoration::CPacked, &[]);
                }
                id
            }
            Type::Image(image) => self.image_type(image),
            Type::Sampler => binary.declare(Op::TypeSampler, None, &[]),
            Type::Event => binary.declare(Op::TypeEvent, None, &[]),
            // SPIR-V has no empty array.
            _ => binary.declare(Op::TypeStruct, None, &[]),
        }
    }

    fn image_type(&self, image: Image) -> Id {
        self.binary.require(Capability::ImageBasic);
        match image.dim {
            Dim::Dim1D => self.binary.require(Capability::Sampled1D),
            Dim::DimBuffer => self.binary.require(Capability::SampledBuffer),
            _ => {}
        }
        if image.access == AccessQualifier::ReadWrite {
            self.binary.require(Capability::ImageReadWrite);
        }
        let operands = [
            self.type_id(TypeId::VOID),
            image.dim as u32,
            image.is_depth.into(),
            image.is_array.into(),
            image.is_multisampled.into(),
            0,
            ImageFormat::Unknown as u32,
            image.access as u32,
        ];
        self.binary.declare(Op::TypeImage, None, &operands)
    }

    pub fn is_native(&self, ty: TypeId) -> bool {
        self.native_layout(ty).is_some()
    }

    /// How SPIR-V lays the type out, if the data layout agrees.
    fn native_layout(&self, ty: TypeId) -> Option<MemType> {
        if let Some(known) = self.known_types.native.borrow().get(&ty) {
            return known.clone();
        }
        let find = || {
            let layout = self.module.layout(ty).ok().filter(|layout| layout.size <= MemType::MAX_SIZE)?;
            let bits = self.types.lane_bits(ty);
            let native = match self.types.get(ty) {
                Type::Int(_) | Type::Float(_) | Type::Vector { .. }
                    if is_standard_width(bits) && !self.is_split(ty) =>
                {
                    MemType::Value(vulclan_ir::Type::int(bits).with_lanes(self.types.lanes(ty).unwrap_or(1) as usize))
                }
                Type::Pointer(space) if storage_class(space).is_err() => return None,
                Type::Pointer(_) | Type::Image(_) | Type::Sampler | Type::Event => {
                    MemType::Value(vulclan_ir::Type::I64)
                }
                Type::Array { length: length @ 1.., element } => MemType::array(self.native_layout(element)?, length),
                Type::Struct { members, packed } if (1..=MAX_MEMBERS).contains(&members.len()) => {
                    let members = members.iter().map(|&member| self.native_layout(member));
                    MemType::structure(members.collect::<Option<Vec<_>>>()?, packed)
                }
                _ => return None,
            };
            let has_same_offsets = match &native {
                MemType::Struct { fields, .. } => fields.iter().map(|field| &field.offset).eq(layout.offsets.iter()),
                _ => true,
            };
            (has_same_offsets && native.size() == layout.size).then_some(native)
        };
        let native = find();
        self.known_types.native.borrow_mut().insert(ty, native.clone());
        native
    }

    /// The type to declare a variable of `ty` with: itself if it is native, and else as much room in integers.
    pub fn variable_type(&self, ty: TypeId) -> Result<TypeId> {
        if self.is_native(ty) {
            return Ok(ty);
        }
        let layout = self.module.layout(ty)?;
        let unit = layout.align.min(8);
        Ok(self.types.array(layout.size.div_ceil(unit).max(1), self.types.int(unit as u32 * 8)))
    }

    /// A scalar constant, from its bits.
    pub fn number(&self, ty: TypeId, limbs: &[u64]) -> Id {
        let bits = self.types.lane_bits(ty);
        if bits == 1 {
            let op = if limbs[0] & 1 == 0 { Op::ConstantFalse } else { Op::ConstantTrue };
            return self.binary.declare(op, Some(self.type_id(ty)), &[]);
        }
        let word = |index: u32| {
            let limb = limbs.get(index as usize / 2).copied().unwrap_or(0);
            (limb >> (index % 2 * 32)) as u32 & u32::MAX >> (32 - (bits - index * 32).min(32))
        };
        let words: smallvec::SmallVec<[u32; 2]> = (0..bits.div_ceil(32)).map(word).collect();
        self.binary.declare(Op::Constant, Some(self.type_id(ty)), &words)
    }

    pub fn null(&self, ty: TypeId) -> Id {
        self.binary.declare(Op::ConstantNull, Some(self.type_id(ty)), &[])
    }
}
