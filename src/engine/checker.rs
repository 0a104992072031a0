//! An engine that runs each launch on the interpreter and on a device, and compares the buffers.

use std::sync::Arc;

use vulclan_interp::{Interpreter, Options};
use vulclan_ir::interface::KernelInterface;
use vulclan_runner::DeviceLimits;

use super::{Compiled, Engine, Job, Memory, interp};
use crate::{Comparison, Error, ErrorKind, LaunchReport, Program, Result, Target, Tolerance};

pub struct Checker {
    pub device: Arc<dyn Engine>,
    pub tolerance: Tolerance,
}

struct Checked {
    kernel: Box<dyn Compiled>,
    reference: Interpreter,
    options: Options,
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
            reference: interp::prepare(program, kernel)?,
            options: Options { take_notes: true, timeout: None, subgroup_size: self.limits().subgroup_size },
            tolerance: self.tolerance,
        }))
    }
}

impl Compiled for Checked {
    fn interface(&self) -> &KernelInterface {
        self.kernel.interface()
    }

    fn launch(&self, job: &Job) -> Result<LaunchReport> {
        let (expected, outcome) = interp::run_on_copies(&self.reference, job, self.options)?;
        let report = self.kernel.launch(job)?;
        let mut comparison = Comparison::new(self.tolerance, outcome.diverged);
        for (((index, buffer), expected), notes) in job.buffers.iter().zip(expected).zip(&outcome.notes) {
            comparison.add_buffer(
                *index,
                &self.interface().arguments[*index],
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
