//! The sub-group and work-group functions. Votes and broadcasts are reductions too.

use rspirv::spirv::{self, GroupOperation, Op as Spv};
use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Builder, Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::unsupported;
use crate::Result;

/// A reduction or a scan of each lane of `value`, which may be boolean.
pub fn combine(b: &Builder, op: Op, reduction: Reduction, group: Group, value: Value) -> Value {
    if b.ty(value).is_bool() {
        return b.ine(combine(b, op, reduction, group, b.b2i(32, value)), 0);
    }
    let lane = |lane| b.scan(op, lane, reduction, group);
    b.vec(&b.lanes(value).into_iter().map(lane).collect::<Values>())
}

pub fn scan_op(operation: u32) -> Result<Op> {
    match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce) => Ok(Op::Reduce),
        Some(GroupOperation::InclusiveScan) => Ok(Op::InclusiveScan),
        Some(GroupOperation::ExclusiveScan) => Ok(Op::ExclusiveScan),
        _ => unsupported(format!("the group operation {operation} in this place")),
    }
}

impl Body<'_, '_, '_> {
    pub fn collective(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let reduction = match inst.op {
            Spv::GroupIAdd => Reduction::IAdd,
            Spv::GroupFAdd => Reduction::FAdd,
            Spv::GroupSMin => Reduction::IMin,
            Spv::GroupUMin => Reduction::UMin,
            Spv::GroupFMin => Reduction::FMin,
            Spv::GroupSMax => Reduction::IMax,
            Spv::GroupUMax => Reduction::UMax,
            Spv::GroupFMax => Reduction::FMax,
            Spv::GroupAll => Reduction::IAnd,
            Spv::GroupAny | Spv::GroupBroadcast => Reduction::IOr,
            _ => return Ok(None),
        };
        let group = match spirv::Scope::from_u32(self.t.constant_integer(inst.word(0)?)? as u32) {
            Some(spirv::Scope::Subgroup) => Group::Subgroup,
            Some(spirv::Scope::Workgroup) => Group::Workgroup,
            _ => return inst.malformed("is for neither a sub-group nor a work-group"),
        };
        let b = self.b;
        let combine = |op, value| combine(b, op, reduction, group, value);
        one(match inst.op {
            Spv::GroupAll | Spv::GroupAny => combine(Op::Reduce, self.typed(inst, 1, Type::BOOL)?),
            Spv::GroupBroadcast => {
                let (value, source) =
                    (self.value_where(inst, 1, Type::is_number)?, self.value_where(inst, 2, Type::is_int)?);
                let own_id = |dim| {
                    if group == Group::Subgroup {
                        b.u2u(64, b.load_subgroup_invocation())
                    } else {
                        b.load_local_invocation_id(dim)
                    }
                };
                let matches = b.lanes(b.u2u(64, source)).into_iter().zip(0..3).map(|(id, dim)| b.ieq(id, own_id(dim)));
                let is_source = b.splat(
                    matches.fold(b.constant(Type::BOOL, true), |all, this| b.iand(all, this)),
                    b.ty(value).lanes(),
                );
                b.bitcast(b.ty(value), combine(Op::Reduce, b.bcsel(is_source, b.to_bits(value), 0)))
            }
            _ => combine(scan_op(inst.word(1)?)?, self.value_where(inst, 2, Type::is_number)?),
        })
    }
}
