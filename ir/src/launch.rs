//! One launch of a kernel as plain data, and the block and the constants that follow from it. The runner and the
//! interpreter both read a launch through this, so they cannot disagree on the interface.

use crate::assumptions::{Assumptions, Extent, Formats};
use crate::image::{ImageKind, ImageLayout};
use crate::interface::{ArgumentKind, BufferSource, Input, KernelInterface, spec};
use crate::usage::{Access, Reach};

/// The work-items of a launch. Unused dimensions have size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: [u32; 3],
    pub offset: [u64; 3],
}

impl NdRange {
    pub fn linear(global: u64, local: u32) -> NdRange {
        NdRange { dimensions: 1, global: [global, 1, 1], local: [local, 1, 1], offset: [0; 3] }
    }

    pub fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|dim| self.global[dim].div_ceil(self.local[dim].into()))
    }

    /// The size of one group, which is less than `local` at an edge that `local` does not divide.
    pub fn shape_of(&self, group: [u64; 3]) -> [u32; 3] {
        let left = |dim: usize| self.global[dim] - group[dim] * u64::from(self.local[dim]);
        std::array::from_fn(|dim| left(dim).min(self.local[dim].into()) as u32)
    }

    /// The first group and the counts of each box of groups that have one shape.
    pub fn regions(&self) -> impl Iterator<Item = ([u64; 3], [u64; 3])> {
        let full: [u64; 3] = std::array::from_fn(|dim| self.global[dim] / u64::from(self.local[dim]));
        let edge: [u64; 3] =
            std::array::from_fn(|dim| u64::from(full[dim] * u64::from(self.local[dim]) < self.global[dim]));
        let is_at_edge = |edges: u32, dim: usize| edges >> dim & 1 == 1;
        let count = move |edges, dim| if is_at_edge(edges, dim) { edge[dim] } else { full[dim] };
        let first = move |edges, dim| if is_at_edge(edges, dim) { full[dim] } else { 0 };
        let has_groups = move |&edges: &u32| (0..3).all(|dim| count(edges, dim) > 0);
        let region = move |edges| ([0, 1, 2].map(|dim| first(edges, dim)), [0, 1, 2].map(|dim| count(edges, dim)));
        (0..8).filter(has_groups).map(region)
    }

    pub fn group_size(&self) -> u32 {
        self.local.iter().product()
    }
}

/// What one argument is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// A scalar, a vector, a struct or a sampler.
    Bytes(Vec<u8>),
    /// The address of a buffer, or 0.
    Address(u64),
    /// This many bytes of local memory.
    Local(u64),
    /// An image, with the address at which the interpreter finds its pixels.
    Image(u64, ImageLayout),
    /// The address or the size of a buffer, which the caller provides as a hidden input. These come after the arguments.
    Hidden(Input, u64),
}

/// What differs between the dispatches of one launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    pub first_group: [u64; 3],
    pub status: u64,
    pub scratch: u64,
    pub data: u64,
    pub block: u64,
}

/// A launch whose bindings are known to fit the interface.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub interface: &'a KernelInterface,
    pub range: NdRange,
    pub bindings: &'a [Binding],
}

impl Launch<'_> {
    /// Where each binding's part of local memory starts, and then the size of the whole.
    pub fn local_layout(&self) -> (Vec<u64>, u64) {
        let mut end = u64::from(self.interface.local_memory_size);
        let place = |binding: &Binding| match *binding {
            Binding::Local(size) => {
                // No element is aligned more strictly than its size, and no type more than `long16`.
                let align = 1 << size.clamp(4, 128).ilog2();
                let start = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                end = start.saturating_add(size);
                start
            }
            _ => 0,
        };
        let starts = self.bindings.iter().map(place).collect();
        (starts, end)
    }

    pub fn spec_constants(&self, dispatch: &Dispatch) -> [u32; spec::COUNT as usize] {
        let [x, y, z] = self.range.shape_of(dispatch.first_group);
        let local_words = self.local_layout().1.div_ceil(4).max(1);
        [x * y * z, x, y, z, local_words as u32]
    }

    pub fn input(&self, input: Input, dispatch: &Dispatch) -> u64 {
        let range = &self.range;
        match input {
            Input::GlobalBase(dim) => {
                let dim = usize::from(dim);
                range.offset[dim] + dispatch.first_group[dim] * u64::from(range.local[dim])
            }
            Input::GroupBase(dim) => dispatch.first_group[usize::from(dim)],
            Input::GlobalSize(dim) => range.global[usize::from(dim)],
            Input::GroupCount(dim) => range.groups()[usize::from(dim)],
            Input::GlobalOffset(dim) => range.offset[usize::from(dim)],
            Input::EnqueuedLocalSize(dim) => range.local[usize::from(dim)].into(),
            Input::Variables | Input::Printf | Input::BufferSize(_) => {
                let provided = |binding: &Binding| match *binding {
                    Binding::Hidden(bound, address) if bound == input => Some(address),
                    _ => None,
                };
                self.bindings.iter().find_map(provided).unwrap_or(0)
            }
            Input::WorkDim => range.dimensions.into(),
            Input::Zero => 0,
            Input::Status => dispatch.status,
            Input::Scratch => dispatch.scratch,
            Input::Data => dispatch.data,
            Input::Block => dispatch.block,
        }
    }

    pub fn address(&self, source: BufferSource, dispatch: &Dispatch) -> u64 {
        match source {
            BufferSource::Input(input) => self.input(input, dispatch),
            BufferSource::Argument(index) => match self.bindings.get(index as usize) {
                Some(&Binding::Address(address)) => address,
                _ => 0,
            },
        }
    }

    /// The arguments and the hidden inputs, in whole slots of eight bytes.
    pub fn block(&self, dispatch: &Dispatch) -> Vec<u8> {
        let mut block = vec![0; self.interface.block_size.next_multiple_of(8) as usize];
        let mut put = |offset: u32, bytes: &[u8]| block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        for ((argument, binding), local_start) in
            self.interface.arguments.iter().zip(self.bindings).zip(self.local_layout().0)
        {
            match binding {
                Binding::Bytes(bytes) => put(argument.offset, bytes),
                Binding::Address(address) | Binding::Hidden(_, address) => put(argument.offset, &address.to_le_bytes()),
                Binding::Image(_, layout) => put(argument.offset, &layout.argument()),
                Binding::Local(_) => put(argument.offset, &local_start.to_le_bytes()),
            }
        }
        for placed in &self.interface.inputs {
            put(placed.offset, &self.input(placed.input, dispatch).to_le_bytes());
        }
        block
    }

    pub fn push_constants(&self, dispatch: &Dispatch) -> Vec<u8> {
        let mut bytes = self.block(dispatch);
        if let Some(offset) = self.interface.spill_offset {
            bytes.truncate(offset as usize);
            bytes.extend(dispatch.block.to_le_bytes());
        }
        bytes.truncate(self.interface.push_constant_size as usize);
        bytes
    }

    /// Whether the kernel reads the block from memory.
    pub fn needs_block_buffer(&self) -> bool {
        self.interface.spill_offset.is_some() || self.interface.has_input(Input::Block)
    }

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

    pub fn images_2d(&self) -> impl Iterator<Item = &ImageLayout> {
        self.bindings.iter().filter_map(|binding| match binding {
            Binding::Image(_, layout) if layout.kind == ImageKind::Image2d => Some(layout),
            _ => None,
        })
    }

    fn read_write_formats(&self) -> Formats {
        let arguments = self.interface.arguments.iter().zip(self.bindings);
        Formats::new(arguments.filter_map(|(argument, binding)| match binding {
            Binding::Image(_, layout) if argument.image?.is_read_write => Some(layout.format.on_device()),
            _ => None,
        }))
    }
}

impl Assumptions {
    /// All that hold for a launch.
    pub fn of(launch: &Launch, extents: impl Iterator<Item = Extent> + Clone) -> Assumptions {
        let range = &launch.range;
        let is_aligned = |binding: &Binding| match binding {
            Binding::Address(address) => address.is_multiple_of(Self::BUFFER_ALIGN.into()),
            _ => true,
        };
        let is_srgb = |binding: &Binding| matches!(binding, Binding::Image(_, layout) if layout.format.order.is_srgb());
        let overlaps_another = |one: Extent| {
            let overlaps = |other: &Extent| one.reach.start < other.reach.end && other.reach.start < one.reach.end;
            extents.clone().any(|other| other.argument != one.argument && overlaps(&other))
        };
        let mut written = extents.clone().filter(|extent| launch.access(Some(extent.argument)).writes);
        let in_buffers = (0..u64::BITS).zip(launch.images_2d()).filter(|(_, layout)| layout.is_in_buffer());
        Assumptions {
            read_write_formats: Some(launch.read_write_formats()),
            images_in_buffers: in_buffers.map(|(position, _)| 1 << position).sum(),
            linear_images: !launch.bindings.iter().any(is_srgb),
            small_ids: (0..3).all(|dim| range.offset[dim].saturating_add(range.global[dim]) < 1 << 31),
            zero_offset: range.offset == [0; 3],
            aligned_buffers: launch.bindings.iter().all(is_aligned),
            small_buffers: extents.clone().all(|extent| extent.allocation_bytes <= Self::SMALL_BUFFER_BYTES),
            distinct_buffers: !written.any(overlaps_another),
        }
    }
}
