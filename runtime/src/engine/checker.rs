//! An engine that runs each launch on the interpreter and on a device, and compares the buffers.

use std::sync::Arc;

use vulclan_interp::{self as interp, Options};
use vulclan_ir::Assumptions;
use vulclan_ir::ElementType;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_runner::{self as runner, CommandOptions, HostMemory};

use super::interp::Reference;
use super::serial::Serial;
use super::{Compiled, Engine, Job, Object, Observed, Stream, own};
use crate::allocation::Storage;
use crate::{Command, Comparison, Error, ErrorKind, LaunchReport, Place, Program, Properties, Result, Target};
use crate::{Tolerance, host};

pub struct Checker {
    pub device: Arc<dyn Engine>,
    pub tolerance: Tolerance,
    pub on_finding: OnFinding,
}

/// What follows a mismatch, or a launch that the interpreter cannot finish.
#[derive(Clone, Copy, Debug)]
pub enum OnFinding {
    Fail,
    /// The device runs the launch all the same, and its result stands.
    Report(fn(&Finding)),
}

/// What went wrong in a launch, with all that is needed to run it again.
#[derive(Debug)]
pub struct Finding<'a> {
    pub error: Error,
    pub program: &'a Program,
    pub launch: Launch<'a>,
    pub memory: Vec<Snapshot>,
    /// The largest distance among the floats that were within their tolerance.
    pub tolerated_ulp: u64,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub address: u64,
    pub before: Vec<u8>,
    /// By the interpreter. It is the same as `before` if that did not finish.
    pub expected: Vec<u8>,
}

struct Checked {
    program: Program,
    kernel: Arc<dyn Compiled>,
    reference: Reference,
}

impl Engine for Checker {
    fn id(&self) -> usize {
        self.device.id()
    }

    fn properties(&self) -> &Properties {
        self.device.properties()
    }

    fn target(&self) -> &Target {
        self.device.target()
    }

    fn observed(&self) -> Observed {
        self.device.observed()
    }

    fn vulkan(&self) -> Option<&Arc<runner::Device>> {
        self.device.vulkan()
    }

    fn allocate(&self, size: usize, alignment: usize) -> Result<Storage> {
        self.device.allocate(size, alignment)
    }

    fn texture(&self, layout: ImageLayout) -> Result<Option<Storage>> {
        self.device.texture(layout)
    }

    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        assumptions: Assumptions,
    ) -> Result<Arc<dyn Compiled>> {
        Ok(Arc::new(Checked {
            program: program.clone(),
            kernel: self.device.compile(program, kernel, target, assumptions)?,
            reference: Reference::new(program, kernel)?,
        }))
    }

    /// A kernel that the interpreter faults is never compiled by the driver.
    fn prepare(&self, _: &Job) {}

    fn stream(self: Arc<Self>) -> Box<dyn Stream> {
        Serial::boxed(self)
    }

    fn run(&self, command: Command, options: CommandOptions) -> Result<LaunchReport> {
        match command {
            Command::Launch(job) => self.check(&job, options),
            other => self.device.run(other, options),
        }
    }
}

impl Checker {
    fn content(&self, object: &Object) -> Result<Vec<u8>> {
        let from = object.whole();
        let (memory, bytes) = HostMemory::owning(host::zeroed(from.size().iter().product())?);
        let to = Place::packed_like(memory, &from);
        self.device.run(Command::Copy { from, to }, CommandOptions::default()).map(|_| bytes.take())
    }

    fn check(&self, job: &Job, options: CommandOptions) -> Result<LaunchReport> {
        let _span = tracing::info_span!("check", kernel = job.kernel.interface().name).entered();
        let Checked { program, kernel, reference } = own(&*job.kernel);
        let on_device = || self.device.run(Command::Launch(Job { kernel: kernel.clone(), ..job.clone() }), options);
        let copy =
            |(_, object): &(_, Object)| Ok(interp::Buffer { address: object.address(), bytes: self.content(object)? });
        let mut expected = job.distinct_objects().map(copy).collect::<Result<Vec<_>>>()?;
        let before = if let OnFinding::Report(_) = self.on_finding { expected.clone() } else { Vec::new() };
        let found = |error: Error, expected: Vec<interp::Buffer>, tolerated_ulp| {
            let OnFinding::Report(report) = self.on_finding else { return Err(error) };
            let snapshot = |(before, expected): (interp::Buffer, interp::Buffer)| Snapshot {
                address: before.address,
                before: before.bytes,
                expected: expected.bytes,
            };
            let launch = Launch { interface: kernel.interface(), range: job.range, bindings: &job.bindings };
            report(&Finding {
                error,
                program,
                launch,
                memory: before.into_iter().zip(expected).map(snapshot).collect(),
                tolerated_ulp,
            });
            Ok(())
        };
        let outcome = match reference.run(job, &mut expected, Options { take_notes: true, ..job.interpreter }) {
            Ok(outcome) => outcome,
            // The report comes first, since such a kernel may crash the driver.
            Err(error) => return found(error, expected, 0).and_then(|()| on_device()),
        };
        let (report, comparison) = (on_device()?, self.compare(job, &expected, &outcome)?);
        if comparison.is_mismatch() {
            found(Error::new(ErrorKind::Mismatch, &comparison), expected, comparison.max_ulp())?;
        }
        Ok(LaunchReport { comparison: Some(comparison), ..report })
    }

    fn compare(&self, job: &Job, expected: &[interp::Buffer], outcome: &interp::Outcome) -> Result<Comparison> {
        let mut comparison = Comparison::new(self.tolerance, outcome);
        for (((binding, object), expected), notes) in job.distinct_objects().zip(expected).zip(&outcome.notes) {
            if let Some((label, declared)) = describe(job, *binding, object.address()) {
                comparison.add_buffer(&label, declared, &self.content(object)?, &expected.bytes, notes);
            }
        }
        Ok(comparison)
    }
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
        // Work-items print in any order.
        (None, Binding::Hidden(Input::Printf, _)) => None,
        (None, _) => Some(("the program's variables".into(), None)),
    }
}

impl Compiled for Checked {
    fn interface(&self) -> &KernelInterface {
        self.kernel.interface()
    }

    fn prints(&self) -> bool {
        self.reference.prints()
    }
}
