//! A kernel's attributes as its source wrote them, from LLVM assembly. SPIR-V keeps no sign for a type hint.

use rustc_hash::FxHashMap;
use vulclan_ir::{ElementType, Type};

/// One note for each kernel: `kernel_attributes.KERNEL.reqd_work_group_size(4,1,1) …`.
pub fn attribute_notes(text: &str) -> Vec<String> {
    let nodes: FxHashMap<&str, &str> =
        text.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.split_once(" = !{")).collect();
    let note = |line: &str| {
        let kernel = line.split_once('@')?.1.split_once('(')?.0.trim_matches('"');
        let attribute = |name: &str| {
            let node = nodes.get(line.split_once(&format!("!{name} "))?.1.split(' ').next()?)?.strip_suffix('}')?;
            let operands =
                if name == "vec_type_hint" { type_hint(node)? } else { node.replace("i32", "").replace(' ', "") };
            Some(format!("{name}({operands})"))
        };
        let attributes: Vec<String> = ["vec_type_hint", "work_group_size_hint", "reqd_work_group_size"]
            .into_iter()
            .filter_map(attribute)
            .collect();
        Some(format!("kernel_attributes.{kernel}.{}", attributes.join(" ")))
    };
    text.lines().filter(|line| line.starts_with("define ") && line.contains(" spir_kernel ")).filter_map(note).collect()
}

/// Reads `<4 x i8> poison, i32 1`, whose last number says whether the type is signed.
fn type_hint(node: &str) -> Option<String> {
    let (lanes, rest) = node.strip_prefix('<').map_or(Some(("1", node)), |vector| vector.split_once(" x "))?;
    let lane = match rest.split([' ', '>']).next()? {
        "half" => Type::F16,
        "float" => Type::F32,
        "double" => Type::F64,
        integer => Type::int(integer.strip_prefix('i')?.parse().ok()?),
    };
    let ty = Type { lanes: lanes.parse().ok()?, ..lane };
    Some(ElementType { ty, signed: ty.is_float() || node.ends_with('1') }.to_string())
}
