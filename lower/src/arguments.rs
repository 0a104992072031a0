//! Replaces the kernel's parameters with slots of the argument block.

use vulclan_ir::analysis::split_pointer;
use vulclan_ir::interface::{Argument, ArgumentKind, Input, KernelInterface};
use vulclan_ir::{Builder, Function, Op, Space, Type, Value};

use crate::util::bytes::assemble;
use crate::util::edit::replace_at_entry;

pub fn lower_arguments(func: &mut Function, interface: &KernelInterface) {
    let params = std::mem::take(&mut func[Function::ENTRY].params);
    func.signature.params.clear();
    let argument_of =
        |value: Value| params.iter().position(|&param| param == value).map(|index| &interface.arguments[index]);

    // A struct needs no address while it is only read at fixed places.
    func.rewrite(|b, inst| {
        let parts = (inst.op == Op::Load).then(|| split_pointer(&b.func(), inst.args[0]))?;
        let argument = argument_of(parts.base).filter(|argument| argument.kind == ArgumentKind::Struct)?;
        let ty = b.ty(inst.result());
        let offset = parts.fixed_offset().filter(|offset| offset.saturating_add(ty.bytes()) <= argument.size.into())?;
        Some(read_block(b, u64::from(argument.offset) + offset, ty))
    });
    replace_at_entry(func, &params, |b, param| {
        read_argument(b, argument_of(param).expect("each parameter is an argument"), b.ty(param))
    });
}

fn read_argument(b: &Builder, argument: &Argument, ty: Type) -> Value {
    let offset = u64::from(argument.offset);
    match argument.kind {
        ArgumentKind::Struct => b.int_to_ptr(ty, b.offset(b.load_input(Input::Block), offset)),
        ArgumentKind::Local => {
            // The offset is a multiple of four. Shifting it down and up again shows that to the passes that index
            // words.
            let words = b.u2u(64, b.ushr(read_block(b, offset, Type::I32), 2));
            b.ptr_add(b.constant(ty, Space::LOCAL_BASE), b.ishl(words, 2))
        }
        _ => read_block(b, offset, ty),
    }
}

fn read_block(b: &Builder, offset: u64, ty: Type) -> Value {
    let slots = offset / 8..(offset + ty.bytes()).div_ceil(8);
    let pieces: Vec<_> = slots.map(|slot| (slot * 8, b.load_argument(slot as u32))).collect();
    assemble(b, &pieces, offset, ty)
}
