//! Gives each access through a generic pointer a real address space: statically if the pointer's origin shows, and
//! otherwise by testing the tag in its address.

use vulclan_ir::analysis::split_pointer;
use vulclan_ir::{Builder, Function, Instruction, Op, Space, Type, Value, Values};

pub fn infer_address_spaces(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let addresses = match inst.op {
            Op::Load | Op::Store | Op::Atomic | Op::PtrCast => 1,
            Op::Copy => 2,
            _ => return None,
        };
        let (position, specific) =
            (0..addresses).find_map(|position| Some((position, origin(b, inst.args[position])?)))?;
        Some(with_pointer(b, inst, position, specific))
    })
}

/// A generic pointer in the space that it was cast from.
fn origin(b: &Builder, pointer: Value) -> Option<Value> {
    let parts = (b.ty(pointer).space() == Some(Space::Generic)).then(|| split_pointer(&b.func(), pointer))?;
    let [source] = b.sources(parts.base, Op::PtrCast).filter(|&[source]| b.ty(source) != b.ty(pointer))?;
    Some(b.offset(parts.dynamic.iter().rev().fold(source, |pointer, &part| b.ptr_add(pointer, part)), parts.constant))
}

fn with_pointer(b: &Builder, inst: &Instruction, position: usize, pointer: Value) -> Values {
    let mut args = inst.args.clone();
    args[position] = pointer;
    b.emit_like(inst, &args)
}

/// Copies must have been lowered.
pub fn dispatch_generic_accesses(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &pointer = inst.args.first().filter(|_| matches!(inst.op, Op::Load | Op::Store | Op::Atomic))?;
        let address = (b.ty(pointer).space() == Some(Space::Generic)).then(|| b.ptr_to_int(pointer))?;
        let access = |space| with_pointer(b, inst, 0, b.int_to_ptr(Type::pointer(space), address));
        let shared =
            || b.if_else(b.is_in_space(address, Space::Local), || access(Space::Local), || access(Space::Global));
        Some(b.if_else(b.is_in_space(address, Space::Private), || access(Space::Private), shared))
    })
}
