//! The Vulkan device itself. Everything that is made from it holds a reference, so it is destroyed last.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use ash::{ext, khr, vk};

use crate::adapter::Features;
use crate::error::failed;
use crate::{Adapter, Error, Result};

const HEALTHY: u8 = 0;
const LOST: u8 = 1;
/// Work may still be running, so nothing that it could use may be freed.
const HUNG: u8 = 2;

pub(crate) struct Logical {
    pub adapter: Adapter,
    pub raw: ash::Device,
    pub push_descriptors: Option<khr::push_descriptor::Device>,
    pub host_import: Option<ext::external_memory_host::Device>,
    health: AtomicU8,
}

impl Logical {
    pub fn open(adapter: Adapter) -> Result<Arc<Logical>> {
        adapter.require_usable()?;
        let raw = create(&adapter)?;
        let instance = &adapter.instance.raw;
        let offered = &adapter.extensions;
        Ok(Arc::new(Logical {
            push_descriptors: (offered.push_descriptors > 0).then(|| khr::push_descriptor::Device::new(instance, &raw)),
            host_import: offered.import_alignment.map(|_| ext::external_memory_host::Device::new(instance, &raw)),
            health: AtomicU8::new(HEALTHY),
            adapter,
            raw,
        }))
    }

    /// Fails once the device is lost or hung.
    pub fn require_health(&self) -> Result<()> {
        if self.health.load(Ordering::Acquire) == HEALTHY { Ok(()) } else { Err(Error::Lost) }
    }

    pub fn is_hung(&self) -> bool {
        self.health.load(Ordering::Acquire) == HUNG
    }

    pub fn mark_lost(&self) {
        self.health.fetch_max(LOST, Ordering::AcqRel);
    }

    pub fn mark_hung(&self) {
        self.health.store(HUNG, Ordering::Release);
    }
}

/// Enables the features that the adapter's target has, and no others.
fn create(adapter: &Adapter) -> Result<ash::Device> {
    let mut features = Features::needed_for(&adapter.target.capabilities);
    // Code for a target without the memory model uses this scope.
    features.v12.vulkan_memory_model_device_scope = adapter.has_device_scope.into();
    let mut size_control = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);

    let priorities = vec![1.0; adapter.queue_count as usize];
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&priorities)];
    let names: BTreeSet<_> = adapter.extensions.enabled.iter().copied().chain(features.extensions()).collect();
    let extensions: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    if !adapter.target.is_portable() {
        info = features.enable(info);
    }
    if adapter.extensions.required_subgroup_size.is_some() {
        info = info.push_next(&mut size_control);
    }
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    if adapter.gives_statistics() {
        info = info.push_next(&mut statistics);
    }
    // SAFETY: the adapter belongs to this instance, and all that `info` points to outlives the call.
    unsafe { adapter.instance.raw.create_device(adapter.raw, &info, None) }.map_err(failed("vkCreateDevice"))
}

impl Drop for Logical {
    fn drop(&mut self) {
        if self.is_hung() {
            std::mem::forget(self.adapter.instance.clone());
            return;
        }
        // SAFETY: nothing that was made from the device is left, and so no work either.
        unsafe { self.raw.destroy_device(None) }
    }
}
