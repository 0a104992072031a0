//! Chooses how a command is carried out: by the host at once, or as steps for the device.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use vulclan_ir::image::Region;
use vulclan_ir::usage::Access;

use super::Active;
use super::launch::Dispatches;
use super::recorder::{Recorded, Recorder, wait_if};
use super::transfer::{Pieces, Transfer};
use crate::copy_kernel::FEW_ROWS;
use crate::{Buffer, Command, HostMemory, Image, Place, Rect, Result};

/// Copying this much twice costs less than waiting for the device.
pub const SMALL_BYTES: usize = 64 << 10;
/// A fill with a long pattern writes this much from the host, and repeats it on the device.
const TILE_BYTES: usize = 4096;
/// An image is filled from a buffer of this size at most.
const IMAGE_TILE_BYTES: usize = 16 << 20;
/// What `vkCmdFillBuffer` repeats.
const WORD: usize = 4;

pub enum Plan {
    DoneByHost { was_long: bool },
    Steps(VecDeque<Step>),
}

pub enum Step {
    Launch(Dispatches),
    Transfer(Transfer),
    FillWords { buffer: Arc<Buffer>, range: Range<usize>, word: u32 },
    Clear(Arc<Image>),
}

/// The place as host memory, if the host can reach it. Uncached memory is too slow to read, so it counts only for
/// writing.
fn on_host(place: &Place, access: Access) -> Option<(HostMemory, Rect)> {
    match place {
        Place::Host(memory, rect) => Some((memory.clone(), *rect)),
        Place::Buffer(buffer, rect) if !access.reads || buffer.is_cached() => Some((HostMemory::of(buffer)?, *rect)),
        _ => None,
    }
}

/// Vulkan copies pixels to and from a buffer only at certain offsets.
fn holds_pixels_of(buffer: &Buffer, rect: Rect, image: &Image) -> bool {
    rect.is_contiguous() && buffer.place(rect.extent()).is_multiple_of(image.pixel_bytes().max(WORD) as u64)
}

/// Turns a place in pinned host memory into a place in its buffer, so that it needs no staging.
fn pinned(place: &Place, other_end: &Place) -> Place {
    let Place::Host(memory, rect) = place else { return place.clone() };
    match (memory.buffer(), other_end) {
        (Some(buffer), Place::Image(image, _)) if !holds_pixels_of(buffer, *rect, image) => place.clone(),
        (Some(buffer), _) => Place::Buffer(buffer.clone(), *rect),
        (None, _) => place.clone(),
    }
}

/// The shortest part of a pattern that gives the whole when it is repeated.
fn period(mut pattern: &[u8]) -> &[u8] {
    while pattern.len() > 1 && pattern[..pattern.len() / 2] == pattern[pattern.len() / 2..] {
        pattern = &pattern[..pattern.len() / 2];
    }
    pattern
}

impl Recorder {
    pub(super) fn plan(&mut self, active: &mut Active) -> Recorded<Plan> {
        if let Some(plan) = self.try_on_host(active)? {
            return Ok(plan);
        }
        let mut steps = VecDeque::new();
        match &active.command {
            Command::Marker => {}
            Command::Launch(launch) => {
                // An earlier launch may yet report wrong results. A kernel that used those as indices would crash a
                // CPU's driver.
                wait_if(!self.hazards.has_ended(self.last_unproven_op))?;
                let signature = launch.kernel.signature(launch.range, &launch.bindings);
                let (dispatches, pacer) = self.plan_launch(launch, signature)?;
                active.unproven_signature = launch.kernel.is_unproven(signature).then_some(signature);
                active.pacer = Some(pacer);
                steps.push_back(Step::Launch(dispatches));
            }
            Command::Copy { from, to } => self.plan_copy(pinned(from, to), pinned(to, from), &mut steps)?,
            Command::Fill { pattern, to: Place::Buffer(buffer, rect) } => {
                self.plan_fill(period(pattern), buffer, rect.extent(), &mut steps)?
            }
            Command::Fill { pattern, to: Place::Image(image, region) } => {
                self.plan_image_fill(period(pattern), image, *region, &mut steps)?
            }
            Command::Fill { to: Place::Host(..), .. } => unreachable!("the host fills its own memory"),
            Command::Clear(image) => steps.push_back(Step::Clear(image.clone())),
        }
        Ok(Plan::Steps(steps))
    }

    /// Records one op of a step, and tells whether that was its last.
    pub(super) fn record(&mut self, active: &mut Active, step: &mut Step) -> Recorded<bool> {
        match step {
            Step::Launch(dispatches) => self.record_launch(active, dispatches),
            Step::Transfer(transfer) => self.record_transfer(active, transfer),
            Step::FillWords { buffer, range, word } => {
                self.fill_words(active, buffer, range.clone(), *word).map(|()| true)
            }
            Step::Clear(image) => self.clear(active, image).map(|()| true),
        }
    }

    /// Carries out a transfer on the host, if that is possible and no slower. It may then overtake earlier commands
    /// that it has nothing to do with.
    fn try_on_host(&self, active: &mut Active) -> Recorded<Option<Plan>> {
        let (from, to, pattern) = match &active.command {
            Command::Copy { from, to } => (Some(from), to, &[][..]),
            Command::Fill { pattern, to } => (None, to, &pattern[..]),
            _ => return Ok(None),
        };
        if to.bytes() == 0 {
            return Ok(Some(Plan::DoneByHost { was_long: false }));
        }
        let source = from.map(|from| on_host(from, Access::READ));
        let Some((target, to_rect)) = on_host(to, Access::WRITE) else { return Ok(None) };
        let is_source_unreachable = matches!(source, Some(None));
        if is_source_unreachable {
            return Ok(None);
        }
        let ends = || from.map(|from| (from, Access::READ)).into_iter().chain([(to, Access::WRITE)]);
        let is_host_memory = |place: &Place| matches!(place, Place::Host(..));
        let [_, rows, slices] = to.size();
        let is_small = to.bytes() <= SMALL_BYTES && rows * slices <= FEW_ROWS;
        if !(is_small || self.device.is_host || ends().any(|(place, _)| is_host_memory(place))) {
            return Ok(None);
        }

        let conflicts = |(place, access): (&Place, Access)| {
            self.hazards.must_host_wait(&place.span(), access, !is_host_memory(place))
        };
        if ends().any(conflicts) || active.options.is_profiled && !self.hazards.is_idle() {
            wait_if(!is_small || ends().all(|(place, _)| is_host_memory(place)))?;
            return Ok(None);
        }
        let _span = tracing::trace_span!("host copy", bytes = to.bytes()).entered();
        let start = Instant::now();
        match source.flatten() {
            Some((source, from_rect)) => source.copy_to(from_rect, &target, to_rect),
            None => target.fill(to_rect.extent(), pattern),
        }
        active.time = Some(start..Instant::now());
        Ok(Some(Plan::DoneByHost { was_long: !is_small }))
    }

    fn plan_copy(&mut self, from: Place, to: Place, steps: &mut VecDeque<Step>) -> Result<()> {
        let is_direct = match (&from, &to) {
            (Place::Image(source, _), Place::Image(target, _)) => source.layout.kind == target.layout.kind,
            (Place::Image(image, _), Place::Buffer(buffer, rect))
            | (Place::Buffer(buffer, rect), Place::Image(image, _)) => holds_pixels_of(buffer, *rect, image),
            _ => true,
        };
        if is_direct {
            steps.push_back(Step::Transfer(Transfer::new(&self.device, from, to)?));
            return Ok(());
        }
        let between = Place::Buffer(self.scratch(to.bytes())?, Rect::packed(to.size()));
        self.plan_copy(from, between.clone(), steps)?;
        self.plan_copy(between, to, steps)
    }

    fn plan_fill(
        &mut self,
        pattern: &[u8],
        buffer: &Arc<Buffer>,
        range: Range<usize>,
        steps: &mut VecDeque<Step>,
    ) -> Result<()> {
        let in_buffer = |rect| Place::Buffer(buffer.clone(), rect);
        let mut write = |range: Range<usize>| {
            if range.is_empty() {
                return Ok(());
            }
            let bytes = HostMemory::sharing(pattern.repeat(range.len() / pattern.len()));
            let from = Place::Host(bytes, Rect::linear(0, range.len()));
            self.plan_copy(from, in_buffer(Rect::linear(range.start, range.len())), steps)
        };
        let words = range.start.next_multiple_of(WORD)..range.end / WORD * WORD;
        if pattern.len() <= WORD && !words.is_empty() {
            write(range.start..words.start)?;
            write(words.end..range.end)?;
            let word = u32::from_ne_bytes(std::array::from_fn(|byte| pattern[byte % pattern.len()]));
            steps.push_back(Step::FillWords { buffer: buffer.clone(), range: words, word });
            return Ok(());
        }
        if range.len() <= SMALL_BYTES {
            return write(range);
        }

        let tiles = range.len() / TILE_BYTES;
        write(range.start..range.start + TILE_BYTES)?;
        write(range.start + tiles * TILE_BYTES..range.end)?;
        let others = Rect::packed([TILE_BYTES, tiles - 1, 1]).moved(range.start + TILE_BYTES);
        let first_each_time = Rect { start: range.start, pitches: Default::default(), ..others };
        self.plan_copy(in_buffer(first_each_time), in_buffer(others), steps)
    }

    fn plan_image_fill(
        &mut self,
        pattern: &[u8],
        image: &Arc<Image>,
        region: Region,
        steps: &mut VecDeque<Step>,
    ) -> Result<()> {
        let whole = Place::Image(image.clone(), region);
        let tile_bytes = whole.bytes().min(IMAGE_TILE_BYTES);
        let tile = self.scratch(tile_bytes)?;
        self.plan_fill(pattern, &tile, 0..tile_bytes, steps)?;
        let mut pieces = Pieces::new(whole.size(), whole.grain(), tile_bytes);
        while let Some((origin, size)) = pieces.next() {
            self.plan_copy(Place::Buffer(tile.clone(), Rect::packed(size)), whole.part(origin, size), steps)?;
        }
        Ok(())
    }
}
