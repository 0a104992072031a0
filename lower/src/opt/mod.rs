//! The optimiser. clang's output is unoptimised, so this is what makes the code good.

pub mod algebraic;
pub mod cfg;
pub mod dead_code;
pub mod fold;
pub mod loads;
pub mod selects;
pub mod value_numbering;
