//! Program-scope variables in global memory.
//!
//! They outlive a launch and are shared by a program's kernels, so they lie in one block that the host keeps, at offsets
//! which do not depend on the kernel. In a program that has any, the constants lie there too, since either kind may
//! point to the other.

use rspirv::spirv::Decoration;
use rustc_hash::FxHashMap;
use vulclan_ir::Space;
use vulclan_ir::interface::ModuleData;

use super::translator::Translator;
use super::{Id, SpirvModule, unsupported};
use crate::{Error, Result};

/// A declaration named this, a number, a dot and a name stands for that many bytes into the module's own variable.
pub const STAND_IN: &str = "at.";

pub struct ProgramVariables {
    pub offsets: FxHashMap<Id, u64>,
    pub initial: ModuleData,
}

impl SpirvModule {
    /// The variable and the offset that `id` stands for, if it is a stand-in.
    pub(super) fn stood_for(&self, id: Id) -> Option<(Id, u64)> {
        let symbol = self.linkage(id)?.0;
        let (offset, name) = symbol.strip_prefix(STAND_IN)?.split_once('.')?;
        let variable = self.program_scope.iter().find(|&&other| self.name(other).as_deref() == Some(name))?;
        Some((*variable, offset.parse::<i64>().ok()? as u64))
    }

    /// Absent if no variable can be written to.
    pub(super) fn program_variables(&self) -> Result<Option<&ProgramVariables>> {
        self.variable_block.get_or_init(|| lay_out(self)).as_ref().map(Option::as_ref).map_err(Error::clone)
    }
}

fn lay_out(spirv: &SpirvModule) -> Result<Option<ProgramVariables>> {
    let mut translator = Translator::new(spirv);
    let mut defined = spirv.program_scope.clone();
    defined.retain(|&id| spirv.linkage(id).is_none_or(|(_, imported)| !imported));
    let mut is_writable = |id: Id| {
        translator.pointee_of(id).is_ok_and(|(space, _)| space == Space::Global)
            && !spirv.is_decorated(id, Decoration::Constant)
    };
    if !defined.iter().any(|&id| is_writable(id)) {
        return Ok(None);
    }
    let globals = defined.iter().map(|&id| translator.global(id)).collect::<Result<Vec<_>>>()?;
    let module = translator.finish()?;
    if module.globals.len() != globals.len() {
        return unsupported("a program-scope variable that points outside its module");
    }
    let (offsets, initial) = module.pack_data(&globals).map_err(Error::Limit)?;
    Ok(Some(ProgramVariables {
        offsets: defined.into_iter().zip(globals.iter().map(|&global| offsets[global])).collect(),
        initial,
    }))
}
