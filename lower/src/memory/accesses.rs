//! Lowers every access to what Vulkan has, and then pointers to integers.

use rustc_hash::FxHashMap;
use vulclan_ir::analysis::{known_trailing_zeros, split_pointer};
use vulclan_ir::interface::{Input, KernelInterface, spec};
use vulclan_ir::ops::{Order, access, modes};
use vulclan_ir::{Builder, Function, Instruction, Op, SecondaryMap, Space, Target, Type, Value, Values};

use super::candidates::find_candidates;
use super::offsets::possible_addresses;
use super::place::{Memory, Place, ShortAddress};
use crate::Result;
use crate::util::edit::retype;
use crate::util::opaque_zero;

/// The most terms of an address that are summed again for each access.
const MAX_PARTS: usize = 8;

/// Vectors have at most four lanes, and no access is private, local or generic. Scratch goes in a buffer, with
/// `buffered_scratch` bytes for each work-item, if that is given.
pub fn lower_accesses(
    func: &mut Function,
    interface: &KernelInterface,
    target: &Target,
    buffered_scratch: Option<u32>,
    has_small_buffers: bool,
) -> Result<()> {
    let mut bound =
        if target.capabilities.device_addresses { Vec::new() } else { find_candidates(func, interface)? }.into_iter();
    let synchronized = synchronized_modes(func);
    let mut uses = FxHashMap::default();
    let far = (target.tuning.short_offsets && has_small_buffers).then(|| possible_addresses(func));
    func.rewrite(|b, inst| {
        let candidates = bound.next().flatten();
        let (memory, address, mode) = locate(b, inst, target, buffered_scratch)?;
        let place = Place {
            b,
            target,
            memory,
            element: Type::I32,
            address,
            short: far.as_ref().and_then(|far| short_address(b, inst.args[0], far, &mut uses)),
            align: inst.align().unwrap_or(1).max(1 << known_trailing_zeros(&b.func(), address).min(3)),
            access: inst.access().unwrap_or(0)
                | if synchronized & mode != 0 && !inst.is_read_only() { access::SHARED } else { 0 },
        };
        let access = |memory: Memory| Place { memory, ..place }.carry_out(inst);
        Some(match candidates {
            None => access(memory),
            Some(bound) => bound.dispatch(b, (interface, target), (inst, address), |of| access(Memory::Buffer(of))),
        })
    });
    let erase = |ty: Type| if ty.space().is_some() { Type::I64 } else { ty };
    retype(func, erase, |b, inst, _, _| match inst.op {
        Op::PtrAdd => Some(b.iadd(inst.args[0], inst.args[1])),
        Op::PtrToInt | Op::IntToPtr | Op::PtrCast => Some(inst.args[0]),
        _ => None,
    });
    Ok(())
}

/// The address as an argument plus a 32-bit offset. This works unless a term is `far`, since any other offset stays
/// inside the argument's buffer. `uses` counts the accesses that have had each offset so far.
fn short_address(
    b: &Builder,
    pointer: Value,
    far: &SecondaryMap<Value, bool>,
    uses: &mut FxHashMap<(Values, u64), u32>,
) -> Option<ShortAddress> {
    let is_buffer = matches!(b.ty(pointer).space(), Some(Space::Global | Space::Constant));
    let parts = Some(split_pointer(&b.func(), pointer)).filter(|parts| is_buffer && parts.dynamic.len() <= MAX_PARTS);
    let parts = parts.filter(|parts| !parts.dynamic.is_empty() && !parts.dynamic.iter().any(|&part| far[part]))?;
    let [base] =
        b.sources(parts.base, Op::IntToPtr).filter(|&[base]| b.sources::<0>(base, Op::LoadArgument).is_some())?;
    let sum = parts.dynamic.iter().rev().copied().reduce(|sum, part| b.iadd(sum, part))?;
    let earlier = uses.entry((parts.dynamic, parts.constant)).and_modify(|count| *count += 1).or_default();
    Some(ShortAddress { base, offset: b.offset(sum, parts.constant), salt: b.iand(opaque_zero(b, 32), *earlier) })
}

/// The memory and the address of an access, and the mode of the barriers that order it.
fn locate(
    b: &Builder,
    inst: &Instruction,
    target: &Target,
    buffered_scratch: Option<u32>,
) -> Option<(Memory, Value, u32)> {
    let &address = inst.args.first()?;
    Some(match (inst.op, buffered_scratch, b.ty(address).space()) {
        (Op::LoadScratch | Op::StoreScratch, None, _) => (Memory::Scratch, address, 0),
        (Op::LoadScratch | Op::StoreScratch, Some(size), _) => {
            (Memory::of(Input::Scratch, target), b.iadd(own_scratch(b, size), address), 0)
        }
        _ if !matches!(inst.op, Op::Load | Op::Store | Op::Atomic) => return None,
        (.., Some(Space::Constant)) => (Memory::Global, integer_address(b, address, 0), 0),
        _ => (Memory::Global, integer_address(b, address, 0), modes::GLOBAL),
    })
}

/// The kinds of memory through which the kernel's work-items may pass values to each other.
pub fn synchronized_modes(func: &Function) -> u32 {
    let is_local =
        |inst: &Instruction| inst.op == Op::SharedAtomic || func.ty(inst.args[0]).space() == Some(Space::Local);
    let modes_of = |inst: &Instruction| match inst.order() {
        Some(Order::Relaxed) if is_local(inst) => modes::LOCAL,
        Some(_) => modes::LOCAL | modes::GLOBAL,
        None => inst.modes().unwrap_or(0),
    };
    func.instructions().map(modes_of).fold(0, |all, modes| all | modes)
}

/// A pointer's address less `origin`, with the constant part added last so that neighbours share the rest.
pub fn integer_address(b: &Builder, pointer: Value, origin: u64) -> Value {
    let parts = split_pointer(&b.func(), pointer);
    // Each access along a long chain would otherwise repeat the whole chain.
    if parts.dynamic.len() > MAX_PARTS {
        return b.offset(b.ptr_to_int(pointer), origin.wrapping_neg());
    }
    let constant = parts.constant.wrapping_sub(origin).wrapping_add(b.as_constant(parts.base).unwrap_or(0));
    let base = b.as_constant(parts.base).is_none().then(|| b.ptr_to_int(parts.base));
    let sum = base.into_iter().chain(parts.dynamic.iter().rev().copied()).reduce(|sum, part| b.iadd(sum, part));
    sum.map_or_else(|| b.constant(Type::I64, constant), |sum| b.offset(sum, constant))
}

/// The address of this work-item's part of the scratch buffer.
fn own_scratch(b: &Builder, size: u32) -> Value {
    let group = [1, 0].into_iter().fold(b.load_dispatch_group_id(2), |index, dim| {
        b.iadd(b.imul(index, b.load_dispatch_group_count(dim)), b.load_dispatch_group_id(dim))
    });
    let item = b.iadd(b.imul(group, b.load_spec_constant(spec::INVOCATIONS)), b.load_local_invocation_index());
    b.iadd(b.load_input(Input::Scratch), b.imul(b.u2u(64, item), size))
}
