//! Makes load addresses look different in each lane, for a driver that runs a load with a uniform address even when no
//! lane is active, and so reads through null pointers and past the ends of arrays.

use rustc_hash::FxHashSet;
use vulclan_ir::ops::AtomicOp;
use vulclan_ir::{Builder, Function, Instruction, Op, Value};

use crate::util::opaque_zero;

/// Skips the loads whose results are in `guarded`. It changes no edge.
pub fn vary_load_addresses(func: &mut Function, guarded: &FxHashSet<Value>) -> bool {
    let is_load = |inst: &Instruction| {
        (inst.op == Op::LoadGlobal && !guarded.contains(&inst.result()))
            || (inst.op == Op::GlobalAtomic && inst.atomic_op() == Some(AtomicOp::Load))
    };
    // Every lane runs the entry block.
    if !func.reachable_blocks()[1..].iter().any(|&block| func.body(block).any(is_load)) {
        return false;
    }
    // This zero is computed at the entry, where all lanes are active. Under `if (lane == 0)` the driver could fold it.
    let zero = Builder::at_start(func, Function::ENTRY, |b| {
        b.u2u(64, b.iand(b.load_subgroup_invocation(), opaque_zero(b, 32)))
    });
    func.rewrite(|b, inst| {
        (is_load(inst) && b.block() != Function::ENTRY).then(|| {
            let mut args = inst.args.clone();
            args[0] = b.iadd(args[0], zero);
            b.emit_like(inst, &args)
        })
    })
}
