//! Makes a failing launch smaller for as long as it fails alike and stays well defined.

mod amber;
mod edits;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use vulclan_runtime::{Device, Tolerance, WorkSize};

use crate::case;
use crate::check::check_test;
use crate::harness::report::{Outcome, Verdict};
use crate::harness::worker::{self, IS_INTERRUPTED, Worker};
use crate::trial::{Given, Trial};
pub use amber::Script;
use edits::{EDITS, size_of};

#[derive(Serialize, Deserialize)]
struct Job {
    case: OsString,
    /// Runs it as Amber would run its script.
    as_script: bool,
}

pub struct Reducer<'d> {
    device: &'d Device,
    worker: Worker,
    candidate: PathBuf,
    /// The smallest launch so far that fails.
    pub best: Trial,
    failure: Verdict,
    /// Whether the failure shows in the script too, and so must go on doing that.
    pub shows_in_script: bool,
    max_steps: u64,
    /// Gets the number of instructions so far, before each candidate is run.
    on_attempt: &'d dyn Fn(usize),
}

/// Answers a [`Reducer`]'s jobs, in its worker.
pub fn serve(device: &Device) -> Result<ExitCode> {
    let checked = device.clone().checked(Tolerance::OpenCl);
    let mut runner = None;
    worker::serve(|Job { case, as_script }| {
        let mut run_script =
            || Script::new(&case::trials(case.as_ref(), device)?[0].1, device)?.run(device, &mut runner);
        match as_script {
            true => run_script().unwrap_or_else(|error| Outcome::new(Verdict::Skip, error)),
            false => check_test(case.as_ref(), 0, &checked),
        }
    })
}

impl<'d> Reducer<'d> {
    /// Takes the first test of a case that goes wrong. The worker gets each candidate as the case file `candidate`.
    pub fn start(
        case: &Path,
        device: &'d Device,
        mut worker: Worker,
        candidate: &Path,
        on_attempt: &'d dyn Fn(usize),
    ) -> Result<Reducer<'d>> {
        for (name, trial) in case::trials(case, device)? {
            let best = trial.with_module(trial.program.standalone(&trial.kernel, device.target())?)?;
            let steps =
                best.replay(device)?.reference().with_context(|| format!("{name} is not well defined"))?.1.steps;
            best.save(candidate, device)?;
            let mut verdict = |as_script| {
                worker
                    .ask(&Job { case: candidate.into(), as_script })
                    .map(|outcome| outcome.unwrap_or_default().verdict)
            };
            let failure = verdict(false)?;
            if failure.is_bad() {
                let shows_in_script = verdict(true)? == failure;
                let candidate = candidate.to_owned();
                let max_steps = 2 * steps + 100;
                return Ok(Reducer {
                    device,
                    worker,
                    candidate,
                    best,
                    failure,
                    shows_in_script,
                    max_steps,
                    on_attempt,
                });
            }
        }
        bail!("the device agrees with the interpreter on every test, so there is nothing to reduce")
    }

    /// Goes on until no edit helps, or the run is interrupted.
    pub fn shrink(&mut self) -> Result<()> {
        while self.shrink_launch()? | self.shrink_kernel()? {}
        Ok(())
    }

    /// The number of instructions.
    pub fn size(&self) -> Result<usize> {
        Ok(size_of(&self.best.program.module(&self.best.kernel)?))
    }

    /// Keeps the candidate if it is well defined and fails alike.
    fn keep(&mut self, candidate: Trial) -> Result<bool> {
        let is_well_defined = !IS_INTERRUPTED.load(Ordering::Relaxed)
            && candidate.replay(self.device).is_ok_and(|mut replay| {
                replay.options.max_steps = self.max_steps;
                replay.reference().is_ok_and(|(_, outcome)| self.failure == Verdict::Fail || outcome.diverged.is_none())
            });
        if !is_well_defined {
            return Ok(false);
        }
        (self.on_attempt)(self.size()?);
        candidate.save(&self.candidate, self.device)?;
        for as_script in [false, true].into_iter().take(1 + usize::from(self.shows_in_script)) {
            let outcome = self.worker.ask(&Job { case: self.candidate.clone().into(), as_script })?;
            if outcome.is_none_or(|outcome| outcome.verdict != self.failure) {
                return Ok(false);
            }
        }
        self.best = candidate;
        Ok(true)
    }

    /// Tries each edit on long runs of its places first, and then on ever shorter ones.
    fn shrink_kernel(&mut self) -> Result<bool> {
        let before = self.size()?;
        for edit in EDITS {
            let mut module = self.best.program.module(&self.best.kernel)?;
            let mut length = edit.longest_run(&module);
            while length > 0 {
                let mut start = 0;
                while start < edit.places(&module) && !IS_INTERRUPTED.load(Ordering::Relaxed) {
                    let edited =
                        edit.apply(&module, start..start + length).filter(|edited| size_of(edited) < size_of(&module));
                    match edited.and_then(|edited| Some((self.best.with_module(edited.clone()).ok()?, edited))) {
                        Some((candidate, edited)) if self.keep(candidate.clone())? => module = edited,
                        _ => start += length,
                    }
                }
                length /= 2;
            }
        }
        Ok(self.size()? < before)
    }

    fn shrink_launch(&mut self) -> Result<bool> {
        let mut changed = false;
        for (dim, of_group) in (0..3).flat_map(|dim| [(dim, false), (dim, true)]) {
            while let Some(size) = self.halved_size(dim, of_group)?
                && self.keep(Trial { size, ..self.best.clone() })?
            {
                changed = true;
            }
        }
        for index in 0..self.best.arguments.len() {
            while let Given::Buffer(bytes) = &self.best.arguments[index]
                && bytes.len() >= 16
            {
                let mut candidate = self.best.clone();
                candidate.arguments[index] = Given::Buffer(bytes[..(bytes.len() / 2).next_multiple_of(8)].to_vec());
                if !self.keep(candidate)? {
                    break;
                }
            }
        }
        Ok(changed)
    }

    /// Half the groups along a dimension, or groups of half the size.
    fn halved_size(&self, dim: usize, of_group: bool) -> Result<Option<WorkSize>> {
        let range = self.best.replay(self.device)?.range;
        let mut groups = range.groups();
        let mut local = range.local.map(u64::from);
        *if of_group { &mut local[dim] } else { &mut groups[dim] } /= 2;
        let global = [0, 1, 2].map(|dim| groups[dim] * local[dim]);
        let used = ..range.dimensions as usize;
        Ok((global[dim] > 0).then(|| WorkSize::new(&global[used]).local(&local[used]).offset(&range.offset[used])))
    }
}
