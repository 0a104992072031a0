//! The driver's objects. The runtime runs their commands.

mod allocations;
mod built;
mod command_buffer;
mod command_name;
mod context;
mod event;
mod host_ends;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;

pub use allocations::{Addressed, AllocationKind, Allocations};
pub use built::Built;
pub use command_buffer::{CommandBuffer, Recorded};
pub use command_name::CommandName;
pub use context::{Context, Sampler};
pub use event::{Event, nanoseconds, wait_for};
pub use host_ends::{Mapped, copy_for};
pub use kernel::{Argument, Kernel};
pub use memory::{Content, Mapping, Memory, asks_for_address};
pub use platform::{Device, Platform};
pub use program::{Origin, Program};
pub use queue::{Queue, Work};
pub use vulclan_runtime::lock;
