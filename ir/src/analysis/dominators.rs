//! The dominator tree, by Cooper, Harvey and Kennedy's iteration.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::Cfg;
use crate::Block;

pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// The pre-order numbers of each block's subtree.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        // Latest first: a long chain of exits to one block then costs one walk up the tree, not one each.
        let parent = immediate_dominators(cfg.order.len(), |place| {
            cfg.incoming[cfg.order[place]].iter().rev().map(|&(from, _)| cfg.position[from] as usize)
        });
        let mut size = vec![1; parent.len()];
        for place in (1..parent.len()).rev() {
            size[parent[place]] += size[place];
        }
        let mut tree = Dominators { parent: SecondaryMap::new(), span: SecondaryMap::new() };
        let mut next_free = vec![1; parent.len()];
        tree.span[cfg.order[0]] = (0, size[0]);
        for (place, &block) in cfg.order.iter().enumerate().skip(1) {
            let start = next_free[parent[place]];
            next_free[parent[place]] += size[place];
            next_free[place] = start + 1;
            tree.span[block] = (start, start + size[place]);
            tree.parent[block] = Some(cfg.order[parent[place]]);
        }
        tree
    }

    /// The immediate dominator of any block but the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Whether every path to `b` passes through `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
    }

    /// The blocks with each subtree in one run.
    pub fn preorder(&self, cfg: &Cfg) -> Vec<Block> {
        let mut order = cfg.order.clone();
        order.sort_unstable_by_key(|&block| self.span[block].0);
        order
    }

    /// For each block, the joins where its dominance ends.
    pub fn frontiers(&self, cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
        let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for &join in cfg.order.iter().filter(|&&block| cfg.incoming[block].len() > 1) {
            for from in cfg.predecessors(join) {
                let ancestors = std::iter::successors(Some(from), |&block| self.parent(block));
                for block in ancestors.take_while(|&block| Some(block) != self.parent(join)) {
                    if frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        frontiers
    }
}

/// The parent of each node of a graph numbered in reverse post-order from its root.
pub(super) fn immediate_dominators<I: Iterator<Item = usize>>(
    nodes: usize,
    predecessors: impl Fn(usize) -> I,
) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parent = vec![UNKNOWN; nodes];
    parent[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for node in 1..nodes {
            let common_ancestor = |mut a: usize, mut b: usize| {
                while a != b {
                    if a > b { a = parent[a] } else { b = parent[b] }
                }
                a
            };
            let dominator = predecessors(node).filter(|&from| parent[from] != UNKNOWN).reduce(common_ancestor);
            let dominator = dominator.expect("a node follows one of its predecessors");
            changed |= std::mem::replace(&mut parent[node], dominator) != dominator;
        }
    }
    parent
}
