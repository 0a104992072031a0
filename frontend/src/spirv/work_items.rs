//! The built-in variables that tell a work-item where it is.

use rspirv::spirv::{BuiltIn, Decoration};
use vulclan_ir::{Builder, Op, Type, Value};

use super::body::Body;
use super::{Id, malformed, unsupported};
use crate::Result;

/// `op` in each of the three dimensions.
pub fn dimensions(b: &Builder, op: Op) -> [Value; 3] {
    [0, 1, 2].map(|dim| b.emit(op, &[], [dim, 0, 0], &[Type::I64])[0])
}

/// `op` in a dimension that may not exist, where a size is 1 and an ID is 0.
pub fn in_dimension(b: &Builder, op: Op, dim: Value) -> Value {
    let is_size = matches!(op, Op::GroupSize | Op::EnqueuedGroupSize | Op::GroupCount | Op::GlobalSize);
    b.bcsel(b.ult(dim, 3), b.pick(&dimensions(b, op), dim), is_size)
}

/// The op that `vector` holds in each dimension, if it is a built-in variable's value.
pub fn query_of(b: &Builder, vector: Value) -> Option<Op> {
    let ops = b.sources::<3>(vector, Op::Vec)?.map(|lane| b.producer(lane).map(|inst| (inst.op, inst.dim())));
    let op = ops[0]?.0;
    (ops == [0, 1, 2].map(|dim| Some((op, Some(dim))))).then_some(op)
}

/// The ballot of the work-items before `end`.
fn below(b: &Builder, end: Value) -> Value {
    b.vec(&[0, 32, 64, 96].map(|first| b.ballot_word_below(end, first)))
}

/// The value of a built-in variable that compares the IDs in a sub-group with this work-item's.
fn subgroup_mask(b: &Builder, builtin: BuiltIn) -> Option<Value> {
    let own = b.load_subgroup_invocation();
    let before = || below(b, own);
    let through = || below(b, b.iadd(own, 1));
    let all = || below(b, b.load_max_subgroup_size());
    Some(match builtin {
        BuiltIn::SubgroupEqMask => b.ixor(through(), before()),
        BuiltIn::SubgroupLtMask => before(),
        BuiltIn::SubgroupLeMask => through(),
        BuiltIn::SubgroupGeMask => b.ixor(all(), before()),
        BuiltIn::SubgroupGtMask => b.ixor(all(), through()),
        _ => return None,
    })
}

impl Body<'_, '_, '_> {
    pub fn builtin_variable(&mut self, id: Id) -> Result<Value> {
        let b = self.b;
        let Some(builtin) = self.t.spirv.decoration_value(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32) else {
            return malformed(format!("%{id} is an unknown built-in variable"));
        };
        let vector = |op| b.vec(&dimensions(b, op));
        let value = match builtin {
            BuiltIn::GlobalInvocationId => vector(Op::GlobalId),
            BuiltIn::LocalInvocationId => vector(Op::LocalId),
            BuiltIn::WorkgroupId => vector(Op::GroupId),
            BuiltIn::WorkgroupSize => vector(Op::GroupSize),
            BuiltIn::EnqueuedWorkgroupSize => vector(Op::EnqueuedGroupSize),
            BuiltIn::SubgroupLocalInvocationId => b.load_subgroup_invocation(),
            BuiltIn::SubgroupId => b.load_subgroup_id(),
            BuiltIn::NumSubgroups => b.load_num_subgroups(),
            // In a shader it counts the lanes that the last sub-group leaves empty.
            BuiltIn::SubgroupSize if self.t.spirv.is_shader() => b.load_max_subgroup_size(),
            BuiltIn::SubgroupSize => b.load_subgroup_size(),
            BuiltIn::SubgroupMaxSize => b.load_max_subgroup_size(),
            BuiltIn::NumEnqueuedSubgroups => {
                let [x, y, z] = dimensions(b, Op::EnqueuedGroupSize).map(|size| b.u2u(32, size));
                b.iadd(b.udiv(b.isub(b.imul(b.imul(x, y), z), 1), b.load_max_subgroup_size()), 1)
            }
            BuiltIn::NumWorkgroups => vector(Op::GroupCount),
            BuiltIn::GlobalSize => vector(Op::GlobalSize),
            BuiltIn::GlobalOffset => vector(Op::GlobalOffset),
            BuiltIn::WorkDim => b.load_work_dim(),
            BuiltIn::LocalInvocationIndex => b.load_local_invocation_index(),
            BuiltIn::GlobalLinearId => {
                let [x, y, z] = [0, 1, 2]
                    .map(|dim| b.isub(b.load_global_invocation_id(dim), b.load_base_global_invocation_id(dim)));
                b.iadd(b.imul(b.iadd(b.imul(z, b.load_global_size(1)), y), b.load_global_size(0)), x)
            }
            other if let Some(mask) = subgroup_mask(b, other) => mask,
            other => return unsupported(format!("the built-in variable {other:?}")),
        };
        match self.t.pointee_of(id)?.1.as_value() {
            Some(ty) if ty.is_int() && ty.lanes == b.ty(value).lanes => Ok(b.u2u(ty.bits(), value)),
            _ => malformed(format!("the built-in variable {builtin:?} has the wrong type")),
        }
    }
}
