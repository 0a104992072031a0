//! Leaves only what WGSL, Metal and HLSL can all say, and say reliably.
//!
//! Their compilers may reassociate floats and assume that none is a NaN, and nothing asks them not to. So NaNs are found
//! by their bits, and a rounded result is hidden from the arithmetic that uses it.

use vulclan_ir::float::Format;
use vulclan_ir::ops::{AtomicOp, Order};
use vulclan_ir::{Builder, Edge, Function, Instruction, Op, Terminator, Type, Value};

use super::wide_arithmetic::high_product;
use crate::memory::place::updated;
use crate::quirks::hidden;
use crate::{Error, Result};

/// The function is scalar, and its values are of 32 bits. `is_relaxed` lets floats be reassociated.
pub fn restrict_to_shading_languages(func: &mut Function, is_relaxed: bool) -> Result<()> {
    func.try_rewrite(|b, inst| {
        let refuse = |what: &str| Err(Error::Unsupported(format!("it has {what}, which WGSL cannot express")));
        match inst.index("atomic_op").map(AtomicOp::from_index) {
            _ if inst.op == Op::MemoryBarrier => refuse("a memory fence that is no barrier"),
            _ if inst.index("order").is_some_and(|order| order != Order::Relaxed as u32) => {
                refuse("an atomic with an order other than memory_order_relaxed")
            }
            Some(op @ (AtomicOp::IMin | AtomicOp::IMax)) => Ok(Some(by_exchange(b, inst, op))),
            _ => Ok(arithmetic(b, inst)),
        }
    })?;
    let rounds = |op| matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMad | Op::FRcp | Op::FSqrt);
    func.rewrite(|b, inst| {
        let is_hidden = !is_relaxed && rounds(inst.op);
        is_hidden.then(|| hidden(b, b.alu(inst.op, &inst.args)))
    });
    Ok(())
}

fn arithmetic(b: &Builder, inst: &Instruction) -> Option<Value> {
    let &[x, y] = &inst.args[..] else { return None };
    let format = Format(32);
    let is_number = |value| b.uge(format.infinity(), b.iand(b.to_bits(value), format.sign_bit() - 1));
    let ordered = |op| b.iand(b.alu(op, &[x, y]), b.iand(is_number(x), is_number(y)));
    Some(match inst.op {
        Op::UMulHigh => high_product(b, x, y),
        Op::IMulHigh => b.isub(b.isub(high_product(b, x, y), b.iand(b.ishr(x, 31), y)), b.iand(b.ishr(y, 31), x)),
        Op::FEq | Op::FLt | Op::FGe => ordered(inst.op),
        Op::FNeu => b.inot(ordered(Op::FEq)),
        Op::FMin | Op::FMax => b.bcsel(is_number(x), b.bcsel(is_number(y), b.alu(inst.op, &[x, y]), x), y),
        _ => return None,
    })
}

/// An atomic's word is either signed or unsigned, and ours are unsigned.
fn by_exchange(b: &Builder, inst: &Instruction, op: AtomicOp) -> Value {
    let (attempt, done) = (b.add_block(&[Type::I32]), b.add_block(&[]));
    b.terminate(Terminator::jump(Edge::new(attempt, &[b.constant(Type::I32, 0)])));
    b.switch_to(attempt);
    let (guess, mut indices) = (b.params(attempt)[0], inst.indices);
    indices[0] = AtomicOp::CompareExchange as u32;
    let seen =
        b.emit(inst.op, &[inst.args[0], updated(b, op, guess, inst.args[1], guess), guess], indices, &[Type::I32])[0];
    b.terminate(Terminator::branch(b.ieq(seen, guess), done, Edge::new(attempt, &[seen])));
    b.switch_to(done);
    guess
}
