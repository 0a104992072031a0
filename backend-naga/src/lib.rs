//! Writes fully lowered IR as WGSL, Metal or HLSL, through naga.
//!
//! It builds naga's IR directly. naga's reader of SPIR-V would change the meaning of some instructions, and would put the
//! built-in values in private variables, which WGSL does not let decide whether a barrier runs.
//!
//! This crate is internal to vulclan and has no stable API.

mod alu;
mod body;
mod languages;
mod memory;
mod resources;
mod uniformity;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use vulclan_ir::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Msl,
    Hlsl,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the back end was given {0}")]
    NotLowered(String),
    #[error("naga refuses the module: {0}")]
    Refused(String),
}

pub struct Source {
    pub text: String,
    /// For each kernel. A name that the language reserves is changed.
    pub entry_points: Vec<String>,
}

/// Each kernel has a required work-group size. `argument_room` is the local memory for its arguments, in bytes.
pub fn emit(modules: &[Module], language: Language, argument_room: u32) -> Result<Source, Error> {
    let mut module = naga::Module::default();
    for lowered in modules {
        let kernel = lowered.kernel.as_ref().ok_or_else(|| Error::NotLowered("a module with no kernel".into()))?;
        let entry = body::entry_point(
            &mut module,
            &lowered.functions[kernel.function],
            &kernel.interface,
            argument_room,
            language,
        )?;
        module.entry_points.push(entry);
    }
    languages::write(&module, &validate(&module)?, language)
}

fn validate(module: &naga::Module) -> Result<naga::valid::ModuleInfo, Error> {
    Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(module).map_err(refused)
}

/// With its causes.
fn refused(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    Error::Refused(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
}
