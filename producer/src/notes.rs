//! What OpenCL lets a program ask about a kernel, and SPIR-V has no place for.

use vulclan_ir::{ElementType, Type};

use crate::llvm::{Definition, Global, Module, NodeId, Value};

/// The types and qualifiers of each kernel's arguments, in the form in which `llvm-spirv` keeps them:
/// `kernel_arg_type.KERNEL.float*,int,`.
pub fn argument_notes(module: &Module) -> Vec<String> {
    let note = |kernel: &Global, key: &str| {
        let strings = module.strings(kernel.attachments.get(key)?)?;
        let list: String = strings.iter().flat_map(|string| [string, ","]).collect();
        Some(format!("{key}.{}.{list}", kernel.name))
    };
    let keys = ["kernel_arg_type", "kernel_arg_base_type", "kernel_arg_type_qual"];
    module.kernels().into_iter().flat_map(|id| keys.map(|key| note(&module[id], key))).flatten().collect()
}

/// Each kernel's attributes as its source wrote them: `kernel_attributes.KERNEL.reqd_work_group_size(4,1,1) …`.
pub fn attribute_notes(module: &Module) -> Vec<String> {
    let attribute = |kernel: &Global, name: &str| {
        let node = kernel.attachments.get(name)?;
        let operands = match name {
            "vec_type_hint" => type_hint(module, node)?,
            _ => module.numbers(node)?.iter().map(u64::to_string).collect::<Vec<_>>().join(","),
        };
        Some(format!("{name}({operands})"))
    };
    let note = |kernel: &Global| {
        let names = ["vec_type_hint", "work_group_size_hint", "reqd_work_group_size", "intel_reqd_sub_group_size"];
        let attributes: Vec<String> = names.into_iter().filter_map(|name| attribute(kernel, name)).collect();
        format!("kernel_attributes.{}.{}", kernel.name, attributes.join(" "))
    };
    module.kernels().into_iter().map(|id| note(&module[id])).collect()
}

/// Reads `!{<4 x i8> poison, i32 1}`, whose number says whether the type is signed.
fn type_hint(module: &Module, node: NodeId) -> Option<String> {
    let mut operands = module[node].operands();
    let Value::Constant(sample) = operands.next()?.as_value()? else { return None };
    let is_signed = module.number(operands.next()?.as_value()?)? != 0;
    let hinted = module[sample].ty;
    let bits = Some(module.types.lane_bits(hinted)).filter(|bits| (8..=64).contains(bits))?;
    let lane = if module.types.is_float(hinted) { Type::float(bits) } else { Type::int(bits) };
    let ty = Type { lanes: module.types.lanes(hinted).unwrap_or(1).try_into().ok()?, ..lane };
    ty.is_valid().then(|| ElementType { ty, signed: is_signed || ty.is_float() }.to_string())
}

pub fn defines_overloads(module: &Module) -> bool {
    let has_body =
        |global: &Global| matches!(&global.definition, Definition::Function(function) if function.has_body());
    module.globals.iter().any(|global| global.name.starts_with("_Z") && has_body(global))
}
