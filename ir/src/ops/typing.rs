//! The type rule of every op, read off its row.

use super::{AtomicOp, Class, Index, IndexValue, Op, Reduction};
use crate::Type;
use crate::image::ImageKind;

/// Checks one instruction other than a call, and says what is wrong with it.
pub fn check_types(op: Op, sources: &[Type], indices: [u32; 3], results: &[Type]) -> Result<(), String> {
    let info = op.info();
    if op != Op::Vec && sources.len() != info.sources.len() {
        return Err(format!("{} takes {} sources, not {}", info.name, info.sources.len(), sources.len()));
    }
    if let Some((index, value)) = info.indices.iter().zip(indices).find(|(index, value)| !index.accepts(*value)) {
        return Err(format!("{} cannot have {}={value}", info.name, index.name()));
    }
    if results.len() == usize::from(info.result != Class::Void) && fits(op, sources, indices, results) {
        return Ok(());
    }
    let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    Err(format!("{} cannot take ({}) and give ({})", info.name, list(sources), list(results)))
}

fn fits(op: Op, sources: &[Type], indices: [u32; 3], results: &[Type]) -> bool {
    let info = op.info();
    let operands = || info.sources.iter().zip(sources).chain([&info.result].into_iter().zip(results));
    let unsized_type = operands().find(|(class, _)| class.is_unsized()).map(|(_, ty)| ty);
    let index = |index: Index| info.position(index).map_or(0, |position| indices[position]);
    let lanes = if info.is_alu { sources[0].lanes } else { 1 };
    let fits_class = |(class, ty): (&Class, &Type)| {
        let any_shape = !info.is_alu && matches!(class, Class::Any | Class::Given | Class::Words);
        ty.is_valid()
            && class.accepts(*ty)
            && (any_shape || ty.lanes == lanes)
            && (!class.is_unsized() || Some(ty) == unsized_type)
    };
    operands().all(fits_class)
        && match (op, sources, results) {
            (Op::Vec, _, &[result]) => {
                result.is_vector() && result.lanes() == sources.len() && sources.iter().all(|&ty| ty == result.lane())
            }
            (Op::Extract, &[vector], &[result]) => {
                vector.is_vector() && index(Index::lane) < vector.lanes.into() && result == vector.lane()
            }
            (Op::Bitcast, &[from], &[to]) => {
                // A variable may be stored to as a number and read as an image or a sampler.
                let has_bits = |ty: Type| ty.is_number() || ty == Type::IMAGE || ty == Type::SAMPLER;
                has_bits(from) && has_bits(to) && from.bytes() == to.bytes()
            }
            (Op::IntToPtr | Op::PtrCast, _, &[result]) => result.space().is_some(),
            (Op::Atomic | Op::GlobalAtomic | Op::SharedAtomic | Op::BufferAtomic, _, &[value]) => {
                let is_word = value.is_int() && value.bits() >= 32;
                let takes_floats = AtomicOp::decode(index(Index::atomic_op)).is_some_and(AtomicOp::is_float);
                !value.is_vector() && if takes_floats { value.is_float() } else { is_word }
            }
            (Op::LoadShared, _, &[element]) | (Op::StoreShared, &[_, element], _) => {
                element.is_number() && element.lanes.is_power_of_two()
            }
            (Op::Ballot, _, &[ballot]) => ballot == Type::BALLOT,
            (_, &[ballot, ..], _) if op.reads_ballot() => ballot == Type::BALLOT,
            (_, _, &[value]) if op.is_shuffle() || op == Op::WorkgroupBroadcast => {
                value.is_number() && !value.is_vector()
            }
            (Op::ClusteredReduce, ..) if index(Index::cluster_size) == 0 => false,
            (Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan | Op::ClusteredReduce, &[value], _) => {
                let class = Reduction::decode(index(Index::reduction_op)).map(|reduction| reduction.op().info().result);
                value.is_number() && !value.is_vector() && class.is_some_and(|class| class.accepts(value))
            }
            (Op::Opaque, &[value], _) => value.is_number() && !value.is_vector(),
            (Op::StoreScratch, &[_, value], _) => index(Index::write_mask) >> value.lanes == 0,
            (Op::LoadGlobal, _, &[value]) | (Op::StoreGlobal, &[_, value], _) => value.is_number(),
            (Op::ImageRead, &[.., place], &[color]) | (Op::ImageWrite, &[_, place, color], _) => {
                let fits_kind =
                    ImageKind::decode(index(Index::image_kind)).is_some_and(|kind| kind.coordinates() == place.lanes());
                fits_kind && is_color(color) && (op == Op::ImageRead || place.is_int())
            }
            (Op::TexelFetch, &[place], &[color]) | (Op::TexelStore, &[place, color], _) => {
                place.is_int() && place.lanes <= 3 && is_color(color)
            }
            _ => true,
        }
}

fn is_color(ty: Type) -> bool {
    Class::Words.accepts(ty) && ty.lanes == 4
}
