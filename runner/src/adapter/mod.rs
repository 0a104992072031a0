//! What a physical device offers, as a [`Target`] and as limits on launches.

mod capabilities;
mod extensions;

use std::cmp::Reverse;
use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;
use vulclan_ir::Target;
use vulclan_ir::image::ImageFormat;
use vulclan_ir::interface::{BoundBuffer, KernelInterface};

pub(crate) use self::capabilities::Features;
use self::capabilities::query_capabilities;
use self::extensions::{Extensions, Query};
use crate::alignment::BUFFER_OVERHEAD;
use crate::instance::{Instance, InstanceOptions, advice};
use crate::quirks::{apply_known_behaviour, compiles_at_dispatch, has_plain_floats};
use crate::{Error, formats};

/// Each queue is a hardware context, which takes time to create.
const MAX_QUEUES: u32 = 4;
/// For a GPU that does not report its count. Programs size their launches by the count, and this many fills most GPUs.
const GUESSED_COMPUTE_UNITS: u32 = 32;

/// How a device counts time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub nanoseconds_per_tick: f32,
    pub(crate) valid_bits: u32,
}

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
    pub compute_units: u32,
    pub group_size: u32,
    pub group_count: [u32; 3],
    pub local_memory_bytes: u32,
    /// The largest buffer.
    pub allocation_bytes: u64,
    /// The largest buffer that a portable kernel can take.
    pub bound_bytes: u64,
    pub memory_bytes: u64,
    pub subgroup_size: u32,
    /// The most sub-groups that a work-group may have when a sub-group size is required.
    pub subgroups_in_group: u32,
    /// The longest side of an image of one, two and three dimensions.
    pub image_size: [u32; 3],
    pub image_layers: u32,
    pub buffer_image_pixels: u32,
    /// The most images that a kernel may read.
    pub read_images: u32,
    /// The most images that a kernel may write.
    pub written_images: u32,
}

impl DeviceLimits {
    /// The most work-items that a group of this kernel may have.
    pub fn group_size_of(&self, kernel: &KernelInterface) -> u32 {
        let in_subgroups = kernel.required_subgroup_size.map(|size| size.saturating_mul(self.subgroups_in_group));
        self.group_size.min(in_subgroups.unwrap_or(u32::MAX))
    }
}

/// Lets a program recognise this device as one that it knows through another API.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub device_uuid: [u8; vk::UUID_SIZE],
    pub driver_uuid: [u8; vk::UUID_SIZE],
    /// The domain, the bus, the device and the function.
    pub pci: Option<[u32; 4]>,
}

#[derive(Clone)]
pub struct Adapter {
    pub name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub vendor_id: u32,
    pub identity: Identity,
    /// Whether dot products of packed bytes have instructions: signed, unsigned and mixed, and then the same saturating.
    pub fast_dot_products: [bool; 6],
    /// What the device lacks of the things that every kernel needs.
    pub lacks: Option<&'static str>,
    /// Whether `Fma` is fused is not known until it has been tried.
    pub target: Target,
    /// The driver is known to keep denormals and not to fuse `Fma`, so no probe is needed.
    pub has_plain_floats: bool,
    pub limits: DeviceLimits,
    pub image_formats: Vec<ImageFormat>,
    /// Absent if the queue has no timestamps.
    pub clock: Option<Clock>,
    pub(crate) instance: Arc<Instance>,
    pub(crate) raw: vk::PhysicalDevice,
    pub(crate) queue_family: u32,
    pub(crate) queue_count: u32,
    pub(crate) has_device_scope: bool,
    pub(crate) compiles_at_dispatch: bool,
    pub(crate) extensions: Extensions,
    /// Two drivers have the same value here if they can read each other's pipeline caches.
    pub(crate) cache_identity: Vec<u8>,
}

/// Every Vulkan device, usable or not.
pub fn adapters(options: InstanceOptions) -> crate::Result<Vec<Adapter>> {
    // Some drivers start threads as they load.
    vulclan_process::signals::without_signals(|| list_adapters(options))
}

fn list_adapters(options: InstanceOptions) -> crate::Result<Vec<Adapter>> {
    let instance = Arc::new(Instance::new(options)?);
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.raw.enumerate_physical_devices() };
    match devices {
        Ok(devices) if !devices.is_empty() => {
            Ok(devices.into_iter().map(|device| Adapter::new(&instance, device)).collect())
        }
        Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => {
            Err(Error::Unavailable(format!("no Vulkan driver has a device that it can use; {}", advice())))
        }
        Err(result) => Err(Error::Unavailable(format!("Vulkan cannot list its devices: {result} ({result:?})"))),
    }
}

fn text(name: Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    fn new(instance: &Arc<Instance>, raw: vk::PhysicalDevice) -> Adapter {
        // SAFETY: the handle came from this instance.
        let properties = unsafe { instance.raw.get_physical_device_properties(raw) };
        // SAFETY: as above.
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(raw) };
        // All queues are of one family, so that memory need not change owners between them.
        let computing =
            (0..families.len()).filter(|&index| families[index].queue_flags.contains(vk::QueueFlags::COMPUTE));
        let queue_count = |index: usize| families[index].queue_count.min(MAX_QUEUES);
        let queue_family =
            computing.min_by_key(|&index| (families[index].timestamp_valid_bits == 0, Reverse(queue_count(index))));
        let identity = [properties.vendor_id, properties.device_id, properties.driver_version];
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
            identity: Identity::default(),
            fast_dot_products: [false; 6],
            lacks: None,
            image_formats: Vec::new(),
            clock: (valid_bits > 0).then_some(clock),
            target: Target::default(),
            limits: DeviceLimits::default(),
            instance: instance.clone(),
            raw,
            queue_family: queue_family.unwrap_or(0) as u32,
            queue_count: queue_family.map_or(0, queue_count),
            has_plain_floats: false,
            has_device_scope: false,
            compiles_at_dispatch: false,
            extensions: Extensions::default(),
            cache_identity: [bytemuck::cast_slice(&identity), &properties.pipeline_cache_uuid[..]].concat(),
        };
        let version = properties.api_version.min(instance.version);
        match queue_family {
            _ if version < vk::API_VERSION_1_1 => adapter.lacks = Some("Vulkan 1.1"),
            None => adapter.lacks = Some("a compute queue"),
            Some(_) => adapter.query(&properties.limits, &Query::new(instance, raw, version)),
        }
        adapter
    }

    pub fn require_usable(&self) -> crate::Result<()> {
        let refusal = |lacking| Error::Unavailable(format!("{} cannot be used: it lacks {lacking}", self.name));
        self.lacks.map(refusal).map_or(Ok(()), Err)
    }

    fn query(&mut self, limits: &vk::PhysicalDeviceLimits, query: &Query) {
        let has_1_2 = query.version >= vk::API_VERSION_1_2;
        let subgroups: vk::PhysicalDeviceSubgroupProperties = query.properties();
        let allocations: vk::PhysicalDeviceMaintenance3Properties = query.properties();
        let has_driver = has_1_2 || query.offers(ash::khr::driver_properties::NAME);
        let driver: vk::PhysicalDeviceDriverProperties =
            if has_driver { query.properties() } else { Default::default() };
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
        let largest = allocations.max_memory_allocation_size.min(query.max_buffer_size().unwrap_or(u64::MAX));
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let guessed_units = if self.kind == DeviceKind::Cpu { cores() } else { GUESSED_COMPUTE_UNITS };
        self.limits = DeviceLimits {
            compute_units: query.compute_units().unwrap_or(guessed_units),
            group_size: limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]),
            group_count: limits.max_compute_work_group_count,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            allocation_bytes: largest.min(memory_bytes).saturating_sub(BUFFER_OVERHEAD),
            bound_bytes: BoundBuffer::MAX_BYTES.min(limits.max_storage_buffer_range.into()),
            memory_bytes,
            image_size: [limits.max_image_dimension1_d, limits.max_image_dimension2_d, limits.max_image_dimension3_d],
            image_layers: limits.max_image_array_layers,
            buffer_image_pixels: limits.max_texel_buffer_elements,
            read_images: limits.max_per_stage_descriptor_sampled_images,
            written_images: limits.max_per_stage_descriptor_storage_images,
            subgroup_size: subgroups.subgroup_size,
            subgroups_in_group: u32::MAX,
        };
        self.identity = query.identity();

        let has = &mut self.target.capabilities;
        has.push_constant_bytes = limits.max_push_constants_size.min(256);
        has.storage_buffers =
            limits.max_per_stage_descriptor_storage_buffers.min(limits.max_descriptor_set_storage_buffers);
        if has_1_2 {
            let features = Features::offered(query);
            query_capabilities(has, query, &features);
            self.has_device_scope = has.vulkan_memory_model && features.v12.vulkan_memory_model_device_scope != 0;
        }
        self.target.tuning.subgroup_size = Some(subgroups.subgroup_size);
        self.target.tuning.compute_units = Some(self.limits.compute_units);
        apply_known_behaviour(&mut self.target, driver.driver_id, &driver_info);
        self.target = self.target.clone().settled();
        self.has_plain_floats = has_plain_floats(driver.driver_id, &driver_info);
        self.compiles_at_dispatch = compiles_at_dispatch(driver.driver_id);
        if !has_1_2 || self.target.is_portable() {
            self.target = self.target.clone().portable();
            self.limits.allocation_bytes = self.limits.allocation_bytes.min(self.limits.bound_bytes);
            self.image_formats.clear();
        }
        let has = &mut self.target.capabilities;
        if has.integer_dot_product {
            self.fast_dot_products = query.fast_dot_products();
        }
        has.subgroup_sizes = subgroups.subgroup_size;
        let fixed_subgroups = query.subgroup_size_control().filter(|_| has.subgroups);
        if let Some(control) = fixed_subgroups {
            let most = control.max_compute_workgroup_subgroups;
            has.subgroup_sizes = 2 * control.max_subgroup_size - control.min_subgroup_size;
            self.limits.subgroups_in_group = most;
            self.limits.group_size = self.limits.group_size.min(most.saturating_mul(subgroups.subgroup_size));
        }
        self.extensions = query.choose(self.target.is_portable(), fixed_subgroups.map(|_| subgroups.subgroup_size));
    }
}
