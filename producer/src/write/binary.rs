//! The sections of a SPIR-V module as words, and what is declared once however often it is asked for.
//!
//! rspirv gives the opcodes, the enums, the grammar and the header. Its `Builder` is not used, since that searches all
//! the module's types and constants each time that it adds one.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{ModuleHeader, Operand};
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vulclan_ir::ops::ANNOTATION_SET;

use crate::{Error, Result};

pub type Id = u32;

/// The ID of the imported set `OpenCL.std`.
pub const OPENCL_STD: Id = 1;
/// SPIR-V's own limits.
const MAX_ID: Id = 0x3f_ffff;
const MAX_INSTRUCTION_WORDS: usize = 0xffff;
/// What the front end reads.
const MAX_WORDS: usize = 32 << 20;
/// A name that is only there to be shown is cut at this length.
const MAX_NAME_BYTES: usize = 1024;

/// Instructions in order.
#[derive(Default)]
pub struct Section {
    words: RefCell<Vec<u32>>,
    is_overlong: Cell<bool>,
}

impl Section {
    /// The operands are those of all the `parts`.
    pub fn add(&self, op: Op, parts: &[&[u32]]) {
        let count = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        if count > MAX_INSTRUCTION_WORDS {
            return self.is_overlong.set(true);
        }
        let mut words = self.words.borrow_mut();
        words.push((count as u32) << 16 | op as u32);
        parts.iter().for_each(|part| words.extend_from_slice(part));
    }

    pub fn append(&self, other: &Section) {
        self.words.borrow_mut().append(&mut other.words.borrow_mut());
        self.is_overlong.set(self.is_overlong.get() || other.is_overlong.get());
    }

    pub fn len(&self) -> usize {
        self.words.borrow().len()
    }

    /// Takes back all that was added since it had this length.
    pub fn truncate(&self, length: usize) {
        self.words.borrow_mut().truncate(length);
    }

    /// Fills in a word that was not known when its instruction was added.
    pub fn patch(&self, place: usize, word: u32) {
        self.words.borrow_mut()[place] = word;
    }

    pub fn name(&self, id: Id, name: &[u8]) {
        if !name.is_empty() {
            self.add(Op::Name, &[&[id], &string(&String::from_utf8_lossy(&name[..name.len().min(MAX_NAME_BYTES)]))]);
        }
    }

    pub fn decorate(&self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.add(Op::Decorate, &[&[id, decoration as u32], operands]);
    }
}

/// The words of a literal string.
pub fn string(text: &str) -> Vec<u32> {
    Operand::LiteralString(text.replace('\0', "?")).assemble()
}

/// The sections are in the order in which a module has them.
#[derive(Default)]
pub struct Binary {
    pub entry_points: Section,
    pub modes: Section,
    /// `OpString` and `OpSource`.
    pub strings: Section,
    pub names: Section,
    pub decorations: Section,
    /// Types, constants and variables.
    pub declarations: Section,
    pub imported_functions: Section,
    pub functions: Section,
    last_id: Cell<Id>,
    debug_set: OnceCell<Id>,
    annotation_set: OnceCell<Id>,
    pub needs_version_1_4: Cell<bool>,
    capabilities: RefCell<BTreeSet<Capability>>,
    extensions: RefCell<BTreeSet<&'static str>>,
    declared: RefCell<FxHashMap<SmallVec<[u32; 4]>, Id>>,
    string_ids: RefCell<FxHashMap<String, Id>>,
}

impl Binary {
    pub fn new_id(&self) -> Id {
        self.last_id.set(self.last_id.get().max(OPENCL_STD) + 1);
        self.last_id.get()
    }

    /// The ID of the imported set `OpenCL.DebugInfo.100`.
    pub fn debug_set(&self) -> Id {
        *self.debug_set.get_or_init(|| self.new_id())
    }

    /// The ID of the imported set [`ANNOTATION_SET`].
    pub fn annotation_set(&self) -> Id {
        self.require_extension("SPV_KHR_non_semantic_info");
        *self.annotation_set.get_or_init(|| self.new_id())
    }

    pub fn require(&self, capability: Capability) {
        self.capabilities.borrow_mut().insert(capability);
    }

    pub fn require_extension(&self, name: &'static str) {
        self.extensions.borrow_mut().insert(name);
    }

    /// A type, or with `ty` a constant. Equal ones have one ID.
    pub fn declare(&self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = [op as u32].into_iter().chain(ty).chain(operands.iter().copied()).collect();
        *self.declared.borrow_mut().entry(key).or_insert_with(|| self.declare_distinct(op, ty, operands))
    }

    pub fn declare_distinct(&self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.declarations.add(op, &[ty.as_slice(), &[id], operands]);
        id
    }

    /// The `OpString` with this text.
    pub fn string_id(&self, text: &str) -> Id {
        if let Some(&known) = self.string_ids.borrow().get(text) {
            return known;
        }
        let id = self.new_id();
        self.strings.add(Op::String, &[&[id], &string(text)]);
        self.string_ids.borrow_mut().insert(text.to_owned(), id);
        id
    }

    /// Short assembly can stand for a great deal of SPIR-V, so whoever writes in a loop asks this.
    pub fn check_size(&self) -> Result<()> {
        if self.last_id.get() > MAX_ID {
            return Err(Error::Limit(format!("the program's SPIR-V is too large: it may have at most {MAX_ID} IDs")));
        }
        if self.sections().iter().map(|section| section.len()).sum::<usize>() > MAX_WORDS {
            return Err(Error::Limit(format!("the program's SPIR-V is past the limit of {} MiB", MAX_WORDS >> 18)));
        }
        Ok(())
    }

    /// Those outside any function.
    pub fn variables(&self) -> Vec<Id> {
        let declarations = self.declarations.words.borrow();
        let mut words = &declarations[..];
        let mut variables = Vec::new();
        while let Some(first) = words.first().filter(|_| !self.declarations.is_overlong.get()) {
            if first & 0xffff == Op::Variable as u32 {
                variables.push(words[2]);
            }
            words = &words[(first >> 16) as usize..];
        }
        variables
    }

    fn sections(&self) -> [&Section; 8] {
        [
            &self.entry_points,
            &self.modes,
            &self.strings,
            &self.names,
            &self.decorations,
            &self.declarations,
            &self.imported_functions,
            &self.functions,
        ]
    }

    pub fn finish(&self) -> Result<Vec<u32>> {
        self.check_size()?;
        let content = Section::default();
        self.sections().iter().for_each(|section| content.append(section));
        if content.is_overlong.get() {
            let limit = MAX_INSTRUCTION_WORDS;
            return Err(Error::Limit(format!("a name or a list is longer than SPIR-V's limit of {limit} words")));
        }
        [Capability::Addresses, Capability::Linkage, Capability::Kernel].into_iter().for_each(|c| self.require(c));
        self.require_for_instructions(&content.words.borrow());

        let start = Section::default();
        let capabilities = self.capabilities.borrow();
        capabilities.iter().for_each(|&capability| start.add(Op::Capability, &[&[capability as u32]]));
        self.extensions.borrow().iter().for_each(|name| start.add(Op::Extension, &[&string(name)]));
        start.add(Op::ExtInstImport, &[&[OPENCL_STD], &string("OpenCL.std")]);
        if let Some(&set) = self.debug_set.get() {
            start.add(Op::ExtInstImport, &[&[set], &string("OpenCL.DebugInfo.100")]);
        }
        if let Some(&set) = self.annotation_set.get() {
            start.add(Op::ExtInstImport, &[&[set], &string(ANNOTATION_SET)]);
        }
        start.add(Op::MemoryModel, &[&[AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]]);

        let mut header = ModuleHeader::new(self.new_id());
        let minor = if capabilities.contains(&Capability::GroupNonUniform) { 3 } else { 2 };
        header.set_version(1, if self.needs_version_1_4.get() { 4 } else { minor });
        Ok([header.assemble(), start.words.take(), content.words.take()].concat())
    }

    /// The grammar names the capabilities of which an instruction needs one.
    fn require_for_instructions(&self, mut words: &[u32]) {
        let mut opcodes = FxHashSet::default();
        while let Some(first) = words.first() {
            opcodes.insert(first & 0xffff);
            words = &words[(first >> 16) as usize..];
        }
        let mut capabilities = self.capabilities.borrow_mut();
        for grammar in INSTRUCTION_TABLE.iter().filter(|grammar| opcodes.contains(&(grammar.opcode as u32))) {
            if !grammar.capabilities.iter().any(|capability| capabilities.contains(capability)) {
                capabilities.extend(grammar.capabilities.iter().find(|&&capability| capability != Capability::Shader));
            }
        }
    }
}
