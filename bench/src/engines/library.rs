//! vulclan's library.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use vulclan_runner::Executable;
use vulclan_runtime::{Arg, Buffer, BuildOptions, Device, DeviceKind, Kernel, Program, WorkSize};

use super::{Engine, Loaded, TIMEOUT, cuda};
use crate::kit::Kit;
use crate::workloads::{Task, Workload};

pub struct Library {
    device: Device,
    /// Whether it runs the kernels' CUDA versions, which it compiles as HIP.
    takes_hip: bool,
}

pub struct Launch<'d> {
    device: &'d Device,
    kernel: Kernel,
    size: WorkSize,
    args: [Arg; 4],
    output: Buffer,
}

impl Library {
    pub fn open(device: Device) -> Library {
        Library { device: device.with_timeout(TIMEOUT), takes_hip: false }
    }

    pub fn for_hip(device: Device) -> Library {
        Library { takes_hip: true, ..Library::open(device) }
    }
}

impl Engine for Library {
    fn driver(&self) -> String {
        self.device.properties().driver.clone()
    }

    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>> {
        if !self.takes_hip {
            return Ok(Box::new(Launch::new(&self.device, task, kit)?));
        }
        let source = tempfile::Builder::new().suffix(".cu").tempfile()?;
        std::fs::write(&source, cuda::source::from_opencl(task.workload.source))?;
        Ok(Box::new(Launch::of_file(&self.device, task, source.path())?))
    }

    fn lacking(&self, workload: &Workload) -> Option<String> {
        let for_hip = || self.takes_hip.then(|| workload.lacking(&cuda::source::EXTENSIONS))?;
        workload.lacking(&self.device.target().extensions()).or_else(for_hip)
    }
}

impl<'d> Launch<'d> {
    pub fn new(device: &'d Device, task: &Task, kit: &Kit) -> Result<Launch<'d>> {
        Launch::of_file(device, task, &kit.program(task.workload.name))
    }

    fn of_file(device: &'d Device, task: &Task, path: &Path) -> Result<Launch<'d>> {
        let program = Program::from_file(path, &BuildOptions::new(), device.target())?;
        let kernel = program.kernel(task.workload.name, device)?;
        let [a, b] = task.data.inputs.each_ref().map(|words| device.buffer_from(words));
        let output = device.buffer_from(&task.blank())?;
        let args = [Arg::buffer(&output), Arg::buffer(&a?), Arg::buffer(&b?), Arg::value(task.n)];
        let [global, local] = [task.global, task.workload.local].map(|sizes| sizes.map(|size| size as u64));
        Ok(Launch { device, kernel, size: WorkSize::new(&global).local(&local), args, output })
    }

    pub fn executables(&self) -> Result<Vec<Executable>> {
        Ok(self.kernel.inspect(&self.size, &self.args)?.executables)
    }
}

impl Loaded for Launch<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let started = Instant::now();
        let is_gpu = self.device.properties().kind <= DeviceKind::IntegratedGpu;
        let report = self.kernel.launch(&self.size, &self.args)?;
        Ok(if is_gpu { report.elapsed } else { started.elapsed() })
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        self.output.write(0, output)?;
        self.launch()?;
        Ok(self.output.read(0, output)?)
    }
}
