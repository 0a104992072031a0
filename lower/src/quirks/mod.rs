//! Workarounds for the faults of drivers. Each runs only for a target with that [`vulclan_ir::target::Workarounds`]
//! flag. The workaround for values lost after loops is part of the structurizer.

pub mod barrier_drain;
pub mod denormal_order;
pub mod double_rounding;
pub mod float_broadcasts;
pub mod float_zero;
pub mod loop_canary;
pub mod negative_zero;
pub mod padding_lanes;
pub mod short_products;
pub mod signed_compare;
pub mod uniform_chains;
pub mod uniform_loads;
pub mod varying_addresses;
pub mod zero_division;

use vulclan_ir::{Builder, Value};

/// Whether a float is the constant zero, of either sign.
fn is_zero(b: &Builder, value: Value) -> bool {
    b.as_constant(value).is_some_and(|bits| bits & !b.ty(value).sign_bit() == 0)
}
