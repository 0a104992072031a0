//! Gives a body to every function that the kernel reaches.
//!
//! Maths ops become calls into libclc, whose functions use maths ops themselves, so the two steps alternate.

use vulclan_ir::link::Linker;
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Builder, FuncId, Function, MemType, Module, Op, Terminator};

use crate::Result;
use crate::builtin_calls::lower_builtin_calls;
use crate::numeric::maths_calls::lower_maths_to_calls;

/// Links the calls that the source makes.
pub fn link_libraries(
    module: &mut Module,
    kernel: FuncId,
    linker: &mut Linker,
    capabilities: &Capabilities,
) -> Result<()> {
    linker.link(module, kernel)?;
    lower_builtin_calls(module)?;
    module.functions.values_mut().for_each(|func| answer_libclc_query(func, capabilities));
    Ok(())
}

/// Links the functions that the maths ops stand for. The kernel makes no other call.
pub fn link_maths(module: &mut Module, kernel: FuncId, linker: &mut Linker, capabilities: &Capabilities) -> Result<()> {
    let own_globals = module.globals.len();
    while lower_maths_to_calls(module) {
        link_libraries(module, kernel, linker, capabilities)?;
    }
    module.functions.iter_mut().filter(|(id, _)| *id != kernel).for_each(|(_, func)| saturate_conversions(func));
    // libclc reads its 158 bytes of 2/π in pieces of 16, the last of which ends past the table.
    for table in module.globals.values_mut().skip(own_globals) {
        if let MemType::Array { element, length } = &mut table.ty
            && element.size() == 1
        {
            *length = length.next_multiple_of(16);
        }
    }
    Ok(())
}

/// libclc makes table indices from floats that may be huge or NaN. The conversion saturates on the GPUs that it was
/// written for. On others the index would be far out of bounds.
fn saturate_conversions(func: &mut Function) {
    func.rewrite(|b, inst| match inst.op {
        Op::F2I => Some(b.f2i_sat(b.ty(inst.result()).bits(), inst.args[0])),
        _ => None,
    });
}

/// libclc asks about the device through functions that are meant to be replaced.
fn answer_libclc_query(func: &mut Function, capabilities: &Capabilities) {
    let answer = match func.name.as_str() {
        "__clc_runtime_has_hw_fma32" => capabilities.fused_fma.single,
        // We never ask a device to keep denormal singles.
        "__clc_fp32_subnormals_supported" => false,
        "__clc_fp16_subnormals_supported" | "__clc_fp64_subnormals_supported" => true,
        _ => return,
    };
    if let [ty] = func.signature.results[..] {
        *func = Function::new(&func.name, func.signature.clone());
        let b = Builder::at_end(func, Function::ENTRY);
        b.terminate(Terminator::ret(&[b.constant(ty, answer)]));
    }
}
