//! Lowers every access to what Vulkan has, and then pointers to integers.
//!
//! Global memory takes aligned scalars and short vectors at device addresses. Local memory and scratch are arrays of
//! words. Anything else is cut into pieces that fit, and a piece smaller than a word is stored so that it leaves its
//! neighbours alone, even when other work-items are storing to them.

use vulclan_ir::analysis::{known_trailing_zeros, offset_align, split_pointer};
use vulclan_ir::interface::{Input, spec};
use vulclan_ir::ops::{AtomicOp, Order, Scope, access, modes};
use vulclan_ir::target::Features;
use vulclan_ir::{Builder, Function, Instruction, Op, Replacement, Space, Type, Value, Values};

use crate::util::bytes::{Piece, assemble, piece_size, pieces_of};
use crate::util::edit::retype;
use crate::util::variables::moved_by;
use crate::{Error, Result};

/// Vectors have at most four lanes, and no access is private or generic. Scratch goes in a buffer, with
/// `buffered_scratch` bytes for each work-item, if that is given.
pub fn lower_accesses(func: &mut Function, features: &Features, buffered_scratch: Option<u32>) -> Result<()> {
    let synchronized = synchronized_modes(func);
    func.try_rewrite(|b, inst| -> Result<Option<Replacement>> {
        let Some(place) = Place::of(b, inst, features, synchronized, buffered_scratch) else { return Ok(None) };
        Ok(Some(match inst.op {
            Op::Load | Op::LoadScratch => place.load(b.ty(inst.result())).into(),
            Op::Atomic if place.memory == Memory::Local && b.ty(inst.result()) != Type::I32 => {
                return Err(Error::Unsupported("64-bit atomics on local memory are not supported".into()));
            }
            Op::Atomic => place.atomic(inst.args[1], inst.args[2], inst.indices).into(),
            _ => place.store_lanes(inst.args[1], inst.index("write_mask").unwrap_or(u32::MAX)).into(),
        }))
    })?;
    let erase = |ty: Type| if ty.space().is_some() { Type::I64 } else { ty };
    retype(func, erase, |b, inst, _, _| match inst.op {
        Op::PtrAdd => Some(b.iadd(inst.args[0], inst.args[1])),
        Op::PtrToInt | Op::IntToPtr | Op::PtrCast => Some(inst.args[0]),
        _ => None,
    });
    Ok(())
}

/// The kinds of memory through which the kernel's work-items may pass values to each other.
fn synchronized_modes(func: &Function) -> u32 {
    let modes_of = |inst: &Instruction| match inst.op {
        Op::Atomic if func.ty(inst.args[0]).space() == Some(Space::Local) && inst.index("order") == Some(0) => {
            modes::LOCAL
        }
        Op::Atomic => modes::LOCAL | modes::GLOBAL,
        _ => inst.index("modes").unwrap_or(0),
    };
    func.instructions().map(modes_of).fold(0, |all, modes| all | modes)
}

/// A pointer's address less `origin`, with the constant part added last so that neighbours share the rest.
pub fn integer_address(b: &Builder, pointer: Value, origin: u64) -> Value {
    let parts = split_pointer(&b.func(), pointer);
    let constant = parts.constant.wrapping_sub(origin).wrapping_add(b.as_constant(parts.base).unwrap_or(0));
    let base = b.as_constant(parts.base).is_none().then(|| b.ptr_to_int(parts.base));
    let sum = base.into_iter().chain(parts.dynamic.iter().rev().copied()).reduce(|sum, part| b.iadd(sum, part));
    sum.map_or_else(|| b.constant(Type::I64, constant), |sum| b.offset(sum, constant))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    Global,
    Local,
    Scratch,
}

#[derive(Clone, Copy)]
struct Place<'a, 'f> {
    b: &'a Builder<'f>,
    features: &'a Features,
    memory: Memory,
    /// In bytes, as 64 bits.
    address: Value,
    align: u32,
    access: u32,
}

impl<'a, 'f> Place<'a, 'f> {
    fn of(
        b: &'a Builder<'f>,
        inst: &Instruction,
        features: &'a Features,
        synchronized: u32,
        buffered_scratch: Option<u32>,
    ) -> Option<Self> {
        let (memory, address, mode) = match (inst.op, buffered_scratch) {
            (Op::LoadScratch | Op::StoreScratch, None) => (Memory::Scratch, inst.args[0], 0),
            (Op::LoadScratch | Op::StoreScratch, Some(size)) => {
                (Memory::Global, b.iadd(own_scratch(b, size), inst.args[0]), 0)
            }
            _ if inst.op != Op::Atomic && moved_by(&b.func(), inst).is_none() => return None,
            _ => match b.ty(inst.args[0]).space()? {
                Space::Local => (Memory::Local, integer_address(b, inst.args[0], Space::LOCAL_BASE), modes::LOCAL),
                Space::Constant => (Memory::Global, integer_address(b, inst.args[0], 0), 0),
                _ => (Memory::Global, integer_address(b, inst.args[0], 0), modes::GLOBAL),
            },
        };
        let align = inst.index("align").unwrap_or(1).max(1 << known_trailing_zeros(&b.func(), address).min(2));
        let access = inst.index("access").unwrap_or(0) | if synchronized & mode != 0 { access::SHARED } else { 0 };
        Some(Place { b, features, memory, address, align, access })
    }

    fn at(self, offset: u64) -> Self {
        Place { address: self.b.offset(self.address, offset), align: offset_align(self.align, offset), ..self }
    }

    /// Whether one device access moves a `ty`.
    fn takes_whole(self, ty: Type) -> bool {
        self.memory == Memory::Global
            && ty.is_number()
            && self.features.has_int(ty.bits())
            && u64::from(self.align) >= ty.lane_bytes()
    }

    /// The offset and the type of each piece of an access that is not taken whole.
    fn pieces(self, ty: Type) -> impl Iterator<Item = (u64, Type)> {
        let piece_at = move |offset: u64| {
            let limit = if self.memory == Memory::Global { 8 } else { 4 }.min(offset_align(self.align, offset));
            (offset < ty.bytes()).then(|| (offset, Type::int(piece_size(ty.bytes() - offset, limit.into()) as u32 * 8)))
        };
        std::iter::successors(piece_at(0), move |(offset, piece)| piece_at(offset + piece.bytes()))
    }

    fn load(self, ty: Type) -> Value {
        let b = self.b;
        if self.takes_whole(ty) {
            return b.load_global(ty, self.address, self.align, self.access);
        }
        let load_piece = |(offset, piece): (u64, Type)| -> Piece {
            let place = self.at(offset);
            match piece {
                _ if place.takes_whole(piece) => (offset, place.load(piece)),
                Type::I32 => (offset, place.load_word()),
                _ => (offset, b.u2u(piece.bits(), b.ushr(place.load_word(), place.bit_in_word()))),
            }
        };
        assemble(b, &self.pieces(ty).map(load_piece).collect::<Vec<_>>(), 0, ty)
    }

    fn store_lanes(self, value: Value, write_mask: u32) {
        let ty = self.b.ty(value);
        if write_mask.trailing_ones() >= ty.lanes.into() {
            return self.store(value);
        }
        let lanes = pieces_of(self.b, value, 0).into_iter().enumerate();
        lanes
            .filter(|(index, _)| write_mask >> index & 1 == 1)
            .for_each(|(_, (offset, lane))| self.at(offset).store(lane));
    }

    fn store(self, value: Value) {
        let (b, ty) = (self.b, self.b.ty(value));
        if self.takes_whole(ty) {
            return b.store_global(self.address, value, self.align, self.access);
        }
        let lanes = pieces_of(b, value, 0);
        for (offset, piece) in self.pieces(ty) {
            let (place, bits) = (self.at(offset), assemble(b, &lanes, offset, piece));
            match (piece, self.memory) {
                _ if place.takes_whole(piece) => place.store(bits),
                (Type::I32, Memory::Local) => b.store_shared(place.word_index(), bits, self.access),
                (Type::I32, _) => b.store_scratch_word(place.word_index(), bits),
                _ => place.store_in_word(bits),
            }
        }
    }

    fn store_in_word(self, bits: Value) {
        let b = self.b;
        let others = b.inot(b.ishl(b.constant(Type::I32, b.ty(bits).mask()), self.bit_in_word()));
        let own = b.ishl(b.u2u(32, bits), self.bit_in_word());
        if self.memory == Memory::Scratch {
            return b.store_scratch_word(self.word_index(), b.ior(b.iand(self.load_word(), others), own));
        }
        let scope = if self.memory == Memory::Local { Scope::Workgroup } else { Scope::Device };
        let word = Place { address: self.word_address(), ..self };
        for (op, operand) in [(AtomicOp::IAnd, others), (AtomicOp::IOr, own)] {
            word.atomic(operand, b.constant(Type::I32, 0), [op as u32, scope as u32, Order::Relaxed as u32]);
        }
    }

    fn atomic(self, value: Value, expected: Value, indices: [u32; 3]) -> Values {
        let (op, address) = match self.memory {
            Memory::Local => (Op::SharedAtomic, self.word_index()),
            _ => (Op::GlobalAtomic, self.address),
        };
        self.b.emit(op, &[address, value, expected], indices, &[self.b.ty(value)])
    }

    /// The word that holds the address.
    fn load_word(self) -> Value {
        match self.memory {
            Memory::Global => self.b.load_global(Type::I32, self.word_address(), 4, self.access),
            Memory::Local => self.b.load_shared(self.word_index(), self.access),
            Memory::Scratch => self.b.load_scratch_word(self.word_index()),
        }
    }

    fn word_address(self) -> Value {
        if self.align >= 4 || self.memory != Memory::Global { self.address } else { self.b.iand(self.address, !3u64) }
    }

    fn word_index(self) -> Value {
        self.b.u2u(32, quarter(self.b, self.address, 8))
    }

    fn bit_in_word(self) -> Value {
        let b = self.b;
        if self.align >= 4 { b.constant(Type::I32, 0) } else { b.ishl(b.iand(b.u2u(32, self.address), 3), 3) }
    }
}

/// `bytes / 4`, right in all but the top two bits. It undoes the scaling of an index instead of following it.
fn quarter(b: &Builder, bytes: Value, depth: u32) -> Value {
    let inst = b.producer(bytes).filter(|_| depth > 0);
    let in_words = |value: Value| known_trailing_zeros(&b.func(), value) >= 2;
    match inst.as_ref().map(|inst| (inst.op, &inst.args[..], inst.args.last().and_then(|&last| b.as_constant(last)))) {
        Some((Op::IAdd, &[x, y], _)) if in_words(x) || in_words(y) => {
            b.iadd(quarter(b, x, depth - 1), quarter(b, y, depth - 1))
        }
        Some((Op::IShl, &[x, _], Some(count @ 2..64))) => b.ishl(x, count - 2),
        Some((Op::IMul, &[x, _], Some(factor))) if factor % 4 == 0 => b.imul(x, factor / 4),
        _ => b.ushr(bytes, 2),
    }
}

/// The address of this work-item's part of the scratch buffer.
fn own_scratch(b: &Builder, size: u32) -> Value {
    let group = [1, 0].into_iter().fold(b.load_dispatch_group_id(2), |index, dim| {
        b.iadd(b.imul(index, b.load_dispatch_group_count(dim)), b.load_dispatch_group_id(dim))
    });
    let item = b.iadd(b.imul(group, b.load_spec_constant(spec::INVOCATIONS)), b.load_local_invocation_index());
    b.iadd(b.load_input(Input::Scratch.index()), b.imul(b.u2u(64, item), size))
}
