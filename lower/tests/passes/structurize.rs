use vulclan_ir::analysis::{Cfg, Dominators};
use vulclan_ir::ops::{Scope, modes};
use vulclan_ir::{Builder, Flow, Function, Merge, Module, Op};
use vulclan_lower::barrier_loops::nest_barrier_free_cycles;
use vulclan_lower::structurize::{Policy, structurize};

use crate::support::{count, function, kernel, preserves};

/// Any graph: each block mixes its number into a hash and picks its way on from that, until the fuel runs out.
fn random_graph(seed: u64) -> Module {
    let mut rng = fastrand::Rng::with_seed(seed);
    let blocks = rng.usize(2..14);
    let mut body = "%first: i32 = load %own align=4\njump n0(%first, 40:i32)\n".to_owned();
    for n in 0..blocks {
        let mut edge = || format!("n{}(%h{n}, %f{n})", rng.usize(..blocks));
        let edges = [edge(), edge(), edge()];
        body += &format!(
            "n{n}(%hash{n}: i32, %fuel{n}: i32):\n%m{n}: i32 = imul %hash{n}, 0x9e3779b1:i32\n%h{n}: i32 = iadd %m{n}, {n}:i32\n\
             %f{n}: i32 = isub %fuel{n}, 1:i32\n%spent{n}: bool = ieq %f{n}, 0:i32\nbranch %spent{n}, out{n}, on{n}\n\
             out{n}:\nstore %own, %h{n} align=4\nreturn\non{n}:\n%way{n}: i32 = ushr %h{n}, 30:i32\n%odd{n}: bool = ilt %h{n}, 0:i32\n"
        );
        body += &match rng.u32(..5) {
            0 => format!("jump {}\n", edges[0]),
            1 => format!("switch %way{n}, {} [1: 1, 2: 2, 3: 1]\n", edges.join(", ")),
            _ => format!("branch %odd{n}, {}, {}\n", edges[0], edges[1]),
        };
    }
    kernel("", "", 4, &body)
}

/// Each branch opens a construct or closes a loop, each back edge is a latch's, and there is one return.
fn assert_structured(func: &Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let latches: Vec<_> =
        (cfg.order.iter())
            .filter_map(|&block| {
                if let Some(Merge::Loop { latch, .. }) = func[block].terminator.merge { Some(latch) } else { None }
            })
            .collect();
    for &block in &cfg.order {
        let terminator = &func[block].terminator;
        assert!(
            terminator.edges.len() < 2 || terminator.merge.is_some() || latches.contains(&terminator.edges[0].target)
        );
        for target in terminator.successors().filter(|&target| cfg.position[target] <= cfg.position[block]) {
            assert!(latches.contains(&block) && dominators.dominates(target, block) && func[block].insts.is_empty());
        }
    }
    assert_eq!(cfg.order.iter().filter(|&&block| func[block].terminator.flow == Flow::Return).count(), 1);
}

#[test]
fn any_graph_is_structured_with_no_code_duplicated() {
    let words: Vec<u32> = (0..32).collect();
    for seed in 0..400 {
        let mut module = random_graph(seed);
        let multiplies = count(&module, Op::IMul);
        let policy = Policy { flag_loops: seed % 2 == 1, max_depth: None };
        preserves(&mut module, 32, &words, |module| structurize(function(module), policy).unwrap());
        assert_structured(function(&mut module));
        assert_eq!(count(&module, Op::IMul), multiplies);
    }
}

#[test]
fn nesting_the_cycles_that_pass_no_barrier_keeps_the_result() {
    let mut changed = 0;
    for seed in 0..400 {
        let mut module = random_graph(seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let func = function(&mut module);
        for block in func.reachable_blocks().into_iter().filter(|_| rng.u32(..5) == 0) {
            Builder::at_end(func, block).control_barrier(modes::LOCAL, Scope::Workgroup);
        }
        // A work-item that is alone may pass any barriers.
        preserves(&mut module, 1, &[seed as u32], |module| {
            changed += u32::from(nest_barrier_free_cycles(function(module)))
        });
    }
    assert!(changed > 40, "{changed}");
}

#[test]
fn a_long_chain_of_early_returns_stays_shallow() {
    let link = |n: u32| {
        format!(
            "n{n}:\n%is{n}: bool = ieq %x, {n}:i32\nbranch %is{n}, out{n}, n{}\nout{n}:\nstore %own, {}:i32 align=4\nreturn\n",
            n + 1,
            n * 3
        )
    };
    let body = format!("%x: i32 = load %own align=4\njump n0\n{}n500:\nreturn", (0..500).map(link).collect::<String>());
    let policy = Policy { flag_loops: false, max_depth: Some(16) };
    let results = preserves(&mut kernel("", "", 4, &body), 4, &[0, 99, 499, 777], |module| {
        structurize(function(module), policy).unwrap()
    });
    assert_eq!(results, [0, 297, 1497, 777]);
}

#[test]
fn loops_nested_past_the_limit_are_refused() {
    let level = |n: u32| format!("in{n}:\njump in{}\nout{}:\nbranch %again, in{n}, out{n}\n", n + 1, n + 1);
    let body = format!(
        "%again: bool = ieq %id, 9:i64\njump in0\n{}in20:\njump out20\nout0:\nreturn",
        (0..20).map(level).collect::<String>()
    );
    let attempt = |limit| {
        structurize(function(&mut kernel("", "", 4, &body)), Policy { flag_loops: false, max_depth: Some(limit) })
    };
    assert!(attempt(21).is_ok());
    assert!(attempt(20).unwrap_err().to_string().contains("nests 21 deep"));
}

#[test]
fn an_endless_loop_gets_a_merge() {
    let body = "%never: bool = ieq %id, 9:i64\nbranch %never, spin, done\nspin:\njump spin\ndone:\nstore %own, 1:i32 align=4\nreturn";
    let mut module = kernel("", "", 4, body);
    assert_eq!(
        preserves(&mut module, 1, &[0], |module| structurize(function(module), Policy::default()).unwrap()),
        [1]
    );
    assert_structured(function(&mut module));
}
