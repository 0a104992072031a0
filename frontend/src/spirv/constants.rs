//! Constants and the addresses of variables: as operands, and as the bytes of an initializer.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op};
use smallvec::smallvec;
use vulclan_ir::interface::Input;
use vulclan_ir::{Builder, Def, Function, Initializer, MemType, Relocation, Signature, Space, Type, Value, Values};

use super::binary::{Inst, literal};
use super::body::Body;
use super::folding::{Folded, Folder};
use super::translator::Translator;
use super::type_info::Shape;
use super::{Id, malformed, unsupported};
use crate::{Error, Result};

impl Body<'_, '_, '_> {
    /// A value that no instruction of a block defines. It is built again at each use.
    pub fn constant_or_variable(&mut self, id: Id) -> Result<Values> {
        let inst = self.t.spirv.definition(id)?;
        if self.t.constant_depth >= MemType::MAX_DEPTH && inst.op != Op::Constant {
            return Err(Error::Limit(format!("constants nest more than {} deep", MemType::MAX_DEPTH)));
        }
        self.t.constant_depth += 1;
        let leaves = self.constant(&inst);
        self.t.constant_depth -= 1;
        self.checked(&inst, leaves?)
    }

    fn constant(&mut self, inst: &Inst) -> Result<Values> {
        Ok(match inst.op {
            Op::Constant | Op::SpecConstant if self.t.type_info(inst.result_type)?.odd_bits > Some(64) => {
                let limbs = 0..self.t.type_info(inst.result_type)?.leaf_count as usize;
                limbs.map(|limb| self.b.constant(Type::I64, literal(inst.words_from(2 * limb)))).collect()
            }
            Op::Constant | Op::SpecConstant => {
                let ty = self.result_where(inst, |ty| ty.is_number() && !ty.is_vector())?;
                smallvec![self.b.constant(ty, literal(inst.operands))]
            }
            Op::ConstantTrue | Op::SpecConstantTrue => smallvec![self.b.constant(Type::BOOL, true)],
            // Any value will do for an undefined one, and zero is the same everywhere.
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => self.zeros(inst.result_type)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.construct(inst)?,
            Op::SpecConstantOp if self.is_byte_offset(inst)? => {
                smallvec![self.b.ptr_add(self.pointer(inst, 1)?, self.scalar_int(inst, 3)?)]
            }
            Op::SpecConstantOp => match Op::from_u32(inst.word(0)?) {
                Some(op) if op != Op::FunctionCall => self.instruction(&Inst { op, ..inst.skip(1) })?,
                _ => return inst.malformed("has an unknown operation"),
            },
            // clang 22 leaves this part of an initializer in a function.
            Op::ConvertPtrToU if self.t.spirv.definition(inst.word(0)?)?.op == Op::Variable => {
                self.instruction(inst)?
            }
            _ if inst.is_variable() => smallvec![self.address_of(inst)?],
            Op::ConstantSampler => smallvec![self.constant_sampler(inst)?],
            _ => return inst.malformed("is used as a value before it is defined"),
        })
    }

    /// clang 22 writes "`n` bytes into this variable" as the indices `0, n`, whatever the variable's type is. Where
    /// such a chain is valid, it indexes bytes, and so means the same. No valid one has the type of its base.
    fn is_byte_offset(&mut self, inst: &Inst) -> Result<bool> {
        let &[op, base, first, second] = inst.operands else { return Ok(false) };
        Ok(matches!(Op::from_u32(op), Some(Op::PtrAccessChain | Op::InBoundsPtrAccessChain))
            && (self.t.pointee_of(inst.result)?.1.as_value() == Some(Type::I8)
                || self.t.spirv.definition(base)?.result_type == inst.result_type)
            && self.t.spirv.integer(first).is_ok_and(|index| index == 0)
            && self.t.type_of(second)?.as_value() == Some(Type::I64))
    }

    /// clang 22 gives a null pointer in a composite the type of an integer.
    pub fn is_null(&self, id: Id) -> Result<bool> {
        Ok(self.t.spirv.definition(id)?.op == Op::ConstantNull)
    }

    fn address_of(&mut self, variable: &Inst) -> Result<Value> {
        let id = variable.result;
        if let Some((real, offset)) = self.t.spirv.stood_for(id) {
            let address = self.pointer(&Inst { operands: &[real], ..*variable }, 0)?;
            return Ok(self.b.offset(address, offset));
        }
        let (space, pointee) = self.t.pointee_of(id)?;
        if self.t.spirv.is_shader() && !matches!(space, Space::Private | Space::Local) {
            return variable.malformed("is used where no buffer can be");
        }
        if let Some(&offset) = self.t.variables.and_then(|variables| variables.offsets.get(&id)) {
            let block = self.b.load_input(Input::Variables);
            return Ok(self.b.offset(self.b.int_to_ptr(Type::pointer(space), block), offset));
        }
        let is_built_in = self.t.spirv.is_decorated(id, Decoration::BuiltIn);
        if space != Space::Private && !is_built_in {
            let global = self.t.global(id)?;
            return Ok(self.b.func_mut().intern(Type::pointer(space), Def::Global(global)));
        }
        let address = self.variable(id, &pointee)?;
        if is_built_in {
            let value = self.builtin_variable(id)?;
            self.b.store(address, value, pointee.memory.align() as u32, 0);
        } else {
            self.values.insert(id, smallvec![address]);
        }
        Ok(address)
    }

    fn write_constant(
        &mut self,
        id: Id,
        offset: u64,
        initializer: &mut Initializer,
        folder: &mut Folder,
    ) -> Result<()> {
        let inst = self.t.spirv.definition(id)?;
        let info = self.t.type_info(inst.result_type)?;
        self.t.spend(1)?;
        match (inst.op, &info.shape) {
            (Op::ConstantNull | Op::Undef, _) => {}
            (Op::ConstantComposite | Op::SpecConstantComposite, Shape::Array { .. } | Shape::Struct(_)) => {
                for (index, &member) in inst.operands.iter().enumerate() {
                    let part = info.part(index as u64)?;
                    let found = self.t.type_of(member)?;
                    // This also bounds the recursion, by the depth of the type.
                    if !Rc::ptr_eq(part.ty, &found) && part.ty.memory != found.memory && !self.is_null(member)? {
                        return inst.malformed("has a member of the wrong type");
                    }
                    self.write_constant(member, offset + part.offset, initializer, folder)?;
                }
            }
            _ => {
                for (leaf, (leaf_offset, ty)) in self.leaves(id)?.into_iter().zip(info.leaves()?) {
                    let Some(lanes) = folder.lanes(&self.b.func(), leaf) else {
                        return inst.malformed("is not a constant");
                    };
                    for (index, folded) in lanes.into_iter().enumerate() {
                        write_scalar(initializer, offset + leaf_offset + index as u64 * ty.lane_bytes(), ty, folded)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Translator<'_> {
    /// The value of an integer constant, which specialization constants may compute.
    pub fn constant_integer(&mut self, id: Id) -> Result<u64> {
        if self.spirv.definition(id)?.op != Op::SpecConstantOp {
            return self.spirv.integer(id);
        }
        let mut scratch = Function::new("", Signature::default());
        let b = Builder::at_end(&mut scratch, Function::ENTRY);
        let mut body = Body::new(self, &b);
        let inst = Inst { operands: &[id], ..body.t.spirv.definition(id)? };
        // This counts the depth before it reads the type, which may be an array of this very length.
        let leaves = body.constant_or_variable(id)?;
        body.values.insert(id, leaves);
        let value = body.integer(&inst, 0)?.resized(&b, 64, false).limbs[0];
        match Folder::default().lanes(&b.func(), value).as_deref() {
            Some(&[(bits, None)]) => Ok(bits),
            _ => inst.malformed("is used as a constant integer"),
        }
    }

    /// The bytes of a variable of `size` bytes that starts as `constant`, or as zeros.
    pub fn initializer(&mut self, constant: Option<Id>, size: u64) -> Result<Initializer> {
        let mut initializer = Initializer::default();
        if let Some(id) = constant {
            if self.type_of(id)?.memory.size() > size {
                return malformed(format!("the initializer %{id} is larger than its variable"));
            }
            let mut scratch = Function::new("", Signature::default());
            Body::new(self, &Builder::at_end(&mut scratch, Function::ENTRY)).write_constant(
                id,
                0,
                &mut initializer,
                &mut Folder::default(),
            )?;
        }
        Ok(initializer)
    }
}

fn write_scalar(initializer: &mut Initializer, offset: u64, ty: Type, (bits, base): Folded) -> Result<()> {
    let start = offset as usize;
    let size = ty.lane_bytes() as usize;
    match base {
        Some(target) if size == 8 => initializer.relocations.push(Relocation { offset, target, addend: bits }),
        Some(_) => return unsupported("part of an address as a constant"),
        None => {
            initializer.bytes.resize(initializer.bytes.len().max(start + size), 0);
            initializer.bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
    Ok(())
}
