//! What a device can do, what it does fastest, and what it does wrong. Passes ask this, and never a driver's name.

mod define;
mod table;
mod values;

use serde::{Deserialize, Serialize};

use self::define::Part;
pub use self::table::{Capabilities, Tuning, Workarounds};
pub use self::values::{ByWidth, Driver, Independence, SpirvVersion};

/// The default has each workaround that is right on all drivers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[serde(default = "Part::absent")]
    pub capabilities: Capabilities,
    #[serde(default = "Part::absent")]
    pub tuning: Tuning,
    #[serde(default = "Part::absent")]
    pub workarounds: Workarounds,
    /// The code is for WGSL, Metal or HLSL. The form of the output decides this, so a target file does not have it.
    #[serde(skip)]
    pub is_shading_language: bool,
}

impl Target {
    /// This target without the capabilities and the room that `device` lacks.
    pub fn restricted_to(mut self, device: &Target) -> Target {
        self.capabilities.restrict_to(&device.capabilities);
        self.tuning.restrict_to(&device.tuning);
        self.workarounds.restrict_to(&device.workarounds);
        self.settled()
    }

    /// Only what Vulkan 1.1 has with no optional feature.
    pub fn portable(mut self) -> Target {
        self.capabilities.make_portable();
        self.tuning.make_portable();
        self.workarounds.make_portable();
        self
    }

    /// The capabilities that decide this come and go together.
    pub fn is_portable(&self) -> bool {
        let has = &self.capabilities;
        !(has.device_addresses && has.int64 && has.spirv_version >= SpirvVersion(1, 5))
    }

    /// This target without the capabilities that go by `name`, if that is one of [`Target::maskable_names`].
    pub fn without(mut self, name: &str) -> Option<Target> {
        self.capabilities.mask(name).then(|| self.settled())
    }

    pub fn maskable_names() -> Vec<&'static str> {
        let mut names = Vec::new();
        for &name in Capabilities::MASKS {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// This target without the capabilities that need others which it lacks.
    pub fn settled(mut self) -> Target {
        let has = &mut self.capabilities;
        // Where halves and doubles share their controls, what is requested for halves must be for doubles too.
        let ties_doubles = |independence| has.fp64 && independence != Independence::All;
        let denormals_clash = has.preserve_denormals.half && !has.preserve_denormals.double;
        let controls_clash = ties_doubles(has.denormal_independence) && denormals_clash
            || ties_doubles(has.rounding_independence) && !has.round_to_even.double;
        has.fp16 &= has.int16 && has.round_to_even.half && has.preserve_special_values.half && !controls_clash;
        if self.workarounds.flushes_doubles {
            has.global_float_add.double = false;
            has.global_float_min_max.double = false;
            has.local_float_add.double = false;
            has.local_float_min_max.double = false;
        }
        if self.is_portable() { self.portable() } else { self }
    }
}

impl Capabilities {
    /// Those that a kernel may require, from the least up.
    pub fn subgroup_sizes(&self) -> impl Iterator<Item = u32> + use<> {
        let sum = if self.subgroups { self.subgroup_sizes } else { 1 };
        (0..u32::BITS).map(|power| 1 << power).filter(move |size| sum & size != 0)
    }

    /// What to tell a user whose kernel requires a size that is not among those.
    pub fn refusal_of_subgroup_size(&self, required: u32) -> Option<String> {
        let offered: Vec<String> = self.subgroup_sizes().map(|size| size.to_string()).collect();
        let offered = if offered.is_empty() { "no size".to_owned() } else { offered.join(", ") };
        let refusal = format!("it requires sub-groups of {required}, and the target offers {offered}");
        self.subgroup_sizes().all(|size| size != required).then_some(refusal)
    }

    /// Whether integers of this width exist on the device.
    pub fn has_int(&self, bits: u32) -> bool {
        match bits {
            8 => self.int8,
            16 => self.int16,
            _ => true,
        }
    }
}
