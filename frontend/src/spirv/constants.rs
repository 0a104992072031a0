//! Constants and the addresses of variables: as operands, and as the bytes of an initializer.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op};
use smallvec::smallvec;
use vulclan_ir::interface::Input;
use vulclan_ir::{
    Builder, Def, Function, Global, Initializer, MemType, Relocation, Signature, Space, Type, Value, Values,
};

use super::binary::{Inst, literal};
use super::body::Body;
use super::translator::Translator;
use super::types::Shape;
use super::{Id, malformed, unsupported};
use crate::{Error, Result};

impl Body<'_, '_, '_> {
    /// A value that no instruction of a block defines. It is built again at each use.
    pub fn constant_or_variable(&mut self, id: Id) -> Result<Values> {
        let inst = self.t.spirv.definition(id)?;
        self.constant_depth += 1;
        if self.constant_depth > MemType::MAX_DEPTH {
            return Err(Error::Limit(format!("constants nest more than {} deep", MemType::MAX_DEPTH)));
        }
        let leaves = match inst.op {
            Op::Constant | Op::SpecConstant => {
                let ty = self.result_where(&inst, |ty| ty.is_number() && !ty.is_vector())?;
                smallvec![self.b.constant(ty, literal(inst.operands))]
            }
            Op::ConstantTrue | Op::SpecConstantTrue => smallvec![self.b.constant(Type::BOOL, true)],
            // Any value will do for an undefined one, and zero is the same everywhere.
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => self.zeros(inst.result_type)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.construct(&inst)?,
            Op::SpecConstantOp if self.is_byte_offset(&inst)? => {
                smallvec![self.b.ptr_add(self.pointer(&inst, 1)?, self.scalar_int(&inst, 3)?)]
            }
            Op::SpecConstantOp => match Op::from_u32(inst.word(0)?) {
                Some(op) if op != Op::FunctionCall => self.instruction(&Inst { op, ..inst.skip(1) })?,
                _ => return inst.malformed("has an unknown operation"),
            },
            Op::Variable => smallvec![self.address_of(&inst)?],
            Op::ConstantSampler => smallvec![self.constant_sampler(&inst)?],
            _ => return inst.malformed("is used as a value before it is defined"),
        };
        self.constant_depth -= 1;
        self.checked(&inst, leaves)
    }

    /// clang 22 writes "`n` bytes into this variable" as the indices `0, n`, whatever the variable's type is. Where
    /// such a chain is valid, it indexes bytes, and so means the same.
    fn is_byte_offset(&mut self, inst: &Inst) -> Result<bool> {
        let &[op, _, first, second] = inst.operands else { return Ok(false) };
        Ok(matches!(Op::from_u32(op), Some(Op::PtrAccessChain | Op::InBoundsPtrAccessChain))
            && self.t.pointee_of(inst.result)?.1.as_value() == Some(Type::I8)
            && self.t.spirv.integer(first).is_ok_and(|index| index == 0)
            && self.t.type_of(second)?.as_value() == Some(Type::I64))
    }

    /// clang 22 gives a null pointer in a composite the type of an integer.
    pub fn is_null(&self, id: Id) -> Result<bool> {
        Ok(self.t.spirv.definition(id)?.op == Op::ConstantNull)
    }

    fn address_of(&mut self, variable: &Inst) -> Result<Value> {
        let id = variable.result;
        let (space, pointee) = self.t.pointee_of(id)?;
        if let Some(&offset) = self.t.variables.and_then(|variables| variables.offsets.get(&id)) {
            let block = self.b.load_input(Input::Variables.index());
            return Ok(self.b.offset(self.b.int_to_ptr(Type::pointer(space), block), offset));
        }
        if space != Space::Private {
            let global = self.t.global(id)?;
            return Ok(self.b.func_mut().intern(Type::pointer(space), Def::Global(global)));
        }
        let address = self.variable(id, &pointee)?;
        if self.t.spirv.is_decorated(id, Decoration::BuiltIn) {
            let value = self.builtin_variable(id)?;
            self.b.store(address, value, pointee.memory.align() as u32, 0);
        } else {
            self.values.insert(id, smallvec![address]);
        }
        Ok(address)
    }

    fn write_constant(&mut self, id: Id, offset: u64, initializer: &mut Initializer) -> Result<()> {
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
                    self.write_constant(member, offset + part.offset, initializer)?;
                }
            }
            _ => {
                for (leaf, (leaf_offset, ty)) in self.leaves(id)?.into_iter().zip(info.leaves()?) {
                    for (index, lane) in self.b.lanes(leaf).into_iter().enumerate() {
                        let Some(folded) = fold(&self.b.func(), lane) else {
                            return inst.malformed("is not a constant");
                        };
                        write_scalar(initializer, offset + leaf_offset + index as u64 * ty.lane_bytes(), ty, folded)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Translator<'_> {
    /// The bytes of a variable of `size` bytes that starts as `constant`, or as zeros.
    pub fn initializer(&mut self, constant: Option<Id>, size: u64) -> Result<Initializer> {
        let mut initializer = Initializer::default();
        if let Some(id) = constant {
            if self.type_of(id)?.memory.size() > size {
                return malformed(format!("the initializer %{id} is larger than its variable"));
            }
            let mut scratch = Function::new("", Signature::default());
            Body::new(self, &Builder::at_end(&mut scratch, Function::ENTRY)).write_constant(id, 0, &mut initializer)?;
        }
        Ok(initializer)
    }
}

/// Bits, which are counted from the address of a variable if there is one.
type Folded = (u64, Option<Global>);

fn write_scalar(initializer: &mut Initializer, offset: u64, ty: Type, (bits, base): Folded) -> Result<()> {
    let (start, size) = (offset as usize, ty.lane_bytes() as usize);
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

/// Evaluates a scalar that `OpSpecConstantOp` may have made.
fn fold(func: &Function, value: Value) -> Option<Folded> {
    use vulclan_ir::Op::{Bitcast, IAdd, IntToPtr, PtrAdd, PtrCast, PtrToInt};
    let inst = match func.def(value) {
        Def::Constant(bits) => return Some((bits, None)),
        Def::Global(global) => return Some((0, Some(global))),
        _ => func.producer(value).filter(|_| !func.ty(value).is_vector())?,
    };
    let sources = inst.args.iter().map(|&arg| fold(func, arg)).collect::<Option<Vec<_>>>()?;
    match (inst.op, &sources[..]) {
        (Bitcast | PtrCast | PtrToInt | IntToPtr, &[source]) => Some(source),
        (PtrAdd, &[(a, base), (b, None)]) | (IAdd, &[(a, base @ Some(_)), (b, None)]) => {
            Some((a.wrapping_add(b), base))
        }
        (op, _) if op.info().is_alu && sources.iter().all(|source| source.1.is_none()) => {
            let bits: Vec<u64> = sources.iter().map(|source| source.0).collect();
            Some((op.evaluate_one(op.widths(&func.types(&inst.args), func.ty(value)), &bits), None))
        }
        _ => None,
    }
}
