//! Builds one access out of those that Vulkan has.
//!
//! Global memory takes aligned scalars and short vectors at device addresses. Bound buffers and scratch are arrays of
//! words, and local memory is arrays of any elements. Anything else is cut into pieces that fit. A piece smaller than
//! an element is stored so that it leaves its neighbours alone, even when other work-items are storing to them.

use smallvec::smallvec;
use vulclan_ir::analysis::{known_trailing_zeros, offset_align};
use vulclan_ir::interface::{BoundBuffer, BufferSource, Input};
use vulclan_ir::ops::{AtomicOp, Operands, Order, Scope};
use vulclan_ir::{Builder, Edge, Instruction, Op, Target, Terminator, Type, Value, Values};

use crate::util::bytes::{Piece, assemble, piece_size, pieces_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Global,
    Buffer(BufferSource),
    Local,
    Scratch,
}

#[derive(Clone, Copy)]
pub struct Place<'a, 'f> {
    pub b: &'a Builder<'f>,
    pub target: &'a Target,
    pub memory: Memory,
    /// The element type of the array that is accessed. A vector element is only accessed whole.
    pub element: Type,
    /// In bytes, as 64 bits.
    pub address: Value,
    /// The same address as a base and a 32-bit offset, for a target on which that is faster.
    pub short: Option<ShortAddress>,
    pub align: u32,
    pub access: u32,
}

/// Mesa 22.3's lavapipe takes addresses out of a vector one by one, through memory. With AVX-512 that stalls for a vector
/// of 64-bit values, which LLVM avoids only for a scalar plus a scaled 32-bit index that nothing else uses.
#[derive(Clone, Copy)]
pub struct ShortAddress {
    pub base: Value,
    pub offset: Value,
    /// A zero that makes the index differ from equal ones, as far as the driver knows.
    pub salt: Value,
}

impl Memory {
    /// The memory that a hidden input points to.
    pub fn of(input: Input, target: &Target) -> Memory {
        if target.capabilities.device_addresses { Memory::Global } else { Memory::Buffer(BufferSource::Input(input)) }
    }
}

/// Tells the host that the results are wrong.
pub fn raise_status(b: &Builder, target: &Target, bit: u32) {
    let place = Place::in_input(b, target, Input::Status, b.load_input(Input::Status), 4);
    let bit = b.constant(Type::I32, bit);
    let zero = b.constant(Type::I32, 0);
    place.atomic(bit, zero, AtomicOp::IOr, Scope::Device, Order::Relaxed);
}

impl<'a, 'f> Place<'a, 'f> {
    pub fn in_input(b: &'a Builder<'f>, target: &'a Target, input: Input, address: Value, align: u32) -> Self {
        Place {
            b,
            target,
            memory: Memory::of(input, target),
            element: Type::I32,
            address,
            short: None,
            align,
            access: 0,
        }
    }

    fn at(self, offset: u64) -> Self {
        let short = self.short.map(|short| ShortAddress { offset: self.b.offset(short.offset, offset), ..short });
        Place { address: self.b.offset(self.address, offset), short, align: offset_align(self.align, offset), ..self }
    }

    fn device_address(self) -> Value {
        let b = self.b;
        let indexed = |ShortAddress { base, offset, salt }| {
            let scale = Some(known_trailing_zeros(&b.func(), offset).min(3)).filter(|&scale| scale > 0)?;
            let index = b.ixor(b.u2u(32, shifted_down(b, offset, scale, 8)), salt);
            Some(b.iadd(base, b.ishl(b.i2i(64, index), scale)))
        };
        self.short.and_then(indexed).unwrap_or(self.address)
    }

    /// Whether one device access moves a `ty`.
    fn takes_whole(self, ty: Type) -> bool {
        self.memory == Memory::Global
            && !(ty.is_vector() && self.target.tuning.accesses_by_lane)
            && ty.is_number()
            && self.target.capabilities.has_int(ty.bits())
            && u64::from(self.align) >= ty.lane_bytes()
    }

    /// The offset and the type of each piece of an access that is not taken whole.
    fn pieces(self, ty: Type) -> impl Iterator<Item = (u64, Type)> {
        let piece_at = move |offset: u64| {
            let limit = if self.memory == Memory::Global { 8 } else { self.element.bits() / 8 }
                .min(offset_align(self.align, offset));
            (offset < ty.bytes()).then(|| (offset, Type::int(piece_size(ty.bytes() - offset, limit.into()) as u32 * 8)))
        };
        std::iter::successors(piece_at(0), move |(offset, piece)| piece_at(offset + piece.bytes()))
    }

    /// Emits the load, store or atomic `inst` at this place.
    pub fn carry_out(self, inst: &Instruction) -> Values {
        match inst.operands() {
            Operands::Load { .. } | Operands::LoadScratch { .. } => smallvec![self.load(self.b.ty(inst.result()))],
            Operands::Atomic { value, expected, atomic_op, scope, order, .. } => {
                smallvec![self.atomic(value, expected, atomic_op, scope, order)]
            }
            _ => {
                self.store_lanes(inst.args[1], inst.write_mask().unwrap_or(u32::MAX));
                Values::new()
            }
        }
    }

    pub fn load(self, ty: Type) -> Value {
        let b = self.b;
        if self.element.is_vector() {
            return assemble(b, &pieces_of(b, self.load_element(), 0), 0, ty);
        }
        if self.takes_whole(ty) {
            return b.load_global(ty, self.device_address(), self.align, self.access);
        }
        let load_piece = |(offset, piece): (u64, Type)| -> Piece {
            let place = self.at(offset);
            match piece {
                _ if place.takes_whole(piece) => (offset, place.load(piece)),
                _ if piece == self.element.as_int() => (offset, place.load_element()),
                _ => (offset, b.u2u(piece.bits(), b.ushr(b.to_bits(place.load_element()), place.bit_in_element()))),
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
        let b = self.b;
        let ty = b.ty(value);
        if self.takes_whole(ty) {
            return b.store_global(self.device_address(), value, self.align, self.access);
        }
        let lanes = pieces_of(b, value, 0);
        if self.element.is_vector() {
            return b.store_shared(self.element_index(), assemble(b, &lanes, 0, self.element), self.access);
        }
        for (offset, piece) in self.pieces(ty) {
            let place = self.at(offset);
            let bits = assemble(b, &lanes, offset, piece);
            match self.memory {
                _ if place.takes_whole(piece) => place.store(bits),
                _ if piece != self.element.as_int() => place.store_in_element(bits),
                Memory::Local => b.store_shared(place.element_index(), b.bitcast(self.element, bits), self.access),
                Memory::Buffer(source) => b.store_buffer(place.element_index(), bits, source, self.access),
                _ => b.store_scratch_word(place.element_index(), bits),
            }
        }
    }

    fn store_in_element(self, bits: Value) {
        let b = self.b;
        let others = b.inot(self.positioned(b.constant(b.ty(bits), u64::MAX)));
        if self.memory == Memory::Scratch {
            return b.store_scratch_word(
                self.element_index(),
                b.ior(b.iand(self.load_element(), others), self.positioned(bits)),
            );
        }
        let scope = if self.memory == Memory::Local { Scope::Workgroup } else { Scope::Device };
        let word = Place { address: self.word_address(), ..self };
        for (op, operand) in [(AtomicOp::IAnd, others), (AtomicOp::IOr, self.positioned(bits))] {
            word.atomic(operand, b.constant(self.element, 0), op, scope, Order::Relaxed);
        }
    }

    pub fn atomic(self, value: Value, expected: Value, op: AtomicOp, scope: Scope, order: Order) -> Value {
        let b = self.b;
        match self.memory {
            Memory::Local if b.ty(value) != self.element => self.atomic_in_element(value, expected, op, scope, order),
            Memory::Local => b.shared_atomic(self.element_index(), value, expected, op, scope, order),
            Memory::Buffer(source) => b.buffer_atomic(self.element_index(), value, expected, op, source, order),
            _ => b.global_atomic(self.address, value, expected, op, scope, order),
        }
    }

    /// Tries to swap the whole word until no other work-item has changed it in between.
    fn atomic_in_element(self, value: Value, expected: Value, op: AtomicOp, scope: Scope, order: Order) -> Value {
        let b = self.b;
        let attempt = b.add_block(&[self.element]);
        let done = b.add_block(&[]);
        b.terminate(Terminator::jump(Edge::new(attempt, &[b.constant(self.element, 0)])));
        b.switch_to(attempt);
        let guess = b.params(attempt)[0];
        let old_bits = b.u2u(b.ty(value).bits(), b.ushr(guess, self.bit_in_element()));
        let old = b.bitcast(b.ty(value), old_bits);
        let change = self.positioned(b.ixor(old_bits, b.to_bits(updated(b, op, old, value, expected))));
        let seen = self.atomic(b.ixor(guess, change), guess, AtomicOp::CompareExchange, scope, order);
        b.terminate(Terminator::branch(b.ieq(seen, guess), done, Edge::new(attempt, &[seen])));
        b.switch_to(done);
        old
    }

    /// The word that holds the address.
    fn load_element(self) -> Value {
        match self.memory {
            Memory::Global => self.b.load_global(Type::I32, self.word_address(), 4, self.access),
            Memory::Buffer(source) => self.b.load_buffer(self.element_index(), source, self.access),
            Memory::Local => self.b.load_shared(self.element, self.element_index(), self.access),
            Memory::Scratch => self.b.load_scratch_word(self.element_index()),
        }
    }

    fn word_address(self) -> Value {
        if self.align >= 4 || self.memory != Memory::Global { self.address } else { self.b.iand(self.address, !3u64) }
    }

    fn element_index(self) -> Value {
        match self.memory {
            Memory::Buffer(_) => index_in_buffer(self.b, self.address),
            _ => self.b.u2u(32, shifted_down(self.b, self.address, self.element.bytes().ilog2(), 8)),
        }
    }

    fn bit_in_element(self) -> Value {
        let b = self.b;
        let unknown_bits = (self.element.bytes() - 1) & !u64::from(self.align - 1);
        if unknown_bits == 0 {
            b.constant(Type::I32, 0)
        } else {
            b.ishl(b.iand(b.u2u(32, self.address), unknown_bits), 3)
        }
    }

    /// A word with `bits` at the address, and zeros around them.
    fn positioned(self, bits: Value) -> Value {
        self.b.ishl(self.b.u2u(self.element.bits(), bits), self.bit_in_element())
    }
}

/// The index of the word at `address`, which depends only on the address's low 32 bits. A small constant is added last,
/// so that a driver can tell which accesses are neighbours.
fn index_in_buffer(b: &Builder, mut address: Value) -> Value {
    let mut constant = 0i64;
    while let Some([rest, last]) = b.sources(address, Op::IAdd)
        && let Some(sum) = b.as_constant(last).map(|bytes| constant.wrapping_add(bytes as i64))
        && sum % 4 == 0
        && sum.unsigned_abs() < BoundBuffer::MARGIN / 2
    {
        address = rest;
        constant = sum;
    }
    b.offset(b.ishr(b.u2u(32, address), 2), (constant / 4) as u64)
}

/// The value that an atomic stores, given the `old` one.
pub fn updated(b: &Builder, op: AtomicOp, old: Value, value: Value, expected: Value) -> Value {
    match op.combiner() {
        Some(combine) => b.alu(combine, &[old, value]),
        None if op == AtomicOp::Load => old,
        None if op == AtomicOp::CompareExchange => b.bcsel(b.ieq(old, expected), value, old),
        None => value,
    }
}

/// `bytes >> count`, right in all but the top `count` bits. It undoes the scaling of an index instead of following it.
fn shifted_down(b: &Builder, bytes: Value, count: u32, depth: u32) -> Value {
    let inst = b.producer(bytes).filter(|_| depth > 0);
    let is_whole = |value: Value| known_trailing_zeros(&b.func(), value) >= count;
    let part = |value| shifted_down(b, value, count, depth - 1);
    match inst.as_ref().map(|inst| (inst.op, &inst.args[..], inst.args.last().and_then(|&last| b.as_constant(last)))) {
        Some((Op::IAdd, &[x, y], _)) if is_whole(x) || is_whole(y) => b.iadd(part(x), part(y)),
        Some((Op::IShl, &[x, _], Some(up))) if (count.into()..64).contains(&up) => b.ishl(x, up - u64::from(count)),
        Some((Op::IMul, &[x, factor], Some(bits))) if is_whole(factor) => b.imul(x, bits >> count),
        _ => b.ushr(bytes, count),
    }
}
