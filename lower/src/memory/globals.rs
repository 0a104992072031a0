//! Gives the module's variables their addresses: local ones in the local memory array, and constant ones in the module
//! data, which the host puts in a buffer.

use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::{Def, FuncId, Global, Module, Space};

use crate::util::edit::{replace_at_entry, used_values};
use crate::{Error, Result};

pub fn place_globals(module: &mut Module, kernel: FuncId, interface: &mut KernelInterface) -> Result<()> {
    let is_local = |global: &Global| module.globals[*global].space == Space::Local;
    let (locals, constants): (Vec<_>, Vec<_>) =
        module.globals_used_by(&module.functions[kernel]).into_iter().partition(is_local);
    let initializers = constants.iter().flat_map(|&global| &module.globals[global].initializer);
    if initializers.flat_map(|initializer| &initializer.relocations).any(|pointer| is_local(&pointer.target)) {
        return Err(Error::Invalid("a constant holds the address of local memory".into()));
    }
    let (local_offsets, local_size) = module.lay_out(&locals)?;
    let (offsets, data) = module.pack_data(&constants)?;
    interface.local_memory_size = local_size as u32;
    interface.data = (!constants.is_empty()).then_some(data);

    let func = &mut module.functions[kernel];
    let addresses = used_values(func, |value| matches!(func.def(value), Def::Global(_)));
    replace_at_entry(func, &addresses, |b, address| {
        let (ty, def) = (b.ty(address), b.func().def(address));
        let Def::Global(global) = def else { unreachable!("only the addresses of globals were collected") };
        match ty.space() {
            Some(Space::Local) => b.constant(ty, Space::LOCAL_BASE + local_offsets[global]),
            _ => b.offset(b.int_to_ptr(ty, b.load_input(Input::Data)), offsets[global]),
        }
    });
    module.globals.clear();
    Ok(())
}
