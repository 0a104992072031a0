//! The passes for targets with no device addresses and no 64-bit integers.
//!
//! An address is still 64 bits: its high word tells buffers apart, and its low word is the offset in one. So pointers
//! compare and convert as ever, and the high word is dead code wherever the buffer is known when compiling.

pub mod buffers;
pub mod ranges;
pub mod shading_languages;
mod wide_arithmetic;
pub mod word_pairs;
