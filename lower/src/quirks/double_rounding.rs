//! Rounds doubles to integers on a driver that sends ties toward zero, and loses the sign of a zero result.

use vulclan_ir::{Function, Op, Type};

/// The function is scalar. The output uses the same ops, so this runs once.
pub fn mend_double_rounding(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &x = inst.args.first().filter(|&&x| b.ty(x) == Type::F64)?;
        let rounded = match inst.op {
            Op::FRoundEven => {
                // From 2^52 on a double has no fraction, so adding that much rounds it away.
                let (size, whole) = (b.fabs(x), 2f64.powi(52));
                b.bcsel(b.flt(size, whole), b.fsub(b.fadd(size, whole), whole), size)
            }
            Op::FTrunc | Op::FFloor | Op::FCeil => b.alu(inst.op, &[x]),
            _ => return None,
        };
        let sign = Type::F64.sign_bit();
        Some(b.bitcast(Type::F64, b.ior(b.to_bits(rounded), b.iand(b.to_bits(x), sign))))
    })
}
