//! A program of OpenCL calls, as data.

use std::fmt;
use std::ops::Range;

use super::kernels::Kernel;

pub type MemoryId = usize;
pub type QueueId = usize;
/// Also names the event that the step makes.
pub type StepId = usize;

pub struct Program {
    pub seed: u64,
    pub threads: usize,
    pub queues: Vec<Queue>,
    pub memories: Vec<Memory>,
    /// The results must be those of running these one at a time, in this order.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
pub struct Queue {
    pub is_in_order: bool,
    pub is_profiled: bool,
}

/// Anything that holds bytes, or shows those of another.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub kind: Kind,
    /// The memory that owns the bytes, which may be this one.
    pub root: MemoryId,
    /// Where this starts in the root.
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Host,
    Svm,
    Buffer(Backing),
    Image(Image, Backing),
    Mapping(Area, MapMode),
}

#[derive(Clone, Copy, Debug)]
pub enum Backing {
    /// With or without `CL_MEM_ALLOC_HOST_PTR` and `CL_MEM_COPY_HOST_PTR`.
    Own { is_pinned: bool, is_copied: bool },
    /// `CL_MEM_USE_HOST_PTR`, this many bytes past the start of a page.
    Borrowed { misalignment: usize },
    /// A sub-buffer, an image over a buffer, or a buffer over SVM.
    Within(MemoryId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    Read,
    Write,
    ReadWrite,
    Invalidate,
}

/// Its channels are unsigned integers. The model keeps its pixels with no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub kind: ImageKind,
    pub format: Format,
    /// Layers take the first dimension that the kind leaves free.
    pub size: [usize; 3],
    /// The pixels after each row of the host's memory that it is created from.
    pub padding: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub channels: usize,
    pub channel_bytes: usize,
}

/// A box of bytes in a memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Area {
    pub memory: MemoryId,
    pub start: usize,
    /// The bytes of a row, the rows and the slices.
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

pub struct Step {
    pub thread: usize,
    /// Steps of other threads whose calls must have returned.
    pub after: Vec<StepId>,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Create(MemoryId),
    Release(MemoryId),
    /// The host writes [`Program::bytes_written_by`] there.
    Overwrite(Area),
    /// The host compares it with the model.
    Check(Area),
    Enqueue(Enqueue),
    CreateUserEvent,
    CompleteUserEvent(StepId),
    Callback {
        event: StepId,
        status: i32,
        completes: Option<StepId>,
    },
    Wait(StepId),
    /// Asks for the event's status until it is complete.
    Poll(StepId),
    ExpectComplete(StepId),
    Flush(QueueId),
    Finish(QueueId),
    ReleaseQueue(QueueId),
}

#[derive(Debug)]
pub struct Enqueue {
    pub queue: QueueId,
    pub command: Command,
    pub waits: Vec<StepId>,
    pub blocks: bool,
    pub event: EventUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventUse {
    NotAskedFor,
    ReleasedAtOnce,
    Kept,
}

#[derive(Debug)]
pub enum Command {
    Transfer {
        call: Transfer,
        from: Area,
        to: Area,
    },
    /// An image's pattern is one pixel.
    Fill {
        area: Area,
        pattern: Vec<u8>,
    },
    Launch(Launch),
    /// Creates this mapping.
    Map(MemoryId),
    Unmap(MemoryId),
    FreeSvm(MemoryId),
    Marker,
    Barrier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Read,
    Write,
    Copy,
    ReadRect,
    WriteRect,
    CopyRect,
    ReadImage,
    WriteImage,
    CopyImage,
    ImageToBuffer,
    BufferToImage,
    CopySvm,
}

#[derive(Debug)]
pub struct Launch {
    pub kernel: Kernel,
    /// What the kernel touches through each of its memory arguments.
    pub areas: Vec<Area>,
    pub items: usize,
    pub salt: u32,
    /// The kernel object is created for this launch, and released as soon as that is enqueued.
    pub has_own_kernel: bool,
}

impl Program {
    pub fn initial_bytes(&self, memory: MemoryId) -> Vec<u8> {
        self.random_bytes(2 * memory, self.memories[memory].size)
    }

    pub fn bytes_written_by(&self, step: StepId, area: Area) -> Vec<u8> {
        self.random_bytes(2 * step + 1, area.bytes())
    }

    fn random_bytes(&self, stream: usize, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        fastrand::Rng::with_seed(self.seed << 20 | stream as u64).fill(&mut bytes);
        bytes
    }

    /// The same bytes, as an area of the memory that owns them.
    pub fn in_root(&self, area: Area) -> Area {
        let memory = self.memories[area.memory];
        Area { memory: memory.root, start: memory.offset + area.start, ..area }
    }

    pub fn whole(&self, id: MemoryId) -> Area {
        let memory = self.memories[id];
        match memory.kind {
            Kind::Image(image, _) => image.area(id, [0; 3], image.size),
            Kind::Mapping(area, _) => Area { memory: id, start: 0, ..area },
            _ => Area::linear(id, 0, memory.size),
        }
    }

    /// The image that a memory is, or is a mapping of.
    pub fn image(&self, memory: MemoryId) -> Option<Image> {
        match self.memories[memory].kind {
            Kind::Image(image, _) => Some(image),
            Kind::Mapping(area, _) => self.image(area.memory),
            _ => None,
        }
    }

    pub fn mapping(&self, memory: MemoryId) -> Option<(Area, MapMode)> {
        match self.memories[memory].kind {
            Kind::Mapping(area, mode) => Some((area, mode)),
            _ => None,
        }
    }

    pub fn enqueue(&self, step: StepId) -> Option<&Enqueue> {
        match &self.steps[step].action {
            Action::Enqueue(enqueue) => Some(enqueue),
            _ => None,
        }
    }
}

impl Transfer {
    pub fn can_block(self) -> bool {
        use Transfer::{BufferToImage, Copy, CopyImage, CopyRect, ImageToBuffer};
        !matches!(self, Copy | CopyRect | CopyImage | ImageToBuffer | BufferToImage)
    }
}

impl Format {
    pub fn pixel_bytes(self) -> usize {
        self.channels * self.channel_bytes
    }

    pub fn channel_mask(self) -> u32 {
        u32::MAX >> (32 - 8 * self.channel_bytes)
    }

    /// The color that `read_imageui` gives for a pixel.
    pub fn decode(self, pixel: &[u8]) -> [u32; 4] {
        let mut color = [0, 0, 0, 1];
        for (channel, bytes) in color.iter_mut().zip(pixel.chunks(self.channel_bytes)) {
            *channel = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
        }
        color
    }
}

impl Image {
    /// `origin` and `size` count pixels.
    pub fn area(self, memory: MemoryId, origin: [usize; 3], size: [usize; 3]) -> Area {
        let pixel = self.format.pixel_bytes();
        let row_pitch = self.size[0] * pixel;
        let slice_pitch = self.size[1] * row_pitch;
        let start = origin[0] * pixel + origin[1] * row_pitch + origin[2] * slice_pitch;
        Area { memory, start, size: [size[0] * pixel, size[1], size[2]], row_pitch, slice_pitch }
    }

    /// An area's origin or size, with the bytes of its first dimension as pixels.
    pub fn in_pixels(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x / self.format.pixel_bytes(), y, z]
    }
}

impl Area {
    pub fn linear(memory: MemoryId, start: usize, bytes: usize) -> Area {
        Area { memory, start, size: [bytes, 1, 1], row_pitch: bytes, slice_pitch: bytes }
    }

    pub fn bytes(self) -> usize {
        self.size.iter().product()
    }

    /// From its first byte to its last, gaps included.
    pub fn span(self) -> Range<usize> {
        let last_row = (self.size[2] - 1) * self.slice_pitch + (self.size[1] - 1) * self.row_pitch;
        self.start..self.start + last_row + self.size[0]
    }

    /// Its start as a byte, a row and a slice.
    pub fn origin(self) -> [usize; 3] {
        let in_slice = self.start % self.slice_pitch;
        [in_slice % self.row_pitch, in_slice / self.row_pitch, self.start / self.slice_pitch]
    }

    /// In rising order.
    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let slices = (0..self.size[2]).map(move |z| self.start + z * self.slice_pitch);
        let starts = slices.flat_map(move |slice| (0..self.size[1]).map(move |y| slice + y * self.row_pitch));
        starts.map(move |start| start..start + self.size[0])
    }

    pub fn spans_meet(self, other: Area) -> bool {
        self.memory == other.memory && self.start < other.span().end && other.start < self.span().end
    }

    pub fn overlaps(self, other: Area) -> bool {
        let mut others = other.rows().peekable();
        self.spans_meet(other)
            && self.rows().any(|row| {
                while others.next_if(|other| other.end <= row.start).is_some() {}
                others.peek().is_some_and(|other| other.start < row.end)
            })
    }
}

impl fmt::Debug for Area {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Area { memory, start, size, row_pitch, slice_pitch } = self;
        match size {
            [_, 1, 1] => write!(f, "m{memory}[{:?}]", self.span()),
            _ => write!(f, "m{memory}[{size:?} from {start} with pitches {row_pitch} and {slice_pitch}]"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "seed {}", self.seed)?;
        for (id, queue) in self.queues.iter().enumerate() {
            writeln!(f, "queue {id}: {queue:?}")?;
        }
        for (id, memory) in self.memories.iter().enumerate() {
            writeln!(f, "m{id}: {memory:?}")?;
        }
        for (id, Step { thread, after, action }) in self.steps.iter().enumerate() {
            write!(f, "step {id}, thread {thread}")?;
            if !after.is_empty() {
                write!(f, ", after {after:?}")?;
            }
            match action {
                Action::Enqueue(enqueue) => writeln!(f, ": {enqueue:?}")?,
                _ => writeln!(f, ": {action:?}")?,
            }
        }
        Ok(())
    }
}
