//! A Vulkan device as an engine.

use std::sync::Arc;
use std::time::Instant;

use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_runner::{self as runner, Adapter, DeviceLimits, DeviceOptions};

use super::{Compiled, Engine, Job, Memory, fma_probe};
use crate::{Error, LaunchReport, Program, Result, ShaderModule, Target};

pub struct Vulkan {
    device: Arc<runner::Device>,
    target: Target,
}

impl Vulkan {
    pub fn open(adapter: Adapter, force_staging: bool) -> Result<Vulkan> {
        let mut target = Target(adapter.target.clone());
        let device = runner::Device::open(adapter, DeviceOptions { force_staging }).map_err(Error::runner)?;
        target.0.features.fused_fma = fma_probe::is_fused(&device, &target)?;
        Ok(Vulkan { device, target })
    }
}

/// Loads a module's only kernel.
pub fn load(device: &Arc<runner::Device>, mut module: ShaderModule) -> Result<runner::Kernel> {
    runner::Kernel::new(device, &module.words, module.kernels.remove(0)).map_err(Error::runner)
}

impl Engine for Vulkan {
    fn id(&self) -> usize {
        Arc::as_ptr(&self.device).addr()
    }

    fn name(&self) -> &str {
        &self.device.adapter.name
    }

    fn target(&self) -> &Target {
        &self.target
    }

    fn limits(&self) -> DeviceLimits {
        self.device.adapter.limits
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(runner::Buffer::new(&self.device, size as u64).map_err(Error::runner)?))
    }

    fn compile(&self, program: &Program, kernel: &str, target: &Target) -> Result<Box<dyn Compiled>> {
        Ok(Box::new(load(&self.device, program.compile(&[kernel], target)?)?))
    }
}

impl Memory for runner::Buffer {
    fn address(&self) -> u64 {
        self.address()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read(offset as u64, bytes).map_err(Error::runner)
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write(offset as u64, bytes).map_err(Error::runner)
    }
}

impl Compiled for runner::Kernel {
    fn interface(&self) -> &KernelInterface {
        self.interface()
    }

    fn prints(&self) -> bool {
        self.interface().has_input(Input::Printf)
    }

    fn launch(&self, job: &Job) -> Result<LaunchReport> {
        let started = Instant::now();
        self.launch(job.range, &job.bindings, job.timeout).map_err(Error::runner)?;
        Ok(LaunchReport::after(started.elapsed()))
    }
}
