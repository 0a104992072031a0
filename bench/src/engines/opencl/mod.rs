//! Any OpenCL driver, through the loader.

#![allow(unsafe_code)]

pub mod host;
mod session;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;
use serde::{Deserialize, Serialize};

use super::{Engine, Loaded};
use crate::devices::Identity;
use crate::kit::{HOST_KERNEL, HOST_SOURCE, Kit};
use crate::workloads::{Task, Workload};
use host::{Host, Operation};
use session::{Session, Sizes, set_buffers};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// An index into [`devices`].
    pub device: usize,
    /// Whether kernels are timed by the device's timestamps.
    pub profiles: bool,
    /// Whether programs are the kit's binaries, which only vulclan reads, and for which it needs no clang.
    pub is_prebuilt: bool,
}

pub struct OpenCl {
    session: Session,
    device: Device,
    setup: Setup,
}

struct Launch<'o> {
    opencl: &'o OpenCl,
    kernel: Kernel,
    sizes: Sizes,
    buffers: Vec<Buffer<u32>>,
}

fn all_devices() -> Result<Vec<Device>> {
    ensure!(cl3::is_opencl_runtime_available(), "the OpenCL loader, libOpenCL.so.1, was not found");
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    ensure!(!devices.is_empty(), "the OpenCL loader found no device");
    Ok(devices.into_iter().map(Device::new).collect())
}

fn identify(device: &Device) -> Result<Identity> {
    let extensions = device.extensions()?;
    let offers = |wanted: &str| extensions.split_whitespace().any(|extension| extension == wanted);
    // AMD's driver calls a device after its chip, as in "gfx1030".
    let board = offers("cl_amd_device_attribute_query").then(|| device.board_name_amd().ok()).flatten();
    Ok(Identity {
        name: board.filter(|name| !name.is_empty()).map_or_else(|| device.name(), Ok)?,
        uuid: offers("cl_khr_device_uuid").then(|| device.uuid_khr().ok()).flatten(),
        is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
    })
}

/// Those of every platform that the loader finds.
pub fn devices() -> Result<Vec<Identity>> {
    all_devices()?.iter().map(identify).collect()
}

impl OpenCl {
    pub fn open(setup: Setup) -> Result<OpenCl> {
        let device = *all_devices()?.get(setup.device).context("the device has gone")?;
        Ok(OpenCl { session: Session::open(&device, setup.profiles)?, device, setup })
    }

    fn kernel(&self, name: &str, source: &str, options: &str, kit: &Kit) -> Result<Kernel> {
        let program = if self.setup.is_prebuilt {
            self.session.load(&std::fs::read(kit.program(name))?)?
        } else {
            self.session.build(source, options)?
        };
        Ok(Kernel::create(&program, name)?)
    }
}

impl Engine for OpenCl {
    fn driver(&self) -> String {
        self.device.driver_version().unwrap_or_default()
    }

    fn lacking(&self, workload: &Workload) -> Option<String> {
        workload.lacking(&self.device.extensions().ok()?.split_whitespace().collect::<Vec<_>>())
    }

    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>> {
        let kernel = self.kernel(task.workload.name, task.workload.source, task.workload.build_options, kit)?;
        let blank = task.blank();
        let contents = [&blank].into_iter().chain(&task.data.inputs);
        let buffers = contents.map(|words| self.session.buffer_from(words)).collect::<Result<Vec<_>>>()?;
        set_buffers(&kernel, &buffers)?;
        // SAFETY: every kernel takes an `int` after its three buffers.
        unsafe { kernel.set_arg(3, &task.n) }?;
        Ok(Box::new(Launch { opencl: self, kernel, sizes: [task.global, task.workload.local], buffers }))
    }

    fn build(&self, task: &Task) -> Result<Duration> {
        let started = Instant::now();
        let kernel = Kernel::create(
            &self.session.build(task.workload.source, task.workload.build_options)?,
            task.workload.name,
        )?;
        // Only a compiled kernel can answer this.
        kernel.get_local_mem_size(self.device.id())?;
        Ok(started.elapsed())
    }

    fn host(&self, operation: Operation, kit: &Kit) -> Result<Host<'_>> {
        Host::new(&self.session, self.kernel(HOST_KERNEL, HOST_SOURCE, "", kit)?, operation)
    }
}

impl Loaded for Launch<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let session = &self.opencl.session;
        if self.opencl.setup.profiles {
            return session.profile(&self.kernel, &self.sizes);
        }
        let started = Instant::now();
        session.launch(&self.kernel, &self.sizes)?;
        session.finish()?;
        Ok(started.elapsed())
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        self.opencl.session.write(&self.buffers[0], output)?;
        self.launch()?;
        self.opencl.session.read(&self.buffers[0], output)
    }
}
