//! Exact division and roots, against the host's, from approximations that are as poor as Vulkan allows.

use vulclan_ir::float::Format;
use vulclan_ir::{Module, Op};
use vulclan_lower::numeric::division::{Policy, refine_division};

use crate::support::{count, function, kernel, run};

const EXACT: Policy = Policy { exact_singles: true, has_flushing_reciprocal: false };

/// Special values, denormals, and fractions that are nearly all zeros or all ones, where rounding is hardest.
fn operand(rng: &mut fastrand::Rng, format: Format) -> u64 {
    let top = 2 * format.bias() as u64 + 1;
    let middle = format.bias() as u64;
    let fields = [0, 1, rng.u64(..60), middle, middle + rng.u64(..60), rng.u64(..top), top - 1, top];
    let few = rng.u64(..4);
    let fractions = [few, !few, rng.u64(..), rng.u64(..) << rng.u32(..52), rng.u64(..) >> rng.u32(..64)];
    let magnitude =
        rng.choice(fields).unwrap() << format.fraction_bits() | rng.choice(fractions).unwrap() & format.fraction_mask();
    magnitude | if rng.u32(..4) == 0 { format.sign_bit() } else { 0 }
}

fn spoil_approximations(module: &mut Module, ulp: i32) {
    function(module).rewrite(|b, inst| {
        let spoiled = || b.bitcast(b.ty(inst.result()), b.iadd(b.to_bits(b.alu(inst.op, &inst.args)), ulp));
        matches!(inst.op, Op::FRcp | Op::FRsq).then(spoiled)
    });
}

fn agrees_with_the_host(bits: u32, expression: &str, most_ulp: u64) {
    const ITEMS: usize = 40_960;
    let format = Format(bits);
    let mut rng = fastrand::Rng::with_seed(bits.into());
    let operands: Vec<u64> = (0..2 * ITEMS).map(|_| operand(&mut rng, format)).collect();
    let words: Vec<u32> = operands.iter().flat_map(|&operand| [operand as u32, (operand >> 32) as u32]).collect();
    let body = format!(
        "%second: ptr.global = ptr_add %own, 8:i64\n%x: f{bits} = load %own align=8\n%y: f{bits} = load %second align=8
        %r: f{bits} = {expression}\nstore %own, %r align=8\nreturn"
    );
    let results = |module: &Module| -> Vec<u64> {
        run(module, ITEMS, &words).chunks(4).map(|words| u64::from(words[0]) | u64::from(words[1]) << 32).collect()
    };
    let original = kernel("", "", 16, &body);
    let expected = results(&original);
    for ulp in [-2, 0, 2] {
        let mut module = original.clone();
        assert!(refine_division(function(&mut module), EXACT));
        spoil_approximations(&mut module, ulp);
        for ((found, &expected), operands) in results(&module).into_iter().zip(&expected).zip(operands.chunks(2)) {
            let are_both_nan = format.decode(found).is_nan() && format.decode(expected).is_nan();
            assert!(
                are_both_nan || found.abs_diff(expected) <= most_ulp,
                "{expression} of {operands:x?} is {expected:x}, not {found:x}"
            );
        }
    }
}

#[test]
fn quotients_are_correctly_rounded() {
    [32, 64].into_iter().for_each(|bits| agrees_with_the_host(bits, "fdiv %x, %y", 0));
}

#[test]
fn roots_are_correctly_rounded() {
    [32, 64].into_iter().for_each(|bits| agrees_with_the_host(bits, "fsqrt %x", 0));
}

#[test]
fn inverse_roots_of_doubles_are_within_one_ulp() {
    agrees_with_the_host(64, "frsq %x", 1);
}

#[test]
fn a_divisor_is_tested_only_at_the_ends_that_it_may_reach() {
    for (dividend, divisor, has_flushing_reciprocal, tests) in [
        ("%x", "fneg %x", false, 2),
        ("%x", "fsqrt %x", false, 0),
        ("%x", "i2f %id", false, 0),
        ("%x", "fadd %x, 1.0:f32", false, 1),
        ("%x", "fneg %x", true, 1),
        ("1.0:f32", "fneg %x", true, 0),
        ("8.0:f32", "fneg %x", true, 1),
    ] {
        let body = format!("%x: f32 = load %own align=4\n%y: f32 = {divisor}\n%r: f32 = fdiv {dividend}, %y\nreturn");
        let mut module = kernel("", "", 4, &body);
        refine_division(function(&mut module), Policy { exact_singles: false, has_flushing_reciprocal });
        assert_eq!(count(&module, Op::FLt), tests, "{dividend} over {divisor}");
    }
}
