//! Appends steps to a program, each with the events, flushes and waits that OpenCL requires for its result.
//!
//! It tracks what is already certain to come before a step, and adds nothing for that. So a driver that loses the order
//! of a queue, or touches the host's memory early or late, gives a wrong result. Where there are several ways to order
//! two steps, it chooses one at random.

use bit_set::BitSet;
use fastrand::Rng;
use opencl_sys::CL_COMPLETE;

use super::access::{self, Access};
use super::program::*;

/// What a thread can be sure of.
#[derive(Clone, Default)]
struct Knowledge {
    /// The steps whose calls have returned.
    returned: BitSet,
    /// The steps whose events are complete.
    completed: BitSet,
}

struct Record {
    accesses: Vec<Access>,
    /// The memories that the step names, with those that they show the bytes of.
    memories: Vec<MemoryId>,
    /// What its thread knows once it has returned.
    knowledge: Knowledge,
    /// The events that are complete if this step's is, that one included.
    implied: BitSet,
    /// A step flushes the command's queue after it.
    is_flushed: bool,
    /// It waits for events on the host.
    blocks: bool,
}

pub struct Schedule {
    pub program: Program,
    pub live_queues: Vec<QueueId>,
    /// The user events that no step completes yet.
    pub gates: Vec<StepId>,
    /// The thread of the next steps.
    pub thread: usize,
    rng: Rng,
    records: Vec<Record>,
    threads: Vec<Knowledge>,
    /// For the next step's [`Step::after`].
    after: Vec<StepId>,
}

impl Schedule {
    pub fn new(program: Program, rng: Rng) -> Schedule {
        Schedule {
            live_queues: (0..program.queues.len()).collect(),
            gates: Vec::new(),
            thread: 0,
            rng,
            records: Vec::new(),
            threads: vec![Knowledge::default(); program.threads],
            after: Vec::new(),
            program,
        }
    }

    /// Creates or releases a memory, or touches its bytes from the host.
    pub fn on_host(&mut self, action: Action) {
        let memories = match action {
            Action::Create(memory) | Action::Release(memory) => self.with_owners([memory]),
            Action::Overwrite(area) | Action::Check(area) => self.with_owners([area.memory]),
            _ => unreachable!("{action:?} names no memory"),
        };
        if let Action::Release(memory) = action {
            self.follow_all(self.users_of(memory));
        }
        for earlier in self.prerequisites(&access::of_action(&self.program, &action), &memories, None) {
            self.follow(earlier);
            if self.program.enqueue(earlier).is_some() {
                self.wait_for(earlier);
            }
        }
        let step = self.push(action);
        self.records[step].memories = memories;
    }

    /// `waits` are events that the command waits for though it need not.
    pub fn enqueue(&mut self, queue: QueueId, command: Command, mut waits: Vec<StepId>, blocks: bool) {
        let accesses = access::of_command(&self.program, &command);
        let memories = self.with_owners(accesses.iter().map(|access| access.through));
        let unmapped = if let Command::Unmap(mapping) = command { Some(mapping) } else { None };
        if let Command::FreeSvm(memory) = command {
            self.follow_all(self.users_of(memory));
        }
        self.follow_all(waits.clone());
        for earlier in self.prerequisites(&accesses, &memories, unmapped) {
            self.follow(earlier);
            if self.program.enqueue(earlier).is_some() && !self.before(queue, &waits, false).contains(earlier) {
                waits.extend(self.order_after(earlier, queue));
            }
        }
        let step = self.push_command(queue, command, waits, blocks);
        self.records[step].memories = memories;
    }

    /// A user event that holds back commands until [`Schedule::open`].
    pub fn create_gate(&mut self) -> StepId {
        // A command that waits for it might get ahead, in a shared queue, of one that another thread is waiting for.
        self.follow_all(self.steps_where(|step| self.records[step].blocks));
        let gate = self.push(Action::CreateUserEvent);
        self.gates.push(gate);
        gate
    }

    pub fn open(&mut self, gate: StepId) {
        self.gates.retain(|&closed| closed != gate);
        self.follow(gate);
        self.push(Action::CompleteUserEvent(gate));
    }

    pub fn add_callback(&mut self, event: StepId, status: i32, completes: Option<StepId>) {
        self.keep(event);
        self.push(Action::Callback { event, status, completes });
    }

    /// Asks for the status of a command that the thread knows to be complete, if there is one.
    pub fn expect_some_completion(&mut self) {
        let known = self.steps_where(|step| self.knowledge().completed.contains(step));
        if let Some(event) =
            known.into_iter().filter(|&step| self.program.enqueue(step).is_some()).nth(self.rng.usize(..4))
        {
            self.keep(event);
            self.push(Action::ExpectComplete(event));
        }
    }

    pub fn flush(&mut self, queue: QueueId) {
        self.mark_flushed(queue);
        self.push(Action::Flush(queue));
    }

    pub fn finish(&mut self, queue: QueueId) {
        let awaited = self.before(queue, &[], true);
        self.mark_flushed(queue);
        self.push_wait(Action::Finish(queue), &awaited);
    }

    pub fn release_queue(&mut self, queue: QueueId) {
        self.follow_all(self.steps_where(|step| match self.program.steps[step].action {
            Action::Enqueue(Enqueue { queue: used, .. }) | Action::Flush(used) | Action::Finish(used) => used == queue,
            _ => false,
        }));
        self.mark_flushed(queue);
        self.live_queues.retain(|&live| live != queue);
        self.push(Action::ReleaseQueue(queue));
    }

    /// The latest first.
    pub fn commands(&self) -> Vec<StepId> {
        self.steps_where(|step| self.program.enqueue(step).is_some())
    }

    /// Leaves no command pending.
    pub fn into_program(mut self) -> Program {
        while let Some(&gate) = self.gates.first() {
            self.open(gate);
        }
        for command in self.commands() {
            self.wait_for(command);
        }
        self.program
    }

    fn knowledge(&self) -> &Knowledge {
        &self.threads[self.thread]
    }

    /// The latest first, since ordering a step after that one often orders it after the others too.
    fn steps_where(&self, test: impl Fn(StepId) -> bool) -> Vec<StepId> {
        (0..self.records.len()).rev().filter(|&step| test(step)).collect()
    }

    fn users_of(&self, memory: MemoryId) -> Vec<StepId> {
        self.steps_where(|step| self.records[step].memories.contains(&memory))
    }

    fn with_owners(&self, named: impl IntoIterator<Item = MemoryId>) -> Vec<MemoryId> {
        let owner = |&memory: &MemoryId| match self.program.memories[memory].kind {
            Kind::Buffer(Backing::Within(parent)) | Kind::Image(_, Backing::Within(parent)) => Some(parent),
            Kind::Mapping(area, _) => Some(area.memory),
            _ => None,
        };
        named.into_iter().flat_map(|memory| std::iter::successors(Some(memory), owner)).collect()
    }

    /// The steps that must have ended first: those that conflict, those that create the memories, and those that use
    /// a mapping which is to end.
    fn prerequisites(&self, accesses: &[Access], memories: &[MemoryId], unmapped: Option<MemoryId>) -> Vec<StepId> {
        self.steps_where(|step| {
            let record = &self.records[step];
            let creates = match self.program.steps[step].action {
                Action::Create(memory) | Action::Enqueue(Enqueue { command: Command::Map(memory), .. }) => {
                    memories.contains(&memory)
                }
                _ => false,
            };
            creates
                || unmapped.is_some_and(|mapping| record.memories.contains(&mapping))
                || record.accesses.iter().any(|earlier| accesses.iter().any(|access| access.conflicts_with(*earlier)))
        })
    }

    /// The events that are complete when a command that is enqueued now starts.
    fn before(&self, queue: QueueId, waits: &[StepId], waits_for_all: bool) -> BitSet {
        let mut completed = self.knowledge().completed.clone();
        let holds_back = |enqueue: &Enqueue| {
            waits_for_all || self.program.queues[queue].is_in_order || matches!(enqueue.command, Command::Barrier)
        };
        let ahead =
            self.enqueued_in(queue).into_iter().filter(|&step| self.program.enqueue(step).is_some_and(holds_back));
        for event in ahead.chain(waits.iter().copied()) {
            completed.union_with(&self.records[event].implied);
        }
        completed
    }

    /// Another thread's command counts only if its call is known to have returned.
    fn enqueued_in(&self, queue: QueueId) -> Vec<StepId> {
        let is_there = |step| self.program.enqueue(step).is_some_and(|enqueue| enqueue.queue == queue);
        self.knowledge().returned.iter().filter(|&step| is_there(step)).collect()
    }

    /// Makes the queue's next command wait for `earlier`, and gives the event, if any, that it must list for that.
    fn order_after(&mut self, earlier: StepId, queue: QueueId) -> Option<StepId> {
        let source = self.program.enqueue(earlier).unwrap().queue;
        match self.rng.u32(..16) {
            0..3 if source == queue => _ = self.push_command(queue, Command::Barrier, Vec::new(), false),
            3 => _ = self.push_command(queue, Command::Barrier, vec![earlier], false),
            4 => self.wait_for(earlier),
            5 if self.live_queues.contains(&source) => {
                return Some(self.push_command(source, Command::Marker, Vec::new(), false));
            }
            6 => return Some(self.push_command(queue, Command::Marker, vec![earlier], false)),
            7 => {
                self.require_flush(earlier);
                let relay = self.push(Action::CreateUserEvent);
                let implied = self.records[earlier].implied.clone();
                self.records[relay].implied.union_with(&implied);
                self.add_callback(earlier, CL_COMPLETE, Some(relay));
                return Some(relay);
            }
            _ => return Some(earlier),
        }
        None
    }

    fn wait_for(&mut self, command: StepId) {
        self.follow(command);
        if self.knowledge().completed.contains(command) {
            return;
        }
        let queue = self.program.enqueue(command).unwrap().queue;
        let awaited = self.records[command].implied.clone();
        match self.rng.u32(..8) {
            0 if self.live_queues.contains(&queue) => self.finish(queue),
            1 => {
                self.keep(command);
                self.require_flush(command);
                self.push_wait(Action::Poll(command), &awaited);
            }
            _ => {
                self.keep(command);
                self.push_wait(Action::Wait(command), &awaited);
            }
        }
    }

    /// A step may name an event of another queue, or poll one, only if its command is flushed.
    fn require_flush(&mut self, command: StepId) {
        if let Some(enqueue) = self.program.enqueue(command).filter(|_| !self.records[command].is_flushed) {
            self.flush(enqueue.queue);
        }
    }

    fn mark_flushed(&mut self, queue: QueueId) {
        for command in self.enqueued_in(queue) {
            self.records[command].is_flushed = true;
        }
    }

    fn keep(&mut self, event: StepId) {
        self.follow(event);
        if let Action::Enqueue(enqueue) = &mut self.program.steps[event].action {
            enqueue.event = EventUse::Kept;
        }
    }

    /// Makes the next step wait until the call of `earlier` has returned.
    fn follow(&mut self, earlier: StepId) {
        let knowledge = &mut self.threads[self.thread];
        if !knowledge.returned.contains(earlier) {
            self.after.push(earlier);
            knowledge.returned.union_with(&self.records[earlier].knowledge.returned);
            knowledge.completed.union_with(&self.records[earlier].knowledge.completed);
        }
    }

    fn follow_all(&mut self, steps: Vec<StepId>) {
        steps.into_iter().for_each(|step| self.follow(step));
    }

    fn push_command(&mut self, queue: QueueId, command: Command, waits: Vec<StepId>, blocks: bool) -> StepId {
        for &event in &waits {
            self.keep(event);
            if self.program.enqueue(event).is_some_and(|enqueue| enqueue.queue != queue) {
                self.require_flush(event);
            }
        }
        let waits_for_all = waits.is_empty() && matches!(command, Command::Marker | Command::Barrier);
        let mut implied = self.before(queue, &waits, waits_for_all);
        let event = self.rng.choice([EventUse::NotAskedFor, EventUse::ReleasedAtOnce, EventUse::Kept]).unwrap();
        let action = Action::Enqueue(Enqueue { queue, command, waits, blocks, event });
        let step = if blocks { self.push_wait(action, &implied) } else { self.push(action) };
        implied.insert(step);
        self.records[step].implied = implied;
        step
    }

    /// Appends a step that returns once `awaited` and its own event are complete.
    fn push_wait(&mut self, action: Action, awaited: &BitSet) -> StepId {
        // With several threads, it is not known which commands come first in a shared queue.
        for gate in self.gates.clone() {
            if awaited.contains(gate) || self.program.threads > 1 {
                self.open(gate);
            }
        }
        let completed = &mut self.threads[self.thread].completed;
        completed.union_with(awaited);
        completed.insert(self.records.len());
        let step = self.push(action);
        self.records[step].blocks = true;
        step
    }

    fn push(&mut self, action: Action) -> StepId {
        let step = self.records.len();
        self.threads[self.thread].returned.insert(step);
        self.records.push(Record {
            accesses: access::of_action(&self.program, &action),
            memories: Vec::new(),
            knowledge: self.knowledge().clone(),
            implied: BitSet::from_iter([step]),
            is_flushed: false,
            blocks: false,
        });
        self.program.steps.push(Step { thread: self.thread, after: std::mem::take(&mut self.after), action });
        step
    }
}
