//! Splits each variable that is only accessed at fixed offsets into scalar variables, ready for promotion.
//!
//! The cuts follow the accesses, not the declared type. So a union, or a struct copied as words, is split too, and an
//! access that spans several slices is put together with shifts.

use std::collections::{BTreeMap, BTreeSet};

use vulclan_ir::{Function, MemType, Replacement, SecondaryMap, Type, Value, Variable};

use crate::util::bytes::{assemble, piece_size, pieces_of};
use crate::util::variables::{Access, Usage, usage};

pub fn split_variables(func: &mut Function) -> bool {
    // For each variable: the address and the type of its slice at each offset.
    let mut slices = SecondaryMap::<Variable, Option<BTreeMap<u64, (Value, Type)>>>::new();
    for (variable, usage) in usage(func).iter().filter(|(_, usage)| is_worth_splitting(usage)) {
        let name = func.variables[variable].name.clone();
        let size = func.variables[variable].ty.size();
        let declare = |(offset, ty): (u64, Type)| {
            (offset, (func.add_variable(format!("{name}.{offset}"), MemType::Value(ty), 1), ty))
        };
        slices[variable] = Some(plan_slices(usage, size).into_iter().map(declare).collect());
    }
    if slices.values().all(Option::is_none) {
        return false;
    }
    func.rewrite(|b, inst| {
        let access = Access::of(&b.func(), inst)?;
        // An access out of bounds has no slices of its own. It is undefined, and usually never runs.
        let start = access.parts.constant.min(MemType::MAX_SIZE);
        let touched = slices[access.variable].as_ref()?.range(start..start + access.ty.bytes());
        Some(match access.stored {
            None => {
                let pieces: Vec<_> = touched.map(|(&offset, &(slice, ty))| (offset, b.load(ty, slice, 1, 0))).collect();
                Replacement::from(assemble(b, &pieces, start, access.ty))
            }
            Some(value) => {
                let pieces = pieces_of(b, value, start);
                touched.for_each(|(&offset, &(slice, ty))| b.store(slice, assemble(b, &pieces, offset, ty), 1, 0));
                Replacement::NOTHING
            }
        })
    })
}

fn is_worth_splitting(usage: &Usage) -> bool {
    !usage.escapes && !usage.is_indexed() && !usage.accesses.is_empty()
}

/// Slices such that each lane of each access is a whole number of them.
fn plan_slices(usage: &Usage, size: u64) -> Vec<(u64, Type)> {
    let mut cuts = BTreeSet::new();
    let mut lanes = BTreeMap::<u64, Vec<Type>>::new();
    for access in usage.accesses.iter().filter(|access| access.parts.constant < size) {
        for lane in 0..u64::from(access.ty.lanes) {
            let start = access.parts.constant + lane * access.ty.lane_bytes();
            cuts.extend([start, start + access.ty.lane_bytes()]);
            let types = lanes.entry(start).or_default();
            types.extend(Some(access.ty.lane()).filter(|ty| !types.contains(ty)));
        }
    }
    let mut slices = Vec::new();
    let mut covered_to = 0;
    for (&(mut start), &end) in cuts.iter().zip(cuts.iter().skip(1)) {
        let types = lanes.get(&start).map_or(&[][..], Vec::as_slice);
        covered_to = types.iter().map(|ty| start + ty.bytes()).fold(covered_to, u64::max);
        // A boolean keeps only one bit, so a slice may have that type only if all accesses are of booleans.
        match types.iter().find(|ty| {
            ty.bytes() == end - start && !(ty.is_bool() && usage.accesses.iter().any(|access| !access.ty.is_bool()))
        }) {
            Some(&ty) => slices.push((start, ty)),
            None => {
                while start < end.min(covered_to) {
                    let bytes = piece_size(end - start, 8);
                    slices.push((start, Type::int(bytes as u32 * 8)));
                    start += bytes;
                }
            }
        }
    }
    slices
}
