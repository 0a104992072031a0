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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Command;
    use crate::queue::Progress;

    struct Queue {
        pending: Pending,
        events: Vec<Event>,
    }

    impl Queue {
        /// Each command is given as its wait list, whether it waits for earlier ones, and whether it holds back later ones.
        fn of(commands: &[(&[&Event], bool, bool)]) -> Queue {
            let mut queue = Queue { pending: Pending::default(), events: Vec::new() };
            for &(waits, waits_for_earlier, holds_back_later) in commands {
                let waits = waits.iter().copied().cloned().collect();
                let task = Task { waits, waits_for_earlier, holds_back_later, ..Task::in_order(Command::Marker) };
                let event = queue.events.push_mut(Event::manual()).clone();
                queue.pending.push(Waiting { task, uses: Uses::new(), after: Vec::new(), event });
            }
            queue
        }

        /// The positions of the commands that may go.
        fn take(&mut self, most: usize, is_lost: bool) -> Vec<usize> {
            let has_ended = |event: &Event| event.progress() == Progress::Ended;
            let ready = self.pending.take_ready(has_ended, most, is_lost, &mut Vec::new());
            ready.iter().filter_map(|taken| self.events.iter().position(|event| event.is(&taken.event))).collect()
        }
    }

    #[test]
    fn a_waiting_command_holds_back_only_what_it_should() {
        let gate = Event::manual();
        let free = (&[][..], false, false);
        let barrier = (&[][..], true, true);
        let mut queue = Queue::of(&[(&[&gate], false, false), free, free, barrier, free]);
        assert_eq!(queue.take(1, false), [1]);
        assert_eq!(queue.pending.backlog(), 3);
        assert_eq!(queue.take(9, false), [2]);
        assert!(queue.pending.backlog() == 0 && !queue.pending.is_empty());
        assert!(matches!(&queue.pending.obstacles()[..], [obstacle] if obstacle.is(&gate)));

        gate.end_manually(None);
        queue.pending.forget_blocked();
        assert_eq!(queue.take(9, false), [0, 3, 4]);
        assert!(queue.pending.is_empty());
    }

    #[test]
    fn nothing_passes_a_barrier_that_waits() {
        let gate = Event::manual();
        assert_eq!(Queue::of(&[(&[&gate], false, true), (&[], false, false)]).take(9, false), [0; 0]);
    }

    #[test]
    fn a_lost_device_lets_every_command_go() {
        let gate = Event::manual();
        let mut queue = Queue::of(&[(&[&gate], true, true), (&[], true, true)]);
        assert_eq!(queue.take(9, false), [0; 0]);
        assert_eq!(queue.take(9, true), [0, 1]);
    }
}
