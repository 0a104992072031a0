//! Identities that hold for every input. They only make ops that each target has, at widths already in use.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Instruction, Op, Type, Value, Values};

use super::fold::fold;

const MAX_CHAIN: usize = 16;
const MAX_LOW_WORD_DEPTH: u32 = 10;

/// A simpler value for the instruction's result.
pub fn simplify(b: &Builder, inst: &Instruction) -> Option<Value> {
    let ty = b.ty(*inst.results.first()?);
    match inst.args[..] {
        _ if inst.op == Op::Vec => whole_vector(b, inst),
        _ if !inst.op.info().is_alu => intrinsic(b, inst, ty),
        _ if ty.is_vector() => None,
        [x] => unary(b, inst.op, x, ty),
        [x, y] => binary(b, inst.op, x, y),
        [condition, x, y] if inst.op == Op::BCSel => select(b, condition, x, y),
        _ => None,
    }
    .or_else(|| into_constant_select(b, inst, ty))
}

/// `vec(v.x, v.y)` is `v`.
fn whole_vector(b: &Builder, vec: &Instruction) -> Option<Value> {
    let [source] = b.sources(vec.args[0], Op::Extract)?;
    let is_its_lane = |(&lane, position): (&Value, u32)| {
        b.producer(lane).is_some_and(|inst| inst.lane() == Some(position) && inst.args[0] == source)
    };
    (b.ty(source) == b.ty(vec.result()) && vec.args.iter().zip(0..).all(is_its_lane)).then_some(source)
}

fn intrinsic(b: &Builder, inst: &Instruction, ty: Type) -> Option<Value> {
    let &x = inst.args.first()?;
    let inner = b.producer(x);
    match (inst.op, inner.as_ref().map(|inner| (inner.op, &inner.args[..]))) {
        (Op::PtrAdd, _) if b.as_constant(inst.args[1]) == Some(0) => Some(x),
        (Op::PtrCast | Op::Bitcast, _) if b.ty(x) == ty => Some(x),
        (Op::Extract, Some((Op::Vec, lanes))) => Some(lanes[inst.lane()? as usize]),
        (Op::Extract, Some((Op::Bitcast, &[source]))) if !b.ty(source).is_vector() => {
            Some(b.constant(ty, b.as_constant(source)? >> (inst.lane()? * ty.bits())))
        }
        (Op::Bitcast, Some((Op::Vec, lanes))) if !ty.is_vector() => {
            let width = b.ty(lanes[0]).bits();
            Some(b.constant(
                ty,
                lanes.iter().rev().try_fold(0, |bits: u64, &lane| Some(bits << width | b.as_constant(lane)?))?,
            ))
        }
        (Op::Bitcast, Some((Op::Bitcast, &[source]))) => Some(b.bitcast(ty, source)),
        (Op::PtrToInt, Some((Op::IntToPtr, &[address]))) => Some(address),
        (Op::IntToPtr, Some((Op::PtrToInt, &[pointer]))) | (Op::PtrCast, Some((Op::PtrCast, &[pointer]))) => {
            Some(if b.ty(pointer) == ty { pointer } else { b.ptr_cast(ty, pointer) })
        }
        (Op::PtrAdd, Some((Op::PtrAdd, &[base, first]))) => {
            match b.as_constant(first).zip(b.as_constant(inst.args[1])) {
                Some((first, second)) => Some(b.offset(base, first.wrapping_add(second))),
                None => shorten_chain(b, x, inst.args[1]),
            }
        }
        _ => None,
    }
}

/// Sums the offsets of a pointer that has been moved many times, since analyses follow each pointer back to its base.
fn shorten_chain(b: &Builder, mut pointer: Value, last: Value) -> Option<Value> {
    let mut offsets = [last; MAX_CHAIN];
    for offset in &mut offsets[1..] {
        [pointer, *offset] = b.sources(pointer, Op::PtrAdd)?;
    }
    Some(b.ptr_add(pointer, offsets.into_iter().rev().reduce(|sum, offset| b.iadd(sum, offset))?))
}

/// `f(c ? 1 : 0)` is `c ? f(1) : f(0)`. clang turns every comparison into such an integer, and then tests it again.
fn into_constant_select(b: &Builder, inst: &Instruction, ty: Type) -> Option<Value> {
    let [condition, x, y] = b.sources(*inst.args.first()?, Op::BCSel).filter(|_| inst.op != Op::BCSel)?;
    let with = |choice: Value| {
        fold(b, inst.op, &std::iter::once(choice).chain(inst.args[1..].iter().copied()).collect::<Values>(), ty)
    };
    let if_true = with(x)?;
    let if_false = with(y)?;
    Some(select(b, condition, if_true, if_false).unwrap_or_else(|| b.bcsel(condition, if_true, if_false)))
}

fn select(b: &Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    if let Some(truth) = b.as_constant(condition) {
        return Some(if truth != 0 { x } else { y });
    }
    if let Some([opposite]) = b.sources(condition, Op::INot) {
        return Some(b.bcsel(opposite, y, x));
    }
    match (b.as_constant(x), b.as_constant(y)) {
        _ if x == y => Some(x),
        _ if b.ty(x) != Type::BOOL => None,
        (Some(1), Some(0)) => Some(condition),
        (Some(0), Some(1)) => Some(b.inot(condition)),
        (Some(1), _) => Some(b.ior(condition, y)),
        (_, Some(0)) => Some(b.iand(condition, x)),
        _ => None,
    }
}

fn unary(b: &Builder, op: Op, x: Value, ty: Type) -> Option<Value> {
    if matches!(op, Op::I2I | Op::U2U) {
        return resize(b, op, x, ty.bits());
    }
    let inner = b.producer(x)?;
    let opposite = match (op, inner.op) {
        (Op::INot, Op::INot) | (Op::INeg, Op::INeg) | (Op::FNeg, Op::FNeg) => return Some(inner.args[0]),
        (Op::FAbs, Op::FAbs | Op::FNeg) => return Some(b.fabs(inner.args[0])),
        (Op::INot, Op::IEq) => Op::INe,
        (Op::INot, Op::INe) => Op::IEq,
        (Op::INot, Op::ILt) => Op::IGe,
        (Op::INot, Op::IGe) => Op::ILt,
        (Op::INot, Op::ULt) => Op::UGe,
        (Op::INot, Op::UGe) => Op::ULt,
        _ => return None,
    };
    Some(b.alu(opposite, &inner.args))
}

fn resize(b: &Builder, op: Op, x: Value, to: u32) -> Option<Value> {
    let from = b.ty(x).bits();
    if to <= from && (op == Op::I2I || to == from) {
        return Some(b.u2u(to, x));
    }
    let inner = b.producer(x)?;
    match inner.op {
        Op::I2I | Op::U2U if to < from => Some(b.alu_to(inner.op, Some(to), &[inner.args[0].into()])),
        // A zero-extended value has a clear sign, so either extension of it extends with zeros.
        Op::I2I | Op::U2U if b.ty(inner.args[0]).bits() < from && (inner.op == Op::U2U || op == Op::I2I) => {
            Some(b.alu_to(inner.op, Some(to), &[inner.args[0].into()]))
        }
        // The depth is limited, since each round would otherwise take a long sum further apart, once for each use.
        _ if (from, to) == (64, 32) && is_shallow(b, x, MAX_LOW_WORD_DEPTH) => low_word(b, x),
        _ => None,
    }
}

/// Whether [`low_word`] would go no deeper than this.
fn is_shallow(b: &Builder, x: Value, depth: u32) -> bool {
    use Op::*;
    let Some(inst) = b.producer(x).filter(|inst| matches!(inst.op, IAdd | ISub | IMul | IAnd | IOr | IXor | IShl))
    else {
        return true;
    };
    depth > 0 && inst.args.iter().all(|&source| b.ty(source) != Type::I64 || is_shallow(b, source, depth - 1))
}

/// The low half of 64-bit arithmetic as 32-bit arithmetic, which is what indices computed in `size_t` need.
fn low_word(b: &Builder, x: Value) -> Option<Value> {
    if let Some(bits) = b.as_constant(x) {
        return Some(b.constant(Type::I32, bits));
    }
    let inst = b.producer(x)?;
    let low = |source: usize| low_word(b, inst.args[source]).unwrap_or_else(|| b.u2u(32, inst.args[source]));
    match inst.op {
        Op::I2I | Op::U2U => Some(b.alu_to(inst.op, Some(32), &[inst.args[0].into()])),
        Op::IAdd | Op::ISub | Op::IMul | Op::IAnd | Op::IOr | Op::IXor => Some(b.alu(inst.op, &[low(0), low(1)])),
        Op::IShl => match b.as_constant(inst.args[1])? % 64 {
            32.. => Some(b.constant(Type::I32, 0)),
            count => Some(b.ishl(low(0), count)),
        },
        _ => None,
    }
}

fn binary(b: &Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    match (b.as_constant(x), b.as_constant(y)) {
        (Some(_), None) if op.info().is_commutative => Some(b.alu(op, &[y, x])),
        (Some(0), None) if matches!(op, Op::IShl | Op::IShr | Op::UShr) => Some(x),
        (None, Some(constant)) if b.ty(x).is_float() => float_with_constant(b, op, x, constant),
        (None, Some(constant)) => with_constant(b, op, x, constant),
        (None, None) if x == y => match op {
            Op::IAnd | Op::IOr | Op::IMin | Op::IMax | Op::UMin | Op::UMax => Some(x),
            Op::ISub | Op::IXor => Some(b.constant(b.ty(x), 0)),
            Op::IEq | Op::IGe | Op::UGe => Some(b.constant(Type::BOOL, true)),
            Op::INe | Op::ILt | Op::ULt => Some(b.constant(Type::BOOL, false)),
            _ => None,
        },
        _ => None,
    }
    .or_else(|| on_low_words(b, op, x, y))
}

/// Ops on two zero-extended words, which need no more than 32 bits.
fn on_low_words(b: &Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let word = |value: Value| match b.as_constant(value) {
        Some(bits) => u32::try_from(bits).ok().map(|bits| b.constant(Type::I32, bits)),
        None => b.sources(value, Op::U2U).map(|[word]| word).filter(|&word| b.ty(word) == Type::I32),
    };
    match op {
        _ if b.ty(x) != Type::I64 => None,
        Op::IEq | Op::INe | Op::ULt | Op::UGe => Some(b.alu(op, &[word(x)?, word(y)?])),
        Op::UDiv | Op::UMod | Op::IAnd | Op::UMin | Op::UMax => Some(b.u2u(64, b.alu(op, &[word(x)?, word(y)?]))),
        Op::UShr if b.as_constant(y)? < 32 => Some(b.u2u(64, b.ushr(word(x)?, y))),
        _ => None,
    }
}

fn with_constant(b: &Builder, op: Op, x: Value, constant: u64) -> Option<Value> {
    let ty = b.ty(x);
    let is_shift = matches!(op, Op::IShl | Op::IShr | Op::UShr | Op::URol | Op::URor);
    Some(match (op, constant) {
        (_, count) if is_shift && count >= ty.bits().into() => {
            b.alu_to(op, None, &[x.into(), (count % u64::from(ty.bits())).into()])
        }
        (_, 0) if is_shift => x,
        (Op::IAdd | Op::ISub | Op::IOr | Op::IXor | Op::UMax, 0) | (Op::IMul | Op::IDiv | Op::UDiv, 1) => x,
        (Op::IMul | Op::IAnd | Op::UMin, 0) | (Op::IRem | Op::UMod, 1) => b.constant(ty, 0),
        (Op::ULt | Op::UGe, 0) => b.constant(Type::BOOL, op == Op::UGe),
        (Op::IAnd, ones) if ones == ty.mask() => x,
        (Op::IOr, ones) if ones == ty.mask() => b.constant(ty, ones),
        (Op::IXor, ones) if ones == ty.mask() => b.inot(x),
        (Op::IEq | Op::INe, truth) if ty.is_bool() => {
            if (op == Op::IEq) == (truth == 1) {
                x
            } else {
                b.inot(x)
            }
        }
        (Op::ISub, _) => b.iadd(x, constant.wrapping_neg()),
        (Op::IMul, power) if power.is_power_of_two() => b.ishl(x, power.ilog2()),
        (Op::UDiv, power) if power.is_power_of_two() => b.ushr(x, power.ilog2()),
        (Op::UMod, power) if power.is_power_of_two() => b.iand(x, power - 1),
        (Op::IAdd | Op::IMul | Op::IAnd | Op::IOr | Op::IXor, _) => {
            let [inner, first] = b.sources(x, op)?;
            b.alu(op, &[inner, fold(b, op, &[first, b.constant(ty, constant)], ty)?])
        }
        (Op::IShl | Op::UShr, count) => {
            let [inner, first] = b.sources(x, op)?;
            match count + b.as_constant(first)? % u64::from(ty.bits()) {
                total if total < ty.bits().into() => b.alu_to(op, None, &[inner.into(), total.into()]),
                _ => b.constant(ty, 0),
            }
        }
        _ => return None,
    })
}

fn float_with_constant(b: &Builder, op: Op, x: Value, bits: u64) -> Option<Value> {
    let format = Format(b.ty(x).bits());
    let number = format.decode(bits);
    let is_normal = |number: f64| (format.smallest_normal()..=1.0 / format.smallest_normal()).contains(&number.abs());
    match op {
        Op::FMul | Op::FDiv if number == 1.0 => Some(x),
        Op::FDiv if bits & format.fraction_mask() == 0 && is_normal(number) => Some(b.fmul(x, 1.0 / number)),
        _ => None,
    }
}
