//! A launch that has been checked against its kernel and its device, and can run later.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use vulclan_interp::Restriction;
use vulclan_ir::Assumptions;
use vulclan_ir::assumptions::Extent;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_ir::usage::Access;

use super::Place;
use crate::allocation::Allocation;
use crate::compiled::Compiled;
use crate::{Buffer, Image};

#[derive(Clone)]
pub struct Job {
    pub(crate) kernel: Arc<dyn Compiled>,
    pub(crate) range: NdRange,
    pub(crate) bindings: Vec<Binding>,
    /// The memory that the launch may touch. Each object comes with the index of the binding that points into it, if
    /// any does.
    pub(crate) objects: Vec<(Option<usize>, Object)>,
    pub(crate) timeout: Option<Duration>,
    /// How the interpreter stands in for the device.
    pub(crate) interpreter: vulclan_interp::Options,
    /// Its place among the launches of a program that is checked, from 1, or 0 if nothing counts them.
    pub number: u64,
    /// Address ranges that the launch may use only in certain ways. A check reports any other use.
    pub restrictions: Vec<(Range<u64>, Restriction)>,
}

/// Memory that a launch may touch.
#[derive(Clone)]
pub(crate) enum Object {
    Buffer {
        /// What the interpreter is given, which is the same for arguments that overlap.
        whole: Buffer,
        /// What OpenCL lets the kernel touch of that.
        reach: Buffer,
    },
    Texture {
        /// Where the interpreter is to find the pixels.
        address: u64,
        image: Image,
    },
}

impl Object {
    pub fn reaching(reach: Buffer) -> Object {
        Object::Buffer { whole: reach.whole(), reach }
    }

    /// An address for an argument's texture that is far from any buffer, and from the textures of other arguments.
    pub fn texture_address(argument: usize) -> u64 {
        (1 << 59) + ((argument as u64) << 40)
    }

    pub fn address(&self) -> u64 {
        match self {
            Object::Buffer { whole, .. } => whole.address(),
            Object::Texture { address, .. } => *address,
        }
    }

    pub fn allocation(&self) -> &Arc<Allocation> {
        match self {
            Object::Buffer { whole, .. } => &whole.allocation,
            Object::Texture { image, .. } => &image.allocation,
        }
    }

    pub fn whole(&self) -> Place {
        match self {
            Object::Buffer { whole, .. } => Place::whole(whole),
            Object::Texture { image, .. } => image.whole(),
        }
    }

    pub fn reach(&self) -> Place {
        if let Object::Buffer { reach, .. } = self { Place::whole(reach) } else { self.whole() }
    }
}

impl Job {
    pub(crate) fn described(&self) -> Launch<'_> {
        Launch { interface: self.kernel.interface(), range: self.range, bindings: &self.bindings }
    }

    pub fn kernel_name(&self) -> &str {
        &self.kernel.interface().name
    }

    pub fn is_checked(&self) -> bool {
        self.kernel.unchecked().is_some()
    }

    /// Makes a checked device run this launch without a check.
    pub fn skip_check(&mut self) {
        self.kernel = self.kernel.unchecked().unwrap_or(&self.kernel).clone();
    }

    pub fn follows_stored_pointers(&self) -> bool {
        self.kernel.interface().access_by_stored_pointers() != Access::NONE
    }

    /// Adds buffers that the kernel may find pointers to, besides its arguments.
    pub fn reach<'a>(&mut self, buffers: impl IntoIterator<Item = &'a Buffer>) {
        self.objects.extend(buffers.into_iter().map(|buffer| (None, Object::reaching(buffer.whole()))));
    }

    /// The assumptions that hold for this launch of a kernel with that interface.
    pub(crate) fn facts(&self, interface: &KernelInterface) -> Assumptions {
        let extents = self.objects.iter().filter_map(|(binding, object)| {
            let Object::Buffer { whole, reach } = object else { return None };
            let allocation = whole.address()..=whole.address() + whole.size() as u64;
            let is_stray =
                matches!(self.bindings[(*binding)?], Binding::Address(address) if !allocation.contains(&address));
            Some(Extent {
                argument: (*binding)?,
                reach: reach.addresses(),
                allocation_bytes: if is_stray { u64::MAX } else { whole.size() as u64 },
            })
        });
        Assumptions::of(&Launch { interface, ..self.described() }, extents)
    }

    pub(crate) fn add_hidden(&mut self, input: Input, buffer: &Buffer) {
        let object = Object::Buffer { whole: buffer.clone(), reach: buffer.clone() };
        self.objects.push((Some(self.bindings.len()), object));
        self.bindings.push(Binding::Hidden(input, buffer.address()));
    }

    /// Each object once, with its first binding.
    pub(crate) fn distinct_objects(&self) -> impl Iterator<Item = &(Option<usize>, Object)> {
        let mut seen = std::collections::HashSet::new();
        self.objects.iter().filter(move |(_, object)| seen.insert(object.address()))
    }
}
