//! A Vulkan layer that makes lavapipe look like a GPU, counts calls, holds submits back and injects failures.
//!
//! `under-layer PROGRAM...` runs any program under it. A test calls [`enable`] on a command, and that process then
//! controls the layer through [`Layer`]. The layer is the last one, so the validation layer sees what it pretends.
//!
//! Each variable starts with `VULCLAN_LAYER_`. With none set, the layer only counts.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `GPU=discrete` | Device memory that cannot be mapped, and uncached and cached host memory. Its addresses are not the host's |
//! | `GPU=integrated` | Device memory that is mapped but uncached, and cached host memory. Nor are its addresses |
//! | `GPU=unified` | An integrated GPU with one type of memory, which is cached |
//! | `HIGH_ADDRESSES=1` | Its addresses are in the upper half, where no process has memory, as AMD's and Intel's are |
//! | `BAR=1` | A discrete GPU also has 256 MiB of device memory that is mapped but uncached |
//! | `NON_COHERENT=1` | Cached host memory is not coherent. It maps as a copy, so a missing flush gives wrong data |
//! | `QUEUES=4` | The number of queues in the family |
//! | `MAX_BUFFER_SIZE=1048576` | `maxBufferSize` |
//! | `COMPUTE_UNITS=amd:60` | The extension of `amd`, `nvidia` or `arm` gives this count |
//! | `SUBGROUP_SIZES=4-32` | The range of sub-group sizes. Only the driver's own size may be required |
//! | `PORTABILITY=1` | The device has `VK_KHR_portability_subset`, and is listed only if such devices are asked for |
//! | `NO_SHARED_INT64_ATOMICS=1` | Only buffers have 64-bit atomics |
//! | `HIDE=VK_KHR_push_descriptor,...` | These device extensions are not offered |
//! | `API=1.1` | The device's version of Vulkan is at most this |
//! | `PIPELINE_CACHE=1` | A pipeline cache's data lists its pipelines, so that hits can be counted |
//! | `FAIL=7`, `FAIL=7+` | The seventh call that can run out of memory does. With `+`, so do all later ones but waits |
//! | `LOSE=7` | The device is lost at the seventh call that can report that |
//! | `COUNTS=1` | Prints each [`Count`] that is not zero to standard error at exit |
//!
//! A program in another language calls the C functions of `control.rs`, after opening the same library.

#![allow(unsafe_code)]

/// Calls the next layer's function, from a table of `ash`.
macro_rules! next {
    ($table:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let function = $table.$function;
        // SAFETY: a hook passes on its caller's arguments, or values like them that outlive the call.
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

/// Returns from a hook if this call is one that is to run out of memory.
macro_rules! may_fail {
    ($call:expr) => {
        if crate::faults::runs_out_of_memory($call) {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
    };
}

mod adapter;
mod addresses;
mod client;
mod commands;
mod control;
mod counts;
mod faults;
mod hooks;
mod loader;
mod memory;
mod objects;
mod pipelines;
mod pointers;
mod queues;
mod settings;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{LIBRARY, Layer, enable};
pub use counts::Count;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process, since whatever it went on to count would mislead.
fn give_up(reason: &str) -> ! {
    eprintln!("layer: {reason}");
    std::process::abort()
}
