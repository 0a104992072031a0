//! An engine that runs each launch on the interpreter and on a device, and compares the buffers.

use std::sync::Arc;

use vulclan_ir::ElementType;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::Binding;

use super::interp::{Reference, copies_of};
use super::{Compiled, Engine, Job, Memory, Properties, Texture, own};
use crate::{Comparison, Error, ErrorKind, LaunchReport, Program, Result, Target, Tolerance};

pub struct Checker {
    pub device: Arc<dyn Engine>,
    pub tolerance: Tolerance,
}

struct Checked {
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

    fn compile(&self, program: &Program, kernel: &str, target: &Target) -> Result<Arc<dyn Compiled>> {
        Ok(Arc::new(Checked {
            kernel: self.device.compile(program, kernel, target)?,
            reference: Reference::new(program, kernel, target, self.properties().limits)?,
        }))
    }

    fn run(&self, jobs: &[Job], profile: bool) -> Vec<Result<LaunchReport>> {
        jobs.iter().map(|job| self.check(job, profile)).collect()
    }
}

impl Checker {
    fn check(&self, job: &Job, profile: bool) -> Result<LaunchReport> {
        let Checked { kernel, reference } = own(&*job.kernel);
        let mut expected = copies_of(job)?;
        let outcome = reference.run(job, &mut expected, true)?;
        let report = self.device.run(&[Job { kernel: kernel.clone(), ..job.clone() }], profile).remove(0)?;
        let mut comparison = Comparison::new(self.tolerance, outcome.diverged);
        for (((binding, object), expected), notes) in job.distinct_objects().zip(expected).zip(&outcome.notes) {
            if let Some((label, declared)) = describe(job, *binding) {
                comparison.add_buffer(&label, declared, &object.to_vec()?, &expected.bytes, notes);
            }
        }
        if comparison.is_mismatch() {
            return Err(Error::new(ErrorKind::Mismatch, comparison));
        }
        Ok(LaunchReport { comparison: Some(comparison), ..report })
    }
}

/// The name and the type of an object's elements, unless it is not to be compared.
fn describe(job: &Job, binding: Option<usize>) -> Option<(String, Option<ElementType>)> {
    let Some(index) = binding else { return Some(("shared virtual memory".into(), None)) };
    match (job.kernel.interface().arguments.get(index), &job.bindings[index]) {
        (Some(argument), binding) => {
            let declared = match binding {
                Binding::Image(_, layout) => Some(layout.format.element()),
                _ => argument.element_type.as_deref().and_then(ElementType::named),
            };
            Some((format!("argument {index}, {}", argument.name), declared))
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
