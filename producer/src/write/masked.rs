//! The intrinsics that load and store only some lanes of a vector. A lane that is masked off touches no memory.

use rspirv::spirv::Op;

use super::body::Body;
use super::memory::memory_operands;
use super::types::is_standard_width;
use super::value::Val;
use crate::Result;
use crate::llvm::{Argument, TypeId};

/// Where the lanes lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spacing {
    /// As in a vector.
    Consecutive,
    /// Each at an address of its own.
    Scattered,
    /// Those that are active follow each other, and the others take no room.
    Compressed,
}

impl Body<'_, '_> {
    /// `name` is what follows `llvm.masked.`.
    pub fn masked_access(&self, name: &str, arguments: &[Argument]) -> Result<Option<Val>> {
        let spacing = match name {
            "load" | "store" => Spacing::Consecutive,
            "gather" | "scatter" => Spacing::Scattered,
            "expandload" | "compressstore" => Spacing::Compressed,
            _ => return Ok(None),
        };
        let is_load = matches!(name, "load" | "gather" | "expandload");
        let ((true, [place, stated @ .., mask, data]) | (false, [data, place, stated @ .., mask])) =
            (is_load, arguments)
        else {
            return Ok(None);
        };
        // Up to LLVM 21 the alignment is an argument, and since then an attribute.
        let align = stated.first().map_or(place.attributes.align, |stated| self.w.module.number(stated.value));
        let [place, mask, data] = self.values([place.value, mask.value, data.value])?;
        let lane = self.types.lane(data.ty);
        let bits = self.types.lane_bits(lane);
        let lanes = self.types.lanes(data.ty);
        let fits = lanes.is_some()
            && is_standard_width(bits)
            && mask.ty == self.types.with_lane(data.ty, TypeId::BOOL)
            && self.types.is_pointer(place.ty)
            && self.types.lanes(place.ty) == lanes.filter(|_| spacing == Spacing::Scattered);
        if !fits {
            return Ok(None);
        }

        let size = u64::from(bits / 8);
        let [flags, align] = memory_operands(align.unwrap_or(1).max(1), size, false);
        let mut pointers = self.parts(place);
        let mut results = Vec::new();
        for (index, (value, is_active)) in self.parts(data).into_iter().zip(self.parts(mask)).enumerate() {
            let pointer = pointers[index];
            let address = self.pointing_to(pointer, self.w.type_id(lane))?;
            results.push(self.guarded(is_active, if is_load { value } else { Val::NOTHING }, || {
                if is_load {
                    return Ok(self.raw(Op::Load, lane, &[address, flags, align]));
                }
                self.effect(Op::Store, &[address, value.id, flags, align]);
                Ok(Val::NOTHING)
            })?);
            pointers.extend(match spacing {
                Spacing::Consecutive => Some(self.offset(pointer, size)),
                Spacing::Scattered => None,
                Spacing::Compressed => {
                    let step = self.select(is_active, self.int(TypeId::I64, size), self.int(TypeId::I64, 0));
                    Some(self.combine(Op::PtrAccessChain, pointer, step))
                }
            });
        }
        Ok(Some(if is_load { self.construct(data.ty, &results) } else { Val::NOTHING }))
    }
}
