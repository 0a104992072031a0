//! Gathers a launch's faults. Each distinct one is put into words once, and counted from then on.

use rustc_hash::FxHashMap;

use super::Machine;
use crate::sites::Site;
use crate::{Fault, FaultKind, WorkItem};

const MAX_DISTINCT: usize = 100;
/// A load that fails gives 0, so a loop that looks for another value would never end.
const MAX_FAILED_ACCESSES: u64 = 1 << 22;

/// A work-item and its place, before they are put into words.
#[derive(Clone, Copy)]
pub struct Party {
    pub global_id: [u64; 3],
    pub site: Site,
}

pub struct Faults {
    pub found: Vec<Fault>,
    positions: FxHashMap<(FaultKind, Site, Site), usize>,
    failed_accesses: u64,
    goes_on: bool,
}

impl Faults {
    pub fn new(goes_on: bool) -> Faults {
        Faults { found: Vec::new(), positions: FxHashMap::default(), failed_accesses: 0, goes_on }
    }

    pub fn end_the_launch(&self) -> bool {
        let is_enough = self.failed_accesses > MAX_FAILED_ACCESSES || self.found.len() >= MAX_DISTINCT;
        is_enough || !self.goes_on && !self.found.is_empty()
    }
}

impl Machine<'_> {
    #[inline]
    pub fn site(&self, lane: usize) -> Site {
        self.sites.borrow_mut().at(self.calls[lane], self.line)
    }

    pub fn party(&self, lane: usize) -> Party {
        Party { global_id: self.global_id(lane), site: self.site(lane) }
    }

    pub fn describe(&self, party: Party) -> WorkItem {
        WorkItem { global_id: party.global_id, trace: self.sites.borrow().trace(self.code, party.site) }
    }

    #[cold]
    pub fn report(&self, kind: FaultKind, lane: usize, problem: impl FnOnce() -> String) {
        self.report_between(kind, self.party(lane), None, problem);
    }

    #[cold]
    pub fn report_between(&self, kind: FaultKind, own: Party, other: Option<Party>, problem: impl FnOnce() -> String) {
        let faults = &mut *self.faults.borrow_mut();
        faults.failed_accesses += u64::from(matches!(kind, FaultKind::OutOfBounds | FaultKind::WrongAccess));
        // Two places race with each other, whichever comes first.
        let other_site = other.map_or(own.site, |other| other.site);
        let position =
            *faults.positions.entry((kind, own.site.min(other_site), own.site.max(other_site))).or_insert_with(|| {
                let other = other.map(|other| self.describe(other));
                faults.found.push(Fault { kind, item: self.describe(own), problem: problem(), other, count: 0 });
                faults.found.len() - 1
            });
        faults.found[position].count += 1;
    }
}
