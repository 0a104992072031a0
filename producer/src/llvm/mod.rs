//! A module of LLVM assembly, as [`parse`] reads it.
//!
//! It keeps what gives a program its meaning, and all metadata. Attributes and flags that only permit optimisations
//! are dropped.

mod handles;
mod instruction;
mod layout;
mod lexer;
mod metadata;
mod parse;
mod types;
mod value;

use std::borrow::Cow;
use std::ops::Index;

use smallvec::SmallVec;

pub use instruction::*;
pub use layout::{DataLayout, Layout};
pub use metadata::{Attachments, Metadata, Node, NodeId};
pub use parse::parse;
pub use types::{Image, Type, TypeId, Types};
pub use value::{LocalId, Value};

use crate::Result;

/// How deeply types, constants and metadata may nest.
pub const MAX_DEPTH: usize = vulclan_ir::MemType::MAX_DEPTH;
/// The widest integer that has values. The front end takes no wider one.
pub const MAX_INTEGER_BITS: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstantId(u32);

#[derive(Default)]
pub struct Module<'a> {
    pub source_filename: Option<String>,
    pub types: Types,
    pub data_layout: DataLayout,
    /// In the order in which they are first named.
    pub globals: Vec<Global<'a>>,
    constants: Vec<Constant<'a>>,
    nodes: Vec<Node<'a>>,
    /// Lists such as `!opencl.ocl.version`.
    pub named_nodes: Attachments<'a>,
}

pub struct Global<'a> {
    pub name: String,
    pub linkage: Linkage,
    pub definition: Definition<'a>,
    pub attachments: Attachments<'a>,
    /// Where the assembly defines or declares it.
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    /// Another module's definition may take the place of this one.
    Weak,
}

pub enum Definition<'a> {
    Variable(Variable),
    Function(Function<'a>),
    Alias(ConstantId),
    /// Named, but not read yet. A parsed module has none.
    Missing,
}

pub struct Variable {
    pub ty: TypeId,
    pub address_space: u32,
    pub is_constant: bool,
    /// Whether nothing depends on where it is.
    pub has_unnamed_address: bool,
    /// Whether it only describes the module, as `llvm.used` does.
    pub is_metadata: bool,
    pub align: Option<u64>,
    /// A declaration has none.
    pub initializer: Option<ConstantId>,
}

pub struct Function<'a> {
    pub is_kernel: bool,
    pub is_variadic: bool,
    pub result: TypeId,
    pub parameters: Vec<Parameter>,
    pub locals: Vec<Local<'a>>,
    /// The entry block is the first. A declaration has none.
    pub blocks: Vec<Block<'a>>,
}

pub struct Parameter {
    pub local: LocalId,
    pub attributes: Attributes,
}

/// Those of a parameter or an argument.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    /// The type of which the callee gets a copy.
    pub by_value: Option<TypeId>,
    pub align: Option<u64>,
    pub is_restrict: bool,
}

pub struct Local<'a> {
    /// Empty if it only has a number.
    pub name: Cow<'a, [u8]>,
    pub ty: TypeId,
}

/// Its phis come first, and its one terminator last.
#[derive(Default)]
pub struct Block<'a> {
    pub instructions: Vec<Instruction<'a>>,
}

pub struct Constant<'a> {
    pub ty: TypeId,
    pub kind: ConstantKind<'a>,
}

/// The bits of a number, 64 at a time from the lowest. Those past its width are zero.
pub type Limbs = SmallVec<[u64; 2]>;

pub enum ConstantKind<'a> {
    /// `zeroinitializer` or `null`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Number(Limbs),
    /// An array of numbers of 8, 16, 32 or 64 bits, in little-endian order with no padding.
    Data(Vec<u8>),
    /// Each member, element or lane.
    Parts(Vec<ConstantId>),
    Splat(ConstantId),
    Address(GlobalId),
    Expression(Box<Operation<'a>>),
    /// What it is, for a message.
    Unsupported(String),
}

impl<'a> Module<'a> {
    pub fn layout(&self, ty: TypeId) -> Result<Layout> {
        self.data_layout.of(&self.types, ty)
    }

    pub fn global_ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        (0..self.globals.len()).map(GlobalId)
    }

    /// The lowest 64 bits of a number that is written out, or of each lane of a splat.
    pub fn number(&self, value: Value) -> Option<u64> {
        let Value::Constant(id) = value else { return None };
        match &self[id].kind {
            ConstantKind::Zero => Some(0),
            ConstantKind::Number(limbs) => Some(limbs[0]),
            &ConstantKind::Splat(lane) => self.number(Value::Constant(lane)),
            ConstantKind::Parts(lanes) if self.types.lanes(self[id].ty).is_some() => {
                let mut numbers = lanes.iter().map(|&lane| self.number(Value::Constant(lane)));
                let first = numbers.next()??;
                numbers.all(|number| number == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    /// The members or the elements of a constant that lists them.
    pub fn parts(&self, constant: ConstantId) -> &[ConstantId] {
        if let ConstantKind::Parts(parts) = &self[constant].kind { parts } else { &[] }
    }

    /// The global that a constant names, behind any casts of the pointer.
    pub fn named_global(&self, constant: ConstantId) -> Option<GlobalId> {
        match &self[constant].kind {
            &ConstantKind::Address(global) => Some(global),
            ConstantKind::Expression(operation) => match **operation {
                Operation::Cast(Cast::Bits | Cast::AddressSpace, Value::Constant(inner)) => self.named_global(inner),
                _ => None,
            },
            _ => None,
        }
    }

    /// The function that a global is, or is an alias of.
    pub fn function(&self, mut id: GlobalId) -> Option<&Function<'a>> {
        for _ in 0..MAX_DEPTH {
            match &self[id].definition {
                Definition::Function(function) => return Some(function),
                &Definition::Alias(target) => id = self.named_global(target)?,
                _ => break,
            }
        }
        None
    }

    /// The kernels that the module defines, in the order of the text.
    pub fn kernels(&self) -> Vec<GlobalId> {
        let is_kernel = |&id: &GlobalId| matches!(&self[id].definition, Definition::Function(function) if function.is_kernel && function.has_body());
        let mut kernels: Vec<GlobalId> = self.global_ids().filter(is_kernel).collect();
        kernels.sort_by_key(|&id| self[id].line);
        kernels
    }
}

impl Function<'_> {
    pub fn has_body(&self) -> bool {
        !self.blocks.is_empty()
    }
}

impl<'a> Index<GlobalId> for Module<'a> {
    type Output = Global<'a>;

    fn index(&self, id: GlobalId) -> &Global<'a> {
        &self.globals[id.0]
    }
}

impl<'a> Index<ConstantId> for Module<'a> {
    type Output = Constant<'a>;

    fn index(&self, id: ConstantId) -> &Constant<'a> {
        &self.constants[id.0 as usize]
    }
}

impl<'a> Index<LocalId> for Function<'a> {
    type Output = Local<'a>;

    fn index(&self, id: LocalId) -> &Local<'a> {
        &self.locals[id.index()]
    }
}
