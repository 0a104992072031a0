//! Finds two work-items' accesses to the same bytes, one of them a write, with nothing to order them.
//!
//! Each word remembers two writes and two reads, and as many atomic ones. Doubt goes in the kernel's favour, so that an
//! alarm is never false: a write that changes nothing races only with a later change, and once a kernel has used a
//! fence, any atomic in one group followed by any in another orders the two.

use rustc_hash::FxHashMap;
use vulclan_ir::ops::{Group, modes};

use crate::code::LineId;
use crate::memory::{Memory, Sharing, Span};

const PAGE_WORDS: usize = 64;
/// About 1.6 GB. Past it, what is remembered is dropped, and races with that go unseen.
const MAX_PAGES: usize = 400_000;

#[derive(Clone, Copy)]
pub struct Access {
    pub lane: usize,
    pub line: LineId,
    pub writes: bool,
    pub is_atomic: bool,
    pub changes_nothing: bool,
    pub is_of_image: bool,
}

/// The earlier access of a race.
pub struct Rival {
    pub global_id: [u64; 3],
    pub line: LineId,
    pub wrote: bool,
}

/// An earlier access to some bytes of a word.
#[derive(Clone, Copy, Default)]
struct Mark {
    group: u32,
    time: u32,
    line: LineId,
    lane: u16,
    /// A bit for each. With none, there was no access.
    bytes: u8,
    wrote: bool,
}

#[derive(Clone, Copy, Default)]
struct Word {
    changes: [Mark; 2],
    /// Reads, and writes that changed nothing.
    uses: [Mark; 2],
}

/// The plain accesses to some words, and then the atomic ones.
type Page = [Option<Box<[Word; PAGE_WORDS]>>; 2];

struct GroupRecord {
    first_item: [u64; 3],
    shape: [u32; 3],
    last_atomic: u32,
}

pub struct Races {
    /// For each object that work-items share, the kind of barrier that orders it.
    modes: Vec<Option<u32>>,
    pages: FxHashMap<(usize, usize), Page>,
    order: Order,
}

/// What is known to come before what. Time moves on at each barrier and atomic.
struct Order {
    now: u32,
    groups: Vec<GroupRecord>,
    has_fenced: bool,
    subgroup_size: usize,
    /// What the barrier that the group is arriving at orders.
    arriving: u32,
    /// The last barrier for each of the modes: of the group, and of each sub-group.
    barriers: [u32; 3],
    subgroup_barriers: Vec<[u32; 3]>,
}

impl Races {
    pub fn new(memory: &Memory, width: usize, subgroup_size: usize) -> Races {
        let mode = |object: &crate::memory::Object| match object.sharing {
            Sharing::Group => Some(modes::LOCAL),
            Sharing::Launch => Some(modes::GLOBAL),
            Sharing::Item | Sharing::ReadOnly => None,
        };
        let (subgroup_barriers, groups) = (vec![[0; 3]; width.div_ceil(subgroup_size)], Vec::new());
        let order = Order {
            now: 0,
            groups,
            has_fenced: false,
            subgroup_size,
            arriving: 0,
            barriers: [0; 3],
            subgroup_barriers,
        };
        Races { modes: memory.objects.iter().map(mode).collect(), pages: FxHashMap::default(), order }
    }

    pub fn start_group(&mut self, first_item: [u64; 3], shape: [u32; 3]) {
        self.order.groups.push(GroupRecord { first_item, shape, last_atomic: 0 });
        if self.pages.len() > MAX_PAGES {
            self.pages.clear();
        }
    }

    pub fn pass_fence(&mut self, lane: usize, ordered: u32, waits_for: Option<Group>) {
        let order = &mut self.order;
        order.has_fenced |= waits_for.is_none() || ordered & (modes::GLOBAL | modes::IMAGE) != 0;
        match waits_for {
            Some(Group::Workgroup) => order.arriving |= ordered,
            Some(Group::Subgroup) => {
                let now = order.tick();
                mark(&mut order.subgroup_barriers[lane / order.subgroup_size], ordered, now);
            }
            None => {}
        }
    }

    pub fn pass_barrier(&mut self) {
        let (now, ordered) = (self.order.tick(), std::mem::take(&mut self.order.arriving));
        mark(&mut self.order.barriers, ordered, now);
    }

    pub fn pass_atomic(&mut self, is_ordered: bool) {
        let now = self.order.tick();
        self.order.has_fenced |= is_ordered;
        self.order.groups.last_mut().into_iter().for_each(|group| group.last_atomic = now);
    }

    /// Fails with the other access of a race.
    pub fn record(&mut self, span: Span, access: Access) -> Result<(), Rival> {
        let Some(mode) = self.modes[span.object] else { return Ok(()) };
        let mode = if access.is_of_image { modes::IMAGE } else { mode };
        let (order, end) = (&self.order, span.start + span.size);
        for index in span.start / 4..end.div_ceil(4) {
            let bytes =
                (0..4).filter(|byte| (span.start..end).contains(&(index * 4 + byte))).map(|byte| 1 << byte).sum();
            let (group, lane) = (order.groups.len() as u32 - 1, access.lane as u16);
            let new = Mark { group, lane, bytes, time: order.now, line: access.line, wrote: access.writes };
            let (page, at) = (self.pages.entry((span.object, index / PAGE_WORDS)).or_default(), index % PAGE_WORDS);
            let changes = access.writes && !access.changes_nothing;
            for word in page[..if access.is_atomic { 1 } else { 2 }].iter_mut().flatten().map(|words| &mut words[at]) {
                if access.changes_nothing {
                    // Whichever of the two came last, a reader sees the same.
                    word.changes.iter_mut().filter(|old| !old.is_by(&new)).for_each(|old| old.bytes &= !bytes);
                }
                let mut earlier = word.uses.iter().filter(|_| changes).chain(&word.changes);
                if let Some(old) = earlier.find(|old| order.races(old, &new, mode)) {
                    return Err(order.rival(old));
                }
            }
            let words = page[usize::from(access.is_atomic)].get_or_insert_with(|| Box::new([Word::default(); _]));
            remember(if changes { &mut words[at].changes } else { &mut words[at].uses }, new, mode);
        }
        Ok(())
    }
}

impl Mark {
    fn is_by(&self, other: &Mark) -> bool {
        (self.group, self.lane) == (other.group, other.lane)
    }
}

/// Keeps the last access, and the one before it that is least likely to be ordered: another group's, or else another
/// work-item's.
fn remember([last, other]: &mut [Mark; 2], new: Mark, mode: u32) {
    let is_foreign = |mark: &Mark| mode != modes::LOCAL && mark.bytes != 0 && mark.group != new.group;
    if !last.is_by(&new) && (is_foreign(last) || !is_foreign(other)) {
        *other = *last;
    }
    let is_continued = last.is_by(&new) && (last.time, last.line, last.wrote) == (new.time, new.line, new.wrote);
    *last = Mark { bytes: new.bytes | if is_continued { last.bytes } else { 0 }, ..new };
}

fn mark(barriers: &mut [u32; 3], ordered: u32, now: u32) {
    let kinds = barriers.iter_mut().zip([modes::LOCAL, modes::GLOBAL, modes::IMAGE]);
    kinds.filter(|(_, mode)| ordered & mode != 0).for_each(|(last, _)| *last = now);
}

impl Order {
    fn tick(&mut self) -> u32 {
        self.now = self.now.wrapping_add(1);
        self.now
    }

    fn races(&self, old: &Mark, new: &Mark, mode: u32) -> bool {
        if old.bytes & new.bytes == 0 {
            return false;
        }
        let (kind, subgroup) = (mode.ilog2() as usize, |mark: &Mark| usize::from(mark.lane) / self.subgroup_size);
        let is_ordered_in_group = old.lane == new.lane
            || self.barriers[kind] > old.time
            || subgroup(old) == subgroup(new) && self.subgroup_barriers[subgroup(new)][kind] > old.time;
        let has_signalled = |mark: &Mark| self.groups[mark.group as usize].last_atomic > old.time;
        let is_ordered = if old.group == new.group { is_ordered_in_group } else { mode == modes::LOCAL };
        !(is_ordered || self.has_fenced && has_signalled(old) && has_signalled(new))
    }

    fn rival(&self, mark: &Mark) -> Rival {
        let GroupRecord { first_item, shape, .. } = self.groups[mark.group as usize];
        let local_id = |dim: usize| u32::from(mark.lane) / shape[..dim].iter().product::<u32>() % shape[dim];
        Rival {
            global_id: [0, 1, 2].map(|dim| first_item[dim] + u64::from(local_id(dim))),
            line: mark.line,
            wrote: mark.wrote,
        }
    }
}
