//! End-to-end tests. They use the Vulkan device that the environment selects, and fail if it or a tool is missing.

mod bad_input;
mod blame;
mod cases;
mod check;
mod command;
mod conformance;
mod emitted;
mod harness;
mod images;
mod instructions;
mod library;
mod odd_integers;
mod ops;
mod optimizer;
mod piglit;
mod portable;
mod printf;
mod producers;
mod quirks;
mod random;
mod sanitizer;
mod shaders;
mod ssa_parameters;
mod support;
mod weak_devices;
