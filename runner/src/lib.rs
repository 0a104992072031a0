//! Runs lowered kernels and transfers on a Vulkan device.
//!
//! A [`Command`] is plain data. A [`Stream`] takes commands in order, keeps several submits in flight, and hands back
//! each one's outcome. Streams are independent of each other.
//!
//! This crate is internal to vulclan and has no stable API.

#![allow(unsafe_code)]

mod adapter;
mod alignment;
mod buffer;
mod command;
mod compilers;
mod copy_kernel;
mod crash;
mod device;
mod error;
mod formats;
mod frame;
mod host;
mod image;
mod instance;
mod kernel;
mod logical;
mod memory;
mod null_device;
mod pacing;
mod pages;
mod parts;
mod pipeline;
mod queues;
mod quirks;
mod rect;
mod resources;
mod split;
mod statistics;
mod stream;

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use adapter::{Adapter, Clock, DeviceKind, DeviceLimits, Identity, adapters};
pub use alignment::page_size;
pub use buffer::Buffer;
pub use command::{Command, CommandOptions, Launch, Object, Place};
pub use compilers::STACK_BYTES;
pub use copy_kernel::Compile;
pub use crash::explain_crashes;
pub use device::{Device, DeviceOptions};
pub use error::{Error, Result};
pub use host::{HostMemory, Reclaim};
pub use image::Image;
pub use instance::InstanceOptions;
pub use kernel::Kernel;
pub use null_device::{KnownFloats, null_device_environment};
pub use pages::Pages;
pub use pipeline::PipelineStore;
pub use rect::{Pitches, Rect};
pub use statistics::{Executable, Listing, Statistic, StatisticValue};
pub use stream::{Outcome, Stream};

/// Locks a mutex even if it is poisoned. The OpenCL driver turns a panic into an error code, and the program goes on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees the capacity that a burst of commands left in a queue, once the queue is empty.
pub fn trim<T>(commands: &mut VecDeque<T>) {
    const KEPT: usize = 64;
    if commands.is_empty() {
        commands.shrink_to(KEPT);
    }
}
