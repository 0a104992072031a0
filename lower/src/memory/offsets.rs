//! Computes the offset of an access in 32 bits, where the object is known to be smaller than 2 GiB.
//!
//! The low 32 bits of an offset are enough to address such an object. So no term needs extending, and a constant can be
//! taken out of any sum, even one that may wrap. Neighbouring accesses then share the rest of the address:
//!
//! ```text
//! p + 4 * sext(i + 1)    becomes    (p + 4 * sext(i)) + 4
//! ```

use smallvec::SmallVec;
use vulclan_ir::analysis::{Cfg, PointerParts, Ranges, split_pointer, spread_from};
use vulclan_ir::interface::BoundBuffer;
use vulclan_ir::{Builder, Def, Function, Inst, Instruction, Op, SecondaryMap, Space, Type, Value};

/// The most terms of an offset that are summed again for each access.
const MAX_TERMS: usize = 8;
/// How deep in a term constants are looked for.
const MAX_DEPTH: u32 = 5;
/// The greatest constant that is added after the rest has been extended.
const MAX_CONSTANT: u64 = BoundBuffer::MARGIN / 2;
const BIAS: u64 = 1 << 31;

pub struct Policy<'a> {
    /// The parameters that point into small buffers. Local memory and the module's constants are always small.
    pub small_buffers: &'a [Value],
    /// Whether offsets in global memory are narrowed at all.
    pub includes_global: bool,
    pub has_small_ids: bool,
    /// The device adds an unsigned 32-bit offset to a uniform address at no cost. An offset that may be negative is
    /// then measured from 2 GiB before the pointer.
    pub prefers_unsigned: bool,
}

pub fn narrow_offsets(func: &mut Function, policy: &Policy) -> bool {
    let is_far = possible_addresses(func);
    let naturals =
        if policy.prefers_unsigned { natural_offsets(func, policy.has_small_ids) } else { SecondaryMap::new() };
    let mut changed = false;
    // Accesses are changed in place, so that their results stay the values that were analysed.
    for block in func.reachable_blocks() {
        let insts = std::mem::take(&mut func[block].insts);
        let b = Builder::at_end(func, block);
        for id in insts {
            let inst = b.func()[id].clone();
            if is_access(&inst) {
                b.set_location(inst.location);
                let parts = split_pointer(&b.func(), inst.args[0]);
                let is_near = !parts.dynamic.iter().any(|&term| is_far[term]);
                if let Some(pointer) = is_near.then(|| narrowed(&b, &parts, naturals[id], policy)).flatten() {
                    b.func_mut()[id].args[0] = pointer;
                    changed = true;
                }
            }
            b.func_mut()[block].insts.push(id);
        }
    }
    changed
}

/// The accesses whose offsets are not negative even without their constants.
fn natural_offsets(func: &Function, has_small_ids: bool) -> SecondaryMap<Inst, bool> {
    let cfg = Cfg::new(func);
    let ranges = Ranges::new(func, &cfg, has_small_ids);
    let mut naturals = SecondaryMap::new();
    for &block in &cfg.order {
        let is_natural = |&term: &Value| {
            let (value, factor) = factored(func, term);
            let range = ranges.in_block(value, block);
            let constant = i64::from(constant_in(func, value, MAX_DEPTH) as i32);
            range.low >= constant && range.high.checked_mul(factor as i64).is_some() && factor as i64 > 0
        };
        for &id in func[block].insts.iter().filter(|&&id| is_access(&func[id])) {
            let terms = split_pointer(func, func[id].args[0]).dynamic;
            naturals[id] = terms.len() <= MAX_TERMS && terms.iter().all(is_natural);
        }
    }
    naturals
}

fn is_access(inst: &Instruction) -> bool {
    matches!(inst.op, Op::Load | Op::Store | Op::Atomic)
}

/// The integers that may be made from a whole address. As an offset, one may lead into another buffer.
pub fn possible_addresses(func: &Function) -> SecondaryMap<Value, bool> {
    let is_wide = |value: &Value| func.ty(*value).bits() == 64;
    let numbers = func.params().iter().copied().filter(|param| is_wide(param) && func.ty(*param).is_number());
    spread_from(func, &Cfg::new(func), numbers, |inst, has_address| {
        let makes_one = matches!(inst.op, Op::PtrToInt | Op::LoadArgument | Op::Load | Op::Atomic)
            || matches!(inst.op, Op::LoadScratch | Op::LoadShared | Op::SharedAtomic);
        inst.results.iter().any(is_wide) && (has_address || makes_one)
    })
}

fn narrowed(b: &Builder, parts: &PointerParts, is_natural: bool, policy: &Policy) -> Option<Value> {
    let is_local = b.ty(parts.base).space() == Some(Space::Local);
    let is_small = matches!(b.func().def(parts.base), Def::Global(_)) || policy.small_buffers.contains(&parts.base);
    if !(is_local || is_small && policy.includes_global) || !(1..=MAX_TERMS).contains(&parts.dynamic.len()) {
        return None;
    }
    let terms: SmallVec<[(Value, u64); 4]> =
        parts.dynamic.iter().rev().map(|&term| factored(&b.func(), term)).collect();
    let scale = terms.iter().map(|(_, factor)| factor.trailing_zeros()).min()?.min(16);
    let in_terms = terms.iter().fold(0u64, |sum, &(value, factor)| {
        sum.wrapping_add(factor.wrapping_mul(constant_in(&b.func(), value, MAX_DEPTH) as i32 as u64))
    });
    let total = parts.constant.wrapping_add(in_terms);
    let is_kept_apart = (total as i64).unsigned_abs() <= MAX_CONSTANT;
    let constant = if is_kept_apart { total } else { total % (1 << scale) };

    let scaled = |&(value, factor): &(Value, u64)| b.imul(without_constant(b, value, MAX_DEPTH), factor >> scale);
    let index = terms.iter().map(scaled).reduce(|sum, term| b.iadd(sum, term))?;
    let index = b.offset(index, total.wrapping_sub(constant) >> scale);
    let pointer = if is_natural && is_kept_apart && !is_local {
        b.ptr_add(parts.base, b.u2u(64, b.ishl(index, scale)))
    } else if policy.prefers_unsigned && !is_local {
        // The bias is opaque, since a driver that saw the constant would add it last, once for each work-item.
        let origin = b.ptr_add(parts.base, b.opaque(b.constant(Type::I64, BIAS.wrapping_neg())));
        b.ptr_add(origin, b.u2u(64, b.iadd(b.ishl(index, scale), BIAS)))
    } else {
        b.ptr_add(parts.base, b.ishl(b.i2i(64, index), scale))
    };
    Some(b.offset(pointer, constant))
}

/// A term as a value and the constant that multiplies it.
fn factored(func: &Function, term: Value) -> (Value, u64) {
    match step(func, term) {
        Step::Scaled(value, factor) if factor != 0 => (value, factor),
        _ => (term, 1),
    }
}

/// How the low word of a value follows from those of others.
enum Step {
    Constant(u64),
    Same(Value),
    Sum(Value, Value),
    Difference(Value, Value),
    Scaled(Value, u64),
    Unknown,
}

fn step(func: &Function, value: Value) -> Step {
    let Some(inst) = func.producer(value) else { return func.as_constant(value).map_or(Step::Unknown, Step::Constant) };
    let constant = inst.args.get(1).and_then(|&arg| func.as_constant(arg));
    match (inst.op, &inst.args[..], constant) {
        (Op::I2I | Op::U2U, &[source], _) if func.ty(source).bits() >= 32 => Step::Same(source),
        (Op::IAdd, &[x, y], _) => Step::Sum(x, y),
        (Op::ISub, &[x, y], _) => Step::Difference(x, y),
        (Op::IMul, &[x, _], Some(factor)) => Step::Scaled(x, factor),
        (Op::IShl, &[x, _], Some(count)) => Step::Scaled(x, 1 << (count % u64::from(func.ty(x).bits()))),
        _ => Step::Unknown,
    }
}

/// The constant part of a value's low word.
fn constant_in(func: &Function, value: Value, depth: u32) -> u32 {
    let of = |source: Value| constant_in(func, source, depth - 1);
    match step(func, value) {
        Step::Constant(bits) => bits as u32,
        _ if depth == 0 => 0,
        Step::Same(source) => of(source),
        Step::Sum(x, y) => of(x).wrapping_add(of(y)),
        Step::Difference(x, y) => of(x).wrapping_sub(of(y)),
        Step::Scaled(x, factor) => of(x).wrapping_mul(factor as u32),
        Step::Unknown => 0,
    }
}

/// A value's low word, less [`constant_in`] it.
fn without_constant(b: &Builder, value: Value, depth: u32) -> Value {
    if constant_in(&b.func(), value, depth) == 0 {
        return b.u2u(32, value);
    }
    let of = |source: Value| without_constant(b, source, depth - 1);
    let step = step(&b.func(), value);
    match step {
        Step::Constant(_) | Step::Unknown => b.constant(Type::I32, 0),
        Step::Same(source) => of(source),
        Step::Sum(x, y) => b.iadd(of(x), of(y)),
        Step::Difference(x, y) => b.isub(of(x), of(y)),
        Step::Scaled(x, factor) => b.imul(of(x), factor),
    }
}
