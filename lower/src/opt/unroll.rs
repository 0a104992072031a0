//! Unrolls the loops that keep a private array out of registers, those that the source asks for, and short ones, whose
//! accesses can then be joined. It unrolls no others, since drivers compile long code slowly.
//!
//! An array is freed if each of its indices follows from the counters of loops with known trip counts, and those loops
//! are short enough. One call unrolls the outermost such loops, which makes the bounds of inner ones constant.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vulclan_ir::analysis::{LoopForest, LoopId, Node, split_pointer};
use vulclan_ir::ops::Effect;
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Block, Def, Function, Instruction, Op, SecondaryMap, Space, Unroll, Value, Variable};

use super::peel::{Repeat, peel_loops, repeat_bodies};
use super::trips::{Loops, Trips};
use crate::util::variables::{Access, usage};

const MAX_TRIPS: u32 = 256;
/// How far passes are counted to find which copies of a partly unrolled body need their tests.
const MAX_COUNTED_TRIPS: u32 = 4096;
/// A loop is short if a driver would unroll it anyway. Mesa's limits are as many passes, and twice the instructions.
const SHORT_TRIPS: u32 = 32;
const SHORT_INSTRUCTIONS: usize = 400;
const MAX_DEPTH: u32 = 32;
/// Sizes are in units of what one arithmetic op costs a driver to compile.
const NEST_SIZE: u64 = 12_000;
pub const KERNEL_SIZE: u64 = 60_000;
/// A maths function may become thousands of ops. Copying those would cost more than keeping the array in scratch.
const LIBRARY_SIZE: u64 = NEST_SIZE / 4;
const EMULATED_FMA_SIZE: u64 = 300;

/// The loops that must be unrolled for a value to become constant.
type Needs = SmallVec<[LoopId; 4]>;

/// `room` is how much the kernel may still grow. The function is scalar.
pub fn unroll_fully(func: &mut Function, capabilities: &Capabilities, room: &mut u64) -> bool {
    let usage = usage(func);
    let is_wanted = |variable: Variable| usage[variable].is_indexed() && !usage[variable].escapes;
    let has_work = usage.keys().any(is_wanted) || func.blocks.values().any(|block| block.unroll.is_some());
    let Some(loops) = has_work.then(|| Loops::new(func)).flatten() else { return false };
    let mut planner = Planner { loops: &loops, capabilities, needs: FxHashMap::default(), trips: FxHashMap::default() };
    let mut arrays = planner.needs_of_arrays(is_wanted);
    arrays.extend(loops.forest.loops.keys().filter(|&id| planner.is_asked_for(id)).map(|id| Needs::from_slice(&[id])));
    let mut chosen = loop {
        let needed: FxHashSet<LoopId> = arrays.iter().flatten().copied().collect();
        let around = |id: LoopId| std::iter::successors(Some(id), |&id| loops.forest.loops[id].parent);
        let outermost = |id: LoopId| around(id).filter(|id| needed.contains(id)).last();
        let roots = loops.forest.loops.keys().filter(|&id| outermost(id) == Some(id));
        let mut sizes: Vec<_> = roots.map(|id| (id, planner.size(id, &needed, 1))).collect();
        sizes.sort_by_key(|root| root.1);
        let mut total = 0u64;
        let too_large = sizes.iter().skip_while(|&&(_, size)| {
            total = total.saturating_add(size);
            size <= NEST_SIZE && total <= *room
        });
        let dropped: FxHashSet<LoopId> = too_large.map(|root| root.0).collect();
        if dropped.is_empty() {
            break sizes;
        }
        // An array that needs only inner loops gets another chance.
        arrays.retain(|needs| !needs.iter().any(|id| dropped.contains(id)));
    };
    chosen.sort_by_key(|root| root.0.as_u32());
    let mut plans = Vec::new();
    for (id, _) in chosen {
        if let Some(trips) = planner.trips(id).filter(|trips| trips.is_exact) {
            *room = room.saturating_sub(planner.size(id, &FxHashSet::from_iter([id]), 1));
            // The last copy is the one whose test fails.
            plans.push((loops.forest.blocks(Node::Loop(id)), trips.count + 1));
        }
    }
    peel_loops(func, &plans);
    !plans.is_empty()
}

/// Takes the short innermost loops. Those around them may then be short in their turn.
pub fn unroll_short_loops(func: &mut Function, room: &mut u64) -> bool {
    let Some(loops) = Loops::new(func) else { return false };
    let mut plan = |id: LoopId| {
        let is_innermost = loops.forest.loops[id].body.iter().all(|node| matches!(node, Node::Block(_)));
        loops.header(id).filter(|&header| is_innermost && func[header].unroll.is_none())?;
        let trips = loops.trips(id, SHORT_TRIPS).filter(|trips| trips.is_exact)?;
        let instructions = || loops.own_blocks(id).flat_map(|block| func.body(block));
        // Work-items that reach a barrier in different passes would wait at different copies.
        let is_plain = |inst: &Instruction| {
            let info = inst.op.info();
            info.effect != Effect::Synchronizes && !info.is_library && !matches!(inst.op, Op::FDiv | Op::FFma)
        };
        let size = Some(instructions().count() * trips.count as usize).filter(|&size| size <= SHORT_INSTRUCTIONS)?;
        *room = room.checked_sub(size as u64).filter(|_| instructions().all(is_plain))?;
        Some((loops.forest.blocks(Node::Loop(id)), trips.count + 1))
    };
    let plans: Vec<_> = loops.forest.loops.keys().filter_map(&mut plan).collect();
    if !plans.is_empty() {
        peel_loops(func, &plans);
    }
    !plans.is_empty()
}

/// Copies the body of each innermost loop that asks for a number of copies, and marks it not to be unrolled again.
pub fn unroll_partly(func: &mut Function, capabilities: &Capabilities, room: &mut u64) -> bool {
    let has_work = func.blocks.values().any(|block| matches!(block.unroll, Some(Unroll::By(_))));
    let Some(loops) = has_work.then(|| Loops::new(func)).flatten() else { return false };
    let mut planner = Planner { loops: &loops, capabilities, needs: FxHashMap::default(), trips: FxHashMap::default() };
    let mut repeats = Vec::new();
    for id in loops.forest.loops.keys() {
        let Some(Unroll::By(copies @ 2..)) = planner.hint(id) else { continue };
        let blocks = loops.forest.blocks(Node::Loop(id));
        let has_inner = blocks[1..].iter().any(|&block| matches!(func[block].unroll, Some(Unroll::By(_))));
        let size = planner.size(id, &FxHashSet::default(), 1).max(blocks.len() as u64).saturating_mul(copies.into());
        if !has_inner && size <= NEST_SIZE.min(*room) && copies <= MAX_TRIPS {
            *room -= size;
            repeats.push(Repeat { blocks, copies, trips: loops.trips(id, MAX_COUNTED_TRIPS) });
        }
    }
    repeats.iter().for_each(|repeat| func[repeat.blocks[0]].unroll = Some(Unroll::Never));
    repeat_bodies(func, &repeats);
    !repeats.is_empty()
}

struct Planner<'l, 'f> {
    loops: &'l Loops<'f>,
    capabilities: &'l Capabilities,
    needs: FxHashMap<Value, Option<Needs>>,
    trips: FxHashMap<LoopId, Option<Trips>>,
}

impl Planner<'_, '_> {
    /// For each array that unrolling can move to registers, the loops that must be unrolled.
    fn needs_of_arrays(&mut self, is_wanted: impl Fn(Variable) -> bool) -> Vec<Needs> {
        let loops = self.loops;
        let func = self.loops.func;
        let mut arrays = SecondaryMap::<Variable, Option<Needs>>::with_default(Some(Needs::new()));
        for &block in &loops.cfg.order {
            let accesses = func.body(block).filter_map(|inst| Access::of(func, inst));
            for access in accesses.filter(|access| is_wanted(access.variable)) {
                let own = self.needs_of_all(&access.parts.dynamic, MAX_DEPTH);
                let own = own.filter(|needs| needs.iter().all(|&id| loops.holds(id, block) || self.has_one_exit(id)));
                arrays[access.variable] = arrays[access.variable].take().zip(own).map(|(all, own)| union(all, own));
            }
        }
        arrays.values().flatten().cloned().collect()
    }

    fn has_one_exit(&self, id: LoopId) -> bool {
        let blocks = self.loops.forest.blocks(Node::Loop(id));
        let targets = blocks.iter().flat_map(|&block| self.loops.func[block].terminator.successors());
        targets.filter(|&target| !self.loops.holds(id, target)).count() == 1
    }

    fn trips(&mut self, id: LoopId) -> Option<Trips> {
        let may_unroll = self.hint(id) != Some(Unroll::Never);
        *self.trips.entry(id).or_insert_with(|| may_unroll.then(|| self.loops.trips(id, MAX_TRIPS))?)
    }

    fn hint(&self, id: LoopId) -> Option<Unroll> {
        self.loops.func[self.loops.header(id)?].unroll
    }

    /// Whether the source asks for as many copies as the loop has passes.
    fn is_asked_for(&mut self, id: LoopId) -> bool {
        match self.hint(id) {
            Some(Unroll::Fully) => self.trips(id).is_some(),
            Some(Unroll::By(copies)) => self.trips(id).is_some_and(|trips| trips.count <= copies),
            Some(Unroll::Never) | None => false,
        }
    }

    fn needs_of_all(&mut self, values: &[Value], depth: u32) -> Option<Needs> {
        values.iter().try_fold(Needs::new(), |all, &value| Some(union(all, self.needs_of(value, depth)?)))
    }

    fn needs_of(&mut self, value: Value, depth: u32) -> Option<Needs> {
        let func = self.loops.func;
        if let Some(known) = self.needs.get(&value) {
            return known.clone();
        }
        let depth = depth.checked_sub(1)?;
        let needs = match (func.def(value), func.producer(value)) {
            (_, Some(inst)) if inst.op.info().is_alu || inst.op == Op::PtrAdd => self.needs_of_all(&inst.args, depth),
            (_, Some(inst)) if reads_table(func, inst) => self.needs_of_all(&inst.args, depth),
            (Def::Result(_), _) => None,
            (Def::Param(_), _) => self.loops.counter(value).and_then(|counter| {
                let test = self.trips(counter.of)?.test;
                let own = Needs::from_slice(&[counter.of]);
                self.needs.insert(value, Some(own.clone()));
                Some(union(own, self.needs_of_all(&[counter.first, counter.next, test], depth)?))
            }),
            _ => Some(Needs::new()),
        };
        self.needs.insert(value, needs.clone());
        needs
    }

    /// The size of a loop once those that are `needed` are unrolled. An unsure count is at least `outer_trips`.
    fn size(&mut self, id: LoopId, needed: &FxHashSet<LoopId>, outer_trips: u32) -> u64 {
        let trips = self.trips(id).filter(|_| needed.contains(&id) && id != LoopForest::ROOT);
        let copies = trips.map_or(1, |trips| trips.count.max(if trips.is_exact { 1 } else { outer_trips }));
        let loops = self.loops;
        let node_size = |&node: &Node| match node {
            Node::Loop(inner) => self.size(inner, needed, copies.max(outer_trips)),
            Node::Block(block) => self.block_size(block),
        };
        loops.forest.loops[id].body.iter().map(node_size).fold(0, u64::saturating_add).saturating_mul(copies.into())
    }

    fn block_size(&mut self, block: Block) -> u64 {
        let func = self.loops.func;
        let size = |inst: &Instruction| match inst.op.info() {
            _ if inst.results.first().is_some_and(|&result| self.needs_of(result, MAX_DEPTH).is_some()) => 0,
            info if info.is_library => LIBRARY_SIZE,
            _ if inst.op == Op::FFma && !self.capabilities.fused_fma.of(func.ty(inst.result()).bits()) => {
                EMULATED_FMA_SIZE
            }
            info if info.effect == Effect::None => 1,
            _ if Access::of(func, inst).is_some() => 1,
            _ => 30,
        };
        func.body(block).map(size).sum::<u64>() + 1
    }
}

fn reads_table(func: &Function, inst: &Instruction) -> bool {
    inst.op == Op::Load
        && func.ty(inst.args[0]).space() == Some(Space::Constant)
        && matches!(func.def(split_pointer(func, inst.args[0]).base), Def::Global(_))
}

fn union(mut all: Needs, more: Needs) -> Needs {
    for id in more {
        all.extend((!all.contains(&id)).then_some(id));
    }
    all
}
