//! The built-ins that tell a work-item where it is, and those that a work-group or a sub-group runs together.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GroupOperation, LinkageType, Op, StorageClass};

use super::table::Collective;
use super::{Body, Call, Val, ids};
use crate::llvm::{Scope, Type, TypeId};

const DIMENSIONS: u64 = 3;

impl Body<'_, '_> {
    /// The value of a built-in variable.
    pub(super) fn input(&self, variable: BuiltIn) -> Val {
        use BuiltIn::*;
        let binary = &self.w.binary;
        let ty = match variable {
            GlobalLinearId | LocalInvocationIndex => TypeId::I64,
            WorkDim | SubgroupSize | SubgroupMaxSize | NumSubgroups | NumEnqueuedSubgroups => TypeId::I32,
            SubgroupId | SubgroupLocalInvocationId => TypeId::I32,
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                binary.require(Capability::GroupNonUniform);
                binary.require(Capability::GroupNonUniformBallot);
                self.types.vector(4, TypeId::I32)
            }
            _ => self.types.vector(DIMENSIONS as u32, TypeId::I64),
        };
        let mut inputs = self.w.inputs.borrow_mut();
        let id = inputs.iter().find(|input| input.0 == variable).map(|input| input.1).unwrap_or_else(|| {
            let pointer = self.w.pointer_type(StorageClass::Input, self.w.type_id(ty));
            let id = binary.declare_distinct(Op::Variable, Some(pointer), &[StorageClass::Input as u32]);
            binary.decorations.decorate(id, Decoration::BuiltIn, &[variable as u32]);
            binary.decorations.decorate(id, Decoration::Constant, &[]);
            self.w.link_as(id, &format!("__spirv_BuiltIn{variable:?}"), LinkageType::Import);
            inputs.push((variable, id));
            id
        });
        self.raw(Op::Load, ty, &[id])
    }

    pub(super) fn in_dimension(&self, variable: BuiltIn, otherwise: u64, call: &Call) -> Option<Val> {
        let [dimension @ Val { ty: TypeId::I32, .. }] = call.arguments[..] else { return None };
        let otherwise = self.int(TypeId::I64, otherwise);
        Some(match call.known(0) {
            Some(DIMENSIONS..) => otherwise,
            Some(known) => self.raw(Op::CompositeExtract, TypeId::I64, &[self.input(variable).id, known as u32]),
            None => {
                let exists = self.test(Op::ULessThan, dimension, self.int(TypeId::I32, DIMENSIONS));
                let index = self.select(exists, dimension, self.int(TypeId::I32, 0));
                self.select(
                    exists,
                    self.op(Op::VectorExtractDynamic, TypeId::I64, &[self.input(variable), index]),
                    otherwise,
                )
            }
        })
    }

    pub(super) fn group_copy(&self, element: vulclan_ir::Type, is_strided: bool, call: &Call) -> Option<Val> {
        let (to, from, count, stride) = match call.arguments[..] {
            [to, from, count, _] if !is_strided => (to, from, count, self.int(TypeId::I64, 1)),
            [to, from, count, stride, _] if is_strided => (to, from, count, stride),
            _ => return None,
        };
        let element = self.type_for(element);
        let event = self.types.intern(Type::Event);
        // clang 16 has events as plain pointers. The front end needs nothing that an event holds.
        let given =
            call.arguments.last().filter(|given| given.ty == event).map_or(self.w.null(event), |given| given.id);
        let pointers = [self.pointer_to(to, element)?, self.pointer_to(from, element)?];
        let operands = [self.scope(Scope::WorkGroup), pointers[0], pointers[1], count.id, stride.id, given];
        let result = self.raw(Op::GroupAsyncCopy, event, &operands);
        Some(if call.result == TypeId::POINTER {
            Val { id: self.w.null(call.result), ty: call.result }
        } else {
            result
        })
    }

    pub(super) fn wait_for_copies(&self, call: &Call) -> Option<Val> {
        let [count, events] = call.arguments[..] else { return None };
        let events = self.pointer_to(events, self.types.intern(Type::Event))?;
        self.effect(Op::GroupWaitEvents, &[self.scope(Scope::WorkGroup), count.id, events]);
        Some(Val::NOTHING)
    }

    fn is_true(&self, predicate: Val) -> Option<Val> {
        (predicate.ty == TypeId::I32).then(|| self.test(Op::INotEqual, predicate, self.int(TypeId::I32, 0)))
    }

    pub(super) fn collective(&self, group: Scope, collective: Collective, call: &Call) -> Option<Val> {
        let group = self.scope(group);
        Some(match (collective, &call.arguments[..]) {
            (Collective::Vote(op), &[predicate]) => {
                self.resize(self.raw(op, TypeId::BOOL, &[group, self.is_true(predicate)?.id]), TypeId::I32, false)
            }
            (Collective::Broadcast, &[value, source]) => {
                self.raw(Op::GroupBroadcast, value.ty, &[group, value.id, source.id])
            }
            (Collective::Broadcast, &[value, ref source @ ..])
                if matches!(source.len(), 2 | 3) && source.iter().all(|id| id.ty == TypeId::I64) =>
            {
                let source = self.construct(self.types.vector(source.len() as u32, TypeId::I64), source);
                self.raw(Op::GroupBroadcast, value.ty, &[group, value.id, source.id])
            }
            (Collective::Combine(ops, operation), &[value]) => {
                self.raw(self.by_kind(value, call.is_signed, ops)?, value.ty, &[group, operation as u32, value.id])
            }
            _ => return None,
        })
    }

    /// OpenCL C has an `int` where SPIR-V has a boolean.
    pub(super) fn non_uniform(&self, op: Op, operation: Option<GroupOperation>, call: &Call) -> Option<Val> {
        let is_logical = matches!(op, Op::GroupNonUniformLogicalAnd | Op::GroupNonUniformLogicalOr)
            || matches!(op, Op::GroupNonUniformLogicalXor | Op::GroupNonUniformAll | Op::GroupNonUniformAny);
        let gives_truth = is_logical
            || matches!(op, Op::GroupNonUniformElect | Op::GroupNonUniformAllEqual)
            || matches!(op, Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract);
        let mut arguments = call.arguments.clone();
        if is_logical || op == Op::GroupNonUniformBallot {
            arguments[0] = self.is_true(*arguments.first()?)?;
        }
        self.w.binary.require(Capability::GroupNonUniform);
        if operation == Some(GroupOperation::ClusteredReduce) {
            self.w.binary.require(Capability::GroupNonUniformClustered);
            self.w.binary.require(Capability::GroupNonUniformArithmetic);
        } else if op == Op::GroupNonUniformRotateKHR {
            self.w.binary.require_extension("SPV_KHR_subgroup_rotate");
        }
        let mut operands = vec![self.scope(Scope::SubGroup)];
        operands.extend(operation.map(|operation| operation as u32));
        operands.extend(ids(&arguments));
        Some(match gives_truth {
            true => self.resize(self.raw(op, TypeId::BOOL, &operands), TypeId::I32, false),
            false => self.raw(op, call.result, &operands),
        })
    }
}
