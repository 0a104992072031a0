//! Work-items that part and meet again: each way out of a loop, deep and wide selections, and random kernels.

use vulclan_ir::{Builder, Edge, Flow, Terminator, Type, Value, Values};

use super::{Setting, Test, at};
use crate::generator;
use crate::harness::report::Requirement::{OpenCl, Vulkan};
use crate::trial::{Given, Trial};

const ITEMS: u64 = 256;

/// What each work-item stores, given the array of random words, its own index, and a bound that the compiler cannot know.
type Body = fn(&Builder, Value, Value, Value) -> Value;

pub fn tests(is_thorough: bool) -> Vec<Test> {
    let test = |name: String, body: Body, bound: u32| {
        Test::new(Vulkan, format!("control-flow/{name}"), move |setting| trial(setting, bound, body))
    };
    let mut tests = vec![
        test("loop/exit-at-the-top".into(), counted, 20),
        test("loop/exit-in-the-middle".into(), |b, words, id, bound| search(b, words, id, bound, true), 40),
        test("loop/exit-at-the-bottom".into(), |b, words, id, bound| search(b, words, id, bound, false), 40),
        test("loop/100000-passes".into(), counted, 100_000),
        test("switch/120-cases".into(), |b, words, id, _| switch(b, word(b, words, id), 120), 0),
    ];
    for depth in [8, 40, 120] {
        for (name, nests_in_else) in [("if", false), ("else-if", true)] {
            let body = move |b: &Builder, words, id, _| nest(b, word(b, words, id), depth, nests_in_else);
            tests.push(Test::new(Vulkan, format!("control-flow/{name}/{depth}-deep"), move |setting| {
                trial(setting, 0, body)
            }));
        }
    }
    for index in 0..if is_thorough { 5000 } else { 300 } {
        let make = move |setting: &mut Setting| {
            generator::kernel(setting.rng.u64(..).wrapping_add(index), setting.device.target())
        };
        tests.push(Test::new(OpenCl, format!("random/{index}"), make));
    }
    tests
}

fn trial(setting: &mut Setting, bound: u32, body: impl Fn(&Builder, Value, Value, Value) -> Value) -> Trial {
    let items = if bound > 1000 { 8 } else { ITEMS };
    let arguments = vec![setting.random_words(ITEMS), Given::words(&[0; ITEMS as usize]), Given::int(bound)];
    Trial::generate([items.div_ceil(64), items.min(64)], arguments, |b, params| {
        let id = b.u2u(32, b.load_global_invocation_id(0));
        b.store(at(b, params[1], id, 8), body(b, params[0], id, params[2]), 8, 0);
    })
}

fn word(b: &Builder, words: Value, index: Value) -> Value {
    b.load(Type::I32, at(b, words, b.iand(index, ITEMS - 1), 8), 8, 0)
}

fn counted(b: &Builder, words: Value, id: Value, bound: Value) -> Value {
    let start = b.vec(&[b.constant(Type::I32, 0), id]);
    let passes = b.iadd(bound, b.iand(id, 7));
    let pass = |state| {
        b.vec(&[b.iadd(b.lane(state, 0), 1), b.iadd(b.imul(b.lane(state, 1), 3), word(b, words, b.lane(state, 0)))])
    };
    b.lane(b.while_loop(start, |state| b.ult(b.lane(state, 0), passes), pass), 1)
}

/// The first word, from the work-item's own on, that has two low zeros.
fn search(b: &Builder, words: Value, id: Value, bound: Value, has_more_after_the_exit: bool) -> Value {
    let header = b.add_block(&[Type::I32]);
    let rest = b.add_block(&[]);
    let after = b.add_block(&[]);
    b.terminate(Terminator::jump(Edge::new(header, &[id])));
    b.switch_to(header);
    let index = b.params(header)[0];
    let found = word(b, words, index);
    b.terminate(Terminator::branch(b.ior(b.ieq(b.iand(found, 3), 0), b.uge(b.isub(index, id), bound)), after, rest));
    b.switch_to(rest);
    let step =
        if has_more_after_the_exit { b.iadd(b.iand(word(b, words, found), 1), 1) } else { b.constant(Type::I32, 1) };
    b.terminate(Terminator::jump(Edge::new(header, &[b.iadd(index, step)])));
    b.switch_to(after);
    found
}

/// A division keeps each level from being folded into a select.
fn nest(b: &Builder, x: Value, depth: u32, nests_in_else: bool) -> Value {
    if depth == 0 {
        return x;
    }
    let inner =
        || Values::from_slice(&[b.iadd(b.udiv(nest(b, x, depth - 1, nests_in_else), b.ior(b.ushr(x, 30), 1)), depth)]);
    let stops = b.ieq(b.iand(x, 127), depth);
    let own = || Values::from_slice(&[b.udiv(b.inot(x), b.ior(b.ushr(x, 20), depth))]);
    if nests_in_else {
        b.if_else(stops, own, inner)[0]
    } else {
        b.if_else(b.inot(stops), inner, || Values::from_slice(&[x]))[0]
    }
}

fn switch(b: &Builder, x: Value, cases: u32) -> Value {
    let start = b.block();
    let selector = b.iand(x, 127);
    let after = b.add_block(&[Type::I32]);
    let arm = |case: u32| {
        b.switch_to(b.add_block(&[]));
        b.terminate(Terminator::jump(Edge::new(after, &[b.imul(b.iadd(x, case), case + 3)])));
        Edge::from(b.block())
    };
    let edges = (0..=cases).map(arm).collect();
    let flow = Flow::Switch((1..=cases as usize).map(|case| (case as u64, case)).collect());
    b.switch_to(start);
    b.terminate(Terminator { flow, args: Values::from_slice(&[selector]), edges, merge: None });
    b.switch_to(after);
    b.params(after)[0]
}
