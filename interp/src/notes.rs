//! For each byte of an object: what was stored there, and how far a correct device may stray from it.

/// What the last store to a byte was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    Nothing,
    /// Part of an integer or a pointer.
    Bits,
    /// Part of the result of an atomic.
    Atomic,
    /// The first byte of a float of this width.
    Float(u32),
    /// The same, of the result of an atomic.
    AtomicFloat(u32),
    /// A later byte of a float.
    FloatRest,
}

impl Stored {
    pub fn is_atomic(self) -> bool {
        matches!(self, Stored::Atomic | Stored::AtomicFloat(_))
    }

    /// The width of the float that starts here.
    pub fn float_bits(self) -> Option<u32> {
        match self {
            Stored::Float(bits) | Stored::AtomicFloat(bits) => Some(bits),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Note {
    pub stored: Stored,
    /// A bound on a float's absolute error. Anything else is either exact, at 0, or not known at all.
    pub error: f64,
}

const KINDS: [Stored; 10] = [
    Stored::Nothing,
    Stored::Bits,
    Stored::Atomic,
    Stored::FloatRest,
    Stored::Float(16),
    Stored::Float(32),
    Stored::Float(64),
    Stored::AtomicFloat(16),
    Stored::AtomicFloat(32),
    Stored::AtomicFloat(64),
];
const KIND_MASK: u8 = 15;
/// The byte's error is among the bounds.
const IS_BOUNDED: u8 = 16;
const IS_UNKNOWN: u8 = 32;

impl Note {
    pub(crate) const UNINITIALIZED: Note = Note { stored: Stored::Nothing, error: f64::INFINITY };
}

fn kind_of(stored: Stored) -> u8 {
    KINDS.iter().position(|&kind| kind == stored).unwrap_or(0) as u8
}

/// The top half of a double, rounded up.
fn pack(error: f64) -> u32 {
    error.to_bits().div_ceil(1 << 32) as u32
}

/// Takes no room until something is noted, and then two bytes for each byte, unless inexact values are smaller than words.
#[derive(Clone, Debug)]
pub struct Notes {
    size: usize,
    /// For each byte, a kind and the flags.
    tags: Vec<u8>,
    /// One for each `1 << granule_bits` bytes.
    bounds: Vec<u32>,
    granule_bits: u32,
}

impl Notes {
    pub(crate) fn new(size: usize) -> Notes {
        Notes { size, tags: Vec::new(), bounds: Vec::new(), granule_bits: 2 }
    }

    pub fn at(&self, offset: usize) -> Note {
        let tag = self.tags.get(offset).copied().unwrap_or(0);
        Note { stored: KINDS[usize::from(tag & KIND_MASK)], error: self.error_of(offset, tag) }
    }

    #[inline]
    fn error_of(&self, offset: usize, tag: u8) -> f64 {
        match tag & !KIND_MASK {
            0 => 0.0,
            IS_BOUNDED => f64::from_bits(u64::from(self.bounds[offset >> self.granule_bits]) << 32),
            _ => f64::INFINITY,
        }
    }

    /// The largest error in a range.
    pub(crate) fn error(&self, offset: usize, size: usize) -> f64 {
        let tags = self.tags.get(offset..offset + size).unwrap_or_default();
        (offset..).zip(tags).fold(0.0, |largest, (at, &tag)| self.error_of(at, tag).max(largest))
    }

    /// Notes one value of `size` bytes.
    pub(crate) fn set(&mut self, offset: usize, size: usize, note: Note) {
        if size == 0 {
            return;
        }
        let flags = self.set_error(offset, size, note.error);
        let rest = if note.stored.float_bits().is_some() { Stored::FloatRest } else { note.stored };
        self.tags[offset..offset + size].fill(kind_of(rest) | flags);
        self.tags[offset] = kind_of(note.stored) | flags;
    }

    /// Notes bytes that were copied, from a note for each.
    pub(crate) fn paste(&mut self, mut offset: usize, notes: &[Note]) {
        for run in notes.chunk_by(|a, b| a.error == b.error) {
            let flags = self.set_error(offset, run.len(), run[0].error);
            for (tag, note) in self.tags[offset..].iter_mut().zip(run) {
                *tag = kind_of(if note.stored == Stored::Nothing { Stored::Bits } else { note.stored }) | flags;
            }
            offset += run.len();
        }
    }

    /// Gives the flags for the range's tags.
    fn set_error(&mut self, offset: usize, size: usize, error: f64) -> u8 {
        if self.tags.is_empty() {
            self.tags = vec![0; self.size];
        }
        if error == 0.0 || !error.is_finite() {
            return if error == 0.0 { 0 } else { IS_UNKNOWN };
        }
        let granule_bits = (offset | size).trailing_zeros().min(self.granule_bits);
        if self.bounds.is_empty() {
            self.bounds = vec![0; self.size >> granule_bits];
        } else if granule_bits < self.granule_bits {
            let parts = 1 << (self.granule_bits - granule_bits);
            self.bounds = self.bounds.iter().flat_map(|&bound| std::iter::repeat_n(bound, parts)).collect();
        }
        self.granule_bits = granule_bits;
        self.bounds[offset >> granule_bits..(offset + size) >> granule_bits].fill(pack(error));
        IS_BOUNDED
    }

    /// Marks a range as not known at all, keeping what was stored.
    pub(crate) fn forget(&mut self, offset: usize, size: usize) {
        self.tags.iter_mut().skip(offset).take(size).for_each(|tag| *tag = *tag & KIND_MASK | IS_UNKNOWN);
    }
}
