//! Finds out whether a device's `Fma` rounds once. Vulkan leaves that open, and has no query for it.

use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::float::Format;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::{Builder, Function, Kernel, Module, Signature, Terminator, Type};
use vulclan_runner as runner;

use super::vulkan::load;
use crate::{Error, Result, ShaderModule, Target};

const TIMEOUT: Duration = Duration::from_secs(60);

/// For singles and for doubles.
pub fn is_fused(device: &Arc<runner::Device>, target: &Target) -> Result<[bool; 2]> {
    let formats = &[Format(32), Format(64)][..1 + usize::from(target.0.features.fp64)];
    // (1 + e)^2 - (1 + 2e) is e^2, which is lost if the product is rounded first.
    let epsilon = |format: Format| format.ulp(1.0);
    let operands = |&format: &Format| [1.0 + epsilon(format), -1.0 - 2.0 * epsilon(format)].map(|x| format.encode(x));
    let mut words: Vec<u64> = formats.iter().flat_map(operands).collect();

    let kernel = load(device, ShaderModule::emit(vec![probe(formats)], target)?)?;
    let mut run = || {
        let buffer = runner::Buffer::new(device, size_of_val(&words[..]) as u64)?;
        buffer.write(0, bytemuck::cast_slice(&words))?;
        kernel.launch(NdRange::linear(1, 1), &[Binding::Address(buffer.address())], Some(TIMEOUT))?;
        buffer.read(0, bytemuck::cast_slice_mut(&mut words))
    };
    run().map_err(Error::runner)?;
    Ok([0, 1].map(|index| {
        formats.get(index).is_some_and(|&format| format.decode(words[index * 2]) == epsilon(format).powi(2))
    }))
}

/// Lowered IR that replaces the first of each pair of 64-bit slots, `x` and `y`, with `fma(x, x, y)`.
fn probe(formats: &[Format]) -> Module {
    let mut func = Function::new("fma_probe", Signature::default());
    let b = Builder::at_end(&mut func, Function::ENTRY);
    let buffer = b.load_push_constant(0);
    for (format, offset) in formats.iter().zip([0, 16]) {
        let [x, y] = [0, 8].map(|slot| b.load_global(Type::float(format.0), b.offset(buffer, offset + slot), 8, 0));
        b.store_global(b.offset(buffer, offset), b.ffma(x, x, y), 8, 0);
    }
    b.terminate(Terminator::ret(&[]));

    let mut interface =
        KernelInterface { name: func.name.clone(), push_constant_size: 8, ..KernelInterface::default() };
    interface.push_parameter("operands".into(), Type::pointer(vulclan_ir::Space::Global));
    let mut module = Module::default();
    module.kernel = Some(Kernel { function: module.functions.push(func), interface });
    module
}
