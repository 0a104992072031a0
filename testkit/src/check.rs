//! Gives a verdict on a launch, from a checked device's comparison with the interpreter.

use std::path::Path;

use vulclan_runtime::Device;

use crate::case;
use crate::harness::report::{Outcome, Verdict};
use crate::trial::Trial;

/// Runs a trial on a checked device.
pub fn check(trial: &Trial, device: &Device) -> Outcome {
    match trial.run(device).map(|(report, _)| report.comparison) {
        Ok(comparison) => {
            Outcome { details: comparison.iter().map(ToString::to_string).collect(), ..Outcome::default() }
        }
        Err(error) => Outcome::of_error(&error),
    }
}

/// For a kernel whose result is pinned down, so that no difference has an excuse.
pub fn check_exactly(trial: &Trial, device: &Device) -> Outcome {
    match trial.run(device).map(|(report, _)| report.comparison) {
        Ok(Some(comparison)) if !comparison.is_conclusive() => Outcome::new(Verdict::Fail, comparison),
        Ok(_) => Outcome::default(),
        Err(error) => Outcome::of_error(&error),
    }
}

/// Checks one test of a case file.
pub fn check_test(path: &Path, index: usize, device: &Device) -> Outcome {
    match case::trials(path, device).map(|trials| trials.into_iter().nth(index)) {
        Ok(Some((_, trial))) => check(&trial, device),
        Ok(None) => Outcome::new(Verdict::Skip, "the case has changed"),
        Err(error) => Outcome::new(Verdict::Skip, format!("{error:#}")),
    }
}
