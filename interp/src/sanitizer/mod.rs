//! Looks for what makes a kernel's result undefined, besides straying out of bounds: misaligned accesses, the use of
//! values that were never set, data races and divergent barriers. It sees each step before the machine runs it.

mod races;
mod undefined;

use std::collections::BTreeMap;

use vulclan_ir::ops::{AtomicOp, Order};

use crate::Error;
use crate::code::{Code, Collective, Exit, Place, SegmentId, Step};
use crate::machine::Machine;
use crate::memory::{Memory, Sharing, Span};
use races::{Access, Races, Rival};
use undefined::Undefined;

pub struct Sanitizer {
    undefined: Undefined,
    races: Races,
    /// For each work-item, the segments whose calls it is inside.
    calls: Vec<Vec<SegmentId>>,
}

impl Sanitizer {
    pub fn new(code: &Code, memory: &Memory, width: usize, subgroup_size: usize) -> Sanitizer {
        Sanitizer {
            undefined: Undefined::new(code, memory, width),
            races: Races::new(memory, width, subgroup_size),
            calls: vec![Vec::new(); width],
        }
    }

    pub fn start_group(&mut self, code: &Code, first_item: [u64; 3], shape: [u32; 3]) {
        self.undefined.start_group(code);
        self.calls.iter_mut().for_each(Vec::clear);
        self.races.start_group(first_item, shape);
    }
}

impl Machine<'_> {
    /// Runs `check` with the sanitizer beside the machine, if there is one.
    pub fn sanitizing(&mut self, check: impl FnOnce(&Self, &mut Sanitizer) -> Result<(), Error>) -> Result<(), Error> {
        let Some(mut sanitizer) = self.sanitizer.take() else { return Ok(()) };
        let result = check(self, &mut sanitizer);
        self.sanitizer = Some(sanitizer);
        result
    }

    pub fn check_step(&self, sanitizer: &mut Sanitizer, step: &Step, lane: usize) -> Result<(), Error> {
        let Sanitizer { undefined, races, .. } = sanitizer;
        let mut touch = |place: Place, size: u64, writes: bool, is_same: &dyn Fn(Span) -> bool| {
            self.require_set(undefined, place.slot, lane, "computes an address from")?;
            let span = self.aligned_span(place, size, lane, writes)?;
            let is_atomic = place.is_volatile || matches!(step, Step::Atomic { .. });
            let changes_nothing = writes && is_same(span) && undefined.is_set(span);
            let access = Access { lane, line: self.line, writes, is_atomic, changes_nothing, is_of_image: false };
            races.record(span, access).map_err(|other| self.race(span, lane, writes, other)).map(|()| span)
        };
        let spans = match *step {
            Step::Load { place, ty, .. } => [Some(touch(place, ty.bytes(), false, &|_| false)?), None],
            Step::Store { place, ty, ref from, .. } => {
                let size = ty.lane_bytes() as usize;
                let holds = |span: Span| {
                    let held = |index: usize| self.memory.objects[span.object].read(span.start + index * size, size);
                    (0..ty.lanes()).all(|index| held(index) == self.get(from[index], lane))
                };
                [Some(touch(place, ty.bytes(), true, &holds)?), None]
            }
            Step::Copy { to, from, bytes } if self.get(bytes, lane) > 0 => {
                let source = touch(from, self.get(bytes, lane), false, &|_| false)?;
                let content = |span: Span| &self.memory.objects[span.object].bytes[span.start..][..span.size];
                [Some(touch(to, source.size as u64, true, &|span| content(span) == content(source))?), Some(source)]
            }
            Step::Atomic { place, op, ty, order, .. } => {
                let span = touch(place, ty.bytes(), op != AtomicOp::Load, &|_| false)?;
                races.pass_atomic(order != Order::Relaxed);
                [Some(span), None]
            }
            Step::ImageRead { ref access, .. } | Step::ImageWrite(ref access) => {
                let writes = matches!(step, Step::ImageWrite(_));
                if let Some((span, pixel)) = self.shared_pixel(access, lane) {
                    let held = &self.memory.objects[span.object].bytes[span.start..][..span.size];
                    let changes_nothing = writes && held == pixel;
                    let access =
                        Access { lane, line: self.line, writes, is_atomic: false, changes_nothing, is_of_image: true };
                    races.record(span, access).map_err(|other| self.race(span, lane, writes, other))?;
                }
                [None; 2]
            }
            Step::Fence { modes, waits_for } => {
                races.pass_fence(lane, modes, waits_for);
                return Ok(());
            }
            _ => [None; 2],
        };
        self.follow_undefined(undefined, step, spans, lane)
    }

    pub fn check_collective(&self, sanitizer: &mut Sanitizer, step: &Collective, lanes: &[usize]) -> Result<(), Error> {
        let size = self.reach(step);
        lanes
            .chunk_by(|a, b| a / size == b / size)
            .for_each(|members| self.share_undefined(&mut sanitizer.undefined, step, members));
        Ok(())
    }

    pub fn check_exit(&self, sanitizer: &mut Sanitizer, segment: SegmentId, lane: usize) -> Result<(), Error> {
        let (from, to) = match &self.code.segments[segment].exit {
            Exit::Jump(jump) => (&jump.from, &jump.to),
            Exit::Call { jump, .. } => {
                sanitizer.calls[lane].push(segment);
                (&jump.from, &jump.to)
            }
            Exit::Choose { selector, terminator, jumps } => {
                self.require_set(&sanitizer.undefined, *selector, lane, "branches on")?;
                let jump = &jumps[terminator.edge_for(self.get(*selector, lane))];
                (&jump.from, &jump.to)
            }
            Exit::Return { from, to, .. } => {
                sanitizer.calls[lane].pop();
                (from, to)
            }
            _ => return Ok(()),
        };
        sanitizer.undefined.move_all(from, to, lane);
        Ok(())
    }

    /// All of a group's work-items must wait at one barrier, if any do. `waiting` has the segments that follow theirs.
    pub fn check_barrier(
        &self,
        sanitizer: &mut Sanitizer,
        waiting: &BTreeMap<SegmentId, Vec<usize>>,
    ) -> Result<(), Error> {
        let Some((&segment, lanes)) = waiting.first_key_value() else { return Ok(()) };
        sanitizer.races.pass_barrier();
        let is_there =
            |lane: &usize| lanes.binary_search(lane).is_ok() && sanitizer.calls[*lane] == sanitizer.calls[lanes[0]];
        let Some(absent) = (0..self.items()).find(|lane| !is_there(lane)) else { return Ok(()) };
        let at_barrier = |segment: SegmentId, lane| {
            let line = self.code.segments[segment - 1].steps.last().and_then(|step| self.code.line(step.1));
            crate::WorkItem { line, ..self.work_item(lane) }
        };
        let problem = match waiting.iter().find(|(_, lanes)| lanes.contains(&absent)) {
            Some((&other, _)) if other == segment => {
                format!("{} came to it by another call", at_barrier(other, absent))
            }
            Some((&other, _)) => format!("{} waits at another", at_barrier(other, absent)),
            None => format!("{} has returned", crate::WorkItem { line: None, ..self.work_item(absent) }),
        };
        Err(Error::Fault {
            item: at_barrier(segment, lanes[0]),
            problem: format!("waits at a divergent barrier: {problem}"),
        })
    }

    fn aligned_span(&self, place: Place, size: u64, lane: usize, writes: bool) -> Result<Span, Error> {
        let (address, span) = self.locate(place, size, lane, writes)?;
        if address.is_multiple_of(place.align.into()) {
            return Ok(span);
        }
        let object = &self.memory.objects[span.object];
        let (verb, offset) = (if writes { "writes" } else { "reads" }, address - object.address);
        let problem = format!(
            "{verb} at offset {offset} of {}, which is misaligned: it needs {} bytes",
            object.name, place.align
        );
        Err(self.fault(lane, problem))
    }

    fn race(&self, span: Span, lane: usize, writes: bool, rival: Rival) -> Error {
        let other = crate::WorkItem { global_id: rival.global_id, line: self.code.line(rival.line) };
        let object = &self.memory.objects[span.object];
        let (verb, done) = (if writes { "writes" } else { "reads" }, if rival.wrote { "wrote" } else { "read" });
        let between = if object.sharing == Sharing::Group { "no local barrier" } else { "no synchronisation" };
        let problem = format!(
            "has a data race: it {verb} offset {} of {}, which {other} {done}, with {between} between",
            span.start, object.name
        );
        self.fault(lane, problem)
    }
}
