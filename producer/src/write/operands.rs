//! Operands: locals, constants, and the addresses of variables.

use rspirv::spirv::{Decoration, Op, StorageClass};
use vulclan_ir::little_endian;

use super::Id;
use super::body::{Body, Defined};
use super::initializers::Address;
use super::value::{Val, ids};
use crate::llvm::{Cast, ConstantId, ConstantKind, Definition, Operation, Type, TypeId, Value};
use crate::{Result, malformed, unsupported};

impl Body<'_, '_> {
    pub fn type_of(&self, value: Value) -> TypeId {
        match value {
            Value::Local(local) => self.function[local].ty,
            Value::Constant(constant) => self.w.module[constant].ty,
        }
    }

    fn defined(&self, value: Value) -> Result<Option<Defined>> {
        let Value::Local(local) = value else { return Ok(None) };
        self.locals[local.index()].map_or_else(|| malformed("a value is used before it is defined"), |it| Ok(Some(it)))
    }

    pub fn value(&self, value: Value) -> Result<Val> {
        let ty = self.type_of(value);
        match (value, self.defined(value)?) {
            (_, Some(Defined { id, pointee: None })) => Ok(Val { id, ty }),
            (_, Some(Defined { id, pointee: Some(_) })) => Ok(self.raw(Op::Bitcast, ty, &[id])),
            (Value::Constant(constant), None) => self.w.check_value_type(ty).and_then(|()| self.constant(constant)),
            (Value::Local(_), None) => malformed("a value is used before it is defined"),
        }
    }

    pub fn values<const N: usize>(&self, values: [Value; N]) -> Result<[Val; N]> {
        let mut all = [Val::NOTHING; N];
        for (place, value) in all.iter_mut().zip(values) {
            *place = self.value(value)?;
        }
        Ok(all)
    }

    /// An operand as a pointer to the SPIR-V type `pointee`.
    pub fn address(&self, value: Value, pointee: Id) -> Result<Id> {
        match self.defined(value)? {
            Some(variable) if variable.pointee == Some(pointee) => Ok(variable.id),
            Some(Defined { id, pointee: Some(_) }) => {
                Ok(self.typed(Op::Bitcast, self.w.pointer_type(self.w.class_of(self.type_of(value))?, pointee), &[id]))
            }
            _ => self.pointing_to(self.value(value)?, pointee),
        }
    }

    pub fn pointing_to(&self, pointer: Val, pointee: Id) -> Result<Id> {
        let ty = self.w.pointer_type(self.w.class_of(pointer.ty)?, pointee);
        Ok(if ty == self.w.type_id(pointer.ty) { pointer.id } else { self.typed(Op::Bitcast, ty, &[pointer.id]) })
    }

    /// A constant expression, or a constant that holds an address, is computed again at each use.
    fn constant(&self, id: ConstantId) -> Result<Val> {
        let constant = &self.w.module[id];
        let ty = constant.ty;
        let parts: Vec<Val> = match &constant.kind {
            ConstantKind::Zero if matches!(self.types.get(ty), Type::Int(_) | Type::Float(_)) => {
                return Ok(self.int(ty, 0));
            }
            ConstantKind::Zero if !matches!(self.types.get(ty), Type::Image(_) | Type::Sampler) => {
                return Ok(Val { id: self.w.null(ty), ty });
            }
            ConstantKind::Zero | ConstantKind::Undefined => return Ok(self.undefined(ty)),
            ConstantKind::Number(limbs) => return Ok(Val { id: self.w.number(ty, limbs), ty }),
            ConstantKind::Address(_) => return self.global_address(self.w.evaluate(id, 0)?, ty),
            ConstantKind::Unsupported(what) => return unsupported(what),
            ConstantKind::Expression(operation) => {
                self.w.binary.check_size()?;
                return match **operation {
                    // This is how clang writes a null pointer outside the generic address space.
                    Operation::Cast(Cast::AddressSpace, source) if self.w.module.number(source) == Some(0) => {
                        Ok(Val { id: self.w.null(ty), ty })
                    }
                    _ => self.operation(operation, ty),
                };
            }
            ConstantKind::Data(bytes) => {
                let element = self.types.part(ty, 0).unwrap_or(TypeId::I8);
                let size = self.types.lane_bits(element) as usize / 8;
                bytes.chunks(size).map(|bytes| self.int(element, little_endian(bytes))).collect()
            }
            ConstantKind::Parts(parts) => parts.iter().map(|&part| self.constant(part)).collect::<Result<_>>()?,
            &ConstantKind::Splat(lane) => vec![self.constant(lane)?; self.types.lanes(ty).unwrap_or(1) as usize],
        };
        if parts.is_empty() || !self.is_plain(id) {
            return Ok(self.construct(ty, &parts));
        }
        Ok(Val { id: self.w.binary.declare(Op::ConstantComposite, Some(self.w.type_id(ty)), &ids(&parts)), ty })
    }

    /// Whether it takes no instruction to compute.
    pub fn is_plain(&self, id: ConstantId) -> bool {
        match &self.w.module[id].kind {
            ConstantKind::Zero | ConstantKind::Undefined | ConstantKind::Number(_) | ConstantKind::Data(_) => true,
            ConstantKind::Parts(parts) => parts.iter().all(|&part| self.is_plain(part)),
            &ConstantKind::Splat(lane) => self.is_plain(lane),
            _ => false,
        }
    }

    fn global_address(&self, address: Address, ty: TypeId) -> Result<Val> {
        let offset = self.int(TypeId::I64, address.offset);
        let Some(global) = address.base else { return self.cast(Cast::IntToPointer, offset, ty) };
        if let Some(refusal) = self.w.refused_variables.get(&global) {
            return Err(refusal.clone());
        }
        let Definition::Variable(variable) = &self.w.module[global].definition else {
            return unsupported("the address of a function");
        };
        let id = if variable.address_space == 0 { self.table_copy(global, variable.ty)? } else { self.w.ids[global.0] };
        let start = self.raw(Op::Bitcast, self.types.intern(Type::Pointer(variable.address_space)), &[id]);
        self.cast(Cast::AddressSpace, self.offset(start, address.offset), ty)
    }

    /// Declares a private variable.
    pub fn variable(&self, ty: Id, align: u32) -> Id {
        let id = self.w.binary.new_id();
        let pointer = self.w.pointer_type(StorageClass::Function, ty);
        self.variables.add(Op::Variable, &[&[pointer, id, StorageClass::Function as u32]]);
        self.decorations.decorate(id, Decoration::Alignment, &[align]);
        id
    }
}
