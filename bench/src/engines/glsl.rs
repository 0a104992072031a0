//! A kernel's GLSL version, through vulclan's runner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::{Space, Type};
use vulclan_runner::{Buffer, Command, CommandOptions, Device, DeviceKind, Kernel, Object};

use super::{Engine, Loaded, TIMEOUT};
use crate::kit::Kit;
use crate::workloads::{Task, Workload};

pub struct Glsl(Arc<Device>);

struct Launch<'d> {
    device: &'d Arc<Device>,
    kernel: Arc<Kernel>,
    range: NdRange,
    bindings: Vec<Binding>,
    buffers: Vec<Arc<Buffer>>,
}

/// The index of the Vulkan device that vulclan takes.
pub fn chosen_device() -> Result<usize> {
    let name = vulclan_runtime::Device::open()?.name().to_owned();
    vulclan_runtime::Device::list()?.iter().position(|info| info.name == name).context("it needs a Vulkan device")
}

/// vulclan emulates most extensions where it must, but a shader needs the device's own instructions.
pub fn lacking(device: &Device, workload: &Workload) -> Option<String> {
    let has = &device.adapter().target.capabilities;
    let extensions = [
        ("cl_ext_float_atomics", has.local_float_add.single),
        ("cl_khr_fp16", has.half_arithmetic),
        ("cl_khr_fp64", has.fp64),
        ("cl_khr_integer_dot_product", has.integer_dot_product),
        ("cl_khr_subgroup_ballot", has.subgroup_ballots),
        ("cl_khr_subgroup_shuffle_relative", has.subgroup_relative_shuffles),
        ("cl_khr_subgroups", has.subgroups),
    ];
    let native: Vec<_> = extensions.into_iter().filter_map(|(name, is_native)| is_native.then_some(name)).collect();
    workload.lacking(&native).map(|name| format!("instructions for {name}"))
}

pub fn kernel(device: &Arc<Device>, task: &Task, kit: &Kit) -> Result<Kernel> {
    let mut interface = KernelInterface { name: "main".into(), push_constant_size: 32, ..Default::default() };
    for ty in [Type::pointer(Space::Global); 3].into_iter().chain([Type::I32]) {
        interface.push_parameter(String::new(), ty);
    }
    Ok(Kernel::for_one_dispatch(device, &kit.glsl(task.workload.name)?, interface)?)
}

pub fn range(task: &Task) -> NdRange {
    let [columns, rows] = task.global.map(|size| size as u64);
    let [width, height] = task.workload.local.map(|size| size as u32);
    NdRange { dimensions: 2, global: [columns, rows, 1], local: [width, height, 1], offset: [0; 3] }
}

impl Glsl {
    pub fn open() -> Result<Glsl> {
        Ok(Glsl(Device::open(
            vulclan_runner::adapters(Default::default())?.remove(chosen_device()?),
            Default::default(),
        )?))
    }
}

impl Engine for Glsl {
    fn driver(&self) -> String {
        self.0.adapter().driver.clone()
    }

    fn lacking(&self, workload: &Workload) -> Option<String> {
        lacking(&self.0, workload)
    }

    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>> {
        let upload = |words: &Vec<u32>| {
            let buffer = Buffer::new(&self.0, words.len() * 4)?;
            self.0.write(&buffer, 0, bytemuck::cast_slice(words)).map(|()| buffer)
        };
        let buffers: Vec<_> =
            [&task.blank()].into_iter().chain(&task.data.inputs).map(upload).collect::<Result<_, _>>()?;
        let addresses = buffers.iter().map(|buffer| Binding::Address(buffer.address()));
        Ok(Box::new(Launch {
            device: &self.0,
            kernel: Arc::new(kernel(&self.0, task, kit)?),
            range: range(task),
            bindings: addresses.chain([Binding::Bytes(task.n.to_le_bytes().into())]).collect(),
            buffers,
        }))
    }
}

impl Loaded for Launch<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let started = Instant::now();
        let object =
            |(index, buffer): (usize, &Arc<Buffer>)| (Some(index), Object::Buffer(buffer.clone(), 0..buffer.size()));
        let launch = vulclan_runner::Launch {
            kernel: self.kernel.clone(),
            range: self.range,
            bindings: self.bindings.clone(),
            objects: self.buffers.iter().enumerate().map(object).collect(),
            timeout: Some(TIMEOUT),
        };
        let time = self.device.run(Command::Launch(launch), CommandOptions { is_profiled: true, is_watched: true })?;
        let is_gpu = self.device.adapter().kind <= DeviceKind::IntegratedGpu;
        Ok(if is_gpu { time.end - time.start } else { started.elapsed() })
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        self.device.write(&self.buffers[0], 0, bytemuck::cast_slice(output))?;
        self.launch()?;
        Ok(self.device.read(&self.buffers[0], bytemuck::cast_slice_mut(output))?)
    }
}
