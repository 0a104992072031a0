//! Finds NaNs by their bits, for a target whose compiler may assume that there are none.

use vulclan_ir::float::Format;
use vulclan_ir::{Function, Op, Type};

/// The function is scalar.
pub fn test_nans_by_bits(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let [x, y] = inst.args[..] else { return None };
        let format = Format(32);
        let is_number = |value| b.uge(format.infinity(), b.iand(b.to_bits(value), format.sign_bit() - 1));
        let ordered = |op| b.iand(b.alu(op, &[x, y]), b.iand(is_number(x), is_number(y)));
        Some(match inst.op {
            _ if b.ty(x) != Type::F32 => return None,
            Op::FEq | Op::FLt | Op::FGe => ordered(inst.op),
            Op::FNeu => b.inot(ordered(Op::FEq)),
            Op::FMin | Op::FMax => b.bcsel(is_number(x), b.bcsel(is_number(y), b.alu(inst.op, &[x, y]), x), y),
            _ => return None,
        })
    })
}
