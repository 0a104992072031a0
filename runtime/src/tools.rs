//! The outside programs and libraries that building needs.

use std::path::PathBuf;

use vulclan_frontend::{Libclc, find_glslang};
use vulclan_producer::Clang;

use crate::{Error, Result};

/// What was found on this system. An error says how to install what is missing.
#[derive(Clone, Debug)]
pub struct Tools {
    /// The compiler of OpenCL C. Kernel SPIR-V needs none.
    pub clang: Result<PathBuf>,
    /// The `llvm-spirv` that was chosen in place of our own SPIR-V translator.
    pub translator: Option<PathBuf>,
    /// The compiler of GLSL.
    pub glslang: Result<PathBuf>,
    /// The maths library. Only kernels that call maths functions need it.
    pub libclc: Result<PathBuf>,
}

impl Tools {
    /// Says where the OpenCL driver was loaded from, since a package has libclc beside it.
    pub fn look_beside(driver: PathBuf) {
        Libclc::look_beside(driver);
    }

    /// Looks where a build would.
    pub fn find() -> Tools {
        let clang = Clang::find().map_err(Error::frontend);
        Tools {
            translator: clang.as_ref().ok().and_then(|clang| clang.translator.clone()),
            clang: clang.map(|clang| clang.path),
            glslang: find_glslang().map_err(Error::frontend),
            libclc: Libclc::path().map_err(Error::frontend),
        }
    }
}
