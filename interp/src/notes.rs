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
const KIND_MASK: u32 = 15;
/// The bits of a double that packing keeps are its top 28.
const DROPPED: u64 = (1 << 36) - 1;

impl Note {
    pub(crate) const UNINITIALIZED: Note = Note { stored: Stored::Nothing, error: f64::INFINITY };

    fn pack(self) -> u32 {
        let rounded_up = (self.error.to_bits() + DROPPED) & !DROPPED;
        (rounded_up >> 32) as u32 | KINDS.iter().position(|&kind| kind == self.stored).unwrap_or(0) as u32
    }

    fn unpack(packed: u32) -> Note {
        Note {
            stored: KINDS[(packed & KIND_MASK) as usize],
            error: f64::from_bits(u64::from(packed & !KIND_MASK) << 32),
        }
    }
}

/// Takes no room until something is noted.
#[derive(Clone, Debug, Default)]
pub struct Notes(Vec<u32>);

impl Notes {
    pub fn at(&self, offset: usize) -> Note {
        Note::unpack(self.0.get(offset).copied().unwrap_or(0))
    }

    /// The largest error in a range.
    pub(crate) fn error(&self, offset: usize, size: usize) -> f64 {
        Note::unpack(self.0.iter().skip(offset).take(size).copied().max().unwrap_or(0)).error
    }

    /// Notes one value of `size` bytes.
    pub(crate) fn set(&mut self, offset: usize, size: usize, note: Note) {
        if self.0.len() < offset + size {
            self.0.resize(offset + size, 0);
        }
        let rest = if note.stored.float_bits().is_some() { Note { stored: Stored::FloatRest, ..note } } else { note };
        self.0[offset..offset + size].fill(rest.pack());
        if size > 0 {
            self.0[offset] = note.pack();
        }
    }

    /// Marks a range as not known at all, keeping what was stored.
    pub(crate) fn forget(&mut self, offset: usize, size: usize) {
        for packed in self.0.iter_mut().skip(offset).take(size) {
            *packed = *packed & KIND_MASK | Note::UNINITIALIZED.pack();
        }
    }
}
