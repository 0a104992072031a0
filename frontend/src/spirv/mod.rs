//! Translates the SPIR-V of OpenCL kernels and of compute shaders to IR.
//!
//! A module is indexed once, and only what a kernel or a symbol reaches is translated. Producers write a good deal
//! that is not valid, so this reads what they mean; whatever comes out is verified.

mod arithmetic;
mod assertions;
pub(crate) mod binary;
pub(crate) mod bit_fields;
mod body;
mod buffer_place;
mod collectives;
mod composites;
mod constants;
mod convert;
mod folding;
mod geometry;
mod images;
mod index;
mod intel_subgroups;
mod kernel;
mod limbs;
mod llvm_intrinsics;
mod locations;
mod loop_controls;
mod memory;
mod named_atomics;
mod named_builtins;
pub(crate) mod non_uniform;
mod odd_integers;
mod opencl_float;
mod opencl_std;
mod printf;
mod program_variables;
mod shader;
mod sync;
mod translator;
mod type_info;
mod types;
mod wide_floats;
mod work_items;

use rspirv::spirv::{ExecutionMode, Op};
use vulclan_ir::Module;
use vulclan_ir::link::{Library, LinkError};

pub use index::SpirvModule;
pub use program_variables::PlacedModule;
use translator::Translator;

use crate::{Error, Result};

pub(crate) type Id = u32;

pub(crate) fn malformed<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Malformed(problem.into()))
}

pub(crate) fn unsupported<T>(feature: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(feature.into()))
}

impl SpirvModule {
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.entry_points.iter().filter(|entry| !self.is_initializer(entry)).map(|(name, _)| name.as_str())
    }

    /// The kernels that construct the program's variables. Each must run once, on one work-item, before any other.
    pub fn initializer_names(&self) -> impl Iterator<Item = &str> {
        self.entry_points.iter().filter(|entry| self.is_initializer(entry)).map(|(name, _)| name.as_str())
    }

    /// clang's SPIR-V marks these by nothing but their names.
    fn is_initializer(&self, (name, id): &(String, Id)) -> bool {
        let is_constructor = ["_GLOBAL__sub_I_", "_GLOBAL__I_"].iter().any(|start| name.starts_with(start));
        is_constructor || self.has_mode(*id, ExecutionMode::Initializer)
    }

    /// Refuses the execution modes that it would be wrong to ignore.
    fn check_modes(&self, kernel: Id, module: &Module) -> Result<()> {
        use ExecutionMode::*;
        if self.entry_points.iter().any(|entry| self.has_mode(entry.1, Finalizer)) {
            return unsupported("a module with a finalizer kernel");
        }
        let float_modes = [RoundingModeRTZ, RoundingModeRTPINTEL, RoundingModeRTNINTEL, FloatingPointModeALTINTEL];
        if let Some(mode) = float_modes.into_iter().find(|&mode| self.has_mode(kernel, mode)) {
            return unsupported(format!("the execution mode {mode:?}"));
        }
        let counts = [SubgroupsPerWorkgroup, SubgroupsPerWorkgroupId];
        if counts.into_iter().any(|mode| self.has_mode(kernel, mode)) && module.uses_subgroups() {
            return unsupported("a required number of sub-groups");
        }
        Ok(())
    }

    fn required_work_group_size(&self, function: Id) -> Result<Option<[u32; 3]>> {
        let modes =
            self.annotations(function, Op::ExecutionMode).chain(self.annotations(function, Op::ExecutionModeId));
        for mode in modes {
            let size = match (ExecutionMode::from_u32(mode.word(0)?), mode.words_from(1)) {
                (Some(ExecutionMode::LocalSize), &[x, y, z]) => [x, y, z],
                (Some(ExecutionMode::LocalSizeId), &[x, y, z]) => {
                    let size = |id| Translator::new(self).constant_integer(id).map(|size| size as u32);
                    [size(x)?, size(y)?, size(z)?]
                }
                _ => continue,
            };
            return if size.contains(&0) { mode.malformed("requires an empty work-group") } else { Ok(Some(size)) };
        }
        Ok(None)
    }

    /// The exported function or variable called `symbol`, if there is one, with all that it reaches in this module.
    pub fn translate_export(&self, symbol: &str) -> Result<Option<Module>> {
        Translator::new(self).export(symbol)
    }
}

impl Translator<'_> {
    fn export(mut self, symbol: &str) -> Result<Option<Module>> {
        let Some(&id) = self.spirv.exports.get(symbol).filter(|&&id| !self.is_replaced(id)) else { return Ok(None) };
        self.is_library = true;
        match self.spirv.definition(id)?.op {
            Op::Function => _ = self.function(id)?,
            _ => _ = self.global(id)?,
        }
        self.finish().map(Some)
    }
}

/// For a module with no variable that can be written to, such as libclc.
impl Library for SpirvModule {
    fn define(&self, symbol: &str) -> std::result::Result<Option<Module>, LinkError> {
        self.translate_export(symbol).map_err(|error| program_variables::unreadable(symbol, error))
    }
}
