//! Hides the operands of divisions from a driver that takes `0 / x` for 0 and `x / 0` for anything.
//!
//! It finds zeros of its own by unrolling loops, so it may know only the constants that are not zero.

use vulclan_ir::{Function, Op, Value, Values};

use super::is_zero;

/// The function is scalar.
pub fn hide_zeros_in_divisions(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let may_be_zero = |arg: Value| b.as_constant(arg).is_none() || is_zero(b, arg);
        let hide = |&arg: &Value| if may_be_zero(arg) { b.opaque(arg) } else { arg };
        matches!(inst.op, Op::FDiv | Op::FRcp).then(|| b.alu(inst.op, &inst.args.iter().map(hide).collect::<Values>()))
    })
}
