//! Evaluates ops on constants, by the op table's meaning, and loads from constant variables.

use vulclan_ir::analysis::split_pointer;
use vulclan_ir::{Builder, Def, Globals, Instruction, Op, Value, Values, little_endian};

pub fn fold_instruction(b: &Builder, inst: &Instruction, globals: &Globals) -> Option<Value> {
    match inst.op {
        Op::Load => fold_load(b, inst, globals),
        _ => fold(b, inst.op, &inst.args, b.ty(*inst.results.first()?)),
    }
}

/// The result of a scalar op, if all its sources are constants.
pub fn fold(b: &Builder, op: Op, args: &[Value], ty: vulclan_ir::Type) -> Option<Value> {
    let mut sources = [0; 3];
    for (source, &arg) in sources.iter_mut().zip(args) {
        *source = b.as_constant(arg)?;
    }
    let bits = match op {
        _ if ty.is_vector() => return None,
        Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::PtrCast => sources[0],
        _ if op.info().is_alu => op.evaluate_one(op.widths(&b.func().types(args), ty), &sources),
        _ => return None,
    };
    Some(b.constant(ty, bits))
}

fn fold_load(b: &Builder, load: &Instruction, globals: &Globals) -> Option<Value> {
    let parts = split_pointer(&b.func(), load.args[0]);
    let ty = b.ty(load.result());
    let Def::Global(global) = b.func().def(parts.base) else { return None };
    let initializer = globals[global].initializer.as_ref()?;
    if initializer.relocations.is_empty() && initializer.bytes.iter().all(|&byte| byte == 0) {
        return Some(b.constant(ty, 0));
    }
    let offset =
        parts.fixed_offset().filter(|offset| offset.saturating_add(ty.bytes()) <= globals[global].ty.size())?;
    if initializer.relocations.iter().any(|pointer| pointer.offset < offset + ty.bytes() && offset < pointer.offset + 8)
    {
        return None;
    }
    let byte = |at: u64| initializer.bytes.get(at as usize).copied().unwrap_or(0);
    let bytes: Vec<u8> = (offset..offset + ty.bytes()).map(byte).collect();
    let lanes = bytes.chunks(ty.lane_bytes() as usize).map(little_endian);
    Some(b.vec(
        &lanes.map(|bits| b.constant(ty.lane(), if ty.is_bool() { bits.min(1) } else { bits })).collect::<Values>(),
    ))
}
