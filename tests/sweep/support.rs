//! What the tests share: the devices, and how much to run.

use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use vulclan::{Arg, BuildOptions, Device, Program, Target, WorkSize};
use vulclan_ir::float::Format;

pub const HALF: Format = Format(16);
pub const FLOAT: Format = Format(32);
pub const DOUBLE: Format = Format(64);

pub fn is_full() -> bool {
    std::env::var_os("VULCLAN_TEST_FULL").is_some_and(|value| !value.is_empty() && value != "0")
}

pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap().with_timeout(Duration::from_secs(300)));
    DEVICE.clone()
}

/// The device with the code that a GPU gets: no exact division, and no fused `fma`.
pub fn default_target() -> Device {
    device().with_target(&Target::default())
}

/// Only the environment chooses a clang, so this runs the calling test again in a process for each.
pub fn with_each_producer(test: impl FnOnce()) {
    const IS_CHILD: &str = "VULCLAN_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return test();
    }
    let oldest_clang = if which::which("clang-14").is_ok() { "clang-14" } else { "clang-17" };
    for clang in ["clang-22", oldest_clang] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(IS_CHILD, "1")
            .env("VULCLAN_CLANG", clang);
        let output = command.output().unwrap();
        let [report, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success() && report.contains("ok. 1 passed"), "with {clang}: {report}{errors}");
    }
}

pub fn type_name(format: Format) -> &'static str {
    ["half", "float", "double"][format.0 as usize / 32]
}

pub fn build(source: &str, options: &str) -> Program {
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    Program::from_source(&source, &BuildOptions::parse(options).unwrap(), &Target::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a kernel whose arguments are an input and an output of `results` words.
pub fn run(program: &Program, name: &str, device: &Device, items: usize, input: &[u64], results: usize) -> Vec<u64> {
    let (input, output) = (device.buffer_from(input).unwrap(), device.buffer(results * 8).unwrap());
    let args = [Arg::buffer(&input), Arg::buffer(&output)];
    let launched =
        program.kernel(name, device).and_then(|kernel| kernel.launch(&WorkSize::new(&[items as u64]), &args));
    launched.and_then(|_| output.to_vec()).unwrap_or_else(|error| panic!("{error}"))
}

/// Whether the device's own multiplication loses a denormal. OpenCL never lets it do that to halves.
pub fn flushes(device: &Device, format: Format) -> bool {
    static PROBE: LazyLock<Program> = LazyLock::new(|| {
        build(
            "kernel void float_(global float *x, global float *r) { *r = x[0] * x[2]; }
             kernel void double_(global double *x, global double *r) { *r = x[0] * x[1]; }",
            "",
        )
    });
    let name = format!("{}_", type_name(format));
    format != HALF && run(&PROBE, &name, device, 1, &[4, format.encode(0.5)], 1) == [0]
}
