//! `vulclan blame`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use vulclan_runtime::{Device, Tolerance};
use vulclan_testkit::replay::BACK_END;

use crate::case;
use crate::harness::report::{Entry, Outcome, Verdict};
use crate::harness::worker::{self, Worker};
use crate::options::DeviceArgs;
use crate::output::say;
use crate::trial::Trial;

const DRIVER: &str = "driver";

#[derive(clap::Args)]
pub struct Args {
    /// A case file
    case: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(long, hide = true)]
    worker: bool,
}

/// Runs a trial on a checked device.
pub fn check(trial: &Trial, device: &Device) -> Outcome {
    match trial.run(device).map(|(report, _)| report.comparison) {
        Ok(comparison) => {
            Outcome { details: comparison.iter().map(ToString::to_string).collect(), ..Outcome::default() }
        }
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

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.worker {
        let device = args.device.open_for_jobs()?.checked(Tolerance::OpenCl);
        return worker::serve(|index| check_test(&args.case, index, &device));
    }
    let (device, mut worker, mut is_wrong) =
        (args.device.open_for_jobs()?, Worker::new(args.device.job_timeout()), false);
    for (index, (name, trial)) in case::trials(&args.case, &device)?.into_iter().enumerate() {
        let (verdict, evidence) = match trial.replay(&device)?.find_culprit(device.target(), &mut ()) {
            Err(error) if error.kind() == vulclan_runtime::ErrorKind::KernelFault => {
                (Some("the kernel".into()), error.to_string())
            }
            Err(error) => return Err(error.into()),
            Ok(Some(culprit)) if culprit.stage == BACK_END => (Some("vulclan's back end".into()), culprit.evidence),
            Ok(Some(culprit)) => (Some(format!("vulclan's pass `{}`", culprit.stage)), culprit.evidence),
            Ok(None) => {
                let outcome = worker.ask(&index)?.unwrap_or_default();
                anyhow::ensure!(outcome.verdict != Verdict::Skip, "{name}: {}", outcome.details.join("\n"));
                let evidence = format!(
                    "each pass, and the emitted SPIR-V, is right on the interpreter\n{}",
                    outcome.details.join("\n")
                );
                (outcome.verdict.is_bad().then(|| "the driver".to_owned()), evidence)
            }
        };
        is_wrong |= verdict.is_some();
        let verdict = verdict
            .map_or("the device agrees with the interpreter".into(), |culprit| format!("the culprit is {culprit}"));
        say(format_args!("{name}: {verdict}\n    {}", evidence.replace('\n', "\n    ")))?;
    }
    Ok(ExitCode::from(if is_wrong { crate::WRONG_RESULT } else { 0 }))
}
