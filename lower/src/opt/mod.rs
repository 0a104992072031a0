//! The optimiser. clang's output is unoptimised, so this is what makes the code good.

pub mod algebraic;
pub mod cfg;
pub mod conditions;
pub mod dead_code;
pub mod fold;
pub mod hoist;
pub mod loads;
pub mod narrow;
mod peel;
pub mod rolled;
pub mod rounds;
pub mod selects;
pub mod trips;
pub mod unroll;
pub mod value_numbering;

pub use crate::util::aliasing;
