//! Loads once, ahead of a loop, what each pass would load again. Drivers do this for arithmetic, but cannot tell that a
//! device address is safe to read early.
//!
//! A load in the header runs at least once, so it can simply move. A load in the block after the header moves under a
//! copy of the loop's test.

use rustc_hash::FxHashMap;
use vulclan_ir::analysis::{LoopId, Node};
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Builder, Def, Flow, Function, Inst, Op, SecondaryMap, Terminator, Value, Values};

use super::trips::Loops;
use crate::util::aliasing::{Aliasing, Range, range_of};

const MAX_STORES: usize = 64;
const MAX_DEPTH: u32 = 12;

struct Plan {
    header: Block,
    /// The edges that enter the loop.
    entering: Vec<(Block, usize)>,
    /// What to copy, in order, with whether it needs the test.
    copied: Vec<(Inst, bool)>,
    /// The header's edge that stays in the loop.
    staying: usize,
}

/// Takes loads out of innermost loops.
pub fn hoist_loads(func: &mut Function, aliasing: &Aliasing) -> bool {
    let Some(loops) = Loops::new(func) else { return false };
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &loops.cfg.order {
        let results = func.body(block).flat_map(|inst| &inst.results);
        results.chain(&func[block].params).for_each(|&value| home[value] = Some(block));
    }
    let plans: Vec<Plan> = loops.forest.loops.keys().filter_map(|id| plan(&loops, id, &home, aliasing)).collect();
    let mut replaced = SecondaryMap::new();
    plans.iter().for_each(|plan| hoist(func, plan, &mut replaced));
    func.replace_values(&replaced);
    !plans.is_empty()
}

fn plan(loops: &Loops, id: LoopId, home: &SecondaryMap<Value, Option<Block>>, aliasing: &Aliasing) -> Option<Plan> {
    let func = loops.func;
    let header = loops.header(id)?;
    if loops.forest.loops[id].body.iter().any(|node| matches!(node, Node::Loop(_))) {
        return None;
    }
    let insts = loops.own_blocks(id).flat_map(|block| func.body(block));
    let writes =
        insts.filter(|inst| !matches!(inst.op.info().effect, Effect::None | Effect::Reads) || inst.is_volatile());
    let stores = writes.map(|inst| range_of(func, inst)).collect::<Option<Vec<Range>>>()?;
    let terminator = Some(&func[header].terminator).filter(|_| stores.len() <= MAX_STORES)?;
    let staying = terminator.successors().position(|target| loops.holds(id, target))?;
    let body = Some(terminator.edges[staying].target).filter(|&body| loops.cfg.incoming[body].len() == 1);

    let mut slice = Slice { loops, id, home, header, body, stores, aliasing, copied: Vec::new() };
    let loads_of = |block: Block| func.body(block).filter(|inst| inst.op == Op::Load).map(|inst| inst.result());
    loads_of(header).for_each(|load| _ = slice.try_add(load, false));
    let unguarded = slice.copied.len();
    let may_leave = terminator.successors().any(|target| !loops.holds(id, target));
    if terminator.flow == Flow::Branch && may_leave && slice.try_add(terminator.args[0], true) {
        let guarded = body.into_iter().flat_map(loads_of).filter(|&load| slice.try_add(load, false)).count();
        slice.copied.truncate(if guarded == 0 { unguarded } else { usize::MAX });
    }
    let copied: Vec<_> =
        slice.copied.iter().map(|&(inst, _)| (inst, home[func[inst].result()] != Some(header))).collect();
    let entering = loops.cfg.incoming[header].iter().copied().filter(|edge| !loops.holds(id, edge.0)).collect();
    (!copied.is_empty()).then_some(Plan { header, entering, copied, staying })
}

/// The instructions that are to run ahead of a loop.
struct Slice<'a, 'f> {
    loops: &'a Loops<'f>,
    id: LoopId,
    home: &'a SecondaryMap<Value, Option<Block>>,
    header: Block,
    body: Option<Block>,
    stores: Vec<Range>,
    aliasing: &'a Aliasing,
    /// Each instruction, and whether its copy is right only for the loop's first pass.
    copied: Vec<(Inst, bool)>,
}

impl Slice<'_, '_> {
    fn try_add(&mut self, value: Value, is_first_pass: bool) -> bool {
        let before = self.copied.len();
        let is_added = self.add(value, is_first_pass, MAX_DEPTH);
        self.copied.truncate(if is_added { usize::MAX } else { before });
        is_added
    }

    fn add(&mut self, value: Value, is_first_pass: bool, depth: u32) -> bool {
        let func = self.loops.func;
        let Some(home) = self.home[value].filter(|&home| self.loops.holds(self.id, home)) else { return true };
        let Def::Result(id) = func.def(value) else { return is_first_pass && home == self.header };
        if let Some(&(_, only_first_pass)) = self.copied.iter().find(|copied| copied.0 == id) {
            return is_first_pass || !only_first_pass;
        }
        let inst = &func[id];
        let is_load = inst.op == Op::Load;
        let before = self.copied.len();
        let is_kept = |range| self.stores.iter().all(|&store| !self.aliasing.may_overlap(func, range, store));
        let may_move = inst.op.info().effect == Effect::None || is_load && range_of(func, inst).is_some_and(is_kept);
        // A load is only copied if the copy replaces it.
        let is_first_pass = is_first_pass && !is_load;
        let is_added = (home == self.header || Some(home) == self.body)
            && may_move
            && depth > 0
            && inst.args.iter().all(|&arg| self.add(arg, is_first_pass, depth - 1));
        let needs_first_pass = |arg: &Value| match func.def(*arg) {
            Def::Result(source) => self.copied.contains(&(source, true)),
            def => def == Def::Param(self.header),
        };
        match is_added {
            true => self.copied.push((id, inst.args.iter().any(needs_first_pass))),
            false => self.copied.truncate(before),
        }
        is_added
    }
}

fn hoist(func: &mut Function, plan: &Plan, replaced: &mut SecondaryMap<Value, Option<Value>>) {
    let params = func[plan.header].params.clone();
    let preheader = func.add_block(&func.types(&params));
    let test = func[plan.header].terminator.args.first().copied();
    plan.entering.iter().for_each(|&(from, edge)| func[from].terminator.edges[edge].target = preheader);
    let b = Builder::at_end(func, preheader);
    let mut values: FxHashMap<Value, Value> = params.into_iter().zip(b.params(preheader)).collect();
    let insts = |guarded: bool| {
        let ids = plan.copied.iter().filter(move |copied| copied.1 == guarded);
        ids.map(|copied| b.func()[copied.0].clone()).collect::<Vec<_>>()
    };
    let loads = |guarded| insts(guarded).into_iter().filter(|inst| inst.op == Op::Load).map(|inst| inst.result());
    let copy = |guarded: bool, values: &mut FxHashMap<Value, Value>| {
        for inst in insts(guarded) {
            let args: Values = inst.args.iter().map(|arg| *values.get(arg).unwrap_or(arg)).collect();
            b.set_location(inst.location);
            values.insert(inst.result(), b.emit_like(&inst, &args)[0]);
        }
        loads(guarded).map(|load| values[&load]).collect::<Values>()
    };
    let mut hoisted = copy(false, &mut values);
    if let Some(test) = test.filter(|_| loads(true).next().is_some()) {
        let test = *values.get(&test).unwrap_or(&test);
        let stays = if plan.staying == 0 { test } else { b.inot(test) };
        let zeros = || loads(true).map(|load| b.constant(b.ty(load), 0)).collect();
        hoisted.extend(b.if_else(stays, || copy(true, &mut values), zeros));
    }
    loads(false).chain(loads(true)).zip(hoisted).for_each(|(load, value)| replaced[load] = Some(value));
    b.terminate(Terminator::jump(vulclan_ir::Edge::new(plan.header, &b.params(preheader))));
}
