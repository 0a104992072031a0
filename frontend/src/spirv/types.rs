//! Reads a module's type declarations, each once.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op, StorageClass};
use vulclan_ir::{MemType, Space, Type};

use super::translator::Translator;
use super::type_info::{Shape, TypeInfo};
use super::{Id, malformed, unsupported};
use crate::{Error, Result};

/// The size of the largest vector, which the optimiser may treat as one integer.
const MAX_INTEGER_BITS: u32 = 1024;

impl Translator<'_> {
    pub fn type_info(&mut self, id: Id) -> Result<Rc<TypeInfo>> {
        self.nested_type(id, 0)
    }

    /// The type of the value `id`.
    pub fn type_of(&mut self, id: Id) -> Result<Rc<TypeInfo>> {
        self.type_info(self.spirv.definition(id)?.result_type)
    }

    /// The space of the pointer `id`, and the type that it points to.
    pub fn pointee_of(&mut self, id: Id) -> Result<(Space, Rc<TypeInfo>)> {
        match self.type_of(id)?.shape {
            Shape::Pointer { space, pointee: Some(pointee) } => Ok((space, self.type_info(pointee)?)),
            Shape::Pointer { space, pointee: None } => match self.spirv.definition(id)? {
                variable if variable.op == Op::UntypedVariableKHR => Ok((space, self.type_info(variable.word(1)?)?)),
                _ => malformed(format!("the untyped pointer %{id} is used where a pointee is needed")),
            },
            _ => malformed(format!("%{id} is used as a pointer")),
        }
    }

    pub fn is_untyped(&mut self, id: Id) -> Result<bool> {
        Ok(matches!(self.type_of(id)?.shape, Shape::Pointer { pointee: None, .. }))
    }

    fn nested_type(&mut self, id: Id, depth: usize) -> Result<Rc<TypeInfo>> {
        if let Some(known) = self.types.get(&id) {
            return Ok(known.clone());
        }
        let too_deep = || Error::Limit(format!("types nest more than {} deep", MemType::MAX_DEPTH));
        if depth > MemType::MAX_DEPTH {
            return Err(too_deep());
        }
        let info = Rc::new(self.read_type(id, depth + 1)?);
        if info.depth > MemType::MAX_DEPTH {
            return Err(too_deep());
        }
        if info.memory.size() > MemType::MAX_SIZE {
            return Err(Error::Limit(format!("a type is larger than {} bytes", MemType::MAX_SIZE)));
        }
        self.types.insert(id, info.clone());
        Ok(info)
    }

    fn read_type(&mut self, id: Id, depth: usize) -> Result<TypeInfo> {
        let inst = self.spirv.definition(id)?;
        Ok(match inst.op {
            Op::TypeBool => TypeInfo::value(Type::BOOL),
            Op::TypeInt => match inst.word(0)? {
                bits @ 1..=MAX_INTEGER_BITS => TypeInfo::integer(bits),
                bits => return unsupported(format!("a {bits}-bit integer type")),
            },
            Op::TypeFloat => match inst.operands {
                &[bits @ (16 | 32 | 64)] => TypeInfo::value(Type::float(bits)),
                _ => return unsupported("a floating-point type other than half, float and double"),
            },
            Op::TypeVector => match (self.nested_type(inst.word(0)?, depth)?.as_value(), inst.word(1)? as usize) {
                (Some(lane), lanes @ 1..=Type::MAX_LANES) if !lane.is_vector() && lane.with_lanes(2).is_valid() => {
                    TypeInfo {
                        odd_bits: self.nested_type(inst.word(0)?, depth)?.odd_bits,
                        ..TypeInfo::value(lane.with_lanes(lanes))
                    }
                }
                (_, lanes) if lanes > Type::MAX_LANES => {
                    return Err(Error::Limit(format!("a vector has more than {} lanes", Type::MAX_LANES)));
                }
                _ => return unsupported(format!("the vector type %{id}")),
            },
            // A shader's pointer to an image or a sampler is the handle.
            Op::TypePointer if self.spirv.is_shader() && inst.word(0)? == StorageClass::UniformConstant as u32 => {
                let handle = self.spirv.definition(inst.word(1)?)?;
                if !matches!(handle.op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage) {
                    return unsupported(format!("a binding of type Op{:?}", handle.op));
                }
                self.read_type(handle.result, depth)?
            }
            Op::TypeUntypedPointerKHR if self.spirv.is_shader() => {
                return unsupported("an untyped pointer in a shader");
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                let pointee = (inst.op == Op::TypePointer).then(|| inst.word(1)).transpose()?;
                let space = space(inst.word(0)?, self.spirv.is_shader())?;
                TypeInfo { shape: Shape::Pointer { space, pointee }, ..TypeInfo::value(Type::pointer(space)) }
            }
            Op::TypeArray => {
                let element = self.nested_type(inst.word(0)?, depth)?;
                // A length has a type too, so the two kinds of nesting share one limit.
                self.constant_depth += depth;
                let length = self.constant_integer(inst.word(1)?);
                self.constant_depth -= depth;
                TypeInfo::array(element, length?)
            }
            Op::TypeMatrix => TypeInfo::array(self.nested_type(inst.word(0)?, depth)?, inst.word(1)?.into()),
            Op::TypeRuntimeArray if self.spirv.is_shader() => {
                TypeInfo::array(self.nested_type(inst.word(0)?, depth)?, 0)
            }
            Op::TypeStruct => {
                let members =
                    inst.operands.iter().map(|&member| self.nested_type(member, depth)).collect::<Result<_>>()?;
                TypeInfo::structure(members, self.spirv.is_decorated(id, Decoration::CPacked))
            }
            Op::TypeVoid | Op::TypeOpaque => TypeInfo::structure(Vec::new(), false),
            // Copies finish at the barrier that waits for them, so an event needs no content.
            Op::TypeEvent => TypeInfo::value(Type::I64),
            Op::TypeImage => TypeInfo::value(Type::IMAGE),
            Op::TypeSampler => TypeInfo::value(Type::SAMPLER),
            Op::TypeSampledImage => {
                let members = [Type::IMAGE, Type::SAMPLER].map(|ty| Rc::new(TypeInfo::value(ty)));
                TypeInfo::structure(members.into(), false)
            }
            op => return unsupported(format!("Op{op:?} as the type of a value")),
        })
    }
}

fn space(storage_class: u32, is_shader: bool) -> Result<Space> {
    match StorageClass::from_u32(storage_class) {
        // A built-in variable is read through a private copy.
        Some(StorageClass::Function | StorageClass::Input) => Ok(Space::Private),
        Some(StorageClass::Workgroup) => Ok(Space::Local),
        Some(StorageClass::Private) if is_shader => Ok(Space::Private),
        // Before SPIR-V 1.3, a storage buffer has the class of a uniform one.
        Some(StorageClass::StorageBuffer | StorageClass::Uniform) if is_shader => Ok(Space::Global),
        Some(StorageClass::PushConstant) if is_shader => Ok(Space::Constant),
        Some(StorageClass::CrossWorkgroup) => Ok(Space::Global),
        Some(StorageClass::UniformConstant) => Ok(Space::Constant),
        Some(StorageClass::Generic) => Ok(Space::Generic),
        Some(other) => unsupported(format!("the storage class {other:?}")),
        None => malformed(format!("there is no storage class {storage_class}")),
    }
}
