//! The small steps that all translations are made of.

use rspirv::spirv::{Op, OpenclStd100Op as Cl};

use super::Id;
use super::binary::OPENCL_STD;
use super::body::Body;
use super::value::{Val, ids};
use crate::llvm::{Type, TypeId};
use crate::{Result, malformed};

impl Body<'_, '_> {
    /// An instruction with no result.
    pub fn effect(&self, op: Op, operands: &[u32]) {
        self.code.add(op, &[operands]);
    }

    /// An instruction whose result has a type that LLVM lacks, such as a pointer with a pointee.
    pub fn typed(&self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.w.binary.new_id();
        self.code.add(op, &[&[ty, id], operands]);
        id
    }

    pub fn raw(&self, op: Op, ty: TypeId, operands: &[u32]) -> Val {
        Val { id: self.typed(op, self.w.type_id(ty), operands), ty }
    }

    pub fn op(&self, op: Op, ty: TypeId, operands: &[Val]) -> Val {
        self.raw(op, ty, &ids(operands))
    }

    /// An instruction on two values, whose result is like the first.
    pub fn combine(&self, op: Op, left: Val, right: Val) -> Val {
        self.op(op, left.ty, &[left, right])
    }

    /// An instruction on two values that gives a boolean for each lane.
    pub fn test(&self, op: Op, left: Val, right: Val) -> Val {
        self.op(op, self.types.with_lane(left.ty, TypeId::BOOL), &[left, right])
    }

    pub fn extended_raw(&self, instruction: Cl, ty: TypeId, operands: &[u32]) -> Val {
        self.raw(Op::ExtInst, ty, &[&[OPENCL_STD, instruction as u32], operands].concat())
    }

    pub fn extended(&self, instruction: Cl, ty: TypeId, operands: &[Val]) -> Val {
        self.extended_raw(instruction, ty, &ids(operands))
    }

    /// A call of a function that the front end supplies.
    pub fn call_helper(&self, name: &str, ty: TypeId, arguments: &[Val]) -> Val {
        let helper = self.w.helper(name, ty, &arguments.iter().map(|argument| argument.ty).collect::<Vec<_>>());
        self.raw(Op::FunctionCall, ty, &[&[helper], &ids(arguments)[..]].concat())
    }

    /// The number with these lowest bits and zeros above them, in each lane.
    pub fn int(&self, ty: TypeId, bits: u64) -> Val {
        self.repeated_constant(ty, self.w.number(self.types.lane(ty), &[bits]))
    }

    pub fn all_ones(&self, ty: TypeId) -> Val {
        let limbs = vec![u64::MAX; self.types.lane_bits(ty).div_ceil(64) as usize];
        self.repeated_constant(ty, self.w.number(self.types.lane(ty), &limbs))
    }

    pub fn word(&self, number: u32) -> Id {
        self.w.number(TypeId::I32, &[number.into()])
    }

    fn repeated_constant(&self, ty: TypeId, lane: Id) -> Val {
        let Some(lanes) = self.types.lanes(ty) else { return Val { id: lane, ty } };
        let id = self.w.binary.declare(Op::ConstantComposite, Some(self.w.type_id(ty)), &vec![lane; lanes as usize]);
        Val { id, ty }
    }

    pub fn undefined(&self, ty: TypeId) -> Val {
        Val { id: self.w.binary.declare(Op::Undef, Some(self.w.type_id(ty)), &[]), ty }
    }

    pub fn construct(&self, ty: TypeId, parts: &[Val]) -> Val {
        if parts.is_empty() { self.undefined(ty) } else { self.op(Op::CompositeConstruct, ty, parts) }
    }

    /// The members, elements or lanes of a value. A scalar is its own only part.
    pub fn parts(&self, value: Val) -> Vec<Val> {
        if self.types.part_count(value.ty).is_none() {
            return vec![value];
        }
        let part = |(index, ty)| self.raw(Op::CompositeExtract, ty, &[value.id, index]);
        (0..).zip(self.types.parts(value.ty)).map(part).collect()
    }

    /// The inverse of [`Self::parts`].
    pub fn join(&self, ty: TypeId, parts: &[Val]) -> Val {
        if self.types.part_count(ty).is_none() { parts[0] } else { self.construct(ty, parts) }
    }

    /// A scalar in as many lanes as `shape` has. A vector stays as it is.
    pub fn spread(&self, value: Val, shape: TypeId) -> Val {
        match (self.types.lanes(value.ty), self.types.lanes(shape)) {
            (None, Some(lanes)) => self.construct(self.types.vector(lanes, value.ty), &vec![value; lanes as usize]),
            _ => value,
        }
    }

    /// Computes a result of type `ty` at once, or lane by lane if it or an operand is a split vector.
    pub fn lanewise(&self, ty: TypeId, operands: &[Val], compute: impl Fn(TypeId, &[Val]) -> Val) -> Val {
        let is_split = self.w.is_split(ty) || operands.iter().any(|operand| self.w.is_split(operand.ty));
        let Type::Vector { lanes, element } = self.types.get(ty) else { return compute(ty, operands) };
        if !is_split {
            return compute(ty, operands);
        }
        let parts: Vec<Vec<Val>> = operands.iter().map(|&operand| self.parts(operand)).collect();
        // A scalar operand is the same for each lane.
        let lane = |lane: usize| compute(element, &parts.iter().map(|all| all[lane % all.len()]).collect::<Vec<_>>());
        self.construct(ty, &(0..lanes as usize).map(lane).collect::<Vec<_>>())
    }

    pub fn start_block(&self, label: Id) {
        self.effect(Op::Label, &[label]);
        self.label.set(label);
        self.repeat_position();
    }

    /// Runs `compute` only if `condition` holds, and gives `otherwise` if it does not.
    pub fn guarded(&self, condition: Val, otherwise: Val, compute: impl FnOnce() -> Result<Val>) -> Result<Val> {
        let before = self.label.get();
        let taken = self.w.binary.new_id();
        let join = self.w.binary.new_id();
        self.effect(Op::BranchConditional, &[condition.id, taken, join]);
        self.start_block(taken);
        let computed = compute()?;
        let after = self.label.get();
        self.effect(Op::Branch, &[join]);
        self.start_block(join);
        Ok(match otherwise.ty {
            TypeId::VOID => otherwise,
            ty => self.raw(Op::Phi, ty, &[computed.id, after, otherwise.id, before]),
        })
    }

    /// A loop that runs at least once. `pass` takes its state, and gives the next state and whether to go on. The
    /// result is the last state that it gave.
    pub fn repeat(&self, first: Val, pass: impl FnOnce(Val) -> Result<(Val, Val)>) -> Result<Val> {
        let before = self.label.get();
        let header = self.w.binary.new_id();
        self.effect(Op::Branch, &[header]);
        self.start_block(header);
        let state = self.raw(Op::Phi, first.ty, &[first.id, before, 0, 0]);
        let phi_end = self.code.len();
        let (next, goes_on) = pass(state)?;
        self.code.patch(phi_end - 2, next.id);
        self.code.patch(phi_end - 1, self.label.get());
        let exit = self.w.binary.new_id();
        self.effect(Op::BranchConditional, &[goes_on.id, header, exit]);
        self.start_block(exit);
        Ok(next)
    }

    pub fn same_type(&self, value: Val, wanted: TypeId) -> Result<()> {
        if value.ty == wanted {
            return Ok(());
        }
        let found = self.types.describe(value.ty);
        malformed(format!("a value has the wrong type: {found} in place of {}", self.types.describe(wanted)))
    }
}
