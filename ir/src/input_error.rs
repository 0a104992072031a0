//! What can go wrong between a user's input and the IR. The producer and the front end share it.

use crate::limits::PastLimit;

#[derive(Clone, Debug, thiserror::Error)]
pub enum InputError {
    /// What the compiler printed.
    #[error("{0}")]
    Compiler(String),
    #[error("{0}")]
    MissingTool(String),
    #[error("{0}")]
    BadOption(String),
    #[error("malformed SPIR-V: {0}")]
    Malformed(String),
    #[error("malformed LLVM assembly: {0}")]
    MalformedAssembly(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{0}")]
    Limit(String),
}

impl From<PastLimit> for InputError {
    fn from(limit: PastLimit) -> InputError {
        InputError::Limit(limit.to_string())
    }
}
