//! A device's Vulkan queues, which its streams share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ash::vk;

use crate::error::failed;
use crate::{Result, lock};

pub(crate) struct Queues(Vec<Queue>);

pub(crate) struct Queue {
    /// With the number of its last submit. Vulkan has one thread at a time use a queue.
    raw: Mutex<(vk::Queue, u64)>,
    /// The number of the latest submit that is known to have ended, and since when.
    ended: Mutex<(u64, Instant)>,
    /// The streams that have work on it.
    users: AtomicUsize,
}

impl Queues {
    pub fn new(device: &ash::Device, family: u32, count: u32) -> Queues {
        let queue = |index| Queue {
            // SAFETY: the device was created with this many queues of this family.
            raw: Mutex::new((unsafe { device.get_device_queue(family, index) }, 0)),
            ended: Mutex::new((0, Instant::now())),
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
        let (raw, number) = &mut *lock(&self.raw);
        let commands = [commands];
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the queue's lock is held, and the rest is the caller's promise.
        unsafe { device.queue_submit(*raw, &[submit], fence) }.map_err(failed("vkQueueSubmit"))?;
        *number += 1;
        Ok(*number)
    }

    pub fn note_end(&self, number: u64, time: Instant) {
        let mut ended = lock(&self.ended);
        *ended = (*ended).max((number, time));
    }

    /// Since when a submit has had no other ahead of it, if that is so.
    pub fn turn_of(&self, number: u64) -> Option<Instant> {
        let (ended, time) = *lock(&self.ended);
        (ended + 1 >= number).then_some(time)
    }
}
