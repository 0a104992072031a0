//! Leaves only what WGSL, Metal and HLSL can all say, and say reliably.
//!
//! Their compilers may fuse and reassociate floats, and nothing asks them not to. So a rounded result is hidden from the
//! arithmetic that uses it.

use vulclan_ir::interface::Input;
use vulclan_ir::ops::{AtomicOp, Index, Order};
use vulclan_ir::{Builder, Edge, Function, Instruction, Op, Terminator, Type, Value};

use super::wide_arithmetic::{as_signed_product, high_product};
use crate::memory::place::updated;
use crate::{Error, Result};

/// The function is scalar, and its values are of 32 bits. `is_relaxed` lets floats be reassociated.
pub fn restrict_to_shading_languages(func: &mut Function, is_relaxed: bool) -> Result<()> {
    func.try_rewrite(|b, inst| {
        let refuse = |what: &str| Err(Error::Unsupported(format!("it has {what}, which WGSL cannot express")));
        match inst.atomic_op() {
            _ if inst.op == Op::MemoryBarrier => refuse("a memory fence that is no barrier"),
            _ if inst.order().is_some_and(|order| order != Order::Relaxed) => {
                refuse("an atomic with an order other than memory_order_relaxed")
            }
            Some(op @ (AtomicOp::IMin | AtomicOp::IMax)) => Ok(Some(by_exchange(b, inst, op))),
            _ => Ok(expand(b, inst)),
        }
    })?;
    let rounds = |op| matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMad | Op::FRcp | Op::FSqrt);
    func.rewrite(|b, inst| {
        let is_hidden = !is_relaxed && rounds(inst.op);
        is_hidden.then(|| b.opaque(b.alu(inst.op, &inst.args)))
    });
    Ok(())
}

fn expand(b: &Builder, inst: &Instruction) -> Option<Value> {
    Some(match (inst.op, &inst.args[..]) {
        (Op::UMulHigh, &[x, y]) => high_product(b, x, y),
        (Op::IMulHigh, &[x, y]) => as_signed_product(b, high_product(b, x, y), x, y),
        // HLSL has no such built-in value.
        (Op::DispatchGroupCount, _) => b.u2u(32, b.load_input(Input::GroupCount(inst.dim()? as u8))),
        _ => return None,
    })
}

/// A signed minimum or maximum as a compare-and-swap loop. In these languages the type of the memory fixes an atomic's
/// sign, and our words are unsigned.
fn by_exchange(b: &Builder, inst: &Instruction, op: AtomicOp) -> Value {
    let attempt = b.add_block(&[Type::I32]);
    let done = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(attempt, &[b.constant(Type::I32, 0)])));
    b.switch_to(attempt);
    let guess = b.params(attempt)[0];
    let mut exchange = inst.clone();
    exchange.set(Index::atomic_op, AtomicOp::CompareExchange);
    let seen = b.emit_like(&exchange, &[inst.args[0], updated(b, op, guess, inst.args[1], guess), guess])[0];
    b.terminate(Terminator::branch(b.ieq(seen, guess), done, Edge::new(attempt, &[seen])));
    b.switch_to(done);
    guess
}
