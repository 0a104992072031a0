//! Random sizes, offsets and boxes, with the extremes more likely than the rest.

use fastrand::Rng;

use super::program::{Area, Format, Image, ImageKind, MemoryId};

/// Every device with images takes one this wide.
const MAX_IMAGE_WIDTH: usize = 2048;
const MAX_BUFFER_IMAGE_WIDTH: usize = 65536;
const MAX_ROWS: usize = 6000;

/// From 1 to `max`.
pub fn length(rng: &mut Rng, max: usize) -> usize {
    match rng.u32(..8) {
        0..2 => max,
        2 => rng.usize(1..=max.min(16)),
        _ => rng.usize(1..=max),
    }
}

/// A multiple of `alignment` from 0 to `max`.
pub fn offset(rng: &mut Rng, max: usize, alignment: usize) -> usize {
    let any = match rng.u32(..8) {
        0 => 0,
        1 => max,
        2 => rng.usize(..=max) / 4 * 4,
        _ => rng.usize(..=max),
    };
    any / alignment * alignment
}

/// The size of a box with at most `room` bytes.
pub fn box_size(rng: &mut Rng, room: usize) -> [usize; 3] {
    let widest = rng.choice([4, 40, 3000]).unwrap();
    let width = length(rng, room.min(widest));
    let slices = if rng.bool() { 1 } else { length(rng, (room / width).min(5)) };
    // Half of the room is left for gaps.
    let rows = length(rng, (room / width / slices / 2).clamp(1, MAX_ROWS));
    [width, rows, slices]
}

/// A box of this size somewhere in a memory of `room` bytes, if it fits.
pub fn place_box(rng: &mut Rng, memory: MemoryId, room: usize, size: [usize; 3]) -> Option<Area> {
    let spare_rows = if size[2] > 1 { rng.usize(..3) } else { 0 };
    let widest_gap = (room / (size[1] + spare_rows) / size[2]).checked_sub(size[0])?;
    let row_pitch = size[0] + offset(rng, widest_gap.min(size[0] + 70), 1);
    let area = Area { memory, start: 0, size, row_pitch, slice_pitch: row_pitch * (size[1] + spare_rows) };
    Some(Area { start: offset(rng, room - area.span().end, 1), ..area })
}

/// A box like `area`, whose rows lie in the gaps between those of `area`.
pub fn interleaved(rng: &mut Rng, area: Area, room: usize) -> Option<Area> {
    let shift = area.size[0] + offset(rng, area.row_pitch.checked_sub(2 * area.size[0])?, 1);
    let start = if rng.bool() { area.start + shift } else { area.start.checked_sub(shift)? };
    Some(Area { start, ..area }).filter(|shifted| shifted.span().end <= room)
}

pub fn format(rng: &mut Rng) -> Format {
    let (channels, channel_bytes) = rng.choice([(1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (4, 2), (4, 4)]).unwrap();
    Format { channels, channel_bytes }
}

/// An image of at most `room` bytes, if a pixel fits.
pub fn image(rng: &mut Rng, kind: ImageKind, format: Format, room: usize) -> Option<Image> {
    let pixels = Some(room / format.pixel_bytes()).filter(|&pixels| pixels > 0)?;
    let slices = match kind {
        ImageKind::Image2dArray | ImageKind::Image3d => length(rng, pixels.min(6)),
        _ => 1,
    };
    let rows = match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => 1,
        ImageKind::Image1dArray => length(rng, pixels.min(12)),
        _ => length(rng, (pixels / slices).isqrt().min(MAX_IMAGE_WIDTH)),
    };
    let widest = if kind == ImageKind::Image1dBuffer { MAX_BUFFER_IMAGE_WIDTH } else { MAX_IMAGE_WIDTH };
    let width = (pixels / slices / rows).min(widest);
    Some(Image { kind, format, size: [width, rows, slices], padding: offset(rng, 5, 1) })
}

/// A box of `size` pixels somewhere in an image that is large enough.
pub fn place_pixels(rng: &mut Rng, memory: MemoryId, image: Image, size: [usize; 3]) -> Area {
    image.area(memory, [0, 1, 2].map(|axis| offset(rng, image.size[axis] - size[axis], 1)), size)
}
