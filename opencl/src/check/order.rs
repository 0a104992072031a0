//! Finds two commands that touch the same bytes, one of them writing, with no order between them.
//!
//! A command comes after those that its queue or its wait list puts first, and after all that the program knew to have
//! ended when it enqueued this one. Each is compared with the 128 before it, when the later of the two ends.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use vulclan_diagnostics::check::Session;
use vulclan_runtime::{Event, Footprint, Task};

use crate::command_name::CommandName;

const WINDOW: usize = u128::BITS as usize;

/// A command's place among those of its context.
pub struct Turn {
    number: u64,
    name: CommandName,
    queue: u32,
    holds_back_later: bool,
    /// Bit N is for the command that was enqueued N + 1 before it.
    comes_after: u128,
    /// It waits for a user event, which the program may end after any other command.
    is_held: bool,
    pub event: OnceLock<Event>,
    /// It is set when the command has ended.
    footprint: OnceLock<Option<Arc<Footprint>>>,
}

#[derive(Default)]
pub struct Order {
    /// The latest first.
    recent: VecDeque<Arc<Turn>>,
}

impl Order {
    /// `previous` is the command before it in a command buffer.
    pub fn admit(&mut self, name: CommandName, queue: u32, task: &Task, previous: Option<&Arc<Turn>>) -> Arc<Turn> {
        let mut comes_after = 0u128;
        let mut is_held = task.waits.iter().any(Event::waits_for_the_program);
        for (distance, earlier) in self.recent.iter().enumerate() {
            let is_awaited =
                |event: &Event| event.is_known_to_have_ended() || task.waits.iter().any(|wait| wait.is(event));
            if comes_after >> distance & 1 == 0
                && (earlier.queue == queue && (task.waits_for_earlier || earlier.holds_back_later)
                    || previous.is_some_and(|previous| Arc::ptr_eq(previous, earlier))
                    || earlier.event.get().is_some_and(is_awaited))
            {
                comes_after |= (earlier.comes_after << 1 | 1) << distance;
                is_held |= earlier.is_held && !earlier.event.get().is_some_and(Event::is_known_to_have_ended);
            }
            if comes_after == u128::MAX {
                break;
            }
        }
        let turn = Turn {
            number: self.recent.front().map_or(0, |latest| latest.number + 1),
            name,
            queue,
            holds_back_later: task.holds_back_later,
            comes_after,
            is_held,
            event: OnceLock::new(),
            footprint: OnceLock::new(),
        };
        self.recent.truncate(WINDOW - 1);
        self.recent.push_front_mut(Arc::new(turn)).clone()
    }

    pub fn end(&self, turn: &Turn, footprint: Option<Arc<Footprint>>, session: &Session) {
        if turn.footprint.get_or_init(|| footprint).is_none() {
            return;
        }
        for other in self.recent.iter().filter(|other| other.number != turn.number) {
            let pair = if other.number < turn.number { [other, turn] } else { [turn, other] };
            compare(pair, session);
        }
    }
}

fn compare([first, second]: [&Turn; 2], session: &Session) -> Option<()> {
    let distance = second.number - first.number - 1;
    if distance >= WINDOW as u64 || second.comes_after >> distance & 1 == 1 || first.is_held || second.is_held {
        return None;
    }
    let conflict = first.footprint.get()?.as_ref()?.conflict_with(second.footprint.get()?.as_ref()?)?;
    let [first_does, second_does] = conflict.writes.map(|writes| if writes { "writes" } else { "reads" });
    let message = format!(
        "{} on queue {} {first_does} offset {} of {}, and {} on queue {} {second_does} it, with no order between the two",
        first.name,
        first.queue,
        conflict.offset,
        conflict.label.unwrap_or("a buffer"),
        second.name,
        second.queue,
    );
    session.report_unordered([&first.name.bare(), &second.name.bare()], message);
    Some(())
}
