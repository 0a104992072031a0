//! Copies of boxes of bytes between buffers and the host, and fills.

use vulclan_runtime::{Buffer, CopyRange, Device, Result};

use crate::abi::host_memory::HostPointer;

/// A fill writes this much from the host, and doubles it on the device.
const SEED_BYTES: usize = 64 << 10;

/// The bytes from one row, and from one slice, to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

/// A box of bytes in some memory.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub start: usize,
    /// The bytes of a row, the rows and the slices. None is 0.
    pub size: [usize; 3],
    pub pitches: Pitches,
}

impl Layout {
    pub fn packed(size: [usize; 3]) -> Layout {
        Layout { start: 0, size, pitches: Pitches { row: size[0], slice: size[0] * size[1] } }
    }

    /// Gives nothing if the box would end past the end of any memory.
    pub fn at(origin: [usize; 3], size: [usize; 3], pitches: Pitches) -> Option<Layout> {
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(pitches.row)?)?.checked_add(z.checked_mul(pitches.slice)?)
        };
        let start = offset(origin)?;
        start.checked_add(offset([size[0], size[1] - 1, size[2] - 1])?).map(|_| Layout { start, size, pitches })
    }

    pub fn end(&self) -> usize {
        self.start + (self.size[2] - 1) * self.pitches.slice + (self.size[1] - 1) * self.pitches.row + self.size[0]
    }

    fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    fn has_gaps(&self) -> bool {
        self.end() - self.start != self.bytes()
    }

    /// Where each row starts, in rising order.
    fn rows(self) -> impl Iterator<Item = usize> {
        let Pitches { row, slice } = self.pitches;
        (0..self.size[2]).flat_map(move |z| (0..self.size[1]).map(move |y| self.start + z * slice + y * row))
    }

    /// Both are in one memory, and have one size.
    pub fn overlaps(self, other: Layout) -> bool {
        let mut others = other.rows().peekable();
        self.rows().any(|row| {
            while others.next_if(|other| other + self.size[0] <= row).is_some() {}
            others.peek().is_some_and(|&other| other < row + self.size[0])
        })
    }
}

pub fn copy(source: &Buffer, from: Layout, target: &Buffer, to: Layout) -> Result<()> {
    let range = |from: usize, to: usize, size: usize| CopyRange { from: from as u64, to: to as u64, size: size as u64 };
    if !from.has_gaps() && !to.has_gaps() {
        return source.copy_to(target, &[range(from.start, to.start, from.bytes())]);
    }
    let rows: Vec<_> = from.rows().zip(to.rows()).map(|(row, place)| range(row, place, from.size[0])).collect();
    source.copy_to(target, &rows)
}

/// The box as a buffer of its own with no gaps.
pub fn packed(device: &Device, source: &Buffer, from: Layout) -> Result<Buffer> {
    let packed = Buffer::allocate(device, from.bytes())?;
    copy(source, from, &packed, Layout::packed(from.size)).map(|()| packed)
}

/// `packed` holds the box with no gaps.
pub fn to_host(packed: &Buffer, host: &HostPointer, to: Layout) -> Result<()> {
    if !to.has_gaps() {
        return host.add(to.start).write(to.bytes(), |bytes| packed.read(0, bytes));
    }
    let bytes = packed.to_vec::<u8>()?;
    for (row, place) in bytes.chunks(to.size[0]).zip(to.rows()) {
        host.add(place).write(row.len(), |bytes| bytes.copy_from_slice(row));
    }
    Ok(())
}

/// A new buffer that holds the box with no gaps.
pub fn from_host(device: &Device, host: &HostPointer, from: Layout) -> Result<Buffer> {
    if !from.has_gaps() {
        return host.add(from.start).read(from.bytes(), |bytes| device.buffer_from(bytes));
    }
    let mut bytes = Vec::with_capacity(from.bytes());
    from.rows().for_each(|place| host.add(place).read(from.size[0], |row| bytes.extend_from_slice(row)));
    device.buffer_from(&bytes)
}

/// The buffer's size is a multiple of the pattern's, which is a power of two.
pub fn fill(buffer: &Buffer, pattern: &[u8]) -> Result<()> {
    let (size, mut done) = (buffer.size() as u64, buffer.size().min(SEED_BYTES) as u64);
    buffer.write(0, &pattern.repeat(done as usize / pattern.len()))?;
    while done < size {
        buffer.copy_to(buffer, &[CopyRange { from: 0, to: done, size: done.min(size - done) }])?;
        done *= 2;
    }
    Ok(())
}
