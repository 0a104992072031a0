//! Tests of single passes: a small input as text, and the same interpreter results before and after.

mod bit_size;
mod builtin_calls;
mod invariants;
mod linking;
mod optimizer;
mod scratch;
mod structurize;
mod support;
mod usage;
