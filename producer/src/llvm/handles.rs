//! Gives images and samplers their types back, where the assembly has them as opaque pointers. clang 16's does.
//!
//! OpenCL C lets them be only parameters and plain variables. So values that are copied to one another have one type,
//! and a kernel's metadata or a built-in's mangled name says which.

use rustc_hash::FxHashMap;

use super::{Callee, Definition, Function, GlobalId, LocalId, Module, Operation, Type, TypeId, Value};
use crate::signature::Signature;

/// What holds an image or a sampler.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(GlobalId, LocalId),
    /// The variable that this `alloca` makes.
    Variable(GlobalId, LocalId),
    Result(GlobalId),
}

pub fn recover(module: &mut Module) {
    let mut pending: Vec<(Holder, TypeId)> = module.global_ids().flat_map(|id| stated_types(module, id)).collect();
    if pending.is_empty() {
        return;
    }
    let mut copies = FxHashMap::<Holder, Vec<Holder>>::default();
    for id in module.global_ids() {
        let Definition::Function(function) = &module[id].definition else { continue };
        for_each_copy(module, id, function, |from, to| {
            copies.entry(from).or_default().push(to);
            copies.entry(to).or_default().push(from);
        });
    }
    let mut found = FxHashMap::default();
    while let Some((holder, ty)) = pending.pop() {
        found.entry(holder).or_insert(ty);
        pending.extend(copies.remove(&holder).into_iter().flatten().map(|other| (other, ty)));
    }

    for (id, global) in module.globals.iter_mut().enumerate() {
        let Definition::Function(function) = &mut global.definition else { continue };
        let id = GlobalId(id);
        function.result = found.get(&Holder::Result(id)).copied().unwrap_or(function.result);
        for (local, index) in function.locals.iter_mut().zip(0..) {
            local.ty = found.get(&Holder::Value(id, LocalId(index))).copied().unwrap_or(local.ty);
        }
        for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if let Operation::Alloca { ty, .. } = &mut instruction.operation
                && let Some(&handle) = instruction.result.and_then(|local| found.get(&Holder::Variable(id, local)))
            {
                *ty = handle;
            }
        }
    }
}

/// The pointers in a function's signature that are known to be images or samplers.
fn stated_types(module: &Module, id: GlobalId) -> Vec<(Holder, TypeId)> {
    let global = &module[id];
    let Definition::Function(function) = &global.definition else { return Vec::new() };
    let types = &module.types;
    if global.name == crate::signature::SAMPLER_INITIALIZER && matches!(types.get(function.result), Type::Pointer(_)) {
        return vec![(Holder::Result(id), types.intern(Type::Sampler))];
    }
    let strings = |key| global.attachments.get(key).and_then(|node| module.strings(node)).unwrap_or_default();
    let names: Vec<String> = if global.name.contains("ocl_image") || global.name.contains("ocl_sampler") {
        let parameters = Signature::of(&global.name).map(|signature| signature.parameters).unwrap_or_default();
        parameters.iter().map(|name| name.strip_prefix("ocl_").unwrap_or_default().to_owned()).collect()
    } else {
        let with_access = |(name, access): (&str, &str)| match (name.strip_suffix("_t"), access) {
            (Some(name), "read_only") => format!("{name}_ro"),
            (Some(name), "write_only") => format!("{name}_wo"),
            (Some(name), "read_write") => format!("{name}_rw"),
            (name, _) => name.filter(|&name| name == "sampler").unwrap_or_default().to_owned(),
        };
        let names = strings("kernel_arg_base_type");
        let accesses = strings("kernel_arg_access_qual");
        names.iter().zip(&accesses).map(|(name, access)| with_access((name, access))).collect()
    };
    let stated = function.parameters.iter().zip(names).filter_map(|(parameter, name)| {
        let is_pointer = matches!(types.get(function[parameter.local].ty), Type::Pointer(_));
        let handle = Type::of_opencl(&name);
        (is_pointer && parameter.attributes.by_value.is_none() && matches!(handle, Type::Image(_) | Type::Sampler))
            .then(|| (Holder::Value(id, parameter.local), types.intern(handle)))
    });
    stated.collect()
}

/// Reports each place where a function copies a pointer.
fn for_each_copy(module: &Module, id: GlobalId, function: &Function, mut report: impl FnMut(Holder, Holder)) {
    let is_pointer = |ty| matches!(module.types.get(ty), Type::Pointer(_));
    let mut copy = |from: Value, to: Holder| {
        if let Value::Local(local) = from
            && is_pointer(function[local].ty)
        {
            report(Holder::Value(id, local), to);
        }
    };
    for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
        match (&instruction.operation, instruction.result) {
            (&Operation::Store { address: Value::Local(variable), value, .. }, _) => {
                copy(value, Holder::Variable(id, variable));
            }
            (&Operation::Load { address: Value::Local(variable), .. }, Some(result)) => {
                copy(Value::Local(result), Holder::Variable(id, variable));
            }
            (&Operation::Freeze(value), Some(result)) => copy(value, Holder::Value(id, result)),
            (&Operation::Select { if_true, if_false, .. }, Some(result)) => {
                copy(if_true, Holder::Value(id, result));
                copy(if_false, Holder::Value(id, result));
            }
            (Operation::Phi(incoming), Some(result)) => {
                incoming.iter().for_each(|&(value, _)| copy(value, Holder::Value(id, result)));
            }
            (&Operation::Return(Some(value)), _) => copy(value, Holder::Result(id)),
            (Operation::Call(call), result) => {
                let Callee::Value(Value::Constant(callee)) = call.callee else { continue };
                let Some(callee) = module.named_global(callee) else { continue };
                let Definition::Function(called) = &module[callee].definition else { continue };
                for (argument, parameter) in call.arguments.iter().zip(&called.parameters) {
                    if is_pointer(called[parameter.local].ty) && parameter.attributes.by_value.is_none() {
                        copy(argument.value, Holder::Value(callee, parameter.local));
                    }
                }
                if let Some(result) = result.filter(|_| is_pointer(called.result)) {
                    copy(Value::Local(result), Holder::Result(callee));
                }
            }
            _ => {}
        }
    }
}
