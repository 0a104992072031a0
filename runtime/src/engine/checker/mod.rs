//! An engine that runs launches on the interpreter and on a device, and compares the buffers.

mod launch;
mod stream;
mod traffic;
mod watcher;

use std::sync::{Arc, OnceLock};

use vulclan_ir::Assumptions;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::KernelInterface;
use vulclan_runner::{self as runner, CommandOptions};

use self::stream::CheckedStream;
use self::traffic::Traffic;
pub use self::watcher::{Check, Snapshot, Verdict, Watcher};
use super::interp::Reference;
use super::{Engine, Observed, Stream};
use crate::allocation::Storage;
use crate::command::Job;
use crate::compiled::Compiled;
use crate::{Command, LaunchReport, Program, Properties, Result, Target, Tolerance};

pub struct Checker {
    device: Arc<dyn Engine>,
    tolerance: Tolerance,
    /// Without a watcher, whatever the check finds becomes the launch's error.
    watcher: Option<Arc<dyn Watcher>>,
    traffic: Traffic,
}

impl Checker {
    pub fn new(device: Arc<dyn Engine>, tolerance: Tolerance, watcher: Option<Arc<dyn Watcher>>) -> Checker {
        Checker { device, tolerance, watcher, traffic: Traffic::default() }
    }
}

struct Checked {
    program: Program,
    kernel: Arc<dyn Compiled>,
    /// The kernel in the interpreter. It is made on first use, so that a kernel which is never checked costs nothing.
    reference: OnceLock<Result<Reference>>,
}

impl Checked {
    fn reference(&self) -> Result<&Reference> {
        let reference = self.reference.get_or_init(|| Reference::new(&self.program, &self.interface().name));
        reference.as_ref().map_err(Clone::clone)
    }
}

impl Compiled for Checked {
    fn interface(&self) -> &KernelInterface {
        self.kernel.interface()
    }

    /// The compiler may have dropped a `printf` that the interpreter still has.
    fn prints(&self) -> bool {
        self.reference().map_or(self.kernel.prints(), Reference::prints)
    }

    fn unchecked(&self) -> Option<&Arc<dyn Compiled>> {
        Some(&self.kernel)
    }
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
        let kernel = self.device.compile(program, kernel, target, assumptions)?;
        Ok(Arc::new(Checked { program: program.clone(), kernel, reference: OnceLock::new() }))
    }

    /// A checked launch is not prepared: if the interpreter finds a fault, the driver may never need to compile it.
    fn prepare(&self, job: &Job) {
        if !job.is_checked() {
            self.device.prepare(job);
        }
    }

    fn stream(self: Arc<Self>) -> Box<dyn Stream> {
        Box::new(CheckedStream::new(self))
    }

    fn run(&self, command: Command, options: CommandOptions) -> Result<LaunchReport> {
        self.traffic.note_beginning();
        let outcome = match command {
            Command::Launch(job) if job.is_checked() => self.check(&job, options),
            other => {
                other.note_written_bytes();
                self.device.run(other, options)
            }
        };
        self.traffic.note_ends(1);
        outcome
    }
}
