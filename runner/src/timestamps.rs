//! The device's own times for the dispatches of a submit.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use crate::{Device, Result, failed};

/// How a device counts time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub nanoseconds_per_tick: f32,
    pub(crate) valid_bits: u32,
}

pub(crate) struct Timestamps {
    device: Arc<Device>,
    clock: Clock,
    pool: vk::QueryPool,
    capacity: usize,
}

impl Timestamps {
    /// Room for `capacity` dispatches, if the device has timestamps.
    pub fn new(device: &Arc<Device>, capacity: usize) -> Result<Option<Timestamps>> {
        let Some(clock) = device.adapter.clock.filter(|_| capacity > 0) else { return Ok(None) };
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(capacity as u32 * 2);
        // SAFETY: the device is alive, and the count is not zero.
        let pool = unsafe { device.raw.create_query_pool(&info, None) }.map_err(failed("vkCreateQueryPool"))?;
        Ok(Some(Timestamps { device: device.clone(), clock, pool, capacity }))
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Times what `record` records as the submit's dispatch `position`, which is below the capacity.
    pub fn around(&self, commands: vk::CommandBuffer, position: usize, record: impl FnOnce()) {
        let (raw, first) = (&self.device.raw, position as u32 * 2);
        // The last stage makes the first timestamp wait for earlier work too.
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the command buffer is recording, and the two queries exist and are reset before they are written.
        unsafe {
            raw.cmd_reset_query_pool(commands, self.pool, first, 2);
            raw.cmd_write_timestamp(commands, stage, self.pool, first);
            record();
            raw.cmd_write_timestamp(commands, stage, self.pool, first + 1);
        }
    }

    /// The times of the first `count` dispatches on the host's clock, by taking the last to end with `submit`.
    pub fn read(&self, count: usize, submit: Range<Instant>) -> Result<Vec<Range<Instant>>> {
        let mut ticks = vec![0u64; count * 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the submit that wrote these queries has finished.
        let read = unsafe { self.device.raw.get_query_pool_results(self.pool, 0, &mut ticks, flags) };
        read.map_err(failed("vkGetQueryPoolResults"))?;
        let on_host = |tick: u64| {
            let before_end = ticks[count * 2 - 1].wrapping_sub(tick) & u64::MAX >> (64 - self.clock.valid_bits);
            let before_end =
                Duration::from_nanos((before_end as f64 * f64::from(self.clock.nanoseconds_per_tick)) as u64);
            submit.end - before_end.min(submit.end - submit.start)
        };
        Ok(ticks.chunks(2).map(|pair| on_host(pair[0]).min(on_host(pair[1]))..on_host(pair[1])).collect())
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        if !self.device.is_abandoned() {
            // SAFETY: every submit that used the pool has finished.
            unsafe { self.device.raw.destroy_query_pool(self.pool, None) }
        }
    }
}
