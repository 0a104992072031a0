//! `vulclan completions`, and the man pages of the packages. Both come from the definition of the command line.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::output::say;

#[derive(clap::Args)]
pub struct CompletionArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManualArgs {
    folder: PathBuf,
}

pub fn print_completions(args: &CompletionArgs, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "vulclan", &mut script);
    say(String::from_utf8_lossy(&script).trim_end()).map(|()| ExitCode::SUCCESS)
}

pub fn write_pages(args: &ManualArgs, command: clap::Command) -> Result<ExitCode> {
    let written = clap_mangen::generate_to(command, &args.folder);
    written.with_context(|| format!("cannot write to {}", args.folder.display())).map(|()| ExitCode::SUCCESS)
}
