//! The driver's objects, and the running of commands.

mod context;
mod event;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod scheduler;
pub mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use context::{Context, Sampler};
pub use event::{Event, nanoseconds};
pub use kernel::{Argument, Kernel};
pub use memory::{Content, Mapping, Memory};
pub use platform::{Device, Platform};
pub use program::{Built, Origin, Program};
pub use queue::{Queue, Work};

/// A panic has become an error code, and the program goes on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
