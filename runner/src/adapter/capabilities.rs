//! The Vulkan features behind a target's capabilities. One row serves both to ask for a capability and to enable it.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use vulclan_ir::target::{ByWidth, Capabilities, Independence, SpirvVersion};

use super::extensions::Query;

macro_rules! features {
    (
        extensions {$($group:ident: $ty:ident, $extensions:expr, since $header:literal;)*}
        capabilities {$($($field:ident).+: $($holder:ident.$feature:ident),+;)*}
    ) => {
        /// The features of a device of Vulkan 1.2 or later: those that it has, or those that it is opened with.
        #[derive(Default)]
        pub(crate) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            $($group: vk::$ty<'static>,)*
            /// The names of the fields above in which something is enabled.
            used: Vec<&'static str>,
        }

        impl Features {
            pub(super) fn offered(query: &Query) -> Features {
                Features {
                    core: query.core_features(),
                    v11: query.features(),
                    v12: query.features(),
                    $($group: query.extension_features(&$extensions, $header),)*
                    used: Vec::new(),
                }
            }

            fn grant(&self, capabilities: &mut Capabilities) {
                $(capabilities.$($field).+ = $(self.$holder.$feature != vk::FALSE)&&+;)*
            }

            pub fn needed_for(capabilities: &Capabilities) -> Features {
                let mut features = Features::default();
                $(if capabilities.$($field).+ {
                    $(
                        features.$holder.$feature = vk::TRUE;
                        features.used.push(stringify!($holder));
                    )+
                })*
                features
            }

            /// The extensions that define the enabled features. Some may come twice.
            pub fn extensions(&self) -> Vec<&'static CStr> {
                let mut names = Vec::new();
                $(if self.used.contains(&stringify!($group)) {
                    names.extend($extensions);
                })*
                names
            }

            pub fn enable<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
                let mut info = info.enabled_features(&self.core).push_next(&mut self.v11).push_next(&mut self.v12);
                $(if self.used.contains(&stringify!($group)) {
                    info = info.push_next(&mut self.$group);
                })*
                info
            }
        }
    };
}

features! {
    // A name for the struct, its type, the extensions that it needs, and the first revision of Vulkan that has them.
    extensions {
        atomics: PhysicalDeviceShaderAtomicFloatFeaturesEXT, [ext::shader_atomic_float::NAME], since 148;
        atomics2: PhysicalDeviceShaderAtomicFloat2FeaturesEXT,
            [ext::shader_atomic_float::NAME, ext::shader_atomic_float2::NAME], since 185;
        controls2: PhysicalDeviceShaderFloatControls2FeaturesKHR, [khr::shader_float_controls2::NAME], since 276;
        dot: PhysicalDeviceShaderIntegerDotProductFeatures, [khr::shader_integer_dot_product::NAME], since 190;
        layout: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
            [khr::workgroup_memory_explicit_layout::NAME], since 168;
        rotate: PhysicalDeviceShaderSubgroupRotateFeaturesKHR, [khr::shader_subgroup_rotate::NAME], since 276;
    }
    // A capability, and the features that it needs.
    capabilities {
        device_addresses: v12.buffer_device_address;
        int8: v12.shader_int8, v12.storage_buffer8_bit_access;
        int16: core.shader_int16, v11.storage_buffer16_bit_access;
        int64: core.shader_int64;
        storage16: v11.storage_buffer16_bit_access;
        half_arithmetic: v12.shader_float16;
        fp16: v12.shader_float16;
        fp64: core.shader_float64;
        integer_dot_product: dot.shader_integer_dot_product;
        int64_atomics: v12.shader_buffer_int64_atomics;
        local_int64_atomics: v12.shader_shared_int64_atomics;
        global_float_add.half: atomics2.shader_buffer_float16_atomic_add;
        global_float_add.single: atomics.shader_buffer_float32_atomic_add;
        global_float_add.double: atomics.shader_buffer_float64_atomic_add;
        global_float_min_max.half: atomics2.shader_buffer_float16_atomic_min_max;
        global_float_min_max.single: atomics2.shader_buffer_float32_atomic_min_max;
        global_float_min_max.double: atomics2.shader_buffer_float64_atomic_min_max;
        local_float_add.half: atomics2.shader_shared_float16_atomic_add;
        local_float_add.single: atomics.shader_shared_float32_atomic_add;
        local_float_add.double: atomics.shader_shared_float64_atomic_add;
        local_float_min_max.half: atomics2.shader_shared_float16_atomic_min_max;
        local_float_min_max.single: atomics2.shader_shared_float32_atomic_min_max;
        local_float_min_max.double: atomics2.shader_shared_float64_atomic_min_max;
        images: core.shader_storage_image_write_without_format;
        reads_without_format: core.shader_storage_image_read_without_format;
        subgroups: v12.shader_subgroup_extended_types;
        subgroup_rotations: rotate.shader_subgroup_rotate, rotate.shader_subgroup_rotate_clustered;
        vulkan_memory_model: v12.vulkan_memory_model;
        explicit_local_layout: layout.workgroup_memory_explicit_layout;
        explicit_local_scalar_layout: layout.workgroup_memory_explicit_layout_scalar_block_layout;
        explicit_local_8_bit: layout.workgroup_memory_explicit_layout8_bit_access;
        explicit_local_16_bit: layout.workgroup_memory_explicit_layout16_bit_access;
        float_controls2: controls2.shader_float_controls2;
    }
}

/// Sets the capabilities that a device of Vulkan 1.2 or later reports.
pub(super) fn query_capabilities(has: &mut Capabilities, query: &Query, features: &Features) {
    features.grant(has);
    has.spirv_version = SpirvVersion(1, if query.version >= vk::API_VERSION_1_3 { 6 } else { 5 });
    query_subgroups(has, query.properties());
    query_float_controls(has, query.properties());
}

fn query_subgroups(has: &mut Capabilities, properties: vk::PhysicalDeviceSubgroupProperties) {
    use vk::SubgroupFeatureFlags as Kind;
    has.subgroups &= properties.supported_operations.contains(Kind::ARITHMETIC);
    let has_subgroups = has.subgroups;
    let offers = |kind| has_subgroups && properties.supported_operations.contains(kind);
    has.subgroup_votes = offers(Kind::VOTE);
    has.subgroup_ballots = offers(Kind::BALLOT);
    has.subgroup_shuffles = offers(Kind::SHUFFLE);
    has.subgroup_relative_shuffles = offers(Kind::SHUFFLE_RELATIVE);
    has.subgroup_clusters = offers(Kind::CLUSTERED);
    has.subgroup_quads = offers(Kind::QUAD);
    has.subgroup_rotations &= has_subgroups;
}

fn query_float_controls(has: &mut Capabilities, controls: vk::PhysicalDeviceFloatControlsProperties) {
    let by_width = |half, single, double| ByWidth {
        half: half != vk::FALSE,
        single: single != vk::FALSE,
        double: double != vk::FALSE,
    };
    let independence = |value| match value {
        vk::ShaderFloatControlsIndependence::ALL => Independence::All,
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => Independence::Singles,
        _ => Independence::None,
    };
    has.rounding_independence = independence(controls.rounding_mode_independence);
    has.denormal_independence = independence(controls.denorm_behavior_independence);
    has.round_to_even = by_width(
        controls.shader_rounding_mode_rte_float16,
        controls.shader_rounding_mode_rte_float32,
        controls.shader_rounding_mode_rte_float64,
    );
    has.preserve_special_values = by_width(
        controls.shader_signed_zero_inf_nan_preserve_float16,
        controls.shader_signed_zero_inf_nan_preserve_float32,
        controls.shader_signed_zero_inf_nan_preserve_float64,
    );
    has.preserve_denormals = match has.denormal_independence {
        // Keeping denormal halves or doubles would mean keeping denormal singles too, which is slow on many GPUs.
        Independence::None => ByWidth::NONE,
        _ => by_width(
            controls.shader_denorm_preserve_float16,
            controls.shader_denorm_preserve_float32,
            controls.shader_denorm_preserve_float64,
        ),
    };
}
