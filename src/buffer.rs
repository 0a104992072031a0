//! Global memory.

use std::fmt;

use crate::Result;

/// Memory on one device. A clone is the same memory.
#[derive(Clone)]
pub struct Buffer(pub(crate) vulclan_runtime::Buffer);

impl Buffer {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// Copies `data` into the buffer, starting `offset` bytes in.
    pub fn write<T: bytemuck::NoUninit>(&self, offset: usize, data: &[T]) -> Result<()> {
        self.0.write(offset, data)
    }

    /// Fills `data` from the buffer, starting `offset` bytes in.
    pub fn read<T: bytemuck::Pod>(&self, offset: usize, data: &mut [T]) -> Result<()> {
        self.0.read(offset, data)
    }

    /// The whole buffer, which must be a whole number of `T`.
    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
