//! Commands as data, for any engine, and the memory that each one uses.

mod job;

use std::sync::Arc;

use vulclan_ir::image::Region;
use vulclan_ir::usage::Access;
use vulclan_runner::{HostMemory, Rect};

pub use self::job::Job;
pub(crate) use self::job::Object;
use crate::allocation::Allocation;
use crate::{Buffer, Image};

/// Something for an engine to do. All the memory that it uses must be on one device.
#[derive(Clone)]
pub enum Command {
    /// Does nothing, and ends when the commands before it have ended.
    Marker,
    Launch(Job),
    /// The places have one size in bytes, rows and slices, and do not overlap.
    Copy {
        from: Place,
        to: Place,
    },
    /// In a buffer, the box must have no gaps, and must start and end at multiples of the pattern's size. That size is
    /// a power of two up to 128.
    Fill {
        pattern: Vec<u8>,
        to: Place,
    },
    /// A marker that stands for the host's direct access to a buffer. It comes before a read, or after an overwrite.
    HostAccess(Buffer, Access),
}

/// One end of a transfer. The box is inside the memory.
#[derive(Clone)]
pub enum Place {
    Host(HostMemory, Rect),
    Buffer(Buffer, Rect),
    Image(Image, Region),
}

pub(crate) struct Use {
    pub allocation: Arc<Allocation>,
    pub rect: Rect,
    pub access: Access,
    /// Every byte is certain to be written. This is false for a kernel, which may write any of them or none.
    pub overwrites: bool,
}

pub(crate) type Uses = Vec<Use>;

impl Image {
    pub(crate) fn whole(&self) -> Place {
        Place::Image(self.clone(), self.layout.whole())
    }
}

impl Place {
    pub fn whole(buffer: &Buffer) -> Place {
        Place::Buffer(buffer.clone(), Rect::linear(0, buffer.size()))
    }

    pub fn all_of(memory: HostMemory) -> Place {
        let rect = Rect::linear(0, memory.size());
        Place::Host(memory, rect)
    }

    /// Host memory with room for the bytes of `other`, with no gaps.
    pub fn packed_like(memory: HostMemory, other: &Place) -> Place {
        Place::Host(memory, Rect::packed(other.size()))
    }

    /// The bytes of a row, the rows and the slices.
    pub fn size(&self) -> [usize; 3] {
        match self {
            Place::Host(_, rect) | Place::Buffer(_, rect) => rect.size,
            Place::Image(image, region) => image.rect_of(*region).size,
        }
    }

    /// The box in its allocation, unless it is the host's.
    pub(crate) fn locate(&self) -> Option<(&Arc<Allocation>, Rect)> {
        match self {
            Place::Host(..) => None,
            Place::Buffer(buffer, rect) => Some((&buffer.allocation, rect.moved(buffer.start))),
            Place::Image(image, region) => Some((&image.allocation, image.rect_of(*region))),
        }
    }

    pub(crate) fn note_written(&self) {
        self.locate().into_iter().for_each(|(allocation, rect)| allocation.note_written(rect));
    }

    fn used(&self, access: Access, overwrites: bool) -> Option<Use> {
        self.locate().map(|(allocation, rect)| Use { allocation: allocation.clone(), rect, access, overwrites })
    }
}

impl Command {
    /// Marks all the bytes that the command may write as written. A contiguous copy instead carries the source's
    /// unwritten ranges over to its target.
    pub(crate) fn note_written_bytes(&self) {
        let ends = if let Command::Copy { from, to } = self { from.locate().zip(to.locate()) } else { None };
        let ends = ends.filter(|(from, to)| from.1.is_contiguous() && to.1.is_contiguous());
        let passed_on = ends.map(|((source, from), _)| source.unwritten_within(from.extent())).unwrap_or_default();
        self.uses().iter().filter(|used| used.access.writes).for_each(|used| used.allocation.note_written(used.rect));
        if let Some(((_, from), (target, to))) = ends
            && let Command::Copy { to: Place::Buffer(..), .. } = self
        {
            let moved = |offset: usize| offset - from.start + to.start;
            passed_on.into_iter().for_each(|range| target.add_unwritten(moved(range.start)..moved(range.end)));
        }
    }

    pub(crate) fn uses(&self) -> Uses {
        let overwritten = |place: &Place| place.used(Access::WRITE, true);
        match self {
            Command::Marker => Uses::new(),
            Command::Copy { from, to } => from.used(Access::READ, false).into_iter().chain(overwritten(to)).collect(),
            Command::Fill { to, .. } => overwritten(to).into_iter().collect(),
            Command::HostAccess(buffer, access) => {
                Place::whole(buffer).used(*access, access.writes).into_iter().collect()
            }
            Command::Launch(job) => {
                let used = |(binding, object): &(Option<usize>, Object)| {
                    object.reach().used(job.described().access(*binding), false)
                };
                job.objects.iter().filter_map(used).collect()
            }
        }
    }
}
