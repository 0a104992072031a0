//! Computes 64-bit integers as pairs of words.
//!
//! While the pass runs, a pair stands as a bitcast of a vector of its words. The users look through that, and leave it
//! dead. Only the arguments and the hidden inputs stay whole, until they have their places in the push constants.

use smallvec::smallvec;
use vulclan_ir::{Builder, Function, Instruction, Op, Type, Value};

use super::wide_arithmetic::simplify_wide_ops;
use crate::opt::dead_code::remove_dead_code;
use crate::util::edit::reshape_params;

#[derive(Clone, Copy)]
struct Pair {
    low: Value,
    high: Value,
}

/// The function is scalar. The edges change only for a division.
pub fn split_wide_integers(func: &mut Function) {
    simplify_wide_ops(func);
    reshape_params(
        func,
        |func, param| (func.ty(param) == Type::I64).then(|| vec![Type::I32; 2]),
        |b, value, _| smallvec![b.u2u(32, value), b.u2u(32, b.ushr(value, 32))],
        |b, words, _| Pair { low: words[0], high: words[1] }.whole(b),
    );
    func.rewrite(|b, inst| match inst.results.first() {
        Some(&result) if b.ty(result) == Type::I64 => wide_result(b, inst).map(|pair| pair.whole(b)),
        _ if inst.args.first().is_some_and(|&x| b.ty(x) == Type::I64) => narrow_result(b, inst),
        _ => None,
    });
    remove_dead_code(func);
}

fn narrow_result(b: &Builder, inst: &Instruction) -> Option<Value> {
    let x = Pair::of(b, inst.args[0]);
    let y = Pair::of(b, *inst.args.last()?);
    let is_equal = || b.iand(b.ieq(x.low, y.low), b.ieq(x.high, y.high));
    let is_less = |op| b.ior(b.alu(op, &[x.high, y.high]), b.iand(b.ieq(x.high, y.high), b.ult(x.low, y.low)));
    Some(match inst.op {
        Op::U2U | Op::I2I => x.low,
        Op::IEq => is_equal(),
        Op::INe => b.inot(is_equal()),
        Op::ULt | Op::ILt => is_less(inst.op),
        Op::UGe => b.inot(is_less(Op::ULt)),
        Op::IGe => b.inot(is_less(Op::ILt)),
        _ => return None,
    })
}

fn wide_result(b: &Builder, inst: &Instruction) -> Option<Pair> {
    let op = inst.op;
    let pair = |source: usize| Pair::of(b, inst.args[source]);
    Some(match op {
        Op::LoadPushConstant => {
            let first = inst.slot()? * 2;
            Pair { low: b.load_push_word(first), high: b.load_push_word(first + 1) }
        }
        Op::U2U | Op::I2I if b.ty(inst.args[0]) == Type::I64 => pair(0),
        Op::U2U => Pair { low: inst.args[0], high: b.constant(Type::I32, 0) },
        Op::I2I => Pair { low: inst.args[0], high: b.ishr(inst.args[0], 31) },
        Op::INot => Pair { low: b.inot(pair(0).low), high: b.inot(pair(0).high) },
        Op::IAnd | Op::IOr | Op::IXor => pair(0).zip(pair(1), |x, y| b.alu(op, &[x, y])),
        Op::BCSel => pair(1).zip(pair(2), |x, y| b.bcsel(inst.args[0], x, y)),
        Op::IAdd => {
            let sum = pair(0).zip(pair(1), |x, y| b.iadd(x, y));
            Pair { high: b.iadd(sum.high, b.b2i(32, b.ult(sum.low, pair(1).low))), ..sum }
        }
        Op::ISub => {
            let difference = pair(0).zip(pair(1), |x, y| b.isub(x, y));
            Pair { high: b.isub(difference.high, b.b2i(32, b.ult(pair(0).low, pair(1).low))), ..difference }
        }
        Op::IMul => {
            let x = pair(0);
            let y = pair(1);
            let crossed = b.iadd(b.imul(x.low, y.high), b.imul(x.high, y.low));
            Pair { low: b.imul(x.low, y.low), high: b.iadd(b.umul_high(x.low, y.low), crossed) }
        }
        Op::IShl | Op::IShr | Op::UShr => pair(0).shifted(b, op, inst.args[1]),
        _ => return None,
    })
}

impl Pair {
    fn of(b: &Builder, value: Value) -> Pair {
        let words = b.sources(value, Op::Bitcast).and_then(|[vector]| b.sources(vector, Op::Vec));
        let [low, high] = match (words, b.as_constant(value)) {
            (Some(words), _) => words,
            (_, Some(bits)) => [bits, bits >> 32].map(|word| b.constant(Type::I32, word)),
            _ => [value, b.ushr(value, 32)].map(|part| b.u2u(32, part)),
        };
        Pair { low, high }
    }

    fn whole(self, b: &Builder) -> Value {
        b.bitcast(Type::I64, b.vec(&[self.low, self.high]))
    }

    fn zip(self, other: Pair, combine: impl Fn(Value, Value) -> Value) -> Pair {
        Pair { low: combine(self.low, other.low), high: combine(self.high, other.high) }
    }

    fn shifted(self, b: &Builder, op: Op, count: Value) -> Pair {
        // The shift moves bits out of the `near` word and into the `far` one.
        let is_left = op == Op::IShl;
        let near = if is_left { self.low } else { self.high };
        let far = if is_left { self.high } else { self.low };
        let along = if is_left { Op::IShl } else { Op::UShr };
        let back = if is_left { Op::UShr } else { Op::IShl };
        let shift = |op, word: Value, count: Value| b.alu(op, &[word, count]);
        let word = |bits: u64| b.constant(Type::I32, bits);
        let constant_count = b.as_constant(count);
        let crossing = match constant_count.map(|count| count % 32) {
            Some(0) => word(0),
            Some(count) => shift(back, near, word(32 - count)),
            // Shifts take their count modulo 32, so one shift would be wrong for a count of 0. We use two.
            None => shift(back, shift(back, near, word(1)), b.inot(count)),
        };
        let moved = if constant_count.is_some_and(|count| count % 32 == 0) { near } else { shift(op, near, count) };
        let fill = if op == Op::IShr { b.ishr(near, 31) } else { word(0) };
        let within_word = [moved, b.ior(shift(along, far, count), crossing)];
        let past_word = [fill, moved];
        let [near, far] = match constant_count {
            Some(count) => [within_word, past_word][count as usize / 32 % 2],
            None => [0, 1].map(|side| b.bcsel(b.ieq(b.iand(count, 32), 0), within_word[side], past_word[side])),
        };
        if is_left { Pair { low: near, high: far } } else { Pair { low: far, high: near } }
    }
}
