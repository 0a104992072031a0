//! Reads the debug information in a module's metadata.

use std::borrow::Cow;

use crate::llvm::{Metadata, Module, NodeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SourcePlace {
    /// A `DIFile`.
    file: NodeId,
    pub line: u32,
    pub column: u32,
}

/// Where a `DILocation` or a `DISubprogram` is.
pub fn source_place(module: &Module, node: NodeId) -> Option<SourcePlace> {
    let number = |name| module[node].field(name).and_then(Metadata::as_u32);
    let file_of = |node: NodeId| module[node].field("file")?.as_node();
    let file = file_of(node).or_else(|| file_of(module[node].field("scope")?.as_node()?))?;
    Some(SourcePlace { file, line: number("line")?, column: number("column").unwrap_or(0) })
}

impl SourcePlace {
    pub fn file_name<'m>(&self, module: &'m Module) -> Cow<'m, str> {
        module[self.file].field("filename").and_then(Metadata::as_text).unwrap_or_default()
    }
}
