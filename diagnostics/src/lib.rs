//! Tells a kernel's author why it is wrong, and where its time goes. The command and the OpenCL driver share it.
//!
//! This crate is internal to vulclan and has no stable API.

pub mod check;
pub mod journal;
pub mod lines;
mod source;
pub mod text;
pub mod times;
