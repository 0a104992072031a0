//! WGSL takes whatever is read from writable memory to differ by work-item, and refuses a barrier that depends on it.
//! This finds the branches that are uniform all the same, so that their condition can be passed through
//! `workgroupUniformLoad`.

use rustc_hash::FxHashSet;
use vulclan_ir::analysis::{Cfg, Dominators, LoopForest, Uniformity, spread};
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::{Block, Function, Instruction, Merge, Op};

pub fn branches_to_broadcast(func: &Function, interface: &KernelInterface) -> FxHashSet<Block> {
    let cfg = Cfg::new(func);
    let has_barrier = |block: &Block| func.body(*block).any(|inst| inst.op == Op::ControlBarrier);
    let barriers: Vec<Block> = cfg.order.iter().copied().filter(has_barrier).collect();
    let Some(forest) = LoopForest::new(func, &cfg).ok().filter(|_| !barriers.is_empty()) else {
        return FxHashSet::default();
    };

    let is_writable = |inst: &Instruction| {
        let mut written = interface.bound_buffers().iter().filter(|bound| bound.is_written);
        matches!(inst.op, Op::LoadShared | Op::LoadScratchWord)
            || written.any(|bound| Some(bound.source) == inst.buffer())
    };
    let is_read = spread(func, &cfg, |inst, has_read_source| has_read_source || is_writable(inst));
    let uniformity = Uniformity::new(func, &cfg);
    let is_uniform_branch = |block: &Block| func[*block].terminator.edges.len() > 1 && !uniformity.may_split(*block);
    let branches: Vec<Block> = cfg.order.iter().copied().filter(is_uniform_branch).collect();
    // One such branch is enough, since any later condition may follow from the way that it took.
    if !branches.iter().any(|&block| is_read[func[block].terminator.args[0]]) {
        return FxHashSet::default();
    }

    let dominators = Dominators::new(&cfg);
    let waiting: FxHashSet<_> = barriers.iter().flat_map(|&block| forest.enclosing(block)).collect();
    let decides_on_barrier = |&block: &Block| {
        let holds = |merge: Block| {
            barriers
                .iter()
                .any(|&at| at != block && dominators.dominates(block, at) && !dominators.dominates(merge, at))
        };
        forest.enclosing(block).next().is_some_and(|id| id != LoopForest::ROOT && waiting.contains(&id))
            || matches!(func[block].terminator.merge, Some(Merge::Selection(merge)) if holds(merge))
    };
    branches.into_iter().filter(decides_on_barrier).collect()
}
