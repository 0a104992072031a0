//! Shuffles, votes, ballots and clusters, with all of a sub-group active and with only some of it.

use vulclan_ir::float::Format;
use vulclan_ir::ops::{IndexValue, Reduction};
use vulclan_ir::{Builder, Op, Type, Value, Values};

use super::ops::store;
use super::{Setting, Test, at};
use crate::harness::report::Requirement::{OpenCl, Vulkan};
use crate::trial::{Given, Trial};

const GROUPS: u64 = 6;
/// The last sub-group of this is not full on any device.
const GROUP: u64 = 75;
const ITEMS: u64 = GROUPS * GROUP;
/// The most that one work-item stores.
const RESULTS: u64 = 12;
const TYPES: [Type; 5] = [Type::I8, Type::F16, Type::F32, Type::I64, Type::F64];

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    let mut add = |name: String, ty: Type, values: Inputs, results: Box<Results>| {
        let requirement = if ty.bits() >= 32 && name.starts_with("sub") { Vulkan } else { OpenCl };
        tests.push(Test::new(requirement, name, move |setting| trial(ty, values, &*results, setting)));
    };
    for ty in TYPES {
        for op in Op::ALL.iter().copied().filter(|op| op.is_shuffle()) {
            add(format!("subgroups/{}/{ty}", op.name()), ty, Inputs::Any, Box::new(move |item| item.shuffles(op)));
        }
        add(format!("subgroups/vote-equal/{ty}"), ty, Inputs::Alike, Box::new(|item| item.vote_equal()));
    }
    add("subgroups/vote-equal/i32".into(), Type::I32, Inputs::Alike, Box::new(|item| item.vote_equal()));
    add("subgroups/votes".into(), Type::I32, Inputs::Alike, Box::new(|item| item.votes()));
    add("subgroups/ballots".into(), Type::I64, Inputs::Any, Box::new(|item| item.ballots()));
    for (name, reduction) in Reduction::named_values() {
        let types = [Type::I8, Type::I32, Type::I64, Type::F32, Type::F64];
        for ty in types.into_iter().filter(|&ty| reduction.op().info().result.accepts(ty)) {
            let results = Box::new(move |item: &Item| item.clusters(reduction));
            add(format!("subgroups/clustered-{name}/{ty}"), ty, Inputs::Exact, results);
        }
    }
    for ty in TYPES {
        tests.push(Test::new(OpenCl, format!("work-groups/broadcast/{ty}"), move |setting| broadcast(ty, setting)));
    }
    tests
}

type Results = dyn Fn(&Item) -> Values + Sync;

#[derive(Clone, Copy)]
enum Inputs {
    Any,
    /// Floats are ±1 and ±2, whose sums and products are exact in any order.
    Exact,
    /// Many sub-groups have only one value. Floats include both zeros and a NaN.
    Alike,
}

fn input(kind: Inputs, ty: Type, group: u64, setting: &mut Setting) -> u64 {
    let rng = &mut setting.rng;
    let encode = |number: f64| Format(ty.bits()).encode(number);
    let is_odd_one = rng.u32(..16) == 0;
    match (kind, group / 2) {
        (Inputs::Any, _) if ty.is_float() => encode(rng.f64() * 200.0 - 100.0),
        (Inputs::Exact, _) if ty.is_float() => encode([1.0, -1.0, 2.0, -2.0][rng.usize(..4)]),
        (Inputs::Any | Inputs::Exact, _) => rng.u64(..),
        (_, 0) if ty.is_float() => encode(if rng.bool() { 0.0 } else { -0.0 }),
        (_, 1) if ty.is_float() => encode(if is_odd_one { 1.0 } else { f64::NAN }),
        (_, _) if ty.is_float() => encode(if is_odd_one { 1.0 } else { 1.5 }),
        (_, 0) => u64::from(is_odd_one),
        (_, 1) => u64::from(!is_odd_one),
        (_, _) => {
            if is_odd_one {
                ty.sign_bit()
            } else {
                0
            }
        }
    }
}

/// In every other work-group, only the work-items that a random pattern names take part.
fn trial(ty: Type, kind: Inputs, results: &Results, setting: &mut Setting) -> Trial {
    let values: Vec<u64> = (0..ITEMS).map(|item| input(kind, ty, item / GROUP, setting)).collect();
    let patterns: Vec<u64> = (0..GROUPS).map(|group| if group % 2 == 0 { !0 } else { setting.rng.u64(..) }).collect();
    let out = Given::words(&vec![0; (ITEMS * RESULTS) as usize]);
    let arguments = vec![out, Given::words(&values), setting.random_words(ITEMS), Given::words(&patterns)];
    Trial::generate([GROUPS, GROUP], arguments, |b, params| {
        let id = b.load_global_invocation_id(0);
        let group = b.load_workgroup_id(0);
        let loaded = b.load(ty, at(b, params[1], id, 8), 8, 0);
        let item = Item {
            b,
            // A driver may treat the result of float arithmetic otherwise than bits from memory.
            value: if ty.is_float() { b.fmul(loaded, -1.0) } else { loaded },
            own_random: b.load(Type::I32, at(b, params[2], id, 8), 8, 0),
            common_random: b.load(Type::I32, at(b, params[2], group, 8), 8, 0),
            pattern: b.load(Type::I64, at(b, params[3], group, 8), 8, 0),
            own: b.load_subgroup_invocation(),
            size: b.load_subgroup_size(),
        };
        let take_part = || {
            let own = at(b, params[0], id, RESULTS * 8);
            for (word, result) in (0..RESULTS).zip(results(&item)) {
                store(b, b.offset(own, word * 8), result);
            }
            Values::new()
        };
        b.if_else(item.is_active(item.own), take_part, Values::new);
    })
}

struct Item<'b, 'f> {
    b: &'b Builder<'f>,
    value: Value,
    own_random: Value,
    common_random: Value,
    pattern: Value,
    own: Value,
    size: Value,
}

impl Item<'_, '_> {
    fn is_active(&self, item: Value) -> Value {
        let b = self.b;
        b.iand(b.ult(item, self.size), b.ine(b.iand(b.ushr(self.pattern, item), 1), 0))
    }

    /// Each with a constant operand and with one that is known only at run time. An undefined result becomes 0.
    fn shuffles(&self, op: Op) -> Values {
        let Item { b, value, own, .. } = *self;
        let most = b.load_max_subgroup_size();
        let from = |source: Value, result: Value| b.bcsel(self.is_active(source), result, 0);
        let within = |size: Value, item: Value| b.bitfield_select(b.isub(size, 1), item, own);
        let four = b.constant(Type::I32, 4);
        let swap = |mask: u32| from(b.ixor(own, mask), b.emit(op, &[value], [0; 3], &[b.ty(value)])[0]);
        let is_free = matches!(op, Op::Shuffle | Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown);
        let random = b.umod(if is_free { self.own_random } else { self.common_random }, most);
        let mut results = Values::new();
        for operand in [b.constant(Type::I32, 1), b.constant(Type::I32, 3), random] {
            results.push(match op {
                Op::Shuffle => from(operand, b.shuffle(value, operand)),
                Op::ShuffleXor => from(b.ixor(own, operand), b.shuffle_xor(value, operand)),
                Op::ShuffleUp => from(b.isub(own, operand), b.shuffle_up(value, operand)),
                Op::ShuffleDown => from(b.iadd(own, operand), b.shuffle_down(value, operand)),
                Op::ReadInvocation => from(operand, b.read_invocation(value, operand)),
                Op::Rotate => from(within(most, b.iadd(own, operand)), b.rotate(value, operand, 0)),
                Op::QuadBroadcast => {
                    let item = if operand == random { b.iand(random, 3) } else { operand };
                    from(within(four, item), b.quad_broadcast(value, item))
                }
                Op::ReadFirstInvocation => b.read_first_invocation(value),
                Op::QuadSwapHorizontal => swap(1),
                Op::QuadSwapVertical => swap(2),
                _ => swap(3),
            });
            if op == Op::Rotate {
                let rotated = from(within(four, b.iadd(own, operand)), b.rotate(value, operand, 4));
                results.push(b.bcsel(b.uge(most, 4), rotated, 0));
            }
        }
        results
    }

    fn vote_equal(&self) -> Values {
        let Item { b, value, .. } = *self;
        Values::from_slice(&[if b.ty(value).is_float() { b.vote_feq(value) } else { b.vote_ieq(value) }])
    }

    fn votes(&self) -> Values {
        let b = self.b;
        let conditions = [b.ine(self.value, 0), b.constant(Type::BOOL, true), b.constant(Type::BOOL, false)];
        let votes = conditions.into_iter().flat_map(|condition| [b.vote_all(condition), b.vote_any(condition)]);
        votes.chain([b.elect()]).collect()
    }

    fn ballots(&self) -> Values {
        let b = self.b;
        let ballot = b.ballot(Type::BALLOT, b.ilt(self.value, 0));
        // Each work-item has its own, with bits past the sub-group's end. Its own bit makes sure that one is found.
        let own_bit = b.ishl(b.constant(Type::I32, 1), self.own);
        let made_up = b.splat(b.ior(self.own_random, own_bit), 4);
        let item = b.umod(self.own_random, b.load_max_subgroup_size());
        let mut results = b.lanes(ballot);
        results.extend([
            b.ballot_bit_count_reduce(b.ballot(Type::BALLOT, true)),
            b.ballot_bit_count_exclusive(ballot),
            b.ballot_bit_count_reduce(made_up),
            b.ballot_bit_count_inclusive(made_up),
            b.ballot_bit_count_exclusive(made_up),
            b.ballot_find_lsb(made_up),
            b.ballot_find_msb(made_up),
            b.ballot_bitfield_extract(made_up, item),
        ]);
        results
    }

    fn clusters(&self, reduction: Reduction) -> Values {
        [1, 2, 4, 16].into_iter().map(|size| self.b.clustered_reduce(self.value, reduction, size)).collect()
    }
}

fn broadcast(ty: Type, setting: &mut Setting) -> Trial {
    let values: Vec<u64> = (0..ITEMS * 2).map(|_| input(Inputs::Any, ty, 0, setting)).collect();
    Trial::generate([GROUPS, GROUP], vec![Given::words(&values)], |b, params| {
        let own = at(b, params[0], b.load_global_invocation_id(0), 16);
        let items = [b.constant(Type::I32, GROUP - 1), b.imul(b.u2u(32, b.load_workgroup_id(0)), 13)];
        for (place, item) in [own, b.offset(own, 8)].into_iter().zip(items) {
            b.store(place, b.workgroup_broadcast(b.load(ty, place, 8, 0), item), 8, 0);
        }
    })
}
