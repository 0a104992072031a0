//! Turns run-time indexing of a variable into selects over every place that the index can name.
//!
//! This is for the small variables that were not sent to scratch. Afterwards they can be split.

use vulclan_ir::analysis::known_trailing_zeros;
use vulclan_ir::{Function, Replacement};

use crate::util::variables::Access;

pub fn lower_indexing_to_selects(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let Access { variable, parts, ty, stored } = Access::of(&b.func(), inst)?;
        let zeros = parts.dynamic.iter().map(|&part| known_trailing_zeros(&b.func(), part)).min()?;
        let size = b.func().variables[variable].ty.size();
        let variable_align = b.func().variables[variable].align;
        let step = 1u64 << zeros.min(32);
        let align = variable_align.min(inst.align()?.into());
        let places = (parts.constant % step..(size + 1).saturating_sub(ty.bytes()))
            .step_by(step as usize)
            .filter(|place| place % align == 0);

        let constant_part = b.constant(vulclan_ir::Type::I64, parts.constant);
        let offset = b.u2u(32, parts.dynamic.iter().fold(constant_part, |sum, &part| b.iadd(part, sum)));
        let is_at = |place: u64| b.splat(b.ieq(offset, place), ty.lanes());
        let load = |place: u64| b.load(ty, b.offset(parts.base, place), 1, 0);
        Some(match stored {
            None => {
                let mut places = places;
                let first = places.next().map_or_else(|| b.constant(ty, 0), load);
                Replacement::from(places.fold(first, |picked, place| b.bcsel(is_at(place), load(place), picked)))
            }
            Some(value) => {
                places.for_each(|place| {
                    b.store(b.offset(parts.base, place), b.bcsel(is_at(place), value, load(place)), 1, 0)
                });
                Replacement::NOTHING
            }
        })
    })
}
