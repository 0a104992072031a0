//! Takes a program that was accepted through the interpreter and the compiler.

use vulclan_runtime::{Arg, Device, ErrorKind, ImageFormat, Kernel, ParameterKind, Program, Result, Sampler, Target};
use vulclan_runtime::{Tolerance, WorkSize};

const KERNELS: usize = 2;
const MAX_STEPS: u64 = 50_000;
const BUFFER_BYTES: usize = 512;

/// Any error but one that vulclan blames on itself is a proper answer to bad input.
pub fn unless_refused<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(error.kind() != ErrorKind::Internal, "{error}")).ok()
}

/// Tells whether every kernel compiles. `input` chooses the target, and whether the run is checked.
pub fn exercise(program: &Program, input: &[u8]) -> bool {
    let choice = input.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte));
    let device = Device::interpreter().with_max_steps(MAX_STEPS);
    // The sanitizer stops many kernels early.
    let device = if choice & 1 == 0 { device.checked(Tolerance::OpenCl) } else { device };
    let target = match choice >> 1 & 3 {
        0 => Target::default().portable(),
        1 => Target::default().without("int8,int16,subgroups,memory-model").expect("these are features"),
        _ => Target::default(),
    };
    program.kernel_names().into_iter().take(KERNELS).all(|name| {
        unless_refused(program.kernel(name, &device).and_then(|kernel| launch(&kernel, &device)));
        unless_refused(program.compile(&[name], &target)).is_some()
    })
}

fn launch(kernel: &Kernel, device: &Device) -> Result<()> {
    let small_numbers: Vec<u32> = (0..BUFFER_BYTES as u32 / 4).map(|index| index % 5).collect();
    let format = ImageFormat::named("rgba", "float").expect("this is a format");
    let mut args = Vec::new();
    for parameter in kernel.parameters() {
        args.push(match parameter.kind {
            ParameterKind::Buffer => Arg::buffer(&device.buffer_from(&small_numbers)?),
            ParameterKind::Local => Arg::local(BUFFER_BYTES),
            ParameterKind::Image(kind) => Arg::image(&device.image(kind, &[2; 3][..kind.coordinates()], format)?),
            ParameterKind::Sampler => Arg::sampler(Sampler::default()),
            _ => Arg::bytes(&(0..parameter.size).map(|index| if index == 0 { 3 } else { 0 }).collect::<Vec<_>>()),
        });
    }
    let is_required = kernel.interface().required_work_group_size.is_some();
    kernel.launch(&if is_required { WorkSize::groups(&[1]) } else { WorkSize::new(&[4]).local(&[2]) }, &args).map(drop)
}
