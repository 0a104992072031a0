//! Reduces the ops on 64-bit integers to the few that are simple on pairs of words.

use smallvec::smallvec;
use vulclan_ir::{Builder, Flow, Function, Op, Type, Value};

use super::ranges::significant_bits;

const TWO_TO_32: f64 = 4294967296.0;

/// The function is scalar, and has no doubles.
pub fn simplify_wide_ops(func: &mut Function) {
    narrow_switches(func);
    while func.rewrite(|b, inst| {
        let &x = inst.args.first().filter(|_| inst.op.info().is_alu)?;
        let &result = inst.results.first()?;
        let is_wide = b.ty(x) == Type::I64 || b.ty(result) == Type::I64;
        is_wide.then(|| in_one_word(b, inst.op, &inst.args, result).or_else(|| expand(b, inst.op, &inst.args)))?
    }) {}
}

/// Replaces a switch's 64-bit selector with the number of the case that it matches.
fn narrow_switches(func: &mut Function) {
    for block in func.reachable_blocks() {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        if let Flow::Switch(cases) = &mut terminator.flow
            && b.ty(terminator.args[0]) == Type::I64
        {
            let mut chosen = b.constant(Type::I32, 0);
            for (case, number) in cases.iter_mut().zip(1u32..) {
                chosen = b.bcsel(b.ieq(terminator.args[0], case.0), number, chosen);
                case.0 = number.into();
            }
            terminator.args[0] = chosen;
        }
        b.terminate(terminator);
    }
}

fn in_one_word(b: &Builder, op: Op, args: &[Value], result: Value) -> Option<Value> {
    let all_fit = |bits: u32| args.iter().all(|&arg| significant_bits(b, arg) <= bits);
    let fits = match op {
        Op::IAdd | Op::IMul => significant_bits(b, result) <= 32,
        Op::UDiv | Op::UMod | Op::UMin | Op::UMax | Op::IEq | Op::INe | Op::ULt | Op::UGe => all_fit(32),
        Op::IDiv | Op::IMin | Op::IMax | Op::ILt | Op::IGe => all_fit(31),
        Op::U2F | Op::I2F => return all_fit(32).then(|| b.u2f(32, low(b, args[0]))),
        _ => false,
    };
    let narrow = fits.then(|| b.alu(op, &[low(b, args[0]), low(b, args[1])]))?;
    Some(if b.ty(narrow).is_bool() { narrow } else { b.u2u(64, narrow) })
}

fn low(b: &Builder, x: Value) -> Value {
    b.u2u(32, x)
}

fn high(b: &Builder, x: Value) -> Value {
    b.u2u(32, b.ushr(x, 32))
}

fn joined(b: &Builder, low: Value, high: Value) -> Value {
    b.ior(b.u2u(64, low), b.ishl(b.u2u(64, high), 32))
}

fn expand(b: &Builder, op: Op, args: &[Value]) -> Option<Value> {
    let x = args[0];
    let y = *args.last()?;
    let negated_if = |condition, value| b.bcsel(condition, b.ineg(value), value);
    Some(match op {
        Op::INeg => b.isub(0, x),
        Op::IAbs => negated_if(b.ilt(x, 0), x),
        Op::IMin => b.bcsel(b.ilt(x, y), x, y),
        Op::IMax => b.bcsel(b.ilt(x, y), y, x),
        Op::UMin => b.bcsel(b.ult(x, y), x, y),
        Op::UMax => b.bcsel(b.ult(x, y), y, x),
        Op::UMulHigh => high_product(b, x, y),
        Op::IMulHigh => as_signed_product(b, b.umul_high(x, y), x, y),
        Op::IDiv => negated_if(b.ilt(b.ixor(x, y), 0), b.udiv(b.iabs(x), b.iabs(y))),
        Op::UMod => b.isub(x, b.imul(b.udiv(x, y), y)),
        Op::UDiv => {
            let short = || smallvec![b.u2u(64, b.udiv(low(b, x), low(b, y)))];
            b.if_else(b.ieq(high(b, b.ior(x, y)), 0), short, || smallvec![long_quotient(b, x, y)])[0]
        }
        Op::U2F => to_single(b, x),
        Op::I2F => {
            let size = b.u2f(32, b.iabs(x));
            b.bcsel(b.ilt(x, 0), b.fneg(size), size)
        }
        Op::F2U => {
            // Each step is exact.
            let top = b.ftrunc(b.fmul(x, 1.0 / TWO_TO_32));
            joined(b, b.f2u(32, b.fsub(x, b.fmul(top, TWO_TO_32))), b.f2u(32, top))
        }
        Op::F2I => negated_if(b.flt(x, 0.0), b.f2u(64, b.fabs(x))),
        _ => return None,
    })
}

/// The top half of a product, from the products of halves, none of whose sums can overflow.
pub fn high_product(b: &Builder, x: Value, y: Value) -> Value {
    let half = b.ty(x).bits() / 2;
    let bottom = |value| b.iand(value, Type::int(half).mask());
    let top = |value| b.ushr(value, half);
    let first = b.iadd(b.imul(top(x), bottom(y)), top(b.imul(bottom(x), bottom(y))));
    let second = b.iadd(b.imul(bottom(x), top(y)), bottom(first));
    b.iadd(b.iadd(b.imul(top(x), top(y)), top(first)), top(second))
}

/// Mends the top half of an unsigned product, in which a negative factor has counted as too large by its whole range.
pub fn as_signed_product(b: &Builder, unsigned: Value, x: Value, y: Value) -> Value {
    let if_negative = |factor, other| b.iand(b.ishr(factor, b.ty(x).bits() - 1), other);
    b.isub(b.isub(unsigned, if_negative(x, y)), if_negative(y, x))
}

/// Converts only the top 32 bits. They round as the whole number does if their lowest bit is made sticky.
fn to_single(b: &Builder, x: Value) -> Value {
    let dropped = b.iadd(b.ufind_msb(high(b, x)), 1);
    let kept = b.ushr(x, dropped);
    let sticky = b.b2i(32, b.ine(b.ishl(kept, dropped), x));
    let rounded = b.u2f(32, b.ior(low(b, kept), sticky));
    let scale = b.bitcast(Type::F32, b.ishl(b.iadd(dropped, 127), 23));
    b.fmul(rounded, scale)
}

/// Unsigned 64-bit division. It uses no loop, since some drivers limit the total passes of all loops.
fn long_quotient(b: &Builder, x: Value, y: Value) -> Value {
    // Whether the divisor has one word or two, it is shifted so that we divide by a word whose top bit is set.
    let is_short = b.ieq(high(b, y), 0);
    let high_word_zeros = b.isub(31, b.ufind_msb(high(b, y)));
    let low_word_zeros = b.isub(31, b.ufind_msb(low(b, y)));
    let zeros = b.bcsel(is_short, low_word_zeros, high_word_zeros);
    let scaled = b.ishl(y, zeros);
    let divisor = b.bcsel(is_short, low(b, scaled), high(b, scaled));

    let top = b.udiv(high(b, x), b.bcsel(is_short, low(b, y), 1));
    let rest = joined(b, low(b, x), b.isub(high(b, x), b.imul(top, low(b, y))));
    let word = word_quotient(b, b.bcsel(is_short, b.ishl(rest, zeros), b.ushr(x, 1)), divisor);

    // With only the top of a long divisor, the estimate is right or one too large.
    let estimate = b.ushr(word, b.isub(31, zeros));
    let lower_bound = b.u2u(64, b.isub(b.umax(estimate, 1), 1));
    let remainder = b.isub(x, b.imul(lower_bound, y));
    let settled = b.iadd(lower_bound, b.b2i(64, b.uge(remainder, y)));
    b.bcsel(is_short, joined(b, word, top), settled)
}

/// Long division in two digits of 16 bits. The divisor's top bit is set, and the quotient fits a word.
fn word_quotient(b: &Builder, x: Value, divisor: Value) -> Value {
    let wide_divisor = b.u2u(64, divisor);
    let mut rest = high(b, x);
    let mut quotient = b.constant(Type::I32, 0);
    for next in [b.ushr(low(b, x), 16), b.iand(low(b, x), 0xffff)] {
        // A guess from the leading digits is at most two too large.
        let mut digit = b.umin(b.udiv(rest, b.ushr(divisor, 16)), 0xffff);
        let part = b.ior(b.ishl(b.u2u(64, rest), 16), b.u2u(64, next));
        let mut left = b.isub(part, b.imul(b.u2u(64, digit), wide_divisor));
        for _ in 0..2 {
            let overshoot = b.ishr(left, 63);
            digit = b.iadd(digit, low(b, overshoot));
            left = b.iadd(left, b.iand(overshoot, wide_divisor));
        }
        rest = low(b, left);
        quotient = b.ior(b.ishl(quotient, 16), digit);
    }
    quotient
}
