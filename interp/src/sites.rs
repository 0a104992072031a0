//! Numbers the places that work-items come to. A place is a line, together with the calls that led to it.

use rustc_hash::FxHashMap;

use crate::Trace;
use crate::code::{Code, LineId, SegmentId};

/// A chain of calls. The default is the kernel's own body.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Calls(pub u32);

/// The default is a place that is not known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site(pub u32);

/// Chains multiply with the depth of calls. Past this many, a callee counts as part of its caller.
const MAX_CHAINS: usize = 1 << 18;

pub struct Sites {
    /// The outer calls of each chain, and the line of its innermost.
    chains: Vec<(Calls, LineId)>,
    chain_ids: FxHashMap<(Calls, SegmentId), Calls>,
    sites: Vec<(Calls, LineId)>,
    site_ids: FxHashMap<(Calls, LineId), Site>,
    /// Work-items that run together mostly ask for the same.
    latest: Site,
}

impl Sites {
    pub fn new() -> Sites {
        Sites {
            chains: vec![Default::default()],
            chain_ids: FxHashMap::default(),
            sites: vec![Default::default()],
            site_ids: FxHashMap::from_iter([Default::default()]),
            latest: Site::default(),
        }
    }

    /// `outer`, and then the call that ends `segment`.
    pub fn call(&mut self, outer: Calls, segment: SegmentId, line: LineId) -> Calls {
        if self.chains.len() == MAX_CHAINS {
            return self.chain_ids.get(&(outer, segment)).copied().unwrap_or(outer);
        }
        *self.chain_ids.entry((outer, segment)).or_insert_with(|| {
            self.chains.push((outer, line));
            Calls(self.chains.len() as u32 - 1)
        })
    }

    #[inline]
    pub fn at(&mut self, calls: Calls, line: LineId) -> Site {
        if self.sites[self.latest.0 as usize] != (calls, line) {
            self.latest = *self.site_ids.entry((calls, line)).or_insert_with(|| {
                self.sites.push((calls, line));
                Site(self.sites.len() as u32 - 1)
            });
        }
        self.latest
    }

    /// Code with no lines of its own, such as a library's, counts as its call's.
    pub fn trace(&self, code: &Code, site: Site) -> Trace {
        let outer = |&(calls, _): &(Calls, LineId)| (calls != Calls::default()).then(|| self.chains[calls.0 as usize]);
        let frames = std::iter::successors(Some(self.sites[site.0 as usize]), outer);
        Trace(frames.flat_map(|(_, line)| code.inlined_chain(line)).collect())
    }
}
