//! Atomics and fences. What SPIR-V has no instruction for is a loop that tries an exchange of the word that holds it.

use rspirv::spirv::{self, Capability, MemorySemantics, Op};

use super::Id;
use super::body::Body;
use super::value::Val;
use crate::llvm::{Atomicity, Binary, Order, Scope, TypeId, Update};
use crate::{Result, unsupported};

pub const SHARED_MEMORY: MemorySemantics =
    MemorySemantics::WORKGROUP_MEMORY.union(MemorySemantics::CROSS_WORKGROUP_MEMORY);

fn instruction(update: Update) -> Option<Op> {
    Some(match update {
        Update::Exchange => Op::AtomicExchange,
        Update::Add => Op::AtomicIAdd,
        Update::Sub => Op::AtomicISub,
        Update::And => Op::AtomicAnd,
        Update::Or => Op::AtomicOr,
        Update::Xor => Op::AtomicXor,
        Update::SMax => Op::AtomicSMax,
        Update::SMin => Op::AtomicSMin,
        Update::UMax => Op::AtomicUMax,
        Update::UMin => Op::AtomicUMin,
        _ => return None,
    })
}

/// The word that an atomic works on.
struct Cell {
    pointer: Id,
    word: TypeId,
    /// How far up in the word a value of 8 or 16 bits is.
    shift: Option<Val>,
}

impl Body<'_, '_> {
    pub fn scope(&self, scope: Scope) -> Id {
        self.word(match scope {
            Scope::WorkItem => spirv::Scope::Invocation,
            Scope::SubGroup => spirv::Scope::Subgroup,
            Scope::WorkGroup => spirv::Scope::Workgroup,
            Scope::Device => spirv::Scope::Device,
            Scope::System => spirv::Scope::CrossDevice,
        } as u32)
    }

    pub fn semantics(&self, order: Order, memory: MemorySemantics) -> Id {
        let order = match order {
            Order::Relaxed => MemorySemantics::empty(),
            Order::Acquire => MemorySemantics::ACQUIRE,
            Order::Release => MemorySemantics::RELEASE,
            Order::AcquireRelease => MemorySemantics::ACQUIRE_RELEASE,
            Order::Sequential => MemorySemantics::SEQUENTIALLY_CONSISTENT,
        };
        self.word((order | memory).bits())
    }

    /// The pointer, the scope and the semantics.
    fn atomic_operands(&self, pointer: Id, atomicity: Atomicity) -> [Id; 3] {
        let memory = if atomicity.order == Order::Relaxed { MemorySemantics::empty() } else { SHARED_MEMORY };
        [pointer, self.scope(atomicity.scope), self.semantics(atomicity.order, memory)]
    }

    pub fn fence(&self, atomicity: Atomicity) -> Val {
        if atomicity.scope != Scope::WorkItem {
            self.effect(
                Op::MemoryBarrier,
                &[self.scope(atomicity.scope), self.semantics(atomicity.order, SHARED_MEMORY)],
            );
        }
        Val::NOTHING
    }

    fn cell(&self, address: Val, ty: TypeId) -> Result<Cell> {
        let bits = self.types.total_bits(ty);
        let word = match bits {
            _ if self.w.is_split(ty) => return unsupported(format!("an atomic on {}", self.types.describe(ty))),
            8 | 16 | 32 => TypeId::I32,
            64 => TypeId::I64,
            _ => return unsupported(format!("an atomic on {}", self.types.describe(ty))),
        };
        if bits == 64 {
            self.w.binary.require(Capability::Int64Atomics);
        }
        if bits >= 32 {
            return Ok(Cell { pointer: self.pointing_to(address, self.w.type_id(word))?, word, shift: None });
        }
        let byte = self.combine(Op::BitwiseAnd, self.to_bits(address)?, self.int(TypeId::I64, 3));
        let start = self.combine(Op::PtrAccessChain, address, self.op(Op::SNegate, TypeId::I64, &[byte]));
        let shift = self.combine(Op::IMul, self.resize(byte, word, false), self.int(word, 8));
        Ok(Cell { pointer: self.pointing_to(start, self.w.type_id(word))?, word, shift: Some(shift) })
    }

    fn value_in(&self, cell: &Cell, word: Val, ty: TypeId) -> Result<Val> {
        let lowest = cell.shift.map_or(word, |shift| self.combine(Op::ShiftRightLogical, word, shift));
        self.bits_as(self.resize(lowest, self.types.int(self.types.total_bits(ty) as u32), false), ty)
    }

    /// `word` with `value` in the place of what it had.
    fn word_with(&self, cell: &Cell, word: Val, value: Val) -> Result<Val> {
        let bits = self.to_bits(value)?;
        let Some(shift) = cell.shift else { return Ok(bits) };
        let placed = |narrow| self.combine(Op::ShiftLeftLogical, self.resize(narrow, cell.word, false), shift);
        let others = self.combine(Op::BitwiseAnd, word, self.op(Op::Not, cell.word, &[placed(self.all_ones(bits.ty))]));
        Ok(self.combine(Op::BitwiseOr, others, placed(bits)))
    }

    fn exchange_if(&self, cell: &Cell, expected: Val, desired: Val, atomicity: Atomicity) -> Val {
        let [pointer, scope, semantics] = self.atomic_operands(cell.pointer, atomicity);
        let on_failure = match atomicity.order {
            Order::Release => Order::Relaxed,
            Order::AcquireRelease => Order::Acquire,
            order => order,
        };
        let [.., unequal] = self.atomic_operands(pointer, Atomicity { order: on_failure, ..atomicity });
        self.raw(Op::AtomicCompareExchange, cell.word, &[pointer, scope, semantics, unequal, desired.id, expected.id])
    }

    /// Replaces a value by what `change` makes of it, and gives the old one.
    fn modify(
        &self,
        cell: &Cell,
        ty: TypeId,
        atomicity: Atomicity,
        change: impl Fn(Val) -> Result<Val>,
    ) -> Result<Val> {
        let relaxed = self.atomic_operands(cell.pointer, Atomicity { order: Order::Relaxed, ..atomicity });
        let old = self.repeat(self.raw(Op::AtomicLoad, cell.word, &relaxed), |expected| {
            let desired = self.word_with(cell, expected, change(self.value_in(cell, expected, ty)?)?)?;
            let found = self.exchange_if(cell, expected, desired, atomicity);
            Ok((found, self.test(Op::INotEqual, found, expected)))
        })?;
        self.value_in(cell, old, ty)
    }

    pub fn atomic_load(&self, address: Val, ty: TypeId, atomicity: Atomicity) -> Result<Val> {
        let cell = self.cell(address, ty)?;
        self.value_in(&cell, self.raw(Op::AtomicLoad, cell.word, &self.atomic_operands(cell.pointer, atomicity)), ty)
    }

    pub fn atomic_store(&self, address: Val, value: Val, atomicity: Atomicity) -> Result<()> {
        let cell = self.cell(address, value.ty)?;
        if cell.shift.is_some() {
            return self.modify(&cell, value.ty, atomicity, |_| Ok(value)).map(drop);
        }
        let [pointer, scope, semantics] = self.atomic_operands(cell.pointer, atomicity);
        self.effect(Op::AtomicStore, &[pointer, scope, semantics, self.to_bits(value)?.id]);
        Ok(())
    }

    /// Gives the old value, and whether it had the bits of `expected`.
    pub fn compare_exchange(
        &self,
        address: Val,
        expected: Val,
        desired: Val,
        atomicity: Atomicity,
    ) -> Result<(Val, Val)> {
        let cell = self.cell(address, expected.ty)?;
        let expected_bits = self.to_bits(expected)?;
        let desired_bits = self.to_bits(desired)?;
        let is_expected = |bits| self.test(Op::IEqual, bits, expected_bits);
        let old = match cell.shift {
            None => self.exchange_if(&cell, expected_bits, desired_bits, atomicity),
            Some(_) => self.modify(&cell, expected_bits.ty, atomicity, |old| {
                Ok(self.select(is_expected(old), desired_bits, old))
            })?,
        };
        Ok((self.bits_as(old, expected.ty)?, is_expected(old)))
    }

    /// The instruction for an update of a float, if there is one. What it needs is then declared.
    fn float_instruction(&self, update: Update, ty: TypeId) -> Option<Op> {
        let (adds, compares) = match ty {
            TypeId::HALF => (Capability::AtomicFloat16AddEXT, Capability::AtomicFloat16MinMaxEXT),
            TypeId::FLOAT => (Capability::AtomicFloat32AddEXT, Capability::AtomicFloat32MinMaxEXT),
            TypeId::DOUBLE => (Capability::AtomicFloat64AddEXT, Capability::AtomicFloat64MinMaxEXT),
            _ => return None,
        };
        let (op, capability, extension) = match update {
            Update::FAdd | Update::FSub => (Op::AtomicFAddEXT, adds, "SPV_EXT_shader_atomic_float_add"),
            Update::FMin => (Op::AtomicFMinEXT, compares, "SPV_EXT_shader_atomic_float_min_max"),
            Update::FMax => (Op::AtomicFMaxEXT, compares, "SPV_EXT_shader_atomic_float_min_max"),
            _ => return None,
        };
        self.w.binary.require(capability);
        self.w.binary.require_extension(extension);
        if capability == Capability::AtomicFloat16AddEXT {
            self.w.binary.require_extension("SPV_EXT_shader_atomic_float16_add");
        }
        Some(op)
    }

    /// Gives the old value.
    pub fn update(&self, update: Update, address: Val, value: Val, atomicity: Atomicity) -> Result<Val> {
        if let Some(op) = self.float_instruction(update, value.ty) {
            let operand = if update == Update::FSub { self.op(Op::FNegate, value.ty, &[value]) } else { value };
            let [pointer, scope, semantics] =
                self.atomic_operands(self.pointing_to(address, self.w.type_id(value.ty))?, atomicity);
            return Ok(self.raw(op, value.ty, &[pointer, scope, semantics, operand.id]));
        }
        let cell = self.cell(address, value.ty)?;
        if let Some(op) = instruction(update).filter(|_| cell.shift.is_none()) {
            let [pointer, scope, semantics] = self.atomic_operands(cell.pointer, atomicity);
            let old = self.raw(op, cell.word, &[pointer, scope, semantics, self.to_bits(value)?.id]);
            return self.bits_as(old, value.ty);
        }
        self.modify(&cell, value.ty, atomicity, |old| Ok(self.updated(update, old, value)))
    }

    /// What an atomic operation leaves in memory.
    pub fn updated(&self, update: Update, old: Val, value: Val) -> Val {
        let ty = old.ty;
        let binary = |binary| self.binary(binary, old, value);
        let old_if = |op| self.select(self.test(op, old, value), old, value);
        let is_enough = || self.test(Op::UGreaterThanEqual, old, value);
        match update {
            Update::Exchange => value,
            Update::Add => binary(Binary::Add),
            Update::Sub => binary(Binary::Sub),
            Update::And => binary(Binary::And),
            Update::Nand => self.op(Op::Not, ty, &[binary(Binary::And)]),
            Update::Or => binary(Binary::Or),
            Update::Xor => binary(Binary::Xor),
            Update::SMax => old_if(Op::SGreaterThan),
            Update::SMin => old_if(Op::SLessThan),
            Update::UMax => old_if(Op::UGreaterThan),
            Update::UMin => old_if(Op::ULessThan),
            Update::IncrementWrapping => {
                self.select(is_enough(), self.int(ty, 0), self.combine(Op::IAdd, old, self.int(ty, 1)))
            }
            Update::DecrementWrapping => {
                // Zero wraps round to the largest number, which no limit is above.
                let less = self.combine(Op::ISub, old, self.int(ty, 1));
                self.select(self.test(Op::ULessThan, less, value), less, value)
            }
            Update::SubIfNoLess => self.select(is_enough(), binary(Binary::Sub), old),
            Update::SubSaturating => self.select(is_enough(), binary(Binary::Sub), self.int(ty, 0)),
            Update::FAdd => binary(Binary::FAdd),
            Update::FSub => binary(Binary::FSub),
            Update::FMax => self.extended(spirv::OpenclStd100Op::fmax, ty, &[old, value]),
            Update::FMin => self.extended(spirv::OpenclStd100Op::fmin, ty, &[old, value]),
            Update::FMaximum => self.strict_extreme(old, value, true),
            Update::FMinimum => self.strict_extreme(old, value, false),
        }
    }
}
