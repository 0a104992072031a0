//! Expands the atomics on floats that the target lacks, into a loop that swaps the bits.

use vulclan_ir::ops::{AtomicOp, Operands, Order, Scope};
use vulclan_ir::{Builder, Edge, Function, Instruction, Space, Target, Terminator, Type, Value};

/// This may run after the pass that widens halves, since it widens them itself where the target needs that.
pub fn lower_float_atomics(func: &mut Function, target: &Target) -> bool {
    func.rewrite(|b, inst| {
        let op = inst.atomic_op().filter(|_| is_expanded(&b.func(), inst, target))?;
        let least_bits = if op == AtomicOp::FAdd && target.capabilities.fp16 { 16 } else { 32 };
        let update = |old| combine(b, op, old, inst.args[1], least_bits);
        Some(match b.ty(inst.args[0]).space()? {
            Space::Private => unshared(b, inst, update),
            _ => by_exchange(b, inst, update, inst.scope()?, inst.order()?),
        })
    })
}

pub fn is_expanded(func: &Function, inst: &Instruction, target: &Target) -> bool {
    let Operands::Atomic { pointer, value, atomic_op, .. } = inst.operands() else { return false };
    let ty = func.ty(value);
    let has = &target.capabilities;
    let adds = atomic_op == AtomicOp::FAdd;
    let is_native = match func.ty(pointer).space() {
        Some(Space::Global) => {
            let widths = if adds { has.global_float_add } else { has.global_float_min_max };
            widths.of(ty.bits()) && (ty != Type::F16 || has.fp16)
        }
        Some(Space::Local) => {
            let widths = if adds { has.local_float_add } else { has.local_float_min_max };
            // If the variable is also read as integers, a later pass has to expand the atomic after all. That only
            // works where the expansion needs none of the passes that have run by then.
            let can_expand_later = (ty == Type::F32 || ty == Type::F64 && has.int64_atomics && has.local_int64_atomics)
                && (adds || !target.workarounds.misorders_denormals);
            widths.of(ty.bits()) && can_expand_later
        }
        _ => false,
    };
    atomic_op.is_float() && !is_native
}

fn combine(b: &Builder, op: AtomicOp, old: Value, value: Value, least_bits: u32) -> Value {
    let bits = b.ty(old).bits();
    let operands = [old, value].map(|operand| b.f2f(bits.max(least_bits), operand));
    b.f2f(bits, b.alu(op.combiner().expect("an atomic on floats computes"), &operands))
}

fn unshared(b: &Builder, inst: &Instruction, update: impl Fn(Value) -> Value) -> Value {
    let ty = b.ty(inst.result());
    let align = ty.bytes() as u32;
    let old = b.load(ty, inst.args[0], align, 0);
    b.store(inst.args[0], update(old), align, 0);
    old
}

/// Tries to swap the word that holds the float, until no other work-item has changed it in between.
fn by_exchange(b: &Builder, inst: &Instruction, update: impl Fn(Value) -> Value, scope: Scope, order: Order) -> Value {
    let ty = b.ty(inst.result());
    let word = Type::int(ty.bits().max(32));
    let bytes_before = (ty == Type::F16).then(|| b.iand(b.ptr_to_int(inst.args[0]), 2));
    let pointer = bytes_before.map_or(inst.args[0], |bytes| b.ptr_add(inst.args[0], b.ineg(bytes)));
    let shift = bytes_before.map(|bytes| b.ishl(b.u2u(32, bytes), 3));
    let zero = b.constant(word, 0);
    let first = b.atomic(pointer, zero, zero, AtomicOp::Load, scope, Order::Relaxed);
    let attempt = b.add_block(&[word]);
    let done = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(attempt, &[first])));

    b.switch_to(attempt);
    let expected = b.params(attempt)[0];
    let old_bits = shift.map_or(expected, |shift| b.u2u(16, b.ushr(expected, shift)));
    let old = b.bitcast(ty, old_bits);
    let new_bits = b.to_bits(update(old));
    let wanted = shift.map_or(new_bits, |shift| b.ixor(expected, b.ishl(b.u2u(32, b.ixor(old_bits, new_bits)), shift)));
    let found = b.atomic(pointer, wanted, expected, AtomicOp::CompareExchange, scope, order);
    b.terminate(Terminator::branch(b.ine(found, expected), Edge::new(attempt, &[found]), done));
    b.switch_to(done);
    old
}
