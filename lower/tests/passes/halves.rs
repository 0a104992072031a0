//! Halves are put back into pairs.

use vulclan_ir::{Op, Type};
use vulclan_lower::numeric::packed_halves::pack_halves;
use vulclan_lower::numeric::vectors::lower_vectors;
use vulclan_lower::opt::rounds::tidy;

use crate::support::{function, kernel, preserves};

#[test]
fn a_vector_that_goes_round_a_loop_stays_in_pairs() {
    let body = "%v: f16x4 = load %own align=8\njump head(0:i32, %v)
        head(%i: i32, %sum: f16x4):\n%more: bool = ult %i, 3:i32\nbranch %more, body, done
        body:\n%product: f16x4 = fmul %sum, %v\n%new: f16x4 = fadd %product, %v\n%next: i32 = iadd %i, 1:i32
        jump head(%next, %new)\ndone:\nstore %own, %sum align=8\nreturn";
    let mut module = kernel("", "", 8, body);
    let results = preserves(&mut module, 1, &[0x4000_3c00, 0x3800_bc00], |module| {
        let func = function(module);
        lower_vectors(func);
        tidy(func, &Default::default());
        assert!(pack_halves(func));
        tidy(func, &Default::default());
    });
    // From 1, 2, -1 and 0.5 it gives 4, 30, 0 and 0.9375.
    assert_eq!(results, [0x4f80_4400, 0x3b80_0000]);
    let func = &*function(&mut module);
    let arithmetic = func.instructions().filter(|inst| matches!(inst.op, Op::FMul | Op::FAdd));
    assert_eq!(arithmetic.map(|inst| func.ty(inst.result())).collect::<Vec<_>>(), [Type::F16.with_lanes(2); 4]);
}
