//! Commands, as plain data. Each holds all that it uses.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::image::Region;
use vulclan_ir::launch::{self, Binding, NdRange};

use crate::{Buffer, HostMemory, Image, Kernel, Rect};

pub enum Command {
    /// Does nothing, and ends when the commands before it have ended.
    Marker,
    Launch(Launch),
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
    /// Gives a new image its layout, and zeros.
    Clear(Arc<Image>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CommandOptions {
    /// The command runs by itself, and its time comes from the device's clock.
    pub is_profiled: bool,
    /// Something waits for the command, so it must not share a submit with long work that comes after it.
    pub is_watched: bool,
}

/// One end of a transfer. The box is inside the memory.
#[derive(Clone)]
pub enum Place {
    Host(HostMemory, Rect),
    Buffer(Arc<Buffer>, Rect),
    Image(Arc<Image>, Region),
}

/// The bindings fit the kernel's interface, and the range fits the device's limits.
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub range: NdRange,
    pub bindings: Vec<Binding>,
    /// The memory that the launch may touch. Each object comes with the index of the binding that points into it, if
    /// any does.
    pub objects: Vec<(Option<usize>, Object)>,
    /// If the launch runs for longer than this, the device is unusable afterwards.
    pub timeout: Option<Duration>,
}

/// Memory that a launch may touch.
pub enum Object {
    Buffer(Arc<Buffer>, Range<usize>),
    Image(Arc<Image>),
}

impl Place {
    /// The bytes of a row, the rows and the slices.
    pub(crate) fn size(&self) -> [usize; 3] {
        match self {
            Place::Host(_, rect) | Place::Buffer(_, rect) => rect.size,
            Place::Image(image, region) => {
                let [width, rows, slices] = region.size.map(|length| length as usize);
                [width * image.pixel_bytes(), rows, slices]
            }
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.size().iter().product()
    }

    /// The smallest unit, in bytes, into which a transfer may be cut.
    pub(crate) fn grain(&self) -> usize {
        if let Place::Image(image, _) = self { image.pixel_bytes() } else { 1 }
    }

    /// A box inside this one. Both are counted as [`Place::size`] does.
    pub(crate) fn part(&self, origin: [usize; 3], size: [usize; 3]) -> Place {
        match self {
            Place::Host(memory, rect) => Place::Host(memory.clone(), rect.part(origin, size)),
            Place::Buffer(buffer, rect) => Place::Buffer(buffer.clone(), rect.part(origin, size)),
            Place::Image(image, region) => {
                let in_pixels = |[x, y, z]: [usize; 3]| [x / image.pixel_bytes(), y, z].map(|length| length as u32);
                let origin = std::array::from_fn(|axis| region.origin[axis] + in_pixels(origin)[axis]);
                Place::Image(image.clone(), Region { origin, size: in_pixels(size) })
            }
        }
    }

    /// The keys by which hazard tracking knows this memory.
    pub(crate) fn span(&self) -> Range<u64> {
        match self {
            Place::Host(memory, rect) => memory.span(rect.extent()),
            Place::Buffer(buffer, rect) => buffer.span(rect.extent()),
            Place::Image(image, _) => image.span(),
        }
    }
}

impl Launch {
    pub(crate) fn described(&self) -> launch::Launch<'_> {
        launch::Launch { interface: self.kernel.interface(), range: self.range, bindings: &self.bindings }
    }
}
