//! `vulclan test`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use vulclan_diagnostics::text::name_of_bytes;
use vulclan_testkit::case::{self, RunOptions};
use vulclan_testkit::files::keep_inputs;
use vulclan_testkit::harness::report::{Entry, Report, Verdict};
use vulclan_testkit::harness::{Run, worker};

use crate::harness::{self, Jobs, worker_command};
use crate::options::{CheckArgs, DeviceArgs};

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
        let device = args.check.apply(args.device.open_for_jobs()?, None);
        let options = RunOptions {
            build_options: args.check.build_options(),
            is_checked: args.check.check,
            is_strict: args.check.strict,
            on_test: &worker::report_progress,
        };
        return worker::serve(|file: OsString| case::run(file.as_ref(), &device, options));
    }
    let files = args.paths.iter().map(|path| case::find(path)).collect::<Result<Vec<_>>>()?.concat();
    // `--json *.cl` takes the first case for the report's name.
    let cases = args.harness.report_files().into_iter().filter(|file| case::is_case_file(file)).chain(&files);
    keep_inputs(&cases.collect::<Vec<_>>(), &args.harness.report_files())?;
    let job = |file: PathBuf| {
        (Entry { name: name_of_bytes(file.as_os_str().as_encoded_bytes()), ..Entry::default() }, file.into_os_string())
    };
    let run = Run {
        report: Report::new("test", &args.device.open()?, args.device.has_quirks()),
        jobs: &mut files.into_iter().map(job),
        worker: worker_command(&args.device)?,
        explain: &|_, entry| {
            if entry.outcome.verdict == Verdict::Crash && !args.check.check {
                entry
                    .outcome
                    .details
                    .iter_mut()
                    .for_each(|detail| *detail += "; if the kernel is at fault, --check says where");
            }
        },
    };
    args.harness.run(Jobs::Given, run)
}
