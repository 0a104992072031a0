//! A double's grain is an exponent such that the double is a multiple of 2 to that power, unless it is not finite.
//!
//! A double with a grain of [`NORMAL`] or more cannot be denormal. Rounding never lowers a grain, so a result's grain
//! follows from its operands' grains, and most results need no test at run time.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use vulclan_ir::{Builder, Instruction, Op, Type, Value};

use super::DOUBLE;

/// The exponent of the least normal double.
pub const NORMAL: i32 = -1022;
const ANY: i32 = NORMAL - 52;
const OF_SINGLES: i32 = -149;
/// A denormal that is added to a constant of at least `2^LARGE` is lost in the rounding.
const LARGE: i32 = -900;
/// A dividend with this grain is at least 2^-510, and so stays normal over a divisor below [`HUGE_DIVISOR`].
const OF_DIVIDENDS: i32 = -510;
pub const HUGE_DIVISOR: i32 = 510;

#[derive(Default)]
pub struct Grains(FxHashMap<Value, i32>);

impl Grains {
    pub fn get(&self, b: &Builder, value: Value) -> i32 {
        match b.as_constant(value) {
            Some(bits) => of_constant(bits),
            None => self.0.get(&value).copied().unwrap_or(ANY),
        }
    }

    pub fn set(&mut self, value: Value, grain: i32) {
        self.0.insert(value, grain);
    }

    /// Notes the grain of the instruction's result.
    pub fn follow(&mut self, b: &Builder, inst: &Instruction) {
        if let Some(grain) = of_result(b, inst, |value| self.get(b, value)) {
            self.set(inst.result(), grain);
        }
    }
}

fn exponent_of(bits: u64) -> i32 {
    ((bits & DOUBLE.infinity()) >> DOUBLE.fraction_bits()) as i32 - DOUBLE.bias()
}

fn of_constant(bits: u64) -> i32 {
    match bits & !DOUBLE.sign_bit() {
        magnitude if magnitude == 0 || magnitude >= DOUBLE.infinity() => 0,
        magnitude => exponent_of(magnitude).max(NORMAL) - 52 + magnitude.trailing_zeros().min(52) as i32,
    }
}

/// The exponent of a large constant among these.
fn large_term(b: &Builder, terms: &[Value]) -> Option<i32> {
    terms.iter().find_map(|&term| b.as_constant(term).map(exponent_of).filter(|&exponent| exponent >= LARGE))
}

pub fn of_result(b: &Builder, inst: &Instruction, grain: impl Fn(Value) -> i32) -> Option<i32> {
    inst.results.first().filter(|&&result| b.ty(result) == Type::F64)?;
    let of = |position: usize| grain(inst.args[position]);
    // If one term is a large constant, then the sum or the other term is about as large. Either way, the sum has no
    // bits far below that constant.
    let from_large_term = |terms: &[Value], bits: i32| large_term(b, terms).map_or(ANY, |exponent| exponent - bits - 2);
    let found = match inst.op {
        Op::FNeg | Op::FAbs => of(0),
        Op::BCSel => of(1).min(of(2)),
        Op::FMin | Op::FMax => of(0).min(of(1)),
        Op::F2F if b.ty(inst.args[0]) != Type::F64 => OF_SINGLES,
        Op::I2F | Op::U2F | Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRoundEven => 0,
        Op::FSqrt => of(0) / 2 - 54,
        Op::FAdd | Op::FSub => of(0).min(of(1)).max(from_large_term(&inst.args, 53)),
        Op::FMul => of(0) + of(1),
        Op::FFma | Op::FMad => (of(0) + of(1)).min(of(2)).max(from_large_term(&inst.args[2..], 106)),
        _ => return None,
    };
    Some(found.clamp(ANY, -NORMAL))
}

/// The operands that need a test, each with the grain that it must have for the device's own result to be right.
pub fn required(b: &Builder, inst: &Instruction, grain: impl Fn(Value) -> i32) -> SmallVec<[(Value, i32); 3]> {
    let factors = |x: Value, y: Value| {
        // The factors' grains must add up to `NORMAL`. A constant's grain is fixed; other factors get half each.
        let share =
            |value: Value| if b.as_constant(value).is_some() { grain(value) } else { grain(value).max(NORMAL / 2) };
        let x_is_firmer = b.as_constant(x).is_some() || b.as_constant(y).is_none() && grain(x) >= grain(y);
        let (firm, other) = if x_is_firmer { (x, y) } else { (y, x) };
        [(firm, share(firm).max(NORMAL)), (other, (NORMAL - share(firm)).max(NORMAL))]
    };
    let mut wanted: SmallVec<[(Value, i32); 3]> = match (inst.op, &inst.args[..]) {
        _ if inst.results.first().is_none_or(|&result| b.ty(result) != Type::F64) => smallvec![],
        (Op::FAdd | Op::FSub, &[x, y]) if large_term(b, &[x, y]).is_none() => smallvec![(x, NORMAL), (y, NORMAL)],
        (Op::FMul, &[x, y]) => factors(x, y).into_iter().collect(),
        (Op::FFma | Op::FMad, &[x, y, z]) if large_term(b, &[z]).is_some() => smallvec![(x, NORMAL), (y, NORMAL)],
        (Op::FFma | Op::FMad, &[x, y, z]) => factors(x, y).into_iter().chain([(z, NORMAL)]).collect(),
        (Op::FDiv, &[x, y]) => smallvec![(x, OF_DIVIDENDS), (y, NORMAL)],
        _ => smallvec![],
    };
    wanted.retain(|&mut (value, least)| grain(value) < least);
    wanted
}
