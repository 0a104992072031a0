//! One pass over a module that records where everything is.

use rspirv::spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op, SourceLanguage, StorageClass,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::binary::{self, HEADER_WORDS, Inst};
use super::{Id, malformed, unsupported};
use crate::{Error, Result, Specialization};

/// SPIR-V's own limit.
const MAX_ID: u32 = 0x3f_ffff;

/// Program binaries of release 0.1 start the names of some functions with this. It is no part of the name.
const HIDDEN_PREFIX: &str = "vulclan.";

/// An indexed SPIR-V module.
#[derive(Default)]
pub struct SpirvModule {
    words: Vec<u32>,
    /// The word offset of each ID's instruction, or 0.
    definitions: Vec<u32>,
    /// The word offsets of the names, decorations and execution modes of each ID.
    annotations: FxHashMap<Id, SmallVec<[u32; 2]>>,
    pub(super) entry_points: Vec<(String, Id)>,
    pub(super) exports: FxHashMap<String, Id>,
    pub(super) imports: Vec<(String, Id)>,
    /// The strings in which producers keep the types of kernel arguments.
    pub(super) notes: Vec<String>,
    /// The variables in global and in constant memory.
    pub(super) program_scope: Vec<Id>,
    pub(super) local_variables: Vec<Id>,
    /// As `OpSource` gives it, such as 102000.
    pub(super) language_version: u32,
    /// The `OpString` that the first `OpSource` names.
    pub(super) main_file: Option<Id>,
    pub(super) is_cxx: bool,
    is_shader: bool,
    /// That of an entry point which cannot be run.
    other_stage: Option<ExecutionModel>,
}

impl SpirvModule {
    pub fn has_magic_number(bytes: &[u8]) -> bool {
        binary::word_decoder(bytes).is_some()
    }

    pub fn parse(bytes: &[u8]) -> Result<SpirvModule> {
        let words = binary::words(bytes)?;
        if words[3] > MAX_ID + 1 || u32::try_from(words.len()).is_err() {
            return Err(Error::Limit(format!("the SPIR-V module is too large: it may have at most {MAX_ID} IDs")));
        }
        let mut module = SpirvModule { definitions: vec![0; words[3] as usize], ..SpirvModule::default() };
        let mut next = HEADER_WORDS;
        let mut has_memory_model = false;
        let mut in_function = false;
        while next < words.len() {
            let inst = Inst::at(&words, next)?;
            module.record(inst)?;
            has_memory_model |= inst.op == Op::MemoryModel;
            in_function = inst.op == Op::Function || (in_function && inst.op != Op::FunctionEnd);
            next = inst.end;
        }
        module.words = words;
        if !has_memory_model
            || in_function
            || module.entry_points.iter().any(|entry| module.definition(entry.1).is_err())
        {
            return malformed("it is cut short");
        }
        match module.other_stage {
            Some(stage) if module.entry_points.is_empty() => unsupported(format!("a shader of the {stage:?} stage")),
            _ => Ok(module),
        }
    }

    pub fn is_shader(&self) -> bool {
        self.is_shader
    }

    fn record(&mut self, inst: Inst) -> Result<()> {
        if inst.result != 0 {
            match self.definitions.get_mut(inst.result as usize) {
                Some(place @ 0) => *place = inst.start as u32,
                Some(_) => return inst.malformed("defines an ID a second time"),
                None => return inst.malformed("defines an ID past the header's bound"),
            }
        }
        match inst.op {
            Op::MemoryModel => match AddressingModel::from_u32(inst.word(0)?) {
                Some(AddressingModel::Physical64) => {}
                Some(AddressingModel::Physical32) => {
                    return unsupported("32-bit SPIR-V (compile for spirv64 or spir64)");
                }
                Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => self.is_shader = true,
                None => return inst.malformed("has an unknown addressing model"),
            },
            Op::EntryPoint => match (ExecutionModel::from_u32(inst.word(0)?), self.is_shader) {
                (Some(ExecutionModel::Kernel), false) | (Some(ExecutionModel::GLCompute), true) => {
                    self.entry_points.push((inst.string(2)?.0, inst.word(1)?));
                }
                (Some(ExecutionModel::Kernel), true) => return unsupported("an OpenCL kernel with logical addressing"),
                (stage, _) => self.other_stage = self.other_stage.or(stage),
            },
            Op::GroupMemberDecorate if self.is_shader => return unsupported("OpGroupMemberDecorate"),
            Op::MemberName | Op::MemberDecorate if self.is_shader => {
                self.annotations.entry(inst.word(0)?).or_default().push(inst.start as u32);
            }
            Op::Source => {
                self.is_cxx = inst.word(0)? == SourceLanguage::OpenCL_CPP as u32;
                self.language_version = inst.word(1)?;
                self.main_file = self.main_file.or(inst.operands.get(2).copied());
            }
            Op::Variable | Op::UntypedVariableKHR if !self.is_shader => {
                let class = StorageClass::from_u32(inst.word(0)?);
                let is_shared = matches!(class, Some(StorageClass::CrossWorkgroup | StorageClass::UniformConstant));
                self.program_scope.extend(is_shared.then_some(inst.result));
                self.local_variables.extend((class == Some(StorageClass::Workgroup)).then_some(inst.result));
            }
            Op::String => self.notes.extend(Some(inst.string(0)?.0).filter(|text| text.starts_with("kernel_arg_"))),
            Op::Name | Op::Decorate | Op::DecorateId | Op::ExecutionMode | Op::ExecutionModeId => {
                self.annotations.entry(inst.word(0)?).or_default().push(inst.start as u32);
                if inst.op == Op::Decorate && inst.word(1)? == Decoration::LinkageAttributes as u32 {
                    let (name, rest) = inst.string(2)?;
                    if rest.word(0)? == LinkageType::Import as u32 {
                        self.imports.push((name, inst.word(0)?));
                    } else {
                        self.exports.insert(unhidden(&name), inst.word(0)?);
                    }
                }
            }
            Op::GroupDecorate => {
                let group = self.annotations.get(&inst.word(0)?).cloned().unwrap_or_default();
                for &target in inst.words_from(1) {
                    let annotations = self.annotations.entry(target).or_default();
                    annotations
                        .extend(group.iter().copied().filter(|start| !annotations.contains(start)).collect::<Vec<_>>());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The specialization constants with this `SpecId`. Several may share one.
    fn constants_with(&self, spec_id: u32) -> Vec<Id> {
        let has_id = |&id: &Id| self.decoration_value(id, Decoration::SpecId) == Some(spec_id);
        let mut ids: Vec<Id> = self.annotations.keys().copied().filter(has_id).collect();
        ids.sort();
        ids
    }

    /// A specialization constant, and its size in bytes. A boolean has one.
    fn find_constant(&self, id: Id) -> Result<(Inst<'_>, usize)> {
        let inst = self.definition(id)?;
        Ok((
            inst,
            if inst.op == Op::SpecConstant { self.definition(inst.result_type)?.word(0)? as usize / 8 } else { 1 },
        ))
    }

    pub fn constant_size(&self, spec_id: u32) -> Option<usize> {
        self.find_constant(*self.constants_with(spec_id).first()?).ok().map(|(_, size)| size)
    }

    pub fn specialize(&mut self, given: &Specialization) -> Result<()> {
        let ids = self.constants_with(given.id);
        if ids.is_empty() {
            return Err(Error::BadOption(format!("there is no specialization constant {}", given.id)));
        }
        ids.into_iter().try_for_each(|id| self.set_constant(id, given))
    }

    fn set_constant(&mut self, id: Id, given: &Specialization) -> Result<()> {
        let (inst, size) = self.find_constant(id)?;
        let bits =
            given.bits_for("specialization constant", size, self.definition(inst.result_type)?.op == Op::TypeFloat)?;
        let start = inst.start;
        let end = inst.end;
        match inst.op {
            Op::SpecConstant => self.words[start + 3..end]
                .iter_mut()
                .zip([bits, bits >> 32])
                .for_each(|(word, bits)| *word = bits as u32),
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let op = if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                self.words[start] = self.words[start] & !0xffff | op as u32;
            }
            _ => return inst.malformed("has a SpecId"),
        }
        Ok(())
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn set_notes(&mut self, notes: Vec<String>) {
        self.notes = notes;
    }

    /// What the producer noted of a kernel under `key`.
    pub fn note(&self, key: &str, kernel: &str) -> Option<&str> {
        let prefix = format!("{key}.{kernel}.");
        self.notes.iter().find_map(|note| note.strip_prefix(&prefix))
    }

    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.exports.keys().map(String::as_str)
    }

    /// Whether an export gives way to another module's definition.
    pub fn is_weak(&self, symbol: &str) -> bool {
        let linkage_type =
            |&id: &Id| self.decorations(id, Decoration::LinkageAttributes).next()?.operands.last().copied();
        self.exports.get(symbol).and_then(linkage_type).is_some_and(|kind| kind != LinkageType::Export as u32)
    }

    /// The imports whose names no built-in function or variable could have.
    pub fn own_imports(&self) -> impl Iterator<Item = &str> {
        let is_reserved =
            |name: &str| ["_Z", "__", "nir_"].iter().any(|start| name.starts_with(start)) || name.contains('.');
        // Newer clangs call a kernel under this name.
        let is_kernel = |name: &str| name.starts_with("__clang_ocl_kern_imp_");
        self.imports.iter().map(|(name, _)| name.as_str()).filter(move |name| is_kernel(name) || !is_reserved(name))
    }

    pub(super) fn inst_at(&self, start: usize) -> Result<Inst<'_>> {
        Inst::at(&self.words, start)
    }

    pub(super) fn definition(&self, id: Id) -> Result<Inst<'_>> {
        match self.definitions.get(id as usize) {
            Some(&start) if start != 0 => self.inst_at(start as usize),
            _ => malformed(format!("%{id} is used but not defined")),
        }
    }

    /// The annotations of one kind, each without its target.
    pub(super) fn annotations(&self, id: Id, op: Op) -> impl Iterator<Item = Inst<'_>> {
        let starts = self.annotations.get(&id).into_iter().flatten();
        starts
            .filter_map(|&start| self.inst_at(start as usize).ok())
            .filter(move |inst| inst.op == op)
            .map(|inst| inst.skip(1))
    }

    /// The operands of each decoration of one kind.
    pub(super) fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = Inst<'_>> {
        self.annotations(id, Op::Decorate)
            .filter(move |inst| inst.operands.first() == Some(&(kind as u32)))
            .map(|inst| inst.skip(1))
    }

    /// The name under which a SYCL program reaches a `device_global`.
    pub(super) fn host_name(&self, id: Id) -> Option<String> {
        // DPC++ still writes the number that the decoration had before it was registered.
        const UNREGISTERED_HOST_ACCESS: u32 = 6147;
        let kinds = [Decoration::HostAccessINTEL as u32, UNREGISTERED_HOST_ACCESS];
        let found =
            self.annotations(id, Op::Decorate).find(|inst| inst.word(0).is_ok_and(|kind| kinds.contains(&kind)));
        Some(found?.string(2).ok()?.0)
    }

    pub(super) fn is_import(&self, id: Id) -> bool {
        self.linkage(id).is_some_and(|(_, is_imported)| is_imported)
    }

    pub(super) fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    pub(super) fn decoration_value(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).find_map(|inst| inst.operands.first().copied())
    }

    /// The operands of a decoration of a struct's member.
    pub(super) fn member_decoration(&self, id: Id, member: u32, kind: Decoration) -> Option<&[u32]> {
        self.annotations(id, Op::MemberDecorate).find_map(|inst| inst.operands.strip_prefix(&[member, kind as u32]))
    }

    pub(super) fn member_name(&self, id: Id, member: u32) -> Option<String> {
        let inst = self.annotations(id, Op::MemberName).find(|inst| inst.operands.first() == Some(&member))?;
        Some(inst.string(1).ok()?.0).filter(|name| !name.is_empty())
    }

    /// The composite constant that stands for a built-in variable.
    pub(super) fn constant_for(&self, builtin: BuiltIn) -> Option<Inst<'_>> {
        let ids = self
            .annotations
            .keys()
            .filter(|&&id| self.decoration_value(id, Decoration::BuiltIn) == Some(builtin as u32));
        ids.filter_map(|&id| self.definition(id).ok())
            .filter(|inst| matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite))
            .min_by_key(|inst| inst.start)
    }

    /// The stated alignment of a variable or of what a parameter points to, or 1.
    pub(super) fn alignment(&self, id: Id) -> Result<u64> {
        let by_id = self.annotations(id, Op::DecorateId).find_map(|inst| match *inst.operands {
            [kind, constant] if kind == Decoration::AlignmentId as u32 => Some(self.integer(constant)),
            _ => None,
        });
        match by_id
            .transpose()?
            .map(|align| align as u32)
            .or(self.decoration_value(id, Decoration::Alignment))
            .unwrap_or(1)
        {
            // clang 22 passes a private variable's alignment through a signed byte.
            0xffff_ff80 => Ok(128),
            0 => Ok(4096),
            align if align.is_power_of_two() && align <= 1 << 16 => Ok(align.into()),
            align => malformed(format!("%{id} is aligned to {align} bytes")),
        }
    }

    pub(super) fn name(&self, id: Id) -> Option<String> {
        self.annotations(id, Op::Name).find_map(|inst| Some(inst.string(0).ok()?.0)).filter(|name| !name.is_empty())
    }

    /// The name by which other modules know `id`, and whether it is one of them that defines it.
    pub(super) fn linkage(&self, id: Id) -> Option<(String, bool)> {
        let (name, rest) = self.decorations(id, Decoration::LinkageAttributes).next()?.string(0).ok()?;
        Some((unhidden(&name), rest.word(0).ok()? == LinkageType::Import as u32))
    }

    /// The value of an integer constant that needs no arithmetic.
    pub(super) fn integer(&self, id: Id) -> Result<u64> {
        let inst = self.definition(id)?;
        match inst.op {
            Op::Constant | Op::SpecConstant => Ok(binary::literal(inst.operands)),
            Op::ConstantNull => Ok(0),
            _ => unsupported(format!("Op{:?} in place of a plain constant", inst.op)),
        }
    }

    pub(super) fn has_mode(&self, function: Id, mode: ExecutionMode) -> bool {
        let mut modes =
            self.annotations(function, Op::ExecutionMode).chain(self.annotations(function, Op::ExecutionModeId));
        modes.any(|inst| inst.operands.first() == Some(&(mode as u32)))
    }

    /// The one number that a mode has.
    pub(super) fn mode_operand(&self, function: Id, mode: ExecutionMode) -> Option<u32> {
        self.annotations(function, Op::ExecutionMode).find_map(|inst| match *inst.operands {
            [own, operand] if own == mode as u32 => Some(operand),
            _ => None,
        })
    }
}

fn unhidden(symbol: &str) -> String {
    symbol.strip_prefix(HIDDEN_PREFIX).unwrap_or(symbol).to_owned()
}
