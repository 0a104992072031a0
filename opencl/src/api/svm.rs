//! Coarse-grained shared virtual memory. Where the host has a mirror of it, mapping and unmapping copy. Where the host
//! has the buffer itself, they only wait.

use vulclan_runtime::{Place, Rect};

use super::buffer_transfer::read_pattern;
use super::map::{View, end_mapping, read_flags, start_mapping, take_mapping};
use super::memory::require_migration_flags;
use super::prelude::*;
use crate::abi::callback::FreeCallback;
use crate::core::{AllocationKind, Context, Queue, lock};

pub fn allocate(context: Handle<Context>, flags: u64, size: usize, alignment: u32) -> Created {
    let context = context.get()?;
    require(context.has_svm(), CL_INVALID_OPERATION)?;
    require(matches!(flags, 0 | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY), CL_INVALID_VALUE)?;
    require((1..=context.device.max_allocation()).contains(&(size as u64)), CL_INVALID_VALUE)?;
    require(alignment == 0 || alignment.is_power_of_two(), CL_INVALID_VALUE)?;
    context.allocate(AllocationKind::Svm, flags, size, alignment).map(Address::to_c)
}

pub fn free(context: Handle<Context>, pointer: Address) -> Result {
    context.get().map(|context| drop(context.free(pointer)))
}

fn start(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    require(enqueue.queue.context.has_svm(), CL_INVALID_OPERATION).and(Ok(enqueue))
}

/// A range that starts in an allocation must end in it too. Any other is the program's own memory.
fn range(enqueue: &Enqueue, pointer: HostPointer, size: usize) -> Result<Place> {
    let rest = enqueue.context().shared_from(pointer.address()).filter(|rest| rest.size() > 0);
    require(!pointer.is_null() && rest.is_none_or(|rest| size <= rest.size()), CL_INVALID_VALUE)?;
    Ok(enqueue.context().host_place(pointer, Rect::linear(0, size)))
}

pub fn enqueue_free(
    queue: Handle<Queue>,
    pointers: u32,
    list: In<Address>,
    callback: Option<FreeCallback>,
    data: Address,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    let pointers = list.counted(pointers)?;
    let queue = enqueue.queue.clone();
    let enqueue = enqueue.then(move || match callback {
        Some(callback) => callback.call(queue.address(), &pointers, data),
        None => pointers.into_iter().for_each(|pointer| drop(queue.context.free(pointer))),
    });
    enqueue.submit(CL_COMMAND_SVM_FREE, Command::Marker)
}

pub fn copy(
    queue: Handle<Queue>,
    blocks: bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_copy(Enqueue::new(queue, count, waits, event)?, blocks, target, source, size)
}

pub(super) fn submit_copy(
    enqueue: Enqueue,
    blocks: bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
) -> Result {
    require(enqueue.context().has_svm(), CL_INVALID_OPERATION)?;
    let command = copying(&enqueue, target, source, size)?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MEMCPY, command)
}

pub(super) fn copying(enqueue: &Enqueue, target: HostPointer, source: HostPointer, size: usize) -> Result<Command> {
    if size == 0 {
        return Ok(Command::Marker);
    }
    let command = Command::Copy { to: range(enqueue, target, size)?, from: range(enqueue, source, size)? };
    require(target.address().0.abs_diff(source.address().0) >= size, CL_MEM_COPY_OVERLAP).and(Ok(command))
}

pub fn fill(
    queue: Handle<Queue>,
    target: HostPointer,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_fill(Enqueue::new(queue, count, waits, event)?, target, pattern, pattern_size, size)
}

pub(super) fn submit_fill(
    enqueue: Enqueue,
    target: HostPointer,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
) -> Result {
    require(enqueue.context().has_svm(), CL_INVALID_OPERATION)?;
    let command = filling(&enqueue, target, pattern, pattern_size, size)?;
    enqueue.submit(CL_COMMAND_SVM_MEMFILL, command)
}

pub(super) fn filling(
    enqueue: &Enqueue,
    target: HostPointer,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
) -> Result<Command> {
    filling_with(enqueue, target, read_pattern(pattern, pattern_size, target.address().0, size)?, size)
}

pub(super) fn filling_with(enqueue: &Enqueue, target: HostPointer, pattern: Vec<u8>, size: usize) -> Result<Command> {
    Ok(if size == 0 { Command::Marker } else { Command::Fill { pattern, to: range(enqueue, target, size)? } })
}

pub fn map(
    queue: Handle<Queue>,
    blocks: bool,
    flags: u64,
    pointer: HostPointer,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    let intent = require(size > 0, CL_INVALID_VALUE).and(read_flags(flags))?;
    range(&enqueue, pointer, size)?;
    let found = enqueue.context().allocation_at(pointer.address());
    let Some((allocation, Ok(part))) = found.map(|(allocation, rest)| (allocation, rest.part(0, size))) else {
        return enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MAP, Command::Marker);
    };
    let view = match (allocation.memory.mirror(), part.in_host()) {
        (Some(mirror), _) => {
            View::of_copy(mirror.part(pointer.address().0 - mirror.address(), size), Rect::linear(0, size))
        }
        // Only a check needs to know what is mapped in place.
        (None, Some(own)) if enqueue.context().device.is_checked && allocation.kind == AllocationKind::Svm => {
            View::in_place(own)
        }
        (None, _) => {
            let access = Command::HostAccess(part, intent.in_place(enqueue.context()));
            return enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MAP, access);
        }
    };
    let mapping = start_mapping(enqueue, blocks, CL_COMMAND_SVM_MAP, intent, Place::whole(&part), view)?;
    lock(&allocation.mappings).push(mapping);
    Ok(())
}

pub fn unmap(queue: Handle<Queue>, pointer: Address, count: u32, waits: Waits, event: EventOut) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    require(pointer != Address::NULL, CL_INVALID_VALUE)?;
    let found = enqueue.context().allocation_at(pointer);
    match found.and_then(|(allocation, _)| take_mapping(&allocation.mappings, pointer)) {
        Some(mapping) => end_mapping(enqueue, CL_COMMAND_SVM_UNMAP, mapping),
        None => enqueue.submit(CL_COMMAND_SVM_UNMAP, Command::Marker),
    }
}

pub fn migrate(
    queue: Handle<Queue>,
    pointers: u32,
    list: In<Address>,
    sizes: In<usize>,
    flags: u64,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    require(pointers > 0, CL_INVALID_VALUE).and(require_migration_flags(flags))?;
    let sizes = sizes.list(pointers as usize).unwrap_or_else(|| vec![0; pointers as usize]);
    let is_shared =
        |(pointer, size)| enqueue.queue.context.shared_from(pointer).is_some_and(|rest| size <= rest.size());
    require(list.counted(pointers)?.into_iter().zip(sizes).all(is_shared), CL_INVALID_VALUE)?;
    enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, Command::Marker)
}
