//! The SSA IR that every stage of vulclan reads and writes.
//!
//! This crate is internal to vulclan and has no stable API.

pub mod analysis;
pub mod assumptions;
mod buffer_source;
mod builder;
mod compact;
mod element;
pub mod float;
mod function;
pub mod image;
mod input_error;
pub mod interface;
mod invariant;
pub mod launch;
pub mod limits;
pub mod link;
mod location;
mod module;
pub mod ops;
mod past_limit;
pub mod printf;
mod rewrite;
pub mod target;
pub mod text;
mod types;
pub mod usage;
mod verify;

pub use assumptions::Assumptions;
pub use builder::{Builder, Operand};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use element::ElementType;
pub use function::{
    Block, BlockData, Def, Edge, Flow, FuncId, Function, Global, Inst, Instruction, Merge, Signature, Terminator,
    Unroll, Value, Values, Variable, VariableData,
};
pub use input_error::InputError;
pub use invariant::Invariant;
pub use location::{InlinedLocations, Location, Locations, MAX_INLINED_CALLS, SourcePlace, linked_source_name};
pub use module::{GlobalData, Globals, Initializer, Kernel, Module, Relocation};
pub use ops::Op;
pub use rewrite::Replacement;
pub use target::Target;
pub use types::{Field, MemType, Scalar, Space, Type, little_endian};
pub use verify::{VerifyError, verify, verify_function};
