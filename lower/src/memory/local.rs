//! Gives the variables in local memory their addresses, and turns each access into ones to elements of arrays.
//!
//! There is one array for each type of element. It covers the variables that have that type, which lie together, and the
//! last one also covers the memory of the arguments, which the host puts after them.

use vulclan_ir::interface::{ArgumentKind, KernelInterface, LocalArray};
use vulclan_ir::ops::{access, modes};
use vulclan_ir::{Def, FuncId, Global, Module, Space, Target, Type};

use super::accesses::{integer_address, synchronized_modes};
use super::local_types::{Plan, is_local_access, plan_local_types};
use super::place::{Memory, Place};
use crate::Result;
use crate::util::edit::{replace_at_entry, used_values};

/// Constants have their places, and no access is generic. Afterwards the module has no variables.
pub fn lower_local_memory(
    module: &mut Module,
    kernel: FuncId,
    interface: &mut KernelInterface,
    target: &Target,
) -> Result<bool> {
    let plan = plan_local_types(&module.functions[kernel], &module.globals, target);
    let has_variables = place_variables(module, kernel, interface, &plan)?;
    let func = &mut module.functions[kernel];
    let shared = if synchronized_modes(func) & modes::LOCAL != 0 { access::SHARED } else { 0 };
    let mut planned = plan.accesses.into_iter();
    let has_accesses = func.rewrite(|b, inst| {
        let is_local = is_local_access(&b.func(), inst);
        let (element, align) = is_local.then(|| planned.next())??;
        let place = Place {
            b,
            target,
            memory: Memory::Local,
            element,
            address: integer_address(b, inst.args[0], Space::LOCAL_BASE),
            short: None,
            align,
            access: inst.access().unwrap_or(0) & access::COHERENT | shared,
        };
        Some(place.carry_out(inst))
    });
    Ok(has_variables || has_accesses)
}

fn place_variables(module: &mut Module, kernel: FuncId, interface: &mut KernelInterface, plan: &Plan) -> Result<bool> {
    let has_arguments = interface.arguments.iter().any(|argument| argument.kind == ArgumentKind::Local);
    let of_arguments = plan.arguments.filter(|_| has_arguments);
    let element_of = |global: &Global| plan.variables.get(global).copied();
    let mut variables = module.globals_used_by(&module.functions[kernel]);
    for variable in &variables {
        let data = &mut module.globals[*variable];
        data.align = data.align.max(element_of(variable).map_or(1, Type::bytes));
    }
    // The widest come first, which wastes the least on padding.
    variables.sort_by_key(|variable| {
        let element = element_of(variable);
        let shape = element.map(|element| (element.bytes(), element.lanes, element.is_float()));
        (element == of_arguments, std::cmp::Reverse(shape))
    });
    let (offsets, size) = module.lay_out(&variables)?;
    // The arguments' array must start at a whole element, and not before the last variable ends.
    let size = size.next_multiple_of(of_arguments.map_or(1, Type::bytes));
    interface.local_memory_size = size as u32;

    interface.has_local_views = plan.has_views;
    let starts = variables.iter().filter_map(|variable| Some((element_of(variable)?, offsets[*variable])));
    let starts = starts.chain(of_arguments.map(|element| (element, size)));
    for (element, start) in starts.filter(|_| !plan.has_views) {
        if interface.local_arrays.last().is_none_or(|last| last.element != element) {
            interface.local_arrays.push(LocalArray { element, start: start as u32 });
        }
    }

    let func = &mut module.functions[kernel];
    let addresses = used_values(func, |value| matches!(func.def(value), Def::Global(_)));
    replace_at_entry(func, &addresses, |b, address| {
        let Def::Global(global) = b.func().def(address) else {
            unreachable!("only the addresses of globals were collected")
        };
        b.constant(b.ty(address), Space::LOCAL_BASE + offsets[global])
    });
    module.globals.clear();
    Ok(!addresses.is_empty())
}
