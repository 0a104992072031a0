//! The driver as programs see it: through the system's ICD loader.

#![allow(unsafe_code)]
// Programs still make the calls of OpenCL 1.x.
#![allow(deprecated)]

#[macro_use]
mod support;

mod bad_input;
mod cache;
mod callbacks;
mod check;
mod command_buffers;
mod commands;
mod extensions;
mod failures;
mod faults;
mod host_state;
mod hosts;
mod memory;
mod outside;
mod processes;
mod profiling;
mod programs;
mod random_commands;
mod stress;
