//! Flushes the result of `fmin` and `fmax`, for a driver that compares two denormals as zeros and then gives either as
//! it is.

use vulclan_ir::float::Format;
use vulclan_ir::{Function, Op, Type, Value};

use crate::numeric::maths_repairs::flushed;

/// The function is scalar.
pub fn flush_extremes(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let may_be_tiny =
            |&x: &Value| b.as_constant(x).is_none_or(|bits| bits & Format(b.ty(x).bits()).infinity() == 0);
        // Halves always keep their denormals.
        (matches!(inst.op, Op::FMin | Op::FMax)
            && b.ty(inst.result()) != Type::F16
            && inst.args.iter().all(may_be_tiny))
        .then(|| flushed(b, b.alu(inst.op, &inst.args)))
    })
}
