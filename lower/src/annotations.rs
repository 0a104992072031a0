//! Drops the ops that only the interpreter's sanitizer has a use for.

use vulclan_ir::{Function, Op, Replacement};

pub fn drop_annotations(func: &mut Function) -> bool {
    func.rewrite(|_, inst| match inst.op {
        Op::AsyncCopyStart => Some(inst.args[0].into()),
        Op::AsyncCopyEnd | Op::AsyncWait | Op::RequireUniform | Op::RequireSameFences | Op::RequireIndex => {
            Some(Replacement::NOTHING)
        }
        _ => None,
    })
}
