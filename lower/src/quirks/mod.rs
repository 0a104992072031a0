//! Cures for the faults of drivers. Each runs only for a target with that [`vulclan_ir::target::Quirks`] flag. The
//! cure for values lost after loops is part of the structurizer.

pub mod barrier_drain;
pub mod double_rounding;
pub mod float_zero;
pub mod lane_zero;
pub mod loop_canary;
pub mod signed_compare;
