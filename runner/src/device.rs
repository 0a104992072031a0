//! A logical device with its one queue. Commands are recorded, submitted and waited for under one lock.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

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
    queue: Mutex<Queue>,
    /// Work may still be running, so nothing that it could use may be freed or touched.
    abandoned: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Queue {
    raw: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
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
            buffer_device_address: true,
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
            queue: Mutex::default(),
            abandoned: AtomicBool::new(false),
        };
        device.create_queue()?;
        Ok(Arc::new(device))
    }

    fn create_queue(&self) -> Result<()> {
        let (mut queue, family) = (lock(&self.queue), self.adapter.queue_family);
        // SAFETY: the device was created with one queue of this family. What is made here is destroyed on drop.
        unsafe {
            queue.raw = self.raw.get_device_queue(family, 0);
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            queue.pool = self.raw.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(queue.pool).command_buffer_count(1);
            queue.commands = self.raw.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
            queue.fence = self.raw.create_fence(&Default::default(), None).map_err(failed("vkCreateFence"))?;
        }
        Ok(())
    }

    /// Whether a timeout or a loss has made the device unusable.
    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Acquire)
    }

    pub(crate) fn allocator(&self) -> MutexGuard<'_, Allocator> {
        lock(&self.allocator)
    }

    /// While the guard is held, the device is idle except during [`Device::submit`].
    pub(crate) fn queue(&self) -> Result<MutexGuard<'_, Queue>> {
        let queue = lock(&self.queue);
        if self.is_abandoned() { Err(Error::Lost) } else { Ok(queue) }
    }

    /// Runs what `record` records, after all earlier work, and makes its writes visible to the host.
    pub(crate) fn submit(
        &self,
        queue: &mut Queue,
        timeout: Option<Duration>,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<()> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (raw, commands) = (&self.raw, queue.commands);
        let (working, writes) =
            (Stage::COMPUTE_SHADER | Stage::TRANSFER, Access::SHADER_WRITE | Access::TRANSFER_WRITE);
        let after_writes = |access| [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(access)];
        // SAFETY: the caller holds the queue's lock, and the last submit has finished, or the device would be abandoned.
        let finished = unsafe {
            raw.reset_command_pool(queue.pool, Default::default()).map_err(failed("vkResetCommandPool"))?;
            raw.reset_fences(&[queue.fence]).map_err(failed("vkResetFences"))?;
            let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            raw.begin_command_buffer(commands, &begin).map_err(failed("vkBeginCommandBuffer"))?;
            let any_access = after_writes(writes | Access::SHADER_READ | Access::TRANSFER_READ);
            raw.cmd_pipeline_barrier(commands, working, working, Default::default(), &any_access, &[], &[]);
            record(commands);
            let host_access = after_writes(Access::HOST_READ | Access::HOST_WRITE);
            raw.cmd_pipeline_barrier(commands, working, Stage::HOST, Default::default(), &host_access, &[], &[]);
            raw.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            self.adapter.instance.check()?;
            let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
            raw.queue_submit(queue.raw, &[vk::SubmitInfo::default().command_buffers(&[commands])], queue.fence)
                .and_then(|()| raw.wait_for_fences(&[queue.fence], true, nanoseconds))
        };
        finished.map_err(|result| {
            self.abandoned.store(true, Ordering::Release);
            timeout
                .filter(|_| result == vk::Result::TIMEOUT)
                .map_or_else(|| failed("vkQueueSubmit")(result), Error::Timeout)
        })?;
        self.adapter.instance.check()
    }
}

/// Enables the features that the adapter's target has, and no others.
fn create_device(adapter: &Adapter) -> Result<ash::Device> {
    let has = &adapter.target.features;
    let features =
        vk::PhysicalDeviceFeatures::default().shader_int64(true).shader_int16(has.int16).shader_float64(has.fp64);
    let mut features_11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has.int16);
    let mut features_12 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(true)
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
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_features(&features)
        .push_next(&mut features_11)
        .push_next(&mut features_12);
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
            self.raw.destroy_fence(queue.fence, None);
            self.raw.destroy_command_pool(queue.pool, None);
            self.raw.destroy_device(None);
        }
    }
}
