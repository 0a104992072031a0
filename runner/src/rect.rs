//! Boxes of bytes in linear memory.

use std::ops::Range;

/// The bytes from one row, and from one slice, to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub start: usize,
    /// The bytes of a row, the rows and the slices. Only the first may be 0.
    pub size: [usize; 3],
    pub pitches: Pitches,
}

impl Rect {
    pub fn linear(start: usize, bytes: usize) -> Rect {
        Rect::packed([bytes, 1, 1]).moved(start)
    }

    pub fn packed(size: [usize; 3]) -> Rect {
        Rect { start: 0, size, pitches: Pitches { row: size[0], slice: size[0] * size[1] } }
    }

    /// Gives nothing if the box would end past the end of any memory.
    pub fn at(origin: [usize; 3], size: [usize; 3], pitches: Pitches) -> Option<Rect> {
        let offset = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(pitches.row)?)?.checked_add(z.checked_mul(pitches.slice)?)
        };
        let start = offset(origin)?;
        start.checked_add(offset([size[0], size[1] - 1, size[2] - 1])?).map(|_| Rect { start, size, pitches })
    }

    pub fn moved(self, bytes: usize) -> Rect {
        Rect { start: self.start + bytes, ..self }
    }

    /// A box inside this one.
    pub(crate) fn part(self, [x, y, z]: [usize; 3], size: [usize; 3]) -> Rect {
        Rect { size, ..self.moved(x + y * self.pitches.row + z * self.pitches.slice) }
    }

    pub fn end(&self) -> usize {
        self.start + (self.size[2] - 1) * self.pitches.slice + (self.size[1] - 1) * self.pitches.row + self.size[0]
    }

    /// From the first byte to the last, with any gaps.
    pub fn extent(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    pub fn is_contiguous(&self) -> bool {
        let [width, rows, slices] = self.size;
        (rows == 1 || self.pitches.row == width) && (slices == 1 || self.pitches.slice == width * rows)
    }

    /// Two boxes of one size, each as a single row if neither has gaps.
    pub(crate) fn flatten(from: Rect, to: Rect) -> [Rect; 2] {
        let is_flat = from.is_contiguous() && to.is_contiguous();
        [from, to].map(|rect| if is_flat { Rect::linear(rect.start, rect.bytes()) } else { rect })
    }

    pub(crate) fn row_count(&self) -> usize {
        self.size[1] * self.size[2]
    }

    /// Where each row starts, in rising order.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let Pitches { row, slice } = self.pitches;
        (0..self.size[2]).flat_map(move |z| (0..self.size[1]).map(move |y| self.start + z * slice + y * row))
    }

    /// The largest power of two, up to `most`, that divides every row's start and length.
    pub(crate) fn alignment(&self, most: usize) -> usize {
        let row = if self.size[1] > 1 { self.pitches.row } else { 0 };
        let slice = if self.size[2] > 1 { self.pitches.slice } else { 0 };
        1 << (self.start | self.size[0] | row | slice | most).trailing_zeros()
    }

    /// Both are in one memory, and have one size.
    pub fn overlaps(self, other: Rect) -> bool {
        if self.end() <= other.start || other.end() <= self.start {
            return false;
        }
        let mut others = other.rows().peekable();
        self.rows().any(|row| {
            while others.next_if(|other| other + self.size[0] <= row).is_some() {}
            others.peek().is_some_and(|&other| other < row + self.size[0])
        })
    }
}
