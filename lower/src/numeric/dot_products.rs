//! Expands the dot products of packed bytes, for a target that lacks them.

use vulclan_ir::{Builder, Function, Op, Value};

/// The function is scalar.
pub fn lower_dot_products(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let (signs, accumulate) = match inst.op {
            Op::SDot4x8 => ([true, true], Op::IAdd),
            Op::SUDot4x8 => ([true, false], Op::IAdd),
            Op::UDot4x8 => ([false, false], Op::IAdd),
            Op::SDot4x8Sat => ([true, true], Op::IAddSat),
            Op::SUDot4x8Sat => ([true, false], Op::IAddSat),
            Op::UDot4x8Sat => ([false, false], Op::UAddSat),
            _ => return None,
        };
        let product = |index| b.imul(byte(b, inst.args[0], index, signs[0]), byte(b, inst.args[1], index, signs[1]));
        let sum = (1..4).fold(product(0), |sum, index| b.iadd(sum, product(index)));
        Some(b.alu(accumulate, &[sum, inst.args[2]]))
    })
}

fn byte(b: &Builder, word: Value, index: u32, is_signed: bool) -> Value {
    if is_signed { b.ishr(b.ishl(word, 24 - index * 8), 24) } else { b.iand(b.ushr(word, index * 8), 0xff) }
}
