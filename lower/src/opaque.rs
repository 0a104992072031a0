//! Expands `opaque`, which workarounds use to keep a value from the driver's optimiser. It runs after our own has.

use vulclan_ir::interface::Input;
use vulclan_ir::{Function, Op};

/// Mixes in a zero that the driver only learns at the launch.
pub fn expand_opaque(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &value = inst.args.first().filter(|_| inst.op == Op::Opaque)?;
        let zero = b.u2u(b.ty(value).bits(), b.load_input(Input::Zero));
        let bits = match b.as_constant(value) {
            // A driver would take a constant out of a sum again.
            Some(_) => b.ior(b.to_bits(value), zero),
            // A repeated `or` would fold, but a repeated addition does not. So a value that is hidden twice still looks
            // different from the same value hidden once.
            None => b.iadd(b.to_bits(value), zero),
        };
        Some(b.bitcast(b.ty(value), bits))
    })
}
