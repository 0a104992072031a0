//! Which of a stream's ops touch the same bytes.
//!
//! Each op has a serial number. All memory lies in one space of keys, where what the host can reach is at its own
//! address. An op needs a barrier if it conflicts with one since the last barrier, and the host must wait if it
//! conflicts with one that has not ended.

use std::ops::Range;

use rangemap::RangeMap;
use smallvec::SmallVec;
use vulclan_ir::usage::Access;

/// When a stream that is never idle remembers this many ranges, it drops those of the ops that have ended.
const MAX_RANGES: usize = 4096;

/// The memory that one op touches.
pub struct Uses {
    pub spans: SmallVec<[(Range<u64>, Access); 4]>,
    /// What the op may do to any buffer at all, through pointers that are stored in memory.
    pub anywhere: Access,
}

impl Uses {
    pub fn of(spans: impl IntoIterator<Item = (Range<u64>, Access)>) -> Uses {
        Uses { spans: spans.into_iter().collect(), anywhere: Access::NONE }
    }
}

/// The latest op to have touched each key in one way.
#[derive(Default)]
struct LatestAccesses {
    by_key: RangeMap<u64, u64>,
    /// The latest op that touched any key.
    latest: u64,
    /// The latest op that may have touched any buffer through stored pointers.
    anywhere: u64,
}

impl LatestAccesses {
    fn latest_in(&self, span: &Range<u64>) -> u64 {
        self.by_key.overlapping(span).map(|(_, &op)| op).max().unwrap_or(0)
    }

    fn note(&mut self, span: &Range<u64>, op: u64) {
        self.latest = op;
        if !span.is_empty() {
            self.by_key.insert(span.clone(), op);
        }
    }

    fn forget(&mut self, last_ended_op: u64) {
        if self.latest <= last_ended_op {
            self.by_key.clear();
        } else if self.by_key.len() > MAX_RANGES {
            self.by_key = std::mem::take(&mut self.by_key).into_iter().filter(|&(_, op)| op > last_ended_op).collect();
        }
    }
}

#[derive(Default)]
pub struct Hazards {
    reads: LatestAccesses,
    writes: LatestAccesses,
    /// Staged reads, which the host writes to its own memory only when their ops have ended.
    deliveries: LatestAccesses,
    last_op: u64,
    /// The last op before the latest barrier.
    last_op_before_barrier: u64,
    last_ended_op: u64,
}

impl Hazards {
    pub fn last_op(&self) -> u64 {
        self.last_op
    }

    pub fn has_ended(&self, op: u64) -> bool {
        op <= self.last_ended_op
    }

    pub fn is_idle(&self) -> bool {
        self.has_ended(self.last_op)
    }

    /// The latest op that an access must come after. `latest` picks the relevant op from the reads, or from the writes.
    fn conflict(&self, access: Access, latest: impl Fn(&LatestAccesses) -> u64) -> u64 {
        let write = if access.reads || access.writes { latest(&self.writes) } else { 0 };
        let read = if access.writes { latest(&self.reads) } else { 0 };
        write.max(read)
    }

    fn buffer_conflict(&self, span: &Range<u64>, access: Access) -> u64 {
        self.conflict(access, |accesses| accesses.latest_in(span).max(accesses.anywhere))
    }

    pub fn needs_barrier(&self, uses: &Uses) -> bool {
        let conflicts = uses.spans.iter().map(|(span, access)| self.buffer_conflict(span, *access));
        conflicts.chain([self.conflict(uses.anywhere, |accesses| accesses.latest)]).any(|op| self.is_unordered(op))
    }

    /// Whether an op may still run beside the next one.
    pub fn is_unordered(&self, op: u64) -> bool {
        op > self.last_op_before_barrier.max(self.last_ended_op)
    }

    /// Whether the host has yet to copy a staged read into these bytes. A barrier cannot wait for the host, so an op
    /// that touches them cannot be recorded yet.
    pub fn awaits_delivery(&self, span: &Range<u64>) -> bool {
        !self.has_ended(self.deliveries.latest_in(span))
    }

    /// Whether the host must wait before it touches the bytes. Stored pointers reach buffers, and no other memory.
    pub fn must_host_wait(&self, span: &Range<u64>, access: Access, is_buffer: bool) -> bool {
        let conflict = match is_buffer {
            true => self.buffer_conflict(span, access),
            false => self.conflict(access, |accesses| accesses.latest_in(span)),
        };
        !self.has_ended(conflict) || self.awaits_delivery(span)
    }

    pub fn note_barrier(&mut self) {
        self.last_op_before_barrier = self.last_op;
    }

    pub fn note_op(&mut self, uses: &Uses) {
        self.last_op += 1;
        let reads: fn(Access) -> bool = |access| access.reads;
        for (accesses, touches) in [(&mut self.reads, reads), (&mut self.writes, |access| access.writes)] {
            uses.spans.iter().filter(|used| touches(used.1)).for_each(|(span, _)| accesses.note(span, self.last_op));
            if touches(uses.anywhere) {
                accesses.latest = self.last_op;
                accesses.anywhere = self.last_op;
            }
        }
    }

    /// Notes that the host will write these bytes when the last op has ended.
    pub fn note_delivery(&mut self, span: &Range<u64>) {
        self.deliveries.note(span, self.last_op);
    }

    pub fn note_end(&mut self, op: u64) {
        self.last_ended_op = op;
        [&mut self.reads, &mut self.writes, &mut self.deliveries].into_iter().for_each(|accesses| accesses.forget(op));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(span: Range<u64>, access: Access) -> Uses {
        Uses::of([(span, access)])
    }

    fn anywhere(access: Access) -> Uses {
        Uses { anywhere: access, ..Uses::of([]) }
    }

    #[test]
    fn only_a_write_to_the_same_bytes_needs_a_barrier() {
        let mut hazards = Hazards::default();
        hazards.note_op(&Uses::of([(0..8, Access::READ), (8..16, Access::WRITE)]));
        let needs = |uses: Uses| hazards.needs_barrier(&uses);
        assert!(
            needs(uses(7..8, Access::WRITE)) && needs(uses(15..99, Access::READ)) && needs(uses(8..9, Access::WRITE))
        );
        assert!(
            !needs(uses(0..8, Access::READ)) && !needs(uses(16..99, Access::BOTH)) && !needs(uses(0..99, Access::NONE))
        );
        assert!(needs(anywhere(Access::READ)));
    }

    #[test]
    fn a_barrier_orders_the_device_and_only_the_end_frees_the_host() {
        let mut hazards = Hazards::default();
        hazards.note_op(&uses(0..8, Access::WRITE));
        hazards.note_barrier();
        assert!(
            !hazards.needs_barrier(&uses(0..8, Access::BOTH)) && hazards.must_host_wait(&(0..8), Access::READ, true)
        );
        hazards.note_end(1);
        assert!(!hazards.must_host_wait(&(0..8), Access::BOTH, true));
    }

    #[test]
    fn stored_pointers_reach_every_buffer_but_not_the_programs_memory() {
        let mut hazards = Hazards::default();
        hazards.note_op(&anywhere(Access::READ));
        assert!(hazards.needs_barrier(&uses(0..8, Access::WRITE)) && !hazards.needs_barrier(&anywhere(Access::READ)));
        assert!(
            hazards.must_host_wait(&(0..8), Access::WRITE, true)
                && !hazards.must_host_wait(&(0..8), Access::WRITE, false)
        );
    }

    #[test]
    fn a_staged_read_holds_its_target_until_its_op_has_ended() {
        let mut hazards = Hazards::default();
        assert!(hazards.is_idle() && hazards.last_op() == 0);
        hazards.note_op(&uses(0..8, Access::READ));
        hazards.note_delivery(&(100..108));
        hazards.note_barrier();
        assert!(!hazards.is_idle() && hazards.last_op() == 1);
        assert!(hazards.awaits_delivery(&(107..200)) && !hazards.awaits_delivery(&(108..200)));
        assert!(hazards.must_host_wait(&(100..101), Access::READ, false));
        hazards.note_end(1);
        assert!(hazards.is_idle() && !hazards.awaits_delivery(&(100..108)));
    }

    #[test]
    fn a_busy_stream_forgets_only_what_has_ended() {
        let mut hazards = Hazards::default();
        let count = MAX_RANGES as u64 + 10;
        (0..count).for_each(|key| hazards.note_op(&uses(key..key + 1, Access::WRITE)));
        hazards.note_end(count - 1);
        assert_eq!(hazards.writes.by_key.len(), 1);
        assert!(hazards.must_host_wait(&(count - 1..count), Access::READ, true));
    }
}
