//! Places in the source. Each function interns its own, so linking moves them with it and only inlining copies any.

use std::sync::Arc;

use cranelift_entity::{EntityRef, entity_impl};
use rustc_hash::FxHashMap;

/// How many of the calls that a place was inlined at are taken over from an input. Those further out are dropped.
pub const MAX_INLINED_CALLS: usize = 64;
/// Inlining multiplies places. Past this many, inlined code counts as its call's.
const MAX_PLACES: usize = 1 << 20;

/// An entry of a function's [`Locations`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(u32);
entity_impl!(Location, "!");

impl Location {
    pub const UNKNOWN: Location = Location(0);
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourcePlace {
    /// Absent for the main source.
    pub file: Option<Arc<str>>,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
    /// The call that this code was inlined at. It was interned earlier, so the chain ends.
    pub inlined_at: Location,
}

/// What stands for the file of a source that was given as text, where another source's kernel uses it.
pub fn linked_source_name(place: usize) -> String {
    format!("<source {}>", place + 1)
}

impl SourcePlace {
    /// A line of the main source.
    pub fn line(line: u32) -> SourcePlace {
        SourcePlace { line, ..SourcePlace::default() }
    }

    pub fn is_only_a_line(&self) -> bool {
        *self == SourcePlace::line(self.line)
    }
}

impl std::fmt::Display for SourcePlace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "line {}", self.line)?;
        self.file.iter().try_for_each(|file| write!(f, " of {file}"))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Locations {
    /// From location 1 on.
    places: Vec<SourcePlace>,
    interned: FxHashMap<SourcePlace, Location>,
}

impl Locations {
    /// A place with no line is unknown.
    pub fn intern(&mut self, place: SourcePlace) -> Location {
        if place.line == 0 {
            return Location::UNKNOWN;
        }
        *self.interned.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            Location::new(self.places.len())
        })
    }

    pub fn get(&self, location: Location) -> Option<&SourcePlace> {
        self.places.get(location.index().checked_sub(1)?)
    }

    /// A location, and then each call that it was inlined at, from the innermost.
    pub fn chain(&self, location: Location) -> impl Iterator<Item = (Location, &SourcePlace)> {
        let entry = |location| Some((location, self.get(location)?));
        std::iter::successors(entry(location), move |(_, place)| entry(place.inlined_at))
    }
}

/// Copies the locations of a function into its caller, as inlined at one call.
pub struct InlinedLocations<'a> {
    callee: &'a Locations,
    call: Location,
    copies: FxHashMap<Location, Location>,
}

impl<'a> InlinedLocations<'a> {
    pub fn new(callee: &'a Locations, call: Location) -> Self {
        InlinedLocations { callee, call, copies: FxHashMap::default() }
    }

    /// Code with no place of its own, such as a library's, counts as the call's.
    fn copy_of(&self, location: Location) -> Location {
        self.copies.get(&location).copied().unwrap_or(self.call)
    }

    pub fn copy(&mut self, location: Location, caller: &mut Locations) -> Location {
        if caller.places.len() < MAX_PLACES {
            let chain = self.callee.chain(location).take(1 + MAX_INLINED_CALLS);
            let missing: Vec<_> = chain.take_while(|(link, _)| !self.copies.contains_key(link)).collect();
            for (link, place) in missing.into_iter().rev() {
                let inlined_at = self.copy_of(place.inlined_at);
                self.copies.insert(link, caller.intern(SourcePlace { inlined_at, ..place.clone() }));
            }
        }
        self.copy_of(location)
    }
}
