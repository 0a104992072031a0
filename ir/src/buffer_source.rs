//! The hidden inputs of a kernel, and the buffers that they and its arguments point to. [`crate::interface`] exports
//! these types, and they are part of the interface description's JSON.

use serde::{Deserialize, Serialize};

/// A 64-bit value that the kernel needs besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", content = "dimension", rename_all = "snake_case")]
pub enum Input {
    /// The global ID of the dispatch's first work-item.
    GlobalBase(u8),
    /// The group ID of the dispatch's first work-group.
    GroupBase(u8),
    GlobalSize(u8),
    GroupCount(u8),
    GlobalOffset(u8),
    EnqueuedLocalSize(u8),
    WorkDim,
    /// Zero, which the driver cannot know when it compiles.
    Zero,
    /// The address of a zeroed word. The kernel sets a [`crate::interface::status`] bit if its results are wrong.
    Status,
    /// The address of scratch for every work-item of the dispatch.
    Scratch,
    /// The address of the module data.
    Data,
    /// The address of a copy of the block itself.
    Block,
    /// The address of the program's variables.
    Variables,
    /// The address of the buffer of [`crate::printf`].
    Printf,
    /// The bytes of the buffer that the argument with this index is given. They are fewer than 2^32.
    BufferSize(u8),
}

impl Input {
    /// In the order of their numbers in IR files.
    pub(crate) fn all() -> impl Iterator<Item = Input> {
        use Input::*;
        let per_dimension = [GlobalBase, GroupBase, GlobalSize, GroupCount, GlobalOffset, EnqueuedLocalSize];
        per_dimension
            .into_iter()
            .flat_map(|kind| (0..3).map(kind))
            .chain([WorkDim, Zero, Status, Scratch, Data, Block, Variables, Printf])
            .chain((0..=u8::MAX).map(BufferSize))
    }

    pub fn is_address(self) -> bool {
        matches!(self, Input::Status | Input::Scratch | Input::Data | Input::Block | Input::Variables | Input::Printf)
    }
}

/// What holds an address in a bound buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferSource {
    Argument(u32),
    Input(Input),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoundBuffer {
    #[serde(flatten)]
    pub source: BufferSource,
    pub is_written: bool,
}

impl BoundBuffer {
    /// Offsets are computed as signed words, and may pass the end by a little on the way.
    pub const MAX_BYTES: u64 = (1 << 31) - Self::MARGIN;
    pub const MARGIN: u64 = 1 << 20;
}
