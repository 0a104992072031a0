//! Hides a constant -0 in `fmin` and `fmax`, from a driver that takes it for +0.

use vulclan_ir::{Function, Op, Value, Values};

/// The function is scalar.
pub fn hide_negative_zero_bounds(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let is_negative_zero = |&arg: &Value| b.as_constant(arg) == Some(b.ty(arg).sign_bit());
        let hide = |arg: &Value| if is_negative_zero(arg) { b.opaque(*arg) } else { *arg };
        (matches!(inst.op, Op::FMin | Op::FMax) && inst.args.iter().any(is_negative_zero))
            .then(|| b.alu(inst.op, &inst.args.iter().map(hide).collect::<Values>()))
    })
}
