//! What the command and the tests use to try kernels and devices. It has no flags, and prints nothing for people.

pub mod blame;
pub mod case;
pub mod check;
pub mod conform;
pub mod files;
pub mod generator;
pub mod harness;
pub mod memory;
pub mod notation;
pub mod operands;
pub mod piglit;
pub mod readers;
pub mod reduce;
pub mod replay;
pub mod surroundings;
pub mod trial;
