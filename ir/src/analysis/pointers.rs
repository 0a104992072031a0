//! What is known of an address without running the code.

use crate::{Function, Instruction, Op, Value, Values};

/// A pointer as `base + constant + sum(dynamic)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointerParts {
    pub base: Value,
    pub constant: u64,
    pub dynamic: Values,
}

impl PointerParts {
    /// The offset from the base, if it is the same on every run.
    pub fn fixed_offset(&self) -> Option<u64> {
        self.dynamic.is_empty().then_some(self.constant)
    }
}

pub fn split_pointer(func: &Function, pointer: Value) -> PointerParts {
    let mut parts = PointerParts { base: pointer, constant: 0, dynamic: Values::new() };
    while let Some(step) = func.producer(parts.base).filter(|inst| inst.op == Op::PtrAdd) {
        parts.base = step.args[0];
        match func.as_constant(step.args[1]) {
            Some(bytes) => parts.constant = parts.constant.wrapping_add(bytes),
            None => parts.dynamic.push(step.args[1]),
        }
    }
    parts
}

/// The alignment of an address `offset` bytes past one aligned to `align`.
pub fn offset_align(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

/// How many low bits of an integer are certainly zero.
pub fn known_trailing_zeros(func: &Function, value: Value) -> u32 {
    fn search(func: &Function, value: Value, depth: u32) -> u32 {
        let zeros = match (func.as_constant(value), func.producer(value)) {
            (Some(constant), _) => constant.trailing_zeros(),
            (_, Some(inst)) if depth > 0 => trailing_zeros_of(func, inst, |source| search(func, source, depth - 1)),
            _ => 0,
        };
        zeros.min(func.ty(value).bits())
    }
    search(func, value, 6)
}

/// The low zeros of an instruction's only result, from those of its sources.
pub fn trailing_zeros_of(func: &Function, inst: &Instruction, zeros_of: impl Fn(Value) -> u32) -> u32 {
    let zeros = |source: usize| zeros_of(inst.args[source]);
    let bits = func.ty(inst.result()).bits();
    match inst.op {
        Op::IAdd | Op::ISub | Op::IOr | Op::PtrAdd | Op::IMin | Op::IMax | Op::UMin | Op::UMax => {
            zeros(0).min(zeros(1))
        }
        Op::IMul => zeros(0) + zeros(1),
        Op::IAnd => zeros(0).max(zeros(1)),
        Op::IShl => zeros(0) + func.as_constant(inst.args[1]).map_or(0, |count| count as u32 % bits),
        Op::INeg | Op::I2I | Op::U2U => zeros(0),
        Op::BCSel => zeros(1).min(zeros(2)),
        _ => 0,
    }
}
