//! What a loop's controls ask of unrolling.

use rspirv::spirv::LoopControl;
use vulclan_ir::Unroll;

/// `operands` are the mask, and a number for each of its bits that takes one.
pub fn unroll_hint(operands: &[u32]) -> Option<Unroll> {
    let (&mask, numbers) = operands.split_first()?;
    let controls = LoopControl::from_bits_truncate(mask);
    if controls.contains(LoopControl::DONT_UNROLL) {
        return Some(Unroll::Never);
    }
    if !controls.contains(LoopControl::PARTIAL_COUNT) {
        return controls.contains(LoopControl::UNROLL).then_some(Unroll::Fully);
    }
    let earlier = LoopControl::DEPENDENCY_LENGTH
        | LoopControl::MIN_ITERATIONS
        | LoopControl::MAX_ITERATIONS
        | LoopControl::ITERATION_MULTIPLE
        | LoopControl::PEEL_COUNT;
    match *numbers.get((controls & earlier).bits().count_ones() as usize)? {
        0 | 1 => Some(Unroll::Never),
        copies => Some(Unroll::By(copies)),
    }
}
