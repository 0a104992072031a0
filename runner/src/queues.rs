//! A device's Vulkan queues, which its streams share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ash::vk;

use crate::error::failed;
use crate::{Result, lock};

pub(crate) struct Queues(Vec<Queue>);

pub(crate) struct Queue {
    /// Vulkan lets only one thread at a time use a queue.
    handle: Mutex<QueueHandle>,
    latest_end: Mutex<SubmitEnd>,
    /// How many streams have work on this queue.
    users: AtomicUsize,
}

struct QueueHandle {
    raw: vk::Queue,
    /// Submits are numbered from 1.
    last_submit: u64,
}

/// A submit that is known to have ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SubmitEnd {
    number: u64,
    seen_at: Instant,
}

impl Queues {
    pub fn new(device: &ash::Device, family: u32, count: u32) -> Queues {
        let queue = |index| Queue {
            // SAFETY: the device was created with this many queues of this family.
            handle: Mutex::new(QueueHandle { raw: unsafe { device.get_device_queue(family, index) }, last_submit: 0 }),
            latest_end: Mutex::new(SubmitEnd { number: 0, seen_at: Instant::now() }),
            users: AtomicUsize::new(0),
        };
        Queues((0..count).map(queue).collect())
    }

    /// The index of the least busy queue, which counts one more user until [`Queue::leave`].
    pub fn join(&self) -> usize {
        let claim = |queue: &Queue| queue.users.compare_exchange(0, 1, Ordering::AcqRel, Ordering::Acquire).is_ok();
        self.0.iter().position(claim).unwrap_or_else(|| {
            let least = (0..self.0.len()).min_by_key(|&index| self.0[index].users.load(Ordering::Acquire));
            let index = least.expect("a device has a queue");
            self.0[index].users.fetch_add(1, Ordering::AcqRel);
            index
        })
    }

    pub fn get(&self, index: usize) -> &Queue {
        &self.0[index]
    }
}

impl Queue {
    pub fn leave(&self) {
        self.users.fetch_sub(1, Ordering::AcqRel);
    }

    /// Gives the submit's number.
    ///
    /// # Safety
    ///
    /// The command buffer is ready to run, the fence is reset, and all that they use lives until it is signalled.
    pub unsafe fn submit(&self, device: &ash::Device, commands: vk::CommandBuffer, fence: vk::Fence) -> Result<u64> {
        let mut handle = lock(&self.handle);
        let commands = [commands];
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the queue's lock is held, and the rest is the caller's promise.
        unsafe { device.queue_submit(handle.raw, &[submit], fence) }.map_err(failed("vkQueueSubmit"))?;
        handle.last_submit += 1;
        Ok(handle.last_submit)
    }

    pub fn note_end(&self, number: u64, time: Instant) {
        let mut latest = lock(&self.latest_end);
        *latest = (*latest).max(SubmitEnd { number, seen_at: time });
    }

    /// The time since which a submit has been first in the queue. Returns `None` while an earlier one may still run.
    pub fn turn_of(&self, number: u64) -> Option<Instant> {
        let latest = *lock(&self.latest_end);
        (latest.number + 1 >= number).then_some(latest.seen_at)
    }
}
