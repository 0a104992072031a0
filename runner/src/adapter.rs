//! What a physical device offers, as a [`Target`] and as limits on launches.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;
use vulclan_ir::Target;
use vulclan_ir::image::ImageFormat;
use vulclan_ir::interface::BoundBuffer;
use vulclan_ir::target::{Features, Limits, Quirks};

use crate::instance::Instance;
use crate::quirks::{apply_known_behaviour, has_plain_floats};
use crate::{Buffer, Clock, formats};

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    DiscreteGpu,
    IntegratedGpu,
    Other,
    Cpu,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceLimits {
    pub group_size: u32,
    pub group_count: [u32; 3],
    pub local_memory_bytes: u32,
    /// The largest buffer.
    pub allocation_bytes: u64,
    /// The largest buffer that a portable kernel can take.
    pub bound_bytes: u64,
    pub memory_bytes: u64,
    pub subgroup_size: u32,
    /// Along any side of an image of one, two and three dimensions.
    pub image_size: [u32; 3],
    pub image_layers: u32,
    pub buffer_image_pixels: u32,
    /// How many images a kernel may read, and write.
    pub image_arguments: [u32; 2],
}

#[derive(Clone)]
pub struct Adapter {
    pub name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub vendor_id: u32,
    /// What the device lacks of the things that every kernel needs.
    pub lacks: Option<&'static str>,
    /// Whether `Fma` is fused is not known until it has been tried.
    pub target: Target,
    /// The driver is known to keep denormals and not to fuse, which spares trying that.
    pub has_plain_floats: bool,
    pub limits: DeviceLimits,
    pub image_formats: Vec<ImageFormat>,
    /// Absent if the queue has no timestamps.
    pub clock: Option<Clock>,
    pub(crate) instance: Arc<Instance>,
    pub(crate) raw: vk::PhysicalDevice,
    pub(crate) queue_family: u32,
    pub(crate) has_device_scope: bool,
}

fn text(name: Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    pub(crate) fn new(instance: &Arc<Instance>, raw: vk::PhysicalDevice) -> Adapter {
        // SAFETY: the handle came from this instance.
        let (properties, families) = unsafe {
            (
                instance.raw.get_physical_device_properties(raw),
                instance.raw.get_physical_device_queue_family_properties(raw),
            )
        };
        let queue_family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let valid_bits = queue_family.map_or(0, |family| families[family].timestamp_valid_bits.min(64));
        let clock = Clock { nanoseconds_per_tick: properties.limits.timestamp_period, valid_bits };
        let mut adapter = Adapter {
            name: text(properties.device_name_as_c_str()),
            driver: String::new(),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
                vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::IntegratedGpu,
                vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
                _ => DeviceKind::Other,
            },
            vendor_id: properties.vendor_id,
            lacks: None,
            image_formats: Vec::new(),
            clock: (valid_bits > 0).then_some(clock),
            target: Target::default(),
            limits: DeviceLimits::default(),
            instance: instance.clone(),
            raw,
            queue_family: queue_family.unwrap_or(0) as u32,
            has_plain_floats: false,
            has_device_scope: false,
        };
        let version = properties.api_version.min(instance.version);
        match queue_family {
            _ if version < vk::API_VERSION_1_1 => adapter.lacks = Some("Vulkan 1.1"),
            None => adapter.lacks = Some("a compute queue"),
            Some(_) => adapter.query(&properties.limits, version >= vk::API_VERSION_1_2),
        }
        adapter
    }

    fn has_extension(&self, name: &CStr) -> bool {
        // SAFETY: the handle came from this instance.
        let extensions = unsafe { self.instance.raw.enumerate_device_extension_properties(self.raw) };
        extensions.unwrap_or_default().iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    fn query(&mut self, limits: &vk::PhysicalDeviceLimits, has_1_2: bool) {
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut allocations = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties =
            vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups).push_next(&mut allocations);
        if has_1_2 || self.has_extension(ash::khr::driver_properties::NAME) {
            properties = properties.push_next(&mut driver);
        }
        // SAFETY: the device's version or its extension defines each of these structs.
        unsafe { self.instance.raw.get_physical_device_properties2(self.raw, &mut properties) };
        let driver_info = text(driver.driver_info_as_c_str());
        self.driver = format!("{} {driver_info}", text(driver.driver_name_as_c_str()));
        // SAFETY: the handle came from this instance.
        let memory = unsafe { self.instance.raw.get_physical_device_memory_properties(self.raw) };
        let heaps = memory.memory_heaps_as_slice().iter();
        let own_heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let memory_bytes = own_heaps.map(|heap| heap.size).max().unwrap_or(0);
        // SAFETY: the handle came from this instance, and the formats are those of Vulkan 1.0.
        self.image_formats = formats::offered(|format| unsafe {
            self.instance.raw.get_physical_device_format_properties(self.raw, format)
        });
        self.limits = DeviceLimits {
            group_size: limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]),
            group_count: limits.max_compute_work_group_count,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            allocation_bytes: allocations.max_memory_allocation_size.min(memory_bytes).saturating_sub(Buffer::OVERHEAD),
            bound_bytes: BoundBuffer::MAX_BYTES.min(limits.max_storage_buffer_range.into()),
            memory_bytes,
            image_size: [limits.max_image_dimension1_d, limits.max_image_dimension2_d, limits.max_image_dimension3_d],
            image_layers: limits.max_image_array_layers,
            buffer_image_pixels: limits.max_texel_buffer_elements,
            image_arguments: [
                limits.max_per_stage_descriptor_sampled_images,
                limits.max_per_stage_descriptor_storage_images,
            ],
            subgroup_size: subgroups.subgroup_size,
        };

        self.target.limits = Limits {
            push_constant_bytes: limits.max_push_constants_size.min(256),
            storage_buffers: limits
                .max_per_stage_descriptor_storage_buffers
                .min(limits.max_descriptor_set_storage_buffers),
            function_scratch_bytes: 16 << 10,
            nesting_depth: None,
            unrolled_accesses: None,
        };
        self.target.quirks = Quirks::all(false);
        let has_scans = subgroups.supported_operations.contains(vk::SubgroupFeatureFlags::ARITHMETIC);
        if has_1_2 {
            self.query_features(has_scans);
        }
        apply_known_behaviour(&mut self.target, driver.driver_id, &driver_info);
        self.has_plain_floats = has_plain_floats(driver.driver_id, &driver_info);
        if !has_1_2 || self.target.is_portable() {
            self.target = self.target.clone().portable();
            self.limits.allocation_bytes = self.limits.allocation_bytes.min(self.limits.bound_bytes);
            self.image_formats.clear();
        }
    }

    fn query_features(&mut self, has_scans: bool) {
        let (mut has_11, mut has_12) =
            (vk::PhysicalDeviceVulkan11Features::default(), vk::PhysicalDeviceVulkan12Features::default());
        let mut of_12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut has_11).push_next(&mut has_12);
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut of_12);
        // SAFETY: the device has Vulkan 1.2, which defines these structs.
        unsafe {
            self.instance.raw.get_physical_device_features2(self.raw, &mut features);
            self.instance.raw.get_physical_device_properties2(self.raw, &mut properties);
        }
        let has = features.features;
        let all = |flags: &[vk::Bool32]| flags.iter().all(|&flag| flag != vk::FALSE);
        self.has_device_scope = all(&[has_12.vulkan_memory_model, has_12.vulkan_memory_model_device_scope]);
        let is_independent = |control| control != vk::ShaderFloatControlsIndependence::NONE;
        let round_to_even = [of_12.shader_rounding_mode_rte_float32, of_12.shader_rounding_mode_rte_float64];
        let special_values =
            [of_12.shader_signed_zero_inf_nan_preserve_float32, of_12.shader_signed_zero_inf_nan_preserve_float64];
        let int16 = all(&[has.shader_int16, has_11.storage_buffer16_bit_access]);
        let exact_halves = [of_12.shader_rounding_mode_rte_float16, of_12.shader_signed_zero_inf_nan_preserve_float16];
        self.target.features = Features {
            device_addresses: all(&[has_12.buffer_device_address]),
            int64: all(&[has.shader_int64]),
            int8: all(&[has_12.shader_int8, has_12.storage_buffer8_bit_access]),
            int16,
            fp16: int16 && all(&[has_12.shader_float16]) && all(&exact_halves),
            preserve_half_denormals: all(&[of_12.shader_denorm_preserve_float16])
                && of_12.denorm_behavior_independence == vk::ShaderFloatControlsIndependence::ALL,
            fp64: all(&[has.shader_float64]),
            int64_atomics: all(&[has_12.shader_buffer_int64_atomics, has_12.shader_shared_int64_atomics]),
            images: all(&[has.shader_storage_image_write_without_format]),
            subgroups: all(&[has_12.shader_subgroup_extended_types]) && has_scans,
            vulkan_memory_model: all(&[has_12.vulkan_memory_model]),
            round_to_even: round_to_even.map(|flag| all(&[flag])),
            preserve_special_values: special_values.map(|flag| all(&[flag])),
            preserve_double_denormals: all(&[of_12.shader_denorm_preserve_float64])
                && is_independent(of_12.denorm_behavior_independence),
            ..Features::default()
        };
    }
}
