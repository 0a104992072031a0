//! The one interface behind [`crate::Device`], which Vulkan, the interpreter and the checker implement.

mod checker;
mod dry_run;
mod interp;
mod probe;
mod serial;
mod vulkan;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::Assumptions;
use vulclan_ir::image::ImageLayout;
use vulclan_runner::{self as runner, CommandOptions};

pub(crate) use checker::Checker;
pub use checker::{Check, Snapshot, Verdict, Watcher};
pub(crate) use dry_run::DryRun;
pub(crate) use interp::{Interp, InterpreterMemory, count_lines};
pub use probe::Observed;
pub(crate) use vulkan::Vulkan;

use crate::allocation::Storage;
use crate::compiled::Compiled;
use crate::{Command, Job, LaunchReport, Program, Properties, Result, Target};

pub(crate) trait Engine: Send + Sync {
    /// Two engines have the same ID if they can use each other's memory.
    fn id(&self) -> usize;
    fn properties(&self) -> &Properties;
    fn observed(&self) -> Observed;
    fn target(&self) -> &Target;
    /// The device that the memory is on, unless it is the interpreter's.
    fn vulkan(&self) -> Option<&Arc<runner::Device>>;
    fn allocate(&self, size: usize, alignment: usize) -> Result<Storage>;
    /// Makes a texture that holds zeros. Returns `None` if the engine keeps pixels in buffers.
    fn texture(&self, layout: ImageLayout) -> Result<Option<Storage>>;
    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        assumptions: Assumptions,
    ) -> Result<Arc<dyn Compiled>>;
    fn runs_kernels(&self) -> bool {
        true
    }
    /// Starts on what a launch will need, so that it is ready when the launch's turn comes.
    fn prepare(&self, job: &Job);
    /// Opens a stream, which accepts only kernels that this engine compiled.
    fn stream(self: Arc<Self>) -> Box<dyn Stream>;
    /// Runs one command and waits for it. It is not ordered against the commands of any stream.
    fn run(&self, command: Command, options: CommandOptions) -> Result<LaunchReport>;
}

/// Runs commands as if in order, as [`runner::Stream`] describes.
pub(crate) trait Stream: Send {
    fn push(&mut self, command: Command, options: CommandOptions);
    fn backlog(&self) -> usize;
    fn advance(&mut self, patience: Duration);
    fn pop(&mut self) -> Option<Result<LaunchReport>>;
}

/// A kernel that an engine made, as its own type.
fn downcast<T: Any>(made: &dyn Any) -> &T {
    made.downcast_ref().expect("an engine is only given what it made")
}
