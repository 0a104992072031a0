//! Hides floating-point zeros from a driver that folds `x * 0`, `x + 0` and `0 - x` whatever `x` is.
//!
//! The driver also finds zeros by unrolling loops and by looking through selects and memory. So we hide every float
//! constant, except one that is not zero and is used directly in arithmetic with a value that is not constant.

use vulclan_ir::{Builder, Function, Op, Value, Values};

use super::is_zero;

fn is_float_constant(b: &Builder, value: Value) -> bool {
    b.ty(value).is_float() && b.as_constant(value).is_some()
}

/// A double may be made from a pair of words.
fn hide_lanes(b: &Builder, value: Value) -> Value {
    b.vec(&b.lanes(value).into_iter().map(|lane| b.opaque(lane)).collect::<Values>())
}

/// The function is scalar.
pub fn hide_float_zeros(func: &mut Function) {
    func.rewrite(|b, inst| {
        let results = b.func().types(&inst.results);
        let makes_float = matches!(inst.op, Op::I2F | Op::U2F | Op::Bitcast) && results[0].is_float();
        let is_arithmetic =
            inst.op.info().is_alu && inst.op != Op::BCSel && inst.args.iter().any(|&arg| b.as_constant(arg).is_none());
        let must_hide = |arg| makes_float || (is_float_constant(b, arg) && (!is_arithmetic || is_zero(b, arg)));
        let args: Values = inst.args.iter().map(|&arg| if must_hide(arg) { hide_lanes(b, arg) } else { arg }).collect();
        (args != inst.args).then(|| b.emit_like(inst, &args))
    });
    for block in func.reachable_blocks() {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        terminator.uses_mut().filter(|arg| is_float_constant(&b, **arg)).for_each(|arg| *arg = b.opaque(*arg));
        b.terminate(terminator);
    }
}
