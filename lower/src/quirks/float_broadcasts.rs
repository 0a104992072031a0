//! Puts an integer op ahead of each broadcast, for a driver that crashes if a float op has made the value.

use vulclan_ir::{Function, Op};

pub fn hide_broadcast_values(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        matches!(inst.op, Op::ReadInvocation | Op::ReadFirstInvocation).then(|| {
            let mut args = inst.args.clone();
            args[0] = b.opaque(args[0]);
            b.emit_like(inst, &args)
        })
    })
}
