//! Records copies and fills. The program's own memory goes through the frames' staging, piece by piece, so that the
//! host copies one piece while the device copies another.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use vulclan_ir::usage::Access;

use super::Active;
use super::hazards::Uses;
use super::launch::needs_of;
use super::recorder::{Recorded, Recorder, compiled, wait_if};
use crate::copy_kernel::{CopyKernel, MAX_ITEMS};
use crate::frame::{FollowUp, Needs, STAGING_BYTES};
use crate::image::EVERY_LAYER;
use crate::pacing::SUBMIT_TIME;
use crate::split::Splitter;
use crate::{Buffer, Device, Image, Kernel, Place, Rect, Result};

/// A staged transfer is cut into about this many pieces, unless they would be smaller than a frame's usual staging.
const STAGED_PIECES: usize = 8;
/// Large enough that a submit costs little beside its copy, and small enough to stay in the host's cache.
const MAX_PIECE_BYTES: usize = 4 << 20;
/// The speed of a slow bus, for estimating how long a transfer takes.
const BYTES_PER_SECOND: f64 = 10e9;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Cuts a box into parts of a row, whole rows, or whole slices.
pub struct Pieces {
    splitter: Splitter,
    grain: usize,
    max_bytes: usize,
}

impl Pieces {
    pub fn new([width, rows, slices]: [usize; 3], grain: usize, max_bytes: usize) -> Pieces {
        let splitter = Splitter::new([width / grain, rows, slices].map(|count| count as u64), [u64::MAX; 3]);
        Pieces { splitter, grain, max_bytes }
    }

    /// The origin and the size, with rows in bytes.
    pub fn next(&mut self) -> Option<([usize; 3], [usize; 3])> {
        let (origin, size) = self.splitter.next((self.max_bytes / self.grain) as u64)?;
        let in_bytes = |[x, y, z]: [u64; 3]| [x as usize * self.grain, y as usize, z as usize];
        Some((in_bytes(origin), in_bytes(size)))
    }
}

/// A copy that Vulkan can make once any host memory in it is staged.
pub struct Transfer {
    from: Place,
    to: Place,
    kernel: Option<CopyKernel>,
    pieces: Pieces,
}

impl Transfer {
    pub fn new(device: &Arc<Device>, mut from: Place, mut to: Place) -> Result<Transfer> {
        if let Place::Host(_, source) | Place::Buffer(_, source) = &mut from
            && let Place::Host(_, target) | Place::Buffer(_, target) = &mut to
        {
            [*source, *target] = Rect::flatten(*source, *target);
        }
        let on_device = |place: &Place| match place {
            Place::Host(_, rect) => Some(Rect::packed(rect.size)),
            Place::Buffer(_, rect) => Some(*rect),
            Place::Image(..) => None,
        };
        let load = |words: &[u32], interface| Kernel::for_one_dispatch(device, words, interface);
        let kernel = match on_device(&from).zip(on_device(&to)) {
            Some((source, target)) => device.copy_kernels.choose(source, target, &device.adapter().target, load)?,
            None => None,
        };
        let is_staged = [&from, &to].iter().any(|place| matches!(place, Place::Host(..)));
        let max_bytes = match &kernel {
            _ if is_staged => (to.bytes() / STAGED_PIECES).clamp(STAGING_BYTES, MAX_PIECE_BYTES),
            Some(kernel) => MAX_ITEMS * kernel.unit,
            None => usize::MAX,
        };
        let grain = kernel.as_ref().map_or(from.grain().max(to.grain()), |kernel| kernel.unit);
        Ok(Transfer { pieces: Pieces::new(to.size(), grain, max_bytes.min(to.bytes())), from, to, kernel })
    }
}

fn uses_of(from: &Place, to: &Place) -> Uses {
    let on_device =
        [(from, Access::READ), (to, Access::WRITE)].into_iter().filter(|end| !matches!(end.0, Place::Host(..)));
    Uses::of(on_device.map(|(place, access)| (place.span(), access)))
}

impl Recorder {
    pub(super) fn record_transfer(&mut self, active: &Active, transfer: &mut Transfer) -> Recorded<bool> {
        let pipeline = transfer.kernel.as_ref().map(|kernel| compiled(&kernel.pipeline())).transpose()?;
        let mut needs = transfer.kernel.as_ref().map_or(Needs::default(), |kernel| needs_of(&kernel.kernel));
        if let Place::Host(..) = transfer.from {
            wait_if(self.hazards.must_host_wait(&transfer.from.span(), Access::READ, false))?;
            needs.upload = transfer.pieces.max_bytes;
        }
        if let Place::Host(..) = transfer.to {
            needs.download = transfer.pieces.max_bytes;
        }
        self.make_room(active, needs, &uses_of(&transfer.from, &transfer.to))?;

        let (origin, size) = transfer.pieces.next().expect("a transfer that is done is not recorded");
        let (from, to, follow_up) = self.stage(transfer.from.part(origin, size), transfer.to.part(origin, size))?;
        match (&from, &to, transfer.kernel.as_ref().zip(pipeline)) {
            (Place::Buffer(source, from), Place::Buffer(target, to), Some((kernel, pipeline))) => {
                self.record_whole_launch(active, &kernel.launch(source, *from, target, *to), pipeline, follow_up)?
            }
            _ => {
                let uses = uses_of(&from, &to);
                self.order(active, &uses);
                self.add_op(active, &uses, follow_up, |device, commands| copy(device, commands, &from, &to));
            }
        }

        let is_done = transfer.pieces.splitter.is_done();
        self.add_transfer_time(to.bytes());
        let content = &mut self.frame().content;
        for place in [from, to] {
            if let Place::Buffer(buffer, _) = place {
                content.kept.push(buffer);
            }
        }
        // The device starts on this piece while the host copies the next.
        if !is_done && needs.upload + needs.download > 0 {
            content.load = content.load.max(SUBMIT_TIME);
        }
        Ok(is_done)
    }

    /// Replaces host memory with a part of the frame's staging.
    fn stage(&mut self, from: Place, to: Place) -> Result<(Place, Place, FollowUp)> {
        let memory = &self.device.memory;
        let frame = self.open.as_mut().expect("room has been made");
        Ok(match (from, to) {
            (Place::Host(host, rect), to) => {
                let slot = frame.uploads.take(memory, rect.bytes())?;
                let staged = Rect::packed(rect.size).moved(slot.offset);
                host.copy_to(rect, &slot.host, staged);
                (Place::Buffer(slot.buffer, staged), to, FollowUp::None)
            }
            (from, Place::Host(host, rect)) => {
                let slot = frame.downloads.take(memory, rect.bytes())?;
                let staged = Place::Buffer(slot.buffer.clone(), Rect::packed(rect.size).moved(slot.offset));
                (from, staged, FollowUp::Deliver(slot, host, rect))
            }
            (from, to) => (from, to, FollowUp::None),
        })
    }

    fn add_transfer_time(&mut self, bytes: usize) {
        let time = Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND);
        let content = &mut self.frame().content;
        content.expected += time;
        content.load += time;
    }

    pub(super) fn fill_words(
        &mut self,
        active: &Active,
        buffer: &Arc<Buffer>,
        range: Range<usize>,
        word: u32,
    ) -> Recorded<()> {
        let uses = Uses::of([(buffer.span(range.clone()), Access::WRITE)]);
        self.make_room(active, Needs::default(), &uses)?;
        self.order(active, &uses);
        let offset = buffer.place(range.clone());
        // SAFETY: the command buffer is recording, and the range is whole words inside a buffer that the frame keeps.
        self.add_op(active, &uses, FollowUp::None, |device, commands| unsafe {
            device.cmd_fill_buffer(commands, buffer.raw(), offset, range.len() as u64, word)
        });
        self.frame().content.kept.push(buffer.clone());
        self.add_transfer_time(range.len());
        Ok(())
    }

    pub(super) fn clear(&mut self, active: &Active, image: &Image) -> Recorded<()> {
        let uses = Uses::of([(image.span(), Access::WRITE)]);
        self.make_room(active, Needs::default(), &uses)?;
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.raw)
            .subresource_range(EVERY_LAYER);
        let before = vk::PipelineStageFlags::TOP_OF_PIPE;
        let after = vk::PipelineStageFlags::TRANSFER;
        // SAFETY: the command buffer is recording, and the image has memory and is kept by its command.
        self.add_op(active, &uses, FollowUp::None, |device, commands| unsafe {
            device.cmd_pipeline_barrier(commands, before, after, Default::default(), &[], &[], &[transition]);
            device.cmd_clear_color_image(commands, image.raw, GENERAL, &Default::default(), &[EVERY_LAYER]);
        });
        Ok(())
    }
}

/// Neither place is the host's. Two images are of one kind, and a buffer beside an image holds pixels as Vulkan needs.
fn copy(device: &ash::Device, commands: vk::CommandBuffer, from: &Place, to: &Place) {
    let pixels = |buffer: &Buffer, rect: &Rect, image: &Image, region| {
        [image.locate(region).buffer_offset(buffer.place(rect.extent()))]
    };
    // SAFETY: the command buffer is recording. The places are inside their memory, which is kept until the submit has
    // ended, and they do not overlap.
    unsafe {
        match (from, to) {
            (Place::Buffer(source, from), Place::Buffer(target, to)) => {
                let [from, to] = Rect::flatten(*from, *to);
                let width = from.size[0];
                let region = |(row, place): (usize, usize)| vk::BufferCopy {
                    src_offset: source.place(row..row + width),
                    dst_offset: target.place(place..place + width),
                    size: width as u64,
                };
                let regions: smallvec::SmallVec<[_; 1]> = from.rows().zip(to.rows()).map(region).collect();
                device.cmd_copy_buffer(commands, source.raw(), target.raw(), &regions)
            }
            (Place::Buffer(buffer, rect), &Place::Image(ref image, region)) => {
                let regions = pixels(buffer, rect, image, region);
                device.cmd_copy_buffer_to_image(commands, buffer.raw(), image.raw, GENERAL, &regions)
            }
            (&Place::Image(ref image, region), Place::Buffer(buffer, rect)) => {
                let regions = pixels(buffer, rect, image, region);
                device.cmd_copy_image_to_buffer(commands, image.raw, GENERAL, buffer.raw(), &regions)
            }
            (Place::Image(source, from), Place::Image(target, to)) => {
                let from = source.locate(*from);
                let to = target.locate(*to);
                let region = vk::ImageCopy {
                    src_subresource: from.image_subresource,
                    src_offset: from.image_offset,
                    dst_subresource: to.image_subresource,
                    dst_offset: to.image_offset,
                    extent: from.image_extent,
                };
                device.cmd_copy_image(commands, source.raw, GENERAL, target.raw, GENERAL, &[region])
            }
            (Place::Host(..), _) | (_, Place::Host(..)) => unreachable!("host memory has been staged"),
        }
    }
}
