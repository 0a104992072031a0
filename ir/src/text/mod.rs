//! The text form. Printing what [`parse`] read from printed text gives that text again.
//!
//! ```text
//! global @table constant [2 x i32] align=4 = "0100000002000000"
//! declare @helper(i32) -> (i32)
//!
//! func @double {
//!   var $copy i32 align=4
//!   loc !1 line=9 column=5
//!   loc !2 line=3 column=14 inlined_at=!1 file="twice.h"
//! b0(%0: ptr.global, %1: i32):
//!   %2: i32 = imul %1, 2:i32 at=!2
//!   store %0, %2 align=4 line=9
//!   return
//! }
//!
//! kernel @double
//! ```
//!
//! An index that is 0 is left out. `kernel` may be followed by the interface as JSON, on one line; without that, the
//! interface follows from the function's parameters. `//` starts a comment. A location with no file is in the main source,
//! and one that is only a line needs no `loc`. A loop header's label may be followed by `unroll=never`, `unroll=fully` or
//! `unroll=4`.

mod lex;
mod parse;
mod parse_function;
mod print;
mod symbols;

pub use lex::ParseError;
pub use parse::parse;
pub use print::print;
