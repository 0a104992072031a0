//! Writes a module of LLVM as Kernel SPIR-V.
//!
//! Every pointer is one to bytes, and is cast where something is read or written through it. Addresses are computed
//! from the data layout, so nothing depends on a guess at what a pointer points to.
//!
//! A function that has what cannot be translated gets a body that only names the problem. The front end reports that
//! if a kernel reaches it.

mod arithmetic;
mod atomics;
mod binary;
mod body;
mod builtins;
mod calls;
mod casts;
mod composites;
mod emit;
mod function_pointers;
mod functions;
mod indices;
mod initializers;
mod intrinsics;
mod kernels;
mod locations;
mod loops;
mod masked;
mod memory;
mod operands;
mod tables;
mod types;
mod value;
mod variables;

use std::cell::RefCell;

use rspirv::spirv::{Decoration, LinkageType, Op, SourceLanguage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::debug::main_file;
use crate::llvm::{GlobalId, Linkage, Module, Types};
use crate::{Error, Result};
use binary::{Binary, Id, string};

/// `notes` are kept as strings, so that the module says by itself what types its kernels take.
pub fn write(module: &Module, notes: &[String]) -> Result<Vec<u32>> {
    let binary = Binary::default();
    let mut writer = Writer {
        module,
        types: &module.types,
        ids: module.globals.iter().map(|_| binary.new_id()).collect(),
        binary,
        known_types: Default::default(),
        locations: Default::default(),
        function_pointers: Default::default(),
        refused_variables: FxHashMap::default(),
        aliases: RefCell::default(),
        fills: RefCell::default(),
        used: RefCell::default(),
        helpers: RefCell::default(),
        inputs: RefCell::default(),
        signatures: RefCell::default(),
    };
    writer.refused_variables = writer.define_variables()?;
    writer.define_functions()?;
    notes.iter().for_each(|note| _ = writer.binary.string_id(note));
    writer.state_source();
    writer.binary.finish()
}

struct Writer<'m> {
    module: &'m Module<'m>,
    types: &'m Types,
    binary: Binary,
    /// That of each global.
    ids: Vec<Id>,
    known_types: types::KnownTypes,
    locations: locations::Locations,
    function_pointers: function_pointers::FunctionPointers,
    /// Why a variable is left out. A function that uses it is refused for the same reason.
    refused_variables: FxHashMap<GlobalId, Error>,
    aliases: RefCell<FxHashMap<GlobalId, initializers::Address>>,
    /// The functions that something calls. Only those are imported.
    used: RefCell<FxHashSet<GlobalId>>,
    /// The functions that the front end supplies, by their names and types.
    helpers: RefCell<FxHashMap<(String, Id), Id>>,
    /// The constants that fills copy from, by their byte and their number of words.
    fills: RefCell<FxHashMap<(u8, u64), Id>>,
    /// The built-in variables.
    inputs: RefCell<Vec<(rspirv::spirv::BuiltIn, Id)>>,
    /// What is known of each declared function's name, since demangling is slow.
    signatures: RefCell<FxHashMap<GlobalId, Option<builtins::Found>>>,
}

impl Writer<'_> {
    fn state_source(&self) {
        let version = self.module.named_nodes.get("opencl.ocl.version").and_then(|node| self.module.numbers(node));
        let language = match version.as_deref() {
            Some(&[major @ 0..100, minor @ 0..100]) => {
                [SourceLanguage::OpenCL_C as u32, major as u32 * 100_000 + minor as u32 * 1000]
            }
            _ => [SourceLanguage::Unknown as u32, 0],
        };
        let file = main_file(self.module).filter(|_| self.has_lines()).map(|name| self.binary.string_id(name));
        self.binary.strings.add(Op::Source, &[&language, file.as_slice()]);
    }

    /// Names a function or a variable, and says how other modules see it.
    fn link(&self, global: GlobalId, is_defined: bool) {
        let id = self.ids[global.0];
        let global = &self.module[global];
        self.binary.names.name(id, global.name.as_bytes());
        match global.linkage {
            _ if !is_defined => self.link_as(id, &global.name, LinkageType::Import),
            Linkage::Internal => {}
            Linkage::External => self.link_as(id, &global.name, LinkageType::Export),
            Linkage::Weak => {
                self.binary.require_extension("SPV_KHR_linkonce_odr");
                self.link_as(id, &global.name, LinkageType::LinkOnceODR);
            }
        }
    }

    fn link_as(&self, id: Id, name: &str, linkage: LinkageType) {
        self.binary.decorations.decorate(
            id,
            Decoration::LinkageAttributes,
            &[string(name), vec![linkage as u32]].concat(),
        );
    }
}
