//! What a kernel does with its arguments. A host orders and paces launches by it.

use serde::{Deserialize, Serialize};

use crate::Assumptions;
use crate::interface::{ArgumentKind, BufferSource, KernelInterface};
use crate::launch::{Binding, Launch};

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

impl KernelInterface {
    pub fn assumed(&self) -> Assumptions {
        self.usage.as_ref().map_or(Assumptions::NONE, |usage| usage.assumed)
    }

    /// Whether a launch may group its work-items in any way, partial groups included, whatever the language allows.
    pub fn ignores_groups(&self) -> bool {
        self.required_work_group_size.is_none() && self.usage.as_ref().is_some_and(|usage| usage.ignores_groups)
    }

    /// What the kernel may do to memory that no argument points into.
    pub fn access_by_stored_pointers(&self) -> Access {
        match &self.usage {
            Some(usage) => Access { reads: usage.read.is_unbounded, writes: usage.written.is_unbounded },
            None => Access::BOTH,
        }
    }
}

impl Launch<'_> {
    /// What the launch may do to the memory of a binding, or with none to memory that only stored pointers reach.
    pub fn access(&self, binding: Option<usize>) -> Access {
        let Some(index) = binding else { return self.interface.access_by_stored_pointers() };
        let argument = self.interface.arguments.get(index);
        if let Some(image) = argument.and_then(|argument| argument.image) {
            return image.access();
        }
        let Some(usage) = &self.interface.usage else {
            // With no analysis, the declaration is all that is known.
            let is_constant = argument.is_some_and(|argument| {
                argument.kind == ArgumentKind::Constant || argument.qualifiers.iter().any(|word| word == "const")
            });
            return if is_constant { Access::READ } else { Access::BOTH };
        };
        let source = match self.bindings[index] {
            Binding::Hidden(input, _) => BufferSource::Input(input),
            _ => BufferSource::Argument(index as u32),
        };
        let touches = |reach: &Reach| reach.is_unbounded || reach.sources.contains(&source);
        Access { reads: touches(&usage.read), writes: touches(&usage.written) }
    }
}
