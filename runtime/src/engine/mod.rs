//! The one interface behind [`crate::Device`], which Vulkan, the interpreter and the checker implement.

mod checker;
mod interp;
mod probe;
mod vulkan;

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::image::{ImageLayout, Region};
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_runner::{CopyRange, DeviceKind, DeviceLimits};

pub use checker::{Checker, Finding, OnFinding, Snapshot};
pub use interp::Interp;
pub use vulkan::Vulkan;

use crate::{Buffer, Image, ImageFormat, LaunchReport, Program, Result, Target};

/// What is known of a device, besides its target.
#[derive(Clone, Debug)]
pub struct Properties {
    pub name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub vendor_id: u32,
    pub limits: DeviceLimits,
    pub image_formats: Vec<ImageFormat>,
    /// For singles and for doubles.
    pub keeps_denormals: [bool; 2],
    /// The step of the times of launches.
    pub timer_resolution: Duration,
    /// Whether the host finds a buffer at the address at which kernels do.
    pub shares_addresses: bool,
}

pub trait Engine: Send + Sync {
    /// The same for engines that can use each other's memory.
    fn id(&self) -> usize;
    fn properties(&self) -> &Properties;
    fn target(&self) -> &Target;
    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>>;
    /// Gives nothing if the engine keeps pixels in buffers.
    fn texture(&self, layout: ImageLayout) -> Result<Option<Arc<dyn Texture>>>;
    fn compile(&self, program: &Program, kernel: &str, target: &Target, buffer_align: u32)
    -> Result<Arc<dyn Compiled>>;
    /// The jobs' kernels are this engine's.
    fn run(&self, jobs: &[Job], profile: bool) -> Vec<Result<LaunchReport>>;
}

/// Callers keep their ranges inside the memory, and pass other memory of the same engine.
pub trait Memory: Any + Send + Sync {
    fn address(&self) -> u64;
    fn size(&self) -> usize;
    fn host_pointer(&self) -> Option<NonNull<u8>>;
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()>;
    fn copy_to(&self, target: &dyn Memory, ranges: &[CopyRange]) -> Result<()>;
}

/// Pixels in a layout of the device's own. `packed` holds exactly those of the region.
pub trait Texture: Any + Send + Sync {
    fn copy_to(&self, region: Region, packed: &dyn Memory) -> Result<()>;
    fn copy_from(&self, region: Region, packed: &dyn Memory) -> Result<()>;
}

pub trait Compiled: Any + Send + Sync {
    fn interface(&self) -> &KernelInterface;
    fn prints(&self) -> bool;
}

/// Something that an engine made, as its own type.
fn own<T: Any>(made: &dyn Any) -> &T {
    made.downcast_ref().expect("an engine is only given what it made")
}

/// Memory that a launch may touch.
#[derive(Clone)]
pub enum Object {
    /// A whole allocation.
    Buffer(Buffer),
    /// With the address at which the interpreter is to find its pixels.
    Texture(u64, Image),
}

impl Object {
    /// Far from any buffer, and from the textures of other arguments.
    pub fn texture_address(argument: usize) -> u64 {
        (1 << 59) + ((argument as u64) << 40)
    }

    fn address(&self) -> u64 {
        match self {
            Object::Buffer(buffer) => buffer.address(),
            Object::Texture(address, _) => *address,
        }
    }

    fn to_vec(&self) -> Result<Vec<u8>> {
        match self {
            Object::Buffer(buffer) => buffer.to_vec(),
            Object::Texture(_, image) => image.to_vec(),
        }
    }
}

/// A launch that has been checked against the kernel and the device.
#[derive(Clone)]
pub struct Job {
    pub kernel: Arc<dyn Compiled>,
    pub range: NdRange,
    pub bindings: Vec<Binding>,
    /// Each with the binding that points into it, if any does.
    pub objects: Vec<(Option<usize>, Object)>,
    pub timeout: Option<Duration>,
    /// How the interpreter stands in for the device.
    pub interpreter: vulclan_interp::Options,
}

impl Job {
    /// Each object once, with its first binding.
    fn distinct_objects(&self) -> impl Iterator<Item = &(Option<usize>, Object)> {
        let mut seen = std::collections::HashSet::new();
        self.objects.iter().filter(move |(_, object)| seen.insert(object.address()))
    }
}

/// Runs jobs one by one. Those after a failure share its error, and do not run.
fn until_failure(jobs: &[Job], run: impl Fn(&Job) -> Result<LaunchReport>) -> Vec<Result<LaunchReport>> {
    let mut reports = Vec::new();
    for job in jobs {
        reports.push(if let Some(Err(error)) = reports.last() { Err(crate::Error::clone(error)) } else { run(job) });
    }
    reports
}
