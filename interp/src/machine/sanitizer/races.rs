//! Finds two work-items' accesses to the same bytes, one of them a write, with nothing to order them.
//!
//! For the group that is running, each word remembers two writes and two reads, and as many atomic ones. Doubt goes in the
//! kernel's favour, so that an alarm is never false: a write that changes nothing races only with a later change, and once
//! a kernel has used a fence, any atomic in one group followed by any in another orders the two.

use smallvec::SmallVec;
use vulclan_ir::launch::NdRange;
use vulclan_ir::ops::{Group, modes};

use super::earlier_groups::{EarlierAccess, EarlierGroups};
use crate::machine::faults::Party;
use crate::memory::{Memory, Object, Sharing, Span};
use crate::sites::Site;

const PAGE_WORDS: usize = 8;
/// The pages of one group may take this much, or as much as the buffers do. Past that its accesses so far count as an
/// earlier group's, and its own races with them go unseen.
const LEAST_PAGE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
pub struct Access {
    pub lane: usize,
    pub site: Site,
    pub writes: bool,
    pub is_atomic: bool,
    pub changes_nothing: bool,
    pub is_of_image: bool,
}

/// The earlier access of a race.
pub struct Rival {
    pub party: Party,
    pub wrote: bool,
}

/// An access of this group to some bytes of a word.
#[derive(Clone, Copy, Default)]
struct Mark {
    time: u32,
    site: Site,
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

struct Page {
    /// The place of its history, and its own place in that.
    owner: (usize, usize),
    words: [Word; PAGE_WORDS],
}

/// The plain or the atomic accesses to one object.
struct History {
    /// The kind of barrier that orders the object, if work-items share it.
    mode: Option<u32>,
    page_count: usize,
    /// For each page, its place plus one among those of this group. It is empty until it is needed.
    pages: Vec<u32>,
    earlier: EarlierGroups,
}

pub struct Races {
    range: NdRange,
    /// Its place among all groups.
    group: u32,
    /// Two for each object.
    histories: Vec<History>,
    pages: Vec<Page>,
    max_pages: usize,
    order: Order,
    lacked_bytes: Option<u64>,
}

/// What is known to come before what in this group. Time moves on at each barrier and atomic.
struct Order {
    now: u32,
    last_atomic: u32,
    /// In any group.
    has_fenced: bool,
    subgroup_size: usize,
    /// What the barrier that the group is arriving at orders.
    arriving: u32,
    /// The last barrier for each of the modes: of the group, and of each sub-group.
    barriers: [u32; 3],
    subgroup_barriers: Vec<[u32; 3]>,
}

impl History {
    fn new(object: &Object) -> History {
        let mode = match object.sharing {
            Sharing::Group => Some(modes::LOCAL),
            Sharing::Launch => Some(modes::GLOBAL),
            Sharing::Item | Sharing::ReadOnly => None,
        };
        let words = object.bytes.len().div_ceil(4);
        History { mode, page_count: words.div_ceil(PAGE_WORDS), pages: Vec::new(), earlier: EarlierGroups::new(words) }
    }

    fn page_of(&self, word: usize) -> Option<usize> {
        (*self.pages.get(word / PAGE_WORDS)? as usize).checked_sub(1)
    }
}

impl Races {
    pub fn new(memory: &Memory, range: NdRange, subgroup_size: usize) -> Races {
        let order = Order {
            now: 0,
            last_atomic: 0,
            has_fenced: false,
            subgroup_size,
            arriving: 0,
            barriers: [0; 3],
            subgroup_barriers: vec![[0; 3]; (range.group_size() as usize).div_ceil(subgroup_size)],
        };
        let buffers = memory.objects.iter().filter(|object| object.sharing == Sharing::Launch);
        let buffer_bytes: usize = buffers.map(|object| object.bytes.len()).sum();
        Races {
            range,
            group: 0,
            histories: memory.objects.iter().flat_map(|object| [History::new(object), History::new(object)]).collect(),
            pages: Vec::new(),
            max_pages: (buffer_bytes / 2).max(LEAST_PAGE_BYTES) / size_of::<Page>(),
            order,
            lacked_bytes: None,
        }
    }

    pub fn has_fenced(&self) -> bool {
        self.order.has_fenced
    }

    pub fn lacked_bytes(&self) -> Option<u64> {
        self.lacked_bytes
    }

    pub fn start_group(&mut self, [x, y, z]: [u64; 3]) {
        self.retire_pages();
        let [width, height, _] = self.range.groups();
        self.group = z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x) as u32;
        let order = &mut self.order;
        order.now = 0;
        order.last_atomic = 0;
        order.barriers = [0; 3];
        order.subgroup_barriers.fill([0; 3]);
    }

    /// Makes this group's accesses so far those of an earlier one.
    fn retire_pages(&mut self) {
        for Page { owner: (history, place), words } in self.pages.drain(..) {
            let history = &mut self.histories[history];
            history.pages[place] = 0;
            for (index, word) in words.iter().enumerate().filter(|_| history.mode == Some(modes::GLOBAL)) {
                let marks =
                    word.changes.iter().map(|mark| (mark, true)).chain(word.uses.iter().map(|mark| (mark, false)));
                let earlier = |(&Mark { time, site, lane, bytes, wrote }, changed): (&Mark, bool)| {
                    let is_signalled = self.order.last_atomic > time;
                    EarlierAccess { group: self.group, lane, site, bytes, wrote, changed, is_signalled }
                };
                let accesses: SmallVec<[_; 4]> = marks.filter(|(mark, _)| mark.bytes != 0).map(earlier).collect();
                if !accesses.is_empty() && self.lacked_bytes.is_none() {
                    self.lacked_bytes = history.earlier.add(place * PAGE_WORDS + index, &accesses).err();
                }
            }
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
        let now = self.order.tick();
        mark(&mut self.order.barriers, std::mem::take(&mut self.order.arriving), now);
    }

    pub fn pass_atomic(&mut self, is_ordered: bool) {
        self.order.last_atomic = self.order.tick();
        self.order.has_fenced |= is_ordered;
    }

    /// Gives the other access of a race.
    pub fn record(&mut self, span: Span, access: Access) -> Option<Rival> {
        let plain = span.object * 2;
        let mode = self.histories[plain].mode?;
        let mode = if access.is_of_image { modes::IMAGE } else { mode };
        let end = span.start + span.size;
        let mut rival = None;
        for word in span.start / 4..end.div_ceil(4) {
            let bytes =
                (0..4).filter(|byte| (span.start..end).contains(&(word * 4 + byte))).map(|byte| 1 << byte).sum();
            let new =
                Mark { lane: access.lane as u16, bytes, time: self.order.now, site: access.site, wrote: access.writes };
            // Atomics do not race with each other.
            for history in plain..plain + if access.is_atomic { 1 } else { 2 } {
                rival = rival.or(self.find_rival(history, word, new, access, mode));
            }
            let word = self.word_mut(plain + usize::from(access.is_atomic), word);
            remember(if access.writes && !access.changes_nothing { &mut word.changes } else { &mut word.uses }, new);
        }
        rival
    }

    fn find_rival(&mut self, history: usize, index: usize, new: Mark, access: Access, mode: u32) -> Option<Rival> {
        let history = &mut self.histories[history];
        let changes = access.writes && !access.changes_nothing;
        let order = &self.order;
        // Whichever of two such writes came last, a reader sees the same.
        if access.changes_nothing {
            history.earlier.forget_changes(index, new.bytes);
        }
        if let Some(page) = history.page_of(index) {
            let word = &mut self.pages[page].words[index % PAGE_WORDS];
            if access.changes_nothing {
                word.changes.iter_mut().filter(|old| old.lane != new.lane).for_each(|old| old.bytes &= !new.bytes);
            }
            let mut marks = word.uses.iter().filter(|_| changes).chain(&word.changes);
            if let Some(&old) = marks.find(|old| old.bytes & new.bytes != 0 && !order.orders(old, &new, mode)) {
                return Some(Rival { party: self.party(self.group, old.lane, old.site), wrote: old.wrote });
            }
        }
        let races = |old: &EarlierAccess| {
            let is_ordered = old.group == self.group || order.has_fenced && old.is_signalled && order.last_atomic > 0;
            old.bytes & new.bytes != 0 && (changes || old.changed) && !is_ordered
        };
        let old = history.earlier.at(index).find(races)?;
        Some(Rival { party: self.party(old.group, old.lane, old.site), wrote: old.wrote })
    }

    fn word_mut(&mut self, history: usize, index: usize) -> &mut Word {
        let page = self.histories[history].page_of(index).unwrap_or_else(|| {
            if self.pages.len() == self.max_pages {
                self.retire_pages();
            }
            let own = &mut self.histories[history];
            if own.pages.is_empty() {
                own.pages = vec![0; own.page_count];
            }
            self.pages.push(Page { owner: (history, index / PAGE_WORDS), words: Default::default() });
            own.pages[index / PAGE_WORDS] = self.pages.len() as u32;
            self.pages.len() - 1
        });
        &mut self.pages[page].words[index % PAGE_WORDS]
    }

    fn party(&self, group: u32, lane: u16, site: Site) -> Party {
        let range = &self.range;
        let [width, height, _] = range.groups();
        let group = [u64::from(group) % width, u64::from(group) / width % height, u64::from(group) / width / height];
        let shape = range.shape_of(group);
        let global_id = std::array::from_fn(|dim| {
            let local_id = u32::from(lane) / shape[..dim].iter().product::<u32>() % shape[dim];
            range.offset[dim] + group[dim] * u64::from(range.local[dim]) + u64::from(local_id)
        });
        Party { global_id, site }
    }
}

/// Keeps the last access, and the last by another work-item.
fn remember([last, other]: &mut [Mark; 2], new: Mark) {
    if last.lane != new.lane {
        *other = *last;
    }
    let is_continued = (last.lane, last.time, last.site, last.wrote) == (new.lane, new.time, new.site, new.wrote);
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

    fn orders(&self, old: &Mark, new: &Mark, mode: u32) -> bool {
        let kind = mode.ilog2() as usize;
        let subgroup = |mark: &Mark| usize::from(mark.lane) / self.subgroup_size;
        old.lane == new.lane
            || self.barriers[kind] > old.time
            || subgroup(old) == subgroup(new) && self.subgroup_barriers[subgroup(new)][kind] > old.time
            || self.has_fenced && self.last_atomic > old.time
    }
}
