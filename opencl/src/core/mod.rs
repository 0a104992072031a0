//! The driver's objects. The runtime runs their commands.

mod allocations;
mod built;
mod clock;
mod command_buffer;
mod context;
mod event;
mod failure;
mod host_ends;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod restrictions;

pub use allocations::{Addressed, AllocationKind, Allocations};
pub use built::Built;
pub use clock::nanoseconds;
pub use command_buffer::CommandBuffer;
pub use context::{Context, Sampler};
pub use event::Event;
pub use failure::wait_for;
pub use host_ends::{Mapped, copy_for};
pub use kernel::{Argument, Kernel};
pub use memory::{Content, Mapping, Memory, asks_for_address};
pub use platform::{Device, Platform};
pub use program::{Origin, Program};
pub use queue::{Queue, Recorded, Work};
pub use restrictions::{MappedRange, restrictions_on};
pub use vulclan_runtime::lock;
