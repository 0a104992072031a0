//! `vulclan exec`.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use vulclan_runtime::Target;
use vulclan_testkit::files::write_files;

use crate::options::DeviceChoice;

const DRIVER: &str = "libvulclan_opencl.so";
const SYCL_ALLOWLIST: &str = "SYCL_DEVICE_ALLOWLIST";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceChoice,
    /// Run every launch on the interpreter too, and report where the results differ
    #[arg(long)]
    check: bool,
    /// Put up with races, divergent barriers, misaligned accesses and uninitialised values
    #[arg(long, requires = "check")]
    no_sanitizer: bool,
    /// Save a launch that fails the check as a case file in this folder
    #[arg(long, value_name = "FOLDER", requires = "check")]
    save_cases: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Beside the command, as cargo leaves it, or under `lib` as it is installed.
fn find_driver() -> Result<PathBuf> {
    let command = std::env::current_exe().context("cannot find the command's own folder")?;
    let places =
        [DRIVER.to_owned(), format!("../lib/vulclan/{DRIVER}")].map(|name| command.with_file_name("").join(name));
    let found = places.iter().find(|path| path.is_file()).cloned();
    found.with_context(|| {
        let cure = "`cargo build` and the packages have it, and `cargo install` leaves it out";
        format!("the OpenCL driver is not at {}; {cure}", places[0].display())
    })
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
    let (driver, mut command) = (find_driver()?, Command::new(&args.command[0]));
    // ocl-icd takes the driver itself in place of a folder.
    let vendors = vendors_folder(&driver).unwrap_or(driver);
    command.args(&args.command[1..]).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    // DPC++ hides the platforms that it does not know, unless they are allowed by name.
    if std::env::var_os(SYCL_ALLOWLIST).is_none() {
        command.env(SYCL_ALLOWLIST, "BackendName:opencl");
    }
    args.device.mask.apply(Target::default())?;
    command.envs(args.device.as_environment());
    let cannot_run = || format!("cannot run {}", args.command[0].display());
    if !args.check {
        return Err(command.exec()).with_context(cannot_run);
    }

    let verdict = NamedTempFile::new().context("cannot make a temporary file")?;
    command.env("VULCLAN_CHECK", "1").env("VULCLAN_INTERNAL_VERDICT", verdict.path());
    command.envs(args.no_sanitizer.then_some(("VULCLAN_SANITIZER", "0")));
    // The program may change its folder.
    command
        .envs(args.save_cases.as_ref().map(std::path::absolute).transpose()?.map(|path| ("VULCLAN_SAVE_CASES", path)));
    let status = vulclan_process::children::supervise(command).with_context(cannot_run)?;
    Ok(ExitCode::from(match (status.code(), status.signal()) {
        (Some(0), _) if !has_passed(&verdict)? => crate::WRONG_RESULT,
        (Some(code), _) => code as u8,
        // As a shell gives it.
        (None, signal) => 128 + signal.unwrap_or(0) as u8,
    }))
}

/// The driver gives the file a length when a check fails.
fn has_passed(verdict: &NamedTempFile) -> Result<bool> {
    let lost = || format!("the check's verdict in {} is lost", verdict.path().display());
    Ok(verdict.path().metadata().with_context(lost)?.len() == 0)
}
