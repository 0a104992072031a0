//! Hides `x - x` and `x / x` from a compiler that may assume there are no infinities or NaNs, and would fold them to 0
//! and 1.
//!
//! The driver may prove two operands equal where we cannot, but only if the same kind of op computes both. So the last
//! operand is made opaque whenever that is the case.

use vulclan_ir::{Builder, Function, Op, Value};

/// The longest chain of sign changes that the optimiser leaves, which is `-|x|`.
const SIGN_CHANGES: usize = 2;

/// The function is scalar.
pub fn keep_operands_apart(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let (&last, others) = inst.args.split_last()?;
        let is_fused = matches!(inst.op, Op::FMad | Op::FFma);
        if !is_fused && !matches!(inst.op, Op::FAdd | Op::FSub | Op::FDiv) || b.as_constant(last).is_some() {
            return None;
        }
        let other_ops =
            others.iter().filter(|&&other| b.as_constant(other).is_none()).map(|&other| magnitude_op(b, other));
        let may_cancel =
            other_ops.chain(is_fused.then_some(Some(Op::FMul))).any(|other| other == magnitude_op(b, last));
        may_cancel.then(|| b.alu(inst.op, &[others, &[b.opaque(last)]].concat()))
    })
}

/// The op that gave a value its magnitude. A block's parameter has none.
fn magnitude_op(b: &Builder, value: Value) -> Option<Op> {
    let producers = std::iter::successors(b.producer(value), |inst| b.producer(*inst.args.first()?));
    producers.map(|inst| inst.op).take(SIGN_CHANGES + 1).find(|op| !matches!(op, Op::FNeg | Op::FAbs))
}
