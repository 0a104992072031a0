//! The producer of Kernel SPIR-V: reads the LLVM assembly that clang writes for `spir64`, and writes SPIR-V.
//!
//! This crate is internal to vulclan and has no stable API.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("malformed LLVM assembly: {0}")]
    Malformed(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{0}")]
    Limit(String),
}

type Result<T> = std::result::Result<T, Error>;

pub struct Translation {
    pub words: Vec<u32>,
    /// The types of each kernel's arguments and its attributes, such as `kernel_arg_type.saxpy.float*,int,`.
    pub notes: Vec<String>,
    /// Whether the program defines a function under a mangled name.
    pub defines_overloads: bool,
}

/// Translates a module of LLVM assembly.
pub fn translate(_assembly: &[u8]) -> Result<Translation> {
    Err(Error::Unsupported("LLVM assembly".to_owned()))
}
