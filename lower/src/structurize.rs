//! Rebuilds any control-flow graph as nested ifs, switches and loops, without duplicating code.
//!
//! Every edge first stores its target in a variable, `next`. Code is then laid out in sequences. A block, or a whole
//! loop, is placed in the innermost sequence that holds all the edges into it, under a test of `next` unless it is the
//! only place where control can be headed:
//!
//! ```text
//!     A          A; if (a) { B; if (b) { C; next = E } else { next = D } } else { next = D }
//!    / \         if (next == D) { D; next = E }
//!   B   |        E
//!  / \  |
//! C   D-+        The stores that no test reads are dead, so code that was structured already pays nothing.
//!  \ /
//!   E
//! ```
//!
//! The same tests dispatch among the entries of an irreducible loop, carry an exit out through several loops, and keep
//! nesting shallow: a sequence that is too deep places nothing, and leaves its targets to the one around it. There is
//! one return, at the end, and no `continue`: a loop's body runs into its empty latch.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use vulclan_ir::analysis::{Cfg, Dominators, LoopForest, LoopId, Node};
use vulclan_ir::ops::Effect;
use vulclan_ir::{
    Block, BlockData, Builder, Edge, Flow, Function, MemType, Merge, SecondaryMap, Terminator, Type, Value,
};

use crate::memory::promote::promote_variables;
use crate::util::edit::carry_values;
use crate::util::opaque_zero;
use crate::{Error, Result};

/// How deeply selections may nest before the rest is laid out flat: first within one loop's body, then within the
/// function. `SHALLOW` is for a driver with a nesting limit, and `DEEP` for the others.
const SHALLOW: [u32; 2] = [12, 32];
const DEEP: [u32; 2] = [128, 128];

#[derive(Clone, Copy, Default)]
pub struct Policy {
    /// Makes a loop leave only by a flag at its top, so that each value which outlives it is a header parameter.
    pub flag_loops: bool,
    pub max_depth: Option<u32>,
}

/// The kernel has no results and no calls.
pub fn structurize(func: &mut Function, policy: Policy) -> Result<()> {
    let cfg = Cfg::new(func);
    let forest = LoopForest::new(func, &cfg)?;
    let order = forest.blocks(Node::Loop(LoopForest::ROOT));
    let mut label = SecondaryMap::new();
    order.iter().zip(0..).for_each(|(&block, position)| label[block] = position);
    let mut old = SecondaryMap::<Block, BlockData>::new();
    cfg.order.iter().for_each(|&block| old[block] = std::mem::take(&mut func.blocks[block]));
    func[Function::ENTRY].params = std::mem::take(&mut old[Function::ENTRY].params);

    let b = Builder::at_end(func, Function::ENTRY);
    let mut emitter = Emitter {
        next: new_variable(&b, Type::I32),
        b: &b,
        cfg: &cfg,
        forest: &forest,
        order: &order,
        label,
        old: &old,
        carriers: SecondaryMap::new(),
        loaded: SecondaryMap::new(),
        policy,
        deepest: 0,
        exits: Pending::new(),
    };
    let root = Place { region: LoopForest::ROOT, break_to: None, depth: 0, body_depth: 0 };
    emitter.sequence(Pending::from([(Target::Block(0), 0)]), root);
    b.terminate(Terminator::ret(&[]));
    let deepest = emitter.deepest;
    let loaded = emitter.loaded;
    if let Some(limit) = policy.max_depth.filter(|&limit| deepest > limit) {
        return Err(Error::Limit(format!("control flow nests {deepest} deep, and the driver goes wrong past {limit}")));
    }
    func.replace_values(&loaded);
    carry_undominated_values(func);
    promote_variables(func);
    Ok(())
}

/// Where control may be headed. Blocks go by their label, which is their place in topological order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Block(u32),
    /// An entry of the loop that is being built.
    Repeat(u32),
    Return,
}

/// The targets of the edges built so far and not yet followed, with the number of edges to each.
type Pending = BTreeMap<Target, usize>;

fn merge_into(pending: &mut Pending, more: impl IntoIterator<Item = (Target, usize)>) {
    more.into_iter().for_each(|(target, edges)| *pending.entry(target).or_default() += edges);
}

/// Where in the new structure code is being built.
#[derive(Clone, Copy)]
struct Place {
    region: LoopId,
    /// The loop's merge, if an exit may jump straight to it.
    break_to: Option<Block>,
    depth: u32,
    /// The depth of the sequence that is the region's whole body.
    body_depth: u32,
}

impl Place {
    fn nested(self) -> Place {
        Place { depth: self.depth + 1, ..self }
    }

    fn has_room(self, policy: Policy) -> bool {
        let [in_body, in_function] = if policy.max_depth.is_some() { SHALLOW } else { DEEP };
        self.depth == self.body_depth || self.depth < in_function.min(self.body_depth + in_body)
    }
}

struct Emitter<'a, 'f> {
    b: &'a Builder<'f>,
    cfg: &'a Cfg,
    forest: &'a LoopForest,
    order: &'a [Block],
    label: SecondaryMap<Block, u32>,
    old: &'a SecondaryMap<Block, BlockData>,
    next: Value,
    /// The variable that carries each old block parameter, and the value loaded from it.
    carriers: SecondaryMap<Value, Option<Value>>,
    loaded: SecondaryMap<Value, Option<Value>>,
    policy: Policy,
    deepest: u32,
    /// The targets of the breaks out of the loop that is being built.
    exits: Pending,
}

impl Emitter<'_, '_> {
    /// Places every node that all of its edges have reached, and returns what is still pending.
    fn sequence(&mut self, mut pending: Pending, place: Place) -> Pending {
        while let Some((node, entries)) = self.ready(&pending, place.region).filter(|_| place.has_room(self.policy)) {
            entries.iter().for_each(|&label| _ = pending.remove(&Target::Block(label)));
            if pending.is_empty() {
                pending = self.node(node, place);
                continue;
            }
            let guarded = self.b.add_block(&[]);
            let after = self.b.add_block(&[]);
            self.select(Terminator::branch(self.next_is(&entries), guarded, after), after, place);
            self.b.switch_to(guarded);
            let inner = self.node(node, place.nested());
            merge_into(&mut pending, self.sequence(inner, place.nested()));
            self.b.terminate(Terminator::jump(after));
            self.b.switch_to(after);
        }
        pending
    }

    /// The first node of `region` whose edges are all in `pending`, with the labels of its entries.
    fn ready(&self, pending: &Pending, region: LoopId) -> Option<(Node, Vec<u32>)> {
        pending.keys().find_map(|target| {
            let Target::Block(label) = *target else { return None };
            let node = self.forest.node_in(region, self.order[label as usize])?;
            let entries = match &node {
                Node::Block(block) => std::slice::from_ref(block),
                Node::Loop(id) => &self.forest.loops[*id].entries[..],
            };
            let is_complete = |&entry: &Block| {
                let expected = match node {
                    Node::Block(_) if self.forest.loops[region].entries.contains(&entry) => 0,
                    Node::Block(_) => self.cfg.incoming[entry].len(),
                    Node::Loop(id) => self.cfg.predecessors(entry).filter(|&from| !self.is_inside(id, from)).count(),
                };
                pending.get(&Target::Block(self.label[entry])) == Some(&expected)
            };
            entries.iter().all(is_complete).then(|| (node, entries.iter().map(|&entry| self.label[entry]).collect()))
        })
    }

    fn is_inside(&self, region: LoopId, block: Block) -> bool {
        self.forest.enclosing(block).any(|id| id == region)
    }

    fn next_is(&self, labels: &[u32]) -> Value {
        let next = self.b.load(Type::I32, self.next, 4, 0);
        let tests = labels.iter().map(|&label| self.b.ieq(next, label));
        tests.reduce(|any, test| self.b.ior(any, test)).expect("a node has an entry")
    }

    fn select(&mut self, terminator: Terminator, merge: Block, place: Place) {
        self.deepest = self.deepest.max(place.depth + 1);
        self.b.terminate(Terminator { merge: Some(Merge::Selection(merge)), ..terminator });
    }

    fn node(&mut self, node: Node, place: Place) -> Pending {
        let block = match node {
            Node::Loop(id) => return self.repeat(id, place),
            Node::Block(block) => block,
        };
        let b = self.b;
        let old = &self.old[block];
        for &param in &old.params {
            self.loaded[param] = Some(b.load(b.ty(param), self.carrier(param), 1, 0));
        }
        b.func_mut()[b.block()].insts.extend(&old.insts);
        let terminator = &old.terminator;
        match terminator.flow {
            Flow::Return | Flow::Unreachable => self.leave(),
            Flow::Jump => self.follow(&terminator.edges[0], place.region),
            Flow::Branch => match terminator
                .successors()
                .position(|target| !self.is_inside(place.region, target))
                .zip(place.break_to)
            {
                Some((exit, merge)) => self.break_if(terminator, exit, merge, place),
                None => self.arms(terminator, place),
            },
            // Drivers build a switch from a loop or a second if, and not all can break through one.
            Flow::Switch(_) => self.arms(terminator, Place { break_to: None, ..place.nested() }),
        }
    }

    fn carrier(&mut self, param: Value) -> Value {
        *self.carriers[param].get_or_insert_with(|| new_variable(self.b, self.b.ty(param)))
    }

    fn set_next(&self, label: u32) {
        self.b.store(self.next, self.b.constant(Type::I32, label), 4, 0);
    }

    fn leave(&self) -> Pending {
        self.set_next(self.order.len() as u32);
        Pending::from([(Target::Return, 1)])
    }

    fn follow(&mut self, edge: &Edge, region: LoopId) -> Pending {
        for (&param, &arg) in self.old[edge.target].params.iter().zip(&edge.args) {
            self.b.store(self.carrier(param), arg, 1, 0);
        }
        self.set_next(self.label[edge.target]);
        Pending::from([(self.seen_from(region, Target::Block(self.label[edge.target])), 1)])
    }

    fn seen_from(&self, region: LoopId, target: Target) -> Target {
        match target {
            Target::Block(label) if self.forest.loops[region].entries.contains(&self.order[label as usize]) => {
                Target::Repeat(label)
            }
            other => other,
        }
    }

    fn arms(&mut self, terminator: &Terminator, place: Place) -> Pending {
        let b = self.b;
        let arms: Vec<Block> = terminator.edges.iter().map(|_| b.add_block(&[])).collect();
        let after = b.add_block(&[]);
        self.select(
            Terminator { edges: arms.iter().map(|&arm| arm.into()).collect(), ..terminator.clone() },
            after,
            place,
        );
        let mut pending = Pending::new();
        for (arm, edge) in arms.into_iter().zip(&terminator.edges) {
            b.switch_to(arm);
            let target = self.follow(edge, place.region);
            merge_into(&mut pending, self.sequence(target, place.nested()));
            b.terminate(Terminator::jump(after));
        }
        b.switch_to(after);
        pending
    }

    /// `if (…) break;`, after which the other edge goes on at the same depth.
    fn break_if(&mut self, terminator: &Terminator, exit: usize, merge: Block, place: Place) -> Pending {
        let breaking = self.b.add_block(&[]);
        let after = self.b.add_block(&[]);
        let (if_true, if_false) = if exit == 0 { (breaking, after) } else { (after, breaking) };
        self.select(Terminator::branch(terminator.args[0], if_true, if_false), after, place);
        self.b.switch_to(breaking);
        let target = self.follow(&terminator.edges[exit], place.region);
        merge_into(&mut self.exits, target);
        self.b.terminate(Terminator::jump(merge));
        self.b.switch_to(after);
        self.follow(&terminator.edges[1 - exit], place.region)
    }

    fn repeat(&mut self, id: LoopId, place: Place) -> Pending {
        let b = self.b;
        let entries: Vec<u32> = self.forest.loops[id].entries.iter().map(|&entry| self.label[entry]).collect();
        let header = b.add_block(&[]);
        let body = b.add_block(&[]);
        let latch = b.add_block(&[]);
        let merge = b.add_block(&[]);
        let flag = (self.policy.flag_loops && !self.exits_at_plain_header(id)).then(|| new_variable(b, Type::BOOL));
        if let Some(flag) = flag {
            // A driver that knew the flag's first value would move the test to the bottom.
            b.store(flag, b.ieq(opaque_zero(b, 32), 0), 1, 0);
        }
        b.terminate(Terminator::jump(header));
        b.switch_to(header);
        let enter =
            flag.map_or(Terminator::jump(body), |flag| Terminator::branch(b.load(Type::BOOL, flag, 1, 0), body, merge));
        b.terminate(Terminator { merge: Some(Merge::Loop { merge, latch }), ..enter });
        b.func_mut()[header].unroll = self.forest.loops[id].entries.iter().find_map(|&entry| self.old[entry].unroll);

        b.switch_to(body);
        let depth = place.depth + 1;
        let inside = Place { region: id, break_to: flag.is_none().then_some(merge), depth, body_depth: depth };
        let outer_exits = std::mem::take(&mut self.exits);
        let mut falling = self.sequence(entries.iter().map(|&label| (Target::Block(label), 0)).collect(), inside);
        let mut exits = std::mem::replace(&mut self.exits, outer_exits);
        falling.retain(|target, _| !matches!(target, Target::Repeat(_)));
        if let Some(flag) = flag {
            b.store(flag, self.next_is(&entries), 1, 0);
            b.terminate(Terminator::jump(latch));
        } else if falling.is_empty() && !exits.is_empty() {
            b.terminate(Terminator::jump(latch));
        } else {
            // This also gives an endless loop the way to its merge that it must have.
            b.terminate(Terminator::branch(self.next_is(&entries), latch, merge));
        }
        b.switch_to(latch);
        b.terminate(Terminator::jump(header));

        b.switch_to(merge);
        merge_into(&mut exits, falling);
        if exits.is_empty() {
            return self.leave();
        }
        exits.into_iter().map(|(target, edges)| (self.seen_from(place.region, target), edges)).collect()
    }

    /// Whether all that outlives the loop already follows from its header's parameters.
    fn exits_at_plain_header(&self, id: LoopId) -> bool {
        let [header] = self.forest.loops[id].entries[..] else { return false };
        let stays = |block: Block| self.old[block].terminator.successors().all(|target| self.is_inside(id, target));
        let func = self.b.func();
        let blocks = self.forest.blocks(Node::Loop(id));
        // If the header's result is passed on in the loop, a driver may keep it in the parameter's own register, and so
        // overwrite the parameter before the exit reads it.
        let results: FxHashSet<Value> =
            self.old[header].insts.iter().flat_map(|&inst| func[inst].results.clone()).collect();
        let edges = blocks.iter().flat_map(|&block| &self.old[block].terminator.edges);
        let mut passed_on = edges.filter(|edge| self.is_inside(id, edge.target)).flat_map(|edge| &edge.args);
        self.old[header].terminator.flow == Flow::Branch
            && !passed_on.any(|arg| results.contains(arg))
            && self.old[header].insts.iter().all(|&inst| func[inst].op.info().effect == Effect::None)
            && blocks.iter().all(|&block| block == header || stays(block))
    }
}

fn new_variable(b: &Builder, ty: Type) -> Value {
    b.func_mut().add_variable("flow", MemType::Value(ty), 1)
}

/// A guard can stand between a definition and its use, so that the one no longer dominates the other. Such values go
/// through variables.
pub(crate) fn carry_undominated_values(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        func.body(block).flat_map(|inst| &inst.results).for_each(|&result| home[result] = Some(block));
        func[block].params.iter().for_each(|&param| home[param] = Some(block));
    }
    carry_values(func, &cfg.order, |value, block| home[value].filter(|&home| !dominators.dominates(home, block)));
}
