//! Program-scope variables in global memory.
//!
//! They outlive a launch and are shared by all of a program's modules, so they lie in one block that the host keeps, at
//! offsets which do not depend on the kernel. In a program that has any, the constants lie there too, since either kind may
//! point to the other.

use std::ops::Range;
use std::sync::Arc;

use rspirv::spirv::Decoration;
use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::interface::ModuleData;
use vulclan_ir::link::{Library, LinkError, demangle};
use vulclan_ir::{Global, Module, Space};

use super::translator::{ProgramVariables, Translator};
use super::{Id, SpirvModule, unsupported};
use crate::{Error, Result};

/// A declaration named this, a number, a dot and a name stands for that many bytes into the module's own variable.
/// Program binaries of release 0.1 have them.
const STAND_IN: &str = "at.";

/// A module as part of a program.
pub struct PlacedModule {
    spirv: Arc<SpirvModule>,
    place: usize,
    /// Absent if no variable of the program can be written to.
    variables: Option<ProgramVariables>,
    /// Its weak definitions and its imports for which another module's definition counts.
    replaced: FxHashSet<Id>,
}

impl SpirvModule {
    /// The variable and the offset that `id` stands for, if it is a stand-in.
    pub(super) fn stood_for(&self, id: Id) -> Option<(Id, u64)> {
        let symbol = self.linkage(id)?.0;
        let (offset, name) = symbol.strip_prefix(STAND_IN)?.split_once('.')?;
        let variable = self.program_scope.iter().find(|&&other| self.name(other).as_deref() == Some(name))?;
        Some((*variable, offset.parse::<i64>().ok()? as u64))
    }

    fn defined_variables(&self) -> impl Iterator<Item = Id> {
        self.program_scope.iter().copied().filter(|&id| !self.is_import(id))
    }

    fn has_writable_variable(&self) -> bool {
        let mut translator = Translator::new(self);
        self.defined_variables().any(|id| {
            translator.pointee_of(id).is_ok_and(|(space, _)| space == Space::Global)
                && !self.is_decorated(id, Decoration::Constant)
        })
    }
}

impl PlacedModule {
    /// Lays out the variables of a program's modules. The first definition of a name that is not replaced is the one
    /// that all use.
    pub fn place_all(modules: Vec<Arc<SpirvModule>>) -> Result<Vec<PlacedModule>> {
        let with_replaced = |(place, spirv): (usize, &Arc<SpirvModule>)| PlacedModule {
            spirv: spirv.clone(),
            place,
            variables: None,
            replaced: replaced_definitions(&modules, place).chain(defined_imports(&modules, spirv)).collect(),
        };
        let mut modules: Vec<PlacedModule> = modules.iter().enumerate().map(with_replaced).collect();
        if !modules.iter().any(|module| module.spirv.has_writable_variable()) {
            return Ok(modules);
        }
        let (mut all, mut exported) = (Module::default(), FxHashMap::<String, Global>::default());
        let own: Vec<Vec<(Id, Global)>> =
            modules.iter().map(|module| add_variables(module, &mut all)).collect::<Result<_>>()?;
        for (PlacedModule { spirv, .. }, own) in modules.iter().zip(&own) {
            let symbols = own.iter().filter_map(|&(id, global)| Some((spirv.linkage(id)?.0, global)));
            symbols.for_each(|(symbol, global)| _ = exported.entry(symbol).or_insert(global));
        }
        let declared: FxHashMap<Global, String> = (all.globals.iter().filter(|(_, data)| data.is_declaration()))
            .map(|(global, data)| (global, data.name.clone()))
            .collect();
        for pointer in
            all.globals.values_mut().flat_map(|data| &mut data.initializer).flat_map(|init| &mut init.relocations)
        {
            let Some(symbol) = declared.get(&pointer.target) else { continue };
            match exported.get(symbol) {
                Some(&definition) => pointer.target = definition,
                None => {
                    return unsupported(format!("a pointer to `{symbol}`, which is not defined, as an initializer"));
                }
            }
        }

        let defined: Vec<Global> = own.iter().flatten().map(|&(_, global)| global).collect();
        let (offsets, initial) = all.pack_data(&defined)?;
        let initial = Arc::new(initial);
        for (PlacedModule { spirv, variables, .. }, own) in modules.iter_mut().zip(own) {
            let linked = spirv.program_scope.iter().filter_map(|&id| Some((id, *exported.get(&spirv.linkage(id)?.0)?)));
            let offsets = own.into_iter().chain(linked).map(|(id, global)| (id, offsets[global])).collect();
            *variables = Some(ProgramVariables { offsets, initial: initial.clone() });
        }
        Ok(modules)
    }

    /// The size of the block.
    pub fn variable_bytes(&self) -> usize {
        self.variables.as_ref().map_or(0, |variables| variables.initial.words.len() * 4)
    }

    /// The block's first content, and where in it the variable lies that the host knows by `name`.
    pub fn variable(&self, name: &str) -> Result<Option<(&ModuleData, Range<usize>)>> {
        let Some(variables) = &self.variables else { return Ok(None) };
        let spirv = &self.spirv;
        let has_name = |&id: &Id| {
            spirv.host_name(id).as_deref() == Some(name) || spirv.linkage(id).is_some_and(|(symbol, _)| symbol == name)
        };
        let found = spirv.defined_variables().filter(has_name).find_map(|id| Some((id, *variables.offsets.get(&id)?)));
        let Some((id, offset)) = found else { return Ok(None) };
        let size = self.translator().pointee_of(id)?.1.memory.size();
        Ok(Some((&variables.initial, offset as usize..(offset + size) as usize)))
    }

    /// The kernel called `name`, if there is one, with all that it reaches in this module.
    pub fn translate_kernel(&self, name: &str) -> Result<Option<Module>> {
        let Some(&(_, function)) = self.spirv.entry_points.iter().find(|entry| entry.0 == name) else {
            return Ok(None);
        };
        let mut translator = self.translator();
        translator.kernel(name, function)?;
        let module = translator.finish()?;
        self.spirv.check_modes(function, &module).map(|()| Some(module))
    }

    fn translator(&self) -> Translator<'_> {
        let mut translator = Translator::new(&self.spirv);
        translator.variables = self.variables.as_ref();
        translator.replaced = Some(&self.replaced);
        translator.place = self.place;
        translator
    }
}

impl Library for PlacedModule {
    fn define(&self, symbol: &str) -> std::result::Result<Option<Module>, LinkError> {
        self.translator().export(symbol).map_err(|error| unreadable(symbol, error))
    }
}

pub(super) fn unreadable(symbol: &str, error: Error) -> LinkError {
    LinkError::Unreadable(format!("in {}: {error}", demangle(symbol)))
}

/// The weak definitions of one module for which another has a strong one. Of weak variables alone, the first stays.
/// Weak functions all stay, since each module's `inline` function is its own.
fn replaced_definitions(modules: &[Arc<SpirvModule>], place: usize) -> impl Iterator<Item = Id> {
    let own = &modules[place];
    let is_replaced = move |symbol: &str, id: Id| {
        let is_variable = own.definition(id).is_ok_and(|inst| inst.is_variable());
        let mut definers = modules.iter().enumerate().filter(|(_, other)| other.exports.contains_key(symbol));
        definers.any(|(other_place, other)| !other.is_weak(symbol) || is_variable && other_place < place)
    };
    let weak = own.exports.iter().filter(|(symbol, _)| own.is_weak(symbol));
    weak.filter(move |(symbol, id)| is_replaced(symbol, **id)).map(|(_, &id)| id)
}

/// These are the program's own, even if they have the name of a built-in function.
fn defined_imports(modules: &[Arc<SpirvModule>], own: &SpirvModule) -> impl Iterator<Item = Id> {
    let is_defined = |symbol: &String| modules.iter().any(|module| module.exports.contains_key(symbol));
    own.imports.iter().filter(move |(symbol, _)| is_defined(symbol)).map(|&(_, id)| id)
}

/// Adds what a module defines to `all`, with declarations of what that points to. Gives the definitions.
fn add_variables(module: &PlacedModule, all: &mut Module) -> Result<Vec<(Id, Global)>> {
    let mut translator = module.translator();
    let first = all.globals.len() as u32;
    let moved = |global: Global| Global::from_u32(first + global.as_u32());
    let kept = module.spirv.defined_variables().filter(|id| !module.replaced.contains(id));
    let defined = kept.map(|id| Ok((id, moved(translator.global(id)?)))).collect::<Result<_>>()?;
    for (_, mut data) in translator.finish()?.globals {
        if data.space == Space::Local {
            return unsupported("a pointer to local memory as an initializer");
        }
        data.initializer
            .iter_mut()
            .flat_map(|init| &mut init.relocations)
            .for_each(|pointer| pointer.target = moved(pointer.target));
        all.globals.push(data);
    }
    Ok(defined)
}
