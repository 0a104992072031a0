//! Checks one launch: on the interpreter first, and then on the device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use vulclan_interp::{
    self as interp, CHECK_MEMORY_FACTOR, Examination, FaultKind, Options, Outcome, Restriction, Stored,
};
use vulclan_ir::ElementType;
use vulclan_ir::interface::Input;
use vulclan_ir::launch::Binding;
use vulclan_runner::{CommandOptions, HostMemory};

use super::{Check, Checked, Checker, Snapshot, Verdict};
use crate::command::{Job, Object};
use crate::engine::downcast;
use crate::engine::interp::printed_by;
use crate::footprint::{Footprint, bits_of, runs_of};
use crate::{Command, Comparison, Error, ErrorKind, LaunchReport, Place, Result, host, settings};

/// A check that needs no more memory than this goes ahead without asking the system how much is free.
const ASSUMED_AVAILABLE_BYTES: u64 = 64 << 20;

/// A launch that is being checked.
struct Trial<'a> {
    checker: &'a Checker,
    job: &'a Job,
    kernel: &'a Checked,
    options: CommandOptions,
    started: Instant,
    suppressed_faults: u64,
}

struct Interpreted {
    /// What the interpreter started from. It is kept only if the launch may be saved.
    before: Vec<Snapshot>,
    expected: Vec<interp::Buffer>,
    outcome: Outcome,
}

impl Checker {
    pub(super) fn check(&self, job: &Job, options: CommandOptions) -> Result<LaunchReport> {
        let _span = tracing::info_span!("check", kernel = job.kernel.interface().name).entered();
        let kernel = downcast(&*job.kernel);
        Trial { checker: self, job, kernel, options, started: Instant::now(), suppressed_faults: 0 }.run()
    }
}

impl Trial<'_> {
    fn run(mut self) -> Result<LaunchReport> {
        let time_left = self.checker.watcher.as_ref().map_or(Duration::MAX, |watcher| watcher.time_left());
        if time_left.is_zero() {
            self.report(Verdict::Skipped, &|| self.snapshots());
            return self.on_device_alone();
        }
        let has_been_alone = self.checker.traffic.watch();
        let Interpreted { before, expected, mut outcome } = match self.interpret(time_left) {
            Ok(interpreted) => interpreted,
            Err(error) => {
                self.report(Verdict::GaveUp(&error), &|| self.snapshots());
                return self.fail(error).and_then(|()| self.on_device_alone());
            }
        };
        let footprint = Some(Arc::new(self.footprint(&outcome)));
        let has_faults = !outcome.faults.is_empty();
        self.drop_suppressed(&mut outcome);
        if !outcome.faults.is_empty() || outcome.is_cut_short {
            self.report_faults(&mut outcome, &expected)?;
            return Ok(LaunchReport { footprint, ..self.on_device_alone()? });
        }

        let report = if outcome.diverged.is_some() { self.on_device_alone()? } else { self.on_device_as(&outcome)? };
        let comparison = self.compare(&expected, &outcome, has_been_alone)?;
        let with_result = |(before, after): (&Snapshot, &interp::Buffer)| Snapshot {
            expected: after.bytes.clone(),
            ..before.clone()
        };
        let memory = || Ok(before.iter().zip(&expected).map(with_result).collect());
        let is_excused =
            |watcher: &Arc<dyn super::Watcher>| has_faults || watcher.suppresses_mismatch(self.job.kernel_name());
        if comparison.is_mismatch() && self.checker.watcher.as_ref().is_some_and(is_excused) {
            self.suppressed_faults += u64::from(!has_faults);
            self.report(Verdict::Suppressed, &memory);
            return Ok(LaunchReport { footprint, ..report });
        }
        self.report(Verdict::Compared(&comparison), &memory);
        if comparison.is_mismatch() {
            self.fail(Error::new(ErrorKind::Mismatch, &comparison))?;
        }
        Ok(LaunchReport { comparison: Some(comparison), footprint, ..report })
    }

    fn objects(&self) -> impl Iterator<Item = &Object> {
        self.job.distinct_objects().map(|(_, object)| object)
    }

    fn content(&self, object: &Object) -> Result<Vec<u8>> {
        let from = object.whole();
        let (memory, bytes) = HostMemory::owning(host::zeroed(from.size().iter().product())?);
        let to = Place::packed_like(memory, &from);
        self.checker.device.run(Command::Copy { from, to }, CommandOptions::default()).map(|_| bytes.take())
    }

    /// Copies the launch's memory. This must be called before the device runs the launch.
    fn snapshots(&self) -> Result<Vec<Snapshot>> {
        self.objects().map(|object| Ok(snapshot(object, self.content(object)?))).collect()
    }

    fn require_memory(&self) -> Result<()> {
        let bytes: u64 = self.objects().map(|object| object.whole().size().iter().product::<usize>() as u64).sum();
        let needed = bytes * CHECK_MEMORY_FACTOR;
        let (limit, source) = match settings::check_memory()? {
            Some(limit) => (limit, "VULCLAN_CHECK_MEMORY allows"),
            None if needed <= ASSUMED_AVAILABLE_BYTES => return Ok(()),
            None => (host::available_memory(), "the system has"),
        };
        if needed <= limit {
            return Ok(());
        }
        let problem =
            format!("checking it may take {} MiB of memory, and {source} {}", needed.div_ceil(1 << 20), limit >> 20);
        Err(Error::new(ErrorKind::Limit, problem))
    }

    fn interpret(&self, time_left: Duration) -> Result<Interpreted> {
        let job = self.job;
        let reference = self.kernel.reference()?;
        self.require_memory()?;
        // The sanitizer does not follow pixels.
        let is_image =
            |binding: &Option<usize>| binding.is_some_and(|index| matches!(job.bindings[index], Binding::Image(..)));
        job.objects.iter().filter(|(binding, _)| is_image(binding)).for_each(|(_, image)| image.reach().note_written());

        let copy = |object: &Object| Ok(interp::Buffer { address: object.address(), bytes: self.content(object)? });
        let mut copies = self.objects().map(copy).collect::<Result<Vec<_>>>()?;
        let keeps_case = self.checker.watcher.as_ref().is_some_and(|watcher| watcher.keeps_cases());
        let kept = self.objects().zip(&copies).filter(|_| keeps_case);
        let before = kept.map(|(object, copy)| snapshot(object, copy.bytes.clone())).collect();
        let unwritten =
            |(object, copy): (&Object, &interp::Buffer)| bits_of(&object.allocation().unwritten(), copy.bytes.len());
        let on_progress =
            |done| self.checker.watcher.iter().for_each(|watcher| watcher.progress(&job.described(), job.number, done));
        let examination = Examination {
            restrictions: &job.restrictions,
            unwritten: self.objects().zip(&copies).map(unwritten).collect(),
            counts_lines: false,
            on_progress: Some(&on_progress),
        };
        let timeout = job.interpreter.timeout.unwrap_or(Duration::MAX).min(time_left);
        let options = Options { take_notes: true, timeout: Some(timeout), ..job.interpreter };
        match reference.examine(job, &mut copies, options, examination) {
            Err(interp::Error::Timeout(_)) if timeout == time_left => {
                Err(Error::new(ErrorKind::Timeout, "the budget of time for checking ran out"))
            }
            outcome => Ok(Interpreted { before, expected: copies, outcome: outcome.map_err(Error::interp)? }),
        }
    }

    fn footprint(&self, outcome: &Outcome) -> Footprint {
        let mut footprint = Footprint::default();
        for ((binding, object), used) in self.job.distinct_objects().zip(&outcome.uses) {
            let Some((label, _)) = describe(self.job, *binding, object.address()) else { continue };
            for (bytes, writes) in [(&used.read, false), (&used.written, true)] {
                footprint.add(object.allocation(), bytes.iter().flat_map(runs_of), writes, Some(&label));
            }
        }
        footprint
    }

    fn drop_suppressed(&mut self, outcome: &mut Outcome) {
        let Some(watcher) = &self.checker.watcher else { return };
        let name = &self.job.kernel.interface().name;
        let suppressed = outcome.faults.extract_if(.., |fault| watcher.suppresses(&self.kernel.program, name, fault));
        self.suppressed_faults = suppressed.map(|fault| fault.count).sum();
    }

    fn report_faults(&self, outcome: &mut Outcome, copies: &[interp::Buffer]) -> Result<()> {
        if outcome.faults.is_empty() {
            self.report(Verdict::Suppressed, &|| self.snapshots());
            return Ok(());
        }
        // A work-item that fails an assertion stops, which is a trap to the interpreter.
        let printed = printed_by(self.job, copies);
        let trap = outcome.faults.iter_mut().find(|fault| fault.kind == FaultKind::Trap);
        if let Some((trap, failure)) = trap.zip(printed.failure.as_ref()) {
            let known_part = if trap.item.trace.0.is_empty() { "at line " } else { "fails the assertion" };
            trap.problem = failure[failure.find(known_part).unwrap_or(0)..].to_owned();
        }
        self.report(Verdict::Faulty { faults: &outcome.faults, printed: &printed.text }, &|| self.snapshots());
        let faults: Vec<String> = outcome.faults.iter().map(ToString::to_string).collect();
        self.fail(Error::new(ErrorKind::KernelFault, faults.join("\n")))
    }

    fn report(&self, verdict: Verdict, memory: &dyn Fn() -> Result<Vec<Snapshot>>) {
        let Some(watcher) = &self.checker.watcher else { return };
        watcher.report(&Check {
            verdict,
            program: &self.kernel.program,
            launch: self.job.described(),
            number: self.job.number,
            suppressed_faults: self.suppressed_faults,
            elapsed: self.started.elapsed(),
            restrictions: &self.job.restrictions,
            memory,
        });
    }

    fn fail(&self, error: Error) -> Result<()> {
        let goes_on = self.checker.watcher.as_ref().is_some_and(|watcher| watcher.lets_launches_go_on());
        if goes_on { Ok(()) } else { Err(error) }
    }

    fn launch(&self) -> Command {
        Command::Launch(Job { kernel: self.kernel.kernel.clone(), ..self.job.clone() })
    }

    /// Runs the launch when the interpreter cannot say which bytes it writes. All that it may write count as written.
    fn on_device_alone(&self) -> Result<LaunchReport> {
        let launch = self.launch();
        launch.note_written_bytes();
        self.checker.device.run(launch, self.options)
    }

    fn on_device_as(&self, outcome: &Outcome) -> Result<LaunchReport> {
        if outcome.uses.is_empty() {
            return self.on_device_alone();
        }
        for (object, used) in self.objects().zip(&outcome.uses) {
            used.unwritten.iter().for_each(|bytes| object.allocation().set_unwritten(runs_of(bytes)));
        }
        self.checker.device.run(self.launch(), self.options)
    }

    fn compare(
        &self,
        expected: &[interp::Buffer],
        outcome: &Outcome,
        has_been_alone: impl Fn() -> bool,
    ) -> Result<Comparison> {
        let mut comparison = Comparison::new(self.checker.tolerance, outcome);
        for (((binding, object), expected), notes) in self.job.distinct_objects().zip(expected).zip(&outcome.notes) {
            let Some((label, declared)) = describe(self.job, *binding, object.address()) else { continue };
            let mut actual = self.content(object)?;
            // Bytes that the kernel left alone are compared too, unless another queue or the host may have written them.
            if actual != expected.bytes && (!has_been_alone() || binding.is_none() || self.is_mapped(expected)) {
                let untouched = (0..actual.len()).filter(|&offset| notes.at(offset).stored == Stored::Nothing);
                untouched.for_each(|offset| actual[offset] = expected.bytes[offset]);
            }
            comparison.add_buffer(&label, declared, &actual, &expected.bytes, notes);
        }
        Ok(comparison)
    }

    fn is_mapped(&self, buffer: &interp::Buffer) -> bool {
        let addresses = buffer.address..buffer.address + buffer.bytes.len() as u64;
        let mut mapped =
            self.job.restrictions.iter().filter(|(_, restriction)| *restriction == Restriction::MappedForWriting);
        mapped.any(|(range, _)| addresses.contains(&range.start))
    }
}

fn snapshot(object: &Object, before: Vec<u8>) -> Snapshot {
    Snapshot { address: object.address(), before, expected: Vec::new(), unwritten: object.allocation().unwritten() }
}

/// The name and the type of an object's elements, unless it is not to be compared.
fn describe(job: &Job, binding: Option<usize>, start: u64) -> Option<(String, Option<ElementType>)> {
    let Some(index) = binding else { return Some(("shared virtual memory".into(), None)) };
    match (job.kernel.interface().arguments.get(index), &job.bindings[index]) {
        (Some(argument), binding) => {
            let declared = match binding {
                Binding::Image(_, layout) => Some(layout.format.element()),
                _ => argument.element_type.as_deref().and_then(ElementType::named),
            };
            let is_part =
                matches!(*binding, Binding::Address(address) | Binding::Image(address, _) if address != start);
            Some((
                format!("{}argument {index}, {}", if is_part { "the whole buffer of " } else { "" }, argument.name),
                declared,
            ))
        }
        // Work-items may print in any order, so their output is not compared.
        (None, Binding::Hidden(Input::Printf, _)) => None,
        (None, _) => Some(("the program's variables".into(), None)),
    }
}
