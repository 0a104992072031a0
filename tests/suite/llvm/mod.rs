//! LLVM assembly as input, through our own producer of SPIR-V.

mod builtins;
mod cases;
mod csmith;
mod forms;
mod operations;
mod refusals;

use vulclan::{Arg, BuildOptions, Device, Program, Target, WorkSize};

use crate::support::Folder;

fn build(assembly: &str) -> vulclan::Result<Program> {
    let folder = Folder::new().with("m.ll", assembly);
    Program::from_file(folder.path("m.ll"), &BuildOptions::new(), &Target::default())
}

/// Runs a kernel that takes one buffer, and returns that.
fn run<T: bytemuck::Pod>(
    program: &Program,
    kernel: &str,
    device: &Device,
    items: usize,
    data: &[T],
) -> vulclan::Result<Vec<T>> {
    let buffer = device.buffer_from(data)?;
    program.kernel(kernel, device)?.launch(&WorkSize::new(&[items as _]), &[Arg::buffer(&buffer)])?;
    buffer.to_vec()
}

/// What `spirv-val` has against our SPIR-V for this assembly.
fn objections(assembly: &[u8]) -> String {
    let words = vulclan_producer::translate(assembly).unwrap().words;
    Folder::new().with("m.spv", bytemuck::cast_slice(&words)).tool("spirv-val", "m.spv").stderr
}
