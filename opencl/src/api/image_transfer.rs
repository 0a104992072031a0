//! Reading, writing, copying and filling images.

use vulclan_ir::image::Region;
use vulclan_runtime::{ChannelOrder, Image, ImageFormat, ImageKind, Pitches, Place, Rect};

use super::buffer_transfer::part_of;
use super::prelude::*;
use crate::core::{Memory, Queue};

/// Where `size` pixels lie in host memory with these pitches, and the pitches with each 0 made the least. An image
/// with no slices has a slice pitch of 0.
pub(super) fn host_box(
    kind: ImageKind,
    format: ImageFormat,
    size: [u32; 3],
    given: Pitches,
) -> Option<(Rect, Pitches)> {
    let size = [size[0] as usize * format.pixel_bytes(), size[1] as usize, size[2] as usize];
    let at_least =
        |given: usize, least: usize| if given == 0 { Some(least) } else { (given >= least).then_some(given) };
    let row = at_least(given.row, size[0])?;
    let (slice, pitches) = match kind {
        // Its layers are the rows of the box.
        ImageKind::Image1dArray => at_least(given.slice, row).map(|slice| (slice, Pitches { row: slice, slice: 0 }))?,
        ImageKind::Image2dArray | ImageKind::Image3d => {
            at_least(given.slice, row.checked_mul(size[1])?).map(|slice| (slice, Pitches { row, slice }))?
        }
        _ => (0, Pitches { row, slice: 0 }),
    };
    Some((Rect::at([0; 3], size, pitches)?, Pitches { row, slice }))
}

pub(super) fn region_of(memory: &Memory, origin: Triple, size: Triple) -> Result<(Image, Region)> {
    let image = memory.image()?;
    let narrow =
        |triple: Triple| triple.get().map(|triple| triple.map(|value| u32::try_from(value).unwrap_or(u32::MAX)));
    let region = narrow(origin).zip(narrow(size)).map(|(origin, size)| Region { origin, size });
    Ok((image.clone(), region.filter(|&region| image.bytes_of(region).is_ok()).ok_or(CL_INVALID_VALUE)?))
}

fn in_host(enqueue: &Enqueue, image: &Image, region: Region, given: Pitches, host: HostPointer) -> Result<Place> {
    let found = host_box(image.kind(), image.format(), region.size, given).filter(|_| !host.is_null());
    Ok(enqueue.context().host_place(host, found.ok_or(CL_INVALID_VALUE)?.0))
}

pub fn read(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    origin: Triple,
    size: Triple,
    row: usize,
    slice: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let (image, region) = region_of(&memory, origin, size)?;
    let to = in_host(&enqueue, &image, region, Pitches { row, slice }, host)?;
    memory.require_host_access(true, false)?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_READ_IMAGE, Command::Copy { from: Place::Image(image, region), to })
}

pub fn write(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocks: bool,
    origin: Triple,
    size: Triple,
    row: usize,
    slice: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    let memory = enqueue.memory(memory)?;
    let (image, region) = region_of(&memory, origin, size)?;
    let from = in_host(&enqueue, &image, region, Pitches { row, slice }, host)?;
    memory.require_host_access(false, true)?;
    enqueue.submit_and_wait_if(blocks, CL_COMMAND_WRITE_IMAGE, Command::Copy { from, to: Place::Image(image, region) })
}

pub fn fill(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: Triple,
    size: Triple,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_fill(Enqueue::new(queue, count, waits, event)?, memory, color, origin, size)
}

pub(super) fn submit_fill(
    mut enqueue: Enqueue,
    memory: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: Triple,
    size: Triple,
) -> Result {
    let (image, region) = region_of(&*enqueue.memory(memory)?, origin, size)?;
    // A depth is one float.
    let is_depth = image.format().order == ChannelOrder::Depth;
    let color = if is_depth { color.cast::<u32>().get().map(|depth| [depth; 4]) } else { color.get() };
    let pattern = image.format().encode(color.ok_or(CL_INVALID_VALUE)?);
    enqueue.submit(CL_COMMAND_FILL_IMAGE, Command::Fill { pattern, to: Place::Image(image, region) })
}

pub fn copy(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_copy(Enqueue::new(queue, count, waits, event)?, source, target, source_origin, target_origin, size)
}

pub(super) fn submit_copy(
    mut enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
) -> Result {
    let source = enqueue.memory(source)?;
    let target = enqueue.memory(target)?;
    require(source.image()?.format() == target.image()?.format(), CL_IMAGE_FORMAT_MISMATCH)?;
    let is_within_one = source.address() == target.address();
    let (source, from) = region_of(&source, source_origin, size)?;
    let (target, to) = region_of(&target, target_origin, size)?;
    let overlaps = (0..3).all(|axis| from.origin[axis].abs_diff(to.origin[axis]) < from.size[axis]);
    require(!(is_within_one && overlaps), CL_MEM_COPY_OVERLAP)?;
    enqueue
        .submit(CL_COMMAND_COPY_IMAGE, Command::Copy { from: Place::Image(source, from), to: Place::Image(target, to) })
}

/// The part of a buffer that pixels are copied to or from.
fn counterpart(memory: &Memory, offset: usize, pixels: &Place) -> Result<Place> {
    let packed = Rect::packed(pixels.size());
    Ok(Place::Buffer(part_of(memory, offset, packed.bytes())?, packed))
}

pub fn copy_to_buffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    origin: Triple,
    size: Triple,
    offset: usize,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_copy_to_buffer(Enqueue::new(queue, count, waits, event)?, source, target, origin, size, offset)
}

pub(super) fn submit_copy_to_buffer(
    mut enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    origin: Triple,
    size: Triple,
    offset: usize,
) -> Result {
    let (image, region) = region_of(&*enqueue.memory(source)?, origin, size)?;
    let from = Place::Image(image, region);
    let to = counterpart(&*enqueue.memory(target)?, offset, &from)?;
    enqueue.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, Command::Copy { from, to })
}

pub fn copy_from_buffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    offset: usize,
    origin: Triple,
    size: Triple,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_copy_from_buffer(Enqueue::new(queue, count, waits, event)?, source, target, offset, origin, size)
}

pub(super) fn submit_copy_from_buffer(
    mut enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    offset: usize,
    origin: Triple,
    size: Triple,
) -> Result {
    let (image, region) = region_of(&*enqueue.memory(target)?, origin, size)?;
    let to = Place::Image(image, region);
    let from = counterpart(&*enqueue.memory(source)?, offset, &to)?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, Command::Copy { from, to })
}
