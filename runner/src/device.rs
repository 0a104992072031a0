//! A logical device, with its allocator.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};

use crate::addresses::Numbers;
use crate::queue::{Handles, Queue};
use crate::{Adapter, DeviceKind, Error, Result, failed};

const MEMORY_BLOCK_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOptions {
    /// Treats any device as a discrete GPU: buffers are staged, and long launches are split.
    pub force_staging: bool,
}

pub struct Device {
    pub adapter: Adapter,
    pub(crate) raw: ash::Device,
    /// The host does not map buffers, but copies through staging ones.
    pub(crate) stages: bool,
    /// A long submit may be killed.
    pub(crate) has_watchdog: bool,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    pub(crate) numbers: Mutex<Numbers>,
    queue: Mutex<Handles>,
    /// Work may still be running, so nothing that it could use may be freed or touched.
    abandoned: AtomicBool,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    pub fn open(adapter: Adapter, options: DeviceOptions) -> Result<Arc<Device>> {
        if let Some(lacking) = adapter.lacks {
            return Err(Error::Unavailable(format!("{} cannot be used: it lacks {lacking}", adapter.name)));
        }
        let raw = create_device(&adapter)?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device: raw.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: !adapter.target.is_portable(),
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK_BYTES, MEMORY_BLOCK_BYTES),
        });
        let allocator = allocator.map_err(|error| {
            // SAFETY: nothing has been made from the device.
            unsafe { raw.destroy_device(None) };
            Error::Unavailable(format!("{} cannot be used: {error}", adapter.name))
        })?;
        let device = Device {
            stages: options.force_staging || adapter.kind == DeviceKind::DiscreteGpu,
            has_watchdog: options.force_staging || adapter.kind != DeviceKind::Cpu,
            adapter,
            raw,
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            numbers: Mutex::default(),
            queue: Mutex::default(),
            abandoned: AtomicBool::new(false),
        };
        lock(&device.queue).create(&device.raw, device.adapter.queue_family)?;
        Ok(Arc::new(device))
    }

    /// Whether a timeout or a loss has made the device unusable.
    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Acquire)
    }

    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Release);
    }

    pub(crate) fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let refused = |error: gpu_allocator::AllocationError| Error::Allocation {
            size: requirements.size,
            problem: error.to_string(),
        };
        let allocation = lock(&self.allocator).allocate(&request).map_err(refused)?;
        // lavapipe 26.2 reports success when `mmap` fails, and hands out that call's -1.
        let block = allocation.mapped_ptr().map(|start| (start.addr().get() as u64).wrapping_sub(allocation.offset()));
        if block == Some(u64::MAX) {
            self.free(allocation);
            return Err(refused(gpu_allocator::AllocationError::OutOfMemory));
        }
        Ok(allocation)
    }

    pub(crate) fn free(&self, allocation: Allocation) {
        // This only fails for an allocation that is not the allocator's.
        _ = lock(&self.allocator).free(allocation);
    }

    pub(crate) fn queue(&self) -> Result<Queue<'_>> {
        let handles = lock(&self.queue);
        if self.is_abandoned() { Err(Error::Lost) } else { Ok(Queue::new(self, handles)) }
    }
}

/// Enables the features that the adapter's target has, and no others.
fn create_device(adapter: &Adapter) -> Result<ash::Device> {
    let has = &adapter.target.features;
    let features = vk::PhysicalDeviceFeatures::default()
        .shader_int64(true)
        .shader_int16(has.int16)
        .shader_float64(has.fp64)
        .shader_storage_image_write_without_format(has.images);
    let mut features_11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has.int16);
    let mut features_12 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(true)
        .shader_float16(has.fp16)
        .shader_int8(has.int8)
        .storage_buffer8_bit_access(has.int8)
        .shader_buffer_int64_atomics(has.int64_atomics)
        .shader_shared_int64_atomics(has.int64_atomics)
        .shader_subgroup_extended_types(has.subgroups)
        .vulkan_memory_model(has.vulkan_memory_model)
        // Code for a target without the memory model uses this scope.
        .vulkan_memory_model_device_scope(adapter.has_device_scope);
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    if !adapter.target.is_portable() {
        info = info.enabled_features(&features).push_next(&mut features_11).push_next(&mut features_12);
    }
    // SAFETY: the adapter belongs to this instance, and all that `info` points to outlives the call.
    unsafe { adapter.instance.raw.create_device(adapter.raw, &info, None) }.map_err(failed("vkCreateDevice"))
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.is_abandoned() {
            std::mem::forget(self.adapter.instance.clone());
            return;
        }
        let queue = lock(&self.queue);
        // SAFETY: the device is idle, and every buffer and pipeline holds a reference to it, so none is left. The
        // allocator is not used again.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            queue.destroy(&self.raw);
            self.raw.destroy_device(None);
        }
    }
}
