//! The built-ins for barriers, fences and atomics.

use rspirv::spirv::{MemorySemantics, Op};

use super::table::Atomic;
use super::{Body, Call, Val};
use crate::Result;
use crate::llvm::{Atomicity, Order, Scope, TypeId, Update};

/// Each of OpenCL C's `CLK_*_MEM_FENCE`, from the lowest bit up.
const FENCES: [MemorySemantics; 3] =
    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY, MemorySemantics::IMAGE_MEMORY];

// Flags, orders and scopes that are only known at run time are taken as the strongest.

fn fenced_memory(flags: Option<u64>) -> MemorySemantics {
    let is_set = |bit: &usize| flags.is_none_or(|flags| flags >> bit & 1 == 1);
    (0..FENCES.len()).filter(is_set).map(|bit| FENCES[bit]).collect()
}

fn memory_order(number: Option<u64>) -> Order {
    match number {
        Some(0) => Order::Relaxed,
        Some(1 | 2) => Order::Acquire,
        Some(3) => Order::Release,
        Some(4) => Order::AcquireRelease,
        _ => Order::Sequential,
    }
}

fn memory_scope(number: Option<u64>) -> Scope {
    match number {
        Some(0) => Scope::WorkItem,
        Some(1) => Scope::WorkGroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::SubGroup,
        _ => Scope::System,
    }
}

impl Body<'_, '_> {
    pub(super) fn barrier(&self, group: Scope, call: &Call) -> Option<Val> {
        let scope = match call.known[..] {
            [_] => group,
            [_, scope] => memory_scope(scope),
            _ => return None,
        };
        let semantics = match call.known(0) {
            None if call.arguments[0].ty == TypeId::I32 => self.semantics_at_run_time(call.arguments[0]).id,
            flags => self.semantics(Order::Sequential, fenced_memory(flags)),
        };
        self.effect(Op::ControlBarrier, &[self.scope(group), self.scope(scope), semantics]);
        Some(Val::NOTHING)
    }

    /// The front end takes these as the strongest, and a check makes sure that a group's work-items agree on them.
    fn semantics_at_run_time(&self, flags: Val) -> Val {
        let word = |bits: u32| self.int(TypeId::I32, bits.into());
        let mut semantics = word(MemorySemantics::SEQUENTIALLY_CONSISTENT.bits());
        for (bit, memory) in (0..).zip(FENCES) {
            let flag = self.combine(Op::BitwiseAnd, flags, word(1 << bit));
            let moved = self.combine(Op::ShiftLeftLogical, flag, word(memory.bits().ilog2() - bit));
            semantics = self.combine(Op::BitwiseOr, semantics, moved);
        }
        semantics
    }

    pub(super) fn memory_fence(&self, order: Option<Order>, call: &Call) -> Option<Val> {
        let (order, scope) = match (order, &call.known[..]) {
            (Some(order), [_]) => (order, Scope::WorkGroup),
            (None, &[_, order, scope]) => (memory_order(order), memory_scope(scope)),
            _ => return None,
        };
        self.effect(Op::MemoryBarrier, &[self.scope(scope), self.semantics(order, fenced_memory(call.known(0)))]);
        Some(Val::NOTHING)
    }

    pub(super) fn fence_of(&self, call: &Call) -> Option<Val> {
        let [pointer] = call.arguments[..] else { return None };
        self.w.class_of(pointer.ty).ok()?;
        let semantics = self.op(Op::GenericPtrMemSemantics, TypeId::I32, &[pointer]);
        let first_bit = self.int(TypeId::I32, FENCES[0].bits().trailing_zeros().into());
        Some(self.combine(Op::ShiftRightLogical, semantics, first_bit))
    }

    pub(super) fn atomic_function(&self, operation: Atomic, is_c11: bool, call: &Call) -> Result<Option<Val>> {
        // After the pointer come the values, the orders and the scope.
        let (value_count, order_count) = match operation {
            Atomic::Step(_) | Atomic::Load | Atomic::SetFlag | Atomic::ClearFlag => (0, 1),
            Atomic::Update(_) | Atomic::Store | Atomic::Init => (1, 1),
            Atomic::CompareExchange | Atomic::CompareExchangeThrough => (2, 2),
        };
        let Some((&[address, ref values @ ..], options)) = call.arguments.split_at_checked(1 + value_count) else {
            return Ok(None);
        };
        if self.w.class_of(address.ty).is_err() || options.len() > if is_c11 { order_count + 1 } else { 0 } {
            return Ok(None);
        }
        let accessed = values.last().map_or(call.result, |value| value.ty);
        let exists = match operation {
            Atomic::SetFlag | Atomic::ClearFlag => true,
            _ if call.element.is_some_and(|element| self.type_for(element) != accessed) => false,
            Atomic::Update([Update::Exchange, ..]) if accessed == TypeId::FLOAT => true,
            Atomic::Init => true,
            _ => is_c11 || matches!(accessed, TypeId::I32 | TypeId::I64),
        };
        if !exists {
            return Ok(None);
        }
        let orders = (0..order_count).map(|index| memory_order(call.known(1 + value_count + index)));
        let order = if is_c11 { orders.fold(Order::Relaxed, Order::joined) } else { Order::Relaxed };
        let has_scope = options.len() > order_count;
        let scope = if has_scope { memory_scope(call.known(call.arguments.len() - 1)) } else { Scope::Device };
        let atomicity = Atomicity { order, scope };

        Ok(Some(match (operation, values) {
            (Atomic::Update(updates), &[value]) => match self.by_kind(value, call.is_signed, updates) {
                Some(update)
                    if update == Update::Exchange || update.takes_floats() == self.types.is_float(value.ty) =>
                {
                    self.update(update, address, value, atomicity)?
                }
                _ => return Ok(None),
            },
            (Atomic::Step(update), _) if self.is_integer(call.result) => {
                self.update(update, address, self.int(call.result, 1), atomicity)?
            }
            (Atomic::CompareExchange, &[expected, desired]) if expected.ty == desired.ty => {
                self.compare_exchange(address, expected, desired, atomicity)?.0
            }
            (Atomic::CompareExchangeThrough, &[expectation, desired]) => {
                let Some(expectation) = self.pointer_to(expectation, desired.ty) else { return Ok(None) };
                let expected = self.raw(Op::Load, desired.ty, &[expectation]);
                let (old, is_equal) = self.compare_exchange(address, expected, desired, atomicity)?;
                // After a success the expected value may be another work-item's, as the link of a pushed node is.
                self.guarded(self.op(Op::LogicalNot, TypeId::BOOL, &[is_equal]), Val::NOTHING, || {
                    self.effect(Op::Store, &[expectation, old.id]);
                    Ok(Val::NOTHING)
                })?;
                is_equal
            }
            (Atomic::Load, _) => self.atomic_load(address, call.result, atomicity)?,
            (Atomic::Store | Atomic::Init, &[value]) => {
                self.atomic_store(address, value, atomicity).map(|()| Val::NOTHING)?
            }
            (Atomic::SetFlag, _) => {
                let old = self.update(Update::Exchange, address, self.int(TypeId::I32, 1), atomicity)?;
                self.test(Op::INotEqual, old, self.int(TypeId::I32, 0))
            }
            (Atomic::ClearFlag, _) => {
                self.atomic_store(address, self.int(TypeId::I32, 0), atomicity).map(|()| Val::NOTHING)?
            }
            _ => return Ok(None),
        }))
    }
}
