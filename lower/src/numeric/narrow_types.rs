//! Removes the last values of types that the target lacks, once no arithmetic uses them.

use vulclan_ir::target::Capabilities;
use vulclan_ir::{Function, Op, Type};

use crate::util::edit::retype;

/// Halves become 16-bit integers with the same bits.
pub fn erase_halves(func: &mut Function) {
    let erase = |ty: Type| if ty.lane() == Type::F16 { ty.as_int() } else { ty };
    retype(func, erase, |b, inst, _, _| (inst.op == Op::Bitcast).then(|| b.bitcast(b.ty(inst.result()), inst.args[0])));
}

/// Missing integer types become 32-bit integers whose other bits are clear.
pub fn erase_narrow_integers(func: &mut Function, capabilities: &Capabilities) {
    let is_missing = |ty: Type| ty.is_int() && !capabilities.has_int(ty.bits());
    let erase = |ty: Type| if is_missing(ty) { ty.with_bits(32) } else { ty };
    retype(func, erase, |b, inst, from, to| {
        if !matches!(inst.op, Op::I2I | Op::U2U) || !(is_missing(from) || is_missing(to)) {
            return None;
        }
        let mut value = inst.args[0];
        if inst.op == Op::I2I && is_missing(from) {
            value = b.ishr(b.ishl(value, 32 - from.bits()), 32 - from.bits());
        }
        value = b.alu_to(inst.op, Some(erase(to).bits()), &[value.into()]);
        Some(if is_missing(to) { b.iand(value, to.mask()) } else { value })
    });
}
