//! Reading, writing, copying and filling buffers.

use vulclan_runtime::Buffer;

use super::prelude::*;
use crate::core::transfer::{self, Layout, Pitches};
use crate::core::{Memory, Queue, Work};

type Triple = In<[usize; 3]>;

pub(super) fn part_of(memory: &Memory, offset: usize, size: usize) -> Result<Buffer> {
    memory.buffer()?.part(offset, size).or(Err(CL_INVALID_VALUE))
}

pub(super) fn read_work(buffer: Buffer, host: HostPointer) -> Work {
    // A buffer over shared virtual memory is its own host memory.
    if is_at(&buffer, &host) {
        return Work::Nothing;
    }
    Work::transfer(move || host.write(buffer.size(), |bytes| buffer.read(0, bytes)))
}

pub(super) fn write_work(buffer: Buffer, host: HostPointer) -> Work {
    if is_at(&buffer, &host) {
        return Work::Nothing;
    }
    Work::transfer(move || host.read(buffer.size(), |bytes| buffer.write(0, bytes)))
}

fn is_at(buffer: &Buffer, host: &HostPointer) -> bool {
    buffer.host_pointer().is_some_and(|own| own.addr().get() == host.address().0)
}

pub fn read(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let part = part_of(&memory, offset, size)?;
    require(!host.is_null(), CL_INVALID_VALUE).and(memory.require_host_access(true, false))?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_READ_BUFFER, read_work(part, host))
}

pub fn write(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let part = part_of(&memory, offset, size)?;
    require(!host.is_null(), CL_INVALID_VALUE).and(memory.require_host_access(false, true))?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_WRITE_BUFFER, write_work(part, host))
}

pub fn copy(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    from: usize,
    to: usize,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let (source, target) =
        (part_of(&*enqueue.memory(source)?, from, size)?, part_of(&*enqueue.memory(target)?, to, size)?);
    let whole = Layout::packed([size, 1, 1]);
    enqueue.submit(
        CL_COMMAND_COPY_BUFFER,
        if size == 0 { Work::Nothing } else { copy_work(source, whole, target, whole)? },
    )
}

fn copy_work(source: Buffer, from: Layout, target: Buffer, to: Layout) -> Result<Work> {
    // By address, since two objects may be parts of one buffer.
    let placed = |layout: Layout, buffer: &Buffer| Layout { start: layout.start + buffer.address() as usize, ..layout };
    require(!placed(from, &source).overlaps(placed(to, &target)), CL_MEM_COPY_OVERLAP)?;
    Ok(Work::transfer(move || transfer::copy(&source, from, &target, to)))
}

/// The pattern of a fill that starts at `offset`.
pub(super) fn read_pattern(pattern: In<u8>, pattern_size: usize, offset: usize, size: usize) -> Result<Vec<u8>> {
    require(
        pattern_size.is_power_of_two() && pattern_size <= 128 && (offset | size).is_multiple_of(pattern_size),
        CL_INVALID_VALUE,
    )?;
    pattern.list(pattern_size).ok_or(CL_INVALID_VALUE)
}

pub fn fill(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let part = part_of(&*enqueue.memory(memory)?, offset, size)?;
    let pattern = read_pattern(pattern, pattern_size, offset, size)?;
    enqueue.submit(CL_COMMAND_FILL_BUFFER, Work::transfer(move || transfer::fill(&part, &pattern)))
}

/// A pitch of 0 stands for the least.
fn read_box(origin: Triple, size: Triple, row: usize, slice: usize) -> Option<Layout> {
    let size = size.get().filter(|size| !size.contains(&0))?;
    let row = if row == 0 { size[0] } else { row };
    let least = size[1].checked_mul(row)?;
    let slice = if slice == 0 { least } else { slice };
    Layout::at(origin.get()?, size, Pitches { row, slice })
        .filter(|_| row >= size[0] && slice >= least && slice.is_multiple_of(row))
}

fn box_in(memory: &Memory, origin: Triple, size: Triple, row: usize, slice: usize) -> Result<(Buffer, Layout)> {
    let buffer = memory.buffer()?;
    Ok((
        buffer.clone(),
        read_box(origin, size, row, slice).filter(|layout| layout.end() <= buffer.size()).ok_or(CL_INVALID_VALUE)?,
    ))
}

pub fn read_rect(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    origin: Triple,
    host_origin: Triple,
    size: Triple,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let (memory, device) = (enqueue.memory(memory)?, enqueue.device());
    let (buffer, from) = box_in(&memory, origin, size, row, slice)?;
    let to = read_box(host_origin, size, host_row, host_slice).filter(|_| !host.is_null()).ok_or(CL_INVALID_VALUE)?;
    memory.require_host_access(true, false)?;
    let work = Work::transfer(move || transfer::to_host(&transfer::packed(&device, &buffer, from)?, &host, to));
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_READ_BUFFER_RECT, work)
}

pub fn write_rect(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    origin: Triple,
    host_origin: Triple,
    size: Triple,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let (memory, device) = (enqueue.memory(memory)?, enqueue.device());
    let (buffer, to) = box_in(&memory, origin, size, row, slice)?;
    let from = read_box(host_origin, size, host_row, host_slice).filter(|_| !host.is_null()).ok_or(CL_INVALID_VALUE)?;
    memory.require_host_access(false, true)?;
    let work = Work::transfer(move || {
        transfer::copy(&transfer::from_host(&device, &host, from)?, Layout::packed(to.size), &buffer, to)
    });
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_WRITE_BUFFER_RECT, work)
}

pub fn copy_rect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let (source, target) = (enqueue.memory(source)?, enqueue.memory(target)?);
    let is_within_one = source.address() == target.address();
    let (source, from) = box_in(&source, source_origin, size, source_row, source_slice)?;
    let (target, to) = box_in(&target, target_origin, size, target_row, target_slice)?;
    require(
        !is_within_one || from.pitches.row == to.pitches.row || from.pitches.slice == to.pitches.slice,
        CL_INVALID_VALUE,
    )?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER_RECT, copy_work(source, from, target, to)?)
}
