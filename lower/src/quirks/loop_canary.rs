//! Detects that a driver has cut a loop short, so that the host can report it.
//!
//! Mesa 22.3's lavapipe gives each subgroup 65535 passes for all its loops together, and after that runs every loop
//! once. So a last loop that should run twice shows whether they were used up.

use vulclan_ir::analysis::Cfg;
use vulclan_ir::interface::Input;
use vulclan_ir::ops::{AtomicOp, Order, Scope};
use vulclan_ir::{Function, Type, Values};

use crate::util::edit::append_epilogue;

use super::opaque_zero;

pub fn add_loop_canary(func: &mut Function) -> bool {
    if !Cfg::new(func).has_cycle() {
        return false;
    }
    append_epilogue(func, |b| {
        // The driver must not be able to work out the count, nor to conclude it from the exit's condition.
        let zero = opaque_zero(b, 32);
        let passes = b.while_loop(zero, |passes| b.ult(passes, b.iadd(zero, 2)), |passes| b.iadd(passes, 1));
        let report = || {
            let (status, one) = (b.load_input(Input::Status.index()), b.constant(Type::I32, 1));
            b.global_atomic(status, one, 0, AtomicOp::IOr as u32, Scope::Device as u32, Order::Relaxed as u32);
            Values::new()
        };
        b.if_else(b.ine(passes, 2), report, Values::new);
    });
    true
}
