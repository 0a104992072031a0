//! How a program is built.

use std::path::Path;

use crate::{Error, ErrorKind, Program, Result};

/// OpenCL's build options, and the libraries to link.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub(crate) words: Vec<String>,
    pub(crate) libraries: Vec<Program>,
    pub(crate) constants: Vec<(u32, Vec<u8>)>,
}

impl BuildOptions {
    /// No options: OpenCL C 1.2, optimised.
    pub fn new() -> BuildOptions {
        BuildOptions::default()
    }

    /// Reads options as `clBuildProgram` takes them, such as `-D N=4 -I "my headers" -cl-mad-enable`.
    pub fn parse(text: &str) -> Result<BuildOptions> {
        let unclosed =
            || Error::new(ErrorKind::InvalidInput, format!("the build options have an unclosed quote: {text}"));
        Ok(BuildOptions { words: shlex::split(text).ok_or_else(unclosed)?, ..BuildOptions::default() })
    }

    /// Adds one option, such as `-cl-std=CL3.0`. A later option wins over an earlier one.
    pub fn option(mut self, option: impl Into<String>) -> BuildOptions {
        self.words.push(option.into());
        self
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(self, definition: impl Into<String>) -> BuildOptions {
        self.option("-D").option(definition)
    }

    /// Adds a folder to search for headers.
    pub fn include(self, folder: impl AsRef<Path>) -> BuildOptions {
        self.option("-I").option(folder.as_ref().to_string_lossy())
    }

    /// Gives a specialization constant of SPIR-V a value, as little-endian bytes. A boolean has one.
    pub fn specialize(mut self, spec_id: u32, value: &[u8]) -> BuildOptions {
        self.constants.push((spec_id, value.to_vec()));
        self
    }

    /// Adds a program in which to look for what this one declares and does not define.
    pub fn link(mut self, library: &Program) -> BuildOptions {
        self.libraries.push(library.clone());
        self
    }
}
