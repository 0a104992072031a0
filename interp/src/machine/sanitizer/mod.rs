//! Looks for what makes a kernel's result undefined, besides straying out of bounds. It sees each step before the machine
//! runs it.

mod async_copies;
mod earlier_groups;
mod races;
mod undefined;

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use vulclan_ir::launch::NdRange;
use vulclan_ir::ops::{AtomicOp, Order};

use crate::code::{Annotation, Code, Collective, Exit, Place, SegmentId, Step};
use crate::machine::Machine;
use crate::machine::faults::Party;
use crate::memory::{Memory, Sharing, Span};
use crate::sites::Site;
use crate::{BufferUse, FaultKind, Restriction};
use async_copies::AsyncCopies;
use races::{Access, Races};
use undefined::Undefined;

pub struct Sanitizer {
    undefined: Undefined,
    races: Races,
    copies: AsyncCopies,
    restrictions: Vec<(Range<u64>, Restriction)>,
    /// For each object, the bytes that were read, and those that were written.
    touched: Vec<[Option<FixedBitSet>; 2]>,
}

impl Sanitizer {
    pub fn new(
        code: &Code,
        memory: &Memory,
        range: NdRange,
        subgroup_size: usize,
        restrictions: &[(Range<u64>, Restriction)],
        unwritten: Vec<Option<FixedBitSet>>,
    ) -> Sanitizer {
        let width = range.group_size() as usize;
        Sanitizer {
            undefined: Undefined::new(code, memory, width, unwritten),
            races: Races::new(memory, range, subgroup_size),
            copies: AsyncCopies::new(width),
            restrictions: restrictions.to_vec(),
            touched: vec![[None, None]; memory.objects.len()],
        }
    }

    pub fn start_group(&mut self, code: &Code, group: [u64; 3]) {
        self.undefined.start_group(code);
        self.races.start_group(group);
    }

    /// The size of an allocation that has failed.
    pub fn lacked_bytes(&self) -> Option<u64> {
        self.races.lacked_bytes()
    }

    /// Those of the first objects.
    pub fn into_uses(self, count: usize) -> Vec<BufferUse> {
        let all = self.touched.into_iter().zip(self.undefined.into_unwritten());
        all.take(count).map(|([read, written], unwritten)| BufferUse { read, written, unwritten }).collect()
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}

impl Machine<'_> {
    /// Runs `check` with the sanitizer beside the machine, if there is one.
    pub fn sanitizing(&mut self, check: impl FnOnce(&Self, &mut Sanitizer)) {
        let Some(mut sanitizer) = self.sanitizer.take() else { return };
        check(self, &mut sanitizer);
        self.sanitizer = Some(sanitizer);
    }

    pub fn check_step(&self, sanitizer: &mut Sanitizer, step: &Step, lane: usize) {
        let is_atomic = matches!(step, Step::Atomic { .. });
        let has_fenced = sanitizer.races.has_fenced();
        let mut touch = |place: Place, size: u64, writes: bool, is_same: &dyn Fn(Span) -> bool| {
            self.require_set(&sanitizer.undefined, place.slot, lane, "computes an address from");
            // The machine reports an access that fails.
            let span = self.try_locate(place, size, lane, writes).ok()?;
            self.check_alignment(place, span, lane, writes);
            let access = Access {
                lane,
                site: self.site(lane),
                writes,
                // Older code polls with volatile loads, and publishes with a fence and a volatile store.
                is_atomic: is_atomic || place.is_volatile && (!writes || has_fenced),
                changes_nothing: writes && is_same(span) && sanitizer.undefined.is_set(span),
                is_of_image: false,
            };
            self.check_restrictions(&sanitizer.restrictions, step, span, access);
            self.check_access(sanitizer, span, access);
            Some(span)
        };
        let spans = match *step {
            Step::Load { place, ty, .. } => [touch(place, ty.bytes(), false, &|_| false), None],
            Step::Store { place, ty, ref from, .. } => {
                let size = ty.lane_bytes() as usize;
                let holds = |span: Span| {
                    let held = |index: usize| self.memory.objects[span.object].read(span.start + index * size, size);
                    (0..ty.lanes()).all(|index| held(index) == self.get(from[index], lane))
                };
                [touch(place, ty.bytes(), true, &holds), None]
            }
            Step::Copy { to, from, bytes } if self.get(bytes, lane) > 0 => {
                let source = touch(from, self.get(bytes, lane), false, &|_| false);
                let content = |span: Span| &self.memory.objects[span.object].bytes[span.start..][..span.size];
                [touch(to, self.get(bytes, lane), true, &|span| source.map(content) == Some(content(span))), source]
            }
            Step::Atomic { place, op, ty, order, .. } => {
                let span = touch(place, ty.bytes(), op != AtomicOp::Load, &|_| false);
                sanitizer.races.pass_atomic(order != Order::Relaxed);
                [span, None]
            }
            Step::ImageRead { ref access, .. } | Step::ImageWrite(ref access) => {
                let writes = matches!(step, Step::ImageWrite(_));
                if let Some((span, pixel)) = self.shared_pixel(access, lane) {
                    let held = &self.memory.objects[span.object].bytes[span.start..][..span.size];
                    let changes_nothing = writes && held == pixel;
                    let site = self.site(lane);
                    let access = Access { lane, site, writes, is_atomic: false, changes_nothing, is_of_image: true };
                    self.check_race(&mut sanitizer.races, span, access);
                }
                [None; 2]
            }
            Step::Fence { modes, waits_for } => return sanitizer.races.pass_fence(lane, modes, waits_for),
            _ => [None; 2],
        };
        self.follow_undefined(&mut sanitizer.undefined, step, spans, lane);
    }

    fn check_access(&self, sanitizer: &mut Sanitizer, span: Span, access: Access) {
        let object = &self.memory.objects[span.object];
        if object.sharing == Sharing::Launch && !access.is_atomic {
            let touched = &mut sanitizer.touched[span.object][usize::from(access.writes)];
            let touched = touched.get_or_insert_with(|| FixedBitSet::with_capacity(object.bytes.len()));
            touched.insert_range(span.start..span.start + span.size);
        }
        // An access that comes too early for a copy races with it too, and is reported once.
        if self.follow_async_copies(&mut sanitizer.copies, span, access).is_some() {
            self.check_race(&mut sanitizer.races, span, access);
        }
    }

    fn check_restrictions(&self, restrictions: &[(Range<u64>, Restriction)], step: &Step, span: Span, access: Access) {
        let object = &self.memory.objects[span.object];
        if object.sharing != Sharing::Launch {
            return;
        }
        let reads = match *step {
            Step::Load { meant, .. } => meant != 0,
            Step::Atomic { op, .. } => op != AtomicOp::Store,
            _ => !access.writes,
        };
        let start = object.address + span.start as u64;
        let touched =
            restrictions.iter().filter(|(range, _)| start < range.end && range.start < start + span.size as u64);
        for (_, restriction) in touched {
            let (kind, reason) = match restriction {
                Restriction::ReadOnly if access.writes => {
                    (FaultKind::BufferFlags, "which was created with CL_MEM_READ_ONLY")
                }
                Restriction::WriteOnly if reads => (FaultKind::BufferFlags, "which was created with CL_MEM_WRITE_ONLY"),
                Restriction::MappedForReading if access.writes => {
                    (FaultKind::Mapped, "while the host has it mapped for reading")
                }
                Restriction::MappedForWriting => (FaultKind::Mapped, "while the host has it mapped for writing"),
                Restriction::Outside => {
                    (FaultKind::OutOfBounds, "which is outside the sub-buffer that the kernel was given")
                }
                _ => continue,
            };
            let verb = verb(access.writes && *restriction != Restriction::WriteOnly);
            self.report(kind, access.lane, || format!("{verb} offset {} of {}, {reason}", span.start, object.name));
        }
    }

    fn check_race(&self, races: &mut Races, span: Span, access: Access) {
        let Some(rival) = races.record(span, access) else { return };
        self.report_between(FaultKind::Race, self.party(access.lane), Some(rival.party), || {
            let object = &self.memory.objects[span.object];
            let between = if object.sharing == Sharing::Group { "no local barrier" } else { "no synchronisation" };
            format!(
                "has a data race: it {} offset {} of {}, which {} {}, with {between} between",
                verb(access.writes),
                span.start,
                object.name,
                self.describe(rival.party),
                if rival.wrote { "wrote" } else { "read" },
            )
        });
    }

    fn check_alignment(&self, place: Place, span: Span, lane: usize, writes: bool) {
        let address = self.address(place, lane);
        if !address.is_multiple_of(place.align.into()) {
            let object = &self.memory.objects[span.object];
            self.report(FaultKind::Misaligned, lane, || {
                let offset = address - object.address;
                let needed = place.align;
                format!(
                    "{} at offset {offset} of {}, which is misaligned: it needs {needed} bytes",
                    verb(writes),
                    object.name
                )
            });
        }
    }

    pub fn check_collective(&self, sanitizer: &mut Sanitizer, step: &Collective, lanes: &[usize]) {
        let size = self.reach(step);
        lanes
            .chunk_by(|a, b| a / size == b / size)
            .for_each(|members| self.share_undefined(&mut sanitizer.undefined, step, members));
    }

    pub fn check_annotation(&mut self, annotation: Annotation, lanes: &[usize]) {
        let Some(mut sanitizer) = self.sanitizer.take() else { return };
        for &lane in lanes {
            match annotation {
                Annotation::AsyncCopyStart { given, event } => {
                    let number = sanitizer.copies.start(self.party(lane), lane, self.get(given, lane));
                    self.set(event, lane, number, 0.0);
                }
                Annotation::AsyncCopyEnd => sanitizer.copies.end(lane),
                Annotation::AsyncWait(event) => {
                    self.require_set(&sanitizer.undefined, event, lane, "waits for");
                    if !sanitizer.copies.wait(self.get(event, lane), lane) {
                        self.report(FaultKind::AsyncCopy, lane, || "waits for an event that no async copy gave".into());
                    }
                }
                Annotation::RequireUniform(slot) if self.get(slot, lane) != self.get(slot, lanes[0]) => {
                    self.report(FaultKind::AsyncCopy, lane, || {
                        let first = self.describe(Party { site: Site::default(), ..self.party(lanes[0]) });
                        format!("gives an async copy other arguments than {first} does")
                    });
                }
                Annotation::RequireSameFences(slot) if self.get(slot, lane) != self.get(slot, lanes[0]) => {
                    self.report(FaultKind::DivergentBarrier, lane, || {
                        let first = self.describe(Party { site: Site::default(), ..self.party(lanes[0]) });
                        format!("gives a barrier other fence flags than {first} does")
                    });
                }
                Annotation::RequireIndex { index, length } if self.get(index, lane) >= self.get(length, lane) => {
                    let index = self.get(index, lane) as i64;
                    let problem = || format!("uses index {index} of an array of {}", self.get(length, lane));
                    self.report(FaultKind::ArrayIndex, lane, problem);
                }
                Annotation::RequireUniform(_) | Annotation::RequireSameFences(_) | Annotation::RequireIndex { .. } => {}
            }
        }
        self.sanitizer = Some(sanitizer);
    }

    pub fn check_exit(&self, sanitizer: &mut Sanitizer, segment: SegmentId, lane: usize) {
        let (from, to) = match &self.code.segments[segment].exit {
            Exit::Jump(jump) | Exit::Call { jump, .. } => (&jump.from, &jump.to),
            Exit::Choose { selector, terminator, jumps } => {
                self.require_set(&sanitizer.undefined, *selector, lane, "branches on");
                let jump = &jumps[terminator.edge_for(self.get(*selector, lane))];
                (&jump.from, &jump.to)
            }
            Exit::Return { from, to, .. } => (from, to),
            _ => return,
        };
        sanitizer.undefined.move_all(from, to, lane);
    }

    /// All of a group's work-items must wait at one barrier, if any do. `waiting` has the segments that follow theirs.
    pub fn check_barrier(&self, sanitizer: &mut Sanitizer, waiting: &BTreeMap<SegmentId, Vec<usize>>) {
        let Some((&segment, lanes)) = waiting.first_key_value() else { return };
        sanitizer.races.pass_barrier();
        let is_there = |lane: &usize| lanes.binary_search(lane).is_ok() && self.calls[*lane] == self.calls[lanes[0]];
        let Some(absent) = (0..self.items()).find(|lane| !is_there(lane)) else { return };
        let at_barrier = |segment: SegmentId, lane: usize| Party {
            global_id: self.global_id(lane),
            site: self.sites.borrow_mut().at(self.calls[lane], self.code.segments[segment - 1].exit_line),
        };
        let (other, doing) = match waiting.iter().find(|(_, lanes)| lanes.contains(&absent)) {
            Some((&other, _)) if other == segment => (at_barrier(other, absent), "came to it by another call"),
            Some((&other, _)) => (at_barrier(other, absent), "waits at another"),
            None => (Party { global_id: self.global_id(absent), site: Site::default() }, "has returned"),
        };
        self.report_between(FaultKind::DivergentBarrier, at_barrier(segment, lanes[0]), Some(other), || {
            format!("waits at a divergent barrier: {} {doing}", self.describe(other))
        });
    }

    pub fn check_end_of_group(&self, sanitizer: &mut Sanitizer) {
        self.finish_async_copies(&mut sanitizer.copies);
    }
}
