//! Bounds how far a correct device may stray from each value.
//!
//! OpenCL lets a device be off by some ULP in a maths function, fuse a multiply and an add, and flush denormals. Every
//! float therefore carries a bound on its absolute error, and each op passes bounds on by trying its sources at both
//! ends. A value of another type is either exact or, with an infinite bound, not known at all. So a comparison or a
//! conversion only becomes unknown where the bound really straddles its threshold.

use std::f64::consts::PI;

use rustc_hash::FxHashMap;
use vulclan_ir::float::Format;
use vulclan_ir::ops::{Class, Widths};
use vulclan_ir::{Op, Type};

use crate::memory::{Memory, Span};
use crate::notes::{Note, Stored};

pub const UNKNOWN: f64 = f64::INFINITY;
/// Stands for the payload of a NaN or the sign of a zero, which matters only if the bits are read.
const NEGLIGIBLE: f64 = f64::MIN_POSITIVE;
const MAX_JOURNAL: usize = 1 << 22;

pub struct Tracker {
    /// One for each register.
    pub errors: Vec<f64>,
    /// The work-items of this group that branched on, or stored through, a value that is not known.
    pub diverged: Vec<bool>,
    /// What has made values unknown.
    pub met_atomic: bool,
    pub met_other_doubt: bool,
    pub may_flush_doubles: bool,
    /// Where in the journal the group first passed a barrier after one of them diverged. From there on it affects all.
    shared_from: Option<usize>,
    /// This group's stores to buffers. A work-item that diverges might have overwritten its earlier ones too.
    journal: Vec<(Span, usize)>,
    /// What float atomics have combined at each object and offset, and by which op.
    totals: FxHashMap<(usize, usize), (Op, Total)>,
}

impl Tracker {
    pub fn new(registers: usize, width: usize, may_flush_doubles: bool) -> Tracker {
        Tracker {
            errors: vec![0.0; registers],
            diverged: vec![false; width],
            met_atomic: false,
            met_other_doubt: false,
            may_flush_doubles,
            shared_from: None,
            journal: Vec::new(),
            totals: FxHashMap::default(),
        }
    }

    pub fn record_store(&mut self, span: Span, lane: usize) {
        if self.journal.len() < MAX_JOURNAL {
            self.journal.push((span, lane));
        }
    }

    /// The bound on a float after one more atomic, whatever order they all come in. `old` has the bits and the note
    /// that were there, and `value` the operand's bits and bound.
    pub fn float_atomic(&mut self, span: Span, combine: Op, ty: Type, old: (u64, Note), value: (u64, f64)) -> f64 {
        let place = (span.object, span.start);
        let earlier = self.totals.get(&place).filter(|_| old.1.stored == Stored::AtomicFloat(ty.bits()));
        let mut total = match earlier {
            // A sum and a minimum do not commute.
            _ if old.1.error == UNKNOWN || earlier.is_some_and(|earlier| earlier.0 != combine) => return UNKNOWN,
            Some(&(_, total)) => total,
            None if old.1.stored.is_atomic() => return UNKNOWN,
            None => {
                let mut total = Total::default();
                total.add(ty, old.0, old.1.error, self.may_flush_doubles);
                total
            }
        };
        total.add(ty, value.0, value.1, self.may_flush_doubles);
        self.totals.insert(place, (combine, total));
        let format = Format(ty.bits());
        // A sum may overflow in one order and not in another.
        let may_overflow = combine == Op::FAdd && total.size + total.error >= format.decode(format.infinity() - 1);
        if may_overflow { UNKNOWN } else { total.error(combine, ty) }
    }

    pub fn pass_barrier(&mut self) {
        if self.shared_from.is_none() && self.diverged.contains(&true) {
            self.shared_from = Some(self.journal.len());
        }
    }

    /// Forgets what the work-items that diverged have stored.
    pub fn finish_group(&mut self, memory: &mut Memory) {
        if self.diverged.contains(&true) {
            let (own, shared) = self.journal.split_at(self.shared_from.unwrap_or(self.journal.len()));
            for (span, _) in own.iter().filter(|(_, lane)| self.diverged[*lane]).chain(shared) {
                memory.objects[span.object].notes.forget(span.start, span.size);
            }
            if self.journal.len() == MAX_JOURNAL {
                memory.objects.iter_mut().for_each(|object| object.notes.forget(0, usize::MAX));
            }
        }
        self.journal.clear();
        self.diverged.fill(false);
        self.shared_from = None;
    }
}

/// The bound on an ALU op's result, given the bits and the bound of each source.
#[inline]
pub fn propagate(
    op: Op,
    widths: Widths,
    sources: [(u64, f64); 3],
    same_sources: bool,
    result: u64,
    may_flush_doubles: bool,
) -> f64 {
    let classes = op.info().sources;
    let [(condition, doubt), a, b] = sources;
    match op {
        Op::BCSel if doubt == 0.0 => (if condition != 0 { a } else { b }).1,
        Op::BCSel if a.0 == b.0 => a.1.max(b.1),
        Op::BCSel => UNKNOWN,
        _ if is_float(classes[0]) => {
            through_floats(op, widths, &sources[..classes.len()], same_sources, result, may_flush_doubles)
        }
        _ if sources.iter().any(|source| source.1 > 0.0) => UNKNOWN,
        Op::IDiv | Op::UDiv | Op::IRem | Op::IMod | Op::UMod if sources[1].0 == 0 => UNKNOWN,
        Op::IDiv | Op::IRem | Op::IMod if quotient_overflows(widths.source, sources[0].0, sources[1].0) => UNKNOWN,
        _ => 0.0,
    }
}

/// The least integer over -1, which OpenCL leaves open as it does a division by zero.
fn quotient_overflows(bits: u32, dividend: u64, divisor: u64) -> bool {
    dividend == 1 << (bits - 1) && divisor == Type::int(bits).mask()
}

/// What decides the bound on a result for which a device may combine values in any order.
#[derive(Clone, Copy, Default)]
pub struct Total {
    count: f64,
    /// The sum of the magnitudes, which no partial sum exceeds.
    size: f64,
    error: f64,
}

impl Total {
    pub fn add(&mut self, ty: Type, bits: u64, error: f64, may_flush_doubles: bool) {
        let format = Format(ty.bits());
        let value = if ty.is_float() { format.decode(bits) } else { 0.0 };
        self.count += 1.0;
        self.size += value.abs();
        self.error += error + flushable(value, format, may_flush_doubles);
    }

    pub fn error(self, combine: Op, ty: Type) -> f64 {
        let format = Format(ty.bits());
        match combine {
            _ if self.size.is_nan() => UNKNOWN,
            Op::FAdd => self.error + self.count * format.ulp(self.size + self.error),
            Op::FMin | Op::FMax => self.error + NEGLIGIBLE,
            Op::FMul => UNKNOWN,
            _ if self.error > 0.0 => UNKNOWN,
            _ => 0.0,
        }
    }
}

fn is_float(class: Class) -> bool {
    matches!(class, Class::Float | Class::FloatBits | Class::ToFloat)
}

/// What is lost if a denormal is flushed. OpenCL allows that for doubles only by a build option.
fn flushable(value: f64, format: Format, may_flush_doubles: bool) -> f64 {
    match format.0 {
        _ if value == 0.0 || value.is_nan() || value.abs() >= format.smallest_normal() => 0.0,
        32 => value.abs(),
        64 if may_flush_doubles => UNKNOWN,
        _ => 0.0,
    }
}

fn through_floats(
    op: Op,
    widths: Widths,
    sources: &[(u64, f64)],
    same_sources: bool,
    result: u64,
    may_flush_doubles: bool,
) -> f64 {
    let info = op.info();
    let flushable = |value, format| flushable(value, format, may_flush_doubles);
    let format = Format(widths.source);
    // The sources as doubles, so that trying them at their bounds adds no rounding.
    let mut wide = [0; 3];
    let mut errors = [0.0; 3];
    for (index, (&class, &(bits, error))) in info.sources.iter().zip(sources).enumerate() {
        if error > 0.0 && !is_float(class) {
            return UNKNOWN;
        }
        let value = format.decode(bits);
        wide[index] = if is_float(class) { value.to_bits() } else { bits };
        errors[index] = if class == Class::Float { error.max(flushable(value, format)) } else { error };
    }
    if errors.contains(&UNKNOWN) {
        return UNKNOWN;
    }
    let [x, y, z] = wide.map(f64::from_bits);
    if info.result == Class::Bool {
        let doubt = errors[0] + errors[1];
        return if !same_sources && doubt > 0.0 && (x - y).abs() <= doubt { UNKNOWN } else { 0.0 };
    }
    let drift = drift(op, widths.result, wide, errors);
    if !is_float(info.result) {
        let range = match op {
            Op::F2I => -(2f64.powi(widths.result as i32 - 1))..2f64.powi(widths.result as i32 - 1),
            Op::F2U => 0.0..2f64.powi(widths.result as i32),
            _ => return drift,
        };
        return if range.contains(&x.trunc()) { drift } else { UNKNOWN };
    }

    let format = Format(widths.result);
    let value = format.decode(result);
    let fused = (op == Op::FMad)
        .then(|| format.decode(Op::FFma.evaluate_one(widths, &[x, y, z].map(|source| format.encode(source)))));
    if !value.is_finite() {
        // A product that overflows alone may not when it is fused.
        if fused.is_some_and(|fused| fused != value && !(fused.is_nan() && value.is_nan())) {
            return UNKNOWN;
        }
        return if value.is_nan() { drift.max(NEGLIGIBLE) } else { drift };
    }
    let mut error = drift + flushable(value, format);
    let rounds = !matches!(op, Op::FNeg | Op::FAbs | Op::FCopySign | Op::FMin | Op::FMax);
    if drift > 0.0 && rounds {
        // Half a ULP for the rounding here, and half for the device's.
        error += format.ulp(value.abs() + drift);
    }
    let allowed = info.ulp[usize::from(format.0 == 64)];
    if allowed > 0.0 && (value != 0.0 || x != 0.0) {
        // The reference is rounded too, and may lie just below a power of two that the device's result is above.
        error += (allowed + 0.5) * format.ulp(value * (1.0 + allowed * format.ulp(1.0))) + info.absolute_error;
    }
    // Either zero may be the lesser, and a denormal may count as one.
    if matches!(op, Op::FMin | Op::FMax) && x.abs().max(y.abs()) < format.smallest_normal() && wide[0] != wide[1] {
        error += NEGLIGIBLE;
    }
    if let Some(fused) = fused {
        // A product that underflows alone may leave the other zero when it is fused.
        if fused == value && fused.to_bits() != value.to_bits() {
            error += NEGLIGIBLE;
        }
        error += if drift > 0.0 { format.ulp(x * y) } else { (fused - value).abs() } + flushable(x * y, format);
    }
    if error.is_nan() { UNKNOWN } else { error }
}

/// How far the exact result moves when each source moves within its bound.
fn drift(op: Op, result_width: u32, sources: [u64; 3], errors: [f64; 3]) -> f64 {
    if errors == [0.0; 3] {
        return 0.0;
    }
    let gives_float = is_float(op.info().result);
    let widths = Widths { source: 64, result: if gives_float { 64 } else { result_width } };
    let center = op.evaluate_one(widths, &sources);
    let distance = |moved: u64| {
        let moved_value = f64::from_bits(moved);
        let center_value = f64::from_bits(center);
        match (moved_value - center_value).abs() {
            _ if moved == center || (gives_float && moved_value.is_nan() && center_value.is_nan()) => 0.0,
            distance if gives_float && !distance.is_nan() => distance,
            _ => UNKNOWN,
        }
    };
    let [x, y, _] = sources.map(f64::from_bits);
    let value = f64::from_bits(center);
    // The two ends of a bound say nothing of a function that turns round or jumps between them.
    let mut total = match op {
        Op::Sin | Op::Cos | Op::FSin | Op::FCos => return errors[0].min(2.0),
        Op::Sinpi | Op::Cospi => return (errors[0] * PI).min(2.0),
        Op::Tan | Op::Tanpi if errors[0] * PI * (1.0 + value.abs()) >= 1.0 => UNKNOWN,
        Op::Fmod | Op::Remainder | Op::RemquoQuotient => {
            let shift = errors[0] + errors[1] * ((x / y).abs() + 1.0);
            let rest = (x % y).abs();
            let to_jump = if op == Op::Fmod { rest.min(y.abs() - rest) } else { (rest - y.abs() / 2.0).abs() };
            if shift >= to_jump { UNKNOWN } else { 0.0 }
        }
        Op::FMul | Op::FFma | Op::FMad => errors[0] * errors[1],
        Op::FDiv if errors[1] > 0.0 && errors[1] >= y.abs() => UNKNOWN,
        _ => 0.0,
    };
    for (index, error) in errors.into_iter().enumerate().filter(|&(_, error)| error > 0.0) {
        let [below, above] = [-error, error].map(|step| {
            let mut moved = sources;
            moved[index] = (f64::from_bits(sources[index]) + step).to_bits();
            distance(op.evaluate_one(widths, &moved))
        });
        total += below.max(above);
    }
    // Two denormals that are both flushed may give what neither does alone, as in `powr(0, 0)`.
    if errors[0] >= x.abs() && errors[1] >= y.abs() && errors[0].min(errors[1]) > 0.0 {
        total = total.max(distance(op.evaluate_one(widths, &[0, 0, sources[2]])));
    }
    // A double's bound can vanish in the rounding of these trials, though the device's result may still differ.
    if gives_float && result_width == 64 { total.max(f64::from_bits(1)) } else { total }
}
