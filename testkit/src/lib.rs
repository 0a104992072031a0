//! What the command and the tests use to try kernels and devices.

pub mod notation;
pub mod replay;
