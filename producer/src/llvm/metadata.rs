//! Metadata: tuples such as `!{i32 2, i32 0}`, and specialised nodes such as `!DILocation(line: 3, scope: !5)`.

use std::borrow::Cow;
use std::ops::Index;

use super::{Module, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub(super) u32);

#[derive(Clone, Debug)]
pub enum Metadata<'a> {
    Null,
    Node(NodeId),
    /// A string, or words of a specialised node as they are written: `true`, `DW_OP_deref` or `DIFlagA | DIFlagB`.
    String(Cow<'a, [u8]>),
    /// A typed value. Only a function's own debug records name its locals.
    Value(Value),
    /// A plain number in a specialised node. One past 128 bits is kept as a string.
    Integer(i128),
}

/// Nodes may refer to each other in a ring.
#[derive(Default)]
pub struct Node<'a> {
    /// Such as `DILocation`. A tuple's is empty.
    pub kind: &'a str,
    /// The names are empty in a tuple and in a `DIExpression`.
    pub fields: Vec<(&'a str, Metadata<'a>)>,
}

/// Nodes by name, such as `dbg`. A name may be there several times.
#[derive(Default)]
pub struct Attachments<'a>(pub Vec<(&'a str, NodeId)>);

impl Attachments<'_> {
    pub fn get(&self, name: &str) -> Option<NodeId> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl Metadata<'_> {
    pub fn as_node(&self) -> Option<NodeId> {
        if let Metadata::Node(id) = *self { Some(id) } else { None }
    }

    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        if let Metadata::String(bytes) = self { Some(String::from_utf8_lossy(bytes)) } else { None }
    }

    pub fn as_value(&self) -> Option<Value> {
        if let Metadata::Value(value) = *self { Some(value) } else { None }
    }

    pub fn as_u32(&self) -> Option<u32> {
        if let Metadata::Integer(number) = *self { number.try_into().ok() } else { None }
    }
}

impl<'a> Node<'a> {
    pub fn field(&self, name: &str) -> Option<&Metadata<'a>> {
        self.fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    pub fn operands(&self) -> impl Iterator<Item = &Metadata<'a>> {
        self.fields.iter().map(|field| &field.1)
    }
}

impl Module<'_> {
    /// The operands of a tuple of typed numbers.
    pub fn numbers(&self, tuple: NodeId) -> Option<Vec<u64>> {
        self[tuple].operands().map(|operand| self.number(operand.as_value()?)).collect()
    }

    /// The operands of a tuple of strings.
    pub fn strings(&self, tuple: NodeId) -> Option<Vec<Cow<'_, str>>> {
        self[tuple].operands().map(Metadata::as_text).collect()
    }
}

impl<'a> Index<NodeId> for Module<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }
}
