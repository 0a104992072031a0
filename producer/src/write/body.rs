//! A function's blocks, phis and terminators. Other instructions are handed on.
//!
//! Blocks are written in reverse postorder, as SPIR-V asks, and those that cannot be reached are dropped. So only a
//! phi can use a value before its definition, and it is given its operands at the end of each predecessor.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};

use rspirv::spirv::LoopControl;
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::binary::Section;
use super::kernels::calls_its_code;
use super::loops::loop_controls;
use super::types::is_standard_width;
use super::value::Val;
use super::{Id, Writer};
use crate::debug::{SourcePlace, is_optimized, source_place, variable_names};
use crate::llvm::{
    BlockId, ConstantId, ConstantKind, Function, GlobalId, Instruction, LocalId, Operation, TypeId, Types, Value,
};
use crate::{Error, Result, at_line, malformed, unsupported};

/// SPIR-V's own limit.
const MAX_CASES: usize = 16_383;

/// What a local has become.
#[derive(Clone, Copy)]
pub struct Defined {
    pub id: Id,
    /// The type that a variable is declared with. Any other pointer is one to bytes.
    pub pointee: Option<Id>,
}

struct Phi {
    result: Val,
    /// Values and labels, by turns.
    operands: Vec<u32>,
}

#[derive(Default)]
struct BlockState {
    label: Id,
    phis: Vec<Phi>,
    /// What each predecessor gives each of those phis.
    incoming: FxHashMap<(BlockId, usize), Value>,
    code: Section,
    may_be_in_loop: bool,
}

/// Whether an edge leads back over each block, in the order of the text. Every block of a loop has such an edge.
fn blocks_under_back_edges(function: &Function) -> impl Iterator<Item = bool> {
    let mut last_source = vec![None; function.blocks.len()];
    for (source, block) in function.blocks.iter().enumerate() {
        let targets = block.instructions.last().map(|last| last.operation.successors()).unwrap_or_default();
        targets.into_iter().filter(|&target| target <= source).for_each(|target| last_source[target] = Some(source));
    }
    let mut covered_until = None;
    last_source.into_iter().enumerate().map(move |(block, source)| {
        covered_until = covered_until.max(source);
        covered_until >= Some(block)
    })
}

/// What holds for the next instruction of a block.
#[derive(Default)]
pub struct Position {
    pub place: Option<SourcePlace>,
    /// The operands of the `DebugScope`.
    pub scope: Option<[Id; 2]>,
    /// The label of the block in which that was stated.
    pub block: Id,
}

pub struct Body<'w, 'm> {
    pub w: &'w Writer<'m>,
    pub types: &'m Types,
    pub function: &'m Function<'m>,
    pub global: GlobalId,
    definitions: OnceCell<FxHashMap<LocalId, &'m Operation<'m>>>,
    pub locals: Vec<Option<Defined>>,
    /// The code of the block that is being translated, and the last label in it.
    pub code: Section,
    pub label: Cell<Id>,
    /// What starts the function: its variables, and then the code that fills in its copies of tables.
    pub variables: Section,
    pub prologue: Section,
    pub table_copies: RefCell<FxHashMap<GlobalId, Id>>,
    /// These only join the module's if the function is not refused.
    pub names: Section,
    pub decorations: Section,
    blocks: Vec<BlockState>,
    loop_controls: FxHashMap<BlockId, Vec<u32>>,
    pub position: Position,
    pub variable_names: FxHashMap<LocalId, Cow<'m, str>>,
    /// An optimiser may index one row of an array past its end, where the source may not.
    pub is_optimized: bool,
    /// A kernel that clang has made only to call its code. The source has no such call.
    pub is_wrapper: bool,
}

impl<'w, 'm> Body<'w, 'm> {
    pub fn new(w: &'w Writer<'m>, global: GlobalId, function: &'m Function<'m>) -> Self {
        Body {
            w,
            types: w.types,
            function,
            global,
            definitions: OnceCell::new(),
            locals: vec![None; function.locals.len()],
            code: Section::default(),
            label: Cell::new(0),
            variables: Section::default(),
            prologue: Section::default(),
            table_copies: RefCell::default(),
            names: Section::default(),
            decorations: Section::default(),
            blocks: blocks_under_back_edges(function)
                .map(|may_be_in_loop| BlockState { may_be_in_loop, ..BlockState::default() })
                .collect(),
            loop_controls: FxHashMap::default(),
            position: Position::default(),
            variable_names: variable_names(w.module, function),
            is_optimized: is_optimized(function),
            is_wrapper: function.is_kernel && calls_its_code(w.module, global, function),
        }
    }

    /// The operation that gives each local.
    pub fn definitions(&self) -> &FxHashMap<LocalId, &'m Operation<'m>> {
        let instructions = self.function.blocks.iter().flat_map(|block| &block.instructions);
        self.definitions.get_or_init(|| instructions.filter_map(|each| Some((each.result?, &each.operation))).collect())
    }

    /// Gives the function's blocks.
    pub fn translate(mut self, parameters: &[Id]) -> Result<Section> {
        let order = reverse_postorder(self.function);
        self.loop_controls = loop_controls(self.w.module, self.function, &order);
        self.define_parameters(parameters).map_err(|error| self.located(error, None))?;
        for &block in &order {
            self.declare_block(block)?;
        }
        for &block in &order {
            self.label.set(self.blocks[block].label);
            self.position = Position::default();
            for instruction in &self.function.blocks[block].instructions {
                self.instruction(block, instruction).map_err(|error| self.located(error, Some(instruction)))?;
                self.w.binary.check_size()?;
            }
            self.blocks[block].code.append(&self.code);
        }
        if let Some(instruction) = self.leak_of_table() {
            let is_virtual_table = |table: &GlobalId| self.w.module[*table].name.starts_with("_ZTV");
            let feature = match self.table_copies.borrow().keys().any(is_virtual_table) {
                true => "a class with virtual functions from a clang older than 19",
                false => "passing on the address of a constant that is in the private address space",
            };
            return Err(self.located(Error::Unsupported(feature.to_owned()), Some(instruction)));
        }

        let all = Section::default();
        for block in order.into_iter().map(|block| &self.blocks[block]) {
            all.add(Op::Label, &[&[block.label]]);
            // These are empty after the first block.
            all.append(&self.variables);
            all.append(&self.prologue);
            for phi in &block.phis {
                all.add(Op::Phi, &[&[self.w.type_id(phi.result.ty), phi.result.id], &phi.operands]);
            }
            all.append(&block.code);
        }
        self.w.binary.names.append(&self.names);
        self.w.binary.decorations.append(&self.decorations);
        Ok(all)
    }

    /// Says where a problem is: in the source if that is known, and otherwise in the assembly.
    fn located(&self, error: Error, instruction: Option<&Instruction>) -> Error {
        let global = &self.w.module[self.global];
        let line = instruction.map_or(global.line, |instruction| instruction.line);
        let nodes = [instruction.and_then(|instruction| instruction.location), global.attachments.get("dbg")];
        let known = |node| source_place(self.w.module, node).filter(|place| place.line != 0);
        let place = match nodes.into_iter().flatten().find_map(known) {
            Some(place) => match place.file_name(self.w.module) {
                // A source that was given as text has a name like `<stdin>`.
                file if file.ends_with('>') => format!("line {}", place.line),
                file => format!("line {} of {file}", place.line),
            },
            None => {
                let name = global.name.strip_prefix(super::kernels::CODE_PREFIX).unwrap_or(&global.name);
                format!("in {}, line {line} of the LLVM assembly", vulclan_ir::link::demangle(name))
            }
        };
        match error {
            Error::Unsupported(feature) => Error::Unsupported(format!("{place}: {feature}")),
            Error::Limit(problem) => Error::Limit(format!("{place}: {problem}")),
            error => at_line(error, line),
        }
    }

    fn define_parameters(&mut self, ids: &[Id]) -> Result<()> {
        if self.function.result != TypeId::VOID {
            self.w.check_value_type(self.function.result)?;
        }
        for (parameter, &id) in self.function.parameters.iter().zip(ids) {
            self.w.check_value_type(self.function[parameter.local].ty)?;
            if let Some(copied) = parameter.attributes.by_value {
                self.w.alignment(parameter.attributes.align, copied)?;
            }
            self.locals[parameter.local.index()] = Some(Defined { id, pointee: self.w.copied_type(parameter)? });
        }
        Ok(())
    }

    fn declare_block(&mut self, block: BlockId) -> Result<()> {
        self.blocks[block].label = self.w.binary.new_id();
        for instruction in &self.function.blocks[block].instructions {
            let (Operation::Phi(incoming), Some(local)) = (&instruction.operation, instruction.result) else { break };
            let result = Val { id: self.w.binary.new_id(), ty: self.function[local].ty };
            self.w.check_value_type(result.ty).map_err(|error| self.located(error, Some(instruction)))?;
            self.locals[local.index()] = Some(Defined { id: result.id, pointee: None });
            let state = &mut self.blocks[block];
            state.incoming.extend(incoming.iter().map(|&(value, from)| ((from, state.phis.len()), value)));
            state.phis.push(Phi { result, operands: Vec::new() });
        }
        Ok(())
    }

    fn instruction(&mut self, block: BlockId, instruction: &'m Instruction<'m>) -> Result<()> {
        let operation = &instruction.operation;
        if matches!(operation, Operation::Phi(_) | Operation::Debug { .. }) {
            return Ok(());
        }
        self.locate(instruction.location);
        if operation.is_terminator() {
            return self.terminator(block, operation);
        }
        let Some(local) = instruction.result else { return self.operation(operation, TypeId::VOID).map(drop) };
        let ty = self.function[local].ty;
        self.w.check_value_type(ty)?;
        let defined = match *operation {
            // Each iteration would need memory of its own.
            Operation::Alloca { .. } if self.blocks[block].may_be_in_loop => {
                return unsupported("allocating private memory in a loop");
            }
            Operation::Alloca { ty: element, count, align } => self.allocate(local, element, count, align)?,
            _ => Defined { id: self.operation(operation, ty)?.id, pointee: None },
        };
        self.locals[local.index()] = Some(defined);
        Ok(())
    }

    /// Translates an instruction that is not about control flow, or a constant expression. `ty` is that of its result.
    pub fn operation(&self, operation: &Operation, ty: TypeId) -> Result<Val> {
        match *operation {
            Operation::Binary(binary, left, right) => Ok(self.binary(binary, self.value(left)?, self.value(right)?)),
            Operation::Negate(value) => {
                Ok(self.lanewise(ty, &[self.value(value)?], |ty, lanes| self.op(Op::FNegate, ty, lanes)))
            }
            // The front end gives every undefined value one meaning, so all are frozen already.
            Operation::Freeze(value) => self.value(value),
            Operation::Cast(cast, value) => self.cast(cast, self.value(value)?, ty),
            Operation::Compare(predicate, left, right) => {
                self.compare(predicate, self.value(left)?, self.value(right)?)
            }
            Operation::Select { condition, if_true, if_false } => {
                Ok(self.select(self.value(condition)?, self.value(if_true)?, self.value(if_false)?))
            }
            Operation::ExtractElement { vector, index } => self.extract_element(self.value(vector)?, index),
            Operation::InsertElement { vector, element, index } => {
                self.insert_element(self.value(vector)?, self.value(element)?, index)
            }
            Operation::Shuffle { first, second, mask } => {
                self.shuffle(self.value(first)?, self.value(second)?, mask, ty)
            }
            Operation::ExtractValue { aggregate, ref path } => {
                Ok(self.raw(Op::CompositeExtract, ty, &[&[self.value(aggregate)?.id], &path[..]].concat()))
            }
            Operation::InsertValue { aggregate, part, ref path } => {
                let ids = [self.value(part)?.id, self.value(aggregate)?.id];
                Ok(self.raw(Op::CompositeInsert, ty, &[&ids[..], path].concat()))
            }
            Operation::ElementAddress { element, base, ref indices } => {
                self.element_address(element, base, indices, ty)
            }
            Operation::Load { address, access } => {
                self.note_indices(address)?;
                self.load(address, ty, access)
            }
            Operation::Store { address, value, access } => {
                self.note_indices(address)?;
                self.store(address, self.value(value)?, access).map(|()| Val::NOTHING)
            }
            Operation::CompareExchange { address, expected, desired, atomicity } => {
                let [address, expected, desired] = self.values([address, expected, desired])?;
                let (old, is_equal) = self.compare_exchange(address, expected, desired, atomicity)?;
                Ok(self.construct(ty, &[old, is_equal]))
            }
            Operation::Update { update, address, value, atomicity } => {
                self.update(update, self.value(address)?, self.value(value)?, atomicity)
            }
            Operation::Fence(atomicity) => Ok(self.fence(atomicity)),
            Operation::Call(ref call) => self.call(call, ty),
            _ => malformed("this instruction cannot stand here"),
        }
    }

    fn terminator(&mut self, block: BlockId, operation: &Operation) -> Result<()> {
        match *operation {
            Operation::Jump(target) => {
                self.leave(block, &[target])?;
                self.control_loop(block);
                self.effect(Op::Branch, &[self.blocks[target].label]);
            }
            Operation::Branch { if_true, if_false, .. } if if_true == if_false => {
                return self.terminator(block, &Operation::Jump(if_true));
            }
            Operation::Branch { condition, if_true, if_false } => {
                let condition = self.value(condition)?;
                self.leave(block, &[if_true, if_false])?;
                self.control_loop(block);
                let labels = [if_true, if_false].map(|target| self.blocks[target].label);
                self.effect(Op::BranchConditional, &[condition.id, labels[0], labels[1]]);
            }
            Operation::Switch { selector, default, ref cases } => self.switch(block, selector, default, cases)?,
            Operation::Return(None) => self.effect(Op::Return, &[]),
            Operation::Return(Some(value)) => self.effect(Op::ReturnValue, &[self.value(value)?.id]),
            Operation::Unsupported(opcode) => return unsupported(format!("the instruction `{opcode}`")),
            _ => self.effect(Op::Unreachable, &[]),
        }
        Ok(())
    }

    fn control_loop(&self, header: BlockId) {
        let Some(controls) = self.loop_controls.get(&header) else { return };
        self.w.binary.require_extension("SPV_INTEL_unstructured_loop_controls");
        if controls[0] == LoopControl::PARTIAL_COUNT.bits() {
            self.w.binary.needs_version_1_4.set(true);
        }
        self.effect(Op::LoopControlINTEL, controls);
    }

    /// Gives the phis of `targets` what they take along the edges from the current label.
    fn leave(&mut self, block: BlockId, targets: &[BlockId]) -> Result<()> {
        let mut seen = FxHashSet::default();
        for &target in targets.iter().filter(|&&target| seen.insert(target)) {
            for phi in 0..self.blocks[target].phis.len() {
                let Some(&value) = self.blocks[target].incoming.get(&(block, phi)) else {
                    return malformed("a phi has no value for this branch");
                };
                let value = self.value(value)?;
                self.same_type(value, self.blocks[target].phis[phi].result.ty)?;
                self.blocks[target].phis[phi].operands.extend([value.id, self.label.get()]);
            }
        }
        Ok(())
    }

    /// One with too many cases becomes a chain of switches.
    fn switch(
        &mut self,
        block: BlockId,
        selector: Value,
        default: BlockId,
        cases: &[(ConstantId, BlockId)],
    ) -> Result<()> {
        let (selector, numbers) = self.selector(self.value(selector)?, cases)?;
        let words = self.types.lane_bits(selector.ty).div_ceil(32) as usize;
        let mut rest: &[(u64, BlockId)] = &numbers.into_iter().zip(cases.iter().map(|case| case.1)).collect::<Vec<_>>();
        loop {
            let (cases, later) = rest.split_at(rest.len().min(MAX_CASES));
            let otherwise = if later.is_empty() { self.blocks[default].label } else { self.w.binary.new_id() };
            let targets = cases.iter().map(|case| case.1).chain(later.is_empty().then_some(default));
            self.leave(block, &targets.collect::<Vec<_>>())?;
            let mut operands = vec![selector.id, otherwise];
            for &(number, target) in cases {
                operands.extend(&[number as u32, (number >> 32) as u32][..words]);
                operands.push(self.blocks[target].label);
            }
            self.effect(Op::Switch, &operands);
            if later.is_empty() {
                return Ok(());
            }
            self.start_block(otherwise);
            rest = later;
        }
    }

    /// A selector of a width that SPIR-V has, with the number of each case. Past 64 bits it is the case's place.
    fn selector(&self, selector: Val, cases: &[(ConstantId, BlockId)]) -> Result<(Val, Vec<u64>)> {
        let module = self.w.module;
        if !cases.iter().all(|case| matches!(module[case.0].kind, ConstantKind::Number(_) | ConstantKind::Zero)) {
            return malformed("a case of a switch is not a number");
        }
        let bits = self.types.lane_bits(selector.ty);
        if bits <= 64 {
            let numbers = cases.iter().filter_map(|case| module.number(Value::Constant(case.0))).collect();
            let is_standard = is_standard_width(bits);
            return Ok((if is_standard { selector } else { self.resize(selector, TypeId::I64, false) }, numbers));
        }
        let mut place = self.int(TypeId::I32, u64::MAX);
        for (index, &(case, _)) in (0..).zip(cases) {
            let is_case = self.test(Op::IEqual, selector, self.value(Value::Constant(case))?);
            place = self.select(is_case, self.int(TypeId::I32, index), place);
        }
        Ok((place, (0..cases.len() as u64).collect()))
    }
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let successors = |block: BlockId| {
        function.blocks[block].instructions.last().map(|last| last.operation.successors()).unwrap_or_default()
    };
    let mut is_seen = vec![false; function.blocks.len()];
    let mut order = Vec::new();
    let mut path = vec![(0, successors(0))];
    while let Some((block, unvisited)) = path.last_mut() {
        match unvisited.pop() {
            Some(next) if !std::mem::replace(&mut is_seen[next], true) => path.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
