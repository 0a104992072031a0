//! The front end: compiles WGSL and GLSL to SPIR-V, finds libclc, and translates SPIR-V to IR.
//!
//! This crate is internal to vulclan and has no stable API.

mod glsl;
mod libclc;
mod specialization;
mod spirv;
mod vulkan;
mod wgsl;

use vulclan_ir::limits::PastLimit;

pub use glsl::{Compiled, Input, compile_glsl, find_glslang};
pub use libclc::Libclc;
pub use specialization::Specialization;
pub use spirv::{PlacedModule, SpirvModule};
pub use vulkan::read_vulkan_module;
pub use wgsl::compile_wgsl;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// What the compiler printed.
    #[error("{0}")]
    Compiler(String),
    #[error("{0}")]
    MissingTool(String),
    #[error("{0}")]
    BadOption(String),
    #[error("malformed SPIR-V: {0}")]
    Malformed(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{0}")]
    Limit(String),
}

impl From<PastLimit> for Error {
    fn from(limit: PastLimit) -> Error {
        Error::Limit(limit.to_string())
    }
}

type Result<T> = std::result::Result<T, Error>;
