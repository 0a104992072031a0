//! Chooses a program's memories and commands. [`Schedule`] adds what orders them.

use fastrand::Rng;
use opencl_sys::{CL_COMPLETE, CL_RUNNING, CL_SUBMITTED};

use super::access::{self, Access};
use super::kernels::Kernel;
use super::program::*;
use super::schedule::Schedule;
use super::shapes;

const MAX_THREADS: usize = 3;
pub const PAGE: usize = 4096;
/// No Vulkan device asks more of a sub-buffer's origin.
const SUB_BUFFER_ALIGNMENT: usize = 256;
/// Few enough that commands often meet.
const MAX_LIVE: usize = 12;
/// The first memory is the host's, and as large as any.
const LARGEST_HOST: MemoryId = 0;

const IMAGE_KINDS: [ImageKind; 6] = [
    ImageKind::Image1d,
    ImageKind::Image1dBuffer,
    ImageKind::Image1dArray,
    ImageKind::Image2d,
    ImageKind::Image2dArray,
    ImageKind::Image3d,
];

#[derive(Clone, Copy)]
pub struct Offered {
    pub images: bool,
    pub svm: bool,
}

pub fn generate(seed: u64, offered: Offered) -> Program {
    let mut rng = Rng::with_seed(seed);
    // Some programs have transfers that the driver must cut up, and some have ones too large to go with their command.
    let (largest, choices) = match seed {
        _ if seed % 48 == 7 => (rng.usize(5 << 20..10 << 20), 20),
        _ if seed % 6 == 2 => (rng.usize(70_000..250_000), 40),
        _ => (rng.usize(600..10_000), 70),
    };
    let queues = (0..rng.usize(1..=4)).map(|_| Queue { is_in_order: rng.u32(..3) > 0, is_profiled: rng.u32(..3) == 0 });
    let queues = queues.collect();
    let threads = if rng.u32(..3) == 0 { rng.usize(2..=MAX_THREADS) } else { 1 };
    let program = Program { seed, threads, queues, memories: Vec::new(), steps: Vec::new() };
    let mut generator = Generator {
        schedule: Schedule::new(program, rng.fork()),
        offered: Offered { images: offered.images && rng.bool(), svm: offered.svm && rng.bool() },
        formats: [shapes::format(&mut rng), shapes::format(&mut rng)],
        // A program that seldom waits lets many commands be pending at once.
        patience: rng.choice([2, 6, 40]).unwrap(),
        largest,
        live: Vec::new(),
        results: Vec::new(),
        queue: 0,
        rng,
    };
    generator.start();
    let mut made = 0;
    while made < choices {
        made += usize::from(generator.choose().is_some());
    }
    generator.end()
}

/// Its methods that give an `Option` give `None` if what they chose is not allowed, and have then added no step.
struct Generator {
    schedule: Schedule,
    rng: Rng,
    offered: Offered,
    /// Only images of one format can be copied to each other.
    formats: [Format; 2],
    /// One in so many chances to wait on the host is taken.
    patience: u32,
    largest: usize,
    /// The memories that commands may name, mappings included.
    live: Vec<MemoryId>,
    /// The host memories that hold the last contents of others.
    results: Vec<MemoryId>,
    /// That of the next command.
    queue: QueueId,
}

/// What one side of a command may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Buffer,
    Image,
    Svm,
    BufferOrSvm,
    /// Whatever can be mapped or released.
    Object,
    Mapping,
    /// The host's memory, SVM, or a mapping of a buffer or of SVM.
    ReadablePointer,
    WritablePointer,
}

impl Generator {
    fn start(&mut self) {
        self.create(Kind::Host, self.largest);
        self.create(Kind::Host, self.largest / 3);
        self.create_buffer();
        for _ in 0..self.rng.u32(3..8) {
            self.create_any();
        }
    }

    fn choose(&mut self) -> Option<()> {
        if self.one_in(4) {
            self.schedule.thread = self.rng.usize(..self.program().threads);
        }
        if self.one_in(3) || !self.schedule.live_queues.contains(&self.queue) {
            self.queue = *self.rng.choice(&self.schedule.live_queues)?;
        }
        match self.rng.u32(..100) {
            0..14 => self.transfer(),
            14..24 => self.transfer_box(),
            24..38 => self.transfer_pixels(),
            38..42 => self.relay(),
            42..49 => self.fill(),
            49..64 => self.launch(),
            64..70 => self.launch_on_image(),
            70..76 => self.map(),
            76..81 => self.pick(Role::Mapping).map(|mapping| self.unmap(mapping)),
            81..87 => self.touch_on_host(),
            87..91 => self.create_any(),
            91..93 => self.release(),
            _ => self.synchronize(),
        }
    }

    /// Checks all that is left, and releases it while the last commands are still pending.
    fn end(mut self) -> Program {
        while let Some(mapping) = self.pick(Role::Mapping) {
            self.unmap(mapping);
        }
        for memory in self.live.clone().into_iter().rev() {
            if self.has_role(memory, Role::Object) {
                self.read_back(memory);
                self.retire(memory);
            }
        }
        for host in [self.live.clone(), self.results.clone()].concat() {
            self.schedule.on_host(Action::Check(self.program().whole(host)));
        }
        self.schedule.into_program()
    }

    fn program(&self) -> &Program {
        &self.schedule.program
    }

    fn size(&self, memory: MemoryId) -> usize {
        self.program().memories[memory].size
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn has_role(&self, memory: MemoryId, role: Role) -> bool {
        let is_pointer = matches!(role, Role::ReadablePointer | Role::WritablePointer);
        match self.program().memories[memory].kind {
            Kind::Host => is_pointer,
            Kind::Svm => is_pointer || matches!(role, Role::Svm | Role::BufferOrSvm | Role::Object),
            Kind::Buffer(_) => matches!(role, Role::Buffer | Role::BufferOrSvm | Role::Object),
            Kind::Image(..) => matches!(role, Role::Image | Role::Object),
            // The pitches of an image's mapping are not known until it is made.
            Kind::Mapping(..) if self.program().image(memory).is_some() => role == Role::Mapping,
            Kind::Mapping(_, MapMode::Read) => matches!(role, Role::Mapping | Role::ReadablePointer),
            Kind::Mapping(..) => is_pointer || role == Role::Mapping,
        }
    }

    fn pick(&mut self, role: Role) -> Option<MemoryId> {
        let fitting: Vec<_> = self.live.iter().copied().filter(|&memory| self.has_role(memory, role)).collect();
        self.rng.choice(fitting)
    }

    fn place(&mut self, memory: MemoryId, bytes: usize, alignment: usize) -> Option<Area> {
        let last = self.size(memory).checked_sub(bytes)?;
        Some(Area::linear(memory, shapes::offset(&mut self.rng, last, alignment), bytes))
    }

    fn place_box(&mut self, memory: MemoryId, size: [usize; 3]) -> Option<Area> {
        let room = self.size(memory);
        shapes::place_box(&mut self.rng, memory, room, size)
    }

    /// Some part of a memory. That of an image is whole pixels.
    fn part_of(&mut self, memory: MemoryId, alignment: usize) -> Option<Area> {
        if let Some(image) = self.program().image(memory) {
            let size = image.size.map(|max| shapes::length(&mut self.rng, max));
            return Some(shapes::place_pixels(&mut self.rng, memory, image, size));
        }
        let most = Some(self.size(memory) / alignment).filter(|&most| most > 0)?;
        let bytes = shapes::length(&mut self.rng, most) * alignment;
        self.place(memory, bytes, alignment)
    }

    fn share_a_root(&self, first: MemoryId, second: MemoryId) -> bool {
        self.program().memories[first].root == self.program().memories[second].root
    }

    /// Whether no mapping that is open forbids it.
    fn is_allowed(&self, access: Access) -> bool {
        let mut others = self.live.iter().filter(|&&live| live != access.through && self.has_role(live, Role::Mapping));
        others.all(|&mapping| !Access::of_mapping(self.program(), mapping).conflicts_with(access))
    }

    fn enqueue(&mut self, command: Command) -> Option<()> {
        access::of_command(self.program(), &command).into_iter().all(|access| self.is_allowed(access)).then_some(())?;
        let can_block = match command {
            Command::Transfer { call, .. } => call.can_block(),
            Command::Map(_) => true,
            _ => false,
        };
        let blocks = can_block && self.one_in(self.patience);
        let gate = match self.rng.u32(..24) {
            0 | 1 => Some(self.schedule.create_gate()),
            2 => self.rng.choice(&self.schedule.gates).copied(),
            _ => None,
        };
        self.schedule.enqueue(self.queue, command, gate.into_iter().collect(), blocks);
        Some(())
    }

    fn add(&mut self, kind: Kind, size: usize, within: Option<Area>) -> MemoryId {
        let id = self.program().memories.len();
        let place = within.map_or(Area::linear(id, 0, size), |area| self.program().in_root(area));
        self.schedule.program.memories.push(Memory { kind, root: place.memory, offset: place.start, size });
        id
    }

    /// Creates a memory with bytes of its own, and defines them all.
    fn create(&mut self, kind: Kind, size: usize) {
        let memory = self.add(kind, size, None);
        self.live.push(memory);
        self.schedule.on_host(Action::Create(memory));
        let call = match kind {
            Kind::Svm => Transfer::CopySvm,
            Kind::Buffer(Backing::Own { is_copied: false, .. }) => Transfer::Write,
            Kind::Image(_, Backing::Own { is_copied: false, .. }) => Transfer::WriteImage,
            _ => return,
        };
        let to = self.program().whole(memory);
        let from = Area { memory: LARGEST_HOST, start: self.rng.usize(..=self.largest - size), ..to };
        self.enqueue(Command::Transfer { call, from, to }).expect("nothing has it mapped");
    }

    fn create_within(&mut self, kind: Kind, part: Area) {
        let memory = self.add(kind, part.bytes(), Some(part));
        self.live.push(memory);
        self.schedule.on_host(Action::Create(memory));
    }

    fn new_size(&mut self) -> usize {
        match self.rng.u32(..8) {
            0 => self.rng.usize(1..=64),
            // A driver may import the host's memory only in whole pages.
            1 | 2 if self.largest >= PAGE => self.rng.usize(1..=self.largest / PAGE) * PAGE,
            _ => self.rng.usize(self.largest / 2..=self.largest),
        }
    }

    fn new_backing(&mut self) -> Backing {
        match self.rng.u32(..8) {
            0 => Backing::Borrowed { misalignment: 0 },
            1 => Backing::Borrowed { misalignment: 256 * self.rng.usize(1..16) },
            2 => Backing::Borrowed { misalignment: self.rng.usize(..PAGE) | 1 },
            _ => Backing::Own { is_pinned: self.one_in(3), is_copied: self.rng.bool() },
        }
    }

    fn create_any(&mut self) -> Option<()> {
        (self.live.len() < MAX_LIVE).then_some(())?;
        match self.rng.u32(..10) {
            0..4 if self.offered.images => self.create_image()?,
            4 | 5 if self.offered.svm => {
                let size = self.new_size();
                self.create(Kind::Svm, size);
            }
            6..9 => self.create_view()?,
            _ => self.create_buffer(),
        }
        Some(())
    }

    fn create_buffer(&mut self) {
        let backing = self.new_backing();
        let size = match backing {
            // The driver imports no less than this, and works in place only on multiples of 256 bytes.
            Backing::Borrowed { .. } if self.one_in(3) => (64 << 10) + 128 * self.rng.usize(..4),
            _ => self.new_size(),
        };
        self.create(Kind::Buffer(backing), size);
    }

    /// A sub-buffer, or a buffer over SVM.
    fn create_view(&mut self) -> Option<()> {
        let parent = self.pick(Role::BufferOrSvm)?;
        let room = self.size(parent);
        let bytes = shapes::length(&mut self.rng, room);
        let part = match self.program().memories[parent].kind {
            Kind::Svm => Area::linear(parent, 0, bytes),
            Kind::Buffer(Backing::Within(_)) => return None,
            _ => self.place(parent, bytes, SUB_BUFFER_ALIGNMENT)?,
        };
        self.create_within(Kind::Buffer(Backing::Within(parent)), part);
        Some(())
    }

    fn create_image(&mut self) -> Option<()> {
        let kind = self.rng.choice(IMAGE_KINDS)?;
        let format = self.formats[usize::from(self.one_in(4))];
        let parent = if kind == ImageKind::Image1dBuffer { Some(self.pick(Role::Buffer)?) } else { None };
        let room = match parent {
            Some(parent) => self.size(parent),
            None => self.new_size(),
        };
        let image = shapes::image(&mut self.rng, kind, format, room)?;
        let bytes = image.size.iter().product::<usize>() * format.pixel_bytes();
        match parent {
            Some(parent) => {
                self.create_within(Kind::Image(image, Backing::Within(parent)), Area::linear(parent, 0, bytes))
            }
            None => {
                let backing = self.new_backing();
                self.create(Kind::Image(image, backing), bytes);
            }
        }
        Some(())
    }

    fn release(&mut self) -> Option<()> {
        let memory = self.pick(Role::Object)?;
        let is_svm = self.has_role(memory, Role::Svm);
        // A buffer keeps its parent alive, but nothing keeps SVM alive.
        let needs_it = |&other: &MemoryId| {
            other != memory && self.share_a_root(other, memory) && (is_svm || self.has_role(other, Role::Mapping))
        };
        (!self.live.iter().any(needs_it)).then_some(())?;
        if self.rng.bool() {
            self.read_back(memory);
        }
        self.retire(memory);
        Some(())
    }

    fn retire(&mut self, memory: MemoryId) {
        self.live.retain(|&live| live != memory);
        if self.has_role(memory, Role::Svm) && !self.one_in(self.patience) {
            self.enqueue(Command::FreeSvm(memory)).expect("nothing has it mapped");
        } else {
            self.schedule.on_host(Action::Release(memory));
        }
    }

    fn read_back(&mut self, memory: MemoryId) {
        let host = self.add(Kind::Host, self.size(memory), None);
        self.results.push(host);
        self.schedule.on_host(Action::Create(host));
        let call = match self.program().memories[memory].kind {
            Kind::Svm => Transfer::CopySvm,
            Kind::Image(..) => Transfer::ReadImage,
            _ => Transfer::Read,
        };
        let from = self.program().whole(memory);
        self.enqueue(Command::Transfer { call, from, to: Area { memory: host, ..from } })
            .expect("nothing has it mapped");
    }

    /// Refuses sides that are near enough for OpenCL to call it an overlap.
    fn enqueue_apart(&mut self, call: Transfer, from: Area, to: Area) -> Option<()> {
        (!self.program().in_root(from).spans_meet(self.program().in_root(to))).then_some(())?;
        self.enqueue(Command::Transfer { call, from, to })
    }

    fn pick_sides(&mut self, call: Transfer) -> Option<[MemoryId; 2]> {
        let [source, target] = match call {
            Transfer::Read | Transfer::ReadRect => [Role::Buffer, Role::WritablePointer],
            Transfer::Write | Transfer::WriteRect => [Role::ReadablePointer, Role::Buffer],
            Transfer::Copy | Transfer::CopyRect => [Role::Buffer, Role::Buffer],
            Transfer::ReadImage => [Role::Image, Role::WritablePointer],
            Transfer::WriteImage => [Role::ReadablePointer, Role::Image],
            Transfer::CopyImage => [Role::Image, Role::Image],
            Transfer::ImageToBuffer => [Role::Image, Role::Buffer],
            Transfer::BufferToImage => [Role::Buffer, Role::Image],
            Transfer::CopySvm if self.offered.svm => [Role::ReadablePointer, Role::WritablePointer],
            Transfer::CopySvm => return None,
        };
        Some([self.pick(source)?, self.pick(target)?])
    }

    fn transfer(&mut self) -> Option<()> {
        let call = self.rng.choice([Transfer::Read, Transfer::Write, Transfer::Copy, Transfer::CopySvm])?;
        let [source, target] = self.pick_sides(call)?;
        let room = self.size(source).min(self.size(target));
        let bytes = shapes::length(&mut self.rng, room);
        let from = self.place(source, bytes, 1)?;
        let to = self.place(target, bytes, 1)?;
        self.enqueue_apart(call, from, to)
    }

    fn transfer_box(&mut self) -> Option<()> {
        let call = self.rng.choice([Transfer::ReadRect, Transfer::WriteRect, Transfer::CopyRect])?;
        let [source, target] = self.pick_sides(call)?;
        let room = self.size(source).min(self.size(target));
        let size = shapes::box_size(&mut self.rng, room);
        let from = self.place_box(source, size)?;
        if source != target {
            let to = self.place_box(target, size)?;
            return self.enqueue_apart(call, from, to);
        }
        // Within one buffer, the pitches must be the same.
        if let Some(to) = shapes::interleaved(&mut self.rng, from, room) {
            return self.enqueue(Command::Transfer { call, from, to });
        }
        let start = self.place(target, from.span().len(), 1)?.start;
        self.enqueue_apart(call, from, Area { start, ..from })
    }

    fn transfer_pixels(&mut self) -> Option<()> {
        use Transfer::{BufferToImage, CopyImage, ImageToBuffer, ReadImage, WriteImage};
        let call = self.rng.choice([ReadImage, WriteImage, CopyImage, CopyImage, ImageToBuffer, BufferToImage])?;
        let [source, target] = self.pick_sides(call)?;
        (source == target || !self.share_a_root(source, target)).then_some(())?;
        if call == CopyImage {
            return self.copy_image(source, target);
        }
        let reads_image = matches!(call, ReadImage | ImageToBuffer);
        let [image, other] = if reads_image { [source, target] } else { [target, source] };
        let pixels = self.part_of(image, 1)?;
        let bytes = match call {
            ReadImage | WriteImage => self.place_box(other, pixels.size)?,
            _ => self.place(other, pixels.bytes(), 1)?,
        };
        let [from, to] = if reads_image { [pixels, bytes] } else { [bytes, pixels] };
        self.enqueue(Command::Transfer { call, from, to })
    }

    fn copy_image(&mut self, source: MemoryId, target: MemoryId) -> Option<()> {
        let source_image = self.program().image(source)?;
        let target_image = self.program().image(target).filter(|image| image.format == source_image.format)?;
        let most = [0, 1, 2].map(|axis| source_image.size[axis].min(target_image.size[axis]));
        let size = most.map(|most| shapes::length(&mut self.rng, most));
        let from = shapes::place_pixels(&mut self.rng, source, source_image, size);
        let to = shapes::place_pixels(&mut self.rng, target, target_image, size);
        (!from.overlaps(to)).then_some(())?;
        self.enqueue(Command::Transfer { call: Transfer::CopyImage, from, to })
    }

    /// Reads a buffer, and writes another from the same pointer.
    fn relay(&mut self) -> Option<()> {
        let [source, pointer] = self.pick_sides(Transfer::Read)?;
        let target = self.pick(Role::Buffer)?;
        let from = self.part_of(source, 1)?;
        let through = self.place(pointer, from.bytes(), 1)?;
        let to = self.place(target, from.bytes(), 1)?;
        self.enqueue_apart(Transfer::Read, from, through)?;
        self.enqueue_apart(Transfer::Write, through, to).or(Some(()))
    }

    fn fill(&mut self) -> Option<()> {
        let memory = self.pick(Role::Object)?;
        let pixel = self.program().image(memory).map(|image| image.format.pixel_bytes());
        let mut pattern = vec![0; pixel.unwrap_or(1 << self.rng.u32(..=7))];
        // A pattern that repeats within itself may take a shorter way.
        if self.one_in(6) {
            pattern.fill(self.rng.u8(..));
        } else {
            self.rng.fill(&mut pattern);
        }
        let area = self.part_of(memory, pattern.len())?;
        self.enqueue(Command::Fill { area, pattern })
    }

    fn launch(&mut self) -> Option<()> {
        let follows = self.offered.svm && self.one_in(6);
        let kernel = if follows { Kernel::Follow } else { self.rng.choice(Kernel::OF_BUFFERS)? };
        let role = if follows { Role::Svm } else { Role::BufferOrSvm };
        let memories = kernel.writes().iter().map(|_| self.pick(role)).collect::<Option<Vec<_>>>()?;
        let element = kernel.element_bytes();
        let most = memories.iter().map(|&memory| self.size(memory) / element).min().filter(|&most| most > 0)?;
        let items = shapes::length(&mut self.rng, most.min(kernel.max_items()));
        let mut areas = Vec::<Area>::new();
        for memory in memories {
            let bytes = if kernel == Kernel::Sum && areas.is_empty() { element } else { items * element };
            let same = areas.iter().copied().find(|area| area.memory == memory && area.bytes() == bytes);
            areas.push(same.filter(|_| self.rng.bool()).or_else(|| self.place(memory, bytes, element))?);
        }
        self.enqueue_launch(kernel, areas, items)
    }

    fn launch_on_image(&mut self) -> Option<()> {
        let image = self.pick(Role::Image)?;
        let buffer = self.pick(Role::BufferOrSvm).filter(|&buffer| !self.share_a_root(buffer, image))?;
        let Image { kind, format, .. } = self.program().image(image)?;
        let pixels = self.part_of(image, 1)?;
        let items = pixels.bytes() / format.pixel_bytes();
        let words = self.place(buffer, 4 * items, 4)?;
        if self.rng.bool() {
            self.enqueue_launch(Kernel::Load(kind), vec![words, pixels], items)
        } else {
            self.enqueue_launch(Kernel::Store(kind), vec![pixels, words], items)
        }
    }

    /// Refuses a launch whose work-items would race.
    fn enqueue_launch(&mut self, kernel: Kernel, areas: Vec<Area>, items: usize) -> Option<()> {
        let in_roots: Vec<_> = areas.iter().map(|&area| self.program().in_root(area)).collect();
        let mut written = in_roots.iter().zip(kernel.writes()).filter(|(_, writes)| **writes);
        written.all(|(area, _)| in_roots.iter().all(|other| area == other || !area.overlaps(*other))).then_some(())?;
        let launch = Launch { kernel, areas, items, salt: self.rng.u32(..), has_own_kernel: self.one_in(8) };
        self.enqueue(Command::Launch(launch))
    }

    fn map(&mut self) -> Option<()> {
        let memory = self.pick(Role::Object)?;
        let area = self.part_of(memory, 1)?;
        let mode = self.rng.choice([MapMode::Read, MapMode::Write, MapMode::ReadWrite, MapMode::Invalidate])?;
        let mapping = self.add(Kind::Mapping(area, mode), area.span().len(), Some(area));
        // An unmap names only the pointer, so two mappings must not share one.
        let place = |memory: MemoryId| self.program().in_root(self.program().whole(memory)).start;
        let has_same_start = |&other: &MemoryId| self.share_a_root(other, mapping) && place(other) == place(mapping);
        let is_ambiguous = self.live.iter().filter(|&&other| self.has_role(other, Role::Mapping)).any(has_same_start);
        if is_ambiguous || self.enqueue(Command::Map(mapping)).is_none() {
            self.schedule.program.memories.pop();
            return None;
        }
        self.live.push(mapping);
        if mode == MapMode::Invalidate && self.read_into(mapping).is_none() {
            self.schedule.on_host(Action::Overwrite(self.program().whole(mapping)));
        }
        Some(())
    }

    /// Defines all of a mapping with no wait on the host.
    fn read_into(&mut self, mapping: MemoryId) -> Option<()> {
        let source = self.pick(Role::Buffer).filter(|_| self.has_role(mapping, Role::WritablePointer))?;
        let from = self.place(source, self.size(mapping), 1)?;
        self.enqueue_apart(Transfer::Read, from, self.program().whole(mapping))
    }

    fn unmap(&mut self, mapping: MemoryId) {
        if self.one_in(self.patience / 2) {
            self.touch(mapping);
        }
        self.enqueue(Command::Unmap(mapping)).expect("what allowed the map still holds");
        self.live.retain(|&live| live != mapping);
    }

    fn touch_on_host(&mut self) -> Option<()> {
        let role = if self.rng.bool() { Role::Mapping } else { Role::ReadablePointer };
        let memory = self.pick(role).filter(|&memory| !self.has_role(memory, Role::Svm))?;
        self.one_in(self.patience / 2).then(|| self.touch(memory))
    }

    /// Checks or overwrites part of the host's memory or of a mapping, or does both.
    fn touch(&mut self, memory: MemoryId) {
        let whole = self.program().whole(memory);
        let area = match self.program().image(memory) {
            Some(_) => Area { size: whole.size.map(|most| shapes::length(&mut self.rng, most)), ..whole },
            None => self.part_of(memory, 1).unwrap_or(whole),
        };
        let is_writable = self.program().mapping(memory).is_none_or(|(_, mode)| mode != MapMode::Read);
        if !is_writable || self.rng.bool() {
            self.schedule.on_host(Action::Check(area));
        }
        if is_writable && !self.one_in(3) {
            self.schedule.on_host(Action::Overwrite(area));
        }
    }

    /// Calls that no result needs.
    fn synchronize(&mut self) -> Option<()> {
        let recent = self.schedule.commands().get(self.rng.usize(..4)).copied();
        match self.rng.u32(..12) {
            0 | 1 => {
                let command = if self.rng.bool() { Command::Marker } else { Command::Barrier };
                let waits = recent.filter(|_| self.rng.bool()).into_iter().collect();
                self.schedule.enqueue(self.queue, command, waits, false);
            }
            2..5 => {
                let status = self.rng.choice([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE])?;
                self.schedule.add_callback(recent?, status, None);
            }
            5 | 6 => self.schedule.flush(self.queue),
            7 if self.one_in(self.patience) => self.schedule.finish(self.queue),
            8 if self.schedule.live_queues.len() > 1 => {
                self.schedule.release_queue(self.queue);
                self.queue = self.schedule.live_queues[0];
            }
            9 => self.schedule.expect_some_completion(),
            _ => {
                let gate = *self.rng.choice(&self.schedule.gates)?;
                self.schedule.open(gate);
            }
        }
        Some(())
    }
}
