//! Fills frames with ops, puts barriers between those that need them, and submits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use super::hazards::{Hazards, Uses};
use super::{Active, MAX_IN_FLIGHT};
use crate::crash::KernelRunning;
use crate::frame::{FollowUp, Frame, Needs, Op, Submitted};
use crate::pipeline::Pipeline;
use crate::queues::Queue;
use crate::{Buffer, Device, Error, Result};

/// How long a stream that is given up waits for each submit. A lost device ends them at once.
const ABANDON_PATIENCE: Duration = Duration::from_secs(10);

pub struct Recorder {
    pub device: Arc<Device>,
    pub hazards: Hazards,
    pub open: Option<Frame>,
    /// Oldest first.
    pub in_flight: VecDeque<Frame>,
    /// The last op of the latest launch that may report wrong results. No other launch starts until its status is
    /// known.
    pub last_unproven_op: u64,
    /// The Vulkan queue, for as long as any submit is in flight.
    queue: Option<usize>,
    /// For large private arrays, and for pixels on their way between images. All of the stream's ops share it.
    scratch: Option<Arc<Buffer>>,
}

/// Why an op was not recorded. Unless it failed, it is tried again later.
pub enum Stop {
    Blocked(Obstacle),
    FullFrame,
    Failed(Error),
}

pub enum Obstacle {
    /// The oldest submit must end.
    Submit,
    Pipeline(Arc<Pipeline>),
}

pub type Recorded<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

pub fn compiled(pipeline: &Arc<Pipeline>) -> Recorded<vk::Pipeline> {
    pipeline.get()?.ok_or_else(|| Stop::Blocked(Obstacle::Pipeline(pipeline.clone())))
}

pub fn wait_if(is_held_up: bool) -> Recorded<()> {
    if is_held_up { Err(Stop::Blocked(Obstacle::Submit)) } else { Ok(()) }
}

impl Recorder {
    pub fn new(device: &Arc<Device>) -> Recorder {
        Recorder {
            device: device.clone(),
            hazards: Hazards::default(),
            open: None,
            in_flight: VecDeque::new(),
            last_unproven_op: 0,
            queue: None,
            scratch: None,
        }
    }

    /// Ensures that the open frame has room for an op. After this, only a failure may keep the op from being recorded.
    pub(super) fn make_room(&mut self, active: &Active, needs: Needs, uses: &Uses) -> Recorded<()> {
        wait_if(uses.spans.iter().any(|(span, _)| self.hazards.awaits_delivery(span)))?;
        let is_timed = self.is_timed(active);
        let frame = match &mut self.open {
            Some(frame) if frame.has_room(needs) => frame,
            Some(_) => return Err(Stop::FullFrame),
            None => {
                wait_if(self.in_flight.len() == MAX_IN_FLIGHT)?;
                self.open.insert(Frame::begin(&self.device.logical, &self.device.spare_frames)?)
            }
        };
        if is_timed {
            frame.timestamps.prepare()?;
        }
        Ok(())
    }

    pub(super) fn is_timed(&self, active: &Active) -> bool {
        active.options.is_profiled && self.device.adapter().clock.is_some()
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.open.as_mut().expect("room has been made")
    }

    /// Puts the next op after those that it conflicts with. A timed command comes after all others, so that its time
    /// is its own.
    pub(super) fn order(&mut self, active: &Active, conflicts: &Uses) {
        let follows_another = active.last_op == 0 && self.hazards.is_unordered(self.hazards.last_op());
        if self.hazards.needs_barrier(conflicts) || self.is_timed(active) && follows_another {
            self.frame().barrier();
            self.hazards.note_barrier();
        }
    }

    /// Adds an op that has been ordered. `record` makes its Vulkan command.
    pub(super) fn add_op(
        &mut self,
        active: &Active,
        uses: &Uses,
        follow_up: FollowUp,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) {
        let is_timed = self.is_timed(active);
        let frame = self.open.as_mut().expect("room has been made");
        let timestamp = |frame: &mut Frame| is_timed.then(|| frame.timestamps.write(frame.commands));
        timestamp(frame);
        record(&self.device.logical.raw, frame.commands);
        timestamp(frame);

        self.hazards.note_op(uses);
        if let FollowUp::Deliver(_, host, rect) = &follow_up {
            self.hazards.note_delivery(&host.span(rect.extent()));
        }
        frame.content.last_op = self.hazards.last_op();
        frame.content.ops.push(Op { command: active.number, is_timed, follow_up });
    }

    /// A buffer of at least this size. The frames that use it must keep it, since a larger one may replace it.
    pub fn scratch(&mut self, bytes: usize) -> Result<Arc<Buffer>> {
        let buffer = match self.scratch.take().filter(|buffer| bytes <= buffer.size()) {
            Some(buffer) => buffer,
            None => Buffer::new(&self.device, bytes)?,
        };
        Ok(self.scratch.insert(buffer).clone())
    }

    pub fn vulkan_queue(&self) -> &Queue {
        self.device.queues.get(self.queue.expect("a submit is in flight"))
    }

    /// Submits the open frame. A failure comes with the number of its first command.
    pub fn submit(&mut self) -> std::result::Result<(), (u64, Error)> {
        let Some(mut frame) = self.open.take() else { return Ok(()) };
        let Some(first_command) = frame.content.ops.first().map(|op| op.command) else { return Ok(()) };
        let content = &frame.content;
        let groups = || content.shares.iter().map(|share| share.groups).sum::<u64>();
        let _span =
            tracing::debug_span!("submit", ops = content.ops.len(), groups = groups(), expected = ?content.expected)
                .entered();
        let queue = self.device.queues.get(*self.queue.get_or_insert_with(|| self.device.queues.join()));
        let logical = &self.device.logical;

        let _running = (!content.shares.is_empty()).then(KernelRunning::new);
        let ended = frame.end().and_then(|()| logical.adapter.instance.check()).and_then(|()| logical.require_health());
        let time = Instant::now();
        // SAFETY: the frame has ended and its fence is reset. It and its commands keep all that it uses until it is
        // retired or abandoned.
        let number = ended.and_then(|()| unsafe { queue.submit(&logical.raw, frame.commands, frame.fence) });
        let number = number.map_err(|error| (first_command, error))?;
        frame.content.submitted = Some(Submitted { number, time, ran: None, _running });
        self.in_flight.push_back(frame);
        Frame::restart_spare(&self.device.spare_frames);
        Ok(())
    }

    /// Leaves the Vulkan queue, so that the next submit may take another. No frame may be in flight or open.
    pub fn release_queue(&mut self, is_idle: bool) {
        self.hazards.note_end(self.hazards.last_op());
        if let Some(queue) = self.queue.take() {
            self.device.queues.get(queue).leave();
        }
        if is_idle {
            self.scratch = None;
        }
    }

    /// Drops the frames with no regard to their results. If they do not end, nothing is ever freed again.
    pub fn abandon_frames(&mut self) {
        let logical = &self.device.logical;
        for frame in self.in_flight.drain(..) {
            if !logical.is_hung() && !matches!(frame.wait(ABANDON_PATIENCE), Ok(true) | Err(Error::Lost)) {
                logical.mark_hung();
            }
        }
        self.open = None;
    }
}
