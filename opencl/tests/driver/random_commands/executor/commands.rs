//! The `clEnqueue*` call of each command.

use super::Run;
use super::memories::host_pitches;
use crate::random_commands::program::{Area, Command, Enqueue, ImageKind, Kind, MapMode, MemoryId, Transfer};
use crate::support::*;

/// The arguments that the calls have in common.
pub struct Common {
    pub queue: Object,
    pub blocks: cl_bool,
    pub waits: Vec<Object>,
    pub event: *mut Object,
}

/// Makes a call with its queue, wait list and event around these arguments, and any others after them.
macro_rules! enqueue {
    ($common:expr, $function:ident($($argument:expr),*) $(, $last:expr)?) => {{
        let waits = if $common.waits.is_empty() { null() } else { $common.waits.as_ptr() };
        cl!($function($common.queue, $($argument,)* $common.waits.len() as u32, waits, $common.event $(, $last)?))
    }};
}
pub(super) use enqueue;

impl Run<'_> {
    pub fn enqueue(&self, thread: usize, enqueue: &Enqueue, event: *mut Object) -> cl_int {
        let common = Common {
            queue: self.queues[enqueue.queue].0,
            blocks: enqueue.blocks.into(),
            waits: enqueue.waits.iter().map(|&step| self.event(step)).collect(),
            event,
        };
        match enqueue.command {
            Command::Transfer { call, from, to } => self.transfer(&common, call, from, to),
            Command::Fill { area, ref pattern } => self.fill(&common, area, pattern),
            Command::Launch(ref launch) => self.launch(&common, thread, launch),
            Command::Map(mapping) => self.map(&common, mapping),
            Command::Unmap(mapping) => match self.program.mapping(mapping).unwrap().0.memory {
                memory if self.is_svm(memory) => enqueue!(common, clEnqueueSVMUnmap(self.handle(mapping))),
                memory => enqueue!(common, clEnqueueUnmapMemObject(self.handle(memory), self.handle(mapping))),
            },
            Command::FreeSvm(memory) => {
                let mut pointer = self.handle(memory);
                enqueue!(common, clEnqueueSVMFree(1, &raw mut pointer as _, None, null_mut()))
            }
            Command::Marker => enqueue!(common, clEnqueueMarkerWithWaitList()),
            Command::Barrier => enqueue!(common, clEnqueueBarrierWithWaitList()),
        }
    }

    pub fn is_svm(&self, memory: MemoryId) -> bool {
        matches!(self.program.memories[memory].kind, Kind::Svm)
    }

    fn pointer(&self, area: Area) -> Object {
        self.handle(area.memory).wrapping_byte_add(area.start)
    }

    /// The origin and the size of an area of an image.
    pub fn pixels(&self, area: Area) -> [[usize; 3]; 2] {
        let image = self.program.image(area.memory).unwrap();
        [area.origin(), area.size].map(|triple| image.in_pixels(triple))
    }

    fn transfer(&self, common: &Common, call: Transfer, from: Area, to: Area) -> cl_int {
        let source = self.handle(from.memory);
        let target = self.handle(to.memory);
        let bytes = from.bytes();
        let blocks = common.blocks;
        match call {
            Transfer::Read => {
                enqueue!(common, clEnqueueReadBuffer(source, blocks, from.start, bytes, self.pointer(to)))
            }
            Transfer::Write => {
                enqueue!(common, clEnqueueWriteBuffer(target, blocks, to.start, bytes, self.pointer(from)))
            }
            Transfer::Copy => enqueue!(common, clEnqueueCopyBuffer(source, target, from.start, to.start, bytes)),
            Transfer::CopySvm => {
                enqueue!(common, clEnqueueSVMMemcpy(blocks, self.pointer(to), self.pointer(from), bytes))
            }
            Transfer::ReadRect | Transfer::WriteRect | Transfer::CopyRect => self.transfer_box(common, call, from, to),
            Transfer::ReadImage => {
                let [origin, size] = self.pixels(from);
                let [row, slice] = host_pitches(self.program.image(from.memory).unwrap().kind, to);
                let host = self.pointer(to);
                enqueue!(common, clEnqueueReadImage(source, blocks, origin.as_ptr(), size.as_ptr(), row, slice, host))
            }
            Transfer::WriteImage => {
                let [origin, size] = self.pixels(to);
                let [row, slice] = host_pitches(self.program.image(to.memory).unwrap().kind, from);
                let host = self.pointer(from);
                enqueue!(common, clEnqueueWriteImage(target, blocks, origin.as_ptr(), size.as_ptr(), row, slice, host))
            }
            Transfer::CopyImage => {
                let [origin, size] = self.pixels(from);
                let [place, _] = self.pixels(to);
                enqueue!(common, clEnqueueCopyImage(source, target, origin.as_ptr(), place.as_ptr(), size.as_ptr()))
            }
            Transfer::ImageToBuffer => {
                let [origin, size] = self.pixels(from);
                enqueue!(common, clEnqueueCopyImageToBuffer(source, target, origin.as_ptr(), size.as_ptr(), to.start))
            }
            Transfer::BufferToImage => {
                let [origin, size] = self.pixels(to);
                enqueue!(common, clEnqueueCopyBufferToImage(source, target, from.start, origin.as_ptr(), size.as_ptr()))
            }
        }
    }

    fn transfer_box(&self, common: &Common, call: Transfer, from: Area, to: Area) -> cl_int {
        // A read and a write both name the buffer first.
        let sides = if call == Transfer::WriteRect { [to, from] } else { [from, to] };
        let [first, second] = sides.map(|area| self.handle(area.memory));
        let origins = sides.map(Area::origin);
        let [origin, other_origin] = origins.each_ref().map(|origin| origin.as_ptr());
        let [row, other_row] = sides.map(|area| area.row_pitch);
        let [slice, other_slice] = sides.map(|area| area.slice_pitch);
        let size = from.size.as_ptr();
        let blocks = common.blocks;
        match call {
            Transfer::ReadRect => enqueue!(
                common,
                clEnqueueReadBufferRect(
                    first,
                    blocks,
                    origin,
                    other_origin,
                    size,
                    row,
                    slice,
                    other_row,
                    other_slice,
                    second
                )
            ),
            Transfer::WriteRect => enqueue!(
                common,
                clEnqueueWriteBufferRect(
                    first,
                    blocks,
                    origin,
                    other_origin,
                    size,
                    row,
                    slice,
                    other_row,
                    other_slice,
                    second
                )
            ),
            _ => enqueue!(
                common,
                clEnqueueCopyBufferRect(first, second, origin, other_origin, size, row, slice, other_row, other_slice)
            ),
        }
    }

    fn fill(&self, common: &Common, area: Area, pattern: &[u8]) -> cl_int {
        let memory = self.handle(area.memory);
        if let Some(image) = self.program.image(area.memory) {
            let color = image.format.decode(pattern);
            let [origin, size] = self.pixels(area);
            return enqueue!(common, clEnqueueFillImage(memory, color.as_ptr().cast(), origin.as_ptr(), size.as_ptr()));
        }
        let bytes = pattern.as_ptr().cast();
        if self.is_svm(area.memory) {
            enqueue!(common, clEnqueueSVMMemFill(self.pointer(area), bytes, pattern.len(), area.bytes()))
        } else {
            enqueue!(common, clEnqueueFillBuffer(memory, bytes, pattern.len(), area.start, area.bytes()))
        }
    }

    fn map(&self, common: &Common, mapping: MemoryId) -> cl_int {
        let (area, mode) = self.program.mapping(mapping).unwrap();
        let flags = match mode {
            MapMode::Read => CL_MAP_READ,
            MapMode::Write => CL_MAP_WRITE,
            MapMode::ReadWrite => CL_MAP_READ | CL_MAP_WRITE,
            MapMode::Invalidate => CL_MAP_WRITE_INVALIDATE_REGION,
        };
        let memory = self.handle(area.memory);
        let blocks = common.blocks;
        let mut code = CL_SUCCESS;
        let pointer = match self.program.memories[area.memory].kind {
            Kind::Svm => {
                code = enqueue!(common, clEnqueueSVMMap(blocks, flags, self.pointer(area), area.bytes()));
                self.pointer(area)
            }
            Kind::Image(image, _) => {
                let [origin, size] = self.pixels(area);
                let [mut row, mut slice] = [0; 2];
                let pointer = enqueue!(
                    common,
                    clEnqueueMapImage(memory, blocks, flags, origin.as_ptr(), size.as_ptr(), &mut row, &mut slice),
                    &mut code
                );
                // The layers of such an array are the rows of its areas.
                let row = if image.kind == ImageKind::Image1dArray { slice } else { row };
                self.pitches[mapping].set([row, slice]).unwrap();
                pointer
            }
            _ => enqueue!(common, clEnqueueMapBuffer(memory, blocks, flags, area.start, area.bytes()), &mut code),
        };
        self.memories[mapping].set(Shared(pointer)).unwrap();
        code
    }
}
