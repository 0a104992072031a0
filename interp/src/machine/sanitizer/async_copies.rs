//! Follows a group's asynchronous copies from their start to their wait.
//!
//! The interpreter and our compiler both copy at once. Another driver need not, so a kernel must leave the target alone
//! and keep the source as it is until it has waited.

use rangemap::RangeSet;
use rustc_hash::FxHashMap;
use vulclan_ir::ops::ALL_EVENTS;

use super::races::Access;
use super::verb;
use crate::FaultKind;
use crate::machine::Machine;
use crate::machine::faults::Party;
use crate::memory::Span;
use crate::sites::Site;

/// Past this many copies with no wait, the oldest is forgotten.
const MAX_PENDING: usize = 64;

struct Pending {
    /// The copies of a work-item count from 1.
    number: u64,
    event: u64,
    started_by: Party,
    /// By object, and by whether they are written.
    bytes: FxHashMap<(usize, bool), RangeSet<usize>>,
}

pub struct AsyncCopies {
    /// For each work-item, how many it has started.
    started: Vec<u64>,
    is_copying: Vec<bool>,
    /// The first to start the copy with the highest number.
    latest: Option<(u64, Party)>,
    pending: Vec<Pending>,
}

impl AsyncCopies {
    pub fn new(width: usize) -> AsyncCopies {
        AsyncCopies { started: vec![0; width], is_copying: vec![false; width], latest: None, pending: Vec::new() }
    }

    /// Gives the copy's event.
    pub fn start(&mut self, party: Party, lane: usize, given_event: u64) -> u64 {
        self.started[lane] += 1;
        self.is_copying[lane] = true;
        let number = self.started[lane];
        let event = if given_event == 0 { number } else { given_event };
        if self.latest.is_none_or(|(latest, _)| latest < number) {
            self.latest = Some((number, party));
            self.pending.drain(..self.pending.len().saturating_sub(MAX_PENDING));
            self.pending.push(Pending { number, event, started_by: party, bytes: FxHashMap::default() });
        }
        event
    }

    pub fn end(&mut self, lane: usize) {
        self.is_copying[lane] = false;
    }

    /// Tells whether a copy of this work-item can have given the event. Some compilers' events all arrive as 0.
    pub fn wait(&mut self, event: u64, lane: usize) -> bool {
        self.pending.retain(|copy| ![0, ALL_EVENTS, copy.event].contains(&event));
        event == ALL_EVENTS || event.max(1) <= self.started[lane]
    }
}

impl Machine<'_> {
    /// Gives nothing if the access has come before the wait that it needs.
    pub(super) fn follow_async_copies(&self, copies: &mut AsyncCopies, span: Span, access: Access) -> Option<()> {
        let range = span.start..span.start + span.size;
        if copies.is_copying[access.lane] {
            let own = copies.pending.iter_mut().find(|copy| copy.number == copies.started[access.lane]);
            own.into_iter()
                .for_each(|copy| copy.bytes.entry((span.object, access.writes)).or_default().insert(range.clone()));
            return Some(());
        }
        for copy in &copies.pending {
            let has =
                |is_written| copy.bytes.get(&(span.object, is_written)).is_some_and(|bytes| bytes.overlaps(&range));
            if has(true) || access.writes && has(false) {
                self.report_between(FaultKind::AsyncCopy, self.party(access.lane), Some(copy.started_by), || {
                    format!(
                        "{} offset {} of {} before it has waited for the async copy that {} it",
                        verb(access.writes),
                        span.start,
                        self.memory.objects[span.object].name,
                        verb(has(true)),
                    )
                });
                return None;
            }
        }
        Some(())
    }

    pub(super) fn finish_async_copies(&self, copies: &mut AsyncCopies) {
        let Some((count, starter)) = copies.latest.take() else { return };
        if let Some(absent) = copies.started[..self.items()].iter().position(|&started| started < count) {
            let absent = self.describe(Party { global_id: self.global_id(absent), site: Site::default() });
            let problem = || format!("starts an async copy that {absent} does not, and all of a group must");
            self.report_between(FaultKind::AsyncCopy, starter, None, problem);
        }
        for copy in copies.pending.drain(..) {
            let problem = || "starts an async copy, and returns without waiting for it".into();
            self.report_between(FaultKind::AsyncCopy, copy.started_by, None, problem);
        }
        copies.started.fill(0);
    }
}
