//! Waits for submits, and does what follows each: learning the pace, reading times and status words, handing over reads.

use std::ops::Range;
use std::time::{Duration, Instant};

use vulclan_ir::interface::status;

use super::Stream;
use super::plan::SMALL_BYTES;
use crate::frame::{FollowUp, Frame, Submitted};
use crate::{Command, Error, Rect, Result, lock};

/// A GPU ends a short submit sooner than a thread wakes, so a waiter polls for this long after the submit.
const SPIN_TIME: Duration = Duration::from_micros(100);
/// A wait that fails for lack of memory is tried again, since the work may still be running.
const MAX_FAILED_WAITS: u32 = 100;

#[derive(Clone, Copy)]
struct TimeLimit {
    /// When a frame's launches will have used up their timeouts.
    deadline: Instant,
    /// The timeout of the frame's first launch, which the error names.
    first_timeout: Duration,
}

fn submitted(frame: &Frame) -> &Submitted {
    frame.content.submitted.as_ref().expect("a frame in flight has been submitted")
}

impl Stream {
    /// Waits for the oldest submit for `patience` at most, and retires those that have ended.
    pub(super) fn retire(&mut self, patience: Duration) {
        match self.wait(patience) {
            Ok(()) => self.failed_waits = 0,
            Err(Error::Vulkan { .. }) if self.failed_waits < MAX_FAILED_WAITS => self.failed_waits += 1,
            Err(error) => return self.give_up(error),
        }
        while let Some(frame) = self.recorder.in_flight.pop_front_if(|frame| submitted(frame).ran.is_some()) {
            let is_long = frame.downloads.used_bytes() > SMALL_BYTES;
            if let Err(error) = self.finish(&frame) {
                self.fail(frame.content.ops[0].command, error);
            }
            self.recorder.hazards.note_end(frame.content.last_op);
            frame.give_back(&self.recorder.device.spare_frames);
            // The device gets its next piece before the host copies another.
            if is_long {
                break;
            }
        }
    }

    fn give_up(&mut self, error: Error) {
        let logical = &self.recorder.device.logical;
        if let Error::Lost = error {
            logical.mark_lost()
        } else {
            logical.mark_hung()
        }
        self.fail(self.recorder.in_flight[0].content.ops[0].command, error);
        self.recorder.abandon_frames();
    }

    fn wait(&mut self, patience: Duration) -> Result<()> {
        let device = &self.recorder.device;
        let oldest = &self.recorder.in_flight[0];
        if submitted(oldest).ran.is_some() {
            return Ok(());
        }
        let _span = tracing::trace_span!("wait", in_flight = self.recorder.in_flight.len()).entered();
        let limit = self.time_limit(oldest);
        let time_left = |limit: TimeLimit| limit.deadline.saturating_duration_since(Instant::now());
        let mut has_ended = false;
        while !device.is_host && !has_ended && submitted(oldest).time.elapsed() < SPIN_TIME {
            has_ended = oldest.has_ended()?;
        }
        has_ended = has_ended || oldest.wait(limit.map_or(patience, |limit| time_left(limit).min(patience)))?;
        // After a loss a fence may be signalled for work that never ran.
        device.logical.require_health()?;
        match limit {
            _ if has_ended => self.note_ends(),
            Some(limit) if time_left(limit).is_zero() => Err(Error::Timeout(limit.first_timeout)),
            _ => Ok(()),
        }
    }

    /// Time that the frame spends waiting behind another stream's submit does not count against its timeouts.
    fn time_limit(&self, frame: &Frame) -> Option<TimeLimit> {
        let mut first = None;
        let mut left = Duration::ZERO;
        for share in &frame.content.shares {
            let active = &self.commands[(share.command - self.commands[0].number) as usize];
            let Command::Launch(launch) = &active.command else { continue };
            first.get_or_insert(launch.timeout?);
            left = left.saturating_add(launch.timeout?.saturating_sub(active.spent));
        }
        let turn = self.recorder.vulkan_queue().turn_of(submitted(frame).number)?;
        let deadline = turn.max(submitted(frame).time).checked_add(left)?;
        Some(TimeLimit { deadline, first_timeout: first? })
    }

    /// Notes the end of the oldest submit, and of any later ones that have ended too. We cannot tell how they shared
    /// the time since the last check, so it is divided among the launches in proportion to their expected times.
    fn note_ends(&mut self) -> Result<()> {
        let in_flight = &self.recorder.in_flight;
        let mut count = 1;
        while count < in_flight.len() && in_flight[count].has_ended()? {
            count += 1;
        }
        let now = Instant::now();
        let start = submitted(&in_flight[0]).time.max(std::mem::replace(&mut self.last_end, now));
        let expected: Duration = in_flight.range(..count).map(|frame| frame.content.expected).sum();
        self.recorder.vulkan_queue().note_end(submitted(&in_flight[count - 1]).number, now);

        let first_number = self.commands[0].number;
        for frame in self.recorder.in_flight.range_mut(..count) {
            for share in &frame.content.shares {
                let active = &mut self.commands[(share.command - first_number) as usize];
                let Command::Launch(launch) = &active.command else { continue };
                let Some(pacer) = &mut active.pacer else { continue };
                let part = (now - start).mul_f64(share.expected.div_duration_f64(expected).min(1.0));
                active.spent += part;
                // A piece of a split launch is charged the whole time. Underestimating it would let the next piece grow
                // too long.
                let elapsed = if pacer.is_cut() { now - start } else { part };
                pacer.learn(&mut lock(&launch.kernel.history), share.groups, elapsed);
            }
            frame
                .content
                .submitted
                .iter_mut()
                .for_each(|submitted| submitted.ran = Some(start.max(submitted.time)..now));
        }
        Ok(())
    }

    /// Does what the ops of a frame that has ended leave to the host.
    fn finish(&mut self, frame: &Frame) -> Result<()> {
        let device = &self.recorder.device;
        let Submitted { time, ran: Some(ran), .. } = submitted(frame) else { unreachable!("the frame has ended") };
        device.adapter().instance.check()?;
        frame.downloads.invalidate()?;
        let mut times = frame.timestamps.read(&device.clock_anchor, *time..ran.end)?.into_iter();
        for op in &frame.content.ops {
            let time: Range<Instant> = op.is_timed.then(|| times.next()).flatten().unwrap_or(ran.clone());
            let whole = &mut self.active(op.command).time;
            *whole = Some(whole.as_ref().map_or(time.start, |whole| whole.start)..time.end);
            // Ops after a failed command may have read its wrong results, so theirs are not delivered.
            if self.failure.as_ref().is_some_and(|failure| op.command >= failure.command_number) {
                break;
            }
            match &op.follow_up {
                FollowUp::None => {}
                FollowUp::Deliver(slot, host, to) => {
                    slot.host.copy_to(Rect::packed(to.size).moved(slot.offset), host, *to)
                }
                FollowUp::ReadStatus(slot) => match slot.host.read_word(slot.offset) {
                    0 => {}
                    raised if raised & status::STRAY_POINTER != 0 => self.fail(op.command, Error::StrayPointer),
                    // A loop that was cut short may be why the trap was reached.
                    status::TRAP => self.fail(op.command, Error::Trap),
                    _ => self.fail(op.command, Error::LoopCap),
                },
            }
        }
        Ok(())
    }
}
