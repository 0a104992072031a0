//! The atomic functions that arrive as calls: OpenCL 1.x's, and C11's.

use vulclan_ir::ops::{AtomicOp, Order};
use vulclan_ir::{Type, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::sync::Update;
use crate::Result;

/// What the mangled parameters of a C11 atomic function have before the type of the object.
const C11_MARK: &str = "U7_Atomic";

impl Body<'_, '_, '_> {
    /// `operation` is what follows `atomic_` or `atom_`.
    pub fn named_atomic(&mut self, operation: &str, parameters: &str, call: &Inst) -> Result<Option<Values>> {
        let object = parameters.split_once(C11_MARK).map(|(_, object)| object);
        let signed = object.map_or(parameters.ends_with(['i', 'l']), |object| object.starts_with(['i', 'l']));
        let (operation, is_explicit) =
            operation.strip_suffix("_explicit").map_or((operation, false), |operation| (operation, true));
        // Each with the place of its memory order among the arguments.
        let (update, order) = match operation.strip_prefix("fetch_").unwrap_or(operation) {
            "inc" => (Update::Step(1), 1),
            "dec" => (Update::Step(-1), 1),
            "sub" => (Update::Subtract, 2),
            "add" => (Update::Plain(AtomicOp::IAdd), 2),
            "min" => (Update::Plain(if signed { AtomicOp::IMin } else { AtomicOp::UMin }), 2),
            "max" => (Update::Plain(if signed { AtomicOp::IMax } else { AtomicOp::UMax }), 2),
            "and" => (Update::Plain(AtomicOp::IAnd), 2),
            "or" => (Update::Plain(AtomicOp::IOr), 2),
            "xor" => (Update::Plain(AtomicOp::IXor), 2),
            "xchg" | "exchange" => (Update::Plain(AtomicOp::Exchange), 2),
            "load" => (Update::Plain(AtomicOp::Load), 1),
            "store" | "init" => (Update::Plain(AtomicOp::Store), 2),
            "flag_test_and_set" => (Update::SetFlag, 1),
            "flag_clear" => (Update::ClearFlag, 1),
            "compare_exchange_strong" | "compare_exchange_weak" => (Update::Plain(AtomicOp::CompareExchange), 3),
            _ => return Ok(None),
        };
        // C11 numbers its orders relaxed, consume, acquire, release, and then the two that are both.
        let order = match is_explicit.then(|| self.known(call, order)).transpose()?.flatten() {
            _ if object.is_none() || operation == "init" => Order::Relaxed,
            Some(0) => Order::Relaxed,
            Some(1 | 2) => Order::Acquire,
            Some(3) => Order::Release,
            _ => Order::AcquireRelease,
        };
        let Update::Plain(AtomicOp::CompareExchange) = update else {
            return self.atomic(update, order, call).map(Some);
        };

        let b = self.b;
        let expectation = self.pointer(call, 1)?;
        let desired = b.to_bits(self.value_where(call, 2, |ty: Type| ty.is_number() && ty.bits() >= 32)?);
        let align = b.ty(desired).lane_bytes() as u32;
        let expected = b.load(b.ty(desired), expectation, align, 0);
        let pointer = self.pointer(call, 0)?;
        let old = self.atomic_on(pointer, AtomicOp::CompareExchange, [desired, expected], order);
        // After a success the expected value may be another work-item's.
        let report = || {
            b.store(expectation, old, align, 0);
            Values::new()
        };
        b.if_else(b.ine(old, expected), report, Values::new);
        one(b.ieq(old, expected))
    }
}
