//! Makes the work-items of a loop meet at its barriers, even if some go round more often than others to get there.
//!
//! In a structured loop, all work-items go round together. So the paths round the loop that pass no barrier become an
//! inner loop, which every work-item has left before any of them goes on:
//!
//! ```text
//! while (…) { if (mine) continue; barrier(); }    becomes    for (;;) { while (… && mine) {}; …; barrier(); }
//! ```
//!
//! If the paths join again before the end of the body, as at the step of a `for`, the outer header chooses where to
//! enter the inner loop.

use rustc_hash::FxHashSet;
use vulclan_ir::analysis::{Cfg, LoopForest, LoopId, Node, Uniformity};
use vulclan_ir::{Block, Builder, Edge, Flow, Function, Op, SecondaryMap, Terminator, Type, Value, Values};

use crate::memory::promote::promote_variables;
use crate::structurize::carry_undominated_values;

/// An edge, as its block and its place in that block's terminator.
type EdgeRef = (Block, usize);

pub fn nest_barrier_free_cycles(func: &mut Function) -> bool {
    let mut changed = false;
    while let found @ [_, ..] = &next_to_nest(func)[..] {
        found.iter().for_each(|edges| lead_through_header(func, edges));
        carry_undominated_values(func);
        promote_variables(func);
        changed = true;
    }
    changed
}

/// For each loop that has both barriers and barrier-free cycles, the edges into those cycles. A loop inside one of
/// these is left for the next round.
fn next_to_nest(func: &Function) -> Vec<Vec<EdgeRef>> {
    let has = |block: Block, ops: &[Op]| func.body(block).any(|inst| ops.contains(&inst.op));
    let cfg = Cfg::new(func);
    let barriers: Vec<Block> = cfg.order.iter().copied().filter(|&block| has(block, &[Op::ControlBarrier])).collect();
    // The structurizer reports loops that nest too deeply.
    let Some(forest) = barriers.first().and_then(|_| LoopForest::new(func, &cfg).ok()) else { return Vec::new() };
    let mut barriers_in = SecondaryMap::<LoopId, Vec<Block>>::new();
    for &block in &barriers {
        forest.enclosing(block).for_each(|id| barriers_in[id].push(block));
    }
    let mut uniformity = None;
    let mut edges_of = |id: LoopId| {
        let waiting: FxHashSet<Node> = barriers_in[id].iter().filter_map(|&block| forest.node_in(id, block)).collect();
        let [header] = forest.loops[id].entries[..] else { return None };
        let cycles = (!waiting.is_empty()).then(|| free_cycles(func, &cfg, &forest, id, &waiting))?;
        let mut members: Vec<Block> = cycles.iter().copied().collect();
        members.sort_by_key(|&block| cfg.position[block]);
        let incoming = members.iter().flat_map(|&block| cfg.incoming[block].iter().copied());
        let edges: Vec<EdgeRef> = incoming.filter(|edge| !cycles.contains(&edge.0)).collect();
        if edges.iter().any(|&(from, edge)| func[from].terminator.edges[edge].target != header) {
            // A loop with several entries is slower, and a sub-group's work-items may not run its blocks together.
            let uniformity = uniformity.get_or_insert_with(|| Uniformity::new(func, &cfg));
            let may_diverge = barriers_in[id].iter().any(|&block| uniformity.is_divergent(block));
            let acts_together =
                |&block: &Block| func.body(block).any(|inst| inst.op.is_collective() || inst.op == Op::SubgroupBarrier);
            if !may_diverge || members.iter().any(acts_together) {
                return None;
            }
        }
        cycles.contains(&header).then_some(edges)
    };
    // A loop comes after the one around it.
    let mut is_changing = SecondaryMap::<LoopId, bool>::new();
    let mut found = Vec::new();
    for (id, one) in &forest.loops {
        let waits = one.parent.is_some_and(|parent| is_changing[parent]);
        let edges = if waits { None } else { edges_of(id) };
        is_changing[id] = waits || edges.is_some();
        found.extend(edges);
    }
    found
}

/// The blocks on the ways from a loop's header back to it that pass none of the `waiting` nodes.
fn free_cycles(
    func: &Function,
    cfg: &Cfg,
    forest: &LoopForest,
    id: LoopId,
    waiting: &FxHashSet<Node>,
) -> FxHashSet<Block> {
    let header = forest.loops[id].entries[0];
    let reached = |neighbours: &dyn Fn(Block) -> Vec<Block>, allowed: &dyn Fn(Block) -> bool| {
        let mut seen = FxHashSet::default();
        let mut pending = vec![header];
        while let Some(block) = pending.pop().filter(|_| allowed(header)) {
            pending.extend(neighbours(block).into_iter().filter(|&next| allowed(next) && seen.insert(next)));
        }
        seen
    };
    let is_free = |block| forest.node_in(id, block).is_some_and(|node| !waiting.contains(&node));
    let onward = reached(&|block| func[block].terminator.successors().collect(), &is_free);
    reached(&|block| cfg.predecessors(block).collect(), &|block| onward.contains(&block))
}

/// Points `edges` at one new block, which passes each on to where it led.
fn lead_through_header(func: &mut Function, edges: &[EdgeRef]) {
    let mut targets: Vec<Block> = edges.iter().map(|&(from, edge)| func[from].terminator.edges[edge].target).collect();
    targets.sort();
    targets.dedup();
    let outer = func.add_block(&[Type::I32]);
    let mut onward = Terminator { flow: Flow::Jump, ..Terminator::default() };
    for &target in &targets {
        let args = func.types(&func[target].params).into_iter().map(|ty| func.add_param(outer, ty)).collect();
        onward.edges.push(Edge { target, args });
    }
    if targets.len() > 1 {
        onward.flow = Flow::Switch((1..targets.len()).map(|way| (way as u64, way)).collect());
        onward.args.push(func[outer].params[0]);
    }
    for &(from, edge) in edges {
        let old = func[from].terminator.edges[edge].clone();
        let way = targets.iter().take_while(|&&target| target != old.target).count();
        let mut args = Values::from_slice(&[func.constant(Type::I32, way as u64)]);
        for other in &onward.edges {
            match other.target == old.target {
                true => args.extend_from_slice(&old.args),
                false => args.extend(func.types(&other.args).into_iter().map(|ty| zero(func, ty))),
            }
        }
        func[from].terminator.edges[edge] = Edge { target: outer, args };
    }
    func[outer].terminator = onward;
}

fn zero(func: &mut Function, ty: Type) -> Value {
    Builder::at_start(func, Function::ENTRY, |b| b.constant(ty, 0))
}
