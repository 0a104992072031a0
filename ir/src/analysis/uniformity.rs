//! Which blocks all the work-items of a group run together.
//!
//! The answer errs toward divergence. A loaded value counts as uniform if its address is.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::{Block, Function, Op, Value};

pub struct Uniformity {
    divergent: SecondaryMap<Block, bool>,
    splits: SecondaryMap<Block, bool>,
}

impl Uniformity {
    pub fn new(func: &Function, cfg: &Cfg) -> Uniformity {
        let joins = post_dominators(func, cfg);
        let mut varying = SecondaryMap::<Value, bool>::new();
        let mut divergent = SecondaryMap::<Block, bool>::new();
        let mut splits = SecondaryMap::<Block, bool>::new();
        // Branches that join at one place share their walk.
        let mut seen_until = SecondaryMap::<Block, Option<Option<Block>>>::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for (position, &param) in func[block].params.iter().enumerate() {
                    let varies = |&(from, edge): &(Block, usize)| {
                        divergent[from] || splits[from] || varying[func[from].terminator.edges[edge].args[position]]
                    };
                    let varies = cfg.incoming[block].iter().any(varies);
                    changed |= std::mem::replace(&mut varying[param], varies) != varies;
                }
                for inst in func.body(block) {
                    let varies =
                        divergent[block] || is_per_item(func, inst) || inst.args.iter().any(|&arg| varying[arg]);
                    inst.results.iter().for_each(|&result| varying[result] = varies);
                }
                let terminator = &func[block].terminator;
                if !splits[block] && terminator.edges.len() > 1 && varying[terminator.args[0]] {
                    splits[block] = true;
                    changed = true;
                    let mut pending: Vec<Block> = terminator.successors().collect();
                    while let Some(next) = pending.pop() {
                        if Some(next) != joins[block] && seen_until[next].replace(joins[block]) != Some(joins[block]) {
                            divergent[next] = true;
                            pending.extend(func[next].terminator.successors());
                        }
                    }
                }
            }
        }
        Uniformity { divergent, splits }
    }

    /// Whether the work-items of a group may not all leave `block` by the same edge.
    pub fn may_split(&self, block: Block) -> bool {
        self.splits[block] || self.divergent[block]
    }

    /// Whether some work-items of a group may run `block` without the others.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent[block]
    }
}

/// The values that are computed from one which differs by work-item. Others may still differ, by the way taken to them.
pub fn varying_values(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    super::spread(func, cfg, |inst, has_varying_source| has_varying_source || is_per_item(func, inst))
}

fn is_per_item(func: &Function, inst: &crate::Instruction) -> bool {
    match inst.op {
        Op::GlobalId | Op::LocalId | Op::LocalIndex | Op::SubgroupInvocation | Op::SubgroupId | Op::SubgroupSize => {
            true
        }
        op if op.is_collective() => true,
        Op::BallotCountInclusive | Op::BallotCountExclusive => true,
        Op::Atomic | Op::GlobalAtomic | Op::BufferAtomic | Op::SharedAtomic => true,
        Op::LoadScratch | Op::LoadScratchWord | Op::Call => true,
        Op::Load => matches!(func.ty(inst.args[0]).space(), Some(crate::Space::Private | crate::Space::Generic)),
        _ => false,
    }
}

/// For each block, a later one that every path from it to an exit passes through, where one is found.
fn post_dominators(func: &Function, cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    // Number the blocks backwards from the exits. Place 0 stands for "after the function".
    let mut place = SecondaryMap::<Block, usize>::new();
    let mut order = Vec::new();
    for &exit in cfg.order.iter().filter(|&&block| func[block].terminator.edges.is_empty()) {
        let mut stack = vec![(exit, cfg.predecessors(exit))];
        while let Some((block, predecessors)) = stack.last_mut() {
            match predecessors.next() {
                Some(from) if std::mem::replace(&mut place[from], 1) == 0 => stack.push((from, cfg.predecessors(from))),
                Some(_) => {}
                None => {
                    order.push(Some(*block));
                    stack.pop();
                }
            }
        }
    }
    order.push(None);
    order.reverse();
    order.iter().flatten().enumerate().for_each(|(index, &block)| place[block] = index + 1);

    let parents = super::dominators::immediate_dominators(order.len(), |index| {
        let terminator = order[index].map(|block| &func[block].terminator);
        let exits = terminator.filter(|terminator| terminator.edges.is_empty()).map(|_| 0);
        let successors = terminator.into_iter().flat_map(|terminator| terminator.successors());
        successors.map(|block| place[block]).filter(|&place| place != 0).chain(exits)
    });
    let mut joins = SecondaryMap::new();
    for (block, parent) in order.iter().zip(parents) {
        if let Some(block) = *block {
            joins[block] = order[parent];
        }
    }
    joins
}
