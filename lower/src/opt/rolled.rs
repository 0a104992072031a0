//! Asks the driver not to unroll a loop into many memory accesses, where that only makes its compile longer.

use vulclan_ir::analysis::Node;
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Function, Op, Unroll};

use super::trips::Loops;

/// Drivers unroll no more than this unasked.
const MAX_TRIPS: u32 = 64;

/// The function is structured.
pub fn keep_loops_rolled(func: &mut Function, max_accesses: u32) {
    let Some(loops) = Loops::new(func) else { return };
    let is_too_long = |id| {
        let blocks = loops.forest.blocks(Node::Loop(id));
        let ops = || blocks.iter().flat_map(|&block| func.body(block)).map(|inst| inst.op);
        let trips = loops.trips(id, MAX_TRIPS)?.count as usize;
        // Constant indices let a driver keep scratch in registers.
        let has_scratch = ops().any(|op| matches!(op, Op::LoadScratchWord | Op::StoreScratchWord));
        let accesses = ops().filter(|op| matches!(op.info().effect, Effect::Reads | Effect::Writes)).count();
        loops.header(id).filter(|_| !has_scratch && trips * accesses > max_accesses as usize)
    };
    for header in loops.forest.loops.keys().filter_map(is_too_long).collect::<Vec<Block>>() {
        func[header].unroll = Some(Unroll::Never);
    }
}
