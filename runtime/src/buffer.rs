//! Global memory.

use std::fmt;
use std::sync::Arc;

use vulclan_runner::{self as runner, HostMemory, Reclaim, Rect};

use crate::allocation::{Allocation, Storage};
use crate::engine::Engine;
use crate::queue::run_in_turn;
use crate::{Command, Device, Error, ErrorKind, Place, Result, host};

/// The size of the largest OpenCL type.
const MAX_PATTERN_BYTES: usize = 128;

#[derive(Clone)]
pub struct Buffer {
    pub(crate) allocation: Arc<Allocation>,
    /// Where in the allocation it starts.
    pub(crate) start: usize,
    size: usize,
}

impl Buffer {
    /// Its content is undefined.
    pub fn allocate(device: &Device, size: usize) -> Result<Buffer> {
        Buffer::on(&device.engine, size)
    }

    pub(crate) fn on(engine: &Arc<dyn Engine>, size: usize) -> Result<Buffer> {
        Ok(Buffer::of(engine, engine.allocate(size, 1)?, size))
    }

    pub(crate) fn of(engine: &Arc<dyn Engine>, storage: Storage, size: usize) -> Buffer {
        Buffer { allocation: Allocation::new(engine, storage), start: 0, size }
    }

    pub(crate) fn zeroed(device: &Device, size: usize) -> Result<Buffer> {
        let buffer = Buffer::allocate(device, size)?;
        buffer.run(Command::Fill { pattern: vec![0], to: Place::whole(&buffer) }).map(|()| buffer)
    }

    /// A buffer whose bytes are those of `host`, if kernels reach the host's memory as fast as any.
    pub fn over(device: &Device, host: &HostMemory) -> Option<Buffer> {
        // Such a buffer has no padding. Kernels overrun those of odd sizes, by rounding their launches up.
        let is_whole = host.size().is_multiple_of(runner::Buffer::ALIGNMENT as usize);
        let vulkan = device.engine.vulkan().filter(|vulkan| vulkan.is_unified() && is_whole)?;
        let storage = Storage::Buffer(runner::Buffer::import(vulkan, host)?);
        Some(Buffer::of(&device.engine, storage, host.size()))
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Has a checked device report a kernel that uses these bytes before something has written them.
    pub fn mark_unwritten(&self) {
        self.allocation.add_unwritten(self.start..self.start + self.size);
    }

    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.address()..self.address() + self.size as u64
    }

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
        if Arc::ptr_eq(&self.allocation, &target.allocation) && self.start.abs_diff(target.start) < self.size {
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

    fn run(&self, command: Command) -> Result<()> {
        run_in_turn(&self.allocation.engine, command).map(drop)
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        let mut data = room_for(self.size)?;
        self.read(0, &mut data).map(|()| data)
    }

    /// Part of the same memory.
    pub fn part(&self, offset: usize, size: usize) -> Result<Buffer> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            let problem = format!("{size} bytes at offset {offset} do not fit a buffer of {} bytes", self.size);
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        Ok(Buffer { allocation: self.allocation.clone(), start: self.start + offset, size })
    }

    pub(crate) fn whole(&self) -> Buffer {
        Buffer::all_of(&self.allocation).expect("a buffer's allocation is no texture")
    }

    pub(crate) fn all_of(allocation: &Arc<Allocation>) -> Option<Buffer> {
        let size = match &allocation.storage {
            Storage::Buffer(buffer) => buffer.size(),
            Storage::Interpreter(memory) => memory.size,
            Storage::Texture(_) => return None,
        };
        Some(Buffer { allocation: allocation.clone(), start: 0, size })
    }

    pub(crate) fn is_on(&self, device: &Device) -> bool {
        self.allocation.engine.id() == device.engine.id()
    }

    /// Where kernels find it.
    pub fn address(&self) -> u64 {
        let first = match &self.allocation.storage {
            Storage::Buffer(buffer) => buffer.address(),
            Storage::Interpreter(memory) => memory.address,
            Storage::Texture(_) => unreachable!("a buffer's allocation is no texture"),
        };
        first + self.start as u64
    }

    /// The host's view of its allocation and where it lies in that, if the host reads it as fast as its own memory.
    pub fn in_host(&self) -> Option<(HostMemory, Rect)> {
        let Storage::Buffer(buffer) = &self.allocation.storage else { return None };
        Some((HostMemory::of(buffer).filter(|_| buffer.is_cached())?, Rect::linear(self.start, self.size)))
    }
}

pub(crate) fn copy_of<T: bytemuck::NoUninit>(data: &[T]) -> Result<HostMemory> {
    let mut bytes = host::zeroed(size_of_val(data))?;
    bytes.copy_from_slice(bytemuck::cast_slice(data));
    Ok(HostMemory::sharing(bytes))
}

/// A vector for this many bytes, which must be a whole number of `T`.
pub(crate) fn room_for<T: bytemuck::Pod>(bytes: usize) -> Result<Vec<T>> {
    if bytes.checked_rem(size_of::<T>()) != Some(0) {
        let problem = format!("a buffer of {bytes} bytes is no whole number of {}", std::any::type_name::<T>());
        return Err(Error::new(ErrorKind::InvalidArgument, problem));
    }
    host::zeroed(bytes / size_of::<T>())
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Buffer").field("size", &self.size).finish_non_exhaustive()
    }
}
