//! The memory behind a buffer or an image, with what is known of its content.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rangemap::RangeSet;
use vulclan_runner::{self as runner, Rect, lock};

use crate::engine::{Engine, InterpreterMemory};
use crate::queue::{Event, Progress, Users};
use crate::{Error, Result};

pub(crate) struct Allocation {
    pub engine: Arc<dyn Engine>,
    pub storage: Storage,
    pub users: Mutex<Users>,
    /// The commands that use this memory and may not have ended, oldest first. They are tracked only for shared memory,
    /// which a program can wait on.
    unfinished_commands: OnceLock<Mutex<VecDeque<Event>>>,
    /// Avoids taking the lock on `spoiled` if no command has ever failed.
    was_spoiled: AtomicBool,
    spoiled: Mutex<Option<Spoiled>>,
    /// The bytes that nothing has written. Only a checked device follows them.
    unwritten: Mutex<RangeSet<usize>>,
}

pub(crate) enum Storage {
    Buffer(Arc<runner::Buffer>),
    /// Its bytes are counted as if the rows followed each other with no gap.
    Texture(Arc<runner::Image>),
    Interpreter(InterpreterMemory),
}

/// Bytes whose content is undefined, because a command that failed may have written them, or should have. Reading them
/// is an error until they are overwritten.
struct Spoiled {
    ranges: RangeSet<usize>,
    cause: Error,
}

pub(crate) fn ranges_of(rect: Rect) -> impl Iterator<Item = Range<usize>> {
    let rect = if rect.is_contiguous() { Rect::linear(rect.start, rect.bytes()) } else { rect };
    rect.rows().map(move |start| start..start + rect.size[0]).filter(|range| !range.is_empty())
}

impl Allocation {
    pub fn new(engine: &Arc<dyn Engine>, storage: Storage) -> Arc<Allocation> {
        Arc::new(Allocation {
            engine: engine.clone(),
            storage,
            users: Mutex::default(),
            unfinished_commands: OnceLock::new(),
            was_spoiled: AtomicBool::new(false),
            spoiled: Mutex::default(),
            unwritten: Mutex::default(),
        })
    }

    pub fn remember_commands(&self) {
        self.unfinished_commands.get_or_init(Mutex::default);
    }

    pub fn note_command(&self, event: &Event) {
        let Some(unfinished_commands) = self.unfinished_commands.get() else { return };
        let mut unfinished_commands = lock(unfinished_commands);
        while unfinished_commands.pop_front_if(|oldest| oldest.progress() == Progress::Ended).is_some() {}
        unfinished_commands.push_back(event.clone());
    }

    pub fn wait_for_commands(&self) {
        let events = self.unfinished_commands.get().map(|unfinished_commands| lock(unfinished_commands).clone());
        events.iter().flatten().for_each(Event::wait_without_status);
    }

    pub fn unwritten(&self) -> Vec<Range<usize>> {
        lock(&self.unwritten).iter().cloned().collect()
    }

    pub fn unwritten_within(&self, within: Range<usize>) -> Vec<Range<usize>> {
        let clipped = |range: &Range<usize>| range.start.max(within.start)..range.end.min(within.end);
        lock(&self.unwritten).overlapping(&within).map(clipped).collect()
    }

    pub fn set_unwritten(&self, ranges: impl Iterator<Item = Range<usize>>) {
        *lock(&self.unwritten) = ranges.collect();
    }

    pub fn add_unwritten(&self, range: Range<usize>) {
        if !range.is_empty() {
            lock(&self.unwritten).insert(range);
        }
    }

    pub fn note_written(&self, rect: Rect) {
        let mut unwritten = lock(&self.unwritten);
        if !unwritten.is_empty() {
            ranges_of(rect).for_each(|range| unwritten.remove(range));
        }
    }

    pub fn spoil(&self, rect: Rect, cause: &Error) {
        let mut spoiled = lock(&self.spoiled);
        let mut ranges = spoiled.take().map(|spoiled| spoiled.ranges).unwrap_or_default();
        ranges.extend(ranges_of(rect));
        *spoiled = Some(Spoiled { ranges, cause: cause.clone() });
        self.was_spoiled.store(true, Ordering::Release);
    }

    pub fn note_overwrite(&self, rect: Rect) {
        if self.was_spoiled.load(Ordering::Acquire)
            && let Some(spoiled) = &mut *lock(&self.spoiled)
        {
            ranges_of(rect).for_each(|range| spoiled.ranges.remove(range));
        }
    }

    pub fn require_unspoiled(&self, rect: Rect) -> Result<()> {
        if self.was_spoiled.load(Ordering::Acquire)
            && let Some(spoiled) = &*lock(&self.spoiled)
            && ranges_of(rect).any(|range| spoiled.ranges.overlaps(&range))
        {
            return Err(spoiled.cause.spoiling());
        }
        Ok(())
    }
}
