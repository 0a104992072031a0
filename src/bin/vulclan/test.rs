//! `vulclan test`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::case::{self, Outcome};
use crate::options::DeviceArgs;
use crate::output::say;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// Case files (.cl, .program_test), or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let files = args.paths.iter().map(|path| find_cases(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut device = args.device.open(Some(DEFAULT_TIMEOUT))?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for file in files {
        let (count, word, reasons) = match case::run(&file, &device) {
            Outcome::Passed => (&mut passed, "pass", Vec::new()),
            Outcome::Skipped(reasons) => (&mut skipped, "skip", reasons),
            Outcome::Failed { reasons, device_lost } => {
                if device_lost {
                    device = args.device.open(Some(DEFAULT_TIMEOUT))?;
                }
                (&mut failed, "FAIL", reasons)
            }
        };
        *count += 1;
        let details = match &reasons[..] {
            [only] if !only.contains('\n') => format!(": {only}"),
            _ => reasons.iter().flat_map(|reason| reason.lines()).flat_map(|line| ["\n    ", line]).collect(),
        };
        say(format_args!("{word} {}{details}", file.display()))?;
    }
    say(format_args!("{passed} passed, {failed} failed, {skipped} skipped"))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::from(crate::WRONG_RESULT) })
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
