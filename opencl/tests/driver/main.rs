//! The driver as programs see it: through the system's ICD loader.

#![allow(unsafe_code)]
// Programs still make the calls of OpenCL 1.x.
#![allow(deprecated)]

#[macro_use]
mod support;

mod bad_input;
mod cache;
mod check;
mod commands;
mod hosts;
mod memory;
mod outside;
mod programs;
mod stress;
