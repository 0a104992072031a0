//! The ways to run a kernel.

mod bare;
mod glsl;
mod library;
mod opencl;

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::kit::Kit;
use crate::workloads::Task;
pub use glsl::Glsl;
pub use library::Library;

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// vulclan's library, on the device that the environment selects.
    Library,
    Glsl,
    /// The first platform that the OpenCL loader finds.
    OpenCl,
    /// A command buffer that is recorded once.
    BareVulkan,
}

impl Kind {
    pub fn open(self) -> Result<Box<dyn Engine>> {
        Ok(match self {
            Kind::Library => Box::new(Library::open(vulclan_runtime::Device::open()?)),
            Kind::Glsl => Box::new(Glsl::open()?),
            Kind::OpenCl => Box::new(opencl::OpenCl::open()?),
            Kind::BareVulkan => Box::new(bare::Bare::open()?),
        })
    }
}

pub trait Engine {
    /// The driver and its version.
    fn driver(&self) -> String;
    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>>;

    /// Builds the kernel as far as the driver would before a launch, and gives how long that took.
    fn build(&self, _: &Task) -> Result<Duration> {
        anyhow::bail!("it builds no OpenCL C")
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
