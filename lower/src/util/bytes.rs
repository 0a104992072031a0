//! Reinterprets bytes in registers: builds any scalar out of the scalars that cover it.

use vulclan_ir::{Builder, Type, Value, Values};

/// A scalar at a byte offset.
pub type Piece = (u64, Value);

/// The lanes of `value`, as they lie in memory from `offset` on.
pub fn pieces_of(b: &Builder, value: Value, offset: u64) -> Vec<Piece> {
    (offset..).step_by(b.ty(value).lane_bytes() as usize).zip(b.lanes(value)).collect()
}

/// The value of type `ty` whose bytes start at `offset`. Bytes that no piece covers are zero.
pub fn assemble(b: &Builder, pieces: &[Piece], offset: u64, ty: Type) -> Value {
    let lane = |lane: u64| assemble_scalar(b, pieces, offset + lane * ty.lane_bytes(), ty.lane());
    b.vec(&(0..ty.lanes.into()).map(lane).collect::<Values>())
}

fn assemble_scalar(b: &Builder, pieces: &[Piece], offset: u64, ty: Type) -> Value {
    let bits = ty.bytes() as u32 * 8;
    let mut assembled = None;
    for &(start, piece) in pieces {
        if start == offset && b.ty(piece) == ty {
            return piece;
        }
        if start >= offset + ty.bytes() || start + b.ty(piece).bytes() <= offset {
            continue;
        }
        let mut part = to_integer(b, piece);
        if start < offset {
            part = b.ushr(part, (offset - start) * 8);
        }
        part = b.u2u(bits, part);
        if start > offset {
            part = b.ishl(part, (start - offset) * 8);
        }
        assembled = Some(assembled.map_or(part, |rest| b.ior(rest, part)));
    }
    match assembled {
        None => b.constant(ty, 0),
        Some(bits) if ty.is_bool() => b.ine(bits, 0),
        Some(bits) if ty.space().is_some() => b.int_to_ptr(ty, bits),
        Some(bits) => b.bitcast(ty, bits),
    }
}

/// The integer that memory holds for a scalar.
fn to_integer(b: &Builder, value: Value) -> Value {
    match b.ty(value) {
        Type::BOOL => b.b2i(32, value),
        ty if ty.space().is_some() => b.ptr_to_int(value),
        _ => b.to_bits(value),
    }
}

/// The largest power of two that is at most `remaining` and `limit`.
pub fn piece_size(remaining: u64, limit: u64) -> u64 {
    1 << remaining.min(limit).ilog2()
}
