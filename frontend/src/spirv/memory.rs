//! Variables, loads, stores, copies and pointer arithmetic. Pointee types end here, as byte offsets.

use std::rc::Rc;

use rspirv::spirv::{Decoration, MemoryAccess, Op};
use vulclan_ir::analysis::offset_align;
use vulclan_ir::ops::access;
use vulclan_ir::{Type, Value, Values};

use super::binary::{Inst, is_untyped_chain};
use super::body::{Body, nothing, one};
use super::type_info::{Shape, TypeInfo};
use super::{Id, unsupported};
use crate::Result;

/// A shader's variable with more leaves than this is cleared by a loop.
const MAX_CLEARED_LEAVES: u64 = 256;

/// One set of memory operands.
#[derive(Clone, Copy)]
pub struct Access {
    align: Option<u32>,
    pub flags: u32,
}

/// Reads the memory operands that start at `index`, and returns where the next set would start.
pub fn memory_operands(inst: &Inst, index: usize) -> Result<(Access, usize)> {
    let mask = MemoryAccess::from_bits_retain(inst.operands.get(index).copied().unwrap_or(0));
    let align = if mask.contains(MemoryAccess::ALIGNED) { Some(inst.word(index + 1)?) } else { None };
    if align.is_some_and(|align| align != 0 && !align.is_power_of_two()) {
        return inst.malformed("has an alignment that is no power of two");
    }
    let flags = if mask.contains(MemoryAccess::VOLATILE) { access::VOLATILE } else { 0 };
    let with_operand = MemoryAccess::ALIGNED
        | MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    Ok((
        Access { align: align.filter(|&align| align != 0), flags },
        index + 1 + (mask & with_operand).bits().count_ones() as usize,
    ))
}

impl Access {
    pub fn align_of(self, ty: &TypeInfo) -> u32 {
        self.align.unwrap_or(ty.memory.align() as u32)
    }
}

impl Body<'_, '_, '_> {
    pub fn memory(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        match inst.op {
            Op::Load if self.t.spirv.is_decorated(inst.word(0)?, Decoration::BuiltIn) => {
                one(self.builtin_variable(inst.word(0)?)?)
            }
            Op::Load => {
                let pointer = self.pointer(inst, 0)?;
                let info = self.t.type_info(inst.result_type)?;
                let access = memory_operands(inst, 1)?.0;
                self.load_leaves(pointer, &info, access.align_of(&info), access.flags).map(Some)
            }
            Op::Store => {
                let pointer = self.pointer(inst, 0)?;
                self.store_value(pointer, inst.word(1)?, memory_operands(inst, 2)?.0)?;
                nothing()
            }
            Op::CopyMemory | Op::CopyMemorySized => {
                let to = self.pointer(inst, 0)?;
                let from = self.pointer(inst, 1)?;
                let (size, natural, first) = if inst.op == Op::CopyMemory {
                    let typed = inst.word(usize::from(self.t.is_untyped(inst.word(0)?)?))?;
                    let pointee = self.t.pointee_of(typed)?.1;
                    (b.constant(Type::I64, pointee.memory.size()), pointee.memory.align() as u32, 2)
                } else {
                    (b.u2u(64, self.scalar_int(inst, 2)?), 1, 3)
                };
                let (target, second) = memory_operands(inst, first)?;
                let source = if second < inst.operands.len() { memory_operands(inst, second)?.0 } else { target };
                let [align, source_align] = [target, source].map(|access| access.align.unwrap_or(natural));
                b.copy(to, from, size, align, source_align, target.flags | source.flags);
                nothing()
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let steps = matches!(inst.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
                // A chain that only steps has the type of its base. llvm-spirv 17 leaves out the cast of a variable,
                // so it is the result that has the size of a step.
                let is_of_variable = self.t.spirv.definition(inst.word(0)?)?.is_variable();
                let only_steps =
                    steps && inst.operands.len() == 2 && is_of_variable && !self.t.is_untyped(inst.result)?;
                let base = self.t.pointee_of(if only_steps { inst.result } else { inst.word(0)? })?.1;
                one(self.access_chain(inst, base, steps)?)
            }
            op if is_untyped_chain(op) => {
                let base = self.t.type_info(inst.word(0)?)?;
                let steps = matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR);
                one(self.access_chain(&inst.skip(1), base, steps)?)
            }
            Op::SizeOf => {
                let size = self.t.pointee_of(inst.word(0)?)?.1.memory.size();
                one(b.constant(self.result_where(inst, Type::is_int)?, size))
            }
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                let x = b.ptr_to_int(self.pointer(inst, 0)?);
                let y = b.ptr_to_int(self.pointer(inst, 1)?);
                one(match inst.op {
                    Op::PtrEqual => b.ieq(x, y),
                    Op::PtrNotEqual => b.ine(x, y),
                    _ => {
                        let first = inst.word(0)?;
                        let stride =
                            if self.t.is_untyped(first)? { 1 } else { self.t.pointee_of(first)?.1.memory.size() };
                        b.i2i(self.result_where(inst, Type::is_int)?.bits(), b.idiv(b.isub(x, y), stride))
                    }
                })
            }
            _ => Ok(None),
        }
    }

    /// The operands are two pointers and a size. It goes byte by byte, away from the overlap.
    pub fn overlapping_copy(&mut self, call: &Inst) -> Result<()> {
        let b = self.b;
        let to = self.pointer(call, 0)?;
        let from = self.pointer(call, 1)?;
        let size = b.u2u(64, self.scalar_int(call, 2)?);
        let backwards = b.ult(b.ptr_to_int(from), b.ptr_to_int(to));
        let copy_byte = |done| {
            let offset = b.bcsel(backwards, b.iadd(size, b.inot(done)), done);
            b.copy(b.ptr_add(to, offset), b.ptr_add(from, offset), 1, 1, 1, 0);
            b.iadd(done, 1)
        };
        b.while_loop(b.constant(Type::I64, 0), |done| b.ult(done, size), copy_byte);
        Ok(())
    }

    /// Declares the private variable for the pointer `id`.
    pub fn variable(&mut self, id: Id, pointee: &TypeInfo) -> Result<Value> {
        let name = self.t.spirv.name(id).unwrap_or_else(|| id.to_string());
        Ok(self.b.func_mut().add_variable(name, pointee.memory.clone(), self.t.spirv.alignment(id)?))
    }

    pub fn initialize_variable(&mut self, inst: &Inst) -> Result<()> {
        let Some(initializer) = inst.initializer() else { return Ok(()) };
        let address = self.leaves(inst.result)?[0];
        self.store_value(address, initializer, Access { align: None, flags: 0 })
    }

    pub fn load_leaves(&mut self, pointer: Value, info: &TypeInfo, align: u32, flags: u32) -> Result<Values> {
        let load = |(offset, ty)| self.b.load(ty, self.b.offset(pointer, offset), offset_align(align, offset), flags);
        Ok(info.leaves()?.into_iter().map(load).collect())
    }

    fn store_value(&mut self, pointer: Value, value: Id, access: Access) -> Result<()> {
        let info = self.t.type_of(value)?;
        if self.t.spirv.is_shader() && info.leaf_count > MAX_CLEARED_LEAVES && self.is_null(value)? {
            self.clear(pointer, &info.memory, self.b.constant(Type::I32, 0), self.b.constant(Type::I32, 1));
            return Ok(());
        }
        let leaves = self.leaves(value)?;
        if info.as_value().is_some_and(|ty| ty.space().is_some() && ty != self.b.ty(leaves[0])) {
            return unsupported("storing the address of a built-in variable");
        }
        self.store_leaves(pointer, leaves, &info, access.align_of(&info), access.flags)
    }

    pub fn store_leaves(&self, pointer: Value, leaves: Values, info: &TypeInfo, align: u32, flags: u32) -> Result<()> {
        for (leaf, (offset, _)) in leaves.into_iter().zip(info.leaves()?) {
            self.b.store(self.b.offset(pointer, offset), leaf, offset_align(align, offset), flags);
        }
        Ok(())
    }

    /// `pointer` moved by `index` elements of `stride` bytes. The index is signed.
    pub fn index_pointer(&self, pointer: Value, index: Value, stride: u64) -> Value {
        let b = self.b;
        match b.as_constant(index) {
            Some(bits) => {
                let index = vulclan_ir::ops::sign_extend(bits, b.ty(index).bits());
                b.offset(pointer, (index as u64).wrapping_mul(stride))
            }
            None if stride == 1 => b.ptr_add(pointer, b.i2i(64, index)),
            None => b.ptr_add(pointer, b.imul(b.i2i(64, index), stride)),
        }
    }

    fn access_chain(&mut self, inst: &Inst, base: Rc<TypeInfo>, steps_over_elements: bool) -> Result<Value> {
        let mut pointer = self.pointer(inst, 0)?;
        let mut current = base;
        for position in 1..inst.operands.len() {
            let index = self.scalar_int(inst, position)?;
            (pointer, current) = match &current.shape {
                _ if position == 1 && steps_over_elements => {
                    (self.index_pointer(pointer, index, current.memory.size()), current.clone())
                }
                Shape::Array { element, .. } => {
                    (self.index_pointer(pointer, index, element.memory.size()), element.clone())
                }
                Shape::Value(vector) if vector.is_vector() && position + 1 == inst.operands.len() => {
                    (self.index_pointer(pointer, index, vector.lane_bytes()), current.clone())
                }
                Shape::Struct(_) => {
                    let Some(member) = self.b.as_constant(index) else {
                        return inst.malformed("picks a member at run time");
                    };
                    let part = current.part(member)?;
                    (self.b.offset(pointer, part.offset), part.ty.clone())
                }
                _ => return inst.malformed("indexes into a scalar"),
            };
        }
        Ok(pointer)
    }
}
