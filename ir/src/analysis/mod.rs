//! Facts about a function. Each is a snapshot: it does not follow later edits.

mod cfg;
mod dominators;
mod loops;
mod pointers;
mod ranges;
mod spread;
mod uniformity;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{Loop, LoopForest, LoopId, Node};
pub use pointers::{PointerParts, known_trailing_zeros, offset_align, split_pointer, trailing_zeros_of};
pub use ranges::{Interval, Ranges};
pub use spread::{spread, spread_from};
pub use uniformity::{Uniformity, varying_values};
