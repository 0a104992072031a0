//! Writes fully lowered IR as SPIR-V for Vulkan 1.2, or 1.1 in the portable profile, one op at a time. The same input gives the same bytes.
//!
//! This crate is internal to vulclan and has no stable API.

mod alu;
mod function;
mod images;
mod local_memory;
mod memory;
mod subgroups;
mod writer;

use vulclan_ir::{Module, Target};

use writer::Writer;

/// Lowering left something that Vulkan has no instruction for.
#[derive(Debug, thiserror::Error)]
#[error("the back end was given {0}")]
pub struct NotLowered(String);

pub struct Binary {
    pub words: Vec<u32>,
    /// The Vulkan features and properties that the module needs, by their names in Vulkan's structs.
    pub requirements: Vec<&'static str>,
}

/// One module with an entry point for the kernel of each of `modules`.
pub fn emit(modules: &[Module], target: &Target) -> Result<Binary, NotLowered> {
    let mut kernels = Vec::new();
    for module in modules {
        let kernel = module.kernel.as_ref().ok_or_else(|| NotLowered("a module with no kernel".into()))?;
        kernels.push((&module.functions[kernel.function], &kernel.interface));
    }
    let orders_memory = kernels.iter().any(|(func, _)| func.instructions().any(writer::orders_memory));
    let local_bytes = kernels.iter().map(|(_, interface)| interface.local_memory_size).max().unwrap_or(0);
    let has_addresses =
        target.capabilities.device_addresses && !kernels.iter().all(|(_, interface)| interface.binds_memory);
    let mut writer = Writer::new(target, local_bytes.div_ceil(4).max(1), has_addresses, orders_memory);
    for (func, interface) in kernels {
        function::emit_entry_point(&mut writer, func, interface, &target.capabilities)?;
    }
    Ok(writer.finish())
}
