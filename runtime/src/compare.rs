//! Compares a device's buffers with the interpreter's, and words the verdict.

use std::fmt;

use vulclan_interp::{Notes, Outcome, Stored, WorkItem};
use vulclan_ir::float::Format;
use vulclan_ir::{ElementType, Type, little_endian};

/// How many differences of each kind are shown.
const MAX_EXAMPLES: usize = 8;
/// Error bounds grow without limit in long computations. A difference of more than this fraction of a buffer's largest
/// value is inconclusive, even if it is within its bound.
const MAX_MEANINGFUL_ERROR: f64 = 1.0 / 1024.0;

/// How far a device's floats may be from the interpreter's. Integers must always be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tolerance {
    /// For each value, the error that OpenCL allows the operations that made it. Exact operations allow none.
    #[default]
    OpenCl,
    /// This many units in the last place.
    Ulp(u64),
}

#[derive(Clone, Copy)]
enum Verdict {
    Tolerated,
    Inconclusive,
    Wrong,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    count: usize,
    /// The first few differences. Of tolerated differences, only the largest is kept.
    examples: Vec<String>,
}

#[derive(Clone, Debug, Default)]
struct Tallies {
    tolerated: Tally,
    inconclusive: Tally,
    wrong: Tally,
}

/// How a launch's results compare with the interpreter's. It displays as a short report.
#[derive(Clone, Debug)]
pub struct Comparison {
    tolerance: Tolerance,
    diverged: Option<WorkItem>,
    only_order_is_open: bool,
    bytes: usize,
    tallies: Tallies,
    max_ulp: u64,
}

impl Comparison {
    pub(crate) fn new(tolerance: Tolerance, outcome: &Outcome) -> Comparison {
        let diverged = outcome.diverged.clone();
        let only_order_is_open = outcome.only_order_is_open;
        Comparison { tolerance, diverged, only_order_is_open, bytes: 0, tallies: Default::default(), max_ulp: 0 }
    }

    /// False if some values differ that OpenCL does not pin down, so that neither result can be called wrong.
    pub fn is_conclusive(&self) -> bool {
        self.tallies.inconclusive.count == 0
    }

    /// Whether it is inconclusive only because work-items may reach their atomics in any order.
    pub fn depends_on_order(&self) -> bool {
        !self.is_conclusive() && self.only_order_is_open
    }

    /// The largest distance among the floats that are within the tolerance.
    pub fn max_ulp(&self) -> u64 {
        self.max_ulp
    }

    pub(crate) fn is_mismatch(&self) -> bool {
        self.tallies.wrong.count > 0
    }

    pub(crate) fn add_buffer(
        &mut self,
        label: &str,
        declared: Option<ElementType>,
        actual: &[u8],
        expected: &[u8],
        notes: &Notes,
    ) {
        self.bytes += actual.len();
        let largest = std::cell::LazyCell::new(|| largest_float(expected, notes));
        let mut next = 0;
        while let Some(differing) = (next..actual.len()).find(|&offset| actual[offset] != expected[offset]) {
            let (start, lane) = value_at(differing, declared, notes, actual.len());
            next = start + lane.lane_bytes();
            let got = little_endian(&actual[start..next]);
            let wanted = little_endian(&expected[start..next]);
            let format = lane.ty.is_float().then_some(Format(lane.ty.bits()));
            let distance = format.and_then(|format| format.distance(got, wanted));
            let note = notes.at(differing);
            let stored = if note.stored == Stored::FloatRest { notes.at(start).stored } else { note.stored };
            // If a work-item took another path on the device, it may have stored where none did in the interpreter, or
            // added to a counter that the interpreter left alone.
            let may_be_unseen = self.diverged.is_some() && (stored == Stored::Nothing || stored.is_atomic());
            let gap = format.map_or(f64::NAN, |format| (format.decode(got) - format.decode(wanted)).abs());
            let verdict = match (self.tolerance, distance) {
                (Tolerance::Ulp(allowed), Some(distance)) if distance <= allowed && note.stored != Stored::Nothing => {
                    Verdict::Tolerated
                }
                (_, Some(0)) if note.error > 0.0 => Verdict::Tolerated,
                _ if may_be_unseen || note.error == f64::INFINITY || (format.is_none() && note.error > 0.0) => {
                    Verdict::Inconclusive
                }
                (Tolerance::OpenCl, _) if note.error > 0.0 && gap <= note.error => {
                    let is_small =
                        gap <= (*largest * MAX_MEANINGFUL_ERROR).max(f32::MIN_POSITIVE.into()) || distance <= Some(16);
                    self.only_order_is_open &= is_small || stored.is_atomic();
                    if is_small { Verdict::Tolerated } else { Verdict::Inconclusive }
                }
                _ => Verdict::Wrong,
            };
            self.record(verdict, distance, || {
                let place = declared.filter(|declared| declared.ty.bits() == lane.ty.bits());
                let place = place.map_or(format!(" at byte {start}"), |declared| declared.place(start));
                let apart = distance.map_or(String::new(), |distance| format!(", {distance} ULP apart"));
                format!("{label}{place}: device {}, interpreter {}{apart}", lane.show(got), lane.show(wanted))
            });
        }
    }

    fn record(&mut self, verdict: Verdict, distance: Option<u64>, describe: impl FnOnce() -> String) {
        let tally = match verdict {
            Verdict::Tolerated => &mut self.tallies.tolerated,
            Verdict::Inconclusive => &mut self.tallies.inconclusive,
            Verdict::Wrong => &mut self.tallies.wrong,
        };
        tally.count += 1;
        match (verdict, distance) {
            (Verdict::Tolerated, Some(distance)) if distance > self.max_ulp || tally.count == 1 => {
                self.max_ulp = distance;
                tally.examples = vec![describe()];
            }
            (Verdict::Inconclusive | Verdict::Wrong, _) if tally.examples.len() < MAX_EXAMPLES => {
                tally.examples.push(describe())
            }
            _ => {}
        }
    }
}

/// Whether some value is not one that OpenCL allows.
pub fn is_mismatch(comparison: &Comparison) -> bool {
    comparison.is_mismatch()
}

/// What a launch left in one buffer, beside what the interpreter did.
pub struct ComparedBuffer<'a> {
    pub label: String,
    pub actual: &'a [u8],
    pub expected: &'a [u8],
    pub notes: &'a Notes,
}

/// Gives the comparison if some value is not one that OpenCL allows.
pub fn find_mismatch(outcome: &Outcome, buffers: &[ComparedBuffer]) -> Option<Comparison> {
    let mut comparison = Comparison::new(Tolerance::OpenCl, outcome);
    for buffer in buffers {
        comparison.add_buffer(&buffer.label, None, buffer.actual, buffer.expected, buffer.notes);
    }
    comparison.is_mismatch().then_some(comparison)
}

/// The start and the type of the scalar that holds a byte: what was stored there, or else what the argument declares.
fn value_at(offset: usize, declared: Option<ElementType>, notes: &Notes, size: usize) -> (usize, ElementType) {
    let first = (offset.saturating_sub(7)..=offset)
        .rev()
        .find(|&byte| notes.at(byte).stored != Stored::FloatRest)
        .unwrap_or(offset);
    let (start, lane) = match (notes.at(first).stored.float_bits(), declared) {
        (Some(bits), _) if offset < first + bits as usize / 8 => {
            (first, ElementType { ty: Type::float(bits), signed: true })
        }
        (_, Some(declared)) => (offset - offset % declared.lane_bytes(), declared.lane()),
        _ => (offset & !3, ElementType { ty: Type::I32, signed: false }),
    };
    if start + lane.lane_bytes() <= size {
        (start, lane)
    } else {
        (offset, ElementType { ty: Type::I8, signed: false })
    }
}

fn largest_float(bytes: &[u8], notes: &Notes) -> f64 {
    let float_at = |offset: usize| {
        let bits = notes.at(offset).stored.float_bits()?;
        Some(Format(bits).decode(little_endian(bytes.get(offset..offset + bits as usize / 8)?)).abs())
    };
    (0..bytes.len()).filter_map(float_at).filter(|value| value.is_finite()).fold(0.0, f64::max)
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Tallies { tolerated, inconclusive, wrong } = &self.tallies;
        let tolerance = match self.tolerance {
            Tolerance::OpenCl => "the error that OpenCL allows their operations".to_owned(),
            Tolerance::Ulp(ulp) => format!("{ulp} ULP"),
        };
        let shown = if wrong.count > 0 {
            write!(f, "mismatch: {} value(s) differ from the interpreter's", wrong.count)?;
            wrong
        } else if self.depends_on_order() {
            let count = inconclusive.count;
            write!(
                f,
                "order-dependent: {count} value(s) differ from the interpreter's, as the order of atomics allows"
            )?;
            inconclusive
        } else if inconclusive.count > 0 {
            write!(
                f,
                "inconclusive: {} value(s) differ from the interpreter's, but OpenCL does not pin them down",
                inconclusive.count
            )?;
            inconclusive
        } else if tolerated.count > 0 {
            write!(
                f,
                "match: {} bytes compared, and {} float(s) differ, by at most {} ULP",
                self.bytes, tolerated.count, self.max_ulp
            )?;
            tolerated
        } else {
            write!(f, "match: all {} bytes are identical to the interpreter's", self.bytes)?;
            tolerated
        };
        write!(f, "\n  tolerance: integers exactly, floats within {tolerance}")?;
        shown.examples.iter().try_for_each(|example| write!(f, "\n  {example}"))?;
        if wrong.count == 0 && inconclusive.count > 0 && !self.depends_on_order() {
            let causes = "rounding that decides a branch or an integer or grows large, the order of atomics, a denormal double or an undefined value";
            write!(f, "\n  they depend on {causes}")?;
            self.diverged.iter().try_for_each(|item| write!(f, "\n  the first to act on such a value is {item}"))?;
        }
        Ok(())
    }
}
