//! Translates Kernel SPIR-V to IR.
//!
//! A module is indexed once, and only what a kernel or a symbol reaches is translated. Producers write a good deal
//! that is not valid, so this reads what they mean; whatever comes out is verified.

mod arithmetic;
mod binary;
mod bit_fields;
mod body;
mod collectives;
mod composites;
mod constants;
mod convert;
mod folding;
mod geometry;
mod images;
mod index;
mod kernel;
mod limbs;
mod llvm_intrinsics;
mod memory;
mod named_atomics;
mod named_builtins;
mod non_uniform;
mod odd_integers;
mod opencl_float;
mod opencl_std;
mod printf;
mod program_variables;
mod sync;
mod translator;
mod types;
mod work_items;

use vulclan_ir::Module;
use vulclan_ir::link::{Library, LinkError, demangle};

pub(crate) use images::{IMAGE_FUNCTIONS, SAMPLER_INITIALIZER};
pub use index::SpirvModule;
pub(crate) use named_atomics::C11_MARK;
pub(crate) use named_builtins::{HIDDEN_PREFIX, MEMMOVE, PRINTF, TRUNCATION};
pub(crate) use program_variables::STAND_IN;
use translator::Translator;

use crate::{Error, Result};

type Id = u32;

fn malformed<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Malformed(problem.into()))
}

fn unsupported<T>(feature: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(feature.into()))
}

impl SpirvModule {
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.entry_points.iter().map(|(name, _)| name.as_str())
    }

    /// The kernel called `name`, if there is one, with all that it reaches in this module.
    pub fn translate_kernel(&self, name: &str) -> Result<Option<Module>> {
        let Some(&(_, function)) = self.entry_points.iter().find(|entry| entry.0 == name) else { return Ok(None) };
        let mut translator = Translator::new(self);
        translator.variables = self.program_variables()?;
        translator.kernel(name, function)?;
        translator.finish().map(Some)
    }

    /// The exported function or variable called `symbol`, if there is one, with all that it reaches in this module.
    pub fn translate_export(&self, symbol: &str) -> Result<Option<Module>> {
        let Some(&id) = self.exports.get(symbol) else { return Ok(None) };
        let mut translator = Translator::new(self);
        translator.is_library = true;
        match self.definition(id)?.op {
            rspirv::spirv::Op::Function => _ = translator.function(id)?,
            _ => _ = translator.global(id)?,
        }
        translator.finish().map(Some)
    }
}

impl Library for SpirvModule {
    fn define(&self, symbol: &str) -> std::result::Result<Option<Module>, LinkError> {
        self.translate_export(symbol)
            .map_err(|error| LinkError::Unreadable(format!("in {}: {error}", demangle(symbol))))
    }
}
