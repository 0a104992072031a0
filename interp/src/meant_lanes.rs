//! Finds the lanes of a vector access that the source means.
//!
//! clang compiles `p->y` to a load of the whole vector, and `p->y = 1` to a load and a store of the whole vector. The
//! other lanes only pass through, so they count neither as read nor as written.

use rustc_hash::FxHashMap;
use vulclan_ir::ops::Operands;
use vulclan_ir::{Function, Instruction, Op, Value};

/// A bit for each lane.
pub type Lanes = u32;
pub const ALL_LANES: Lanes = u32::MAX;

pub struct MeantLanes<'a> {
    func: &'a Function,
    /// The lanes of each value that something other than a move uses.
    used: FxHashMap<Value, Lanes>,
}

impl<'a> MeantLanes<'a> {
    pub fn new(func: &'a Function) -> MeantLanes<'a> {
        let mut meant = MeantLanes { func, used: FxHashMap::default() };
        for inst in func.instructions().filter(|inst| !matches!(inst.op, Op::Vec | Op::Extract)) {
            let lanes = meant.of_store(inst);
            inst.args.iter().for_each(|&argument| meant.note_use(argument, lanes));
        }
        for block in func.blocks.values() {
            block.terminator.uses().for_each(|value| meant.note_use(value, ALL_LANES));
        }
        meant
    }

    pub fn of_load(&self, inst: &Instruction) -> Lanes {
        let is_vector = inst.op == Op::Load && self.func.ty(inst.result()).lanes() > 1;
        if is_vector { self.used.get(&inst.result()).copied().unwrap_or(0) } else { ALL_LANES }
    }

    /// Leaves out the lanes that are put back where they were loaded from, unless all of them are.
    pub fn of_store(&self, inst: &Instruction) -> Lanes {
        let (Op::Store, &[pointer, stored]) = (inst.op, &inst.args[..]) else { return ALL_LANES };
        let is_put_back = |lane: usize| {
            let (source, source_lane) = self.source_of(stored, lane);
            let is_from_there = |load: &Instruction| load.op == Op::Load && load.args[0] == pointer;
            source_lane == lane && self.func.producer(source).is_some_and(is_from_there)
        };
        let changed = (0..self.func.ty(stored).lanes()).filter(|&lane| !is_put_back(lane));
        match changed.map(|lane| 1 << lane).sum() {
            0 => ALL_LANES,
            lanes => lanes,
        }
    }

    fn note_use(&mut self, value: Value, lanes: Lanes) {
        for lane in each(lanes, self.func.ty(value).lanes()) {
            let (source, source_lane) = self.source_of(value, lane);
            if self.func.ty(source).lanes() > 1 {
                *self.used.entry(source).or_default() |= 1 << source_lane;
            }
        }
    }

    /// Follows a lane back through the ops that only move lanes.
    fn source_of(&self, mut value: Value, mut lane: usize) -> (Value, usize) {
        while let Some(inst) = self.func.producer(value) {
            (value, lane) = match inst.operands() {
                Operands::Extract { vector, lane } => (vector, lane as usize),
                _ if inst.op == Op::Vec => (inst.args[lane], 0),
                _ => break,
            };
        }
        (value, lane)
    }
}

/// The numbers of those of `count` lanes that are in the set.
pub fn each(lanes: Lanes, count: usize) -> impl Iterator<Item = usize> {
    (0..count).filter(move |lane| lanes >> lane & 1 == 1)
}
