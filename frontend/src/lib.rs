//! The front end: compiles WGSL and GLSL to SPIR-V, finds libclc, and translates SPIR-V to IR.
//!
//! This crate is internal to vulclan and has no stable API.

mod glsl;
mod libclc;
mod specialization;
mod spirv;
mod vulkan;
mod wgsl;

pub use glsl::{Compiled, Input, compile_glsl, find_glslang};
pub use libclc::Libclc;
pub use specialization::Specialization;
pub use spirv::{PlacedModule, SpirvModule};
pub use vulclan_ir::InputError as Error;
pub use vulkan::read_vulkan_module;
pub use wgsl::compile_wgsl;

type Result<T> = std::result::Result<T, Error>;
