//! Expands `opaque`, which workarounds use to keep a value from the driver's optimiser. It runs after our own has.

use vulclan_ir::interface::Input;
use vulclan_ir::{Function, Op, SecondaryMap, Value};

/// Mixes in a zero that the driver only learns at the launch.
pub fn expand_opaque(func: &mut Function) -> bool {
    let mut is_made_by_or = SecondaryMap::<Value, bool>::new();
    func.rewrite(|b, inst| {
        let &value = inst.args.first().filter(|_| inst.op == Op::Opaque)?;
        let zero = b.u2u(b.ty(value).bits(), b.load_input(Input::Zero));
        if b.as_constant(value) == Some(0) {
            return Some(b.bitcast(b.ty(value), zero));
        }
        // The same op twice in a row would fold, and a value that is hidden twice must differ from one hidden once.
        let op = if is_made_by_or[value] { Op::IXor } else { Op::IOr };
        let expanded = b.bitcast(b.ty(value), b.alu(op, &[b.to_bits(value), zero]));
        is_made_by_or[expanded] = op == Op::IOr;
        Some(expanded)
    })
}
