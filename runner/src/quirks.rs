//! The one place that knows drivers by name. `docs/devices.md` describes each fault.

use ash::vk;
use vulclan_ir::Target;
use vulclan_ir::target::{Driver, Workarounds};

/// The two releases of lavapipe that were measured.
const OLD_MESA: (u32, u32) = (22, 3);
const NEW_MESA: (u32, u32) = (26, 2);
/// A GPU's driver handles large private arrays well.
const GPU_FUNCTION_SCRATCH_BYTES: u32 = 16 << 10;

pub fn apply_known_behaviour(target: &mut Target, driver: vk::DriverId, driver_info: &str) {
    target.workarounds = Workarounds::needed_by(&identify(driver, driver_info));
    // AMD's instruction sets have no division, and their accesses take a scalar address and an unsigned offset.
    if driver == vk::DriverId::MESA_RADV {
        target.capabilities.flushing_reciprocal = true;
        target.tuning.unsigned_offsets = true;
    }
    // This follows AMD's and NVIDIA's descriptions of their instruction sets.
    target.capabilities.hardware_exp2_log2 = matches!(
        driver,
        vk::DriverId::MESA_RADV
            | vk::DriverId::AMD_OPEN_SOURCE
            | vk::DriverId::AMD_PROPRIETARY
            | vk::DriverId::NVIDIA_PROPRIETARY
            | vk::DriverId::MESA_NVK
    );
    if driver != vk::DriverId::MESA_LLVMPIPE {
        // Only lavapipe is known to keep denormal halves unasked.
        target.capabilities.fp16 &= target.capabilities.preserve_denormals.half;
        target.tuning.packed_halves = true;
        target.tuning.function_scratch_bytes = GPU_FUNCTION_SCRATCH_BYTES;
        return;
    }
    let is_old = is_old_lavapipe(driver, driver_info);
    target.capabilities.exact_division = true;
    target.tuning.accesses_by_lane = true;
    target.tuning.short_offsets = is_old;
    target.tuning.unrolled_accesses = is_old.then_some(24);
}

/// Every known driver that this one could be. A release that was not measured matches several.
fn identify(driver: vk::DriverId, driver_info: &str) -> Vec<Driver> {
    let is_lavapipe = driver == vk::DriverId::MESA_LLVMPIPE;
    let version = mesa_version(driver_info);
    let candidates = [
        (Driver::Lavapipe, is_lavapipe),
        (Driver::Lavapipe22, is_old_lavapipe(driver, driver_info)),
        (Driver::LavapipeBefore26, is_lavapipe && version.is_none_or(|version| version < NEW_MESA)),
        (Driver::LavapipeAfter22, is_lavapipe && version.is_none_or(|version| version > OLD_MESA)),
        (Driver::SwiftShader, driver == vk::DriverId::GOOGLE_SWIFTSHADER),
    ];
    candidates.into_iter().filter_map(|(driver, is_possible)| is_possible.then_some(driver)).collect()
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

    fn workarounds_of(driver: vk::DriverId, info: &str) -> Workarounds {
        let mut target = Target::default();
        apply_known_behaviour(&mut target, driver, info);
        target.workarounds
    }

    #[test]
    fn a_release_that_was_not_measured_gets_the_workarounds_of_both() {
        let expected = Workarounds { lockstep_subgroups: true, ..Workarounds::default() };
        assert_eq!(workarounds_of(vk::DriverId::MESA_LLVMPIPE, "Mesa 24.0.9 (LLVM 17.0.6)"), expected);
        assert_eq!(workarounds_of(vk::DriverId::MESA_LLVMPIPE, "a fork"), expected);
    }

    #[test]
    fn other_drivers_pay_for_none() {
        assert_eq!(workarounds_of(vk::DriverId::MESA_RADV, "Mesa 22.3.6"), Workarounds::none());
    }

    #[test]
    fn halves_that_share_their_controls_with_doubles_are_native_if_both_keep_denormals() {
        let has_halves = |double: bool, fp64: bool| {
            let mut target = Target::default();
            target.capabilities.fp16 = true;
            target.capabilities.fp64 = fp64;
            target.capabilities.denormal_independence = vulclan_ir::target::Independence::Singles;
            target.capabilities.preserve_denormals.double = double;
            apply_known_behaviour(&mut target, vk::DriverId::MESA_RADV, "Mesa 22.3.6");
            target.settled().capabilities.fp16
        };
        assert!(has_halves(true, true));
        assert!(has_halves(false, false));
        assert!(!has_halves(false, true));
    }
}
