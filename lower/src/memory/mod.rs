//! Passes that take memory from variables and pointers to registers, words and device addresses.

pub mod accesses;
pub mod alignment;
pub(crate) mod candidates;
pub mod copies;
pub mod generic;
pub mod globals;
pub mod indexing;
pub mod local;
mod local_types;
pub mod merge;
pub mod offsets;
mod origins;
pub(crate) mod place;
pub mod promote;
pub mod read_only;
pub mod scratch;
pub mod split;
