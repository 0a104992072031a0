//! An engine that runs each launch on the interpreter and on a device, and compares the buffers.

use std::sync::Arc;

use vulclan_ir::ElementType;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::Binding;
use vulclan_runner::DeviceLimits;

use super::interp::Reference;
use super::{Compiled, Engine, Job, Memory};
use crate::{Comparison, Error, ErrorKind, LaunchReport, Program, Result, Target, Tolerance};

pub struct Checker {
    pub device: Arc<dyn Engine>,
    pub tolerance: Tolerance,
}

struct Checked {
    kernel: Box<dyn Compiled>,
    reference: Reference,
    tolerance: Tolerance,
}

impl Engine for Checker {
    fn id(&self) -> usize {
        self.device.id()
    }

    fn name(&self) -> &str {
        self.device.name()
    }

    fn target(&self) -> &Target {
        self.device.target()
    }

    fn limits(&self) -> DeviceLimits {
        self.device.limits()
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>> {
        self.device.allocate(size)
    }

    fn compile(&self, program: &Program, kernel: &str, target: &Target) -> Result<Box<dyn Compiled>> {
        Ok(Box::new(Checked {
            kernel: self.device.compile(program, kernel, target)?,
            reference: Reference::new(program, kernel, target, self.limits())?,
            tolerance: self.tolerance,
        }))
    }
}

impl Compiled for Checked {
    fn interface(&self) -> &KernelInterface {
        self.kernel.interface()
    }

    fn prints(&self) -> bool {
        self.reference.prints()
    }

    fn launch(&self, job: &Job) -> Result<LaunchReport> {
        let (expected, outcome) = self.reference.run_on_copies(job, true)?;
        let report = self.kernel.launch(job)?;
        let mut comparison = Comparison::new(self.tolerance, outcome.diverged);
        for (((index, buffer), expected), notes) in job.buffers.iter().zip(expected).zip(&outcome.notes) {
            let (label, declared) = match (self.interface().arguments.get(*index), &job.bindings[*index]) {
                (Some(argument), _) => {
                    (format!("argument {index}, {}", argument.name), argument.element_type.as_deref())
                }
                // Work-items print in any order.
                (None, Binding::Hidden(Input::Printf, _)) => continue,
                (None, _) => ("the program's variables".to_owned(), None),
            };
            comparison.add_buffer(
                &label,
                declared.and_then(ElementType::named),
                &buffer.to_vec()?,
                &expected.bytes,
                notes,
            );
        }
        if comparison.is_mismatch() {
            return Err(Error::new(ErrorKind::Mismatch, comparison));
        }
        Ok(LaunchReport { comparison: Some(comparison), ..report })
    }
}
