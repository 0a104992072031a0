//! Lowers vectors to what drivers handle well: all arithmetic and all block parameters become scalars, and an access
//! of more than four lanes becomes several.
//!
//! Drivers scalarize arithmetic anyway. Doing it early lets every later pass drop, fold and share single lanes.

use vulclan_ir::analysis::offset_align;
use vulclan_ir::ops::Index;
use vulclan_ir::{Builder, Function, Instruction, Op, Replacement, Type, Value, Values};

use crate::util::bytes::{assemble, pieces_of};
use crate::util::edit::reshape_params;

const MAX_ACCESS_LANES: usize = 4;

pub fn lower_vectors(func: &mut Function) -> bool {
    let lane_types =
        |func: &Function, param| Some(func.ty(param)).filter(|ty| ty.is_vector()).map(|ty| vec![ty.lane(); ty.lanes()]);
    let changed = reshape_params(func, lane_types, |b, vector, _| b.lanes(vector), |b, lanes, _| b.vec(lanes));
    func.rewrite(lower) || changed
}

fn lower(b: &Builder, inst: &Instruction) -> Option<Replacement> {
    let ty = b.ty(*inst.results.first().or(inst.args.get(1))?);
    Some(match inst.op {
        op if op.info().is_alu && ty.is_vector() => {
            let lane = |lane| {
                b.emit(op, &inst.args.iter().map(|&arg| b.lane(arg, lane)).collect::<Values>(), [0; 3], &[ty.lane()])[0]
            };
            b.vec(&(0..ty.lanes()).map(lane).collect::<Values>()).into()
        }
        Op::Bitcast if ty.is_vector() || b.ty(inst.args[0]).is_vector() => {
            assemble(b, &pieces_of(b, inst.args[0], 0), 0, ty).into()
        }
        Op::Extract => b.producer(inst.args[0]).filter(|vec| vec.op == Op::Vec)?.args[inst.lane()? as usize].into(),
        Op::Load | Op::LoadGlobal | Op::LoadScratch if ty.lanes() > MAX_ACCESS_LANES => {
            let load = |(first, part): (usize, Type)| b.lanes(access_part(b, inst, first, part, None)[0]);
            b.vec(&parts(ty).flat_map(load).collect::<Values>()).into()
        }
        Op::Store | Op::StoreGlobal | Op::StoreScratch if ty.lanes() > MAX_ACCESS_LANES => {
            let lanes = b.lanes(inst.args[1]);
            parts(ty).for_each(|(first, part)| {
                _ = access_part(b, inst, first, part, Some(b.vec(&lanes[first..][..part.lanes()])))
            });
            Replacement::NOTHING
        }
        _ => return None,
    })
}

/// The first lane and the type of each part of a wide vector.
fn parts(ty: Type) -> impl Iterator<Item = (usize, Type)> {
    (0..ty.lanes())
        .step_by(MAX_ACCESS_LANES)
        .map(move |first| (first, ty.with_lanes(MAX_ACCESS_LANES.min(ty.lanes() - first))))
}

fn access_part(b: &Builder, whole: &Instruction, first: usize, part: Type, stored: Option<Value>) -> Values {
    let offset = first as u64 * part.lane_bytes();
    let mut access = whole.clone();
    access.set(Index::align, offset_align(whole.align().unwrap_or(1), offset));
    if let Some(mask) = whole.write_mask() {
        access.set(Index::write_mask, mask >> first & ((1 << part.lanes) - 1));
    }
    let args: Values = std::iter::once(b.offset(whole.args[0], offset)).chain(stored).collect();
    b.emit(whole.op, &args, access.indices, stored.is_none().then_some(part).as_slice())
}
