//! Marks the loads from memory that nothing writes to while the kernel runs. A driver can serve those from its read-only
//! caches, load them once for a whole sub-group, and move them past stores and barriers.

use vulclan_ir::analysis::{Cfg, spread_from};
use vulclan_ir::interface::{ArgumentKind, BufferSource, KernelInterface};
use vulclan_ir::ops::{Index, Order, Scope, access, modes};
use vulclan_ir::usage::Reach;
use vulclan_ir::{Def, Function, Instruction, Op, Space, Value};

/// The parameters are still there. With `are_distinct`, what is written through one is reached through no other.
pub fn mark_read_only_loads(func: &mut Function, interface: &KernelInterface, written: &Reach, are_distinct: bool) {
    // After an acquiring op, the kernel may see data that the host or another launch has written meanwhile.
    let acquires = |inst: &Instruction| {
        let is_wide_barrier =
            inst.scope() == Some(Scope::Device) && inst.modes().is_some_and(|ordered| ordered & modes::GLOBAL != 0);
        inst.op == Op::MemoryBarrier || is_wide_barrier || inst.order().is_some_and(|order| order != Order::Relaxed)
    };
    if written.is_unbounded || func.instructions().any(acquires) {
        return;
    }
    let is_written = |source: BufferSource| written.sources.contains(&source);
    let writes_to_any = interface.buffer_arguments().any(is_written);
    let may_change = |index: u32| {
        let argument = &interface.arguments[index as usize];
        let is_apart = are_distinct || !writes_to_any || argument.kind == ArgumentKind::Struct;
        is_written(BufferSource::Argument(index)) || !is_apart
    };
    let is_pointer = |value: Value| func.ty(value).space().is_some();
    let params = (0..).zip(func.params()).filter(|&(index, _)| may_change(index)).map(|(_, &param)| param);
    let constants = func.values().filter(|&value| matches!(func.def(value), Def::Constant(_)));
    let cfg = Cfg::new(func);
    let changes =
        spread_from(func, &cfg, params.chain(constants).filter(|&value| is_pointer(value)), |inst, follows| {
            let keeps_origin = matches!(inst.op, Op::PtrAdd | Op::PtrCast | Op::BCSel);
            inst.results.iter().any(|&result| is_pointer(result)) && (follows || !keeps_origin)
        });
    for block in cfg.order {
        for id in func[block].insts.clone() {
            let is_plain_load = func[id].op == Op::Load && func[id].access() == Some(0);
            let is_fixed = |pointer: Value| {
                matches!(func.ty(pointer).space(), Some(Space::Global | Space::Constant)) && !changes[pointer]
            };
            if is_plain_load && is_fixed(func[id].args[0]) {
                func[id].set(Index::access, access::READ_ONLY);
            }
        }
    }
}
