//! Judges a test of one op, and measures its error if it may have any.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use vulclan_ir::float::Format;
use vulclan_ir::ops::Widths;
use vulclan_ir::{Op, Type};
use vulclan_runtime::Device;

use crate::harness::report::{Accuracy, Outcome, Verdict};
use crate::trial::{Given, Trial};

/// Arguments past two to this power, either way, share a bar of the plot.
const MAX_EXPONENT: i32 = 14;

/// Where Vulkan bounds an approximation: "Precision and Operation of SPIR-V Instructions".
pub fn approximation_range(op: Op) -> Option<[f64; 2]> {
    match op {
        Op::FSin | Op::FCos => Some([-PI, PI]),
        Op::FExp2 => Some([-14.0, 15.0]),
        Op::FLog2 => Some([1e-3, 1e3]),
        _ => None,
    }
}

/// The absolute error that the same section allows singles, where that is less than the interpreter would.
fn vulkans_bound(op: Op, x: f64, ulp: f64) -> Option<f64> {
    match op {
        Op::FSin | Op::FCos => Some(2f64.powi(-11)),
        Op::FExp2 => Some((3.0 + 2.0 * x.abs()) * ulp),
        Op::FLog2 => Some(if (0.5..=2.0).contains(&x) { 2f64.powi(-21) } else { 3.0 * ulp }),
        Op::FRcp => Some(2.5 * ulp),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub struct Measured {
    pub op: Op,
    pub ty: Type,
    pub result: Type,
}

impl Measured {
    /// An op has inputs for which OpenCL leaves it open, such as a divisor of zero. So an inconclusive check passes.
    pub fn judge(self, trial: &Trial, device: &Device) -> Outcome {
        let results =
            trial.run(device).and_then(|(_, memory)| memory[0].as_ref().map_or(Ok(Vec::new()), |out| out.to_vec()));
        match results {
            Err(error) => Outcome::of_error(&error),
            Ok(_) if self.op.info().is_exact() || !self.result.is_float() => Outcome::default(),
            Ok(results) => self.measure(trial, &results),
        }
    }

    /// The reference is computed with doubles, so for those it has half a ULP of error itself.
    fn measure(self, trial: &Trial, results: &[u8]) -> Outcome {
        let op = self.op;
        let format = Format(self.ty.bits());
        let word = |bytes: &[u8], index: usize| vulclan_ir::little_endian(&bytes[index * 8..][..8]);
        let mut outcome = Outcome::default();
        let mut by_exponent = BTreeMap::new();
        for index in 0..results.len() / 8 {
            let source = |(given, class): (&Given, &vulclan_ir::ops::Class)| match given {
                Given::Buffer(bytes) if class.is_unsized() => format.decode(word(bytes, index)).to_bits(),
                Given::Buffer(bytes) => word(bytes, index),
                _ => 0,
            };
            let sources: Vec<u64> = trial.arguments[1..].iter().zip(op.info().sources).map(source).collect();
            let wanted = f64::from_bits(op.evaluate_one(Widths { source: 64, result: 64 }, &sources));
            let x = f64::from_bits(sources[0]);
            let got = format.decode(word(results, index));
            // The check has seen to special values, and to the denormals that a device may flush.
            let is_ordinary =
                |value: f64| (format.smallest_normal()..=format.decode(format.infinity() - 1)).contains(&value.abs());
            let floats = sources.iter().zip(op.info().sources).filter(|pair| pair.1.is_unsized());
            if !floats.map(|pair| f64::from_bits(*pair.0)).chain([wanted, got]).all(is_ordinary) {
                continue;
            }
            let error = (got - wanted).abs();
            let ulp = format.ulp(wanted);
            let worst =
                by_exponent.entry((x.abs().log2().floor() as i32).clamp(-MAX_EXPONENT, MAX_EXPONENT)).or_insert(0.0);
            *worst = ((error / ulp * 100.0).round() / 100.0).min(1e30).max(*worst);
            if let Some(bound) = vulkans_bound(op, x, ulp).filter(|&bound| self.ty == Type::F32 && error > bound) {
                let problem =
                    format!("{}({x:e}) is {got:e}, and Vulkan requires it within {bound:e} of {wanted:e}", op.name());
                outcome = Outcome::new(Verdict::Fail, problem);
            }
        }
        let info = op.info();
        let worst = by_exponent.values().copied().fold(0.0, f64::max);
        let has_one_bound = info.absolute_error == 0.0 && vulkans_bound(op, 1.0, 1.0).is_none();
        let bound = has_one_bound.then(|| info.ulp[usize::from(format.0 == 64)]);
        Outcome { accuracy: Some(Accuracy { bound, worst, by_exponent: by_exponent.into_iter().collect() }), ..outcome }
    }
}
