//! Runs one work-group: chooses which work-items go next, and does the steps that stay in registers.

mod access;
mod faults;
mod images;
mod profile;
mod sanitizer;
mod subgroups;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use vulclan_ir::interface::{BufferSource, Input};
use vulclan_ir::launch::{Dispatch, Launch};
use vulclan_ir::ops::{IndexValue, Widths};
use vulclan_ir::{Flow, Op, little_endian};

use self::faults::Faults;
use self::profile::Profile;
pub use self::profile::{BANK_BYTES, BANKS, Counts, LineCounts, SECTOR_BYTES, Traffic};
use self::sanitizer::Sanitizer;
use crate::code::{Annotation, Code, Exit, Jump, LineId, SegmentId, Slot, Step};
use crate::memory::Memory;
use crate::sites::{Calls, Sites};
use crate::uncertainty::{Tracker, propagate};
use crate::{Buffer, Error, Examination, FaultKind, Options, Outcome, WorkItem};

/// The columns of the work-items that run together, in order.
type Lanes = Vec<usize>;

/// Reading the clock costs as much as a short segment.
const SEGMENTS_BETWEEN_CLOCK_CHECKS: u64 = 1024;
/// What an op counts as for few work-items, since starting it costs as much as doing it for this many.
const LEAST_STEPS: usize = 8;
/// With fewer than one work-item in this many, gathering their operands costs less than computing for all.
const SPARSE: usize = 6;
/// So few that looking for an overlap costs less than allowing for one.
const FEW_MOVES: usize = 32;

pub struct Machine<'a> {
    pub code: &'a Code,
    pub launch: Launch<'a>,
    dispatch: Dispatch,
    pub memory: Memory,
    /// The work-items in a group.
    pub width: usize,
    pub subgroup_size: usize,
    pub registers: Vec<u64>,
    pub tracker: Option<Tracker>,
    pub diverged: Option<WorkItem>,
    group: [u64; 3],
    /// This group's size, which at an edge may be less than the launch's.
    shape: [u32; 3],
    local_ids: [Vec<u64>; 3],
    pub line: LineId,
    /// For each work-item, the calls that it is inside.
    pub calls: Vec<Calls>,
    pub sites: RefCell<Sites>,
    pub faults: RefCell<Faults>,
    profile: Option<Profile>,
    /// With the time that was allowed.
    deadline: Option<(Instant, Duration)>,
    on_progress: Option<&'a dyn Fn(f64)>,
    groups_run: u64,
    segments_run: u64,
    /// Those of this group so far.
    pub steps: u64,
    pub most_steps: u64,
    max_steps: u64,
    pub sanitizer: Option<Box<Sanitizer>>,
    /// Rows for operands gathered from some of the lanes.
    gathered: [Vec<u64>; 4],
}

impl<'a> Machine<'a> {
    pub fn new(
        code: &'a Code,
        launch: Launch<'a>,
        dispatch: Dispatch,
        memory: Memory,
        presets: &[(Slot, u64)],
        options: Options,
        examination: Option<Examination<'a>>,
    ) -> Self {
        let faults = Faults::new(examination.is_some());
        let Examination { restrictions, unwritten, counts_lines, on_progress } = examination.unwrap_or_default();
        let width = launch.range.group_size() as usize;
        let subgroup_size = options.subgroup_size.max(1) as usize;
        let mut registers = vec![0; code.slot_count * width];
        presets.iter().for_each(|&(slot, bits)| registers[slot * width..][..width].fill(bits));
        Machine {
            subgroup_size,
            sanitizer: options
                .sanitize
                .then(|| Box::new(Sanitizer::new(code, &memory, launch.range, subgroup_size, restrictions, unwritten))),
            calls: vec![Calls::default(); width],
            sites: RefCell::new(Sites::new()),
            faults: RefCell::new(faults),
            profile: counts_lines.then(Profile::default),
            deadline: options.timeout.and_then(|timeout| Some((Instant::now().checked_add(timeout)?, timeout))),
            on_progress,
            groups_run: 0,
            max_steps: options.max_steps,
            tracker: options.take_notes.then(|| Tracker::new(registers.len(), width, options.may_flush_doubles)),
            gathered: std::array::from_fn(|_| vec![0; width]),
            code,
            launch,
            dispatch,
            memory,
            width,
            registers,
            diverged: None,
            group: [0; 3],
            shape: launch.range.local,
            local_ids: Default::default(),
            line: LineId::default(),
            segments_run: 0,
            steps: 0,
            most_steps: 0,
        }
    }

    /// Each region of groups with one shape counts as a dispatch.
    pub fn start_region(&mut self, first_group: [u64; 3]) {
        self.dispatch.first_group = first_group;
        self.shape = self.launch.range.shape_of(first_group);
        self.local_ids = std::array::from_fn(|dim| {
            let below: u32 = self.shape[..dim].iter().product();
            (0..self.width as u32).map(|lane| (lane / below % self.shape[dim]).into()).collect()
        });
        let block = self.memory.locate(self.dispatch.block) as usize - 1;
        self.memory.objects[block].bytes = self.launch.block(&self.dispatch);
    }

    /// Whether `object` is the buffer of `printf`, where the order of work-items does not matter.
    pub fn is_printf_buffer(&self, object: usize) -> bool {
        self.memory.objects[object].address == self.launch.input(Input::Printf, &self.dispatch)
    }

    /// Tells whether the launch goes on.
    pub fn run_group(&mut self, group: [u64; 3]) -> Result<ControlFlow<()>, Error> {
        self.group = group;
        self.steps = 0;
        self.calls.fill(Calls::default());
        self.memory.start_group(self.tracker.is_some());
        self.code.register_variables.iter().flat_map(|variable| &variable.0).for_each(|&slot| self.fill(slot, 0));
        self.sanitizer.iter_mut().for_each(|sanitizer| sanitizer.start_group(self.code, group));
        let mut ready = BTreeMap::from([(self.code.entry, (0..self.items()).collect::<Lanes>())]);
        let mut at_barrier = BTreeMap::new();
        while let Some((segment, lanes)) = ready.pop_first() {
            self.check_limits(segment, &lanes)?;
            self.run_steps(segment, &lanes);
            // What the other work-items do without those that stop at a trap would only raise more alarms.
            let is_trap = matches!(self.code.segments[segment].exit, Exit::Unreachable);
            self.leave(segment, lanes, &mut ready, &mut at_barrier);
            if is_trap || self.faults.get_mut().end_the_launch() {
                return Ok(ControlFlow::Break(()));
            }
            if ready.is_empty() {
                self.sanitizing(|machine, sanitizer| machine.check_barrier(sanitizer, &at_barrier));
                ready = std::mem::take(&mut at_barrier);
                self.tracker.iter_mut().for_each(Tracker::pass_barrier);
            }
        }
        self.groups_run += 1;
        self.most_steps = self.most_steps.max(self.steps);
        if let Some(tracker) = &mut self.tracker {
            tracker.finish_group(&mut self.memory);
        }
        self.sanitizing(|machine, sanitizer| machine.check_end_of_group(sanitizer));
        Ok(ControlFlow::Continue(()))
    }

    fn check_limits(&mut self, segment: SegmentId, lanes: &[usize]) -> Result<(), Error> {
        self.segments_run += 1;
        self.steps += ((self.code.segments[segment].steps.len() + 1) * lanes.len().max(LEAST_STEPS)) as u64;
        if self.steps > self.max_steps {
            return Err(Error::TooManySteps(self.max_steps));
        }
        if !self.segments_run.is_multiple_of(SEGMENTS_BETWEEN_CLOCK_CHECKS) {
            return Ok(());
        }
        if let Some(on_progress) = self.on_progress {
            on_progress(
                self.groups_run as f64 / self.launch.range.groups().map(|count| count as f64).iter().product::<f64>(),
            );
        }
        if let Some(bytes) = self.sanitizer.as_ref().and_then(|sanitizer| sanitizer.lacked_bytes()) {
            return Err(Error::OutOfMemory(bytes));
        }
        match self.deadline {
            Some((deadline, timeout)) if Instant::now() > deadline => Err(Error::Timeout(timeout)),
            _ => Ok(()),
        }
    }

    fn run_steps(&mut self, segment: SegmentId, lanes: &[usize]) {
        let mut profile = self.profile.take();
        for (step, line) in &self.code.segments[segment].steps {
            self.line = *line;
            profile.iter_mut().for_each(|profile| self.count_step(profile, step, lanes));
            if self.sanitizer.is_some() { self.step_sanitized(step, lanes) } else { self.step(step, lanes) }
        }
        self.line = self.code.segments[segment].exit_line;
        profile.iter_mut().for_each(|profile| self.count_exit(profile, segment, lanes));
        self.profile = profile;
        self.sanitizing(|machine, sanitizer| {
            lanes.iter().for_each(|&lane| machine.check_exit(sanitizer, segment, lane))
        });
    }

    /// Gives the buffers their bytes back.
    pub fn finish(mut self, buffers: &mut [Buffer]) -> Outcome {
        let lines = self.profile.as_ref().map(|profile| self.line_counts(profile)).unwrap_or_default();
        let uses = self.sanitizer.take().map(|sanitizer| sanitizer.into_uses(buffers.len())).unwrap_or_default();
        let mut notes = Vec::new();
        for (buffer, object) in buffers.iter_mut().zip(self.memory.objects) {
            buffer.bytes = object.bytes;
            buffer.bytes.truncate(object.size as usize);
            notes.push(object.notes);
        }
        Outcome {
            faults: self.faults.into_inner().found,
            is_cut_short: false,
            uses,
            lines,
            notes,
            diverged: self.diverged,
            only_order_is_open: self.tracker.is_some_and(|tracker| tracker.met_atomic && !tracker.met_other_doubt),
            steps: self.most_steps,
        }
    }

    fn leave(
        &mut self,
        segment: SegmentId,
        lanes: Lanes,
        ready: &mut BTreeMap<SegmentId, Lanes>,
        at_barrier: &mut BTreeMap<SegmentId, Lanes>,
    ) {
        match &self.code.segments[segment].exit {
            Exit::Jump(jump) => self.jump(jump, lanes, ready),
            Exit::Choose { selector, terminator, jumps } => {
                if self.tracker.is_some() {
                    lanes.iter().for_each(|&lane| self.note_if_uncertain(*selector, lane));
                }
                let row = &self.registers[selector * self.width..][..self.width];
                let parts = match terminator.flow {
                    Flow::Branch => partition(lanes, |lane| usize::from(row[lane] == 0)),
                    _ => partition(lanes, |lane| terminator.edge_for(row[lane])),
                };
                parts.into_iter().for_each(|(edge, lanes)| self.jump(&jumps[edge], lanes, ready));
            }
            Exit::Call { jump, link } => {
                let mut latest = None;
                for &lane in &lanes {
                    let outer = self.calls[lane];
                    latest.take_if(|&mut (known, _)| known != outer);
                    let enter = || (outer, self.sites.get_mut().call(outer, segment, self.line));
                    self.calls[lane] = latest.get_or_insert_with(enter).1;
                    self.set(*link, lane, u64::from(outer.0) << 32 | (segment as u64 + 1), 0.0);
                }
                self.jump(jump, lanes, ready);
            }
            Exit::Return { from, to, link } => {
                self.move_all(from, to, &lanes);
                lanes.iter().for_each(|&lane| self.calls[lane] = Calls((self.get(*link, lane) >> 32) as u32));
                for (target, lanes) in partition(lanes, |lane| self.get(*link, lane) as u32 as SegmentId) {
                    join(ready, target, lanes);
                }
            }
            Exit::Barrier => join(at_barrier, segment + 1, lanes),
            Exit::Finish => {}
            Exit::Unreachable => {
                self.report(FaultKind::Trap, lanes[0], || "reaches a trap, or code marked as unreachable".into());
            }
        }
    }

    fn jump(&mut self, jump: &Jump, lanes: Lanes, ready: &mut BTreeMap<SegmentId, Lanes>) {
        self.move_all(&jump.from, &jump.to, &lanes);
        join(ready, jump.target, lanes);
    }

    fn move_one(&mut self, from: Slot, to: Slot, lanes: &[usize]) {
        fn copy<T: Copy>(rows: &mut [T], width: usize, [from, to]: [Slot; 2], lanes: &[usize]) {
            match lanes.len() == width {
                true => rows.copy_within(from * width..(from + 1) * width, to * width),
                false => lanes.iter().for_each(|lane| rows[to * width + lane] = rows[from * width + lane]),
            }
        }
        copy(&mut self.registers, self.width, [from, to], lanes);
        self.tracker.iter_mut().for_each(|tracker| copy(&mut tracker.errors, self.width, [from, to], lanes));
    }

    /// Reads every source before it writes, since a loop may swap its parameters.
    fn move_all(&mut self, from: &[Slot], to: &[Slot], lanes: &[usize]) {
        if from.len() <= FEW_MOVES && !from.iter().any(|slot| to.contains(slot)) {
            return from.iter().zip(to).for_each(|(&from, &to)| self.move_one(from, to, lanes));
        }
        let mut values = Vec::with_capacity(from.len());
        for &lane in lanes {
            values.extend(from.iter().map(|&slot| (self.get(slot, lane), self.error(slot, lane))));
            to.iter().zip(values.drain(..)).for_each(|(&slot, (bits, error))| self.set(slot, lane, bits, error));
        }
    }

    #[inline]
    pub fn get(&self, slot: Slot, lane: usize) -> u64 {
        self.registers[slot * self.width + lane]
    }

    /// How far a correct device may be from a register's value.
    #[inline]
    pub fn error(&self, slot: Slot, lane: usize) -> f64 {
        self.tracker.as_ref().map_or(0.0, |tracker| tracker.errors[slot * self.width + lane])
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, lane: usize, bits: u64, error: f64) {
        self.registers[slot * self.width + lane] = bits;
        if let Some(tracker) = &mut self.tracker {
            tracker.errors[slot * self.width + lane] = error;
        }
    }

    /// Gives all work-items one exact value.
    fn fill(&mut self, slot: Slot, bits: u64) {
        let row = slot * self.width..(slot + 1) * self.width;
        self.tracker.iter_mut().for_each(|tracker| tracker.errors[row.clone()].fill(0.0));
        self.registers[row].fill(bits);
    }

    /// Notes that a work-item acts on a register, which matters if a device may hold another value there.
    #[inline]
    pub fn note_if_uncertain(&mut self, slot: Slot, lane: usize) {
        if self.error(slot, lane) > 0.0 {
            self.diverged = self.diverged.take().or_else(|| Some(self.describe(self.party(lane))));
            self.tracker.iter_mut().for_each(|tracker| tracker.diverged[lane] = true);
        }
    }

    /// The work-items of this group.
    pub fn items(&self) -> usize {
        self.shape.iter().product::<u32>() as usize
    }

    pub fn global_id(&self, lane: usize) -> [u64; 3] {
        [0, 1, 2].map(|dim| self.query(Op::GlobalId, dim, lane))
    }

    /// A write is checked against what the work-items before it have written, so each takes its turn whole.
    fn step_sanitized(&mut self, step: &Step, lanes: &[usize]) {
        match *step {
            Step::Collective(ref collective) => {
                self.sanitizing(|machine, sanitizer| machine.check_collective(sanitizer, collective, lanes));
                self.step(step, lanes);
            }
            Step::Annotation(annotation) => self.check_annotation(annotation, lanes),
            _ => {
                let writes = matches!(step, Step::Store { .. } | Step::Copy { .. } | Step::Atomic { .. });
                for lanes in lanes.chunks(if writes { 1 } else { lanes.len() }) {
                    self.sanitizing(|machine, sanitizer| {
                        lanes.iter().for_each(|&lane| machine.check_step(sanitizer, step, lane))
                    });
                    self.step(step, lanes);
                }
            }
        }
    }

    fn step(&mut self, step: &Step, lanes: &[usize]) {
        match *step {
            Step::Alu { op, widths, sources, result, fills_row } => {
                self.alu(op, widths, sources, (result, fills_row), lanes)
            }
            Step::Annotation(Annotation::AsyncCopyStart { given, event }) => self.move_one(given, event, lanes),
            Step::Fence { .. } | Step::Annotation(_) => {}
            Step::Move { from, to } => self.move_one(from, to, lanes),
            Step::Reshape { ref from, from_bits, ref to, to_bits } => {
                lanes.iter().for_each(|&lane| self.reshape((from, from_bits), (to, to_bits), lane));
            }
            Step::Locate { address, object } => {
                lanes.iter().for_each(|&lane| self.set(object, lane, self.memory.locate(self.get(address, lane)), 0.0));
            }
            Step::Query { op: op @ (Op::GlobalId | Op::LocalId), index, to } => {
                // The first work-item's local ID is 0.
                let first = self.query(op, index as usize, 0);
                let ids = &self.local_ids[index as usize];
                lanes.iter().for_each(|&lane| self.registers[to * self.width + lane] = first + ids[lane]);
            }
            Step::Query { op, index, to } if !varies_in_group(op) => self.fill(to, self.query(op, index as usize, 0)),
            Step::Query { op, index, to } => {
                lanes.iter().for_each(|&lane| self.set(to, lane, self.query(op, index as usize, lane), 0.0));
            }
            Step::Collective(ref step) => self.collective(step, lanes),
            _ => self.access(step, lanes),
        }
    }

    fn alu(&mut self, op: Op, widths: Widths, sources: [Slot; 3], (result, fills_row): (Slot, bool), lanes: &[usize]) {
        let width = self.width;
        let (earlier, results) = self.registers.split_at_mut(result * width);
        let span = lanes[0]..lanes[lanes.len() - 1] + 1;
        let row = |slot: Slot| &earlier[slot * width..][..width];
        if lanes.len() == span.len() || fills_row && lanes.len() * SPARSE > span.len() {
            op.evaluate(widths, sources.map(|slot| &row(slot)[span.clone()]), &mut results[span.clone()]);
        } else {
            let [a, b, c, packed] = &mut self.gathered;
            for (gathered, row) in [&mut *a, b, c].into_iter().zip(sources.map(row)).take(op.info().sources.len()) {
                gathered.iter_mut().zip(lanes).for_each(|(bits, &lane)| *bits = row[lane]);
            }
            op.evaluate(widths, [a, b, c], &mut packed[..lanes.len()]);
            lanes.iter().zip(packed).for_each(|(&lane, bits)| results[lane] = *bits);
        }
        if let Some(tracker) = &mut self.tracker {
            for &lane in lanes {
                let operands =
                    sources.map(|slot| (self.registers[slot * width + lane], tracker.errors[slot * width + lane]));
                let at = result * width + lane;
                tracker.errors[at] = propagate(
                    op,
                    widths,
                    operands,
                    sources[0] == sources[1],
                    self.registers[at],
                    tracker.may_flush_doubles,
                );
                tracker.met_other_doubt |=
                    tracker.errors[at].is_infinite() && operands.iter().all(|operand| operand.1.is_finite());
            }
        }
    }

    fn reshape(&mut self, (from, from_bits): (&[Slot], u32), (to, to_bits): (&[Slot], u32), lane: usize) {
        let from_size = from_bits as usize / 8;
        let to_size = to_bits as usize / 8;
        let mut bytes = [0; 128];
        for (chunk, &slot) in bytes.chunks_mut(from_size).zip(from) {
            chunk.copy_from_slice(&self.get(slot, lane).to_le_bytes()[..from_size]);
        }
        for (index, (chunk, &slot)) in bytes.chunks(to_size).zip(to).enumerate() {
            let sources = &from[index * to_size / from_size..((index + 1) * to_size).div_ceil(from_size)];
            let exact = sources.iter().all(|&source| self.error(source, lane) == 0.0);
            self.set(slot, lane, little_endian(chunk), if exact { 0.0 } else { f64::INFINITY });
        }
    }

    fn query(&self, op: Op, index: usize, lane: usize) -> u64 {
        let range = &self.launch.range;
        let local_id = || self.local_ids[index][lane];
        let items = self.items();
        let subgroup = self.subgroup_size;
        let slot = |bytes: Vec<u8>| bytes.get(index * 8..index * 8 + 8).map_or(0, little_endian);
        match op {
            Op::GlobalId => range.offset[index] + self.group[index] * u64::from(range.local[index]) + local_id(),
            Op::LocalId => local_id(),
            Op::GroupId => self.group[index],
            Op::DispatchGroupId => self.group[index] - self.dispatch.first_group[index],
            Op::GroupSize => self.shape[index].into(),
            Op::EnqueuedGroupSize => range.local[index].into(),
            Op::GroupCount | Op::DispatchGroupCount => range.groups()[index],
            Op::GlobalSize => range.global[index],
            Op::GlobalOffset => range.offset[index],
            Op::WorkDim => range.dimensions.into(),
            Op::LocalIndex => lane as u64,
            Op::SubgroupInvocation => (lane % subgroup) as u64,
            Op::SubgroupId => (lane / subgroup) as u64,
            Op::SubgroupCount => items.div_ceil(subgroup) as u64,
            Op::SubgroupSize => subgroup.min(items - lane / subgroup * subgroup) as u64,
            Op::SubgroupMaxSize => subgroup as u64,
            Op::LoadArgument => slot(self.launch.block(&self.dispatch)),
            Op::LoadPushConstant => slot(self.launch.push_constants(&self.dispatch)),
            Op::LoadPushWord => {
                self.launch.push_constants(&self.dispatch).get(index * 4..index * 4 + 4).map_or(0, little_endian)
            }
            // The address of a bound buffer's first word.
            Op::LoadBuffer => BufferSource::decode(index as u32)
                .map_or(0, |source| self.launch.address(source, &self.dispatch) >> 32 << 32),
            Op::LoadSpecConstant => self.launch.spec_constants(&self.dispatch)[index].into(),
            Op::LoadInput => Input::decode(index as u32).map_or(0, |input| self.launch.input(input, &self.dispatch)),
            _ => unreachable!("the decoder has a step for {}", op.name()),
        }
    }
}

fn varies_in_group(op: Op) -> bool {
    matches!(op, Op::LocalIndex | Op::SubgroupInvocation | Op::SubgroupId | Op::SubgroupSize)
}

fn join(waiting: &mut BTreeMap<SegmentId, Lanes>, segment: SegmentId, lanes: Lanes) {
    let present = waiting.entry(segment).or_default();
    if present.is_empty() {
        *present = lanes;
    } else {
        // Marking is faster than merging, which would branch at random.
        let mut is_present = vec![false; present.iter().chain(&lanes).max().map_or(0, |last| last + 1)];
        present.iter().chain(&lanes).for_each(|&lane| is_present[lane] = true);
        let total = present.len() + lanes.len();
        let mut count = 0;
        present.resize(total, 0);
        for (lane, is_present) in is_present.into_iter().enumerate() {
            present[count] = lane;
            count += usize::from(is_present);
        }
    }
}

/// Groups lanes by `key`, keeping their order.
fn partition(mut lanes: Lanes, key: impl Fn(usize) -> usize) -> Vec<(usize, Lanes)> {
    let mut groups = Vec::new();
    while let Some(first) = lanes.first().map(|&lane| key(lane)) {
        // Work-items part at random, so this takes no branch on the way that each goes.
        let mut others = vec![0; lanes.len()];
        let mut counts = [0, 0];
        for position in 0..lanes.len() {
            let lane = lanes[position];
            lanes[counts[0]] = lane;
            others[counts[1]] = lane;
            let stays = usize::from(key(lane) == first);
            counts = [counts[0] + stays, counts[1] + 1 - stays];
        }
        lanes.truncate(counts[0]);
        others.truncate(counts[1]);
        groups.push((first, std::mem::replace(&mut lanes, others)));
    }
    groups
}
