//! An engine that compiles as a Vulkan device does, and launches nothing. Its memory is the host's, so the device needs
//! none.

use std::sync::Arc;

use vulclan_ir::Assumptions;
use vulclan_ir::image::ImageLayout;
use vulclan_runner::{self as runner, Adapter, CommandOptions, DeviceLimits};

use super::serial::Serial;
use super::{Engine, Interp, Observed, Stream, Vulkan};
use crate::allocation::Storage;
use crate::command::Job;
use crate::compiled::Compiled;
use crate::{Command, Error, ErrorKind, LaunchReport, Program, Properties, Result, Target};

pub struct DryRun {
    device: Vulkan,
    properties: Properties,
}

impl DryRun {
    pub fn open(adapter: &Adapter) -> Result<DryRun> {
        let device = Vulkan::open(&adapter.clone().with_statistics(), false)?;
        let mut properties = device.properties().clone();
        if adapter.is_null_device() {
            let DeviceLimits { allocation_bytes, memory_bytes, .. } = Interp.properties().limits;
            properties.limits = DeviceLimits { allocation_bytes, memory_bytes, ..properties.limits };
        }
        Ok(DryRun { device, properties })
    }
}

impl Engine for DryRun {
    fn id(&self) -> usize {
        Interp.id()
    }

    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn observed(&self) -> Observed {
        self.device.observed()
    }

    fn target(&self) -> &Target {
        self.device.target()
    }

    fn vulkan(&self) -> Option<&Arc<runner::Device>> {
        None
    }

    fn allocate(&self, size: usize, alignment: usize) -> Result<Storage> {
        Interp.allocate(size, alignment)
    }

    fn texture(&self, layout: ImageLayout) -> Result<Option<Storage>> {
        Interp.texture(layout)
    }

    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        assumptions: Assumptions,
    ) -> Result<Arc<dyn Compiled>> {
        self.device.compile(program, kernel, target, assumptions)
    }

    fn runs_kernels(&self) -> bool {
        false
    }

    fn prepare(&self, _: &Job) {}

    fn stream(self: Arc<Self>) -> Box<dyn Stream> {
        Serial::boxed(self)
    }

    fn run(&self, command: Command, options: CommandOptions) -> Result<LaunchReport> {
        match command {
            Command::Launch(_) => Err(Error::new(ErrorKind::Device, "the device was opened only to inspect kernels")),
            other => Interp.run(other, options),
        }
    }
}
