//! The OpenCL driver under the name of a command, because `cargo install` installs only commands.
//!
//! `build.rs` has it linked as a shared library. It is for the ICD loader to open, and cannot be run.

#![no_main]

use vulclan_opencl as _;
