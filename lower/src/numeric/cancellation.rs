//! Keeps `x - x` and `x / x` from a compiler that may assume there are no infinities or NaNs, and so take them for 0 and 1.
//!
//! It may find more values equal than we do, but only those that one kind of op makes. So one of each such pair is hidden.

use vulclan_ir::{Builder, Function, Op, Value};

/// The optimiser leaves no more than `-|x|`.
const SIGN_CHANGES: usize = 2;

/// The function is scalar.
pub fn keep_operands_apart(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let (&last, others) = inst.args.split_last()?;
        let is_fused = matches!(inst.op, Op::FMad | Op::FFma);
        if !is_fused && !matches!(inst.op, Op::FAdd | Op::FSub | Op::FDiv) || b.as_constant(last).is_some() {
            return None;
        }
        let made_by = others.iter().filter(|&&other| b.as_constant(other).is_none()).map(|&other| maker(b, other));
        let may_cancel = made_by.chain(is_fused.then_some(Some(Op::FMul))).any(|other| other == maker(b, last));
        may_cancel.then(|| b.alu(inst.op, &[others, &[b.opaque(last)]].concat()))
    })
}

/// The op that gave a value its magnitude. A block's parameter has none.
fn maker(b: &Builder, value: Value) -> Option<Op> {
    let producers = std::iter::successors(b.producer(value), |inst| b.producer(*inst.args.first()?));
    producers.map(|inst| inst.op).take(SIGN_CHANGES + 1).find(|op| !matches!(op, Op::FNeg | Op::FAbs))
}
