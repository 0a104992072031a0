//! The commands of a queue that its executor has not been given yet, and which of them may go.

use std::collections::VecDeque;

use vulclan_runner::trim;

use super::event::Notification;
use super::{Event, Task};
use crate::command::Uses;

pub struct Waiting {
    pub task: Task,
    pub uses: Uses,
    /// The command comes after these events, but does not fail if they do.
    pub after: Vec<Event>,
    pub event: Event,
}

#[derive(Default)]
pub struct Pending {
    commands: VecDeque<Waiting>,
    /// How many commands at the front are known to be waiting for events.
    blocked: usize,
}

impl Waiting {
    fn events(&self) -> impl Iterator<Item = &Event> {
        self.task.waits.iter().chain(&self.after)
    }
}

impl Pending {
    pub fn push(&mut self, waiting: Waiting) {
        self.commands.push_back(waiting);
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// How many commands may be able to run.
    pub fn backlog(&self) -> usize {
        let is_held = self.blocked > 0 && self.commands[self.blocked - 1].task.holds_back_later;
        if is_held { 0 } else { self.commands.len() - self.blocked }
    }

    /// Called when an event that a command waits for has ended, so that blocked commands are looked at again.
    pub fn forget_blocked(&mut self) {
        self.blocked = 0;
    }

    /// The events that hold commands up.
    pub fn obstacles(&self) -> Vec<Event> {
        self.commands.range(..self.blocked).flat_map(Waiting::events).cloned().collect()
    }

    /// Takes the commands whose events have all ended or are ahead of them in the same executor. On a lost device it
    /// takes commands regardless, so that they fail.
    pub fn take_ready(
        &mut self,
        is_out_of_the_way: impl Fn(&Event) -> bool,
        most: usize,
        is_lost: bool,
        notifications: &mut Vec<Notification>,
    ) -> Vec<Waiting> {
        if is_lost {
            self.forget_blocked();
        }
        let mut ready = Vec::new();
        while self.backlog() > 0 && ready.len() < most {
            let next = &self.commands[self.blocked];
            let is_first_enough = self.blocked == 0 || !next.task.waits_for_earlier;
            if is_lost || is_first_enough && next.events().all(&is_out_of_the_way) {
                notifications.extend(next.event.submit());
                ready.extend(self.commands.remove(self.blocked));
            } else {
                self.blocked += 1;
            }
        }
        trim(&mut self.commands);
        ready
    }
}
