//! `vulclan exec`.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZero;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use vulclan_diagnostics::check::{Launches, Summary, variables};
use vulclan_diagnostics::{journal, times};
use vulclan_runtime::Target;
use vulclan_testkit::files::{keep_inputs, require_writable, write_files};

use crate::findings::FindingArgs;
use crate::options::{DeviceChoice, seconds};
use crate::output::note;

/// From the command's folder: after `cargo build`, in our packages, and after `cargo install`.
const DRIVER_PLACES: [&str; 3] =
    ["libvulclan_opencl.so", "../lib/vulclan/libvulclan_opencl.so", "vulclan-opencl-driver"];
const SYCL_ALLOWLIST: &str = "SYCL_DEVICE_ALLOWLIST";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten, next_help_heading = "Checking")]
    check: CheckArgs,
    /// Show the time of each kernel and transfer, of compiling, and that the device sat idle
    #[arg(long, conflicts_with = "check", help_heading = "Timing")]
    time: bool,
    /// Also write a trace that Perfetto opens
    #[arg(long, value_name = "FILE", conflicts_with = "check", help_heading = "Timing")]
    timeline: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", help_heading = None)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
struct CheckArgs {
    /// Run launches on the interpreter too: look for faults, and compare the results
    #[arg(long)]
    check: bool,
    /// Check only kernels with this name, in which * and ? are wildcards
    #[arg(long, value_name = "PATTERN,…", requires = "check")]
    kernel: Vec<String>,
    /// Check only these launches, as in 3,10-20,50-. They count from 1
    #[arg(long, value_name = "NUMBERS", requires = "check")]
    launches: Option<Launches>,
    /// Check only the first N launches of each kernel
    #[arg(long, value_name = "N", requires = "check")]
    first: Option<NonZero<u64>>,
    /// Check only one in N launches of each kernel
    #[arg(long, value_name = "N", requires = "check")]
    every: Option<NonZero<u64>>,
    /// Check no more once checking has taken this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "check")]
    budget: Option<Duration>,
    /// Also report each OpenCL call that gives an error
    #[arg(long, requires = "check")]
    calls: bool,
    /// Also fail if a check is inconclusive, or nothing was checked
    #[arg(long, requires = "check")]
    strict: bool,
    /// Look only for accesses out of bounds, traps and wrong results
    #[arg(long, requires = "check")]
    no_sanitizer: bool,
    /// Save a launch that fails the check as a case file in this folder
    #[arg(long, value_name = "FOLDER", requires = "check")]
    save_cases: Option<PathBuf>,
    #[command(flatten)]
    findings: FindingArgs,
}

impl CheckArgs {
    fn set_variables(&self, command: &mut Command) -> Result<()> {
        let numbers = [
            (variables::CHECK, Some("1".to_owned())),
            (variables::SANITIZER, self.no_sanitizer.then(|| "0".to_owned())),
            (variables::CALLS, self.calls.then(|| "1".to_owned())),
            (variables::KERNELS, (!self.kernel.is_empty()).then(|| self.kernel.join(","))),
            (variables::LAUNCHES, self.launches.as_ref().map(ToString::to_string)),
            (variables::FIRST, self.first.map(|count| count.to_string())),
            (variables::EVERY, self.every.map(|count| count.to_string())),
            (variables::BUDGET, self.budget.map(|time| time.as_secs_f64().to_string())),
        ];
        command.envs(numbers.into_iter().filter_map(|(name, value)| Some((name, value?))));
        // The program may change its folder.
        for (name, path) in
            [(variables::SAVE_CASES, &self.save_cases), (variables::SUPPRESSIONS, &self.findings.suppressions)]
        {
            command.envs(path.as_ref().map(std::path::absolute).transpose()?.map(|path| (name, path)));
        }
        Ok(())
    }
}

fn find_driver() -> Result<PathBuf> {
    let command = std::env::current_exe().context("cannot find the command's own folder")?;
    let places = DRIVER_PLACES.map(|place| command.with_file_name("").join(place));
    let found = places.iter().find(|path| path.is_file()).cloned();
    found.with_context(|| format!("the OpenCL driver is not at {}; install vulclan whole again", places[0].display()))
}

/// A folder that lists only this driver, as every loader can read one. It outlives this process.
fn vendors_folder(driver: &Path) -> Option<PathBuf> {
    let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(driver);
    let folder = vulclan_runtime::user_cache_folder()?.join(format!("vendors-{name:016x}"));
    std::fs::create_dir_all(&folder).ok()?;
    write_files(&[(&folder.join("vulclan.icd"), [driver.as_os_str().as_encoded_bytes(), b"\n"].concat())]).ok()?;
    Some(folder)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let driver = find_driver()?;
    let mut command = Command::new(&args.command[0]);
    // ocl-icd takes the driver itself in place of a folder.
    let vendors = vendors_folder(&driver).unwrap_or(driver);
    command.args(&args.command[1..]).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    // DPC++ hides the platforms that it does not know, unless they are allowed by name.
    if std::env::var_os(SYCL_ALLOWLIST).is_none() {
        command.env(SYCL_ALLOWLIST, "BackendName:opencl");
    }
    args.device.mask.apply(Target::default())?;
    command.envs(args.device.as_environment());
    let outputs: Vec<&PathBuf> = args.check.findings.report_files().chain(&args.timeline).collect();
    let inputs: Vec<&Path> =
        args.command.iter().map(Path::new).chain(args.check.findings.suppressions.as_deref()).collect();
    keep_inputs(&inputs, &outputs)?;
    if args.check.check {
        run_checked(command, &args.check)
    } else if args.time || args.timeline.is_some() {
        run_timed(command, args.timeline.as_deref())
    } else {
        Err(command.exec()).with_context(|| cannot_run(&command))
    }
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

/// Gives the program's exit code, and the journal that `variable` has named to it.
fn supervise(mut command: Command, variable: &str) -> Result<(u8, NamedTempFile)> {
    let journal = NamedTempFile::new().context("cannot make a temporary file")?;
    command.env(variable, journal.path());
    let failure = cannot_run(&command);
    let status = vulclan_process::children::supervise(command).context(failure)?;
    // As a shell gives it.
    let code = status.code().map_or_else(|| 128 + status.signal().unwrap_or(0) as u8, |code| code as u8);
    Ok((code, journal))
}

fn run_checked(mut command: Command, args: &CheckArgs) -> Result<ExitCode> {
    args.findings.read_suppressions()?;
    args.set_variables(&mut command)?;
    let (code, journal) = supervise(command, variables::VERDICT)?;
    let parts: Vec<Summary> = match journal::read(journal.path()) {
        Ok(parts) => parts,
        Err(error) => {
            note(format_args!("error: the check's verdict in {} is lost: {error}", journal.path().display()));
            return Ok(ExitCode::from(if code == 0 { crate::FAILED } else { code }));
        }
    };
    let mut summary = Summary::default();
    parts.iter().for_each(|part| summary.add(part));
    note(format_args!("vulclan: {summary}"));
    args.findings.write_reports("exec", &summary)?;
    let has_failed = !summary.findings.is_empty() || args.strict && summary.is_open();
    Ok(ExitCode::from(if code == 0 && has_failed { crate::WRONG_RESULT } else { code }))
}

fn run_timed(command: Command, timeline: Option<&Path>) -> Result<ExitCode> {
    timeline.into_iter().try_for_each(require_writable)?;
    let started = Instant::now();
    let (code, journal) = supervise(command, times::VARIABLE)?;
    let whole = started.elapsed();
    let spans =
        journal::read(journal.path()).with_context(|| format!("the times in {} are lost", journal.path().display()))?;
    note(format_args!("vulclan: {}", times::table(&spans, whole)));
    if let Some(path) = timeline {
        write_files(&[(path, times::timeline(&spans).into_bytes())])?;
    }
    Ok(ExitCode::from(code))
}
