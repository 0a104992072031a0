//! How a program is built.

use std::fmt;
use std::path::Path;

use crate::{Program, Result};

/// OpenCL's build options, and the libraries to link.
#[derive(Clone, Default)]
pub struct BuildOptions(pub(crate) vulclan_runtime::BuildOptions);

impl BuildOptions {
    /// No options: OpenCL C 1.2, optimised.
    pub fn new() -> BuildOptions {
        BuildOptions::default()
    }

    /// Reads options as `clBuildProgram` takes them, such as `-D N=4 -I "my headers" -cl-mad-enable`.
    pub fn parse(text: &str) -> Result<BuildOptions> {
        vulclan_runtime::BuildOptions::parse(text).map(BuildOptions)
    }

    /// Adds one option, such as `-cl-std=CL3.0`. A later option wins over an earlier one.
    pub fn option(self, option: impl Into<String>) -> BuildOptions {
        BuildOptions(self.0.option(option))
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(self, definition: impl Into<String>) -> BuildOptions {
        BuildOptions(self.0.define(definition))
    }

    /// Adds a folder to search for headers.
    pub fn include(self, folder: impl AsRef<Path>) -> BuildOptions {
        BuildOptions(self.0.include(folder))
    }

    /// Gives a specialization constant of SPIR-V a value, as little-endian bytes. A boolean has one.
    pub fn specialize(self, spec_id: u32, value: &[u8]) -> BuildOptions {
        BuildOptions(self.0.specialize(spec_id, value))
    }

    /// Adds a program in which to look for what this one declares and does not define.
    pub fn link(self, library: &Program) -> BuildOptions {
        BuildOptions(self.0.link(&library.0))
    }
}

impl fmt::Debug for BuildOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
