//! An OpenCL 3.0 driver over the `vulclan` library, for the ICD loader.
//!
//! `abi` is the edge to C, and has the `unsafe` code. `api` checks each call's arguments as the specification lists
//! them. `core` has the objects.
//!
//! This crate is internal to vulclan: its only stable API is OpenCL's.

#[allow(unsafe_code)]
mod abi;
mod api;
mod check;
mod command_name;
mod core;
mod settings;
mod status;
mod times;
