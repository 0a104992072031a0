//! Turns copies into loads and stores: in a row if the copy is short, so that variables can be split, else in a loop.

use vulclan_ir::analysis::{known_trailing_zeros, offset_align, split_pointer};
use vulclan_ir::ops::Operands;
use vulclan_ir::{Builder, Def, Function, Globals, MemType, Type, Value};

use crate::util::bytes::piece_size;

/// Drivers compile memory accesses slowly, so only this much is written out.
const MAX_UNROLLED_BYTES: u64 = 256;

/// One side of a copy.
struct Side {
    pointer: Value,
    align: u32,
    /// The variable's declared type, and where in it the copy starts.
    declared: Option<(MemType, u64)>,
}

impl Side {
    fn new(func: &Function, globals: &Globals, pointer: Value, align: u32) -> Side {
        let parts = split_pointer(func, pointer);
        let variable = match func.def(parts.base) {
            Def::Variable(variable) => Some((&func.variables[variable].ty, func.variables[variable].align)),
            Def::Global(global) => Some((&globals[global].ty, globals[global].align)),
            _ => None,
        };
        let Some(((ty, variable_align), offset)) = variable.zip(parts.fixed_offset()) else {
            return Side { pointer, align, declared: None };
        };
        Side {
            pointer,
            align: align.max(offset_align(variable_align as u32, offset)),
            declared: Some((ty.clone(), offset)),
        }
    }

    /// The declared scalar or vector that starts `offset` bytes into the copy.
    fn leaf_at(&self, offset: u64) -> Option<Type> {
        let (ty, start) = self.declared.as_ref()?;
        let at = start.checked_add(offset)?;
        let (_, leaf) = ty
            .leaf_at(at)
            .filter(|&(leaf_start, leaf)| leaf_start == at && (leaf.is_number() || leaf.space().is_some()))?;
        Some(leaf.with_lanes(leaf.lanes().next_power_of_two()))
    }
}

pub fn lower_copies(func: &mut Function, globals: &Globals) -> bool {
    func.rewrite(|b, inst| {
        let Operands::Copy { to, from, bytes: size, align, source_align, access } = inst.operands() else {
            return None;
        };
        let to = Side::new(&b.func(), globals, to, align);
        let from = Side::new(&b.func(), globals, from, source_align);
        let copy = |ty: Type, offset: Value, known: u64| {
            let value = b.load(ty, b.ptr_add(from.pointer, offset), offset_align(from.align, known), access);
            b.store(b.ptr_add(to.pointer, offset), value, offset_align(to.align, known), access);
        };
        let align = to.align.min(from.align);
        let Some(size) = b.as_constant(size) else {
            let unit = 1 << known_trailing_zeros(&b.func(), size).min(4);
            copy_in_loop(b, size, plain_piece(unit, align), copy);
            return Some(());
        };

        let mut done = 0;
        if size > MAX_UNROLLED_BYTES {
            let ty = plain_piece(size, align);
            done = size - size % ty.bytes();
            copy_in_loop(b, b.constant(Type::I64, done), ty, copy);
        }
        while done < size {
            let leaf_at =
                |offset| to.leaf_at(offset).or(from.leaf_at(offset)).filter(|leaf| leaf.bytes() <= size - offset);
            let gap = (done + 1..size).take(16).find(|&offset| leaf_at(offset).is_some()).unwrap_or(size) - done;
            let ty = leaf_at(done).unwrap_or_else(|| plain_piece(gap, offset_align(align, done)));
            copy(ty, b.constant(Type::I64, done), done);
            done += ty.bytes();
        }
        Some(())
    })
}

/// The widest integer vector for bytes of no known type.
fn plain_piece(remaining: u64, align: u32) -> Type {
    let lane = piece_size(remaining, align.min(4).into());
    Type::int(lane as u32 * 8).with_lanes(piece_size(remaining / lane, 4) as usize)
}

fn copy_in_loop(b: &Builder, size: Value, ty: Type, copy: impl Fn(Type, Value, u64)) {
    let pieces = b.ushr(size, ty.bytes().ilog2());
    let copy_piece = |index| {
        copy(ty, b.ishl(index, ty.bytes().ilog2()), ty.bytes());
        b.iadd(index, 1)
    };
    b.while_loop(b.constant(Type::I64, 0), |index| b.ult(index, pieces), copy_piece);
}
