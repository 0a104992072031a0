//! Rounds doubles to integers by arithmetic, for a driver whose own instructions send ties toward zero, lose the sign of
//! a zero, and leave the fraction on anything past 2^24.

use vulclan_ir::{Function, Op, Type};

/// The function is scalar.
pub fn mend_double_rounding(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let is_rounding = matches!(inst.op, Op::FRoundEven | Op::FTrunc | Op::FFloor | Op::FCeil);
        let &x = inst.args.first().filter(|&&x| is_rounding && b.ty(x) == Type::F64)?;
        // From 2^52 on a double has no fraction, so adding that much rounds it away.
        let magnitude = b.fabs(x);
        let rounder = 2f64.powi(52);
        let nearest = b.bcsel(b.flt(magnitude, rounder), b.fsub(b.fadd(magnitude, rounder), rounder), magnitude);
        let inward = || b.bcsel(b.flt(magnitude, nearest), b.fsub(nearest, 1.0), nearest);
        let outward = || b.bcsel(b.flt(nearest, magnitude), b.fadd(nearest, 1.0), nearest);
        let rounded = match inst.op {
            Op::FRoundEven => nearest,
            Op::FTrunc => inward(),
            Op::FFloor => b.bcsel(b.flt(x, 0.0), outward(), inward()),
            _ => b.bcsel(b.flt(x, 0.0), inward(), outward()),
        };
        let rounded_bits = b.to_bits(rounded);
        let sign = b.iand(b.to_bits(x), Type::F64.sign_bit());
        Some(b.bitcast(Type::F64, b.ior(rounded_bits, sign)))
    })
}
