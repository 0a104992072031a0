//! Coarse-grained shared virtual memory, on a device whose buffers the host finds at the same addresses. So mapping
//! only waits.

use vulclan_runtime::{Buffer, Place, Rect};

use super::buffer_transfer::read_pattern;
use super::map::read_flags;
use super::memory::require_migration_flags;
use super::prelude::*;
use crate::abi::callback::FreeCallback;
use crate::core::{Context, Queue, lock};

pub fn allocate(context: Handle<Context>, flags: u64, size: usize, alignment: u32) -> Created {
    let context = context.get()?;
    require(context.has_svm(), CL_INVALID_OPERATION)?;
    require(matches!(flags, 0 | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY), CL_INVALID_VALUE)?;
    require((1..=context.device.max_allocation()).contains(&(size as u64)), CL_INVALID_VALUE)?;
    require(alignment == 0 || alignment.is_power_of_two(), CL_INVALID_VALUE)?;
    let alignment = alignment.max(1) as usize;
    let slack = if alignment > super::device_info::BASE_ALIGNMENT { alignment } else { 0 };
    let aligned = |whole: Buffer| whole.part((whole.address() as usize).wrapping_neg() % alignment, size);
    let buffer = Buffer::allocate(&context.runtime, size + slack).and_then(aligned);
    let buffer = buffer.map_err(|error| context.allocation_failure(&error))?;
    let address = Address(buffer.address() as usize);
    lock(&context.shared).insert(address.0, buffer);
    Ok(address.to_c())
}

pub fn free(context: Handle<Context>, pointer: Address) -> Result {
    context.get().map(|context| release(&context, pointer))
}

fn release(context: &Context, pointer: Address) {
    lock(&context.shared).remove(&pointer.0);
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
    let (enqueue, pointers) = (start(queue, count, waits, event)?, list.counted(pointers)?);
    let queue = enqueue.queue.clone();
    let enqueue = enqueue.then(move || match callback {
        Some(callback) => callback.call(queue.address(), &pointers, data),
        None => pointers.into_iter().for_each(|pointer| release(&queue.context, pointer)),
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
    if size == 0 {
        return enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MEMCPY, Command::Marker);
    }
    let command = Command::Copy { to: range(&enqueue, target, size)?, from: range(&enqueue, source, size)? };
    require(target.address().0.abs_diff(source.address().0) >= size, CL_MEM_COPY_OVERLAP)?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MEMCPY, command)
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
    let pattern = read_pattern(pattern, pattern_size, target.address().0, size)?;
    if size == 0 {
        return enqueue.submit(CL_COMMAND_SVM_MEMFILL, Command::Marker);
    }
    let to = range(&enqueue, target, size)?;
    enqueue.submit(CL_COMMAND_SVM_MEMFILL, Command::Fill { pattern, to })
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
    let command = match range(&enqueue, pointer, size)? {
        Place::Buffer(rest, _) => Command::HostAccess(rest.part(0, size).or(Err(CL_INVALID_VALUE))?, intent.in_place()),
        _ => Command::Marker,
    };
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_SVM_MAP, command)
}

pub fn unmap(queue: Handle<Queue>, pointer: Address, count: u32, waits: Waits, event: EventOut) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    require(pointer != Address::NULL, CL_INVALID_VALUE)?;
    enqueue.submit(CL_COMMAND_SVM_UNMAP, Command::Marker)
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
