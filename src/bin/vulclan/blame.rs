//! `vulclan blame`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use vulclan_runtime::Tolerance;
use vulclan_testkit::blame::{Diagnosis, Party, diagnose};
use vulclan_testkit::case;
use vulclan_testkit::check::check_test;
use vulclan_testkit::harness::worker::{self, Worker};

use crate::harness::worker_command;
use crate::options::DeviceArgs;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// A case file
    case: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let device = args.device.open_for_jobs()?;
    if args.worker {
        let device = device.checked(Tolerance::OpenCl);
        return worker::serve(|index| check_test(&args.case, index, &device));
    }
    let mut worker = Worker::new(worker_command(&args.device)?);
    let mut is_wrong = false;
    for (index, (name, trial)) in case::trials(&args.case, &device)?.into_iter().enumerate() {
        let check_on_device = || Ok(worker.ask(&index)?.unwrap_or_default());
        let Diagnosis { culprit, evidence } = diagnose(&name, &trial, &device, check_on_device)?;
        is_wrong |= culprit.is_some();
        say(format_args!("{name}: {}\n    {}", verdict(culprit), evidence.replace('\n', "\n    ")))?;
    }
    Ok(ExitCode::from(if is_wrong { crate::WRONG_RESULT } else { 0 }))
}

fn verdict(culprit: Option<Party>) -> String {
    match culprit {
        None => "the device agrees with the interpreter".into(),
        Some(Party::Kernel) => "the culprit is the kernel".into(),
        Some(Party::Pass(name)) => format!("the culprit is vulclan's pass `{name}`"),
        Some(Party::BackEnd) => "the culprit is vulclan's back end".into(),
        Some(Party::Driver) => "the culprit is the driver".into(),
    }
}
