//! Atomics, barriers and work-group copies.

use rspirv::spirv::{self, MemorySemantics, Op as Spv};
use vulclan_ir::ops::{ALL_EVENTS, AtomicOp, Order, Scope, modes};
use vulclan_ir::{MemType, Op, Space, Type, Value, Values};

use super::Id;
use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::type_info::Shape;
use super::work_items::dimensions;
use crate::Result;

/// Every atomic that SPIR-V or an OpenCL C name can ask for.
#[derive(Clone, Copy)]
pub enum Update {
    Plain(AtomicOp),
    Subtract,
    /// Adds a constant.
    Step(i32),
    SetFlag,
    ClearFlag,
}

impl Update {
    /// What it stands for if its operand is a float. OpenCL C has one name for both kinds.
    fn on_floats(self) -> Option<AtomicOp> {
        match self {
            Update::Subtract | Update::Plain(AtomicOp::IAdd | AtomicOp::FAdd) => Some(AtomicOp::FAdd),
            Update::Plain(AtomicOp::IMin | AtomicOp::UMin | AtomicOp::FMin) => Some(AtomicOp::FMin),
            Update::Plain(AtomicOp::IMax | AtomicOp::UMax | AtomicOp::FMax) => Some(AtomicOp::FMax),
            _ => None,
        }
    }
}

impl Body<'_, '_, '_> {
    pub fn synchronization(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let update = match inst.op {
            Spv::ControlBarrier => {
                let is_narrow = self.known(inst, 1)?.is_some_and(|scope| scope >= spirv::Scope::Workgroup as u32);
                let scope = if is_narrow { Scope::Workgroup } else { Scope::Device };
                // GLSL orders buffers by a fence ahead of a barrier, where the IR's barrier must name them itself.
                let ordered = self.modes(inst, 2)? | self.t.context.fenced;
                if self.known(inst, 0)? == Some(spirv::Scope::Subgroup as u32) {
                    b.subgroup_barrier(ordered, scope);
                } else {
                    if self.known(inst, 2)?.is_none() {
                        b.require_same_fences(b.u2u(64, self.scalar_int(inst, 2)?));
                    }
                    b.control_barrier(ordered, scope);
                }
                return Ok(Some(Values::new()));
            }
            Spv::GenericPtrMemSemantics => {
                let local = MemorySemantics::WORKGROUP_MEMORY;
                let global = MemorySemantics::CROSS_WORKGROUP_MEMORY;
                return one(self.by_space(inst, local.bits(), global.bits())?);
            }
            Spv::AtomicFlagTestAndSet => Update::SetFlag,
            Spv::AtomicFlagClear => Update::ClearFlag,
            Spv::MemoryBarrier => {
                let fenced = self.modes(inst, 1)?;
                self.fence(fenced);
                return nothing();
            }
            Spv::GroupAsyncCopy => {
                let element = self.copied_element(inst, 1)?;
                let stride = self.scalar_int(inst, 4)?;
                if element != self.copied_element(inst, 2)? {
                    return inst.malformed("copies between different types, so the size of an element is not known");
                }
                return one(self.group_copy(&inst.skip(1), &element, stride, inst.word(5)?)?);
            }
            Spv::UntypedGroupAsyncCopyKHR => {
                let size = self.t.constant_integer(inst.word(3)?)?;
                let unit = Type::int(8 << size.trailing_zeros().min(3));
                let element = MemType::array(MemType::Value(unit), size.min(MemType::MAX_SIZE) / unit.bytes());
                let operands = [inst.word(1)?, inst.word(2)?, inst.word(4)?];
                let stride = self.scalar_int(inst, 5)?;
                return one(self.group_copy(
                    &Inst { operands: &operands, ..*inst },
                    &element,
                    stride,
                    inst.word(6)?,
                )?);
            }
            Spv::GroupWaitEvents => {
                self.wait_for_copies(&inst.skip(1))?;
                return nothing();
            }
            Spv::AtomicIIncrement => Update::Step(1),
            Spv::AtomicIDecrement => Update::Step(-1),
            Spv::AtomicISub => Update::Subtract,
            op => Update::Plain(match op {
                Spv::AtomicIAdd => AtomicOp::IAdd,
                Spv::AtomicSMin => AtomicOp::IMin,
                Spv::AtomicUMin => AtomicOp::UMin,
                Spv::AtomicSMax => AtomicOp::IMax,
                Spv::AtomicUMax => AtomicOp::UMax,
                Spv::AtomicFAddEXT => AtomicOp::FAdd,
                Spv::AtomicFMinEXT => AtomicOp::FMin,
                Spv::AtomicFMaxEXT => AtomicOp::FMax,
                Spv::AtomicAnd => AtomicOp::IAnd,
                Spv::AtomicOr => AtomicOp::IOr,
                Spv::AtomicXor => AtomicOp::IXor,
                Spv::AtomicExchange => AtomicOp::Exchange,
                Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
                Spv::AtomicLoad => AtomicOp::Load,
                Spv::AtomicStore => AtomicOp::Store,
                _ => return Ok(None),
            }),
        };
        let first_value = if let Update::Plain(AtomicOp::CompareExchange) = update { 4 } else { 3 };
        let order = self.order(inst, 2)?;
        let operands = [&[inst.word(0)?], inst.words_from(first_value)].concat();
        self.atomic(update, order, &Inst { operands: &operands, ..*inst }).map(Some)
    }

    /// The operands are the pointer, then any value, then any expected value.
    pub fn atomic(&mut self, update: Update, order: Order, inst: &Inst) -> Result<Values> {
        let b = self.b;
        let pointer = self.pointer(inst, 0)?;
        if let Some(op) = update.on_floats()
            && let Ok(ty) = self.result_where(inst, |ty| ty.is_float() && !ty.is_vector())
        {
            let value = self.typed(inst, 1, ty)?;
            let value = if matches!(update, Update::Subtract) { b.fneg(value) } else { value };
            return Ok(Values::from_slice(&[self.atomic_on(pointer, op, [value, b.constant(ty, 0)], order)]));
        }
        let is_word = |ty: Type| ty.is_number() && !ty.is_vector() && ty.bits() >= 32;
        let ty = match update {
            Update::SetFlag | Update::ClearFlag => Type::I32,
            Update::Plain(AtomicOp::Store) => b.ty(self.value_where(inst, 1, is_word)?),
            _ => self.result_where(inst, is_word)?,
        };
        let zero = b.constant(ty.as_int(), 0);
        let mut operand = |index| self.typed(inst, index, ty).map(|value| b.to_bits(value));
        let (op, operands) = match update {
            Update::SetFlag => (AtomicOp::Exchange, [b.constant(ty, 1), zero]),
            Update::ClearFlag => (AtomicOp::Store, [zero; 2]),
            Update::Step(step) => (AtomicOp::IAdd, [b.constant(ty.as_int(), step), zero]),
            Update::Subtract => (AtomicOp::IAdd, [b.ineg(operand(1)?), zero]),
            Update::Plain(op) if op.is_float() => return inst.malformed("is not on a float"),
            Update::Plain(op @ AtomicOp::Load) => (op, [zero; 2]),
            Update::Plain(op @ AtomicOp::CompareExchange) => (op, [operand(1)?, operand(2)?]),
            Update::Plain(op) => (op, [operand(1)?, zero]),
        };
        let old = self.atomic_on(pointer, op, operands, order);
        let result = if matches!(update, Update::SetFlag) { b.ine(old, 0) } else { b.bitcast(ty, old) };
        Ok((op != AtomicOp::Store).then_some(result).into_iter().collect())
    }

    pub fn atomic_on(&self, pointer: Value, op: AtomicOp, [value, expected]: [Value; 2], order: Order) -> Value {
        // clang gives OpenCL 1.x's global atomics the work-group's scope, though they act across the device.
        let scope = if self.b.ty(pointer).space() == Some(Space::Local) { Scope::Workgroup } else { Scope::Device };
        self.b.atomic(pointer, value, expected, op, scope, order)
    }

    /// One of two numbers, by whether the first operand points to local memory.
    pub fn by_space(&mut self, inst: &Inst, local: u32, other: u32) -> Result<Value> {
        let b = self.b;
        Ok(b.bcsel(
            b.is_in_space(b.ptr_to_int(self.pointer(inst, 0)?), Space::Local),
            b.constant(Type::I32, local),
            other,
        ))
    }

    /// Programs use a global fence to pass results between groups, whatever scope the producer gives it.
    pub fn fence(&self, fenced: u32) {
        self.b.memory_barrier(fenced, Scope::Device);
    }

    /// An operand's value, if it is a constant.
    pub fn known(&mut self, inst: &Inst, index: usize) -> Result<Option<u32>> {
        if self.t.spirv.definition(inst.word(index)?)?.op == Spv::SpecConstantOp {
            return Ok(Some(self.t.constant_integer(inst.word(index)?)? as u32));
        }
        Ok(self.b.as_constant(self.scalar_int(inst, index)?).map(|bits| bits as u32))
    }

    /// Semantics that are only known at run time are taken as the strongest.
    fn semantics(&mut self, inst: &Inst, index: usize) -> Result<MemorySemantics> {
        Ok(MemorySemantics::from_bits_retain(self.known(inst, index)?.unwrap_or(u32::MAX)))
    }

    pub fn modes(&mut self, inst: &Inst, index: usize) -> Result<u32> {
        let semantics = self.semantics(inst, index)?;
        let mode = |memory, mode| if semantics.intersects(memory) { mode } else { 0 };
        // naga's barrier for a sub-group names only this, and means all memory.
        let all = if self.t.spirv.is_shader() { MemorySemantics::SUBGROUP_MEMORY } else { MemorySemantics::empty() };
        Ok(mode(MemorySemantics::WORKGROUP_MEMORY | all, modes::LOCAL)
            | mode(MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::UNIFORM_MEMORY | all, modes::GLOBAL)
            | mode(MemorySemantics::IMAGE_MEMORY, modes::IMAGE))
    }

    /// Vulkan has no sequential consistency; acquire-release is the nearest.
    fn order(&mut self, inst: &Inst, index: usize) -> Result<Order> {
        let semantics = self.semantics(inst, index)?;
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        Ok(match [MemorySemantics::ACQUIRE, MemorySemantics::RELEASE].map(|side| semantics.intersects(side | both)) {
            [false, false] => Order::Relaxed,
            [true, false] => Order::Acquire,
            [false, true] => Order::Release,
            [true, true] => Order::AcquireRelease,
        })
    }

    /// What a work-group copy's pointer points to. clang 22 passes an array in place of its first element.
    fn copied_element(&mut self, inst: &Inst, index: usize) -> Result<MemType> {
        let mut pointee = self.t.pointee_of(inst.word(index)?)?.1;
        while let Shape::Array { element, .. } = &pointee.shape {
            pointee = element.clone();
        }
        Ok(pointee.memory.clone())
    }

    /// The operands are the two pointers and the count. The work-items share the elements out among themselves, and
    /// the stride applies to the global side.
    pub fn group_copy(&mut self, inst: &Inst, element: &MemType, stride: Value, event: Id) -> Result<Value> {
        let b = self.b;
        let to = self.pointer(inst, 0)?;
        let from = self.pointer(inst, 1)?;
        let count = b.u2u(64, self.scalar_int(inst, 2)?);
        let stride = b.u2u(64, stride);
        let size = element.size();
        let align = element.align() as u32;
        let [x, y, z] = dimensions(b, Op::GroupSize);
        for argument in [b.ptr_to_int(to), b.ptr_to_int(from), count, stride] {
            b.require_uniform(argument);
        }
        // Some producers have events as pointers, and so leave them unknown.
        let given = self.leaves(event)?.first().copied().filter(|&given| b.ty(given) == Type::I64);
        let event = b.async_copy_start(given.unwrap_or_else(|| b.constant(Type::I64, 0)));
        let copy_element = |index| {
            let [to, from] = [to, from].map(|pointer| {
                let index = if b.ty(pointer).space() == Some(Space::Local) { index } else { b.imul(index, stride) };
                self.index_pointer(pointer, index, size)
            });
            b.copy(to, from, size, align, align, 0);
            b.iadd(index, b.imul(b.imul(x, y), z))
        };
        b.while_loop(b.u2u(64, b.load_local_invocation_index()), |index| b.ult(index, count), copy_element);
        b.async_copy_end();
        Ok(event)
    }

    /// The operands are the count of events, and their address. Each work-item has done its part of the copies already.
    fn wait_for_copies(&mut self, inst: &Inst) -> Result<()> {
        const MAX_TOLD_APART: u32 = 16;
        let b = self.b;
        b.control_barrier(modes::LOCAL | modes::GLOBAL, Scope::Workgroup);
        let events = self.pointer(inst, 1)?;
        match self.known(inst, 0)?.filter(|count| (1..=MAX_TOLD_APART).contains(count)) {
            Some(count) => (0..u64::from(count))
                .for_each(|index| b.async_wait(b.load(Type::I64, b.offset(events, index * 8), 1, 0))),
            None => b.async_wait(b.constant(Type::I64, ALL_EVENTS)),
        }
        Ok(())
    }
}
