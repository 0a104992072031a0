//! The one place that knows drivers by name. `docs/devices.md` describes each fault.

use ash::vk;
use vulclan_ir::Target;
use vulclan_ir::target::{Limits, Quirks};

/// The two releases of lavapipe that were measured. One that may be between them gets the cures of both.
const OLD_MESA: (u32, u32) = (22, 3);
const NEW_MESA: (u32, u32) = (26, 2);

pub fn apply_known_behaviour(target: &mut Target, driver: vk::DriverId, driver_info: &str) {
    if driver != vk::DriverId::MESA_LLVMPIPE {
        // Only lavapipe is known to keep denormal halves unasked.
        target.features.fp16 &= target.features.preserve_half_denormals;
        target.quirks.loses_values_after_loops = driver == vk::DriverId::GOOGLE_SWIFTSHADER;
        return;
    }
    let version = mesa_version(driver_info);
    let may_be_old = version.is_none_or(|version| version < NEW_MESA);
    let may_be_new = version.is_none_or(|version| version > OLD_MESA);
    target.features.exact_division = true;
    target.features.lockstep_subgroups = true;
    target.features.accesses_by_lane = true;
    let is_old = is_old_lavapipe(driver, driver_info);
    target.features.implicit_fences = is_old;
    target.features.short_offsets = is_old;
    let Limits { push_constant_bytes, storage_buffers, .. } = target.limits;
    target.limits = Limits { push_constant_bytes, storage_buffers, ..Limits::default() };
    target.limits.unrolled_accesses = is_old.then_some(24);
    target.quirks = Quirks {
        loses_values_after_loops: may_be_old,
        caps_loops: may_be_old,
        folds_float_zero: may_be_old,
        miscompares_longs: may_be_old,
        miscounts_subgroups: may_be_old,
        runs_inactive_uniform_loads: may_be_new,
        folds_zero_division: may_be_new,
        misorders_denormals: may_be_new,
        loses_short_products: may_be_new,
        abandons_barriers: true,
        misrounds_doubles: true,
    };
}

/// Whether the driver is known to keep denormals, and not to fuse `Fma`.
pub fn has_plain_floats(driver: vk::DriverId, driver_info: &str) -> bool {
    is_old_lavapipe(driver, driver_info)
}

/// Whether the driver makes a pipeline's machine code at its first dispatch, and not when the pipeline is created.
pub fn compiles_at_dispatch(driver: vk::DriverId) -> bool {
    driver == vk::DriverId::MESA_LLVMPIPE
}

fn is_old_lavapipe(driver: vk::DriverId, driver_info: &str) -> bool {
    driver == vk::DriverId::MESA_LLVMPIPE && mesa_version(driver_info).is_some_and(|version| version <= OLD_MESA)
}

/// Older releases report a `driverVersion` of 1, so the text is all there is.
fn mesa_version(driver_info: &str) -> Option<(u32, u32)> {
    let mut numbers = driver_info.strip_prefix("Mesa ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quirks_of(driver: vk::DriverId, info: &str) -> Quirks {
        let mut target = Target { quirks: Quirks::all(false), ..Target::default() };
        apply_known_behaviour(&mut target, driver, info);
        target.quirks
    }

    #[test]
    fn a_release_that_was_not_measured_gets_every_cure() {
        assert_eq!(quirks_of(vk::DriverId::MESA_LLVMPIPE, "Mesa 24.0.9 (LLVM 17.0.6)"), Quirks::all(true));
        assert_eq!(quirks_of(vk::DriverId::MESA_LLVMPIPE, "a fork"), Quirks::all(true));
    }

    #[test]
    fn other_drivers_pay_for_none() {
        assert_eq!(quirks_of(vk::DriverId::MESA_RADV, "Mesa 22.3.6"), Quirks::all(false));
    }
}
