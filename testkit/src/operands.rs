//! The types and the values with which each ALU op is tried.

use fastrand::Rng;
use vulclan_ir::float::Format;
use vulclan_ir::ops::Class;
use vulclan_ir::{Op, Type};

pub const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
pub const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

/// Whether it is an ALU op whose unsized sources may have this type.
pub fn takes(op: Op, ty: Type) -> bool {
    op.info().is_alu && op.info().sources[op.unsized_source()].accepts(ty)
}

/// The type of each source, where the unsized ones have `ty`.
pub fn source_types(op: Op, ty: Type) -> Vec<Type> {
    op.info().sources.iter().map(|class| class.fixed().unwrap_or(ty)).collect()
}

/// Only a conversion has more than one.
pub fn result_types(op: Op, ty: Type) -> Vec<Type> {
    match op.info().result {
        Class::ToInt => INTEGERS.to_vec(),
        Class::ToFloat => FLOATS.to_vec(),
        class => vec![class.fixed().unwrap_or(ty)],
    }
}

pub fn edges(ty: Type) -> Vec<u64> {
    let format = Format(ty.bits());
    if !ty.is_float() {
        return [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, ty.mask() >> 1]
            .into_iter()
            .flat_map(|bits| [bits, !bits])
            .collect();
    }
    let numbers =
        [0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 3.0, 128.0, 65520.0, 33554432.75, 2147483648.0, f64::INFINITY, f64::NAN];
    let extremes = [1, format.fraction_mask() + 1, format.infinity() - 1];
    numbers
        .map(|x| format.encode(x))
        .into_iter()
        .chain(extremes)
        .flat_map(|bits| [bits, bits | format.sign_bit()])
        .collect()
}

/// The bits of `count` values for one of an op's three sources. They start with the edge values, so that two sources
/// have them in all pairs. The rest are random: of any size, or close enough to each other to cancel.
pub fn values(ty: Type, source: usize, count: usize, rng: &mut Rng) -> Vec<u64> {
    let edges = edges(ty);
    let format = Format(ty.bits());
    let value = |index: usize| match index % 4 {
        _ if index < edges.len().pow(2) => {
            edges[[index, index / edges.len(), index + index / edges.len()][source] % edges.len()]
        }
        0 if ty.is_float() => format.encode(rng.f64() * 8.0 - 4.0),
        1 | 2 if ty.is_float() => format.encode((rng.f64() * 2.0 - 1.0) * 2f64.powi(rng.i32(-12..12))),
        0 | 1 => (rng.i64(..) >> rng.u32(..64)) as u64,
        _ => rng.u64(..),
    };
    (0..count).map(value).map(|bits| bits & ty.mask()).collect()
}
