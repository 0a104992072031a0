//! The producer of Kernel SPIR-V: reads the LLVM assembly that clang writes for `spir64`, and writes SPIR-V.
//!
//! This crate is internal to vulclan and has no stable API.

mod clang;
mod debug;
mod hip;
mod llvm;
mod notes;
mod signature;
mod write;

pub use clang::{
    Clang, ClangOptions, Compiled, Header, Language, SEARCH_VARIABLES, Source, extensions, language_features,
};
pub use vulclan_ir::InputError as Error;

type Result<T> = std::result::Result<T, Error>;

/// Says on which line of the assembly the damage is.
fn at_line(error: Error, line: u32) -> Error {
    match error {
        Error::MalformedAssembly(problem) => Error::MalformedAssembly(format!("line {line}: {problem}")),
        other => other,
    }
}

fn malformed<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::MalformedAssembly(problem.into()))
}

fn unsupported<T>(feature: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(feature.into()))
}

pub struct Translation {
    pub words: Vec<u32>,
    /// The types of each kernel's arguments and its attributes, such as `kernel_arg_type.saxpy.float*,int,`.
    pub notes: Vec<String>,
    /// Whether the program defines a function under a mangled name.
    pub defines_overloads: bool,
}

/// Translates a module of LLVM assembly.
pub fn translate(assembly: &[u8]) -> Result<Translation> {
    let module = llvm::parse(assembly)?;
    let argument_notes = notes::argument_notes(&module);
    let words = write::write(&module, &argument_notes)?;
    let notes = [argument_notes, notes::attribute_notes(&module)].concat();
    Ok(Translation { words, notes, defines_overloads: notes::defines_overloads(&module) })
}

fn translate_hip(assembly: &[u8]) -> Result<Translation> {
    let mut module = llvm::parse(assembly)?;
    hip::rename_kernels(&mut module);
    let notes = hip::argument_notes(&module);
    Ok(Translation { words: write::write(&module, &notes)?, notes, defines_overloads: false })
}
