//! The calls, with their checks. A function's parameters are those of its call, less any last one for the status.

#![allow(clippy::too_many_arguments)]

pub mod buffer;
pub mod buffer_transfer;
pub mod build;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod device_info;
mod enqueue;
pub mod event;
pub mod image;
pub mod image_transfer;
mod info;
pub mod kernel;
pub mod kernel_info;
pub mod launch;
pub mod map;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod svm;
pub mod usm;
pub mod variables;

/// A new object's handle, or some memory.
type Created = crate::status::Result<*mut std::ffi::c_void>;

/// An origin or a size, in three dimensions.
type Triple = crate::abi::pointers::In<[usize; 3]>;

/// What most calls are written in.
mod prelude {
    pub use opencl_sys::*;
    pub use vulclan_runtime::Command;

    pub(super) use super::enqueue::{Enqueue, EventOut, Waits};
    pub(super) use super::info::Info;
    pub(super) use super::{Created, Triple};
    pub use crate::abi::host_memory::HostPointer;
    pub use crate::abi::object::{Handle, Object, Ref};
    pub use crate::abi::pointers::{Address, In, Out};
    pub use crate::status::{Result, require};
}
