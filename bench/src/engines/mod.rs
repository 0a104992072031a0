//! The ways to run a kernel.

mod bare;
pub mod cuda;
pub mod glsl;
pub mod library;
pub mod opencl;

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::devices::Identity;
use crate::kit::Kit;
use crate::workloads::{Task, Workload};
pub use glsl::Glsl;
pub use library::Library;
use opencl::host::{Host, Operation};

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// vulclan's library, on the device that the environment selects.
    Library,
    /// The same, on the kernels' HIP versions.
    Hip,
    Glsl,
    OpenCl(opencl::Setup),
    /// With the device's ordinal.
    Cuda(usize),
    /// A command buffer that is recorded once.
    BareVulkan,
}

impl Kind {
    pub fn open(self) -> Result<Box<dyn Engine>> {
        Ok(match self {
            Kind::Library => Box::new(Library::open(vulclan_runtime::Device::open()?)),
            Kind::Hip => Box::new(Library::for_hip(vulclan_runtime::Device::open()?)),
            Kind::Glsl => Box::new(Glsl::open()?),
            Kind::OpenCl(setup) => Box::new(opencl::OpenCl::open(setup)?),
            Kind::Cuda(ordinal) => Box::new(cuda::Cuda::open(ordinal)?),
            Kind::BareVulkan => Box::new(bare::Bare::open()?),
        })
    }

    /// The devices that it could open.
    pub fn devices(self) -> Result<Vec<Identity>> {
        match self {
            Kind::Library | Kind::Hip | Kind::Glsl | Kind::BareVulkan => Ok(vec![bare::chosen_identity()?]),
            Kind::OpenCl(_) => opencl::devices(),
            Kind::Cuda(_) => cuda::devices(),
        }
    }

    /// `device` is an index into [`Kind::devices`].
    pub fn on_device(self, device: usize) -> Kind {
        match self {
            Kind::Library | Kind::Hip | Kind::Glsl | Kind::BareVulkan => self,
            Kind::OpenCl(setup) => Kind::OpenCl(opencl::Setup { device, ..setup }),
            Kind::Cuda(_) => Kind::Cuda(device),
        }
    }

    /// Times kernels by the device's timestamps. The other engines do so on a GPU unasked.
    pub fn profiling(self) -> Kind {
        match self {
            Kind::OpenCl(setup) => Kind::OpenCl(opencl::Setup { profiles: true, ..setup }),
            _ => self,
        }
    }
}

pub trait Engine {
    /// The driver and its version.
    fn driver(&self) -> String;
    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>>;

    /// What the device lacks to run the kernel, if anything.
    fn lacking(&self, _: &Workload) -> Option<String> {
        None
    }

    /// Builds the kernel as far as the driver would before a launch, and gives how long that took.
    fn build(&self, _: &Task) -> Result<Duration> {
        anyhow::bail!("it builds no OpenCL C")
    }

    fn host(&self, _: Operation, _: &Kit) -> Result<Host<'_>> {
        anyhow::bail!("it is not an OpenCL driver")
    }
}

/// A kernel with its arguments.
pub trait Loaded {
    /// The time from launching to having waited, or on a GPU between its own timestamps.
    fn launch(&mut self) -> Result<Duration>;
    /// Launches with `output` in the output buffer, and reads that back.
    fn launch_on(&mut self, output: &mut [u32]) -> Result<()>;

    fn check(&mut self, task: &Task) -> Result<()> {
        let mut output = task.blank();
        self.launch_on(&mut output)?;
        task.check(&output)
    }
}
