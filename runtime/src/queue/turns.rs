//! The library's order: commands that use the same memory run in the order of their calls, on whichever queue or
//! thread. OpenCL leaves that to the program.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use vulclan_runner::{CommandOptions, lock};

use super::pending::Waiting;
use super::scheduler::Scheduler;
use super::{Event, Progress};
use crate::command::Uses;
use crate::engine::Engine;
use crate::executor::{Executor, spoil};
use crate::{Command, LaunchReport, Result};

/// Commands take their turns on all their memory under this one lock, so that no two can end up waiting for each other.
static ORDER: Mutex<()> = Mutex::new(());

/// The commands that may still be using an allocation.
#[derive(Default)]
pub struct Users {
    writer: Option<Event>,
    readers: Vec<Event>,
}

/// Makes `event` the latest user of its memory, and returns the events that it must come after. The caller holds
/// [`ORDER`].
fn take_turn(uses: &Uses, event: &Event) -> Vec<Event> {
    let mut earlier = Vec::new();
    for used in uses {
        let users = lock(&used.allocation.users);
        let readers = users.readers.iter().filter(|_| used.access.writes);
        let is_unordered = |other: &&Event| !other.shares_queue_with(event) && other.progress() < Progress::Ended;
        earlier.extend(users.writer.iter().chain(readers).filter(is_unordered).cloned());
    }
    for used in uses {
        let mut users = lock(&used.allocation.users);
        if used.access.writes {
            *users = Users { writer: Some(event.clone()), readers: Vec::new() };
        } else {
            users.readers.retain(|other| !other.shares_queue_with(event) && other.progress() < Progress::Ended);
            users.readers.push(event.clone());
        }
    }
    earlier
}

/// Enqueues a command after the earlier users of its memory. The queue must be an in-order one.
pub(super) fn enqueue(scheduler: &Arc<Scheduler>, mut waiting: Waiting) {
    let order = lock(&ORDER);
    let after = take_turn(&waiting.uses, &waiting.event);
    waiting.after.clone_from(&after);
    scheduler.push([waiting]);
    drop(order);
    after.iter().for_each(Event::flush_its_queue);
}

/// Ends a turn, even in a panic.
struct Turn(Event);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.end_manually(None);
    }
}

/// Runs a command on this thread, when its turn has come.
pub fn run_in_turn(engine: &Arc<dyn Engine>, command: Command) -> Result<LaunchReport> {
    let uses = command.uses();
    let turn = Turn(Event::manual());
    let order = lock(&ORDER);
    let earlier = take_turn(&uses, &turn.0);
    drop(order);
    earlier.iter().for_each(Event::wait_without_status);

    let options = CommandOptions { is_profiled: matches!(command, Command::Launch(_)), is_watched: true };
    let mut executor = Executor::new(engine);
    executor.push(command, uses, options).map_err(|refused| refused.error)?;
    loop {
        if let Some(ended) = executor.advance(Duration::MAX).pop() {
            // The caller has the error, so only what a device may have half done is spoiled.
            ended
                .outcome
                .as_ref()
                .err()
                .filter(|error| error.is_from_device)
                .inspect(|error| spoil(&ended.uses, error));
            return ended.outcome;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Device, Place};

    #[test]
    fn a_write_comes_after_each_read_that_has_not_ended() {
        let device = Device::interpreter();
        let shared = device.buffer(4).unwrap();
        let copy = |from, to| Command::Copy { from: Place::whole(from), to: Place::whole(to) }.uses();
        let others = [(); 4].map(|()| device.buffer(4).unwrap());
        let reads = [(); 3].map(|()| Event::manual());
        for (read, target) in reads.iter().zip(&others) {
            assert!(take_turn(&copy(&shared, target), read).is_empty());
        }
        reads[1].end_manually(None);

        let earlier = take_turn(&copy(&others[3], &shared), &Event::manual());
        assert!(matches!(&earlier[..], [first, last] if first.is(&reads[0]) && last.is(&reads[2])));
    }
}
