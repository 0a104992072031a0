//! `vulclan test`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::case;
use crate::harness::report::{Entry, Report, Verdict};
use crate::harness::{self, Run, worker};
use crate::options::{CheckArgs, DeviceArgs};
use crate::output::keep_inputs;

#[derive(clap::Args)]
pub struct Args {
    /// Case files (.cl, .wgsl, .comp, .glsl, .program_test), or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    harness: harness::Args,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.harness.worker {
        let device = args.check.apply(args.device.open_for_jobs()?);
        return worker::serve(|file: OsString| case::run(file.as_ref(), &device, &args.check));
    }
    let files = args.paths.iter().map(|path| find_cases(path)).collect::<Result<Vec<_>>>()?.concat();
    // `--json *.cl` takes the first case for the report's name.
    let cases = args.harness.report_files().into_iter().filter(|file| case::is_case_file(file)).chain(&files);
    keep_inputs(&cases.collect::<Vec<_>>(), &args.harness.report_files())?;
    let job = |file: PathBuf| (Entry { name: file.display().to_string(), ..Entry::default() }, file.into_os_string());
    args.harness.run(Run {
        report: Report::new("test", &args.device.open()?, args.device.has_quirks()),
        jobs: &mut files.into_iter().map(job),
        timeout: args.device.job_timeout(),
        is_listed: true,
        explain: &|_, entry| {
            if entry.outcome.verdict == Verdict::Crash && !args.check.check {
                entry
                    .outcome
                    .details
                    .iter_mut()
                    .for_each(|detail| *detail += "; if the kernel is at fault, --check says where");
            }
        },
    })
}

fn find_cases(path: &Path) -> Result<Vec<PathBuf>> {
    if !std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        files.extend(Some(entry?.into_path()).filter(|file| case::is_case_file(file)));
    }
    ensure!(!files.is_empty(), "{} holds no case file", path.display());
    Ok(files)
}
