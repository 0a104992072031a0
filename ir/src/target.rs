//! What a device can do, and what it does wrong. Passes ask this, and never a driver's name.

use serde::{Deserialize, Serialize};

/// The default has each cure that is right on all drivers, which `implicit_fences` and `lockstep_subgroups` are not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub features: Features,
    pub limits: Limits,
    pub quirks: Quirks,
}

impl Target {
    /// This target without the features and the room that `device` lacks.
    pub fn restricted_to(mut self, device: &Target) -> Target {
        let (own, has) = (&mut self.features, &device.features);
        let both = |own: [bool; 2], has: [bool; 2]| [own[0] && has[0], own[1] && has[1]];
        *own = Features {
            device_addresses: own.device_addresses && has.device_addresses,
            int64: own.int64 && has.int64,
            is_shading_language: own.is_shading_language,
            int8: own.int8 && has.int8,
            int16: own.int16 && has.int16,
            fp16: own.fp16 && has.fp16,
            preserve_half_denormals: has.preserve_half_denormals,
            fp64: own.fp64 && has.fp64,
            int64_atomics: own.int64_atomics && has.int64_atomics,
            local_int64_atomics: own.local_int64_atomics && has.local_int64_atomics,
            images: own.images && has.images,
            subgroups: own.subgroups && has.subgroups,
            vulkan_memory_model: own.vulkan_memory_model && has.vulkan_memory_model,
            round_to_even: both(own.round_to_even, has.round_to_even),
            preserve_special_values: both(own.preserve_special_values, has.preserve_special_values),
            preserve_double_denormals: own.preserve_double_denormals && has.preserve_double_denormals,
            fused_fma: both(own.fused_fma, has.fused_fma),
            exact_division: own.exact_division && has.exact_division,
            implicit_fences: has.implicit_fences,
            lockstep_subgroups: has.lockstep_subgroups,
            accesses_by_lane: own.accesses_by_lane,
            short_offsets: own.short_offsets && has.short_offsets,
        };
        self.limits.push_constant_bytes = self.limits.push_constant_bytes.min(device.limits.push_constant_bytes);
        self.limits.storage_buffers = self.limits.storage_buffers.min(device.limits.storage_buffers);
        self
    }

    /// Only what Vulkan 1.1 has with no optional feature.
    pub fn portable(mut self) -> Target {
        self.features = Features {
            device_addresses: false,
            int64: false,
            int8: false,
            int16: false,
            fp16: false,
            preserve_half_denormals: false,
            fp64: false,
            int64_atomics: false,
            images: false,
            subgroups: false,
            vulkan_memory_model: false,
            round_to_even: [false; 2],
            preserve_special_values: [false; 2],
            preserve_double_denormals: false,
            short_offsets: false,
            ..self.features
        };
        self
    }

    /// The two features that decide this come and go together.
    pub fn is_portable(&self) -> bool {
        !(self.features.device_addresses && self.features.int64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Features {
    /// Without them, buffers are bound as arrays of words.
    pub device_addresses: bool,
    /// Without them, such integers are pairs of words, and a launch's IDs fit one word.
    pub int64: bool,
    /// The code is for WGSL, Metal or HLSL. The form of the output decides this, so a target file does not have it.
    #[serde(skip)]
    pub is_shading_language: bool,
    /// 8-bit arithmetic and buffer access.
    pub int8: bool,
    /// 16-bit integer arithmetic and buffer access.
    pub int16: bool,
    /// Arithmetic on halves that rounds to nearest, and keeps special values and denormals. It needs `int16`.
    pub fp16: bool,
    /// Denormal halves must be requested.
    pub preserve_half_denormals: bool,
    pub fp64: bool,
    pub int64_atomics: bool,
    /// Without this, 64-bit atomics are for global memory alone. Few devices lack it, and only their files name it.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub local_int64_atomics: bool,
    /// Images, which can be written to in a format that the code does not name.
    pub images: bool,
    /// Reductions and scans across a sub-group. Without them, each work-item is a sub-group.
    pub subgroups: bool,
    pub vulkan_memory_model: bool,
    /// Round-to-nearest-even can be requested, for singles and for doubles.
    pub round_to_even: [bool; 2],
    /// Signed zeros, infinities and NaNs can be requested, for singles and for doubles.
    pub preserve_special_values: [bool; 2],
    /// Denormal doubles can be requested.
    pub preserve_double_denormals: bool,
    /// `Fma` rounds once, for singles and for doubles.
    pub fused_fma: [bool; 2],
    /// Division and square roots are correctly rounded over the whole range.
    pub exact_division: bool,
    /// Memory is ordered without fences, and the driver would take one for a barrier.
    pub implicit_fences: bool,
    /// A sub-group needs no barrier of its own, and the driver would take one for a work-group's.
    pub lockstep_subgroups: bool,
    /// An access costs as much for each lane of a vector as for a scalar, so that a few wide scalars are best.
    pub accesses_by_lane: bool,
    /// No buffer reaches 2 GiB, and an access is fastest as an argument plus a 32-bit index that is its own.
    pub short_offsets: bool,
}

impl Default for Features {
    fn default() -> Features {
        Features {
            device_addresses: true,
            int64: true,
            is_shading_language: false,
            int8: true,
            int16: true,
            fp16: false,
            preserve_half_denormals: true,
            fp64: true,
            int64_atomics: true,
            local_int64_atomics: true,
            images: true,
            subgroups: true,
            vulkan_memory_model: true,
            round_to_even: [true; 2],
            preserve_special_values: [true; 2],
            preserve_double_denormals: false,
            fused_fma: [false; 2],
            exact_division: false,
            implicit_fences: false,
            lockstep_subgroups: false,
            accesses_by_lane: false,
            short_offsets: false,
        }
    }
}

impl Features {
    pub fn has_fused_fma(&self, ty: crate::Type) -> bool {
        ty.bits() > 16 && self.fused_fma[Features::float_index(ty.bits())]
    }

    /// The place of a float width in the pairs above.
    pub fn float_index(bits: u32) -> usize {
        usize::from(bits == 64)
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub push_constant_bytes: u32,
    /// How many a kernel may have bound, where there are no device addresses.
    pub storage_buffers: u32,
    /// The largest scratch area kept in a Function array. Drivers compile larger ones slowly, or crash.
    pub function_scratch_bytes: u32,
    /// How deeply constructs may nest, if the driver has a limit.
    pub nesting_depth: Option<u32>,
    /// The most memory accesses that the driver should unroll a loop into, if more gain nothing.
    pub unrolled_accesses: Option<u32>,
}

impl Default for Limits {
    fn default() -> Limits {
        // lavapipe ignores conditions past 80 levels, and adds a few levels of its own.
        Limits {
            push_constant_bytes: 128,
            storage_buffers: 8,
            function_scratch_bytes: 2048,
            nesting_depth: Some(72),
            unrolled_accesses: None,
        }
    }
}

/// Faults of drivers. Each turns on the pass, or the part of one, that cures it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// A value loaded in a loop is lost to the lanes that leave it early.
    pub loses_values_after_loops: bool,
    /// A load whose address is the same in all lanes runs even when no lane is active.
    pub runs_inactive_uniform_loads: bool,
    /// Loops stop silently after a fixed number of passes.
    pub caps_loops: bool,
    /// A work-group stops soon after its first subgroup ends, though others still wait at barriers.
    pub abandons_barriers: bool,
    /// `x * 0`, `x + 0` and `0 - x` are folded whatever `x` is.
    pub folds_float_zero: bool,
    /// `0 / x` is taken for 0 whatever `x` is, and `x / 0` as undefined.
    pub folds_zero_division: bool,
    /// Rounding a double to an integer gets ties, large values or the sign of zero wrong.
    pub misrounds_doubles: bool,
    /// Comparing a sign-extended `long` with a constant gives the wrong answer.
    pub miscompares_longs: bool,
    /// The top half of a product of sign-extended `short`s may be taken as undefined.
    pub loses_short_products: bool,
    /// `NMin` and `NMax` may give the wrong one of two denormals, unflushed.
    pub misorders_denormals: bool,
    /// `NumSubgroups` leaves out a last one that is not full.
    pub miscounts_subgroups: bool,
}

impl Quirks {
    pub fn all(present: bool) -> Quirks {
        Quirks {
            loses_values_after_loops: present,
            runs_inactive_uniform_loads: present,
            caps_loops: present,
            abandons_barriers: present,
            folds_float_zero: present,
            folds_zero_division: present,
            misrounds_doubles: present,
            miscompares_longs: present,
            loses_short_products: present,
            misorders_denormals: present,
            miscounts_subgroups: present,
        }
    }
}

impl Default for Quirks {
    fn default() -> Quirks {
        Quirks::all(true)
    }
}
