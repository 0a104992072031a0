//! The steps in which the active work-items of a sub-group or a work-group pass values to each other.
//!
//! A result that OpenCL leaves undefined is 0, with no bound on its error, and the sanitizer takes it for uninitialised.

use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Op, Type};

use super::Machine;
use crate::code::{Collective, Slot};
use crate::uncertainty::{Total, UNKNOWN, propagate};

/// The work-items that a ballot has room for.
const BALLOT_BITS: usize = 128;

/// Whose values a work-item's result is made of.
pub enum Inputs<'l> {
    Of(&'l [usize]),
    /// It asks for a work-item that is not there or not active.
    Undefined,
}

impl Machine<'_> {
    /// The work-items in each of the parts within which `step` acts.
    pub fn reach(&self, step: &Collective) -> usize {
        match step.cluster_size {
            _ if step.group == Group::Workgroup => self.width,
            size if step.op == Op::ClusteredReduce => self.subgroup_size.min(size as usize),
            _ => self.subgroup_size,
        }
    }

    /// `members` are the active work-items of one part, and this is for the one at `position`.
    pub fn inputs<'l>(&self, step: &Collective, members: &'l [usize], position: usize) -> Inputs<'l> {
        let lane = members[position];
        let own = &members[position..=position];
        match step.op {
            Op::InclusiveScan => Inputs::Of(&members[..=position]),
            Op::ExclusiveScan => Inputs::Of(&members[..position]),
            Op::BallotBit if self.selector(step, lane) >= self.subgroup_size as u64 => Inputs::Undefined,
            Op::BallotFindLsb | Op::BallotFindMsb if self.ballot(step, lane, self.subgroup_size) == 0 => {
                Inputs::Undefined
            }
            op if op.reads_ballot() => Inputs::Of(own),
            op if op.is_shuffle() || op == Op::WorkgroupBroadcast => {
                let found = self.source(step, members, lane).and_then(|source| members.binary_search(&source).ok());
                found.map_or(Inputs::Undefined, |found| Inputs::Of(&members[found..=found]))
            }
            _ => Inputs::Of(members),
        }
    }

    fn selector(&self, step: &Collective, lane: usize) -> u64 {
        step.selector.map_or(0, |slot| self.get(slot, lane))
    }

    /// The work-item whose value `lane` asks for.
    fn source(&self, step: &Collective, members: &[usize], lane: usize) -> Option<usize> {
        let size = self.reach(step) as u64;
        let own = lane as u64 % size;
        let operand = self.selector(step, lane);
        let agrees = |other: &usize| self.selector(step, *other) == operand;
        // Only a shuffle lets each work-item choose for itself.
        let if_all_agree = |source: u64| members.iter().all(agrees).then_some(source);
        let source = match step.op {
            Op::ReadFirstInvocation => return Some(members[0]),
            Op::ReadInvocation | Op::WorkgroupBroadcast => if_all_agree(operand)?,
            Op::ShuffleXor => own ^ operand,
            Op::ShuffleUp => own.checked_sub(operand)?,
            Op::ShuffleDown => own + operand,
            Op::Rotate => {
                let cluster = if step.cluster_size == 0 { size } else { step.cluster_size.into() };
                if_all_agree(own / cluster * cluster + (own + operand) % cluster).filter(|_| cluster <= size)?
            }
            Op::QuadBroadcast => {
                let mut quad = members.iter().filter(|&other| other / 4 == lane / 4);
                (operand < 4 && quad.all(agrees)).then_some(own / 4 * 4 + operand)?
            }
            Op::QuadSwapHorizontal => own ^ 1,
            Op::QuadSwapVertical => own ^ 2,
            Op::QuadSwapDiagonal => own ^ 3,
            _ => operand,
        };
        (source < size).then(|| lane - own as usize + source as usize)
    }

    /// The bits of a work-item's ballot for the work-items before `end`.
    fn ballot(&self, step: &Collective, lane: usize, end: usize) -> u128 {
        let bits = step.from.iter().rev().fold(0, |bits, &slot| bits << 32 | u128::from(self.get(slot, lane)));
        if end < BALLOT_BITS { bits & ((1 << end) - 1) } else { bits }
    }

    pub fn collective(&mut self, step: &Collective, lanes: &[usize]) {
        let size = self.reach(step);
        for members in lanes.chunk_by(|a, b| a / size == b / size) {
            match step.reduction {
                Some(reduction) => self.scan(step, reduction, members),
                None if step.op.reads_ballot() => self.read_ballots(step, members),
                None if step.op.is_shuffle() || step.op == Op::WorkgroupBroadcast => self.shuffle(step, members),
                None => self.vote(step, members),
            }
        }
    }

    fn is_exact(&self, slots: &[Slot], lane: usize) -> bool {
        slots.iter().all(|&slot| self.error(slot, lane) == 0.0)
    }

    fn leave_undefined(&mut self, slot: Slot, lane: usize) {
        self.set(slot, lane, 0, UNKNOWN);
        self.tracker.iter_mut().for_each(|tracker| tracker.met_other_doubt = true);
    }

    fn shuffle(&mut self, step: &Collective, members: &[usize]) {
        for (position, &lane) in members.iter().enumerate() {
            match self.inputs(step, members, position) {
                Inputs::Of(&[source]) => {
                    let is_sure = self.is_exact(step.selector.as_slice(), lane);
                    let error = if is_sure { self.error(step.from[0], source) } else { UNKNOWN };
                    self.set(step.to[0], lane, self.get(step.from[0], source), error);
                }
                _ => self.leave_undefined(step.to[0], lane),
            }
        }
    }

    fn read_ballots(&mut self, step: &Collective, members: &[usize]) {
        for (position, &lane) in members.iter().enumerate() {
            if let Inputs::Undefined = self.inputs(step, members, position) {
                self.leave_undefined(step.to[0], lane);
                continue;
            }
            let own = lane % self.subgroup_size;
            let whole = self.ballot(step, lane, self.subgroup_size);
            let answer = match step.op {
                Op::BallotBit => (whole.unbounded_shr(self.selector(step, lane) as u32) & 1) as u32,
                Op::BallotCountInclusive => self.ballot(step, lane, own + 1).count_ones(),
                Op::BallotCountExclusive => self.ballot(step, lane, own).count_ones(),
                Op::BallotFindLsb => whole.trailing_zeros(),
                Op::BallotFindMsb => whole.ilog2(),
                _ => whole.count_ones(),
            };
            let is_sure = self.is_exact(&step.from, lane) && self.is_exact(step.selector.as_slice(), lane);
            self.set(step.to[0], lane, answer.into(), if is_sure { 0.0 } else { UNKNOWN });
        }
    }

    fn vote(&mut self, step: &Collective, members: &[usize]) {
        if step.op == Op::Elect {
            return members.iter().for_each(|&lane| self.set(step.to[0], lane, (lane == members[0]).into(), 0.0));
        }
        let of = |lane: usize| (self.get(step.from[0], lane), self.error(step.from[0], lane));
        let first = of(members[0]);
        let mut ballot = 0u128;
        let mut ayes = 0;
        let mut error = 0.0f64;
        for &lane in members {
            let (bits, doubt) = match step.op {
                Op::VoteIEq => self.compare(Op::IEq, step.ty, of(lane), first),
                Op::VoteFEq => self.compare(Op::FEq, step.ty, of(lane), first),
                _ => of(lane),
            };
            ballot |= u128::from(bits).unbounded_shl((lane % self.subgroup_size) as u32);
            ayes += bits as usize;
            error = error.max(doubt);
        }
        let result = match step.op {
            Op::Ballot => ballot,
            Op::VoteAny => (ayes > 0).into(),
            _ => (ayes == members.len()).into(),
        };
        for (word, &slot) in step.to.iter().enumerate() {
            members.iter().for_each(|&lane| self.set(slot, lane, ((result >> (word * 32)) as u32).into(), error));
        }
    }

    fn scan(&mut self, step: &Collective, reduction: Reduction, members: &[usize]) {
        let Collective { op, ty, .. } = *step;
        let from = step.from[0];
        let to = step.to[0];
        let mut bound = Total::default();
        members
            .iter()
            .for_each(|&lane| bound.add(ty, self.get(from, lane), self.error(from, lane), self.may_flush_doubles()));
        let combine = reduction.op();
        let error = bound.error(combine, ty);
        let mut total = reduction.identity(ty);
        for &lane in members {
            let before = total;
            total = combine.evaluate_one(combine.widths(&[ty], ty), &[total, self.get(from, lane)]);
            self.set(to, lane, if op == Op::ExclusiveScan { before } else { total }, error);
        }
        if matches!(op, Op::Reduce | Op::ClusteredReduce) {
            members.iter().for_each(|&lane| self.set(to, lane, total, error));
        }
    }

    /// Takes and gives bits with the bound on their error.
    fn compare(&self, op: Op, ty: Type, a: (u64, f64), b: (u64, f64)) -> (u64, f64) {
        let widths = op.widths(&[ty, ty], Type::BOOL);
        let result = op.evaluate_one(widths, &[a.0, b.0]);
        (result, propagate(op, widths, [a, b, b], false, result, self.may_flush_doubles()))
    }

    fn may_flush_doubles(&self) -> bool {
        self.tracker.as_ref().is_some_and(|tracker| tracker.may_flush_doubles)
    }
}
