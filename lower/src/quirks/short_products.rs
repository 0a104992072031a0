//! Hides that a value was sign-extended from 16 bits, from a driver that may lose the top half of a product of such.

use vulclan_ir::{Function, Op, Type};

pub fn hide_short_extensions(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let is_extension = inst.op == Op::I2I && b.ty(inst.args[0]) == Type::I16;
        is_extension.then(|| b.opaque(b.i2i(b.ty(inst.result()).bits(), inst.args[0])))
    })
}
