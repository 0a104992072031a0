//! Mapping. The program gets its own memory back if it gave any, else the device's if the host reads that quickly, and
//! else a copy in pinned memory.

use std::sync::Mutex;

use vulclan_ir::usage::Access;
use vulclan_runtime::{HostMemory, Pitches, Place, Rect};

use super::buffer_transfer::part_of;
use super::image_transfer::{host_box, region_of};
use super::prelude::*;
use crate::abi::host_memory;
use crate::core::{Content, Context, Mapped, MappedRange, Mapping, Memory, Queue, copy_for, lock};

#[derive(Clone, Copy)]
pub(super) struct Intent {
    reads: bool,
    writes: bool,
    /// The program will overwrite all of it.
    discards: bool,
}

impl Intent {
    /// What mapping does to memory that the host uses where it lies. A check must know that the host may write to it.
    pub(super) fn in_place(self, context: &Context) -> Access {
        Access { reads: !self.discards, writes: self.discards || self.writes && context.device.is_checked }
    }
}

pub(super) fn read_flags(flags: u64) -> Result<Intent> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(discards || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE)?;
    // With no flag, a program may mean anything.
    Ok(Intent { reads: flags & CL_MAP_READ != 0, writes: flags != CL_MAP_READ, discards })
}

/// Where the program finds what it maps.
pub(super) struct View {
    memory: HostMemory,
    rect: Rect,
    /// These are the device's own bytes.
    is_in_place: bool,
}

impl View {
    pub(super) fn of_copy(memory: HostMemory, rect: Rect) -> View {
        View { memory, rect, is_in_place: false }
    }

    pub(super) fn in_place((memory, rect): (HostMemory, Rect)) -> View {
        View { memory, rect, is_in_place: true }
    }

    fn lent(context: &Context, rect: Rect) -> Result<View> {
        let memory = context.runtime.pinned_memory(rect.end()).or_else(|| host_memory::allocate(rect.end()));
        Ok(View::of_copy(memory.ok_or(CL_OUT_OF_HOST_MEMORY)?, rect))
    }
}

fn map(
    enqueue: Enqueue,
    memory: &Memory,
    blocks: bool,
    command_type: u32,
    flags: u64,
    place: Place,
    view: View,
) -> Created {
    let intent = read_flags(flags)?;
    memory.require_host_access(intent.reads, intent.writes && flags != 0)?;
    let mapping = start_mapping(enqueue, blocks, command_type, intent, place, view)?;
    Ok(lock(&memory.mappings).push_mut(mapping).pointer.to_c())
}

pub(super) fn start_mapping(
    enqueue: Enqueue,
    blocks: bool,
    command_type: u32,
    intent: Intent,
    place: Place,
    view: View,
) -> Result<Mapping> {
    let copy = |access| copy_for(access, place.clone(), Place::Host(view.memory.clone(), view.rect));
    let fetch = match &place {
        Place::Buffer(part, _) if view.is_in_place => {
            Command::HostAccess(part.clone(), intent.in_place(enqueue.context()))
        }
        _ if intent.discards => Command::Marker,
        _ => copy(Access::READ),
    };
    let context = &enqueue.queue.context;
    let restricted = match &place {
        Place::Buffer(part, _) if context.device.is_checked => {
            Some(MappedRange::new(context, part.addresses(), intent.writes))
        }
        _ => None,
    };
    Ok(Mapping {
        _restricted: restricted,
        pointer: Address(view.memory.address() + view.rect.start),
        _mapped: Mapped::new(context, &view.memory),
        fetched: enqueue.start(blocks, command_type, fetch)?,
        write_back: (intent.writes && !view.is_in_place).then(|| copy(Access::WRITE)),
    })
}

pub(super) fn take_mapping(mappings: &Mutex<Vec<Mapping>>, pointer: Address) -> Option<Mapping> {
    lock(mappings).extract_if(.., |mapping| mapping.pointer == pointer).next()
}

pub(super) fn end_mapping(mut enqueue: Enqueue, command_type: u32, mapping: Mapping) -> Result {
    let Mapping { fetched, write_back, _mapped, .. } = mapping;
    // If the mapping failed, its memory holds nothing to write back.
    let write_back = write_back.filter(|_| !fetched.has_ended() || fetched.times().is_some());
    enqueue.waits.extend(write_back.as_ref().map(|_| fetched));
    // Earlier commands hold the mapped memory for themselves.
    enqueue.submit(command_type, write_back.unwrap_or(Command::Marker))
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
    let given = memory.host.add(offset);
    let is_as_given =
        |(own, rect): &(HostMemory, Rect)| given.is_null() || own.address() + rect.start == given.address().0;
    let view = if let Some(own) = part.in_host().filter(is_as_given) {
        View::in_place(own)
    } else if let Some((shadow, start)) = part.in_host().is_none().then(|| memory.shadow()).flatten() {
        View::of_copy(shadow, Rect::linear(start + offset, size))
    } else if given.is_null() {
        View::lent(&memory.context, Rect::linear(0, size))?
    } else {
        View::of_copy(given.memory(size), Rect::linear(0, size))
    };
    map(enqueue, &memory, blocks, CL_COMMAND_MAP_BUFFER, flags, Place::whole(&part), view)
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
    let memory = enqueue.memory(memory)?;
    let (image, region) = region_of(&memory, origin, size)?;
    let given = match memory.content {
        Content::Image(_, pitches) if !memory.host.is_null() => pitches,
        _ => Pitches::default(),
    };
    let (layout, pitches) = host_box(image.kind(), image.format(), region.size, given).ok_or(CL_INVALID_VALUE)?;
    require(!row.is_null() && (pitches.slice == 0 || !slice.is_null()), CL_INVALID_VALUE)?;
    let [x, y, z] = region.origin.map(|at| at as usize);
    let start = x * image.format().pixel_bytes() + y * layout.pitches.row + z * layout.pitches.slice;
    let view = match memory.host.is_null() {
        true => View::lent(&memory.context, layout)?,
        false => View::of_copy(memory.host.add(start).memory(layout.end()), layout),
    };
    row.set(pitches.row);
    slice.set(pitches.slice);
    map(enqueue, &memory, blocks, CL_COMMAND_MAP_IMAGE, flags, Place::Image(image, region), view)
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
    let mapping = take_mapping(&memory.mappings, pointer).ok_or(CL_INVALID_VALUE)?;
    end_mapping(enqueue, CL_COMMAND_UNMAP_MEM_OBJECT, mapping)
}
