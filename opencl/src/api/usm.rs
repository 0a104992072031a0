//! `cl_intel_unified_shared_memory`, which SYCL's pointers are made of.

use super::memory::require_migration_flags;
use super::prelude::*;
use super::svm::{copying, filling, filling_with};
use crate::core::{AllocationKind, Context, Device, Queue};

const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

pub fn allocate_host(context: Handle<Context>, properties: In<u64>, size: usize, alignment: u32) -> Created {
    allocate(&*context.get()?, AllocationKind::Host, properties, size, alignment)
}

pub fn allocate_device(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Created {
    let context = context.get()?;
    require_own_device(&context, device)?;
    allocate(&context, AllocationKind::Device, properties, size, alignment)
}

pub fn allocate_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Created {
    let context = context.get()?;
    let has_device = !device.is_null();
    if has_device {
        require_own_device(&context, device)?;
    }
    allocate(&context, AllocationKind::Shared { has_device }, properties, size, alignment)
}

fn require_own_device(context: &Context, device: Handle<Device>) -> Result {
    require(device.get()?.address() == context.device.address(), CL_INVALID_DEVICE)
}

/// The extension has no alignment above that of the largest type, but SYCL passes any on.
fn allocate(context: &Context, kind: AllocationKind, properties: In<u64>, size: usize, alignment: u32) -> Created {
    require(context.offers(kind), CL_INVALID_OPERATION)?;
    let flags = match properties.properties()[..] {
        [] | [_] => 0,
        [CL_MEM_ALLOC_FLAGS_INTEL, flags, _] => flags,
        _ => return Err(CL_INVALID_PROPERTY),
    };
    let placements = if matches!(kind, AllocationKind::Shared { .. }) { PLACEMENTS } else { 0 };
    let is_known = flags & !(placements | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0;
    require(is_known && flags & PLACEMENTS != PLACEMENTS, CL_INVALID_PROPERTY)?;
    require(alignment == 0 || alignment.is_power_of_two(), CL_INVALID_VALUE)?;
    require((1..=context.device.max_allocation()).contains(&(size as u64)), CL_INVALID_BUFFER_SIZE)?;
    context.allocate(kind, flags, size, alignment).map(Address::to_c).or(Err(CL_OUT_OF_RESOURCES))
}

pub fn free(context: Handle<Context>, pointer: Address) -> Result {
    require(context.get()?.free(pointer).is_some() || pointer == Address::NULL, CL_INVALID_VALUE)
}

pub fn free_when_unused(context: Handle<Context>, pointer: Address) -> Result {
    let found = context.get()?.allocation_at(pointer);
    found.inspect(|(allocation, _)| allocation.memory.wait_until_unused());
    free(context, pointer)
}

pub fn info(
    context: Handle<Context>,
    pointer: Address,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let context = context.get()?;
    let found = context.allocation_at(pointer).filter(|(_, rest)| rest.size() > 0);
    let allocation = found.map(|(allocation, _)| allocation).filter(|found| found.kind != AllocationKind::Svm);
    let kind = allocation.as_ref().map(|allocation| allocation.kind);
    let buffer = allocation.as_ref().map(|allocation| &allocation.memory.buffer);
    let info = match name {
        CL_MEM_ALLOC_TYPE_INTEL => Info::uint(match kind {
            Some(AllocationKind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(AllocationKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(AllocationKind::Shared { .. }) => CL_MEM_TYPE_SHARED_INTEL,
            Some(AllocationKind::Svm) | None => CL_MEM_TYPE_UNKNOWN_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => Info::ulong(buffer.map_or(0, |buffer| buffer.address())),
        CL_MEM_ALLOC_SIZE_INTEL => Info::size(buffer.map_or(0, |buffer| buffer.size())),
        CL_MEM_ALLOC_DEVICE_INTEL => match kind {
            Some(AllocationKind::Device | AllocationKind::Shared { has_device: true }) => Info::object(&context.device),
            _ => Info::size(0),
        },
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
            Info::ulong(allocation.as_ref().map_or(0, |allocation| allocation.flags))
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

fn start(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    require(enqueue.context().offers(AllocationKind::Device), CL_INVALID_OPERATION).and(Ok(enqueue))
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
    let enqueue = start(queue, count, waits, event)?;
    let command = copying(&enqueue, target, source, size)?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_MEMCPY_INTEL, command)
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
    let enqueue = start(queue, count, waits, event)?;
    let command = filling(&enqueue, target, pattern, pattern_size, size)?;
    enqueue.submit(CL_COMMAND_MEMFILL_INTEL, command)
}

/// The older form of a fill.
pub fn set_bytes(
    queue: Handle<Queue>,
    target: HostPointer,
    value: i32,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    let command = filling_with(&enqueue, target, vec![value as u8], size)?;
    enqueue.submit(CL_COMMAND_MEMFILL_INTEL, command)
}

/// An allocation stays in the memory where it was made.
pub fn migrate(
    queue: Handle<Queue>,
    _: Address,
    _: usize,
    flags: u64,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    require_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_MIGRATEMEM_INTEL, Command::Marker)
}

/// The extension defines no advice but the default.
pub fn advise(
    queue: Handle<Queue>,
    _: Address,
    _: usize,
    advice: u32,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = start(queue, count, waits, event)?;
    require(advice == 0, CL_INVALID_VALUE)?;
    enqueue.submit(CL_COMMAND_MEMADVISE_INTEL, Command::Marker)
}
