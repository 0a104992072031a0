//! Times OpenCL kernels beside their GLSL twins, on one device and through the same runner, and checks both.
//!
//! A target file as the argument shows what its quirks and emulations cost.

mod workloads;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use vulclan::{BuildOptions, Program, Target};
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_runner::{Buffer, Device, Kernel};
use workloads::{WORKLOADS, Workload};

const ROUNDS: usize = 21;
const TIMEOUT: Duration = Duration::from_secs(120);
/// The sums of the kernels and of the models are taken in different orders.
const RELATIVE_TOLERANCE: f32 = 1e-5;

fn main() -> Result<()> {
    let mut chosen = vulclan::Device::open()?;
    if let Some(path) = std::env::args().skip(1).find(|word| !word.starts_with("--")) {
        chosen = chosen.with_target(&Target::from_json(&std::fs::read_to_string(path)?)?);
    }
    let adapter = vulclan_runner::adapters(false)?.into_iter().find(|adapter| adapter.name == chosen.name());
    let device = Device::open(adapter.context("the benchmark needs a Vulkan device")?, Default::default())?;
    println!("{} ({}), median of {ROUNDS} interleaved launches", chosen.name(), device.adapter.driver);
    println!("{:<12}{:>12}{:>12}{:>8}", "kernel", "vulclan ms", "GLSL ms", "ratio");
    let mut product = 1.0;
    for workload in &WORKLOADS {
        let [ours, twin] = measure(&device, chosen.target(), workload).context(workload.name)?;
        println!("{:<12}{ours:>12.3}{twin:>12.3}{:>8.2}", workload.name, ours / twin);
        product *= ours / twin;
    }
    println!("{:<36}{:>8.2}", "geometric mean", product.powf(1.0 / WORKLOADS.len() as f64));
    Ok(())
}

/// Our kernel and its twin.
fn kernels(device: &Arc<Device>, target: &Target, name: &str) -> Result<[Kernel; 2]> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/twins/kernels");
    let module = Program::from_file(folder.join(format!("{name}.cl")), &BuildOptions::new(), target)?
        .compile(&[name], target)?;
    let mut description: serde_json::Value = serde_json::from_str(&module.interface_json())?;
    let interface: KernelInterface = serde_json::from_value(description["kernels"][0].take())?;

    let work = tempfile::tempdir()?;
    let parts = [std::fs::read(folder.join("prelude.glsl"))?, std::fs::read(folder.join(format!("{name}.comp")))?];
    std::fs::write(work.path().join("twin.comp"), parts.concat())?;
    let mut glslang = Command::new("glslangValidator");
    let output = glslang.args(["--target-env", "vulkan1.2", "twin.comp", "-o", "twin.spv"]).current_dir(&work).output();
    let output = output.context("cannot run glslangValidator (Debian: apt install glslang-tools)")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let words: Vec<u32> = std::fs::read(work.path().join("twin.spv"))?
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect();
    let (name, arguments) = ("main".to_owned(), interface.arguments.clone());
    let twin =
        KernelInterface { name, arguments, block_size: 32, push_constant_size: 32, ..KernelInterface::default() };
    Ok([Kernel::new(device, module.words(), interface)?, Kernel::new(device, &words, twin)?])
}

/// The median milliseconds of our kernel and of its twin.
fn measure(device: &Arc<Device>, target: &Target, workload: &Workload) -> Result<[f64; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| (0..workload.input_length).map(|_| rng.f32()).collect::<Vec<_>>());
    let expected = (workload.model)(&a, &b, workload.size);
    let upload = |values: &[f32]| {
        let buffer = Buffer::new(device, size_of_val(values) as u64)?;
        buffer.write(0, bytemuck::cast_slice(values)).map(|()| buffer)
    };
    let buffers = [upload(&expected)?, upload(&a)?, upload(&b)?];
    let size = Binding::Bytes((workload.size as u32).to_le_bytes().into());
    let bindings: Vec<Binding> =
        buffers.iter().map(|buffer| Binding::Address(buffer.address())).chain([size]).collect();
    let ([columns, rows], [width, height]) = (workload.global, workload.local);
    let range = NdRange { dimensions: 2, global: [columns, rows, 1], local: [width, height, 1], offset: [0; 3] };

    let kernels = kernels(device, target, workload.name)?;
    for (kernel, side) in kernels.iter().zip(["vulclan", "GLSL"]) {
        // This launch also pays for the driver's compile.
        let mut result = vec![f32::NAN; expected.len()];
        buffers[0].write(0, bytemuck::cast_slice(&result))?;
        kernel.launch(range, &bindings, Some(TIMEOUT))?;
        buffers[0].read(0, bytemuck::cast_slice_mut(&mut result))?;
        let is_close = |(got, wanted): (&f32, &f32)| (got - wanted).abs() <= wanted * RELATIVE_TOLERANCE;
        ensure!(result.iter().zip(&expected).all(is_close), "the {side} kernel's result is wrong");
    }
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..ROUNDS).flat_map(|round| [round % 2, 1 - round % 2]) {
        let started = Instant::now();
        kernels[side].launch(range, &bindings, Some(TIMEOUT))?;
        times[side].push(started.elapsed());
    }
    Ok(times.map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e3))
}
