//! Finds whose fault a wrong result is: the kernel's, a pass's, the back end's or the driver's.

use std::path::Path;

use anyhow::{Result, ensure};
use vulclan_runtime::{Device, ErrorKind};

use crate::harness::report::{Entry, Outcome, Verdict};
use crate::replay::BACK_END;
use crate::trial::Trial;

const DRIVER: &str = "driver";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Kernel,
    Pass(&'static str),
    BackEnd,
    Driver,
}

pub struct Diagnosis {
    /// Absent if the device agrees with the interpreter.
    pub culprit: Option<Party>,
    pub evidence: String,
}

/// `check_on_device` runs the trial on the driver. It is only called if the kernel and every stage are right.
pub fn diagnose(
    name: &str,
    trial: &Trial,
    device: &Device,
    check_on_device: impl FnOnce() -> Result<Outcome>,
) -> Result<Diagnosis> {
    match trial.replay(device)?.find_culprit(device.target(), &mut ()) {
        Err(error) if error.kind() == ErrorKind::KernelFault => {
            Ok(Diagnosis { culprit: Some(Party::Kernel), evidence: error.to_string() })
        }
        Err(error) => Err(error.into()),
        Ok(Some(found)) => {
            let party = if found.stage == BACK_END { Party::BackEnd } else { Party::Pass(found.stage) };
            Ok(Diagnosis { culprit: Some(party), evidence: found.evidence })
        }
        Ok(None) => {
            let outcome = check_on_device()?;
            let details = outcome.details.join("\n");
            ensure!(outcome.verdict != Verdict::Skip, "{name}: {details}");
            let evidence = format!("each pass, and the emitted SPIR-V, is right on the interpreter\n{details}");
            Ok(Diagnosis { culprit: outcome.verdict.is_bad().then_some(Party::Driver), evidence })
        }
    }
}

/// Names the culprit of a generated kernel that went wrong, and saves it as a case if there is a folder for that.
pub fn explain(trial: &Trial, device: &Device, folder: Option<&Path>, entry: &mut Entry) {
    let found = trial.replay(device).and_then(|replay| Ok(replay.find_culprit(device.target(), &mut ())?));
    entry.culprit = found.ok().map(|found| found.map_or(DRIVER, |culprit| culprit.stage).to_owned());
    if let Some(folder) = folder {
        let path =
            folder.join(entry.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-") + ".program_test");
        let saved = std::fs::create_dir_all(folder).map_err(Into::into).and_then(|()| trial.save(&path, device));
        let note =
            saved.map_or_else(|error| format!("not saved: {error:#}"), |()| format!("saved as {}", path.display()));
        entry.outcome.details.push(note);
    }
}
