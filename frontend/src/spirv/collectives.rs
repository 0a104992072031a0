//! The sub-group and work-group functions.

use rspirv::spirv::{self, GroupOperation, Op as Spv};
use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Builder, Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::unsupported;
use super::work_items::dimensions;
use crate::Result;

/// Applies an op that gives a value of its first source's type to each lane of `value`, which may be boolean.
pub fn each_lane(b: &Builder, op: Op, value: Value, selector: Option<Value>, indices: [u32; 3]) -> Value {
    if b.ty(value).is_bool() {
        return b.ine(each_lane(b, op, b.b2i(32, value), selector, indices), 0);
    }
    let apply = |lane| {
        let args: Values = std::iter::once(lane).chain(selector).collect();
        b.emit(op, &args, indices, &[b.ty(lane)])[0]
    };
    b.vec(&b.lanes(value).into_iter().map(apply).collect::<Values>())
}

/// The local index of the work-item with these IDs, or one that no work-item has if they are out of range.
fn local_index(b: &Builder, ids: &[Value]) -> Value {
    if let [index] = *ids {
        return b.u2u(32, b.umin(index, u64::from(u32::MAX)));
    }
    let mut index = b.constant(Type::I64, 0);
    let mut exists = b.constant(Type::BOOL, true);
    for (&id, size) in ids.iter().zip(dimensions(b, Op::GroupSize)).rev() {
        index = b.iadd(b.imul(index, size), id);
        exists = b.iand(exists, b.ult(id, size));
    }
    b.bcsel(exists, b.u2u(32, index), u32::MAX)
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
            Spv::GroupIMulKHR => Reduction::IMul,
            Spv::GroupFMulKHR => Reduction::FMul,
            Spv::GroupAll | Spv::GroupBitwiseAndKHR | Spv::GroupLogicalAndKHR => Reduction::IAnd,
            Spv::GroupAny | Spv::GroupBitwiseOrKHR | Spv::GroupLogicalOrKHR | Spv::GroupBroadcast => Reduction::IOr,
            Spv::GroupBitwiseXorKHR | Spv::GroupLogicalXorKHR => Reduction::IXor,
            _ => return Ok(None),
        };
        let group = match spirv::Scope::from_u32(self.t.constant_integer(inst.word(0)?)? as u32) {
            Some(spirv::Scope::Subgroup) => Group::Subgroup,
            Some(spirv::Scope::Workgroup) => Group::Workgroup,
            _ => return inst.malformed("is for neither a sub-group nor a work-group"),
        };
        let b = self.b;
        let combine = |op, value| each_lane(b, op, value, None, [reduction as u32, group as u32, 0]);
        one(match (inst.op, group) {
            (Spv::GroupAll, Group::Subgroup) => b.vote_all(self.typed(inst, 1, Type::BOOL)?),
            (Spv::GroupAny, Group::Subgroup) => b.vote_any(self.typed(inst, 1, Type::BOOL)?),
            (Spv::GroupAll | Spv::GroupAny, _) => combine(Op::Reduce, self.typed(inst, 1, Type::BOOL)?),
            (Spv::GroupBroadcast, _) => {
                let value = self.value_where(inst, 1, |ty| ty.is_number() || ty.is_bool())?;
                let ids = self.value_where(inst, 2, Type::is_int)?;
                let (op, item) = match group {
                    Group::Subgroup => (Op::ReadInvocation, b.u2u(32, b.lane(ids, 0))),
                    Group::Workgroup => (Op::WorkgroupBroadcast, local_index(b, &b.lanes(b.u2u(64, ids)))),
                };
                each_lane(b, op, value, Some(item), [0; 3])
            }
            _ => {
                let value = self.value_where(inst, 2, |ty| reduction.op().info().sources[0].accepts(ty))?;
                combine(scan_op(inst.word(1)?)?, value)
            }
        })
    }
}
