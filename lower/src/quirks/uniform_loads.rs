//! The cheaper workaround for a driver that runs a load with a uniform address even when no lane is active.
//!
//! [`super::varying_addresses`] makes each such load a gather. In an innermost loop, this keeps it a single load: a flag follows
//! whether any lane has come this far, and picks a harmless address if none has.
//!
//! ```text
//! live = any lane is here;  loop { live &= i < n;  if (i >= n) break;  x = *(live ? a + i : data); }
//! ```
//!
//! The flag is true wherever a lane really runs, so a wrong guess at what is uniform costs only time.

use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::analysis::{LoopId, Node, varying_values};
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::ops::{Group, Index, Reduction};
use vulclan_ir::{Block, Builder, Flow, Function, Inst, Merge, Op, SecondaryMap, Type, Value};

use crate::opt::trips::Loops;
use crate::util::only;

/// The widest load, and the most that it may be aligned to.
const HARMLESS_BYTES: usize = 32;
const MAX_DEPTH: u32 = 4;

/// What decides whether a block runs.
#[derive(Clone, Copy)]
enum Reached {
    Header,
    /// Exactly when this earlier block does.
    With(Block),
    /// When this earlier block's condition has this value.
    When(Block, bool),
}

struct Plan {
    preheader: Block,
    latch: Block,
    blocks: Vec<(Block, Reached)>,
    loads: Vec<Inst>,
}

/// The function is structured. Returns the results of the loads that need no other workaround.
pub fn guard_uniform_loads(func: &mut Function, interface: &mut KernelInterface) -> FxHashSet<Value> {
    let Some(loops) = Loops::new(func) else { return FxHashSet::default() };
    let varying = varying_values(func, &loops.cfg);
    let plans: Vec<Plan> = loops.forest.loops.keys().filter_map(|id| plan(&loops, id, &varying)).collect();
    if !plans.is_empty() {
        let data = interface.data.get_or_insert_default();
        data.words.resize(data.words.len().max(HARMLESS_BYTES / 4), 0);
        data.align = data.align.max(HARMLESS_BYTES as u64);
    }
    plans.iter().for_each(|plan| guard(func, plan));
    plans.iter().flat_map(|plan| &plan.loads).map(|&load| func[load].result()).collect()
}

fn plan(loops: &Loops, id: LoopId, varying: &SecondaryMap<Value, bool>) -> Option<Plan> {
    let func = loops.func;
    let header = loops.header(id)?;
    let Some(Merge::Loop { latch, .. }) = func[header].terminator.merge else { return None };
    if loops.forest.loops[id].body.iter().any(|node| matches!(node, Node::Loop(_))) {
        return None;
    }
    // Past a second exit, Mesa 26.2 has loaded from the real address although the flag was false.
    let leaves = |&block: &Block| func[block].terminator.successors().any(|target| !loops.holds(id, target));
    only(loops.own_blocks(id).filter(leaves))?;
    let mut blocks = Vec::new();
    let mut open = FxHashSet::default();
    let mut merging = FxHashMap::default();
    let mut last_exit = None;
    for block in loops.own_blocks(id) {
        let reached = match loops.cfg.incoming[block][..] {
            _ if block == header => Some(Reached::Header),
            [(from, edge)] => match &func[from].terminator {
                way if way.flow == Flow::Jump => Some(Reached::With(from)),
                way if way.flow == Flow::Branch && !varying[way.args[0]] && can_hide(func, way.args[0], MAX_DEPTH) => {
                    Some(Reached::When(from, edge == 0))
                }
                _ => None,
            }
            .filter(|_| open.contains(&from)),
            // All lanes meet again, unless some have left the loop since they parted.
            _ => merging.get(&block).filter(|&&(_, exit)| exit == last_exit).map(|&(from, _)| Reached::With(from)),
        };
        let terminator = &func[block].terminator;
        if leaves(&block) {
            last_exit = Some(block);
        }
        if let Some(reached) = reached {
            blocks.push((block, reached));
            open.insert(block);
            if let Some(Merge::Selection(merge)) = terminator.merge {
                merging.insert(merge, (block, last_exit));
            }
        }
    }
    let is_uniform_load =
        |&inst: &Inst| func[inst].op == Op::LoadGlobal && !func[inst].is_volatile() && !varying[func[inst].args[0]];
    let loads: Vec<Inst> =
        blocks.iter().flat_map(|block| func[block.0].insts.iter().copied()).filter(is_uniform_load).collect();
    let preheader = only(loops.cfg.predecessors(header).filter(|&from| from != latch))?;
    (open.contains(&latch) && !loads.is_empty()).then_some(Plan { preheader, latch, blocks, loads })
}

fn is_comparison(op: Op) -> bool {
    matches!(op, Op::IEq | Op::INe | Op::ILt | Op::IGe | Op::ULt | Op::UGe)
}

fn can_hide(func: &Function, condition: Value, depth: u32) -> bool {
    func.producer(condition).is_some_and(|inst| match func.ty(inst.args[0]) {
        Type::BOOL => inst.op.info().is_alu && depth > 0 && inst.args.iter().all(|&arg| can_hide(func, arg, depth - 1)),
        _ => is_comparison(inst.op),
    })
}

/// The same condition, in a form that the driver does not know to hold under the branch.
fn hide(b: &Builder, condition: Value) -> Value {
    let mut inst = b.producer(condition).expect("the plan has only conditions that can be hidden");
    match b.ty(inst.args[0]) {
        Type::BOOL => inst.args.iter_mut().for_each(|arg| *arg = hide(b, *arg)),
        _ => inst.args[0] = b.opaque(inst.args[0]),
    }
    b.alu(inst.op, &inst.args)
}

fn guard(func: &mut Function, plan: &Plan) {
    let b = Builder::at_end(func, plan.preheader);
    let lanes = b.reduce(b.ior(b.load_subgroup_invocation(), 1), Reduction::IOr, Group::Subgroup);
    let any_is_active = b.ine(lanes, 0);
    let harmless = b.load_input(Input::Data);
    let mut live = FxHashMap::<Block, Value>::default();
    for &(block, reached) in &plan.blocks {
        let flag = match reached {
            Reached::Header => b.func_mut().add_param(block, Type::BOOL),
            Reached::With(earlier) => live[&earlier],
            Reached::When(earlier, truth) => {
                b.switch_to(earlier);
                let condition = b.func()[earlier].terminator.args[0];
                b.iand(live[&earlier], b.ieq(hide(&b, condition), truth))
            }
        };
        live.insert(block, flag);
        b.switch_to(block);
        let insts = std::mem::take(&mut b.func_mut()[block].insts);
        for id in insts {
            if plan.loads.contains(&id) {
                let address = b.func()[id].args[0];
                let chosen = b.bcsel(flag, address, harmless);
                let load = &mut b.func_mut()[id];
                load.args[0] = chosen;
                load.set(Index::align, load.align().unwrap_or(1).min(HARMLESS_BYTES as u32));
            }
            b.func_mut()[block].insts.push(id);
        }
    }
    func[plan.preheader].terminator.edges[0].args.push(any_is_active);
    func[plan.latch].terminator.edges[0].args.push(live[&plan.latch]);
}
