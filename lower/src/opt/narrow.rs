//! Computes in 32 bits what range analysis shows to need no more, and drops the sign where a number cannot be negative.
//!
//! `size_t` makes most indices 64 bits wide. A GPU takes two to four instructions for such a sum or product, and about a
//! hundred for a division.

use smallvec::smallvec;
use vulclan_ir::analysis::{Cfg, Interval, Ranges};
use vulclan_ir::{Block, Builder, Function, Instruction, Op, SecondaryMap, Type, Value, Values};

use crate::util::edit::reshape_params;

#[derive(Clone, Copy)]
enum Plan {
    /// Another op on the same operands.
    Replace(Op),
    /// An op on the operands' low words, and how a 64-bit result is made of it.
    OnWords(Op, Op),
    /// An unsigned division whose dividend is below 2^31. Every divisor too large for a word gives the same result.
    ClampDivisor,
    /// A remainder whose dividend is not negative, so that the sign of the divisor does not matter.
    DropDivisorSign,
}

/// The function is scalar. With `has_small_ids`, global IDs and sizes are below 2^31.
pub fn narrow_integers(func: &mut Function, has_small_ids: bool) -> bool {
    let cfg = Cfg::new(func);
    let ranges = Ranges::new(func, &cfg, has_small_ids);
    let mut plans = SecondaryMap::<Value, Option<Plan>>::new();
    let mut extensions = SecondaryMap::<Value, Option<Op>>::new();
    for &block in &cfg.order {
        for &param in func[block].params.iter().filter(|&&param| func.ty(param) == Type::I64) {
            extensions[param] = extension_for(ranges.of(param));
        }
        for inst in func.body(block).filter(|inst| inst.op.info().is_alu) {
            plans[inst.result()] = plan(func, &ranges, inst, block);
        }
    }
    // A scaled index is left as it is, since the passes that build addresses look for that form.
    for inst in func.instructions().filter(|inst| inst.op == Op::PtrAdd) {
        if func.producer(inst.args[1]).is_some_and(|offset| offset.op == Op::IShl) {
            plans[inst.args[1]] = None;
        }
    }
    let has_narrowed = func.rewrite(|b, inst| Some(carry_out(b, inst, plans[*inst.results.first()?]?)));
    let has_reshaped = reshape_params(
        func,
        |_, param| extensions[param].map(|_| vec![Type::I32]),
        |b, value, _| smallvec![b.u2u(32, value)],
        |b, words, param| b.alu_to(extensions[param].unwrap_or(Op::U2U), Some(64), &[words[0].into()]),
    );
    has_narrowed || has_reshaped
}

/// The op that makes a value in this range from its low word.
fn extension_for(range: Interval) -> Option<Op> {
    if range.is_within(Interval::UNSIGNED_WORD) {
        Some(Op::U2U)
    } else {
        range.is_within(Interval::SIGNED_WORD).then_some(Op::I2I)
    }
}

fn without_sign(op: Op) -> Op {
    match op {
        Op::IDiv => Op::UDiv,
        Op::IRem | Op::IMod => Op::UMod,
        Op::IShr => Op::UShr,
        Op::ILt => Op::ULt,
        Op::IGe => Op::UGe,
        Op::IMin => Op::UMin,
        Op::IMax => Op::UMax,
        Op::I2I => Op::U2U,
        Op::I2F => Op::U2F,
        other => other,
    }
}

fn plan(func: &Function, ranges: &Ranges, inst: &Instruction, block: Block) -> Option<Plan> {
    let ty = func.ty(inst.args[inst.op.unsized_source()]);
    if !ty.is_int() || ty.is_vector() {
        return None;
    }
    let is_shift = matches!(inst.op, Op::IShl | Op::IShr | Op::UShr);
    let numbers = if is_shift { &inst.args[..1] } else { &inst.args[inst.op.unsized_source()..] };
    let range = |position: usize| ranges.in_block(numbers[position], block);
    let are_within = |limits: Interval| (0..numbers.len()).all(|position| range(position).is_within(limits));
    let are_natural = are_within(Interval { low: 0, high: i64::MAX });
    let op = if are_natural { without_sign(inst.op) } else { inst.op };

    if op == Op::IRem && ty == Type::I32 && range(0).is_non_negative() {
        return Some(Plan::DropDivisorSign);
    }
    let on_words = || {
        let is_unsigned = are_within(Interval::UNSIGNED_WORD);
        let is_signed = are_within(Interval::SIGNED_WORD);
        let extension = extension_for(ranges.of(inst.result()));
        let has_short_count = || func.as_constant(inst.args[1]).is_some_and(|count| count < 32);
        let has_small_dividend = || range(0).is_within(Interval { low: 0, ..Interval::SIGNED_WORD });
        Some(match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::IAnd | Op::IOr | Op::IXor | Op::BCSel => Plan::OnWords(op, extension?),
            Op::IShl if has_short_count() => Plan::OnWords(op, extension?),
            Op::UShr if is_unsigned && has_short_count() => Plan::OnWords(op, Op::U2U),
            Op::IShr if is_signed && has_short_count() => Plan::OnWords(op, Op::I2I),
            Op::UMin | Op::UMax | Op::UDiv | Op::UMod if is_unsigned => Plan::OnWords(op, Op::U2U),
            // Extending the sign keeps the unsigned order too.
            Op::IMin | Op::IMax | Op::UMin | Op::UMax if is_signed => Plan::OnWords(op, Op::I2I),
            Op::IEq | Op::INe | Op::ULt | Op::UGe if is_signed || is_unsigned => Plan::OnWords(op, Op::U2U),
            Op::ILt | Op::IGe if is_signed => Plan::OnWords(op, Op::U2U),
            // A negative divisor is greater than the dividend at either width.
            Op::UDiv | Op::UMod if is_signed && has_small_dividend() => Plan::OnWords(op, Op::U2U),
            Op::UDiv | Op::UMod if has_small_dividend() => Plan::ClampDivisor,
            // The least word over -1 overflows.
            Op::IDiv | Op::IRem if is_signed && range(0).low > Interval::SIGNED_WORD.low => Plan::OnWords(op, Op::I2I),
            Op::I2F | Op::U2F if is_signed && (are_natural || op == Op::I2F) => Plan::OnWords(Op::I2F, Op::U2U),
            Op::U2F if is_unsigned => Plan::OnWords(op, Op::U2U),
            _ => return None,
        })
    };
    // These are the only ops that are cheaper in their unsigned form at the same width.
    let gains =
        matches!(inst.op, Op::IDiv | Op::IRem | Op::IMod) || inst.op == Op::I2I && func.ty(inst.result()) == Type::I64;
    (ty == Type::I64).then(on_words).flatten().or((gains && op != inst.op).then_some(Plan::Replace(op)))
}

fn carry_out(b: &Builder, inst: &Instruction, plan: Plan) -> Value {
    let ty = b.ty(inst.result());
    match plan {
        Plan::Replace(op) => b.emit(op, &inst.args, [0; 3], &[ty])[0],
        Plan::OnWords(op, extension) => {
            let words: Values =
                inst.args.iter().map(|&arg| if b.ty(arg) == Type::I64 { b.u2u(32, arg) } else { arg }).collect();
            if ty != Type::I64 {
                return b.emit(op, &words, [0; 3], &[ty])[0];
            }
            b.alu_to(extension, Some(64), &[b.alu(op, &words).into()])
        }
        Plan::DropDivisorSign => b.umod(inst.args[0], b.iabs(inst.args[1])),
        Plan::ClampDivisor => {
            let divisor = b.u2u(32, b.umin(inst.args[1], u32::MAX));
            b.u2u(64, b.alu(without_sign(inst.op), &[b.u2u(32, inst.args[0]), divisor]))
        }
    }
}
