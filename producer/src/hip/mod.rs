//! HIP and CUDA kernels: the headers that they are compiled with, and what OpenCL C's metadata would say of them.

use rustc_hash::FxHashMap;
use vulclan_ir::ElementType;
use vulclan_ir::link::demangle;

use crate::debug::{DeclaredType, parameter_types};
use crate::llvm::{Definition, GlobalId, Module};

/// Every source starts with it.
pub const MAIN_HEADER: &str = "hip/hip_runtime.h";
pub const HEADERS: [(&str, &str); 7] = [
    (MAIN_HEADER, include_str!("runtime.h")),
    ("cuda_fp16.h", include_str!("half.h")),
    ("hip/hip_fp16.h", include_str!("half.h")),
    ("vulclan/atomics.h", include_str!("atomics.h")),
    ("vulclan/maths.h", include_str!("maths.h")),
    ("vulclan/vectors.h", include_str!("vectors.h")),
    ("vulclan/warps.h", include_str!("warps.h")),
];
/// A source may include these, and the main header has what device code gets from them.
pub const EMPTY_HEADERS: [&str; 19] = [
    "algorithm",
    "assert.h",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "cstdio",
    "cstdlib",
    "cstring",
    "cuda.h",
    "cuda_runtime.h",
    "device_launch_parameters.h",
    "math.h",
    "new",
    "stdio.h",
    "stdlib.h",
    "string.h",
];

/// Gives kernels and their parameters the names that the source has for them. Overloads keep their parameter lists.
pub fn rename_kernels(module: &mut Module) {
    let names = |id: GlobalId| {
        let full = demangle(&module[id].name).trim_matches('`').trim_start_matches("void ").to_owned();
        (id, without_parameters(&full).to_owned(), full)
    };
    let kernels: Vec<_> = module.kernels().into_iter().map(names).collect();
    let mut uses = FxHashMap::<String, usize>::default();
    let others = module.globals.iter().map(|global| &global.name);
    let short_names = kernels.iter().filter(|(id, short, _)| *short != module[*id].name).map(|(_, short, _)| short);
    others.chain(short_names).for_each(|name| *uses.entry(name.clone()).or_default() += 1);

    for (id, short, full) in kernels {
        let kernel = &mut module.globals[id.0];
        kernel.name = if uses[&short] == 1 { short } else { full };
        let Definition::Function(function) = &mut kernel.definition else { continue };
        for parameter in &function.parameters {
            let name = &mut function.locals[parameter.local.index()].name;
            *name = name.strip_suffix(b".coerce").unwrap_or(name).to_vec().into();
        }
    }
}

fn without_parameters(signature: &str) -> &str {
    let mut depth = 0;
    let opening = signature.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    &signature[..opening.filter(|_| signature.ends_with(')')).unwrap_or(signature.len())]
}

/// As [`crate::notes::argument_notes`] gives them for OpenCL C.
pub fn argument_notes(module: &Module) -> Vec<String> {
    let mut notes = Vec::new();
    for id in module.kernels() {
        let kernel = &module[id];
        let Some(types) = kernel.attachments.get("dbg").and_then(|node| parameter_types(module, node)) else {
            continue;
        };
        // An empty struct may be passed as nothing, and the types would then be out of step.
        if module.function(id).is_none_or(|function| function.parameters.len() != types.len()) {
            continue;
        }
        let list =
            |describe: fn(&DeclaredType) -> String| types.iter().map(|ty| describe(ty) + ",").collect::<String>();
        notes.push(format!("kernel_arg_type.{}.{}", kernel.name, list(type_name)));
        notes.push(format!("kernel_arg_type_qual.{}.{}", kernel.name, list(qualifiers)));
    }
    notes
}

/// OpenCL C's name for a type with the same layout, if it has one.
fn type_name(ty: &DeclaredType) -> String {
    let name = ty.name.replace("longlong", "long").replace(',', ";");
    let name = match ElementType::named(&name) {
        // OpenCL C's vectors of three are padded, so a buffer of HIP's is one of their lanes.
        Some(element) if element.ty.lanes() == 3 && ty.is_pointer => name.trim_end_matches('3').to_owned(),
        Some(element) if element.ty.lanes() == 3 => format!("struct {name}"),
        _ => name,
    };
    if ty.is_pointer { name + "*" } else { name }
}

fn qualifiers(ty: &DeclaredType) -> String {
    if ty.is_pointer && ty.is_const { "const" } else { "" }.to_owned()
}
