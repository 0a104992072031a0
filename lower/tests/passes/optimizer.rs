use vulclan_ir::{Assumptions, Module, Op, Target, Type, text};
use vulclan_lower::opt::dead_code::remove_dead_code;
use vulclan_lower::opt::loads::forward_loads;
use vulclan_lower::opt::rounds::simplify_instructions;
use vulclan_lower::pipeline::{Options, lower};

use crate::support::{count, function, kernel, parse, preserves, run};

/// Straight-line integer code that is rich in the constants and the resizes which the identities look for.
pub fn random_arithmetic(seed: u64) -> Module {
    let mut rng = fastrand::Rng::with_seed(seed);
    let takes_integers = |op: &Op| {
        op.info().is_alu && op.info().sources[op.unsized_source()].accepts(Type::I32) && !op.name().contains("2f")
    };
    let mut ops: Vec<Op> = Op::ALL.iter().copied().filter(takes_integers).collect();
    ops.extend([Op::U2U, Op::I2I, Op::IAdd, Op::IShl, Op::UShr, Op::IAnd, Op::BCSel, Op::IMul].repeat(6));
    let widths = [Type::I8, Type::I32, Type::I64];
    let mut body = "%v0: i8 = load %own align=8\n%v1: i32 = load %own align=8\n%v2: i64 = load %own align=8\n%sum3: i64 = iadd %v2, 0:i64\n".to_owned();
    let mut types = widths.to_vec();
    for n in 3..40 {
        let op = ops[rng.usize(..ops.len())];
        let ty = widths[rng.usize(..3)];
        let sources = op.info().sources.iter().map(|class| {
            let ty = class.fixed().unwrap_or(ty);
            let recent: Vec<usize> = (0..n).rev().filter(|&value| types[value] == ty).take(2).collect();
            match rng.choice(recent).filter(|_| rng.u32(..3) > 0) {
                Some(value) => format!("%v{value}"),
                None => format!(
                    "{}:{ty}",
                    rng.choice([0, 1, 2, 5, 8, 31, 32, 33, 1 << 32, ty.sign_bit(), u64::MAX]).unwrap() & ty.mask()
                ),
            }
        });
        let mut sources: Vec<String> = sources.collect();
        if matches!(op, Op::IDiv | Op::UDiv | Op::IRem | Op::IMod | Op::UMod) {
            // What dividing by zero gives is unspecified.
            body += &format!("%d{n}: {ty} = umax {}, 1:{ty}\n", sources[1]);
            sources[1] = format!("%d{n}");
        }
        let sources = sources.join(", ");
        let result = if matches!(op, Op::U2U | Op::I2I) {
            widths[rng.usize(..3)]
        } else {
            op.info().result.fixed().unwrap_or(ty)
        };
        let widen = if result.is_bool() { format!("bcsel %v{n}, 1:i64, 0:i64") } else { format!("u2u %v{n}") };
        body += &format!("%v{n}: {result} = {} {sources}\n%w{n}: i64 = {widen}\n", op.name());
        body += &format!("%m{n}: i64 = imul %sum{n}, 31:i64\n%sum{}: i64 = iadd %m{n}, %w{n}\n", n + 1);
        types.push(result);
    }
    kernel("", "", 8, &(body + "store %own, %sum40 align=8\nreturn"))
}

pub fn edge_words() -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(0);
    (0..64)
        .map(|_| rng.choice([0, 1, u32::MAX, 1 << 31, rng.clone().u32(..), rng.clone().u32(..300)]).unwrap())
        .collect()
}

#[test]
fn identities_hold_on_random_arithmetic() {
    let words = edge_words();
    for seed in 0..1500 {
        preserves(&mut random_arithmetic(seed), 32, &words, |module| {
            let func = function(module);
            while simplify_instructions(func, &Default::default()).changed | remove_dead_code(func) {}
        });
    }
}

#[test]
fn a_load_is_not_forwarded_past_what_may_change_it() {
    let loads_left = |between: &str| {
        let body = format!(
            "%next: ptr.global = ptr_add %own, 4:i64\n%x: i32 = load %own align=4\n{between}\n\
             %y: i32 = load %own align=4\n%sum: i32 = iadd %x, %y\nstore %next, %sum align=4\nreturn"
        );
        let mut module = kernel("", "", 8, &body);
        preserves(&mut module, 1, &[3, 0], |module| forward_loads(function(module), &Default::default()));
        count(&module, Op::Load)
    };
    assert_eq!(loads_left("store %next, 1:i32 align=4"), 1);
    assert_eq!(loads_left("%inside: ptr.global = ptr_add %own, 3:i64\nstore %inside, 1:i8 align=1"), 2);
    assert_eq!(loads_left("store %buffer, 1:i32 align=4"), 2);
    assert_eq!(loads_left("control_barrier modes=2"), 2);
}

const UNOPTIMISED: &str = "
    global @bias constant i32 align=4 = \"05\"
    func @square -> (i32) {
      var $copy i32 align=4
    b0(%x: i32):
      store $copy, %x align=4
      %a: i32 = load $copy align=4
      %b: i32 = load $copy align=4
      %product: i32 = imul %a, %b
      return %product
    }
    func @k {
      var $pair {i32, i32} align=4
      var $other {i32, i32} align=4
    b0(%out: ptr.global):
      copy $pair, %out, 8:i64 align=4 source_align=4
      copy $other, $pair, 8:i64 align=4 source_align=4
      %x: i32 = load $other align=4
      %small: bool = ult %x, 10:i32
      %as_int: i32 = bcsel %small, 1:i32, 0:i32
      %test: bool = ine %as_int, 0:i32
      branch %test, b1, b2(%x)
    b1:
      %squared: i32 = call @square(%x)
      jump b2(%squared)
    b2(%chosen: i32):
      %five: i32 = load @bias align=4
      %eight: i32 = iadd %five, 3:i32
      %result: i32 = imul %chosen, %eight
      store %out, %result align=4
      return
    }
    kernel @k";

#[test]
fn the_pipeline_keeps_the_result_after_every_pass_and_leaves_no_waste() {
    let mut module = parse(UNOPTIMISED);
    let options = Options {
        is_relaxed: false,
        keeps_denormals: true,
        target: &Target::default(),
        libraries: &[],
        maths: &Module::default(),
        optimize: true,
        exact_singles: false,
        assumptions: Assumptions::USUAL,
        verify: true,
    };
    lower(&mut module, &options, &mut |pass, module| assert_eq!(run(module, 1, &[3, 9]), [72, 9], "after {pass}"))
        .unwrap();
    module.kernel = None;
    insta::assert_snapshot!(text::print(&module));
}
