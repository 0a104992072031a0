//! Mapping. The program gets its own memory back if it gave any, else the device's if the host can reach that, and else
//! a copy.

use super::buffer_transfer::{part_of, read_work, write_work};
use super::image_transfer::{Triple, host_box, read_pixels, region_of, write_pixels};
use super::prelude::*;
use crate::core::transfer::Pitches;
use crate::core::{Content, Mapping, Memory, Queue, Work, lock};

#[derive(Clone, Copy)]
pub(super) struct Access {
    reads: bool,
    writes: bool,
    /// The program will overwrite all of it.
    discards: bool,
}

pub(super) fn read_flags(flags: u64) -> Result<Access> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(discards || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE)?;
    // With no flag, a program may mean anything.
    Ok(Access { reads: flags & CL_MAP_READ != 0, writes: flags != CL_MAP_READ, discards })
}

fn lend(size: usize) -> Result<HostPointer> {
    HostPointer::allocate(size).ok_or(CL_OUT_OF_HOST_MEMORY)
}

fn map(
    enqueue: Enqueue,
    memory: &Memory,
    blocks: bool,
    command_type: u32,
    flags: u64,
    host: HostPointer,
    [fetch, write_back]: [Work; 2],
) -> Created {
    let Access { reads, writes, discards } = read_flags(flags)?;
    memory.require_host_access(reads, writes && flags != 0)?;
    enqueue.submit_and_wait_if(blocks, command_type, if discards { Work::Nothing } else { fetch })?;
    let address = host.address();
    lock(&memory.mappings).push(Mapping { host, write_back: if writes { write_back } else { Work::Nothing } });
    Ok(address.to_c())
}

pub fn buffer(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    flags: u64,
    offset: usize,
    size: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Created {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let part = part_of(&memory, offset, size)?;
    require(size > 0, CL_INVALID_VALUE)?;
    let host = if memory.host.is_null() {
        HostPointer::of(&part).map_or_else(|| lend(size), Ok)?
    } else {
        memory.host.add(offset)
    };
    let transfers = [read_work(part.clone(), host.clone()), write_work(part, host.clone())];
    map(enqueue, &memory, blocks, CL_COMMAND_MAP_BUFFER, flags, host, transfers)
}

pub fn image(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    flags: u64,
    origin: Triple,
    size: Triple,
    row: Out<usize>,
    slice: Out<usize>,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Created {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let (memory, device) = (enqueue.memory(memory)?, enqueue.device());
    let (image, region) = region_of(&memory, origin, size)?;
    let given = match memory.content {
        Content::Image(_, pitches) if !memory.host.is_null() => pitches,
        _ => Pitches::default(),
    };
    let (layout, pitches) = host_box(image.kind(), image.format(), region.size, given).ok_or(CL_INVALID_VALUE)?;
    require(!row.is_null() && (pitches.slice == 0 || !slice.is_null()), CL_INVALID_VALUE)?;
    let [x, y, z] = region.origin.map(|at| at as usize);
    let start = x * image.format().pixel_bytes() + y * layout.pitches.row + z * layout.pitches.slice;
    let host = if memory.host.is_null() { lend(layout.end())? } else { memory.host.add(start) };
    row.set(pitches.row);
    slice.set(pitches.slice);
    let [(source, to), (target, from)] = [(); 2].map(|()| (image.clone(), host.clone()));
    let fetch = Work::transfer(move || read_pixels(&source, region, &to, layout));
    let write_back = Work::transfer(move || write_pixels(&device, &target, region, &from, layout));
    map(enqueue, &memory, blocks, CL_COMMAND_MAP_IMAGE, flags, host, [fetch, write_back])
}

pub fn unmap(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: Address,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let mut mappings = lock(&memory.mappings);
    let position = mappings.iter().position(|mapping| mapping.host.address() == pointer).ok_or(CL_INVALID_VALUE)?;
    let Mapping { host, write_back } = mappings.remove(position);
    drop(mappings);
    // Earlier commands may still read the mapped memory.
    let keep = Work::on_host(move || drop(host));
    enqueue.submit(CL_COMMAND_UNMAP_MEM_OBJECT, if let Work::Nothing = write_back { keep } else { write_back })
}
