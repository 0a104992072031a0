//! One compiled source or SPIR-V module with its options, and its stored form.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vulclan_frontend::SpirvModule;
use vulclan_ir::Module;
use vulclan_lower::relax;
use vulclan_producer::{ClangOptions, Compiled};

use crate::{Error, Result};

pub(crate) struct Unit {
    pub spirv: Arc<SpirvModule>,
    pub options: ClangOptions,
    pub log: String,
    pub source: Option<Vec<u8>>,
}

/// What is stored of a unit beside its SPIR-V. It is part of the format of program binaries.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredUnit {
    options: Vec<String>,
    notes: Vec<String>,
    log: String,
}

impl Unit {
    pub fn produced(compiled: Compiled, options: &ClangOptions) -> Result<Unit> {
        let mut spirv =
            SpirvModule::parse(bytemuck::cast_slice(&compiled.translation.words)).map_err(Error::frontend)?;
        spirv.set_notes(compiled.translation.notes);
        Ok(Unit { spirv: Arc::new(spirv), options: options.clone(), log: compiled.log, source: None })
    }

    pub fn store(&self) -> (StoredUnit, Vec<u8>) {
        // Macros and include folders are not stored: they have had their effect, and may be private.
        let options = self.options.words().iter().filter(|word| word.starts_with("-cl-")).cloned().collect();
        let bytes = self.spirv.words().iter().flat_map(|word| word.to_le_bytes()).collect();
        (StoredUnit { options, notes: self.spirv.notes().to_vec(), log: self.log.clone() }, bytes)
    }

    pub fn restore(stored: StoredUnit, bytes: &[u8]) -> Result<Unit> {
        let mut spirv = SpirvModule::parse(bytes).map_err(Error::frontend)?;
        spirv.set_notes(stored.notes);
        Ok(Unit {
            spirv: Arc::new(spirv),
            options: ClangOptions::parse(&stored.options).map_err(Error::frontend)?,
            log: stored.log,
            source: None,
        })
    }

    /// Applies the build options that change a kernel's IR, such as relaxed maths.
    pub fn apply_options(&self, module: &mut Module) {
        for func in module.functions.values_mut().filter(|func| !func.is_declaration()) {
            if self.options.is_relaxed() {
                relax::use_approximations(func);
            }
            if self.options.fuses_multiply_adds() {
                relax::fuse_multiply_adds(func);
            }
        }
        if let Some(kernel) = &mut module.kernel {
            kernel.interface.allows_partial_groups &= !self.options.has("-cl-uniform-work-group-size");
        }
    }
}
