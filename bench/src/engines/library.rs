//! vulclan's library.

use std::time::{Duration, Instant};

use anyhow::Result;
use vulclan_runner::Executable;
use vulclan_runtime::{Arg, Buffer, BuildOptions, Device, DeviceKind, Kernel, Program, WorkSize};

use super::{Engine, Loaded, TIMEOUT};
use crate::kit::Kit;
use crate::workloads::{Task, Workload};

pub struct Library(Device);

pub struct Launch<'d> {
    device: &'d Device,
    kernel: Kernel,
    size: WorkSize,
    args: [Arg; 4],
    output: Buffer,
}

impl Library {
    pub fn open(device: Device) -> Library {
        Library(device.with_timeout(TIMEOUT))
    }
}

impl Engine for Library {
    fn driver(&self) -> String {
        self.0.properties().driver.clone()
    }

    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>> {
        Ok(Box::new(Launch::new(&self.0, task, kit)?))
    }

    fn lacking(&self, workload: &Workload) -> Option<String> {
        workload.lacking(&self.0.target().extensions())
    }
}

impl<'d> Launch<'d> {
    pub fn new(device: &'d Device, task: &Task, kit: &Kit) -> Result<Launch<'d>> {
        let name = task.workload.name;
        let kernel =
            Program::from_file(kit.program(name), &BuildOptions::new(), device.target())?.kernel(name, device)?;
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
        let (started, is_gpu) = (Instant::now(), self.device.properties().kind <= DeviceKind::IntegratedGpu);
        let report = self.kernel.launch(&self.size, &self.args)?;
        Ok(if is_gpu { report.elapsed } else { started.elapsed() })
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        self.output.write(0, output)?;
        self.launch()?;
        Ok(self.output.read(0, output)?)
    }
}
