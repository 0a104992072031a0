//! The intrinsics: a kernel's memory, its barriers and its built-in values.

use naga::{
    AtomicFunction, Barrier, BinaryOperator, Binding, BuiltIn, Expression, PredeclaredType, Scalar, Statement,
    TypeInner, VectorSize,
};
use vulclan_ir::interface::spec;
use vulclan_ir::ops::{AtomicOp, Operands, modes};
use vulclan_ir::{Instruction, Op};

use crate::body::{Emitter, Expr};
use crate::resources::{array, intern};
use crate::{Error, Language};

/// The arguments of every entry point.
const BUILT_INS: [(&str, BuiltIn); 2] = [("local_id", BuiltIn::LocalInvocationId), ("group_id", BuiltIn::WorkGroupId)];

impl Emitter<'_> {
    pub fn declare_built_ins(&mut self) {
        let ty = intern(self.module, TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 });
        let argument = |(name, built_in): (&str, _)| naga::FunctionArgument {
            name: Some(name.into()),
            ty,
            binding: Some(Binding::BuiltIn(built_in)),
        };
        self.out.arguments = BUILT_INS.map(argument).into();
    }

    fn part(&mut self, of: Expression, index: u32) -> Expr {
        let base = self.expression(of);
        self.expression(Expression::AccessIndex { base, index })
    }

    /// A work-group is one row.
    pub fn local_index(&mut self) -> Expr {
        self.part(Expression::FunctionArgument(0), 0)
    }

    /// Gives the result, if there is one.
    pub fn intrinsic(&mut self, inst: &Instruction) -> Result<Option<Expr>, Error> {
        let unknown = || Error::NotLowered(format!("the op {}", inst.op.name()));
        Ok(Some(match inst.operands() {
            Operands::Bitcast { a } => {
                let bits = self.at_run_time(a);
                self.bitcast(bits, if self.func.ty(inst.result()).is_float() { Scalar::F32 } else { Scalar::U32 })
            }
            Operands::LocalIndex {} => self.local_index(),
            Operands::DispatchGroupId { dim } => self.part(Expression::FunctionArgument(1), dim),
            Operands::LoadSpecConstant { spec_id: spec::INVOCATIONS } => {
                let size = self.word(self.interface.required_work_group_size.iter().flatten().product());
                let pointer = self.new_variable("invocations".into(), TypeInner::Scalar(Scalar::U32), Some(size));
                self.expression(Expression::Load { pointer })
            }
            Operands::LoadPushWord { word } => {
                let base = self.part(Expression::GlobalVariable(self.resources.block.ok_or_else(unknown)?), word / 4);
                let pointer = self.expression(Expression::AccessIndex { base, index: word % 4 });
                self.expression(Expression::Load { pointer })
            }
            Operands::ControlBarrier { modes: ordered, .. } => {
                let storage = if ordered & modes::GLOBAL != 0 { Barrier::STORAGE } else { Barrier::empty() };
                self.push(Statement::ControlBarrier(Barrier::WORK_GROUP | storage));
                return Ok(None);
            }
            _ => {
                let (pointer, is_atomic) = self.pointer(inst).ok_or_else(unknown)?;
                match inst.atomic_op().filter(|&op| is_atomic && op != AtomicOp::Load) {
                    Some(op) => self.atomic(inst, op, pointer)?,
                    None if inst.results.is_empty() => {
                        let value = self.value(inst.args[1]);
                        self.push(Statement::Store { pointer, value });
                        return Ok(None);
                    }
                    // HLSL has no atomic load. naga would write an OR with a signed zero, which glslang compiles wrongly.
                    None if is_atomic && self.language == Language::Hlsl => {
                        let zero = self.word(0);
                        self.modify(pointer, AtomicFunction::InclusiveOr, zero)
                    }
                    None => self.expression(Expression::Load { pointer }),
                }
            }
        }))
    }

    /// The array is inside a struct, since glslang cannot compile the HLSL with which naga zeroes a bare array.
    fn scratch_words(&mut self, length: u32) -> Expr {
        let base = self.scratch.unwrap_or_else(|| {
            let words = array(self.module, TypeInner::Scalar(Scalar::U32), 4, Some(length));
            let ty = intern(self.module, words);
            let members = vec![naga::StructMember { name: Some("words".into()), ty, binding: None, offset: 0 }];
            self.new_variable("scratch".into(), TypeInner::Struct { members, span: 4 * length.max(1) }, None)
        });
        self.scratch = Some(base);
        self.expression(Expression::AccessIndex { base, index: 0 })
    }

    /// With whether the word is atomic.
    fn pointer(&mut self, inst: &Instruction) -> Option<(Expr, bool)> {
        let (base, is_atomic, length) = if matches!(inst.op, Op::LoadScratchWord | Op::StoreScratchWord) {
            let length = self.interface.scratch_size.div_ceil(4);
            (self.scratch_words(length), false, Some(length))
        } else {
            let words = match inst.op {
                Op::LoadShared | Op::StoreShared | Op::SharedAtomic => self.resources.local?,
                _ => *self.resources.buffers.get(self.interface.binding_of(inst.buffer()?)? as usize)?,
            };
            (self.expression(Expression::GlobalVariable(words.variable)), words.is_atomic, words.length)
        };
        let is_outside =
            self.func.as_constant(inst.args[0]).is_some_and(|index| index >= length.unwrap_or(1 << 29).into());
        let index = if is_outside { self.at_run_time(inst.args[0]) } else { self.value(inst.args[0]) };
        Some((self.expression(Expression::Access { base, index }), is_atomic))
    }

    fn atomic(&mut self, inst: &Instruction, op: AtomicOp, pointer: Expr) -> Result<Expr, Error> {
        let fun = match op {
            AtomicOp::IAdd => AtomicFunction::Add,
            AtomicOp::UMin => AtomicFunction::Min,
            AtomicOp::UMax => AtomicFunction::Max,
            AtomicOp::IAnd => AtomicFunction::And,
            AtomicOp::IOr => AtomicFunction::InclusiveOr,
            AtomicOp::IXor => AtomicFunction::ExclusiveOr,
            AtomicOp::Exchange | AtomicOp::Store => AtomicFunction::Exchange { compare: None },
            AtomicOp::CompareExchange => return self.strong_exchange(inst, pointer),
            _ => return Err(Error::NotLowered("a signed atomic".into())),
        };
        let value = self.value(inst.args[1]);
        Ok(self.modify(pointer, fun, value))
    }

    /// Changes a word atomically, and gives its old value.
    fn modify(&mut self, pointer: Expr, fun: AtomicFunction, value: Expr) -> Expr {
        let ty = intern(self.module, TypeInner::Scalar(Scalar::U32));
        let result = self.expression(Expression::AtomicResult { ty, comparison: false });
        self.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
        result
    }

    /// These languages may fail to exchange though the values are equal, so that is tried again.
    fn strong_exchange(&mut self, inst: &Instruction, pointer: Expr) -> Result<Expr, Error> {
        let value = self.value(inst.args[1]);
        let expected = self.value(inst.args[2]);
        let seen = self.variable(inst.result());
        let ty = self.module.generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(Scalar::U32));
        let body = self.scope(|emitter| {
            let base = emitter.expression(Expression::AtomicResult { ty, comparison: true });
            let fun = AtomicFunction::Exchange { compare: Some(expected) };
            emitter.push(Statement::Atomic { pointer, fun, value, result: Some(base) });
            let [old, exchanged] = [0, 1].map(|index| emitter.expression(Expression::AccessIndex { base, index }));
            emitter.push(Statement::Store { pointer: seen, value: old });
            let differs = emitter.binary(BinaryOperator::NotEqual, old, expected);
            let condition = emitter.binary(BinaryOperator::InclusiveOr, exchanged, differs);
            let accept = naga::Block::from_vec(vec![Statement::Break]);
            emitter.push(Statement::If { condition, accept, reject: naga::Block::new() });
            Ok(())
        })?;
        self.push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
        Ok(self.expression(Expression::Load { pointer: seen }))
    }
}
