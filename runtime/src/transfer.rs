//! Reads, writes, copies and fills buffers and images: either at once, or as a command for a queue.

use std::sync::Arc;

use vulclan_runner::{HostMemory, Reclaim};

use crate::image::invalid;
use crate::queue::run_in_turn;
use crate::{Buffer, Command, Error, ErrorKind, Image, Place, Result, host};

/// The size of the largest OpenCL type.
const MAX_PATTERN_BYTES: usize = 128;

impl Buffer {
    pub fn write<T: bytemuck::NoUninit>(&self, offset: usize, data: &[T]) -> Result<()> {
        let to = Place::whole(&self.part(offset, size_of_val(data))?);
        HostMemory::lend(bytemuck::cast_slice(data), |data| self.run(Command::Copy { from: Place::all_of(data), to }))
    }

    pub fn read<T: bytemuck::Pod>(&self, offset: usize, data: &mut [T]) -> Result<()> {
        let from = Place::whole(&self.part(offset, size_of_val(data))?);
        if size_of_val(data) == 0 {
            return Ok(());
        }
        HostMemory::lend_mut(bytemuck::cast_slice_mut(data), |data| {
            self.run(Command::Copy { from, to: Place::all_of(data) })
        })
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        let mut data = room_for(self.size())?;
        self.read(0, &mut data).map(|()| data)
    }

    /// The command that writes a copy of `data`.
    pub fn writing<T: bytemuck::NoUninit>(&self, offset: usize, data: &[T]) -> Result<Command> {
        let to = Place::whole(&self.part(offset, size_of_val(data))?);
        Ok(Command::Copy { from: Place::all_of(copy_of(data)?), to })
    }

    /// The command that reads `count` values, and what gives them once it has run.
    pub fn reading<T: bytemuck::Pod>(&self, offset: usize, count: usize) -> Result<(Command, Reclaim<T>)> {
        let from = Place::whole(&self.part(offset, count.saturating_mul(size_of::<T>()))?);
        let (memory, values) = HostMemory::owning(host::zeroed(count)?);
        Ok((Command::Copy { from, to: Place::all_of(memory) }, values))
    }

    /// The command that copies all of it to a buffer of the same size.
    pub fn copying(&self, target: &Buffer) -> Result<Command> {
        if Arc::ptr_eq(&self.allocation, &target.allocation) && self.start.abs_diff(target.start) < self.size() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the ranges of a copy overlap"));
        }
        Ok(Command::Copy { from: Place::whole(self), to: Place::whole(target) })
    }

    /// The command that writes `count` copies of a pattern.
    pub fn filling(&self, offset: usize, count: usize, pattern: &[u8]) -> Result<Command> {
        let size = pattern.len();
        if !size.is_power_of_two() || size > MAX_PATTERN_BYTES || !offset.is_multiple_of(size) {
            let rule = format!("a power of two up to {MAX_PATTERN_BYTES} that divides the offset {offset}");
            return Err(Error::new(ErrorKind::InvalidArgument, format!("a fill's value has {size} bytes, not {rule}")));
        }
        Ok(Command::Fill {
            pattern: pattern.to_vec(),
            to: Place::whole(&self.part(offset, count.saturating_mul(size))?),
        })
    }

    pub(crate) fn run(&self, command: Command) -> Result<()> {
        run_in_turn(&self.allocation.engine, command).map(drop)
    }
}

impl Image {
    pub fn write<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<()> {
        HostMemory::lend(bytemuck::cast_slice(pixels), |pixels| self.run(self.writing(pixels)?))
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        let (command, pixels) = self.reading()?;
        self.run(command).map(|()| pixels.take())
    }

    /// The command that replaces every pixel with a copy of these.
    pub fn writing_copy<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<Command> {
        self.writing(copy_of(pixels)?)
    }

    fn writing(&self, pixels: HostMemory) -> Result<Command> {
        let size = self.layout.bytes_of(self.layout.whole());
        if pixels.size() != size {
            return invalid(format!("the pixels take {size} bytes, not {}", pixels.size()));
        }
        Ok(Command::Copy { from: Place::packed_like(pixels, &self.whole()), to: self.whole() })
    }

    /// The command that reads every pixel, and what gives them once it has run.
    pub fn reading<T: bytemuck::Pod>(&self) -> Result<(Command, Reclaim<T>)> {
        let (memory, pixels) = HostMemory::owning(room_for(self.layout.bytes_of(self.layout.whole()))?);
        Ok((Command::Copy { from: self.whole(), to: Place::packed_like(memory, &self.whole()) }, pixels))
    }

    fn run(&self, command: Command) -> Result<()> {
        run_in_turn(&self.allocation.engine, command).map(drop)
    }
}

fn copy_of<T: bytemuck::NoUninit>(data: &[T]) -> Result<HostMemory> {
    let mut bytes = host::zeroed(size_of_val(data))?;
    bytes.copy_from_slice(bytemuck::cast_slice(data));
    Ok(HostMemory::sharing(bytes))
}

/// A vector for this many bytes, which must be a whole number of `T`.
fn room_for<T: bytemuck::Pod>(bytes: usize) -> Result<Vec<T>> {
    if bytes.checked_rem(size_of::<T>()) != Some(0) {
        let problem = format!("a buffer of {bytes} bytes is no whole number of {}", std::any::type_name::<T>());
        return Err(Error::new(ErrorKind::InvalidArgument, problem));
    }
    host::zeroed(bytes / size_of::<T>())
}
