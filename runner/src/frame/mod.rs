//! A frame is one submit, with all the Vulkan objects that it needs. A device reuses its frames, so a program that has
//! warmed up creates none.

mod arena;
mod clock;
mod descriptors;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use self::arena::Arena;
pub use self::arena::Slot;
pub use self::clock::ClockAnchor;
use self::clock::Timestamps;
pub use self::descriptors::Descriptor;
use self::descriptors::DescriptorPool;
use crate::crash::KernelRunning;
use crate::error::failed;
use crate::logical::Logical;
use crate::memory::Purpose;
use crate::{Buffer, HostMemory, Rect, Result, lock};

pub const MAX_OPS: usize = 256;
/// What a frame has for staging in each direction, until a large transfer needs more.
pub const STAGING_BYTES: usize = 512 << 10;
/// Enough for any pixel.
const STAGING_ALIGNMENT: usize = 16;
const MAILBOX_BYTES: usize = 256 << 10;
const FEW_OPS: usize = 8;
const MAX_SPARE_FRAMES: usize = 8;

const WORKING: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());
const WRITES: Access = Access::from_raw(Access::SHADER_WRITE.as_raw() | Access::TRANSFER_WRITE.as_raw());

/// The frames that a device keeps for its streams to use again.
pub type SpareFrames = Mutex<Vec<Frame>>;

pub struct Frame {
    logical: Arc<Logical>,
    pool: vk::CommandPool,
    pub commands: vk::CommandBuffer,
    pub fence: vk::Fence,
    is_recording: bool,
    pub uploads: Arena,
    pub downloads: Arena,
    /// Status words, and the blocks of arguments that are too long to push.
    pub mailboxes: Arena,
    pub descriptors: DescriptorPool,
    pub timestamps: Timestamps,
    pub content: Content,
}

#[derive(Default)]
pub struct Content {
    pub ops: Vec<Op>,
    pub shares: Vec<LaunchShare>,
    /// The serial number of the last op.
    pub last_op: u64,
    /// How long the frame is expected to take. `load` is how much of a submit's time budget it uses, which may be more.
    pub expected: Duration,
    pub load: Duration,
    /// A piece of a launch is half recorded, and the rest belongs in the same submit.
    pub is_mid_piece: bool,
    pub kept: Vec<Arc<Buffer>>,
    pub submitted: Option<Submitted>,
}

pub struct Submitted {
    /// The submit's number on its Vulkan queue.
    pub number: u64,
    pub time: Instant,
    /// From when it can have begun to when it was seen to have ended.
    pub ran: Option<Range<Instant>>,
    pub _running: Option<KernelRunning>,
}

/// One dispatch, copy or fill, and what the host does when it has ended.
pub struct Op {
    pub command: u64,
    pub is_timed: bool,
    pub follow_up: FollowUp,
}

pub enum FollowUp {
    None,
    ReadStatus(Slot),
    /// Copies the staged bytes, which have no gaps, to a box in the program's memory.
    Deliver(Slot, HostMemory, Rect),
}

/// The groups of one launch that the frame has.
pub struct LaunchShare {
    pub command: u64,
    pub groups: u64,
    pub expected: Duration,
}

/// What an op takes of a frame, in bytes and in descriptors.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub upload: usize,
    pub download: usize,
    pub mailbox: usize,
    pub descriptors: usize,
}

impl Frame {
    /// An empty frame whose command buffer is recording.
    pub fn begin(logical: &Arc<Logical>, spare_frames: &SpareFrames) -> Result<Frame> {
        let mut spare = lock(spare_frames);
        let best = spare.iter().rposition(|frame| frame.is_recording).or(spare.len().checked_sub(1));
        let frame = best.map(|index| spare.remove(index));
        drop(spare);
        frame.map_or_else(|| Frame::new(logical), Ok)?.restart()
    }

    /// Resets one spare frame for recording. This is done just after a submit, when the thread would otherwise only
    /// wait.
    pub fn restart_spare(spare_frames: &SpareFrames) {
        let mut spare = lock(spare_frames);
        let frame = spare.iter().rposition(|frame| !frame.is_recording).map(|index| spare.remove(index));
        drop(spare);
        frame.and_then(|frame| frame.restart().ok()).into_iter().for_each(|frame| frame.keep(spare_frames));
    }

    fn restart(mut self) -> Result<Frame> {
        if std::mem::replace(&mut self.is_recording, true) {
            return Ok(self);
        }
        let raw = &self.logical.raw;
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the frame is new, or its last submit has ended.
        unsafe {
            raw.reset_fences(&[self.fence]).map_err(failed("vkResetFences"))?;
            raw.reset_command_pool(self.pool, Default::default()).map_err(failed("vkResetCommandPool"))?;
            raw.begin_command_buffer(self.commands, &begin).map_err(failed("vkBeginCommandBuffer"))?;
        }
        self.descriptors.reset().map(|()| self)
    }

    fn new(logical: &Arc<Logical>) -> Result<Frame> {
        let mut frame = Frame {
            logical: logical.clone(),
            pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            fence: vk::Fence::null(),
            is_recording: false,
            uploads: Arena::new(Purpose::Pinned, STAGING_BYTES, STAGING_ALIGNMENT),
            downloads: Arena::new(Purpose::Download, STAGING_BYTES, STAGING_ALIGNMENT),
            mailboxes: Arena::new(Purpose::Mailbox, MAILBOX_BYTES, Buffer::ALIGNMENT as usize),
            descriptors: DescriptorPool::new(logical),
            timestamps: Timestamps::new(logical),
            content: Content::default(),
        };
        let raw = &logical.raw;
        // SAFETY: the device has queues of this family. What is made here is destroyed on drop.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(logical.adapter.queue_family);
            let info = info.flags(vk::CommandPoolCreateFlags::TRANSIENT);
            frame.pool = raw.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(frame.pool).command_buffer_count(1);
            frame.commands = raw.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
            frame.fence = raw.create_fence(&Default::default(), None).map_err(failed("vkCreateFence"))?;
        }
        Ok(frame)
    }

    pub fn has_room(&self, needs: Needs) -> bool {
        self.content.ops.len() < MAX_OPS
            && self.timestamps.has_room()
            && self.uploads.has_room(needs.upload)
            && self.downloads.has_room(needs.download)
            && self.mailboxes.has_room(needs.mailbox)
            && self.descriptors.has_room(needs.descriptors)
    }

    pub fn is_due(&self, budget: Duration) -> bool {
        self.content.load >= budget && !self.content.is_mid_piece
    }

    /// Records a barrier: what follows it starts only after all earlier work on the queue.
    pub fn barrier(&self) {
        self.after_writes(WORKING, WRITES | Access::SHADER_READ | Access::TRANSFER_READ);
    }

    /// Makes the frame's writes visible to the host.
    pub fn end(&self) -> Result<()> {
        self.after_writes(Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
        // SAFETY: the command buffer is recording.
        unsafe { self.logical.raw.end_command_buffer(self.commands) }.map_err(failed("vkEndCommandBuffer"))
    }

    fn after_writes(&self, stage: Stage, access: Access) {
        let barrier = [vk::MemoryBarrier::default().src_access_mask(WRITES).dst_access_mask(access)];
        // SAFETY: the command buffer is recording.
        unsafe {
            self.logical.raw.cmd_pipeline_barrier(self.commands, WORKING, stage, Default::default(), &barrier, &[], &[])
        }
    }

    /// Waits for the frame's submit, and returns whether it has ended.
    pub fn wait(&self, timeout: Duration) -> Result<bool> {
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: the fence is this device's, and has been submitted.
        match unsafe { self.logical.raw.wait_for_fences(&[self.fence], true, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            result => result.map(|()| true).map_err(failed("vkWaitForFences")),
        }
    }

    pub fn has_ended(&self) -> Result<bool> {
        // SAFETY: the fence is this device's.
        unsafe { self.logical.raw.get_fence_status(self.fence) }.map_err(failed("vkGetFenceStatus"))
    }

    /// Returns a frame whose submit has ended to the spares. A driver holds memory for each op until the frame is
    /// reset, so a large frame is reset at once, and a small one later.
    pub fn give_back(mut self, spare_frames: &SpareFrames) {
        let is_small = std::mem::take(&mut self.content).ops.len() <= FEW_OPS;
        [&mut self.uploads, &mut self.downloads, &mut self.mailboxes].into_iter().for_each(Arena::reset);
        self.timestamps.reset();
        self.is_recording = false;
        let frame = if is_small { Ok(self) } else { self.restart() };
        frame.into_iter().for_each(|frame| frame.keep(spare_frames));
    }

    fn keep(self, spare_frames: &SpareFrames) {
        let mut spare = lock(spare_frames);
        if spare.len() < MAX_SPARE_FRAMES {
            spare.push(self);
        }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if self.logical.is_hung() {
            return;
        }
        // SAFETY: no submit uses these, and destroying a null handle does nothing.
        unsafe {
            self.logical.raw.destroy_fence(self.fence, None);
            self.logical.raw.destroy_command_pool(self.pool, None);
        }
    }
}
