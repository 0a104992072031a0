//! The bytes that a command has really read and written, by which two commands are found to need an order.

use std::ops::Range;
use std::sync::{Arc, Weak};

use fixedbitset::FixedBitSet;
use rangemap::RangeSet;

use crate::Command;
use crate::allocation::{Allocation, ranges_of};

/// A set of bytes that is more scattered keeps only its first ranges.
const MAX_RANGES: usize = 1 << 14;

#[derive(Debug)]
struct Touch {
    /// The weak reference keeps another allocation from being given the same address.
    allocation: Weak<Allocation>,
    bytes: RangeSet<usize>,
    writes: bool,
    /// What a kernel calls the memory.
    label: Option<String>,
}

#[derive(Debug, Default)]
pub struct Footprint(Vec<Touch>);

/// Bytes that two commands touch, and one of them writes.
pub struct Conflict<'a> {
    pub offset: usize,
    pub label: Option<&'a str>,
    /// Whether the first command writes them, and whether the second does.
    pub writes: [bool; 2],
}

impl Footprint {
    pub(crate) fn add(
        &mut self,
        allocation: &Arc<Allocation>,
        ranges: impl Iterator<Item = Range<usize>>,
        writes: bool,
        label: Option<&str>,
    ) {
        let bytes: RangeSet<usize> = ranges.take(MAX_RANGES).collect();
        if !bytes.is_empty() {
            self.0.push(Touch {
                allocation: Arc::downgrade(allocation),
                bytes,
                writes,
                label: label.map(String::from),
            });
        }
    }

    pub fn conflict_with<'a>(&'a self, other: &'a Footprint) -> Option<Conflict<'a>> {
        let pairs = self.0.iter().flat_map(|own| other.0.iter().map(move |other| (own, other)));
        let mut rivals =
            pairs.filter(|(own, other)| own.allocation.ptr_eq(&other.allocation) && (own.writes || other.writes));
        rivals.find_map(|(own, other)| {
            let offset = own.bytes.intersection(&other.bytes).next()?.start;
            Some(Conflict {
                offset,
                label: own.label.as_deref().or(other.label.as_deref()),
                writes: [own.writes, other.writes],
            })
        })
    }
}

impl Command {
    /// Returns `None` for a launch, whose footprint is known only once the interpreter has run it.
    pub fn footprint(&self) -> Option<Footprint> {
        if matches!(self, Command::Launch(_) | Command::Marker) {
            return None;
        }
        let mut footprint = Footprint::default();
        self.uses()
            .iter()
            .for_each(|used| footprint.add(&used.allocation, ranges_of(used.rect), used.access.writes, None));
        Some(footprint)
    }
}

/// The ranges as a set of bits, or `None` if there are no ranges.
pub(crate) fn bits_of(ranges: &[Range<usize>], size: usize) -> Option<FixedBitSet> {
    let mut bits = FixedBitSet::with_capacity(ranges.first().map(|_| size)?);
    ranges.iter().for_each(|range| bits.insert_range(range.clone()));
    Some(bits)
}

/// The ranges of bits that are set.
pub(crate) fn runs_of(bits: &FixedBitSet) -> impl Iterator<Item = Range<usize>> {
    const WIDTH: usize = usize::BITS as usize;
    // `changes` has a bit set wherever a bit differs from the one before it. The extra word of zeros closes a run that
    // reaches the end.
    let words = bits.as_slice().iter().copied().chain([0]);
    let changes = words.scan(0, |carry, word| Some(word ^ (word << 1 | std::mem::replace(carry, word >> (WIDTH - 1)))));
    let mut edges = changes.enumerate().flat_map(|(index, changes)| {
        let remaining = std::iter::successors(Some(changes), |rest| Some(rest & rest.wrapping_sub(1)));
        remaining.take_while(|&rest| rest != 0).map(move |rest| index * WIDTH + rest.trailing_zeros() as usize)
    });
    std::iter::from_fn(move || Some(edges.next()?..edges.next()?)).take(MAX_RANGES)
}

#[cfg(test)]
mod tests {
    use super::{bits_of, runs_of};

    #[test]
    fn ranges_survive_as_bits() {
        let ranges = [0..1, 3..64, 65..130, 191..192, 250..256];
        assert_eq!(runs_of(&bits_of(&ranges, 256).unwrap()).collect::<Vec<_>>(), ranges);
    }
}
