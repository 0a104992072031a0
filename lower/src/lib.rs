//! IR-to-IR passes, one a file, and the phases that order them: [`pipeline`].
//!
//! A pass takes its policy as an argument, and asks [`vulclan_ir::Target`] about the device.
//!
//! This crate is internal to vulclan and has no stable API.

pub mod annotations;
pub mod arguments;
pub mod barrier_loops;
pub mod builtin_calls;
pub mod collectives;
pub mod float_atomics;
pub mod images;
pub mod inline;
pub mod inputs;
pub mod link;
pub mod memory;
pub mod numeric;
pub mod opaque;
pub mod opt;
pub mod pipeline;
pub mod portable;
pub mod quirks;
pub mod relax;
pub mod structurize;
pub mod subgroups;
pub mod usage;
mod util;
pub mod work_items;

use vulclan_ir::limits::PastLimit;
use vulclan_ir::link::LinkError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Link(#[from] LinkError),
    /// The kernel is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The kernel needs what the target lacks.
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Limit(String),
    /// A pass or a phase broke the IR.
    #[error("the {step} left invalid IR: {problem}\n{module}")]
    Bug { step: String, problem: String, module: String },
}

impl From<PastLimit> for Error {
    fn from(limit: PastLimit) -> Error {
        Error::Limit(limit.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;
