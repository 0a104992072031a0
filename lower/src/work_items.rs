//! Computes OpenCL's IDs and sizes from what a Vulkan dispatch has.
//!
//! A work-group is launched as one row, and the local IDs are derived from the place in it. That frees the shape from
//! the device's limits on each dimension, and lavapipe only forms sub-groups correctly for rows. A launch may be split
//! into dispatches, so the group and global IDs start from hidden inputs.

use vulclan_ir::interface::{Input, spec};
use vulclan_ir::{Builder, Function, Op, Type, Value};

pub fn assume_zero_offset(func: &mut Function) -> bool {
    func.rewrite(|b, inst| (inst.op == Op::GlobalOffset).then(|| b.constant(Type::I64, 0)))
}

/// All IDs and sizes fit in `id_bits`.
pub fn lower_work_items(func: &mut Function, required_size: Option<[u32; 3]>, id_bits: u32) -> bool {
    let size = |b: &Builder, dim: u32| match required_size {
        Some(size) => b.constant(Type::I32, size[dim as usize]),
        None => b.load_spec_constant(spec::LOCAL_SIZE[dim as usize]),
    };
    // The driver knows the sizes, and folds these choices. Then a size of 1 makes the ID 0, and the last dimension that
    // has more takes no remainder.
    let local_id = |b: &Builder, dim: u32| -> Value {
        let rest = (0..dim).fold(b.load_local_invocation_index(), |index, lower| b.udiv(index, size(b, lower)));
        let higher = (dim + 1..3).fold(b.constant(Type::I32, 1), |count, higher| b.imul(count, size(b, higher)));
        let id = b.bcsel(b.ieq(higher, 1), rest, b.umod(rest, size(b, dim)));
        b.bcsel(b.ieq(size(b, dim), 1), 0, id)
    };
    func.rewrite(|b, inst| {
        let dim = inst.dim().unwrap_or(0);
        let input = |input: fn(u8) -> Input| b.u2u(id_bits, b.load_input(input(dim as u8)));
        let value = match inst.op {
            Op::LocalId => local_id(b, dim),
            Op::GroupSize => size(b, dim),
            Op::GroupId => b.iadd(input(Input::GroupBase), b.u2u(id_bits, b.load_dispatch_group_id(dim))),
            Op::GlobalId => {
                // A dispatch is kept below 2^32 work-items in each dimension. The sum that a group shares comes first.
                let in_dispatch = b.imul(b.load_dispatch_group_id(dim), size(b, dim));
                let first = b.iadd(input(Input::GlobalBase), b.u2u(id_bits, in_dispatch));
                b.iadd(first, b.u2u(id_bits, local_id(b, dim)))
            }
            Op::EnqueuedGroupSize => input(Input::EnqueuedLocalSize),
            Op::GroupCount => input(Input::GroupCount),
            Op::GlobalSize => input(Input::GlobalSize),
            Op::GlobalOffset => input(Input::GlobalOffset),
            Op::WorkDim => b.load_input(Input::WorkDim),
            _ => return None,
        };
        Some(b.u2u(b.ty(inst.result()).bits(), value))
    })
}
