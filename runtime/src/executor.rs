//! Runs commands in order on any engine. It keeps spoiled data from being read, and gathers what kernels print.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::interface::Input;
use vulclan_ir::printf;
use vulclan_runner::{CommandOptions, HostMemory, Reclaim, trim};

use crate::command::{Job, Uses};
use crate::compiled::Compiled;
use crate::engine::{Engine, Stream};
use crate::{Buffer, Command, Error, LaunchReport, Place, Result, host};

pub(crate) struct Executor {
    engine: Arc<dyn Engine>,
    stream: Box<dyn Stream>,
    entries: VecDeque<Entry>,
    /// The one buffer that all printing launches use in turn.
    printf_buffer: Option<Buffer>,
}

/// A command that is in the stream.
struct Entry {
    uses: Uses,
    kernel: Option<Arc<dyn Compiled>>,
    /// Receives a launch's output. A launch that prints becomes three commands: one clears the buffer, one is the
    /// launch, and one reads the buffer back.
    printed: Option<Reclaim<u8>>,
    /// The failure of a command ahead of it.
    inherited: Option<Error>,
    outcomes: smallvec::SmallVec<[Result<LaunchReport>; 1]>,
}

/// A command that has ended, and still holds its memory.
pub(crate) struct Ended {
    pub outcome: Result<LaunchReport>,
    pub uses: Uses,
}

/// A command that could not be started. Its uses are handed back so that the caller can spoil them.
pub(crate) struct Refused {
    pub error: Error,
    pub uses: Uses,
}

/// Makes what a command may write unreadable, until something else overwrites it.
pub(crate) fn spoil(uses: &Uses, cause: &Error) {
    uses.iter().filter(|used| used.access.writes).for_each(|used| used.allocation.spoil(used.rect, cause));
}

impl Executor {
    pub fn new(engine: &Arc<dyn Engine>) -> Executor {
        Executor {
            engine: engine.clone(),
            stream: engine.clone().stream(),
            entries: VecDeque::new(),
            printf_buffer: None,
        }
    }

    /// Starts a command, whose memory is `uses`. If this fails, nothing has been done.
    pub fn push(
        &mut self,
        command: Command,
        uses: Uses,
        options: CommandOptions,
    ) -> std::result::Result<(), Box<Refused>> {
        let kernel = if let Command::Launch(job) = &command { Some(job.kernel.clone()) } else { None };
        let inputs = uses
            .iter()
            .filter(|used| used.access.reads)
            .try_for_each(|used| used.allocation.require_unspoiled(used.rect));
        let pushed = inputs.and_then(|()| match command {
            Command::Launch(job) if job.kernel.prints() => self.push_printing(job, options).map(Some),
            command => {
                self.stream.push(command, options);
                Ok(None)
            }
        });
        match pushed {
            Ok(printed) => {
                // If the command fails later, these bytes are spoiled again, as are the results of commands that have
                // read them.
                uses.iter().filter(|used| used.overwrites).for_each(|used| used.allocation.note_overwrite(used.rect));
                self.entries.push_back(Entry { uses, kernel, printed, inherited: None, outcomes: Default::default() });
                Ok(())
            }
            Err(error) => Err(Box::new(Refused { error: named(error, &kernel), uses })),
        }
    }

    /// Keeps a place in the order for a command that does not run.
    pub fn push_marker(&mut self) {
        _ = self.push(Command::Marker, Uses::new(), CommandOptions::default());
    }

    fn push_printing(&mut self, mut job: Job, options: CommandOptions) -> Result<Reclaim<u8>> {
        let (size, first_slot) = printf::buffer_for(&job.range);
        let buffer = match &self.printf_buffer {
            Some(buffer) if buffer.size() == size => buffer,
            _ => self.printf_buffer.insert(Buffer::on(&self.engine, size)?),
        };
        let (memory, printed) = HostMemory::owning(host::zeroed(size)?);
        job.add_hidden(Input::Printf, buffer);
        self.stream
            .push(Command::Fill { pattern: first_slot.into(), to: Place::whole(buffer) }, CommandOptions::default());
        self.stream.push(Command::Launch(job), options);
        self.stream.push(Command::Copy { from: Place::whole(buffer), to: Place::all_of(memory) }, options);
        Ok(printed)
    }

    pub fn is_idle(&self) -> bool {
        self.entries.is_empty()
    }

    /// How many commands the engine has not begun with.
    pub fn backlog(&self) -> usize {
        self.stream.backlog()
    }

    /// Makes some progress, and waits for `patience` at most. The commands end in order. When one fails, all that are
    /// behind it fail with it.
    pub fn advance(&mut self, patience: Duration) -> Vec<Ended> {
        self.stream.advance(patience);
        let mut ended = Vec::new();
        while let Some(outcome) = self.stream.pop() {
            self.entries[0].outcomes.push(outcome);
            let is_whole = |entry: &mut Entry| entry.outcomes.len() == if entry.printed.is_some() { 3 } else { 1 };
            let Some(end) = self.entries.pop_front_if(is_whole).map(Entry::end) else { continue };
            // A failed assertion shows only in a launch's output, so the stream has not failed the later commands
            // itself.
            if let Err(error) = &end.outcome {
                self.entries.iter_mut().for_each(|behind| _ = behind.inherited.get_or_insert_with(|| error.clone()));
            }
            ended.push(end);
        }
        trim(&mut self.entries);
        ended
    }

    /// Ends every command with an error, after a panic has left the stream in an unknown state.
    pub fn abort(&mut self, error: &Error) -> Vec<Ended> {
        self.stream = self.engine.clone().stream();
        self.entries.drain(..).map(|entry| Ended { outcome: Err(error.clone()), uses: entry.uses }).collect()
    }
}

fn named(error: Error, kernel: &Option<Arc<dyn Compiled>>) -> Error {
    match kernel {
        Some(kernel) => error.in_kernel(&kernel.interface().name),
        None => error,
    }
}

impl Entry {
    fn end(self) -> Ended {
        let reports: Result<smallvec::SmallVec<[LaunchReport; 1]>> = self.outcomes.into_iter().collect();
        let outcome = reports.and_then(|mut reports| {
            let report = reports.swap_remove(reports.len() / 2);
            let rendered = self.printed.map(|printed| printf::render(&printed.take())).unwrap_or_default();
            match rendered.failure {
                Some(failure) => Err(Error::failed_assertion(&failure, &rendered.text)),
                None => Ok(LaunchReport { printed: rendered.text, printed_too_much: rendered.is_cut, ..report }),
            }
        });
        let outcome = outcome.map_err(|error| named(error, &self.kernel));
        Ended { outcome: outcome.and_then(|report| self.inherited.map_or(Ok(report), Err)), uses: self.uses }
    }
}
