//! The driver on devices that lavapipe only pretends to be, through the layer in `tests/layer`.
//!
//! These tests count calls, and never measure time.

#![allow(unsafe_code)]
// Programs still make the calls of OpenCL 1.x.
#![allow(deprecated)]

#[macro_use]
#[allow(dead_code)]
#[path = "../driver/support.rs"]
mod support;

mod barriers;
mod commands;
mod devices;
mod failures;
mod layer;
mod pacing;
mod queues;
mod rounds;
mod shared_memory;
mod sycl;
mod transfers;
mod workload;
