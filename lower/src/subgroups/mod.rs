//! Expands the sub-group ops that the target lacks, into those that it has. In the end all can be made of reductions,
//! which [`crate::collectives`] lowers in turn for a target with no sub-groups at all.

mod ballots;
mod shuffles;

use vulclan_ir::ops::{Group, Operands, Reduction};
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Builder, Edge, Function, Instruction, Op, Terminator, Type, Value, Values};

/// Afterwards no value that is moved or compared is narrower than 32 bits, and a broadcast names a constant.
pub fn lower_subgroup_ops(func: &mut Function, has: &Capabilities) -> bool {
    let mut changed = !is_missing(Op::ClusteredReduce, has) && func.rewrite(guard_cluster);
    while func.rewrite(|b, inst| widen(b, inst).or_else(|| expand(b, inst, has))) {
        changed = true;
    }
    changed
}

/// Vulkan leaves a cluster that is larger than the sub-group undefined. The driver knows the size, and keeps one arm.
fn guard_cluster(b: &Builder, inst: &Instruction) -> Option<Values> {
    let Operands::ClusteredReduce { value, reduction_op, cluster_size } = inst.operands() else { return None };
    let whole = || Values::from_slice(&[reduce(b, reduction_op, value)]);
    Some(b.if_else(b.uge(b.load_max_subgroup_size(), cluster_size), || b.emit_like(inst, &inst.args), whole))
}

fn widen(b: &Builder, inst: &Instruction) -> Option<Value> {
    let ty = b.ty(*inst.args.first()?);
    if !ty.is_number() || ty.bits() >= 32 {
        return None;
    }
    let wide_bits = || b.u2u(32, b.to_bits(inst.args[0]));
    Some(match inst.op {
        Op::VoteFEq => b.vote_feq(b.f2f(32, inst.args[0])),
        Op::VoteIEq => b.vote_ieq(wide_bits()),
        op if op.is_shuffle() => {
            let mut args = inst.args.clone();
            args[0] = wide_bits();
            b.bitcast(ty, b.u2u(ty.bits(), b.emit(op, &args, inst.indices, &[Type::I32])[0]))
        }
        _ => return None,
    })
}

/// Whether it is a sub-group op, other than a reduction or a scan, that the target has no instruction for.
pub fn is_missing(op: Op, has: &Capabilities) -> bool {
    let is_there = match op {
        Op::Elect => true,
        Op::VoteAll | Op::VoteAny | Op::VoteIEq | Op::VoteFEq => has.subgroup_votes,
        Op::Ballot | Op::ReadInvocation | Op::ReadFirstInvocation => has.subgroup_ballots,
        Op::Shuffle | Op::ShuffleXor => has.subgroup_shuffles,
        Op::ShuffleUp | Op::ShuffleDown => has.subgroup_relative_shuffles,
        Op::Rotate => has.subgroup_rotations,
        Op::QuadBroadcast | Op::QuadSwapHorizontal | Op::QuadSwapVertical | Op::QuadSwapDiagonal => has.subgroup_quads,
        Op::ClusteredReduce => has.subgroup_clusters,
        _ if op.reads_ballot() => has.subgroup_ballots,
        _ => return false,
    };
    !(has.subgroups && is_there)
}

fn expand(b: &Builder, inst: &Instruction, has: &Capabilities) -> Option<Value> {
    // A broadcast from a work-item that is not a constant would need one more feature, and is no faster than a shuffle.
    let is_dynamic = matches!(inst.op, Op::ReadInvocation | Op::QuadBroadcast) && b.as_constant(inst.args[1]).is_none();
    match inst.op {
        // Drivers disagree on whether a NaN equals itself here. They expand this op in the same way, so nothing is
        // lost.
        Op::VoteFEq => Some(vote(b, inst)),
        // RADV 22.3 cannot compile this if the ballot differs between work-items, and the expansion is no slower.
        Op::BallotFindLsb => Some(ballots::expand(b, inst)),
        op if !is_missing(op, has) && !is_dynamic => None,
        op if op.is_shuffle() => Some(shuffles::expand(b, inst, has)),
        op if op == Op::Ballot || op.reads_ballot() => Some(ballots::expand(b, inst)),
        Op::Elect => Some(b.constant(Type::BOOL, true)),
        Op::ClusteredReduce => clustered_reduce(b, inst, has),
        _ => Some(vote(b, inst)),
    }
}

fn vote(b: &Builder, inst: &Instruction) -> Value {
    let value = inst.args[0];
    match inst.op {
        Op::VoteAll => b.ine(reduce(b, Reduction::IAnd, b.b2i(32, value)), 0),
        Op::VoteAny => b.ine(reduce(b, Reduction::IOr, b.b2i(32, value)), 0),
        Op::VoteIEq => b.vote_all(b.ieq(value, b.read_first_invocation(value))),
        _ => b.vote_all(b.feq(value, b.read_first_invocation(value))),
    }
}

/// Clusters take turns, since a butterfly of shuffles would read the work-items that are not active.
fn clustered_reduce(b: &Builder, inst: &Instruction, has: &Capabilities) -> Option<Value> {
    let Operands::ClusteredReduce { value, reduction_op: reduction, cluster_size: size } = inst.operands() else {
        return None;
    };
    if !has.subgroups {
        return Some(value);
    }
    let ty = b.ty(value);
    let own = b.iand(b.load_subgroup_invocation(), size.wrapping_neg());
    let total = |turn| reduce(b, reduction, b.bcsel(b.ieq(turn, own), value, reduction.identity(ty)));
    Some(by_turns(b, ty, size, own, total))
}

fn reduce(b: &Builder, reduction: Reduction, value: Value) -> Value {
    b.reduce(value, reduction, Group::Subgroup)
}

/// Computes `result` for the first work-item of each cluster of `size`. Each keeps that of the cluster at `wanted`.
fn by_turns(b: &Builder, ty: Type, size: u32, wanted: Value, result: impl FnOnce(Value) -> Value) -> Value {
    let turn = b.add_block(&[Type::I32, ty]);
    let exit = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(turn, &[b.constant(Type::I32, 0), b.constant(ty, 0)])));
    b.switch_to(turn);
    let state = b.params(turn);
    let kept = b.bcsel(b.ieq(state[0], wanted), result(state[0]), state[1]);
    let next = b.iadd(state[0], size);
    b.terminate(Terminator::branch(b.ult(next, b.load_max_subgroup_size()), Edge::new(turn, &[next, kept]), exit));
    b.switch_to(exit);
    kept
}
