//! Global memory.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use vulclan_runner::CopyRange;

use crate::engine::Memory;
use crate::{Device, Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Buffer {
    pub(crate) memory: Arc<dyn Memory>,
    /// The [`crate::engine::Engine::id`] of its device.
    pub(crate) owner: usize,
    /// Where in the memory it starts.
    start: usize,
    size: usize,
}

impl Buffer {
    /// Its content is undefined.
    pub fn allocate(device: &Device, size: usize) -> Result<Buffer> {
        Ok(Buffer { memory: device.engine.allocate(size)?, owner: device.engine.id(), start: 0, size })
    }

    pub(crate) fn zeroed(device: &Device, size: usize) -> Result<Buffer> {
        const PIECE: usize = 16 << 20;
        let (buffer, zeros) = (Buffer::allocate(device, size)?, vec![0u8; size.min(PIECE)]);
        (0..size).step_by(PIECE).try_for_each(|offset| buffer.write(offset, &zeros[..PIECE.min(size - offset)]))?;
        Ok(buffer)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn write<T: bytemuck::NoUninit>(&self, offset: usize, data: &[T]) -> Result<()> {
        self.check_range(offset, size_of_val(data))?;
        self.memory.write(self.start + offset, bytemuck::cast_slice(data))
    }

    pub fn read<T: bytemuck::Pod>(&self, offset: usize, data: &mut [T]) -> Result<()> {
        self.check_range(offset, size_of_val(data))?;
        if size_of_val(data) == 0 {
            Ok(())
        } else {
            self.memory.read(self.start + offset, bytemuck::cast_slice_mut(data))
        }
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        if self.size.checked_rem(size_of::<T>()) != Some(0) {
            let problem =
                format!("a buffer of {} bytes is no whole number of {}", self.size, std::any::type_name::<T>());
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        let mut data = crate::host::zeroed(self.size / size_of::<T>())?;
        self.read(0, &mut data).map(|()| data)
    }

    /// Part of the same memory.
    pub fn part(&self, offset: usize, size: usize) -> Result<Buffer> {
        self.check_range(offset, size).map(|()| Buffer { start: self.start + offset, size, ..self.clone() })
    }

    pub(crate) fn whole(&self) -> Buffer {
        Buffer { start: 0, size: self.memory.size(), ..self.clone() }
    }

    /// Where kernels find it.
    pub fn address(&self) -> u64 {
        self.memory.address() + self.start as u64
    }

    /// Where the host finds it, if it can reach the device's memory.
    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.memory.host_pointer()?.as_ptr().wrapping_add(self.start))
    }

    /// Copies on the device, whose buffer `target` is too. What is read must not overlap what is written.
    pub fn copy_to(&self, target: &Buffer, ranges: &[CopyRange]) -> Result<()> {
        let in_memory = |&CopyRange { from, to, size }: &CopyRange| {
            self.check_range(from as usize, size as usize).and(target.check_range(to as usize, size as usize))?;
            Ok(CopyRange { from: from + self.start as u64, to: to + target.start as u64, size })
        };
        let ranges = ranges.iter().filter(|range| range.size > 0).map(in_memory).collect::<Result<Vec<_>>>()?;
        if ranges.is_empty() { Ok(()) } else { self.memory.copy_to(&*target.memory, &ranges) }
    }

    fn check_range(&self, offset: usize, size: usize) -> Result<()> {
        if offset.checked_add(size).is_some_and(|end| end <= self.size) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::InvalidArgument,
            format!("{size} bytes at offset {offset} do not fit a buffer of {} bytes", self.size),
        ))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Buffer").field("size", &self.size).finish_non_exhaustive()
    }
}
