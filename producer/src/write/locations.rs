//! Says where code comes from: `OpLine` has the place, and `OpenCL.DebugInfo.100` the calls that it was inlined at.
//!
//! That set is only imported if something was inlined, and then describes no more than its scopes need.

use std::cell::RefCell;

use rspirv::spirv::{Op, OpenclDebuginfo100Op as Debug, SourceLanguage};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::{Id, Writer};
use crate::debug::{SourcePlace, inlined_calls, source_function, source_name, source_place};
use crate::llvm::{NodeId, TypeId};

const DEBUG_INFO_VERSION: u32 = 1 << 16;
const DWARF_VERSION: u32 = 4;
const NO_FLAGS: u32 = 0;

/// What has been written for the module so far.
#[derive(Default)]
pub struct Locations {
    /// The `OpString` of each `DIFile`.
    files: RefCell<FxHashMap<NodeId, Id>>,
    /// The `DebugInlinedAt` of each call's location.
    calls: RefCell<FxHashMap<NodeId, Id>>,
}

impl Writer<'_> {
    fn file_string(&self, place: &SourcePlace) -> Id {
        let mut files = self.locations.files.borrow_mut();
        *files.entry(place.file).or_insert_with(|| self.binary.string_id(&place.file_name(self.module)))
    }

    pub fn has_lines(&self) -> bool {
        !self.locations.files.borrow().is_empty()
    }

    fn declare_debug(&self, op: Debug, operands: &[u32]) -> Id {
        let void = self.type_id(TypeId::VOID);
        self.binary.declare(Op::ExtInst, Some(void), &[&[self.binary.debug_set(), op as u32], operands].concat())
    }

    /// The `DebugFunction` in which a location lies, with that location's file.
    fn debug_function(&self, location: NodeId) -> Option<Id> {
        let function = source_function(self.module, location)?;
        let line = source_place(self.module, function)?.line;
        let name = self.binary.string_id(&source_name(self.module, function));
        let source = self.declare_debug(Debug::DebugSource, &[self.file_string(&source_place(self.module, location)?)]);
        let language = SourceLanguage::OpenCL_C as u32;
        let unit =
            self.declare_debug(Debug::DebugCompilationUnit, &[DEBUG_INFO_VERSION, DWARF_VERSION, source, language]);
        let ty = self.declare_debug(Debug::DebugTypeFunction, &[NO_FLAGS, self.type_id(TypeId::VOID)]);
        let code = self.declare_debug(Debug::DebugInfoNone, &[]);
        Some(self.declare_debug(Debug::DebugFunction, &[name, ty, source, line, 0, unit, name, NO_FLAGS, line, code]))
    }

    /// The `DebugInlinedAt` of the innermost call that a location was inlined at.
    fn inlined_at(&self, location: NodeId) -> Option<Id> {
        let innermost = inlined_calls(self.module, location).next()?;
        if let Some(&known) = self.locations.calls.borrow().get(&innermost) {
            return Some(known);
        }
        let calls: Vec<NodeId> = inlined_calls(self.module, location).collect();
        let mut outer = None;
        for call in calls.into_iter().rev() {
            let own = [source_place(self.module, call)?.line, self.debug_function(call)?];
            outer = Some(self.declare_debug(Debug::DebugInlinedAt, &[&own, outer.as_slice()].concat()));
        }
        self.locations.calls.borrow_mut().insert(innermost, outer?);
        outer
    }
}

impl Body<'_, '_> {
    /// Puts what follows at an instruction's `!dbg`. An instruction without one stays with the one before it.
    pub fn locate(&mut self, location: Option<NodeId>) {
        let Some(location) = location.filter(|_| !self.is_wrapper) else { return };
        let scope = self.w.inlined_at(location).and_then(|call| Some([self.w.debug_function(location)?, call]));
        let block = self.label.get();
        // A scope ends with its block.
        let is_lapsed = std::mem::replace(&mut self.position.block, block) != block && scope.is_some();
        if std::mem::replace(&mut self.position.scope, scope) != scope || is_lapsed {
            self.state_scope();
        }
        let place = source_place(self.w.module, location).filter(|place| place.line != 0);
        if std::mem::replace(&mut self.position.place, place) != place {
            self.state_line();
        }
    }

    /// For a block that one instruction has started. Phis may follow, which nothing but a line may come before.
    pub fn repeat_position(&self) {
        if self.position.place.is_some() {
            self.state_line();
        }
    }

    fn state_scope(&self) {
        let scope = self.position.scope;
        let op = if scope.is_some() { Debug::DebugScope } else { Debug::DebugNoScope };
        let start = [self.w.type_id(TypeId::VOID), self.w.binary.new_id(), self.w.binary.debug_set(), op as u32];
        self.code.add(Op::ExtInst, &[&start, scope.as_slice().as_flattened()]);
    }

    fn state_line(&self) {
        match self.position.place {
            Some(place) => self.effect(Op::Line, &[self.w.file_string(&place), place.line, place.column]),
            None => self.effect(Op::NoLine, &[]),
        }
    }
}
