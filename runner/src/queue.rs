//! The device's one queue. Commands are recorded, submitted and waited for under one lock.

use std::sync::MutexGuard;
use std::time::Duration;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use crate::{Device, Error, Result, failed};

const WORKING: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());
const WRITES: Access = Access::from_raw(Access::SHADER_WRITE.as_raw() | Access::TRANSFER_WRITE.as_raw());

#[derive(Default)]
pub(crate) struct Handles {
    raw: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Handles {
    /// Fills the handles in one by one, so that a failure leaves them fit to be destroyed.
    pub fn create(&mut self, device: &ash::Device, family: u32) -> Result<()> {
        // SAFETY: the device was created with one queue of this family.
        unsafe {
            self.raw = device.get_device_queue(family, 0);
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            self.pool = device.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
            self.commands = device.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
            self.fence = device.create_fence(&Default::default(), None).map_err(failed("vkCreateFence"))?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The device is idle, and the handles are not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: by the caller's promise.
        unsafe {
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.pool, None);
        }
    }
}

/// While this is held, the device is idle except during [`Queue::submit`].
pub(crate) struct Queue<'d> {
    device: &'d Device,
    handles: MutexGuard<'d, Handles>,
    is_recording: bool,
}

impl<'d> Queue<'d> {
    pub fn new(device: &'d Device, handles: MutexGuard<'d, Handles>) -> Queue<'d> {
        Queue { device, handles, is_recording: false }
    }

    /// The command buffer, for commands that come after all earlier ones.
    pub fn record(&mut self) -> Result<vk::CommandBuffer> {
        let (raw, commands) = (&self.device.raw, self.handles.commands);
        if !self.is_recording {
            let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the last submit has finished, or the device would be abandoned.
            unsafe {
                raw.reset_command_pool(self.handles.pool, Default::default()).map_err(failed("vkResetCommandPool"))?;
                raw.begin_command_buffer(commands, &begin).map_err(failed("vkBeginCommandBuffer"))?;
            }
            self.is_recording = true;
        }
        self.after_writes(WORKING, WRITES | Access::SHADER_READ | Access::TRANSFER_READ);
        Ok(commands)
    }

    fn after_writes(&self, stage: Stage, access: Access) {
        let barrier = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(access)];
        let commands = self.handles.commands;
        // SAFETY: the command buffer is recording.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(commands, WORKING, stage, Default::default(), &barrier, &[], &[])
        }
    }

    /// Runs what was recorded, and makes its writes visible to the host.
    pub fn submit(&mut self, timeout: Option<Duration>) -> Result<()> {
        if !std::mem::take(&mut self.is_recording) {
            return Ok(());
        }
        self.after_writes(Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
        let (raw, &Handles { commands, fence, .. }) = (&self.device.raw, &*self.handles);
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        // SAFETY: the queue's lock is held, the command buffer is recording, and no submit uses the fence.
        let finished = unsafe {
            raw.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            raw.reset_fences(&[fence]).map_err(failed("vkResetFences"))?;
            self.device.adapter.instance.check()?;
            raw.queue_submit(self.handles.raw, &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)
                .and_then(|()| raw.wait_for_fences(&[fence], true, nanoseconds))
        };
        finished.map_err(|result| {
            self.device.abandon();
            let timeout = timeout.filter(|_| result == vk::Result::TIMEOUT);
            timeout.map_or_else(|| failed("vkQueueSubmit")(result), Error::Timeout)
        })?;
        self.device.adapter.instance.check()
    }

    pub fn run(&mut self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        record(self.record()?);
        self.submit(None)
    }
}
