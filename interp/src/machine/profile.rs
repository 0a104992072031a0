//! Counts, for each line of the source, what would cost time on a GPU whose sub-groups have the machine's width.
//!
//! A request is one access by the active work-items of one sub-group. Global memory serves it in sectors, and local
//! memory in passes, each of which gives one word from each bank.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Machine;
use crate::code::{Exit, Place, SegmentId, Step};
use crate::meant_lanes;
use crate::memory::Sharing;
use crate::sites::Site;

pub const SECTOR_BYTES: u64 = 32;
pub const BANKS: u64 = 32;
pub const BANK_BYTES: u64 = 4;

/// The requests of a line to one kind of memory, in sectors or in passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub requests: u64,
    pub taken: u64,
    /// What the same bytes would have taken in the best arrangement.
    pub needed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// By work-items.
    pub operations: u64,
    /// The same by sub-groups, which take as long for one work-item as for all.
    pub issued: u64,
    /// By sub-groups.
    pub branches: u64,
    /// Those at which the work-items of a sub-group parted.
    pub divergent_branches: u64,
    pub global: Traffic,
    pub local: Traffic,
}

/// By file and line. Line 0 of the main source has what has no line.
pub type LineCounts = BTreeMap<(Option<Arc<str>>, u32), Counts>;

/// By site.
#[derive(Default)]
pub struct Profile(Vec<Counts>);

impl Traffic {
    fn add(&mut self, other: Traffic) {
        self.requests += other.requests;
        self.taken += other.taken;
        self.needed += other.needed;
    }
}

impl Counts {
    pub fn add(&mut self, other: &Counts) {
        self.operations += other.operations;
        self.issued += other.issued;
        self.branches += other.branches;
        self.divergent_branches += other.divergent_branches;
        self.global.add(other.global);
        self.local.add(other.local);
    }
}

impl Profile {
    fn at(&mut self, site: Site) -> &mut Counts {
        let index = site.0 as usize;
        self.0.resize(self.0.len().max(index + 1), Counts::default());
        &mut self.0[index]
    }
}

/// The first address and the size of each work-item's access, sorted.
type Request = SmallVec<[(u64, u64); 64]>;

/// The numbers of the blocks of `unit` bytes that a request touches, each once.
fn blocks(request: &Request, unit: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let mut next = 0;
    request.iter().map(move |&(address, size)| {
        let start = (address / unit).max(next);
        next = (address + size).div_ceil(unit).max(start);
        start..next
    })
}

fn count_blocks(request: &Request, unit: u64) -> u64 {
    blocks(request, unit).map(|range| range.end - range.start).sum()
}

fn global_traffic(request: &Request) -> Traffic {
    let needed = count_blocks(request, 1).div_ceil(SECTOR_BYTES);
    Traffic { requests: 1, taken: count_blocks(request, SECTOR_BYTES), needed }
}

/// Work-items that ask for the same word share it.
fn local_traffic(request: &Request) -> Traffic {
    let mut words = [0; BANKS as usize];
    blocks(request, BANK_BYTES).flatten().for_each(|word| words[(word % BANKS) as usize] += 1);
    let taken = words.into_iter().max().unwrap_or(0);
    Traffic { requests: 1, taken, needed: words.iter().sum::<u64>().div_ceil(BANKS) }
}

impl Machine<'_> {
    fn subgroups<'l>(&self, lanes: &'l [usize]) -> impl Iterator<Item = &'l [usize]> + use<'l> {
        let size = self.subgroup_size;
        lanes.chunk_by(move |a, b| a / size == b / size)
    }

    /// It is called before the step runs.
    pub fn count_step(&self, profile: &mut Profile, step: &Step, lanes: &[usize]) {
        // These cost a device nothing.
        if matches!(
            step,
            Step::Move { .. } | Step::Reshape { .. } | Step::Locate { .. } | Step::Query { .. } | Step::Annotation(_)
        ) {
            return;
        }
        for members in self.subgroups(lanes) {
            let counts = profile.at(self.site(members[0]));
            counts.operations += members.len() as u64;
            counts.issued += 1;
            match *step {
                Step::Load { place, ty, meant, .. } | Step::Store { place, ty, meant, .. } => {
                    let size = ty.lane_bytes();
                    let parts = |_| meant_lanes::each(meant, ty.lanes()).map(|index| (index as u64 * size, size));
                    self.count_request(counts, place, members, parts);
                }
                Step::Atomic { place, ty, .. } => self.count_request(counts, place, members, |_| [(0, ty.bytes())]),
                Step::Copy { to, from, bytes } => {
                    for place in [from, to] {
                        self.count_request(counts, place, members, |lane| [(0, self.get(bytes, lane))]);
                    }
                }
                _ => {}
            }
        }
    }

    /// `parts` gives the offset and the size of each part of a work-item's access.
    fn count_request<Parts>(&self, counts: &mut Counts, place: Place, members: &[usize], parts: impl Fn(usize) -> Parts)
    where
        Parts: IntoIterator<Item = (u64, u64)>,
    {
        let mut global = Request::new();
        let mut local = Request::new();
        for &lane in members {
            for (offset, size) in parts(lane) {
                let Ok(span) = self.try_locate(place, offset + size, lane, false) else { continue };
                let access = (self.address(place, lane) + offset, size);
                match self.memory.objects[span.object].sharing {
                    Sharing::Launch => global.push(access),
                    Sharing::Group => local.push(access),
                    Sharing::ReadOnly | Sharing::Item => {}
                }
            }
        }
        global.sort_unstable();
        local.sort_unstable();
        if !global.is_empty() {
            counts.global.add(global_traffic(&global));
        }
        if !local.is_empty() {
            counts.local.add(local_traffic(&local));
        }
    }

    pub fn count_exit(&self, profile: &mut Profile, segment: SegmentId, lanes: &[usize]) {
        let Exit::Choose { selector, terminator, .. } = &self.code.segments[segment].exit else { return };
        let target = |&lane: &usize| terminator.edges[terminator.edge_for(self.get(*selector, lane))].target;
        for members in self.subgroups(lanes) {
            let counts = profile.at(self.site(members[0]));
            counts.branches += 1;
            counts.divergent_branches += u64::from(members.iter().any(|lane| target(lane) != target(&members[0])));
        }
    }

    /// Code in a header counts for the line that calls it.
    pub fn line_counts(&self, profile: &Profile) -> LineCounts {
        let mut lines = LineCounts::new();
        for (site, counts) in (0..).zip(&profile.0).filter(|(_, counts)| **counts != Counts::default()) {
            let trace = self.sites.borrow().trace(self.code, Site(site));
            let line = trace.outside_headers().or(trace.0.first());
            lines.entry(line.map_or((None, 0), |line| (line.file.clone(), line.number))).or_default().add(counts);
        }
        lines
    }
}
