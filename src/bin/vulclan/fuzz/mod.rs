//! `vulclan fuzz`.

pub mod generator;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use vulclan_runtime::{Device, Tolerance};

use crate::blame;
use crate::harness::report::{Entry, Outcome, Report, Verdict};
use crate::harness::{self, Run, worker};
use crate::options::{DeviceArgs, seconds};
use crate::trial::Trial;

const DEFAULT_COUNT: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// How many kernels to run [default: 1000, unless there is a time]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Start no more kernels after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// The seed of the first kernel. Each later one has the next
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save each kernel that goes wrong as a case in this folder
    #[arg(long, value_name = "FOLDER")]
    save_cases: Option<PathBuf>,
    /// Run nothing, and save every kernel as a case in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "time")]
    generate: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    harness: harness::Args,
}

/// For a kernel whose result is pinned down, so that no difference has an excuse.
pub fn check_exactly(trial: &Trial, device: &Device) -> Outcome {
    match trial.run(device).map(|(report, _)| report.comparison) {
        Ok(Some(comparison)) if !comparison.is_conclusive() => Outcome::new(Verdict::Fail, comparison),
        Ok(_) => Outcome::default(),
        Err(error) => Outcome::of_error(&error),
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.harness.worker {
        let device = args.device.open_for_jobs()?.checked(Tolerance::OpenCl);
        return worker::serve(|seed| check_exactly(&generator::kernel(seed, device.target()), &device));
    }
    let (device, started) = (args.device.open()?, Instant::now());
    let count = args.count.unwrap_or(if args.time.is_some() { usize::MAX } else { DEFAULT_COUNT });
    let job = |step: usize| args.seed.wrapping_add(step as u64);
    let mut all = (0..count).map(job).map(|seed| (Entry { name: format!("fuzz/{seed}"), ..Entry::default() }, seed));
    if let Some(folder) = &args.generate {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let save = |seed| {
            generator::kernel(seed, device.target()).save(&folder.join(format!("fuzz-{seed}.program_test")), &device)
        };
        return all.try_for_each(|(_, seed)| save(seed)).map(|()| ExitCode::SUCCESS);
    }
    let mut timed = all.clone().take_while(|_| args.time.is_some_and(|time| started.elapsed() < time));
    args.harness.run(Run {
        report: Report::new("fuzz", &device, args.device.has_quirks()),
        jobs: if args.time.is_some() { &mut timed } else { &mut all },
        timeout: args.device.job_timeout(),
        is_listed: false,
        explain: &|&seed, entry| {
            blame::explain(&generator::kernel(seed, device.target()), &device, args.save_cases.as_deref(), entry)
        },
    })
}
