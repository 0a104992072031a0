//! What a kernel does with its arguments. A host orders and paces launches by it.

use serde::{Deserialize, Serialize};

use crate::Assumptions;
use crate::buffer_source::BufferSource;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub read: Reach,
    pub written: Reach,
    /// The arguments that a branch depends on, by index. Others cannot change how long a launch takes.
    pub steering: Vec<u32>,
    /// The kernel has a loop, and a branch that depends on what is in memory.
    pub is_steered_by_memory: bool,
    /// The code is right only for launches that these hold for.
    pub assumed: Assumptions,
    /// Nothing that the kernel does depends on which work-items share a group.
    pub ignores_groups: bool,
}

/// The global memory that some accesses may touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub sources: Vec<BufferSource>,
    /// An address was loaded from memory or made from an integer, so it may be in any buffer.
    pub is_unbounded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
}

impl Access {
    pub const NONE: Access = Access { reads: false, writes: false };
    pub const READ: Access = Access { reads: true, writes: false };
    pub const WRITE: Access = Access { reads: false, writes: true };
    pub const BOTH: Access = Access { reads: true, writes: true };
}
