//! Hides floating-point zeros from a driver that folds `x * 0`, `x + 0` and `0 - x` whatever `x` is.
//!
//! Every zero is hidden, not only those beside such an op: the driver finds more by unrolling loops and by looking
//! through selects, and it makes them from integers that it knows.

use vulclan_ir::interface::Input;
use vulclan_ir::{Builder, Function, Op, Value};

use crate::util::edit::{replace_at_entry, used_values};

fn unknown_zero(b: &Builder, bits: u32) -> Value {
    b.u2u(bits, b.load_input(Input::Zero.index()))
}

pub fn hide_float_zeros(func: &mut Function) {
    let is_zero = |value| {
        func.ty(value).is_float() && func.as_constant(value).is_some_and(|bits| bits & !func.ty(value).sign_bit() == 0)
    };
    let zeros = used_values(func, is_zero);
    replace_at_entry(func, &zeros, |b, zero| {
        let ty = b.ty(zero);
        b.bitcast(ty, b.ior(unknown_zero(b, ty.bits()), b.as_constant(zero).unwrap_or(0)))
    });
    func.rewrite(|b, inst| {
        let &x = inst.args.first().filter(|_| matches!(inst.op, Op::I2F | Op::U2F))?;
        Some(b.alu_to(inst.op, Some(b.ty(inst.result()).bits()), &[b.ior(x, unknown_zero(b, b.ty(x).bits())).into()]))
    });
}
