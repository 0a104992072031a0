//! The kernels as CUDA, through the driver's API. Nothing is linked, so building this needs no toolkit.

#![allow(unsafe_code)]

mod compiler;
mod nvrtc;
pub mod source;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{CUevent_flags, is_culib_present};
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg, result};
use cudarc::nvrtc::Ptx;

use super::{Engine, Loaded};
use crate::devices::Identity;
use crate::kit::Kit;
use crate::workloads::{Task, WORKLOADS, Workload};
use compiler::Compiler;

/// An idle GPU would stamp the first event at once, and the time that the host then takes to launch would count as the
/// kernel's. So this runs first, for some 200 µs, while the events and the kernel queue up behind it.
const KEEP_BUSY: &str = r#"extern "C" __global__ void keep_busy()
{
    long long start = clock64();
    while (clock64() - start < 400000) {}
}"#;
const ONE_THREAD: LaunchConfig = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

pub struct Cuda {
    stream: Arc<CudaStream>,
    compiler: Compiler,
    architecture: String,
    keep_busy: CudaFunction,
}

struct Launch<'c> {
    cuda: &'c Cuda,
    kernel: CudaFunction,
    size: LaunchConfig,
    output: CudaSlice<u32>,
    inputs: [CudaSlice<u32>; 2],
    n: i32,
}

/// Without the library, any other call of cudarc would panic.
fn find_driver() -> Result<()> {
    // SAFETY: loading NVIDIA's driver has no preconditions.
    ensure!(unsafe { is_culib_present() }, "NVIDIA's driver, libcuda.so.1, was not found");
    Ok(())
}

pub fn devices() -> Result<Vec<Identity>> {
    find_driver()?;
    let identify = |ordinal| {
        let device = result::device::get(ordinal)?;
        let uuid = result::device::get_uuid(device)?.bytes;
        Ok(Identity { name: result::device::get_name(device)?, uuid: Some(bytemuck::cast(uuid)), is_gpu: true })
    };
    (0..CudaContext::device_count()?).map(identify).collect()
}

/// Writes each kernel's machine code for an architecture, which needs no GPU. Says what it did.
pub fn compile_all(architecture: &str, folder: &Path) -> Result<String> {
    let (compiler, _) = Compiler::first_that(|compiler| compiler.compile(KEEP_BUSY, architecture))?;
    std::fs::create_dir_all(folder)?;
    let (covered, others): (Vec<_>, Vec<_>) =
        WORKLOADS.iter().partition(|workload| workload.lacking(&source::EXTENSIONS).is_none());
    for workload in &covered {
        let code = compiler.compile(&source::from_opencl(workload.source), architecture).context(workload.name)?;
        std::fs::write(folder.join(workload.name).with_extension("cubin"), code)?;
    }
    let others: Vec<_> = others.iter().map(|workload| workload.name).collect();
    Ok(format!("{compiler} compiled {} kernels for {architecture}: all but {}", covered.len(), others.join(", ")))
}

fn function(context: &Arc<CudaContext>, code: Vec<u8>, name: &str) -> Result<CudaFunction> {
    Ok(context.load_module(Ptx::from_binary(code))?.load_function(name)?)
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Cuda> {
        find_driver()?;
        let context = CudaContext::new(ordinal)?;
        let (major, minor) = context.compute_capability()?;
        let architecture = format!("sm_{major}{minor}");
        let (compiler, keep_busy) = Compiler::first_that(|compiler| {
            function(&context, compiler.compile(KEEP_BUSY, &architecture)?, "keep_busy")
        })?;
        Ok(Cuda { stream: context.default_stream(), compiler, architecture, keep_busy })
    }
}

impl Engine for Cuda {
    fn driver(&self) -> String {
        format!("{} for {}", self.compiler, self.architecture)
    }

    fn lacking(&self, workload: &Workload) -> Option<String> {
        workload.lacking(&source::EXTENSIONS)
    }

    fn load(&self, task: &Task, _: &Kit) -> Result<Box<dyn Loaded + '_>> {
        let code = self.compiler.compile(&source::from_opencl(task.workload.source), &self.architecture)?;
        let [columns, rows] = task.global.map(|size| size as u32);
        let [width, height] = task.workload.local.map(|size| size as u32);
        let [a, b] = task.data.inputs.each_ref().map(|words| self.stream.clone_htod(words));
        Ok(Box::new(Launch {
            cuda: self,
            kernel: function(self.stream.context(), code, task.workload.name)?,
            size: LaunchConfig {
                grid_dim: (columns / width, rows / height, 1),
                block_dim: (width, height, 1),
                shared_mem_bytes: 0,
            },
            output: self.stream.clone_htod(&task.blank())?,
            inputs: [a?, b?],
            n: task.n,
        }))
    }
}

impl Loaded for Launch<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let stream = &self.cuda.stream;
        let mut launch = stream.launch_builder(&self.kernel);
        launch.arg(&mut self.output).arg(&self.inputs[0]).arg(&self.inputs[1]).arg(&self.n);
        launch.record_kernel_launch(CUevent_flags::CU_EVENT_DEFAULT);
        // SAFETY: the first kernel takes nothing. The second takes three buffers and an `int`, and stays within them.
        let events = unsafe {
            stream.launch_builder(&self.cuda.keep_busy).launch(ONE_THREAD)?;
            launch.launch(self.size)?
        };
        let (start, end) = events.context("the launch has no events")?;
        // This waits for both events.
        Ok(Duration::try_from_secs_f64(f64::from(start.elapsed_ms(&end)?) / 1e3)?)
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        self.cuda.stream.memcpy_htod(output, &mut self.output)?;
        self.launch()?;
        self.cuda.stream.memcpy_dtoh(&self.output, output)?;
        Ok(self.cuda.stream.synchronize()?)
    }
}
