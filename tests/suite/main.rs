//! End-to-end tests. They use the Vulkan device that the environment selects, and fail if it or a tool is missing.

mod bad_input;
mod cases;
mod check;
mod command;
mod emitted;
mod images;
mod instructions;
mod library;
mod odd_integers;
mod ops;
mod optimizer;
mod piglit;
mod printf;
mod producers;
mod quirks;
mod random;
mod ssa_parameters;
mod support;
mod weak_devices;
