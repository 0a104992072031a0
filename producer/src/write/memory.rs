//! Private variables, addresses, loads, stores, copies and fills.

use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};
use vulclan_ir::ops::sign_extend;

use super::Writer;
use super::body::{Body, Defined};
use super::value::Val;
use crate::llvm::{Access, Argument, LocalId, MAX_INTEGER_BITS, Type, TypeId, Value};
use crate::{Result, malformed, unsupported};

/// A fill of up to this many bytes is a copy from a constant, which later passes can take apart. A longer one is a loop.
const MAX_COPIED_FILL: u64 = 1024;
/// No access gains from more.
const MAX_ACCESS_ALIGN: u64 = 1 << 16;

/// The memory operands of an access that is `offset` bytes past an address with this alignment.
pub fn memory_operands(align: u64, offset: u64, is_volatile: bool) -> [u32; 2] {
    let volatile = if is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    [(MemoryAccess::ALIGNED | volatile).bits(), 1 << (align | offset | MAX_ACCESS_ALIGN).trailing_zeros()]
}

/// How a value lies in memory.
enum Storage {
    /// As SPIR-V reads it. The front end knows how many bytes an integer of any width takes.
    Direct,
    /// As the bits of an integer of this type, since it is a boolean or has lanes that are not whole bytes.
    Bits(TypeId),
    /// As its parts, at these offsets.
    Parts(Vec<u64>),
}

impl Writer<'_> {
    /// What `getelementptr` adds to an address: a constant, and indices that are each scaled by a stride.
    pub fn element_offset(
        &self,
        element: TypeId,
        indices: &[Value],
        type_of: impl Fn(Value) -> TypeId,
    ) -> Result<(u64, Vec<(Value, u64)>)> {
        let mut offset = 0u64;
        let mut scaled = Vec::new();
        let mut current = element;
        for (position, &index) in indices.iter().enumerate() {
            let known = self.module.number(index);
            let is_lane = position > 0 && self.types.lanes(current).is_some();
            current = match self.types.get(current) {
                _ if position == 0 => current,
                Type::Array { element, .. } | Type::Vector { element, .. } => element,
                Type::Struct { members, .. } if let Some(member) = known.filter(|&n| n < members.len() as u64) => {
                    offset = offset.wrapping_add(self.module.layout(current)?.offsets[member as usize]);
                    current = members[member as usize];
                    continue;
                }
                _ => return malformed(format!("an index names no part of {}", self.types.describe(current))),
            };
            let stride = match u64::from(self.types.lane_bits(current)) {
                _ if !is_lane => self.module.layout(current)?.size,
                // Lanes have no padding between them.
                bits if bits.is_multiple_of(8) => bits / 8,
                _ => return unsupported("the address of a lane that is not whole bytes"),
            };
            match known {
                Some(known) => {
                    let known = sign_extend(known, self.types.lane_bits(type_of(index)).clamp(1, 64));
                    offset = offset.wrapping_add((known as u64).wrapping_mul(stride));
                }
                None => scaled.push((index, stride)),
            }
        }
        Ok((offset, scaled))
    }
}

impl Body<'_, '_> {
    pub fn allocate(
        &self,
        local: LocalId,
        element: TypeId,
        count: Option<Value>,
        align: Option<u64>,
    ) -> Result<Defined> {
        let ty = match count.map_or(Some(1), |count| self.w.module.number(count)) {
            _ if self.function[local].ty != TypeId::POINTER => return unsupported("`alloca` outside private memory"),
            None => return unsupported("allocating private memory at run time"),
            Some(1) => element,
            Some(count) => self.types.array(count, element),
        };
        let pointee = self.w.type_id(self.w.variable_type(ty)?);
        let id = self.variable(pointee, self.w.alignment(align, ty)?);
        self.names.name(id, self.variable_names.get(&local).map_or(&self.function[local].name, |name| name.as_bytes()));
        Ok(Defined { id, pointee: Some(pointee) })
    }

    pub fn offset(&self, pointer: Val, bytes: u64) -> Val {
        if bytes == 0 { pointer } else { self.combine(Op::PtrAccessChain, pointer, self.int(TypeId::I64, bytes)) }
    }

    pub fn element_address(&self, element: TypeId, base: Value, indices: &[Value], ty: TypeId) -> Result<Val> {
        let (offset, scaled) = self.w.element_offset(element, indices, |index| self.type_of(index))?;
        let mut operands = vec![self.value(base)?];
        for &(index, _) in &scaled {
            operands.push(self.value(index)?);
        }
        Ok(self.lanewise(ty, &operands, |_, operands| {
            let step = |pointer, (&index, &(_, stride)): (&Val, &(Value, u64))| {
                let index = self.resize(index, TypeId::I64, true);
                let bytes =
                    if stride == 1 { index } else { self.combine(Op::IMul, index, self.int(TypeId::I64, stride)) };
                self.combine(Op::PtrAccessChain, pointer, bytes)
            };
            self.offset(operands[1..].iter().zip(&scaled).fold(operands[0], step), offset)
        }))
    }

    fn storage(&self, ty: TypeId) -> Result<Storage> {
        let bits = u64::from(self.types.lane_bits(ty));
        let strided = |count: u64, stride: u64| Storage::Parts((0..count).map(|index| index * stride).collect());
        Ok(match self.types.get(ty) {
            Type::Int(1) => Storage::Bits(TypeId::I8),
            Type::Vector { .. } if !bits.is_multiple_of(8) => match self.types.total_bits(ty).next_multiple_of(8) {
                total if total <= MAX_INTEGER_BITS.into() => Storage::Bits(self.types.int(total as u32)),
                _ => return unsupported(format!("{} in memory", self.types.describe(ty))),
            },
            Type::Vector { lanes, .. } if self.w.is_split(ty) => strided(lanes.into(), bits / 8),
            Type::Array { length, element } if !self.w.is_native(ty) => {
                strided(length, self.w.module.layout(element)?.size)
            }
            Type::Struct { .. } if !self.w.is_native(ty) => Storage::Parts(self.w.module.layout(ty)?.offsets.to_vec()),
            _ => Storage::Direct,
        })
    }

    /// The address that is `offset` bytes past an operand, as a pointer to `ty`.
    fn address_at(&self, address: Value, offset: u64, ty: TypeId) -> Result<u32> {
        let pointee = self.w.type_id(ty);
        if offset == 0 {
            self.address(address, pointee)
        } else {
            self.pointing_to(self.offset(self.value(address)?, offset), pointee)
        }
    }

    pub fn load(&self, address: Value, ty: TypeId, access: Access) -> Result<Val> {
        self.w.check_value_type(ty)?;
        if let Some(atomicity) = access.atomicity {
            return self.atomic_load(self.value(address)?, ty, atomicity);
        }
        let align = access.align.map_or_else(|| self.w.module.layout(ty).map(|layout| layout.align), Ok)?;
        self.load_at(address, 0, ty, align, access.is_volatile)
    }

    fn load_at(&self, address: Value, offset: u64, ty: TypeId, align: u64, is_volatile: bool) -> Result<Val> {
        let load = |start, ty| self.load_at(address, offset + start, ty, align, is_volatile);
        Ok(match self.storage(ty)? {
            Storage::Direct => {
                let [mask, align] = memory_operands(align, offset, is_volatile);
                self.raw(Op::Load, ty, &[self.address_at(address, offset, ty)?, mask, align])
            }
            Storage::Bits(stored) => self.regroup(load(0, stored)?, ty),
            Storage::Parts(starts) => {
                let parts = starts.into_iter().zip(self.types.parts(ty)).map(|(start, part)| load(start, part));
                self.construct(ty, &parts.collect::<Result<Vec<_>>>()?)
            }
        })
    }

    pub fn store(&self, address: Value, value: Val, access: Access) -> Result<()> {
        if let Some(atomicity) = access.atomicity {
            return self.atomic_store(self.value(address)?, value, atomicity);
        }
        let align = access.align.map_or_else(|| self.w.module.layout(value.ty).map(|layout| layout.align), Ok)?;
        self.store_at(address, 0, value, align, access.is_volatile)
    }

    fn store_at(&self, address: Value, offset: u64, value: Val, align: u64, is_volatile: bool) -> Result<()> {
        let store = |start, value| self.store_at(address, offset + start, value, align, is_volatile);
        match self.storage(value.ty)? {
            Storage::Direct => {
                let [mask, align] = memory_operands(align, offset, is_volatile);
                self.effect(Op::Store, &[self.address_at(address, offset, value.ty)?, value.id, mask, align]);
                Ok(())
            }
            Storage::Bits(stored) => store(0, self.regroup(value, stored)),
            Storage::Parts(starts) => {
                starts.into_iter().zip(self.parts(value)).try_for_each(|(start, part)| store(start, part))
            }
        }
    }

    /// `llvm.memcpy`. Before version 1.4 a copy has one alignment, for both sides.
    pub fn copy(&self, to: &Argument, from: &Argument, size: Value, is_volatile: bool) -> Result<()> {
        if self.w.module.number(size) != Some(0) {
            let [target, source, size] = self.values([to.value, from.value, size])?;
            let align = to.attributes.align.unwrap_or(1).min(from.attributes.align.unwrap_or(1));
            let [mask, align] = memory_operands(align, 0, is_volatile);
            self.effect(
                Op::CopyMemorySized,
                &[target.id, source.id, self.resize(size, TypeId::I64, false).id, mask, align],
            );
        }
        Ok(())
    }

    /// `llvm.memset`.
    pub fn fill(&self, to: &Argument, byte: Value, size: Value, is_volatile: bool) -> Result<()> {
        let known_byte = self.w.module.number(byte);
        let known_size = self.w.module.number(size);
        let [target, byte, size] = self.values([to.value, byte, size])?;
        self.same_type(byte, TypeId::I8)?;
        let size = self.resize(size, TypeId::I64, false);
        let align = to.attributes.align.unwrap_or(1);
        match (known_byte, known_size) {
            (_, None) => _ = self.call_helper("llvm.memset", TypeId::VOID, &[target, byte, size]),
            (_, Some(0)) => {}
            (Some(known), Some(bytes @ ..=MAX_COPIED_FILL)) => {
                let [mask, align] = memory_operands(align.min(16), 0, is_volatile);
                self.effect(
                    Op::CopyMemorySized,
                    &[target.id, self.w.filled_constant(known as u8, bytes), size.id, mask, align],
                );
            }
            (_, Some(bytes)) => {
                let step = 1 << (align | bytes | 4).trailing_zeros();
                let unit = self.types.int(step as u32 * 8);
                let pattern = self.combine(Op::IMul, self.resize(byte, unit, false), self.int(unit, u64::MAX / 0xff));
                self.repeat(self.int(TypeId::I64, 0), |done| {
                    let address =
                        self.pointing_to(self.combine(Op::PtrAccessChain, target, done), self.w.type_id(unit))?;
                    let [mask, align] = memory_operands(step, 0, is_volatile);
                    self.effect(Op::Store, &[address, pattern.id, mask, align]);
                    let next = self.combine(Op::IAdd, done, self.int(TypeId::I64, step));
                    Ok((next, self.test(Op::ULessThan, next, size)))
                })?;
            }
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// A constant variable that has `byte` at least `size` times.
    fn filled_constant(&self, byte: u8, size: u64) -> u32 {
        let words = size.div_ceil(4).next_power_of_two();
        *self.fills.borrow_mut().entry((byte, words)).or_insert_with(|| {
            let ty = self.types.array(words, TypeId::I32);
            let word = self.number(TypeId::I32, &[u32::from_le_bytes([byte; 4]).into()]);
            let content =
                self.binary.declare(Op::ConstantComposite, Some(self.type_id(ty)), &vec![word; words as usize]);
            let class = StorageClass::UniformConstant;
            let pointer = self.pointer_type(class, self.type_id(ty));
            let id = self.binary.declare_distinct(Op::Variable, Some(pointer), &[class as u32, content]);
            self.binary.decorations.decorate(id, Decoration::Alignment, &[16]);
            self.binary.decorations.decorate(id, Decoration::Constant, &[]);
            id
        })
    }
}
