//! Gives the module's constants their addresses in the module data, which the host puts in a buffer.

use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::{Def, FuncId, Function, Global, Module, Space, Value};

use crate::util::edit::{replace_at_entry, used_values};
use crate::{Error, Result};

pub fn place_constants(module: &mut Module, kernel: FuncId, interface: &mut KernelInterface) -> Result<bool> {
    let is_local = |global: &Global| module.globals[*global].space == Space::Local;
    let mut constants = module.globals_used_by(&module.functions[kernel]);
    constants.retain(|global| !is_local(global));
    let initializers = constants.iter().flat_map(|&global| &module.globals[global].initializer);
    if initializers.flat_map(|initializer| &initializer.relocations).any(|pointer| is_local(&pointer.target)) {
        return Err(Error::Invalid("a constant holds the address of local memory".into()));
    }
    let (offsets, data) = module.pack_data(&constants)?;
    interface.data = (!constants.is_empty()).then_some(data);

    let func = &mut module.functions[kernel];
    let offset_of = |func: &Function, value: Value| match func.def(value) {
        Def::Global(global) if func.ty(value).space() != Some(Space::Local) => Some(offsets[global]),
        _ => None,
    };
    let addresses = used_values(func, |value| offset_of(func, value).is_some());
    replace_at_entry(func, &addresses, |b, address| {
        let offset = offset_of(&b.func(), address).unwrap_or(0);
        b.offset(b.int_to_ptr(b.ty(address), b.load_input(Input::Data)), offset)
    });
    Ok(!addresses.is_empty())
}
