//! The one interface behind [`crate::Device`], which Vulkan, the interpreter and the checker implement.

mod checker;
mod fma_probe;
mod interp;
mod vulkan;

use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_runner::DeviceLimits;

pub use checker::Checker;
pub use interp::Interp;
pub use vulkan::Vulkan;

use crate::{Buffer, LaunchReport, Program, Result, Target};

pub trait Engine: Send + Sync {
    /// The same for engines that can use each other's memory.
    fn id(&self) -> usize;
    fn name(&self) -> &str;
    fn target(&self) -> &Target;
    fn limits(&self) -> DeviceLimits;
    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>>;
    fn compile(&self, program: &Program, kernel: &str, target: &Target) -> Result<Box<dyn Compiled>>;
}

/// Callers keep their ranges inside the memory.
pub trait Memory: Send + Sync {
    fn address(&self) -> u64;
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()>;
}

pub trait Compiled: Send + Sync {
    fn interface(&self) -> &KernelInterface;
    fn prints(&self) -> bool;
    fn launch(&self, job: &Job) -> Result<LaunchReport>;
}

/// A launch that has been checked against the kernel and the device.
pub struct Job {
    pub range: NdRange,
    pub bindings: Vec<Binding>,
    /// Each buffer once, with the first binding that points to it.
    pub buffers: Vec<(usize, Buffer)>,
    pub timeout: Option<Duration>,
}
