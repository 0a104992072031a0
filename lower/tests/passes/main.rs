//! Tests of single passes: a small input as text, and the same interpreter results before and after.

mod bit_size;
mod builtin_calls;
mod division;
mod halves;
mod invariants;
mod linking;
mod narrowing;
mod optimizer;
mod scratch;
mod structurize;
mod support;
mod unrolling;
mod usage;
