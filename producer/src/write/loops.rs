//! Carries `#pragma unroll` from the metadata of a loop's last branch to the controls at the end of its header.

use rspirv::spirv::LoopControl;
use rustc_hash::FxHashMap;

use crate::llvm::{BlockId, Function, Module, NodeId, Operation};

/// The operands of `OpLoopControlINTEL`, by header. `order` is the reverse post-order.
pub fn loop_controls(module: &Module, function: &Function, order: &[BlockId]) -> FxHashMap<BlockId, Vec<u32>> {
    let position: FxHashMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
    let of_latch = |latch: &BlockId| {
        let branch = function.blocks[*latch].instructions.last()?;
        let targets = match branch.operation {
            Operation::Jump(target) => [target; 2],
            Operation::Branch { if_true, if_false, .. } => [if_true, if_false],
            _ => return None,
        };
        let header = targets
            .into_iter()
            .filter(|target| position[target] <= position[latch])
            .max_by_key(|target| position[target])?;
        let mut hints = module[branch.loop_hints?].operands().filter_map(|hint| hint.as_node());
        Some((header, hints.find_map(|hint| controls_for(module, hint))?))
    };
    order.iter().filter_map(of_latch).collect()
}

fn controls_for(module: &Module, hint: NodeId) -> Option<Vec<u32>> {
    let mut operands = module[hint].operands();
    Some(match &*operands.next()?.as_text()? {
        "llvm.loop.unroll.disable" => vec![LoopControl::DONT_UNROLL.bits()],
        "llvm.loop.unroll.enable" | "llvm.loop.unroll.full" => vec![LoopControl::UNROLL.bits()],
        "llvm.loop.unroll.count" => {
            let copies = module.number(operands.next()?.as_value()?)?;
            vec![LoopControl::PARTIAL_COUNT.bits(), copies.try_into().ok()?]
        }
        _ => return None,
    })
}
