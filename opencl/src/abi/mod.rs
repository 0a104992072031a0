//! The edge between C and Rust.
//!
//! A call's pointers arrive as the wrappers of [`pointers`], which only [`shell`] makes. OpenCL has the program promise
//! that each is null or good for what the specification says of it, so their methods are safe to call, given the count
//! that the same call came with. Handles need no promise: they are looked up.

pub mod callback;
mod dispatch;
mod from_c;
mod functions;
pub mod host_memory;
pub mod object;
pub mod pointers;
pub mod process;
mod shell;

pub use functions::extension_function;
