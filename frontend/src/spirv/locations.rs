//! Source locations: `OpLine` gives the place, and the scope of a debug instruction set the calls that it was inlined at.
//!
//! They never change what a kernel does, so debug instructions that make no sense count as absent.

use std::sync::Arc;

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};
use vulclan_ir::{Location, MAX_INLINED_CALLS, SourcePlace, linked_source_name};

use super::binary::Inst;
use super::body::Body;
use super::translator::Translator;
use super::{Id, SpirvModule};
use crate::Result;

/// An instruction of a debug set, with its own operands alone.
struct DebugInst<'m> {
    /// Both sets number their instructions alike.
    op: Debug,
    operands: &'m [u32],
    /// A non-semantic set has the IDs of constants where the other has literals.
    has_literals: bool,
}

impl SpirvModule {
    /// The source that the module says it was compiled from.
    pub fn main_file_name(&self) -> Option<String> {
        self.string(self.main_file?)
    }

    fn debug_inst<'m>(&self, inst: &Inst<'m>) -> Option<DebugInst<'m>> {
        let [set, number, operands @ ..] = inst.operands else { return None };
        if inst.op != Op::ExtInst {
            return None;
        }
        let has_literals = match &*self.definition(*set).ok()?.string(0).ok()?.0 {
            "OpenCL.DebugInfo.100" => true,
            "NonSemantic.Shader.DebugInfo.100" | "NonSemantic.Shader.DebugInfo.200" => false,
            _ => return None,
        };
        Some(DebugInst { op: Debug::from_u32(*number)?, operands, has_literals })
    }

    fn debug_definition(&self, id: Id) -> Option<DebugInst<'_>> {
        self.debug_inst(&self.definition(id).ok()?)
    }

    fn debug_number(&self, inst: &DebugInst, index: usize) -> Option<u32> {
        let word = *inst.operands.get(index)?;
        if inst.has_literals { Some(word) } else { self.integer(word).ok()?.try_into().ok() }
    }

    /// The `OpString` that names the file of a `DebugSource`.
    fn file_of_source(&self, source: Id) -> Option<Id> {
        // DPC++ names the string itself in a `DebugLine`.
        if self.definition(source).ok()?.op == Op::String {
            return Some(source);
        }
        self.debug_definition(source).filter(|inst| inst.op == Debug::DebugSource)?.operands.first().copied()
    }

    fn file_of_scope(&self, scope: Id) -> Option<Id> {
        let scope = self.debug_definition(scope)?;
        let source = match scope.op {
            Debug::DebugFunction => scope.operands.get(2)?,
            Debug::DebugLexicalBlock | Debug::DebugLexicalBlockDiscriminator => scope.operands.first()?,
            _ => return None,
        };
        self.file_of_source(*source)
    }

    fn string(&self, id: Id) -> Option<String> {
        Some(self.definition(id).ok().filter(|inst| inst.op == Op::String)?.string(0).ok()?.0)
    }
}

impl Translator<'_> {
    /// Gives nothing for the main source. If a module of OpenCL C does not say which that is, any file may be. One of
    /// SYCL has many sources, and most of its code is in headers.
    fn file_name(&mut self, file: Id) -> Option<Arc<str>> {
        let name = || {
            let name = self.spirv.string(file)?;
            if self.spirv.is_cxx && self.spirv.main_file.is_none() {
                return Some(name.into());
            }
            let main = self.spirv.string(self.spirv.main_file?)?;
            match (name == main, self.is_library) {
                (true, false) => None,
                // A source that was given as text has a name like `<stdin>`.
                (true, true) if name.ends_with('>') => Some(linked_source_name(self.place).into()),
                _ => Some(name.into()),
            }
        };
        self.file_names.entry(file).or_insert_with(name).clone()
    }
}

impl Body<'_, '_, '_> {
    /// Follows `inst` if it says where the next instructions come from, and tells whether it does.
    pub fn follow_location(&mut self, inst: &Inst) -> Result<bool> {
        let spirv = self.t.spirv;
        match (inst.op, spirv.debug_inst(inst)) {
            (Op::Line, _) => self.set_line(Some(inst.word(0)?), inst.word(1)?, inst.word(2)?),
            (Op::NoLine, _) => self.set_line(None, 0, 0),
            (_, Some(debug)) => match debug.op {
                Debug::DebugLine => {
                    let file = debug.operands.first().and_then(|&source| spirv.file_of_source(source));
                    let number = |index| spirv.debug_number(&debug, index).unwrap_or(0);
                    self.set_line(file, number(1), number(3));
                }
                Debug::DebugNoLine => self.set_line(None, 0, 0),
                Debug::DebugScope => self.set_inlined_at(debug.operands.get(1).copied()),
                Debug::DebugNoScope => self.set_inlined_at(None),
                _ => return Ok(false),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn set_place(&mut self, place: SourcePlace) {
        self.b.set_location(self.b.func_mut().locations.intern(place.clone()));
        self.source_place = place;
    }

    fn set_line(&mut self, file: Option<Id>, line: u32, column: u32) {
        let file = file.and_then(|file| self.t.file_name(file));
        self.set_place(SourcePlace { file, line, column, inlined_at: self.source_place.inlined_at });
    }

    fn set_inlined_at(&mut self, innermost: Option<Id>) {
        let spirv = self.t.spirv;
        let call = |id: Id| spirv.debug_definition(id).filter(|inst| inst.op == Debug::DebugInlinedAt);
        let chain = std::iter::successors(innermost.and_then(call), |inner| call(*inner.operands.get(2)?));
        // The limit also ends a chain that leads back to itself.
        let calls: Vec<DebugInst> = chain.take(MAX_INLINED_CALLS).collect();
        let mut inlined_at = Location::UNKNOWN;
        for call in calls.iter().rev() {
            let file = call.operands.get(1).and_then(|&scope| self.t.file_name(spirv.file_of_scope(scope)?));
            let line = spirv.debug_number(call, 0).unwrap_or(0);
            inlined_at = self.b.func_mut().locations.intern(SourcePlace { file, line, column: 0, inlined_at });
        }
        self.set_place(SourcePlace { inlined_at, ..self.source_place.clone() });
    }
}
