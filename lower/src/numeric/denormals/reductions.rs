//! Reductions and scans of doubles across a sub-group. If any work-item's value is tiny, a loop of plain arithmetic
//! takes their place, which is then guarded like any other.

use smallvec::smallvec;
use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Builder, Edge, Instruction, Op, Terminator, Type, Value, Values};

use super::{exact, grain};

pub fn guard(b: &Builder, inst: &Instruction) -> Option<Values> {
    let reduction = inst.reduction_op().filter(|_| b.ty(inst.args[0]) == Type::F64)?;
    // Any few small factors can make a denormal product.
    if reduction == Reduction::FMul {
        return Some(smallvec![in_turns(b, inst, reduction)]);
    }
    let is_tiny = exact::is_below(b, inst.args[0], grain::NORMAL + 52);
    let any_is_tiny = b.ine(b.reduce(b.b2i(32, is_tiny), Reduction::IOr, Group::Subgroup), 0);
    Some(b.if_else(any_is_tiny, || smallvec![in_turns(b, inst, reduction)], || b.emit_like(inst, &inst.args)))
}

/// Broadcasts the bits of each work-item's value in turn, and combines them one by one.
fn in_turns(b: &Builder, inst: &Instruction, reduction: Reduction) -> Value {
    let identity = reduction.identity(Type::F64);
    let own = b.load_subgroup_invocation();
    let body = b.add_block(&[Type::I32, Type::F64]);
    let exit = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(body, &[b.constant(Type::I32, 0), b.constant(Type::F64, identity)])));
    b.switch_to(body);
    let turn = b.params(body)[0];
    let total = b.params(body)[1];

    // The bits travel XORed with the identity, so an inactive work-item, which offers nothing, yields the identity.
    let offered = b.bcsel(b.ieq(own, turn), b.ixor(b.to_bits(inst.args[0]), identity), 0);
    let value = b.bitcast(Type::F64, b.ixor(b.reduce(offered, Reduction::IOr, Group::Subgroup), identity));
    let is_included = match (inst.op, inst.cluster_size()) {
        (Op::InclusiveScan, _) => b.uge(own, turn),
        (Op::ExclusiveScan, _) => b.ult(turn, own),
        (_, Some(size @ 1..)) => b.ult(b.ixor(turn, own), size),
        _ => b.constant(Type::BOOL, true),
    };
    let total = b.bcsel(is_included, b.alu(reduction.op(), &[total, value]), total);
    let next = b.iadd(turn, 1);
    b.terminate(Terminator::branch(b.ult(next, b.load_max_subgroup_size()), Edge::new(body, &[next, total]), exit));
    b.switch_to(exit);
    total
}
