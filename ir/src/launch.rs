//! One launch of a kernel as plain data, and the block and the constants that follow from it. The runner and the
//! interpreter both read a launch through this, so they cannot disagree on the interface.

use crate::interface::{Input, KernelInterface, spec};

/// The work-items of a launch. Unused dimensions have size 1, and each local size divides its global size.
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
        std::array::from_fn(|dim| self.global[dim] / u64::from(self.local[dim]))
    }

    pub fn group_size(&self) -> u32 {
        self.local.iter().product()
    }
}

/// What one argument is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// A scalar, a vector or a struct.
    Bytes(Vec<u8>),
    /// The address of a buffer, or 0.
    Address(u64),
    /// This many bytes of local memory.
    Local(u64),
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

    pub fn spec_constants(&self) -> [u32; spec::COUNT as usize] {
        let ([x, y, z], local_words) = (self.range.local, self.local_layout().1.div_ceil(4).max(1));
        [self.range.group_size(), x, y, z, local_words as u32]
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
            Input::WorkDim => range.dimensions.into(),
            Input::Zero => 0,
            Input::Status => dispatch.status,
            Input::Scratch => dispatch.scratch,
            Input::Data => dispatch.data,
            Input::Block => dispatch.block,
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
                Binding::Address(address) => put(argument.offset, &address.to_le_bytes()),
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
}
