//! The ops that give a work-item another's value. Each falls back on a plain shuffle, and that on reductions.

use vulclan_ir::ops::Reduction;
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Builder, Instruction, Op, Value};

use super::{by_turns, reduce};

pub fn expand(b: &Builder, inst: &Instruction, has: &Capabilities) -> Value {
    let value = inst.args[0];
    match inst.op {
        // Any other work-item is out of range.
        _ if !has.subgroups => value,
        Op::ReadFirstInvocation => broadcast(b, value, reduce(b, Reduction::UMin, b.load_subgroup_invocation())),
        Op::ReadInvocation if !has.subgroup_shuffles => broadcast(b, value, inst.args[1]),
        Op::Shuffle => by_turns(b, b.ty(value), 1, inst.args[1], |turn| broadcast(b, value, turn)),
        _ => b.shuffle(value, source(b, inst)),
    }
}

/// The work-item whose value this one gets.
fn source(b: &Builder, inst: &Instruction) -> Value {
    let own = b.load_subgroup_invocation();
    let operand = || inst.args[1];
    match inst.op {
        Op::ShuffleXor => b.ixor(own, operand()),
        Op::ShuffleUp => b.isub(own, operand()),
        Op::ShuffleDown => b.iadd(own, operand()),
        Op::Rotate => {
            let within = match inst.cluster_size().unwrap_or(0) {
                0 => b.isub(b.load_max_subgroup_size(), 1),
                size => b.constant(b.ty(own), size - 1),
            };
            b.bitfield_select(within, b.iadd(own, operand()), own)
        }
        Op::QuadBroadcast => b.bitfield_select(3, operand(), own),
        Op::QuadSwapHorizontal => b.ixor(own, 1),
        Op::QuadSwapVertical => b.ixor(own, 2),
        Op::QuadSwapDiagonal => b.ixor(own, 3),
        _ => operand(),
    }
}

/// The value of the work-item `source`, which is the same for all.
fn broadcast(b: &Builder, value: Value, source: Value) -> Value {
    let own = b.bcsel(b.ieq(b.load_subgroup_invocation(), source), b.to_bits(value), 0);
    b.bitcast(b.ty(value), reduce(b, Reduction::IOr, own))
}
