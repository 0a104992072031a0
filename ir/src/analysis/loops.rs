//! Loops of any graph, as nested strongly connected components.
//!
//! A loop is a cycle's whole component, and no more. Its entries are the blocks that an edge from outside reaches.
//! Inner loops are the components that remain when the edges to those entries are taken away.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::Cfg;
use crate::past_limit::{MAX_LOOP_DEPTH, PastLimit};
use crate::{Block, Function};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

/// A block, or a whole inner loop seen from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Block(Block),
    Loop(LoopId),
}

#[derive(Default)]
pub struct Loop {
    pub parent: Option<LoopId>,
    pub entries: Vec<Block>,
    /// What the loop holds directly, in topological order.
    pub body: Vec<Node>,
}

pub struct LoopForest {
    pub loops: PrimaryMap<LoopId, Loop>,
    innermost: SecondaryMap<Block, LoopId>,
}

impl LoopForest {
    /// The whole function, as a loop with no entries that never repeats.
    pub const ROOT: LoopId = LoopId(0);
    pub const MAX_DEPTH: usize = MAX_LOOP_DEPTH;

    pub fn new(func: &Function, cfg: &Cfg) -> Result<LoopForest, PastLimit> {
        let mut forest = LoopForest { loops: PrimaryMap::new(), innermost: SecondaryMap::with_default(Self::ROOT) };
        let mut is_entry = SecondaryMap::<Block, bool>::new();
        let mut seen_in = SecondaryMap::<Block, Option<LoopId>>::new();
        let mut regions = vec![(forest.loops.push(Loop::default()), vec![Function::ENTRY], 0)];
        while let Some((region, roots, depth)) = regions.pop() {
            if depth > Self::MAX_DEPTH {
                return Err(PastLimit::LoopDepth);
            }
            // Kosaraju: in reverse post-order, what reaches a block and has no component yet is in its component.
            let inside = |block: Block| forest.innermost[block] == region && !is_entry[block];
            let order =
                post_order(func, &roots, |block| inside(block) && seen_in[block].replace(region) != Some(region));
            for &first in order.iter().rev() {
                if forest.innermost[first] != region {
                    continue;
                }
                let unplaced = |block: Block| seen_in[block] == Some(region) && forest.innermost[block] == region;
                if is_entry[first] || !cfg.predecessors(first).any(unplaced) {
                    seen_in[first] = None;
                    forest.loops[region].body.push(Node::Block(first));
                    continue;
                }
                let inner = forest.loops.push(Loop { parent: Some(region), ..Loop::default() });
                let mut members = vec![first];
                forest.innermost[first] = inner;
                let mut next = 0;
                while let Some(&member) = members.get(next) {
                    for from in cfg.predecessors(member) {
                        if seen_in[from] == Some(region) && forest.innermost[from] == region {
                            forest.innermost[from] = inner;
                            members.push(from);
                        }
                    }
                    next += 1;
                }
                members.retain(|&member| cfg.predecessors(member).any(|from| forest.innermost[from] != inner));
                members.iter().for_each(|&entry| is_entry[entry] = true);
                forest.loops[inner].entries = members.clone();
                forest.loops[region].body.push(Node::Loop(inner));
                regions.push((inner, members, depth + 1));
            }
        }
        Ok(forest)
    }

    /// The loops around `block`, from the innermost out to the root.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(self.innermost[block]), |&id| self.loops[id].parent)
    }

    /// The node of `region`'s body that holds `block`, if there is one.
    pub fn node_in(&self, region: LoopId, block: Block) -> Option<Node> {
        if self.innermost[block] == region {
            return Some(Node::Block(block));
        }
        self.enclosing(block).find(|&id| self.loops[id].parent == Some(region)).map(Node::Loop)
    }

    /// The blocks of a node, with every loop in one run and only back edges pointing backwards.
    pub fn blocks(&self, node: Node) -> Vec<Block> {
        match node {
            Node::Block(block) => vec![block],
            Node::Loop(id) => self.loops[id].body.iter().flat_map(|&inner| self.blocks(inner)).collect(),
        }
    }
}

/// The blocks reached from `roots`, in post-order. `enter` decides whether to follow an edge, once for each block.
fn post_order(func: &Function, roots: &[Block], mut enter: impl FnMut(Block) -> bool) -> Vec<Block> {
    let mut order = Vec::new();
    for &root in roots.iter().rev() {
        let mut stack = vec![(root, func[root].terminator.successors())];
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if enter(next) => stack.push((next, func[next].terminator.successors())),
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
    }
    order
}
