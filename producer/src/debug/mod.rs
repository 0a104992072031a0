//! Reads debug information: where an instruction comes from, and what the source calls a variable.
//!
//! It never changes what a program does, so metadata that makes no sense counts as absent.

use std::borrow::Cow;
use std::path::{Component, Path};

use rustc_hash::FxHashMap;
use vulclan_ir::{ElementType, Type};

use crate::llvm::{Function, LocalId, Metadata, Module, NodeId, Operation, Value};

/// How far scopes and inlined calls are followed outwards. This also ends a ring.
const MAX_CHAIN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SourcePlace {
    /// A `DIFile`.
    pub file: NodeId,
    pub line: u32,
    pub column: u32,
}

fn node_field(module: &Module, node: NodeId, name: &str) -> Option<NodeId> {
    module[node].field(name)?.as_node()
}

fn number_field(module: &Module, node: NodeId, name: &str) -> u32 {
    module[node].field(name).and_then(Metadata::as_u32).unwrap_or(0)
}

fn text_field<'m>(module: &'m Module, node: NodeId, name: &str) -> Cow<'m, str> {
    module[node].field(name).and_then(Metadata::as_text).unwrap_or_default()
}

fn chain<'m>(module: &'m Module, start: NodeId, link: &'m str) -> impl Iterator<Item = NodeId> {
    std::iter::successors(Some(start), move |&node| node_field(module, node, link)).take(MAX_CHAIN)
}

/// That of a `DILocation` or a `DISubprogram`. Its line is 0 for code that has no one place.
pub fn source_place(module: &Module, node: NodeId) -> Option<SourcePlace> {
    let file = chain(module, node, "scope").find_map(|scope| node_field(module, scope, "file"))?;
    Some(SourcePlace { file, line: number_field(module, node, "line"), column: number_field(module, node, "column") })
}

/// The `DISubprogram` in which a location lies.
pub fn source_function(module: &Module, location: NodeId) -> Option<NodeId> {
    chain(module, location, "scope").find(|&scope| module[scope].kind == "DISubprogram")
}

pub fn source_name<'m>(module: &'m Module, node: NodeId) -> Cow<'m, str> {
    text_field(module, node, "name")
}

/// The locations of the calls that a location was inlined at, from the innermost.
pub fn inlined_calls(module: &Module, location: NodeId) -> impl Iterator<Item = NodeId> {
    chain(module, location, "inlinedAt").skip(1)
}

/// The name of the source that the module was compiled from, as clang's messages have it.
pub fn main_file<'m>(module: &'m Module) -> Option<&'m str> {
    module.source_filename.as_deref().map(|name| if name == "-" { "<stdin>" } else { name })
}

fn is_same_path(first: &Path, second: &Path) -> bool {
    let is_step = |part: &Component| *part != Component::CurDir;
    first.components().filter(is_step).eq(second.components().filter(is_step))
}

impl SourcePlace {
    /// The main source always has the name that [`main_file`] gives, however its `DIFile` spells it.
    pub fn file_name<'m>(&self, module: &'m Module) -> Cow<'m, str> {
        let name = text_field(module, self.file, "filename");
        let full = Path::new(&*text_field(module, self.file, "directory")).join(&*name);
        let is_main = |main: &&str| [Path::new(&*name), &full].iter().any(|path| is_same_path(path, Path::new(main)));
        main_file(module).filter(is_main).map_or(name, Cow::Borrowed)
    }
}

/// The names of a function's variables in the source. Those of their `alloca`s are altered to be unique, or dropped.
pub fn variable_names<'m>(module: &'m Module, function: &Function) -> FxHashMap<LocalId, Cow<'m, str>> {
    let described = |operation: &Operation| {
        let Operation::Debug { kind, operands } = operation else { return None };
        let address = match kind.as_str() {
            "declare" => operands.first()?,
            "assign" => operands.get(4)?,
            _ => return None,
        };
        let Value::Local(local) = address.as_value()? else { return None };
        Some((local, source_name(module, operands.get(1)?.as_node()?)))
    };
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    let named = instructions.filter_map(|instruction| described(&instruction.operation));
    named.filter(|(_, name)| !name.is_empty()).collect()
}

/// An optimiser keeps variables in values, where clang itself gives each an address.
pub fn is_optimized(function: &Function) -> bool {
    let mut instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    instructions
        .any(|each| matches!(&each.operation, Operation::Debug { kind, .. } if kind == "value" || kind == "assign"))
}

/// The type of a parameter, or what it points to.
pub struct DeclaredType {
    /// That of a struct, or OpenCL C's for a number.
    pub name: String,
    pub is_pointer: bool,
    pub is_const: bool,
}

/// Those of a `DISubprogram`.
pub fn parameter_types(module: &Module, function: NodeId) -> Option<Vec<DeclaredType>> {
    let list = node_field(module, node_field(module, function, "type")?, "types")?;
    // The first is the result.
    module[list].operands().skip(1).map(|ty| Some(declared_type(module, ty.as_node()?))).collect()
}

fn declared_type(module: &Module, node: NodeId) -> DeclaredType {
    let mut declared = DeclaredType { name: "void".to_owned(), is_pointer: false, is_const: false };
    for link in chain(module, node, "baseType") {
        let bits = number_field(module, link, "size");
        match (&*text_field(module, link, "tag"), &*text_field(module, link, "encoding")) {
            ("DW_TAG_pointer_type", _) if declared.is_pointer => {
                return DeclaredType { name: "void*".to_owned(), ..declared };
            }
            ("DW_TAG_pointer_type", _) => declared.is_pointer = true,
            ("DW_TAG_const_type", _) => declared.is_const = declared.is_pointer,
            ("DW_TAG_structure_type" | "DW_TAG_class_type" | "DW_TAG_union_type", _) => {
                declared.name = source_name(module, link).into_owned();
            }
            (_, encoding) if !encoding.is_empty() && matches!(bits, 8 | 16 | 32 | 64) => {
                let is_float = encoding == "DW_ATE_float" && bits > 8;
                let ty = if is_float { Type::float(bits) } else { Type::int(bits) };
                declared.name =
                    ElementType { ty, signed: is_float || encoding.starts_with("DW_ATE_signed") }.to_string();
            }
            _ => {}
        }
    }
    declared
}
