//! Calls of OpenCL C's built-in functions.
//!
//! A call whose types fit none of a built-in's forms is one of the program's own overloads, which another module may
//! define. So each translation here gives `None` for such a call, and it becomes an import.

mod groups;
mod images;
mod numbers;
mod sync;
mod table;

use rspirv::spirv::{Op, OpenclStd100Op as Cl};

use super::body::Body;
use super::value::{Val, ids};
use crate::Result;
use crate::llvm::{Argument, GlobalId, TypeId};
use crate::signature::Signature;
use table::Builtin;
pub use table::float_instruction;

/// A built-in, with what its mangled name says of its first parameters.
#[derive(Clone, Copy)]
pub struct Found {
    builtin: Builtin,
    is_signed: bool,
    is_second_signed: bool,
    element: Option<vulclan_ir::Type>,
}

impl Found {
    fn of(symbol: &str) -> Option<Found> {
        if let Some(builtin) = table::find_plain(symbol) {
            return Some(Found { builtin, is_signed: true, is_second_signed: true, element: None });
        }
        let name = vulclan_ir::ops::split_mangled(symbol).0;
        // HIP's header declares them so.
        let builtin = table::find(name.strip_prefix("__cl_").unwrap_or(name))?;
        let signature = Signature::of(symbol).filter(Signature::has_opencl_types)?;
        Some(Found {
            builtin,
            is_signed: signature.is_signed(0),
            is_second_signed: signature.is_signed(1),
            element: signature.first_element(),
        })
    }
}

/// A call of a built-in.
struct Call {
    arguments: Vec<Val>,
    /// The value of each argument that is a constant number.
    known: Vec<Option<u64>>,
    result: TypeId,
    is_signed: bool,
    is_second_signed: bool,
    /// What the first parameter is, or points to.
    element: Option<vulclan_ir::Type>,
}

impl Call {
    fn known(&self, index: usize) -> Option<u64> {
        self.known.get(index).copied().flatten()
    }
}

impl Body<'_, '_> {
    pub fn builtin(&self, callee: GlobalId, arguments: &[Argument], result: TypeId) -> Result<Option<Val>> {
        let found =
            *self.w.signatures.borrow_mut().entry(callee).or_insert_with(|| Found::of(&self.w.module[callee].name));
        let Some(Found { builtin, is_signed, is_second_signed, element }) = found else { return Ok(None) };
        let call = &Call {
            arguments: arguments.iter().map(|argument| self.value(argument.value)).collect::<Result<_>>()?,
            known: arguments.iter().map(|argument| self.w.module.number(argument.value)).collect(),
            result,
            is_signed,
            is_second_signed,
            element,
        };
        if self.w.is_split(result) || call.arguments.iter().any(|argument| self.w.is_split(argument.ty)) {
            return Ok(None);
        }
        let code_length = self.code.len();
        let decorations_length = self.decorations.len();
        let label = self.label.get();
        let value = self.translate_builtin(builtin, call)?.filter(|value| value.ty == result);
        if value.is_none() {
            // The overload is called in its place, so what was written for the built-in must not run too.
            self.code.truncate(code_length);
            self.decorations.truncate(decorations_length);
            self.label.set(label);
        }
        Ok(value)
    }

    fn translate_builtin(&self, builtin: Builtin, call: &Call) -> Result<Option<Val>> {
        let &Call { ref arguments, result, is_signed, is_second_signed, element, .. } = call;
        Ok(match builtin {
            Builtin::Numeric { signed, unsigned, float, operands } if operands == arguments.len() => self
                .by_kind(call.arguments[0], is_signed, [signed, unsigned, float])
                .flatten()
                .and_then(|it| self.numeric(it, call)),
            Builtin::Relation(op, operands) if operands == arguments.len() => self.relation(op, call),
            Builtin::Numeric { .. } | Builtin::Relation(..) => None,
            Builtin::Signs(op) => self.signs(op, call),
            Builtin::Dot => {
                self.dot(call).or_else(|| self.integer_dot(false, None, [is_signed, is_second_signed], call))
            }
            Builtin::IntegerDot { accumulates, packed } => {
                self.integer_dot(accumulates, packed, [is_signed, is_second_signed], call)
            }
            Builtin::Bits(op, operands) => (operands == arguments.len() && self.is_integer(result)).then(|| {
                self.w.binary.require_extension("SPV_KHR_bit_instructions");
                self.op(op, result, &call.arguments)
            }),
            Builtin::NonUniformCombine(ops, operation) => {
                let op = call.arguments.first().and_then(|&value| self.by_kind(value, is_signed, ops));
                op.and_then(|op| self.non_uniform(op, Some(operation), call))
            }
            Builtin::Convert { to, saturates, rounding } => self.conversion(to, saturates, rounding, call),
            Builtin::VectorLoad(instruction) => self.vector_load(instruction, call),
            Builtin::VectorStore(instruction, rounding) => self.vector_store(instruction, rounding, call),
            Builtin::InDimension(variable, otherwise) => self.in_dimension(variable, otherwise, call),
            Builtin::Variable(variable) => arguments.is_empty().then(|| self.input(variable)),
            Builtin::Barrier(_) | Builtin::Fence(_) if arguments.iter().any(|each| each.ty != TypeId::I32) => None,
            Builtin::Barrier(scope) => self.barrier(scope, call),
            Builtin::Fence(order) => self.memory_fence(order, call),
            Builtin::FenceOf => self.fence_of(call),
            Builtin::ToSpace => self.to_space(call),
            Builtin::GroupCopy { is_strided } => element.and_then(|element| self.group_copy(element, is_strided, call)),
            Builtin::WaitForCopies => self.wait_for_copies(call),
            Builtin::Prefetch => match arguments[..] {
                [pointer, Val { ty: TypeId::I64, .. }] if self.types.is_pointer(pointer.ty) => Some(Val::NOTHING),
                _ => None,
            },
            Builtin::Atomic { operation, is_c11 } => self.atomic_function(operation, is_c11, call)?,
            Builtin::Collective(scope, collective) => self.collective(scope, collective, call),
            Builtin::NonUniform(op, operation) => self.non_uniform(op, operation, call),
            Builtin::Image(function) => self.image_function(function, call),
            Builtin::Sampler => self.sampler(call)?,
            Builtin::Printf => (result == TypeId::I32 && !arguments.is_empty())
                .then(|| self.extended_raw(Cl::printf, result, &ids(&call.arguments))),
        })
    }

    /// One of three, by whether `value` is a signed integer, an unsigned one or a float.
    fn by_kind<T: Copy>(&self, value: Val, is_signed: bool, [signed, unsigned, float]: [T; 3]) -> Option<T> {
        match self.types.is_float(value.ty) {
            true => Some(float),
            false => self.is_integer(value.ty).then_some(if is_signed { signed } else { unsigned }),
        }
    }

    /// Whether it is one of OpenCL C's integers, or a vector of them.
    fn is_integer(&self, ty: TypeId) -> bool {
        self.types.is_int(ty) && super::types::is_standard_width(self.types.lane_bits(ty))
    }

    /// `pointer` as one to `pointee`, if it is a pointer.
    fn pointer_to(&self, pointer: Val, pointee: TypeId) -> Option<u32> {
        self.pointing_to(pointer, self.w.type_id(pointee)).ok()
    }

    fn type_for(&self, ty: vulclan_ir::Type) -> TypeId {
        let lane = if ty.is_float() {
            self.types.intern(crate::llvm::Type::Float(ty.bits()))
        } else {
            self.types.int(ty.bits())
        };
        if ty.is_vector() { self.types.vector(ty.lanes.into(), lane) } else { lane }
    }

    fn to_space(&self, call: &Call) -> Option<Val> {
        let [pointer] = call.arguments[..] else { return None };
        let class = self.w.class_of(pointer.ty).and(self.w.class_of(call.result)).ok()?;
        Some(self.raw(Op::GenericCastToPtrExplicit, call.result, &[pointer.id, class as u32]))
    }
}
