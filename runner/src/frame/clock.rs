//! The device's own times for the ops of a frame, on the host's clock.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ash::vk;

use crate::error::failed;
use crate::logical::Logical;
use crate::{Result, lock};

/// Each timed op takes two queries. Timed ops run one by one, so a few are enough to make a submit worth its cost, and
/// drivers keep memory for each query.
const QUERIES: u32 = 64;

/// A tick of the device, and the host's time at it.
///
/// A submit cannot begin before it is made, nor end after the host saw it end. The anchor moves only as far as needed
/// to keep within those bounds, so the gaps between submits stay as the device measured them.
#[derive(Default)]
pub struct ClockAnchor(Mutex<Option<Moment>>);

#[derive(Clone, Copy)]
struct Moment {
    device_tick: u64,
    host_time: Instant,
}

pub struct Timestamps {
    logical: Arc<Logical>,
    /// It is made when it is first needed.
    pool: vk::QueryPool,
    written: u32,
}

impl Timestamps {
    pub fn new(logical: &Arc<Logical>) -> Timestamps {
        Timestamps { logical: logical.clone(), pool: vk::QueryPool::null(), written: 0 }
    }

    pub fn has_room(&self) -> bool {
        self.written < QUERIES
    }

    pub fn prepare(&mut self) -> Result<()> {
        if self.pool == vk::QueryPool::null() {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the device is alive, and the count is not zero.
            let pool = unsafe { self.logical.raw.create_query_pool(&info.query_count(QUERIES), None) };
            self.pool = pool.map_err(failed("vkCreateQueryPool"))?;
        }
        Ok(())
    }

    /// Records a timestamp, once before an op and once after it. The pool must be prepared and have room.
    pub fn write(&mut self, commands: vk::CommandBuffer) {
        let raw = &self.logical.raw;
        // SAFETY: the command buffer is recording, and the query exists and is reset before it is written.
        unsafe {
            if self.written == 0 {
                raw.cmd_reset_query_pool(commands, self.pool, 0, QUERIES);
            }
            // The last stage makes the timestamp wait for all earlier work.
            raw.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.pool, self.written);
        }
        self.written += 1;
    }

    /// The time of each timed op. `bounds` is from the submit to when it was seen to have ended.
    pub fn read(&self, clock_anchor: &ClockAnchor, bounds: Range<Instant>) -> Result<Vec<Range<Instant>>> {
        let Some(clock) = self.logical.adapter.clock.filter(|_| self.written > 0) else { return Ok(Vec::new()) };
        let mut ticks = vec![0u64; self.written as usize];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the submit that wrote these queries has ended.
        let read = unsafe { self.logical.raw.get_query_pool_results(self.pool, 0, &mut ticks, flags) };
        read.map_err(failed("vkGetQueryPoolResults"))?;

        let between = |earlier: u64, later: u64| {
            let ticks = later.wrapping_sub(earlier) & u64::MAX >> (64 - clock.valid_bits);
            Duration::from_nanos((ticks as f64 * f64::from(clock.nanoseconds_per_tick)) as u64)
        };
        let first = ticks[0];
        let latest = (bounds.end - bounds.start).saturating_sub(between(first, ticks[ticks.len() - 1]));
        let mut clock_anchor = lock(&clock_anchor.0);
        let predicted = clock_anchor.and_then(|Moment { device_tick: tick, host_time: time }| {
            // Another stream may have moved the anchor past this frame.
            let ahead = between(tick, first);
            let behind = between(first, tick);
            if ahead <= behind { time.checked_add(ahead) } else { time.checked_sub(behind) }
        });
        let start = predicted.map_or(bounds.start, |time| time.clamp(bounds.start, bounds.start + latest));
        *clock_anchor = Some(Moment { device_tick: first, host_time: start });
        let on_host = |tick: u64| start + between(first, tick).min(bounds.end - start);
        Ok(ticks.chunks(2).map(|pair| on_host(pair[0]).min(on_host(pair[1]))..on_host(pair[1])).collect())
    }

    pub fn reset(&mut self) {
        self.written = 0;
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        if !self.logical.is_hung() {
            // SAFETY: no submit uses the pool, and destroying a null handle does nothing.
            unsafe { self.logical.raw.destroy_query_pool(self.pool, None) }
        }
    }
}
