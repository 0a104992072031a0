//! How large a kernel may be. Each check comes before the work that such a kernel would make slow or large.

use crate::analysis::{Cfg, LoopForest};
use crate::past_limit::{MAX_BUILT, MAX_CALL_DEPTH};
pub use crate::past_limit::{MAX_INSTRUCTIONS, MAX_VARIABLE_BYTES, PastLimit};
use crate::{FuncId, Function, Instruction, Module, SecondaryMap};

/// A block takes the memory of this many instructions.
const BLOCK_WEIGHT: usize = 4;

impl Function {
    /// Once this holds, [`Function::rewrite`] does nothing, so whoever runs a pass must then give the function up.
    pub fn is_overgrown(&self) -> bool {
        self.weight() > MAX_BUILT
    }

    pub(crate) fn weight(&self) -> usize {
        self.discarded + self.instructions_built() + BLOCK_WEIGHT * self.blocks.len()
    }
}

/// Refuses loops that nest too deeply, since finding dominators takes quadratic time in a deep nest.
pub fn check_loops(func: &Function) -> Result<(), PastLimit> {
    if func.blocks.len() <= LoopForest::MAX_DEPTH {
        return Ok(());
    }
    let cfg = Cfg::new(func);
    let is_header = |&&block: &&_| cfg.predecessors(block).any(|from| cfg.position[from] >= cfg.position[block]);
    if cfg.order.iter().filter(is_header).count() <= LoopForest::MAX_DEPTH {
        return Ok(());
    }
    LoopForest::new(func, &cfg).map(drop)
}

/// Checks the size and the depth that inlining would reach. `order` has callees before their callers, and `own_size`
/// does not count a function's callees.
pub fn check_calls(module: &Module, order: &[FuncId], own_size: fn(&Function) -> usize) -> Result<(), PastLimit> {
    let mut inlined = SecondaryMap::<FuncId, (usize, usize)>::new();
    for &id in order {
        let func = &module.functions[id];
        let callees = || func.instructions().filter_map(Instruction::callee).map(|callee| inlined[callee]);
        let size = own_size(func) + callees().map(|(size, _)| size).sum::<usize>();
        let depth = callees().map(|(_, depth)| depth).max().unwrap_or(0);
        if size > MAX_INSTRUCTIONS {
            return Err(PastLimit::Inlining);
        } else if depth > MAX_CALL_DEPTH {
            return Err(PastLimit::CallDepth);
        }
        inlined[id] = (size, depth + 1);
    }
    Ok(())
}
