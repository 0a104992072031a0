//! Compares signed 64-bit integers as unsigned ones, for a driver that gets the answer wrong when one side is a
//! constant and the other was sign-extended. Any comparison may become such a one inside the driver.

use vulclan_ir::{Function, Op, Type};

pub fn avoid_signed_comparisons(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let unsigned = match inst.op {
            Op::ILt => Op::ULt,
            Op::IGe => Op::UGe,
            _ => return None,
        };
        let biased = |source: usize| b.ixor(inst.args[source], Type::I64.sign_bit());
        (b.ty(inst.args[0]) == Type::I64).then(|| b.alu(unsigned, &[biased(0), biased(1)]))
    })
}
