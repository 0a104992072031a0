//! Runs a small kernel to find behaviour that Vulkan leaves open and has no query for.

use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::float::Format;
use vulclan_ir::interface::{BoundBuffer, BufferSource, KernelInterface};
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::target::ByWidth;
use vulclan_ir::{Builder, Function, Kernel, Module, Signature, Terminator, Type};
use vulclan_runner::{self as runner, Command, CommandOptions, HostMemory};

use crate::{Error, Result, ShaderModule, Target};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The 64-bit slots for each float width.
const SLOTS: usize = 3;

/// What the probe found. It does not test halves.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub(crate) fused_fma: ByWidth,
    pub keeps_denormals: ByWidth,
    /// Whether the host finds a buffer at the address at which kernels do.
    pub shares_addresses: bool,
}

pub fn run(device: &Arc<runner::Device>, target: &Target) -> Result<Observed> {
    if let Some(runner::KnownFloats { fused_fma, keeps_denormals }) = device.adapter().known_floats() {
        return Ok(Observed { fused_fma, keeps_denormals, shares_addresses: false });
    }
    let formats = &[Format(32), Format(64)][..1 + usize::from(target.0.capabilities.fp64)];
    // (1 + e)^2 - (1 + 2e) is e^2, which is lost if the product is rounded first.
    let epsilon = |format: Format| format.ulp(1.0);
    let operands = |&format: &Format| {
        [1.0 + epsilon(format), -1.0 - 2.0 * epsilon(format), format.smallest_normal() / 4.0].map(|x| format.encode(x))
    };
    let mut words: Vec<u64> = formats.iter().flat_map(operands).collect();

    let bytes = size_of_val(&words[..]);
    let buffer = runner::Buffer::new(device, bytes).map_err(Error::runner)?;
    let is_in_place = HostMemory::of(&buffer).is_some_and(|host| host.address() as u64 == buffer.address());
    let shares_addresses = is_in_place && buffer.is_cached() && !target.0.is_portable();
    if device.adapter().has_plain_floats {
        return Ok(Observed { fused_fma: ByWidth::NONE, keeps_denormals: ByWidth::ALL, shares_addresses });
    }
    let mut module = ShaderModule::emit(vec![probe(formats, target)], target)?;
    let kernel = runner::Kernel::new(device, &module.words, module.kernels.remove(0), None).map_err(Error::runner)?;
    let launch = runner::Launch {
        kernel: Arc::new(kernel),
        range: NdRange::linear(1, 1),
        bindings: vec![Binding::Address(buffer.address())],
        objects: vec![(Some(0), runner::Object::Buffer(buffer.clone(), 0..bytes))],
        timeout: Some(TIMEOUT),
    };
    let run = || {
        device.write(&buffer, 0, bytemuck::cast_slice(&words))?;
        device.run(Command::Launch(launch), CommandOptions::default())?;
        device.read(&buffer, bytemuck::cast_slice_mut(&mut words))
    };
    run().map_err(Error::runner)?;
    let gave = |slot: usize, wanted: &dyn Fn(Format) -> f64| {
        let is_right = |index: usize, format: Format| format.decode(words[index * SLOTS + slot]) == wanted(format);
        let passes = |index: usize| formats.get(index).is_some_and(|&format| is_right(index, format));
        ByWidth { half: false, single: passes(0), double: passes(1) }
    };
    Ok(Observed {
        fused_fma: gave(0, &|format| epsilon(format).powi(2)),
        keeps_denormals: gave(2, &|format| format.smallest_normal() / 2.0),
        shares_addresses,
    })
}

/// Lowered IR that makes `fma(x, x, y)`, `y` and `z + z` of each width's `x`, `y` and `z`.
fn probe(formats: &[Format], target: &Target) -> Module {
    let mut func = Function::new("probe", Signature::default());
    let b = Builder::at_end(&mut func, Function::ENTRY);
    let is_bound = target.0.is_portable();
    let source = BufferSource::Argument(0);
    let address = |slot: usize| b.offset(b.load_push_constant(0), slot as u64 * 8);
    let load = |ty: Type, slot: usize| match is_bound {
        true => b.bitcast(ty, b.load_buffer(slot as u32 * 2, source, 0)),
        false => b.load_global(ty, address(slot), 8, 0),
    };
    let store = |slot: usize, value| match is_bound {
        true => b.store_buffer(slot as u32 * 2, b.to_bits(value), source, 0),
        false => b.store_global(address(slot), value, 8, 0),
    };
    for (first, format) in (0..).step_by(SLOTS).zip(formats) {
        let ty = Type::float(format.0);
        let x = load(ty, first);
        let y = load(ty, first + 1);
        let z = load(ty, first + 2);
        store(first, b.ffma(x, x, y));
        store(first + 2, b.fadd(z, z));
    }
    b.terminate(Terminator::ret(&[]));

    let mut interface =
        KernelInterface { name: func.name.clone(), push_constant_size: 8, ..KernelInterface::default() };
    interface.push_parameter("operands".into(), Type::pointer(vulclan_ir::Space::Global));
    interface.buffers = is_bound.then(|| vec![BoundBuffer { source, is_written: true }]);
    let mut module = Module::default();
    module.kernel = Some(Kernel { function: module.functions.push(func), interface });
    module
}
