//! Copies definitions from libraries into a module. Lowering and the interpreter both link through this.

use rustc_hash::FxHashMap;

use crate::limits::{PastLimit, check_calls};
use crate::ops::builtin_name;
use crate::{FuncId, Function, Global, Module, SecondaryMap};

/// Where a SPIR-V translator meets a feature that it cannot translate, it calls a function whose name is this prefix
/// followed by the feature.
pub const UNSUPPORTED_PREFIX: &str = "__vulclan_unsupported: ";
/// The same for a limit that was passed. The whole error message follows the prefix.
pub const LIMIT_PREFIX: &str = "__vulclan_limit: ";

/// A source of definitions.
pub trait Library {
    /// A module that defines the function or variable `symbol` and holds all that it reaches, if the library exports
    /// it. A name means the same thing in every module that one library returns.
    fn define(&self, symbol: &str) -> Result<Option<Module>, LinkError>;
}

impl Library for Module {
    fn define(&self, symbol: &str) -> Result<Option<Module>, LinkError> {
        let is_function = self.functions.values().any(|func| func.name == symbol && !func.is_declaration());
        let is_variable = self.globals.values().any(|data| data.name == symbol && !data.is_declaration());
        Ok((is_function || is_variable).then(|| self.clone()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// `place` is empty, or says where the symbol is used and ends with a colon and a space.
    #[error("{place}{} is used but not defined; pass the module that defines it as a library", demangle(.symbol))]
    Unresolved { symbol: String, place: String },
    #[error("{} is recursive, which OpenCL does not allow", demangle(.0))]
    Recursion(String),
    #[error("{} is declared with another type than its definition has", demangle(.0))]
    Mismatch(String),
    /// The library has the symbol, but cannot translate it.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    MissingLibrary(String),
    #[error(transparent)]
    Limit(#[from] PastLimit),
}

/// A symbol as its source wrote it, in backquotes.
pub fn demangle(symbol: &str) -> String {
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let name = parsed.and_then(|parsed| parsed.demangle().ok()).unwrap_or_else(|| symbol.to_owned());
    // SYCL names a kernel after a type.
    format!("`{}`", name.trim_start_matches("typeinfo name for "))
}

/// Remembers what it has copied, so that each definition is copied once however often it is needed.
pub struct Linker<'a> {
    libraries: Vec<&'a dyn Library>,
    functions: FxHashMap<(usize, String), FuncId>,
    globals: FxHashMap<(usize, String), Global>,
}

impl<'a> Linker<'a> {
    /// The first library that defines a name gives its definition.
    pub fn new(libraries: Vec<&'a dyn Library>) -> Linker<'a> {
        Linker { libraries, functions: FxHashMap::default(), globals: FxHashMap::default() }
    }

    /// Defines every declaration that `root` reaches, apart from the reserved `nir_` names. Returns the functions
    /// that it then reaches, callees first.
    pub fn link(&mut self, module: &mut Module, root: FuncId) -> Result<Vec<FuncId>, LinkError> {
        loop {
            let order =
                module.call_order(root).map_err(|id| LinkError::Recursion(module.functions[id].name.clone()))?;
            let is_missing = |func: &Function| func.is_declaration() && builtin_name(&func.name).is_none();
            let functions: Vec<FuncId> =
                order.iter().copied().filter(|&id| is_missing(&module.functions[id])).collect();
            let used = order.iter().flat_map(|&id| module.globals_used_by(&module.functions[id]));
            let globals: Vec<Global> = used.filter(|&global| module.globals[global].is_declaration()).collect();
            if functions.is_empty() && globals.is_empty() {
                // The optimiser may still shrink the functions, so each counts as only one instruction here.
                check_calls(module, &order, |_| 1)?;
                return Ok(order);
            }

            let mut function_for = SecondaryMap::<FuncId, Option<FuncId>>::new();
            for id in functions {
                let name = module.functions[id].name.clone();
                let definition = self.find(module, &name, |linker| &linker.functions)?;
                if module.functions[definition].signature != module.functions[id].signature {
                    return Err(LinkError::Mismatch(name));
                }
                function_for[id] = Some(definition);
            }
            let mut global_for = SecondaryMap::<Global, Option<Global>>::new();
            for id in globals {
                let name = module.globals[id].name.clone();
                let definition = self.find(module, &name, |linker| &linker.globals)?;
                if module.globals[definition].space != module.globals[id].space {
                    return Err(LinkError::Mismatch(name));
                }
                global_for[id] = Some(definition);
            }
            rename(module, |id| function_for[id].unwrap_or(id), |id| global_for[id].unwrap_or(id));
        }
    }

    fn find<Id: Copy>(
        &mut self,
        module: &mut Module,
        name: &str,
        copied: impl for<'l> Fn(&'l Self) -> &'l FxHashMap<(usize, String), Id>,
    ) -> Result<Id, LinkError> {
        for library in 0..self.libraries.len() {
            if let Some(fragment) = self.libraries[library].define(name)? {
                self.copy(module, library, fragment);
                let id = copied(self).get(&(library, name.to_owned()));
                return id.copied().ok_or_else(|| LinkError::Mismatch(name.to_owned()));
            }
        }
        Err(LinkError::Unresolved { symbol: name.to_owned(), place: place_of_call(module, name).unwrap_or_default() })
    }

    fn copy(&mut self, module: &mut Module, library: usize, mut fragment: Module) {
        // An item that was copied before keeps that copy's ID. Any other gets the next free one.
        let mut next = module.functions.len() as u32..;
        let function_ids: Vec<FuncId> = (fragment.functions.values())
            .map(|func| {
                place(&mut self.functions, library, &func.name, func.is_declaration(), &mut next, FuncId::from_u32)
            })
            .collect();
        let mut next = module.globals.len() as u32..;
        let global_ids: Vec<Global> = (fragment.globals.values())
            .map(|data| {
                place(&mut self.globals, library, &data.name, data.is_declaration(), &mut next, Global::from_u32)
            })
            .collect();
        rename(&mut fragment, |id| function_ids[id.as_u32() as usize], |id| global_ids[id.as_u32() as usize]);
        for ((_, func), id) in fragment.functions.into_iter().zip(function_ids) {
            if id == module.functions.next_key() {
                module.functions.push(func);
            }
        }
        for ((_, data), id) in fragment.globals.into_iter().zip(global_ids) {
            if id == module.globals.next_key() {
                module.globals.push(data);
            }
        }
    }
}

fn place_of_call(module: &Module, callee: &str) -> Option<String> {
    module.functions.values().find_map(|func| {
        let mut calls =
            func.instructions().filter(|inst| inst.callee().is_some_and(|id| module.functions[id].name == callee));
        calls.find_map(|call| func.locations.get(call.location)).map(|place| format!("{place}: "))
    })
}

fn place<Id: Copy>(
    copied: &mut FxHashMap<(usize, String), Id>,
    library: usize,
    name: &str,
    is_declaration: bool,
    free: &mut std::ops::RangeFrom<u32>,
    id: fn(u32) -> Id,
) -> Id {
    let mut fresh = || id(free.next().expect("the range has no end"));
    if is_declaration { fresh() } else { *copied.entry((library, name.to_owned())).or_insert_with(fresh) }
}

fn rename(module: &mut Module, function: impl Fn(FuncId) -> FuncId, global: impl Fn(Global) -> Global) {
    for func in module.functions.values_mut() {
        func.map_globals(&global);
        for block in func.reachable_blocks() {
            for inst in func[block].insts.clone() {
                if let Some(callee) = func[inst].callee() {
                    func[inst].indices[0] = function(callee).as_u32();
                }
            }
        }
    }
    for initializer in module.globals.values_mut().filter_map(|data| data.initializer.as_mut()) {
        initializer.relocations.iter_mut().for_each(|relocation| relocation.target = global(relocation.target));
    }
}
