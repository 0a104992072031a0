//! Moves the variables that cannot live in registers to the work-item's scratch area.
//!
//! A variable goes there if it is larger than the threshold and indexed at run time, or, whatever its size, if its
//! address escapes or its bytes are reinterpreted. Its loads and stores become scratch ops, and so do those through
//! pointers of unknown origin, which can only lead to a variable that escaped. The variables of calls that are never live
//! together share their room.

use vulclan_ir::analysis::split_pointer;
use vulclan_ir::ops::AtomicOp;
use vulclan_ir::{
    Builder, Def, Function, Instruction, MemType, Op, Replacement, SecondaryMap, Space, Type, Value, Variable,
    VariableData,
};

use super::accesses::integer_address;
use super::place::updated;
use crate::util::edit::{replace_at_entry, used_values};
use crate::util::variables::{Access, Usage, moved_by, usage};
use crate::{Error, Result};

const MAX_SCRATCH_BYTES: u64 = 1 << 26;

pub struct Policy<'a> {
    /// The address spaces whose variables may move. Only private memory has variables of a work-item's own.
    pub spaces: &'a [Space],
    pub threshold: u64,
    pub size_and_align: &'a dyn Fn(&VariableData) -> (u64, u64),
}

/// The layout of OpenCL C.
pub fn natural_size_and_align(variable: &VariableData) -> (u64, u64) {
    (variable.ty.size(), variable.align)
}

/// `scratch_size` is what is in use already, and grows by what is placed. Copies must have been lowered.
pub fn lower_variables_to_scratch(func: &mut Function, scratch_size: &mut u32, policy: &Policy) -> Result<bool> {
    if !policy.spaces.contains(&Space::Private) {
        return Ok(false);
    }
    let mut offsets = SecondaryMap::<_, Option<u64>>::new();
    let must_move = |&(variable, usage): &(Variable, &Usage)| {
        let data = &func.variables[variable];
        let is_reinterpreted = usage.accesses.iter().any(|access| reinterprets(access, &data.ty));
        usage.escapes || is_reinterpreted || (usage.is_indexed() && (policy.size_and_align)(data).0 > policy.threshold)
    };
    let mut moving: Vec<Variable> = usage(func).iter().filter(must_move).map(|(variable, _)| variable).collect();
    moving.sort_by_key(|&variable| func.variables[variable].frame);
    // As on a stack, each frame starts where its caller's ends. This has the end of each frame so far.
    let mut frame_ends = vec![u64::from(*scratch_size)];
    for variable in moving {
        let data = &func.variables[variable];
        while frame_ends.len() <= data.frame as usize {
            let caller = func.frames[frame_ends.len() - 1] as usize;
            frame_ends.push(frame_ends[caller]);
        }
        let (size, align) = (policy.size_and_align)(data);
        let offset = frame_ends[data.frame as usize].next_multiple_of(align);
        if offset + size > MAX_SCRATCH_BYTES {
            return Err(Error::Limit(format!(
                "private variables take more than {MAX_SCRATCH_BYTES} bytes for each work-item"
            )));
        }
        offsets[variable] = Some(offset);
        frame_ends[data.frame as usize] = offset + size;
        *scratch_size = (*scratch_size).max((offset + size) as u32);
    }
    let offset_of =
        |func: &Function, value| if let Def::Variable(variable) = func.def(value) { offsets[variable] } else { None };
    let moved = used_values(func, |value| offset_of(func, value).is_some());
    replace_at_entry(func, &moved, |b, address| {
        let offset = offset_of(&b.func(), address).unwrap_or(0);
        b.constant(b.ty(address), Space::PRIVATE_BASE + offset)
    });
    Ok(func.rewrite(lower_access) || !moved.is_empty())
}

fn reinterprets(access: &Access, declared: &MemType) -> bool {
    let offset = (access.parts.constant as i64).rem_euclid(declared.size().max(1) as i64) as u64;
    // An access to padding does not count, since copying a struct moves its padding too.
    declared.leaf_at(offset).is_some_and(|(start, leaf)| {
        leaf.lane() != access.ty.lane() || !(offset - start).is_multiple_of(leaf.lane_bytes())
    })
}

fn lower_access(b: &Builder, inst: &Instruction) -> Option<Replacement> {
    let &pointer = inst.args.first().filter(|_| matches!(inst.op, Op::Load | Op::Store | Op::Atomic))?;
    let base = split_pointer(&b.func(), pointer).base;
    if b.ty(pointer).space() != Some(Space::Private) || matches!(b.func().def(base), Def::Variable(_)) {
        return None;
    }
    let offset = integer_address(b, pointer, Space::PRIVATE_BASE);
    let type_and_stored_value = moved_by(&b.func(), inst);
    Some(match type_and_stored_value {
        Some((ty, None)) if ty.is_bool() => {
            b.ine(b.load_scratch(ty.with_lane(Type::I32), offset, inst.align()?), 0).into()
        }
        Some((ty, None)) => b.load_scratch(ty, offset, inst.align()?).into(),
        Some((ty, Some(value))) => {
            let stored = if ty.is_bool() { b.b2i(32, value) } else { value };
            b.store_scratch(offset, stored, inst.align()?, (1 << ty.lanes) - 1);
            Replacement::NOTHING
        }
        None => unshared_atomic(b, inst, inst.atomic_op()?, offset).into(),
    })
}

/// No other work-item can see scratch, so an atomic there is a load and a store.
fn unshared_atomic(b: &Builder, inst: &Instruction, op: AtomicOp, offset: Value) -> Value {
    let value = inst.args[1];
    let expected = inst.args[2];
    let ty = b.ty(inst.result());
    let old = b.load_scratch(ty, offset, ty.bytes() as u32);
    let new = updated(b, op, old, value, expected);
    b.store_scratch(offset, new, ty.bytes() as u32, 1);
    old
}
