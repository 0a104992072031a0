//! Translates a function's parameters, blocks, phis, calls and terminators, and hands other instructions on.
//!
//! A block is translated after an edge to it has been, so definitions come before uses in whatever order the file
//! has its blocks.

use rspirv::spirv::{Decoration, FunctionParameterAttribute, Op};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use vulclan_ir::{Block, Builder, Edge, Flow, Function, SourcePlace, Space, Terminator, Type, Value, Values};

use super::binary::{Inst, describe_instruction, is_untyped_chain, literal};
use super::buffer_place::Place;
use super::loop_controls::unroll_hint;
use super::translator::Translator;
use super::{Id, unsupported};
use crate::{Error, Result};

pub struct Body<'a, 'm, 'f> {
    pub t: &'a mut Translator<'m>,
    pub b: &'a Builder<'f>,
    /// The leaves of each ID that has been translated.
    pub values: FxHashMap<Id, Values>,
    /// What each pointer into a shader's buffer points to.
    pub places: FxHashMap<Id, Place>,
    /// Where the instruction that is being translated comes from.
    pub source_place: SourcePlace,
    blocks: FxHashMap<Id, (Block, Vec<Inst<'m>>)>,
    pending: Vec<Id>,
}

impl<'m> Translator<'m> {
    pub fn translate_body(&mut self, id: Id, func: &mut Function, is_kernel: bool) -> Result<()> {
        let (parameters, start) = self.parameters(id)?;
        let first_label = self.spirv.inst_at(start)?.result;
        let b = Builder::at_end(func, Function::ENTRY);
        let mut body = Body::new(self, &b);
        let mut incoming = b.params(Function::ENTRY).into_iter();
        for parameter in parameters {
            let leaves = body.parameter(parameter, &mut incoming, is_kernel)?;
            body.values.insert(parameter, leaves);
        }
        // All of a kernel's arrays of no stated size are its last argument.
        let last = b.params(Function::ENTRY).last().copied().filter(|_| is_kernel);
        for variable in body.t.context.variables.clone() {
            let leaves =
                last.map_or_else(|| body.parameter(variable, &mut incoming, false), |last| Ok(smallvec![last]))?;
            body.values.insert(variable, leaves);
        }
        b.terminate(Terminator::jump(body.edge(0, first_label)?));
        while let Some(label) = body.pending.pop() {
            body.block(label)?;
        }
        Ok(())
    }
}

impl<'a, 'm, 'f> Body<'a, 'm, 'f> {
    pub fn new(t: &'a mut Translator<'m>, b: &'a Builder<'f>) -> Self {
        let (values, places, blocks, pending) = Default::default();
        Body { t, b, values, places, source_place: SourcePlace::default(), blocks, pending }
    }

    fn parameter(&mut self, id: Id, incoming: &mut impl Iterator<Item = Value>, is_kernel: bool) -> Result<Values> {
        let info = self.t.type_of(id)?;
        let given: Values = incoming.take(if is_kernel { 1 } else { info.leaf_count as usize }).collect();
        if self.t.spirv.has_attribute(id, FunctionParameterAttribute::ByVal) {
            // The callee, and in a kernel each work-item, has a copy of its own.
            let pointee = self.t.pointee_of(id)?.1;
            let copy = self.variable(id, &pointee)?;
            let align = pointee.memory.align() as u32;
            // A packed struct may have the members of a plain one, and only this says that it may lie anywhere.
            let stated = self.t.spirv.decoration_value(id, Decoration::Alignment).filter(|stated| *stated != 0);
            let source_align = stated.map_or(align, |stated| stated.min(align));
            self.b.copy(copy, given[0], pointee.memory.size(), align, source_align, 0);
            return Ok(smallvec![copy]);
        }
        if is_kernel && info.as_value().is_none() {
            return self.load_leaves(given[0], &info, info.memory.align() as u32, 0);
        }
        Ok(match info.as_value() {
            Some(Type::BOOL) if is_kernel => smallvec![self.b.ine(given[0], 0)],
            Some(ty) if is_kernel && ty.space() == Some(Space::Generic) => smallvec![self.b.ptr_cast(ty, given[0])],
            _ => given,
        })
    }

    /// The leaves of any value.
    pub fn leaves(&mut self, id: Id) -> Result<Values> {
        if self.places.get(&id).is_some_and(|place| place.lane_stride.is_some()) {
            return unsupported("passing on a pointer to a column of a row-major matrix");
        }
        let leaves = match self.values.get(&id) {
            Some(leaves) => leaves.clone(),
            None => self.constant_or_variable(id)?,
        };
        self.t.spend(leaves.len().max(1))?;
        Ok(leaves)
    }

    /// An operand that is a scalar, a vector or a pointer.
    pub fn value(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        if let Some(bits) = self.t.type_of(inst.word(index)?)?.odd_bits {
            return self.odd_operand(inst, index, bits);
        }
        match self.leaves(inst.word(index)?)?[..] {
            [value] => Ok(value),
            _ => inst.malformed("has an array or a struct as an operand"),
        }
    }

    /// An operand whose type must pass `test`.
    pub fn value_where(&mut self, inst: &Inst, index: usize, test: impl Fn(Type) -> bool) -> Result<Value> {
        let value = self.value(inst, index)?;
        if test(self.b.ty(value)) { Ok(value) } else { inst.malformed("has an operand of the wrong type") }
    }

    /// An operand of type `ty`. A scalar stands for a vector of it.
    pub fn typed(&mut self, inst: &Inst, index: usize, ty: Type) -> Result<Value> {
        let value = self.value_where(inst, index, |found| found == ty || found == ty.lane())?;
        Ok(if self.b.ty(value) == ty { value } else { self.b.splat(value, ty.lanes()) })
    }

    /// The first `N` operands, each of type `ty`.
    pub fn all_typed<const N: usize>(&mut self, inst: &Inst, ty: Type) -> Result<[Value; N]> {
        let values = (0..N).map(|index| self.typed(inst, index, ty)).collect::<Result<Values>>()?;
        Ok(std::array::from_fn(|index| values[index]))
    }

    pub fn pointer(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        self.value_where(inst, index, |ty| ty.space().is_some())
    }

    pub fn scalar_int(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        self.value_where(inst, index, |ty| ty.is_int() && !ty.is_vector())
    }

    /// The type of a result that is one value, and must pass `test`.
    pub fn result_where(&mut self, inst: &Inst, test: impl Fn(Type) -> bool) -> Result<Type> {
        let ty = self.t.type_info(inst.result_type)?.as_value().filter(|&ty| test(ty));
        ty.map_or_else(|| inst.malformed("has a result of the wrong type"), Ok)
    }

    pub fn zeros(&mut self, type_id: Id) -> Result<Values> {
        Ok(self.t.type_info(type_id)?.leaf_types()?.into_iter().map(|ty| self.b.constant(ty, 0)).collect())
    }

    fn block(&mut self, label: Id) -> Result<()> {
        self.b.switch_to(self.blocks[&label].0);
        // A location ends with its block, but glslang does not repeat one that has not changed.
        if !self.t.spirv.is_shader() {
            self.set_place(SourcePlace::default());
        }
        let mut inst = self.t.spirv.definition(label)?;
        let start = self.b.block();
        loop {
            inst = self.t.spirv.inst_at(inst.end)?;
            self.t.check_size(&self.b.func())?;
            if let Some(terminator) = self.terminator(&inst, label)? {
                self.b.terminate(terminator);
                return Ok(());
            }
            match inst.op {
                Op::Label | Op::FunctionEnd => return inst.malformed("follows a block with no terminator"),
                _ if self.follow_location(&inst)? => {}
                _ if inst.is_variable() => self.initialize_variable(&inst)?,
                Op::LoopMerge => self.b.func_mut()[start].unroll = unroll_hint(inst.words_from(2)),
                Op::LoopControlINTEL => self.b.func_mut()[start].unroll = unroll_hint(inst.operands),
                Op::Phi | Op::Undef | Op::Nop | Op::SelectionMerge | Op::AssumeTrueKHR => {}
                Op::UntypedPrefetchKHR | Op::SubgroupBlockPrefetchINTEL => {}
                Op::LifetimeStart | Op::LifetimeStop => {}
                _ => {
                    let leaves = self.instruction(&inst).map_err(|error| self.located(error))?;
                    self.values.insert(inst.result, leaves);
                }
            }
        }
    }

    /// Says where in the source a feature is that cannot be translated.
    fn located(&self, error: Error) -> Error {
        match (error, &self.source_place) {
            (error, SourcePlace { line: 0, .. }) => error,
            (Error::Unsupported(feature), place) => Error::Unsupported(format!("{place}: {feature}")),
            (error, _) => error,
        }
    }

    /// Translates an instruction that is not about control flow, and checks the type of its result.
    pub fn instruction(&mut self, inst: &Inst) -> Result<Values> {
        let families = [
            Self::shader_instruction,
            Self::memory,
            Self::arithmetic,
            Self::conversion,
            Self::composite,
            Self::synchronization,
            Self::collective,
            Self::non_uniform,
            Self::intel_subgroup,
            Self::bit_field,
            Self::image_instruction,
        ];
        let leaves = match inst.op {
            _ if let Some(leaves) = self.odd_integer(inst)? => leaves,
            Op::FunctionCall => self.call(inst)?,
            Op::ArithmeticFenceEXT => self.leaves(inst.word(0)?)?,
            Op::ExtInst => self.extended(inst)?,
            op => match families.iter().find_map(|family| family(self, inst).transpose()) {
                Some(leaves) => leaves?,
                None => return unsupported(describe_instruction(op)),
            },
        };
        self.checked(inst, leaves)
    }

    /// `leaves`, if they are those of the instruction's result type.
    pub fn checked(&mut self, inst: &Inst, leaves: Values) -> Result<Values> {
        let expected =
            if inst.result_type == 0 { Vec::new() } else { self.t.type_info(inst.result_type)?.leaf_types()? };
        self.t.spend(expected.len())?;
        let found = self.b.func().types(&leaves);
        if *found == *expected || is_into_built_in(inst, &found, &expected) {
            Ok(leaves)
        } else {
            inst.malformed("has a result of the wrong type")
        }
    }

    fn call(&mut self, inst: &Inst) -> Result<Values> {
        let callee = inst.word(0)?;
        if self.t.spirv.reports_failed_assertion(callee) {
            return self.failed_assertion(&inst.skip(1));
        }
        if !self.t.has_body(callee)?
            && !self.t.is_replaced(callee)
            && let Some(leaves) = self.named_builtin(&self.t.symbol(callee), &inst.skip(1))?
        {
            return Ok(leaves);
        }
        let mut args = Values::new();
        for &arg in inst.words_from(1) {
            args.extend(self.leaves(arg)?);
        }
        if self.t.has_body(callee)? {
            args.extend(self.context_values()?);
        }
        let results = self.t.type_info(inst.result_type)?.leaf_types()?;
        Ok(self.b.call(self.t.function(callee)?, &args, &results))
    }

    fn terminator(&mut self, inst: &Inst, label: Id) -> Result<Option<Terminator>> {
        Ok(Some(match inst.op {
            Op::Branch => Terminator::jump(self.edge(label, inst.word(0)?)?),
            Op::BranchConditional => {
                let condition = self.typed(inst, 0, Type::BOOL)?;
                Terminator::branch(condition, self.edge(label, inst.word(1)?)?, self.edge(label, inst.word(2)?)?)
            }
            Op::Switch => self.switch(inst, label)?,
            Op::Return => Terminator::ret(&[]),
            Op::ReturnValue => Terminator::ret(&self.leaves(inst.word(0)?)?),
            Op::Unreachable => Terminator::default(),
            _ => return Ok(None),
        }))
    }

    fn switch(&mut self, inst: &Inst, label: Id) -> Result<Terminator> {
        let integer = self.integer(inst, 0)?;
        let selector = match integer.extended(self.b, false)[..] {
            [selector] if !self.b.ty(selector).is_vector() => selector,
            _ => return unsupported("a switch on more than 64 bits, or on a vector"),
        };
        let literal_words = integer.bits.div_ceil(32) as usize;
        let mask = u64::MAX >> (64 - integer.bits);
        let mut edges = smallvec![self.edge(label, inst.word(1)?)?];
        let mut edge_to = FxHashMap::from_iter([(inst.word(1)?, 0)]);
        let mut cases = Vec::new();
        for case in inst.words_from(2).chunks(literal_words + 1) {
            let Some(&target) = case.get(literal_words) else { return inst.malformed("has a case with no target") };
            let next = edge_to.len();
            let edge = *edge_to.entry(target).or_insert(next);
            if edge == next {
                smallvec::SmallVec::push(&mut edges, self.edge(label, target)?);
            }
            cases.push((literal(&case[..literal_words]) & mask, edge));
        }
        Ok(Terminator { flow: Flow::Switch(cases), args: smallvec![selector], edges, merge: None })
    }

    /// The edge between two labels, with the values that the target's phis take along it.
    fn edge(&mut self, from: Id, to: Id) -> Result<Edge> {
        if !self.blocks.contains_key(&to) {
            self.declare_block(to)?;
        }
        let (target, phis) = self.blocks[&to].clone();
        let mut args = Values::new();
        for phi in phis {
            match phi.operands.as_chunks().0.iter().find(|[_, parent]| *parent == from) {
                Some(&[value, _]) => args.extend(self.leaves(value)?),
                None => return phi.malformed("has no value for one of its block's predecessors"),
            }
        }
        Ok(Edge { target, args })
    }

    fn declare_block(&mut self, label: Id) -> Result<()> {
        let mut inst = self.t.spirv.definition(label)?;
        if inst.op != Op::Label {
            return inst.malformed("is used as a label");
        }
        let block = self.b.add_block(&[]);
        let mut phis = Vec::new();
        loop {
            inst = self.t.spirv.inst_at(inst.end)?;
            match inst.op {
                Op::Label | Op::FunctionEnd => break,
                Op::Phi => {
                    let types = self.t.type_info(inst.result_type)?.leaf_types()?;
                    self.t.spend(types.len())?;
                    self.values.insert(
                        inst.result,
                        types.into_iter().map(|ty| self.b.func_mut().add_param(block, ty)).collect(),
                    );
                    phis.push(inst);
                }
                _ => {}
            }
        }
        self.blocks.insert(label, (block, phis));
        self.pending.push(label);
        Ok(())
    }
}

/// DPC++ puts built-in variables in global memory. They are read through a private copy all the same.
fn is_into_built_in(inst: &Inst, found: &[Type], expected: &[Type]) -> bool {
    let gives_address = inst.is_variable()
        || matches!(inst.op, Op::Bitcast | Op::SpecConstantOp | Op::AccessChain | Op::InBoundsAccessChain)
        || matches!(inst.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
        || is_untyped_chain(inst.op);
    gives_address && *found == [Type::pointer(Space::Private)] && *expected == [Type::pointer(Space::Global)]
}

/// What an instruction family returns for an instruction of its own with one value.
pub fn one(value: Value) -> Result<Option<Values>> {
    Ok(Some(smallvec![value]))
}

/// What an instruction family returns for an instruction of its own with no value.
pub fn nothing() -> Result<Option<Values>> {
    Ok(Some(Values::new()))
}
