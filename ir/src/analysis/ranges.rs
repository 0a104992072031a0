//! The least and the greatest value that each integer can have, read as signed.
//!
//! An operand is narrowed by the comparisons that guard its use, which is what bounds a loop's counter. A parameter of a
//! loop's header that keeps growing jumps to the limits of 32 and then of 64 bits, so that a few sweeps are enough.

use cranelift_entity::SecondaryMap;

use super::{Cfg, Dominators};
use crate::types::sign_extend;
use crate::{Block, Flow, Function, Instruction, Op, Type, Value};

/// After these, nothing is assumed of any loop.
const MAX_SWEEPS: usize = 8;
/// How many of the nearest comparisons narrow an operand.
const MAX_GUARDS: usize = 8;
/// How deeply conditions that are joined by `and` and `or` are taken apart.
const MAX_CONDITION_DEPTH: u32 = 3;
/// No device has a work-group of more work-items.
const MAX_GROUP_SIZE: i64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const SIGNED_WORD: Interval = Interval { low: i32::MIN as i64, high: i32::MAX as i64 };
    pub const UNSIGNED_WORD: Interval = Interval { low: 0, high: u32::MAX as i64 };

    pub fn whole(ty: Type) -> Interval {
        Interval { low: sign_extend(ty.sign_bit(), ty.bits()), high: (ty.mask() >> 1) as i64 }
    }

    fn up_to(high: i64) -> Interval {
        Interval { low: 0, high }
    }

    pub fn is_within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn is_non_negative(self) -> bool {
        self.low >= 0
    }

    fn join(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// All that `combine` gives, if it is monotonic in each operand and nothing overflows 64 bits.
    fn combine(self, other: Interval, combine: fn(i64, i64) -> Option<i64>) -> Option<Interval> {
        let corner = |x, y| combine(x, y).map(|value| Interval { low: value, high: value });
        let from_low = corner(self.low, other.low)?.join(corner(self.low, other.high)?);
        Some(from_low.join(corner(self.high, other.low)?).join(corner(self.high, other.high)?))
    }

    /// With each end that is past `earlier` moved out to the next limit.
    fn widened(self, earlier: Interval, ty: Type) -> Interval {
        let whole = Interval::whole(ty);
        let low = [earlier.low, 0, Self::SIGNED_WORD.low].into_iter().find(|&limit| limit <= self.low);
        let high = [earlier.high, Self::SIGNED_WORD.high, Self::UNSIGNED_WORD.high]
            .into_iter()
            .find(|&limit| limit >= self.high);
        Interval { low: low.unwrap_or(i64::MIN).max(whole.low), high: high.unwrap_or(i64::MAX).min(whole.high) }
    }
}

/// `lesser + gap <= greater` holds in a block.
#[derive(Clone, Copy)]
struct Guard {
    lesser: Value,
    greater: Value,
    gap: i64,
    is_signed: bool,
    /// The next that holds there too.
    outer: Option<usize>,
}

pub struct Ranges<'f> {
    func: &'f Function,
    has_small_ids: bool,
    known: SecondaryMap<Value, Option<Interval>>,
    guards: Vec<Guard>,
    nearest_guard: SecondaryMap<Block, Option<usize>>,
}

impl<'f> Ranges<'f> {
    /// With `has_small_ids`, global IDs and sizes are below 2^31.
    pub fn new(func: &'f Function, cfg: &Cfg, has_small_ids: bool) -> Ranges<'f> {
        let mut ranges = Ranges {
            func,
            has_small_ids,
            known: SecondaryMap::new(),
            guards: Vec::new(),
            nearest_guard: SecondaryMap::new(),
        };
        ranges.find_guards(cfg);
        if (0..MAX_SWEEPS).all(|_| ranges.sweep(cfg)) {
            for &param in cfg.order.iter().flat_map(|&block| &func[block].params) {
                ranges.known[param] = Some(Interval::whole(func.ty(param)));
            }
            ranges.sweep(cfg);
        }
        ranges
    }

    pub fn of(&self, value: Value) -> Interval {
        let ty = self.func.ty(value);
        match self.func.as_constant(value).map(|bits| sign_extend(bits, ty.bits())) {
            Some(number) => Interval { low: number, high: number },
            None => self.known[value].unwrap_or(Interval::whole(ty)),
        }
    }

    /// What is known of a value where `block` runs.
    pub fn in_block(&self, value: Value, block: Block) -> Interval {
        let everywhere = self.of(value);
        let mut here = everywhere;
        let guards = std::iter::successors(self.nearest_guard[block], |&guard| self.guards[guard].outer);
        for guard in guards.take(MAX_GUARDS).map(|guard| &self.guards[guard]) {
            if guard.lesser == value {
                let bound = self.of(guard.greater);
                if guard.is_signed || bound.is_non_negative() {
                    here.high = here.high.min(bound.high.saturating_sub(guard.gap));
                    here.low = if guard.is_signed { here.low } else { here.low.max(0) };
                }
            } else if guard.greater == value && guard.is_signed {
                here.low = here.low.max(self.of(guard.lesser).low.saturating_add(guard.gap));
            }
        }
        // No value fits where the block never runs.
        if here.low <= here.high { here } else { everywhere }
    }

    fn find_guards(&mut self, cfg: &Cfg) {
        let dominators = Dominators::new(cfg);
        for &block in &cfg.order {
            self.nearest_guard[block] = dominators.parent(block).and_then(|parent| self.nearest_guard[parent]);
            if let [(from, edge)] = cfg.incoming[block][..]
                && self.func[from].terminator.flow == Flow::Branch
            {
                self.add_guards(block, self.func[from].terminator.args[0], edge == 0, MAX_CONDITION_DEPTH);
            }
        }
    }

    fn add_guards(&mut self, block: Block, condition: Value, holds: bool, depth: u32) {
        let func = self.func;
        let Some(inst) = func.producer(condition) else { return };
        match (inst.op, &inst.args[..], holds) {
            (Op::IAnd, &[x, y], true) | (Op::IOr, &[x, y], false) if depth > 0 => {
                self.add_guards(block, x, holds, depth - 1);
                self.add_guards(block, y, holds, depth - 1);
            }
            (Op::ILt | Op::IGe | Op::ULt | Op::UGe, &[x, y], _) => {
                let is_less = matches!(inst.op, Op::ILt | Op::ULt) == holds;
                let [lesser, greater] = if is_less { [x, y] } else { [y, x] };
                let is_signed = matches!(inst.op, Op::ILt | Op::IGe);
                let outer = self.nearest_guard[block].replace(self.guards.len());
                self.guards.push(Guard { lesser, greater, gap: is_less.into(), is_signed, outer });
            }
            _ => {}
        }
    }

    /// Gives whether a loop's parameter grew, so that what follows from it must be found again.
    fn sweep(&mut self, cfg: &Cfg) -> bool {
        let func = self.func;
        let is_integer = |value: Value| func.ty(value).is_int() && !func.ty(value).is_vector();
        let mut has_grown = false;
        for &block in &cfg.order {
            for inst in func.body(block) {
                if let [result] = inst.results[..]
                    && is_integer(result)
                {
                    let whole = Interval::whole(func.ty(result));
                    self.known[result] = self.result_of(inst, block).filter(|found| found.is_within(whole));
                }
            }
            for edge in &func[block].terminator.edges {
                let is_backward = cfg.position[edge.target] <= cfg.position[block];
                for (&param, &arg) in func[edge.target].params.iter().zip(&edge.args).filter(|pair| is_integer(*pair.0))
                {
                    let passed = self.in_block(arg, block);
                    self.known[param] = Some(match self.known[param] {
                        None => passed,
                        Some(earlier) if is_backward && !passed.is_within(earlier) => {
                            has_grown = true;
                            passed.join(earlier).widened(earlier, func.ty(param))
                        }
                        Some(earlier) => passed.join(earlier),
                    });
                }
            }
        }
        has_grown
    }

    /// As if nothing wrapped. The caller drops an interval that does not fit the type.
    fn result_of(&self, inst: &Instruction, block: Block) -> Option<Interval> {
        let source = |position: usize| self.in_block(inst.args[position], block);
        let natural = |position: usize| Some(source(position)).filter(|range| range.is_non_negative());
        let source_type = || self.func.ty(inst.args[0]);
        let count = || Some(self.func.as_constant(inst.args[1])? as u32 % source_type().bits());
        match inst.op {
            Op::IAdd => source(0).combine(source(1), i64::checked_add),
            Op::ISub => source(0).combine(source(1), i64::checked_sub),
            Op::IMul => source(0).combine(source(1), i64::checked_mul),
            Op::IMin => source(0).combine(source(1), |x, y| Some(x.min(y))),
            Op::IMax => source(0).combine(source(1), |x, y| Some(x.max(y))),
            Op::UMax => natural(0)?.combine(natural(1)?, |x, y| Some(x.max(y))),
            Op::IShl => {
                let factor = 1i64.checked_shl(count()?).filter(|&factor| factor > 0)?;
                source(0).combine(Interval { low: factor, high: factor }, i64::checked_mul)
            }
            Op::IShr => {
                let count = count()?;
                Some(Interval { low: source(0).low >> count, high: source(0).high >> count })
            }
            Op::UShr => match natural(0) {
                Some(range) => Some(Interval::up_to(range.high >> count().unwrap_or(0))),
                None => Some(Interval::up_to((source_type().mask() >> count().filter(|&count| count > 0)?) as i64)),
            },
            // What dividing by zero gives is unspecified, so it may as well be in the range.
            Op::IAnd | Op::UMin | Op::UMod => {
                natural(0).into_iter().chain(natural(1)).map(|range| range.high).min().map(Interval::up_to)
            }
            Op::UDiv => Some(Interval::up_to(natural(0)?.high / source(1).low.max(1))),
            Op::IDiv => natural(1).and(natural(0)).map(|range| Interval::up_to(range.high / source(1).low.max(1))),
            Op::IRem => {
                natural(0).map(|range| Interval::up_to(natural(1).map_or(range.high, |by| by.high.min(range.high))))
            }
            Op::IOr | Op::IXor => {
                let highest = natural(0)?.high.max(natural(1)?.high);
                Some(Interval::up_to(i64::MAX >> (highest.leading_zeros() - 1)))
            }
            Op::BCSel => Some(source(1).join(source(2))),
            Op::I2I => Some(source(0)),
            Op::U2U if source_type().bits() >= self.func.ty(inst.result()).bits() => Some(source(0)),
            Op::U2U => natural(0).or(Some(Interval::up_to(source_type().mask() as i64))),
            Op::BitCount | Op::UClz => Some(Interval::up_to(64)),
            Op::LocalId | Op::LocalIndex | Op::SubgroupInvocation | Op::SubgroupId => {
                Some(Interval::up_to(MAX_GROUP_SIZE - 1))
            }
            Op::GroupSize | Op::EnqueuedGroupSize | Op::SubgroupCount | Op::SubgroupSize | Op::SubgroupMaxSize => {
                Some(Interval { low: 1, high: MAX_GROUP_SIZE })
            }
            Op::GlobalId | Op::GroupId | Op::GlobalOffset if self.has_small_ids => {
                Some(Interval::up_to(Interval::SIGNED_WORD.high - 1))
            }
            Op::GlobalSize | Op::GroupCount if self.has_small_ids => Some(Interval { low: 1, ..Interval::SIGNED_WORD }),
            _ => None,
        }
    }
}
