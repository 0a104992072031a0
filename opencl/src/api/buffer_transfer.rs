//! Reading, writing, copying and filling buffers.

use vulclan_ir::usage::Access;
use vulclan_runtime::{Buffer, Pitches, Place, Rect};

use super::prelude::*;
use crate::core::{Memory, Queue};

pub(super) fn part_of(memory: &Memory, offset: usize, size: usize) -> Result<Buffer> {
    memory.buffer()?.part(offset, size).or(Err(CL_INVALID_VALUE))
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
    let whole = Rect::linear(0, size);
    let command = enqueue.context().transfer(Access::READ, (&part, whole), (host, whole));
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_READ_BUFFER, command)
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
    let whole = Rect::linear(0, size);
    let command = enqueue.context().transfer(Access::WRITE, (&part, whole), (host, whole));
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_WRITE_BUFFER, command)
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
    submit_copy(Enqueue::new(queue, count, waits, event)?, source, target, from, to, size)
}

pub(super) fn submit_copy(
    mut enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    from: usize,
    to: usize,
    size: usize,
) -> Result {
    let source = part_of(&*enqueue.memory(source)?, from, size)?;
    let target = part_of(&*enqueue.memory(target)?, to, size)?;
    let whole = Rect::linear(0, size);
    enqueue.submit(CL_COMMAND_COPY_BUFFER, copy_command(source, whole, target, whole)?)
}

fn copy_command(source: Buffer, from: Rect, target: Buffer, to: Rect) -> Result<Command> {
    // By address, since two objects may be parts of one buffer.
    let overlaps = from.moved(source.address() as usize).overlaps(to.moved(target.address() as usize));
    require(!overlaps, CL_MEM_COPY_OVERLAP)?;
    Ok(Command::Copy { from: Place::Buffer(source, from), to: Place::Buffer(target, to) })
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
    submit_fill(Enqueue::new(queue, count, waits, event)?, memory, pattern, pattern_size, offset, size)
}

pub(super) fn submit_fill(
    mut enqueue: Enqueue,
    memory: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result {
    let part = part_of(&*enqueue.memory(memory)?, offset, size)?;
    let pattern = read_pattern(pattern, pattern_size, offset, size)?;
    enqueue.submit(CL_COMMAND_FILL_BUFFER, Command::Fill { pattern, to: Place::whole(&part) })
}

/// A pitch of 0 stands for the least.
fn read_box(origin: Triple, size: Triple, row: usize, slice: usize) -> Option<Rect> {
    let size = size.get().filter(|size| !size.contains(&0))?;
    let row = if row == 0 { size[0] } else { row };
    let least = size[1].checked_mul(row)?;
    let slice = if slice == 0 { least } else { slice };
    Rect::at(origin.get()?, size, Pitches { row, slice })
        .filter(|_| row >= size[0] && slice >= least && slice.is_multiple_of(row))
}

fn box_in(memory: &Memory, origin: Triple, size: Triple, row: usize, slice: usize) -> Result<(Buffer, Rect)> {
    let buffer = memory.buffer()?;
    Ok((
        buffer.clone(),
        read_box(origin, size, row, slice).filter(|rect| rect.end() <= buffer.size()).ok_or(CL_INVALID_VALUE)?,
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
    let memory = enqueue.memory(memory)?;
    let (buffer, from) = box_in(&memory, origin, size, row, slice)?;
    let to = read_box(host_origin, size, host_row, host_slice).filter(|_| !host.is_null()).ok_or(CL_INVALID_VALUE)?;
    memory.require_host_access(true, false)?;
    let command = enqueue.context().transfer(Access::READ, (&buffer, from), (host, to));
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_READ_BUFFER_RECT, command)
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
    let memory = enqueue.memory(memory)?;
    let (buffer, to) = box_in(&memory, origin, size, row, slice)?;
    let from = read_box(host_origin, size, host_row, host_slice).filter(|_| !host.is_null()).ok_or(CL_INVALID_VALUE)?;
    memory.require_host_access(false, true)?;
    let command = enqueue.context().transfer(Access::WRITE, (&buffer, to), (host, from));
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_WRITE_BUFFER_RECT, command)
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
    submit_copy_rect(
        Enqueue::new(queue, count, waits, event)?,
        source,
        target,
        source_origin,
        target_origin,
        size,
        source_row,
        source_slice,
        target_row,
        target_slice,
    )
}

pub(super) fn submit_copy_rect(
    mut enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
) -> Result {
    let source = enqueue.memory(source)?;
    let target = enqueue.memory(target)?;
    let is_within_one = source.address() == target.address();
    let (source, from) = box_in(&source, source_origin, size, source_row, source_slice)?;
    let (target, to) = box_in(&target, target_origin, size, target_row, target_slice)?;
    require(
        !is_within_one || from.pitches.row == to.pitches.row || from.pitches.slice == to.pitches.slice,
        CL_INVALID_VALUE,
    )?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER_RECT, copy_command(source, from, target, to)?)
}
