//! An engine that runs each launch on the interpreter and on a device, and compares the buffers.

use std::sync::Arc;

use vulclan_interp::{self as interp, Options};
use vulclan_ir::ElementType;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch};

use super::interp::{Reference, copies_of};
use super::{Compiled, Engine, Job, Memory, Properties, Texture, own};
use crate::{Comparison, Error, ErrorKind, LaunchReport, Program, Result, Target, Tolerance};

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

    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>> {
        self.device.allocate(size)
    }

    fn texture(&self, layout: ImageLayout) -> Result<Option<Arc<dyn Texture>>> {
        self.device.texture(layout)
    }

    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        buffer_align: u32,
    ) -> Result<Arc<dyn Compiled>> {
        Ok(Arc::new(Checked {
            program: program.clone(),
            kernel: self.device.compile(program, kernel, target, buffer_align)?,
            reference: Reference::new(program, kernel)?,
        }))
    }

    fn run(&self, jobs: &[Job], profile: bool) -> Vec<Result<LaunchReport>> {
        super::until_failure(jobs, |job| self.check(job, profile))
    }
}

impl Checker {
    fn check(&self, job: &Job, profile: bool) -> Result<LaunchReport> {
        let Checked { program, kernel, reference } = own(&*job.kernel);
        let on_device = || self.device.run(&[Job { kernel: kernel.clone(), ..job.clone() }], profile).remove(0);
        let mut expected = copies_of(job)?;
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
                comparison.add_buffer(&label, declared, &object.to_vec()?, &expected.bytes, notes);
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
