//! The values that translation passes around.

use smallvec::SmallVec;

use super::Id;
use crate::llvm::TypeId;

/// A value of SPIR-V, with the LLVM type that it stands for.
#[derive(Clone, Copy)]
pub struct Val {
    pub id: Id,
    pub ty: TypeId,
}

impl Val {
    pub const NOTHING: Val = Val { id: 0, ty: TypeId::VOID };
}

pub fn ids(values: &[Val]) -> SmallVec<[Id; 4]> {
    values.iter().map(|value| value.id).collect()
}
