//! The steps that touch memory. Work-items take their turns in order.

use vulclan_ir::Type;
use vulclan_ir::ops::AtomicOp;

use super::Machine;
use crate::code::{Place, Slot, Step};
use crate::memory::{Refusal, Sharing, Span};
use crate::notes::{Note, Stored};

impl Machine<'_> {
    pub fn access(&mut self, step: &Step, lanes: &[usize]) {
        let done = self.access_plainly(step, lanes).unwrap_or(0);
        for &lane in &lanes[done..] {
            let accessed = match *step {
                Step::Load { place, ty, ref to, .. } => self.load(place, ty, to, lane),
                Step::Store { place, ty, ref from, write_mask, .. } => self.store(place, ty, from, write_mask, lane),
                Step::Copy { to, from, bytes } => self.copy(to, from, bytes, lane),
                Step::Atomic { place, op, ty, value, expected, old, .. } => {
                    self.atomic(place, op, ty, [value, expected, old], lane)
                }
                Step::ImageRead { ref access, sampler } => self.image_read(access, sampler, lane),
                Step::ImageWrite(ref access) => self.image_write(access, lane),
                Step::ImageQuery { image, property, to } => self.image_query(image, property, to, lane),
                _ => unreachable!("the step stays in registers"),
            };
            // It has been reported.
            if accessed.is_none() {
                step.loaded().iter().for_each(|&slot| self.set(slot, lane, 0, f64::INFINITY));
            }
        }
    }

    /// The common case, with what the work-items share worked out once: numbers in one object, and no notes. Gives how
    /// many work-items it served before one that needs more, such as a fault.
    fn access_plainly(&mut self, step: &Step, lanes: &[usize]) -> Option<usize> {
        let (place, ty, slots, writes) = match step {
            Step::Load { place, ty, to, .. } => (place, ty, to, false),
            Step::Store { place, ty, from, write_mask: u32::MAX, .. } => (place, ty, from, true),
            _ => return None,
        };
        let width = self.width;
        let registers = &mut self.registers[..];
        let objects = place.object.filter(|_| self.tracker.is_none() && ty.is_number())? * width;
        let provenance = registers[objects + lanes[0]];
        let object = self.memory.objects.get_mut((provenance as usize).checked_sub(1)?)?;
        let last = object.size.checked_sub(ty.bytes()).filter(|_| !(writes && object.sharing == Sharing::ReadOnly))?;
        let stride = if object.sharing == Sharing::Item { object.size.next_multiple_of(4) as usize } else { 0 };
        let size = ty.lane_bytes() as usize;
        let addresses = place.slot * width;
        let slots = &slots[..];
        let serve = |&&lane: &&usize| {
            let offset = registers[addresses + lane].wrapping_sub(object.address);
            let is_plain = offset <= last && registers[objects + lane] == provenance;
            for (index, slot) in slots.iter().enumerate().filter(|_| is_plain) {
                let start = lane * stride + offset as usize + index * size;
                let register = &mut registers[slot * width + lane];
                if writes { object.write(start, size, *register) } else { *register = object.read(start, size) }
            }
            is_plain
        };
        Some(lanes.iter().take_while(serve).count())
    }

    #[inline]
    pub fn address(&self, place: Place, lane: usize) -> u64 {
        place.base.wrapping_add(self.get(place.slot, lane).wrapping_mul(place.scale))
    }

    /// The bytes of an access, if they pass the bounds check.
    #[inline]
    pub fn try_locate(&self, place: Place, size: u64, lane: usize, writes: bool) -> Result<Span, Refusal> {
        let provenance = place.object.map(|slot| self.get(slot, lane));
        self.memory.check(self.address(place, lane), provenance, size, lane, writes)
    }

    #[inline]
    fn span(&mut self, place: Place, size: u64, lane: usize, writes: bool) -> Option<Span> {
        let report = |refusal: Refusal| {
            self.report(self.memory.kind_of(&refusal), lane, || self.memory.describe(&refusal));
        };
        let span = self.try_locate(place, size, lane, writes).map_err(report).ok()?;
        if writes && self.tracker.is_some() {
            self.note_if_uncertain(place.slot, lane);
            if self.memory.objects[span.object].sharing == Sharing::Launch {
                self.tracker.iter_mut().for_each(|tracker| tracker.record_store(span, lane));
            }
        }
        Some(span)
    }

    fn load(&mut self, place: Place, ty: Type, to: &[Slot], lane: usize) -> Option<()> {
        let span = self.span(place, ty.bytes(), lane, false)?;
        let size = ty.lane_bytes() as usize;
        for (&slot, start) in to[..ty.lanes()].iter().zip((span.start..).step_by(size)) {
            let object = &self.memory.objects[span.object];
            let bits = object.read(start, size);
            let error = match self.tracker {
                None => 0.0,
                Some(_) if self.error(place.slot, lane) > 0.0 => f64::INFINITY,
                Some(_) => object.notes.error(start, size),
            };
            self.set(slot, lane, if ty.is_bool() { u64::from(bits != 0) } else { bits }, error);
        }
        if ty.space().is_some() {
            self.set(to[1], lane, self.memory.provenance_of_loaded(self.get(to[0], lane)), 0.0);
        }
        Some(())
    }

    fn store(&mut self, place: Place, ty: Type, from: &[Slot], write_mask: u32, lane: usize) -> Option<()> {
        let span = self.span(place, ty.bytes(), lane, true)?;
        let size = ty.lane_bytes() as usize;
        let stored = if ty.is_float() { Stored::Float(ty.bits()) } else { Stored::Bits };
        for (index, &slot) in from[..ty.lanes()].iter().enumerate().filter(|(index, _)| write_mask >> index & 1 == 1) {
            let note = Note { stored, error: self.error(slot, lane) };
            self.write(Span { start: span.start + index * size, size, ..span }, self.get(slot, lane), note);
        }
        if ty.space().is_some() {
            self.memory.note_stored_pointer(self.get(from[0], lane), self.get(from[1], lane));
        }
        Some(())
    }

    #[inline]
    pub fn write(&mut self, span: Span, bits: u64, note: Note) {
        let object = &mut self.memory.objects[span.object];
        object.write(span.start, span.size, bits);
        if self.tracker.is_some() {
            object.notes.set(span.start, span.size, note);
        }
    }

    fn copy(&mut self, to: Place, from: Place, bytes: Slot, lane: usize) -> Option<()> {
        let size = self.get(bytes, lane);
        if size == 0 {
            return Some(());
        }
        self.note_if_uncertain(bytes, lane);
        self.note_if_uncertain(from.slot, lane);
        let from = self.span(from, size, lane, false)?;
        let to = self.span(to, size, lane, true)?;
        let objects = &mut self.memory.objects;
        let bytes = objects[from.object].bytes[from.start..][..from.size].to_vec();
        objects[to.object].bytes[to.start..][..to.size].copy_from_slice(&bytes);
        if self.tracker.is_some() {
            let notes: Vec<Note> =
                (from.start..from.start + from.size).map(|at| objects[from.object].notes.at(at)).collect();
            objects[to.object].notes.paste(to.start, &notes);
        }
        Some(())
    }

    fn atomic(&mut self, place: Place, op: AtomicOp, ty: Type, slots: [Slot; 3], lane: usize) -> Option<()> {
        let [value_slot, expected_slot, old_slot] = slots;
        let span = self.span(place, ty.bytes(), lane, op != AtomicOp::Load)?;
        let object = &self.memory.objects[span.object];
        let old = object.read(span.start, span.size);
        let value = self.get(value_slot, lane);
        let old_note = Note { error: object.notes.error(span.start, span.size), ..object.notes.at(span.start) };
        let value_error = self.error(value_slot, lane);
        self.tracker.iter_mut().for_each(|tracker| tracker.met_atomic = true);
        // What a work-item sees depends on who came first.
        self.set(old_slot, lane, old, if self.is_printf_buffer(span.object) { 0.0 } else { f64::INFINITY });
        let new = match op.combiner() {
            Some(combine) => combine.evaluate_one(combine.widths(&[ty], ty), &[old, value]),
            None if op == AtomicOp::Load => return Some(()),
            None if op == AtomicOp::CompareExchange && old != self.get(expected_slot, lane) => old,
            None => value,
        };
        let error = match (op.combiner(), &mut self.tracker) {
            (Some(combine), Some(tracker)) if op.is_float() => {
                tracker.float_atomic(span, combine, ty, (old, old_note), (value, value_error))
            }
            (Some(_), _) if old_note.error == 0.0 && value_error == 0.0 => 0.0,
            _ => f64::INFINITY,
        };
        let stored = if op.is_float() { Stored::AtomicFloat(ty.bits()) } else { Stored::Atomic };
        self.write(span, new, Note { stored, error });
        Some(())
    }
}
