//! Detects that a driver has cut a loop short, so that the host can report it.
//!
//! Mesa 22.3's lavapipe gives each subgroup 65535 passes for all its loops together, and after that runs every loop
//! once. So a last loop that should run twice shows whether they were used up.

use vulclan_ir::analysis::{Cfg, LoopForest, LoopId, Node};
use vulclan_ir::interface::status;
use vulclan_ir::{Flow, Function, Target, Values};

use crate::memory::place::raise_status;
use crate::opt::trips::Loops;
use crate::util::edit::append_epilogue;

use crate::util::opaque_zero;

/// Far below the cap, since lanes may take turns, and the driver makes loops of its own.
const SAFE_PASSES: u32 = 1000;

/// A bound on the passes of a loop and of those in it, if there is a safe one.
fn passes(loops: &Loops, id: LoopId) -> Option<u32> {
    let trips =
        if id == LoopForest::ROOT { 0 } else { loops.trips(id, SAFE_PASSES).filter(|trips| trips.is_exact)?.count };
    let each = loops.forest.loops[id].body.iter().try_fold(1u32, |sum, node| match *node {
        Node::Loop(inner) => sum.checked_add(passes(loops, inner)?),
        Node::Block(block) => sum.checked_add(matches!(loops.func[block].terminator.flow, Flow::Switch(_)).into()),
    });
    each?.checked_mul(trips + 1).filter(|&passes| passes <= SAFE_PASSES)
}

pub fn add_loop_canary(func: &mut Function, target: &Target) -> bool {
    let is_short = |loops: Loops| passes(&loops, LoopForest::ROOT).is_some();
    if !Cfg::new(func).has_cycle() || Loops::new(func).is_some_and(is_short) {
        return false;
    }
    append_epilogue(func, |b| {
        // The driver must not be able to work out the count, nor to conclude it from the exit's condition.
        let zero = opaque_zero(b, 32);
        let passes = b.while_loop(zero, |passes| b.ult(passes, b.iadd(zero, 2)), |passes| b.iadd(passes, 1));
        let report = || {
            raise_status(b, target, status::LOOP_CUT_SHORT);
            Values::new()
        };
        b.if_else(b.ine(passes, 2), report, Values::new);
    });
    true
}
