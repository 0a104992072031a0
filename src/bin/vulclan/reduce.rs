//! `vulclan reduce`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use vulclan_testkit::files::{keep_inputs, write_files};
use vulclan_testkit::harness::worker::{IS_INTERRUPTED, Worker};
use vulclan_testkit::reduce::{Reducer, Script, serve};

use crate::INTERRUPTED;
use crate::harness::{catch_interrupts, worker_command};
use crate::options::DeviceArgs;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// A case file. The first of its tests on which the device and the interpreter disagree is reduced
    case: PathBuf,
    /// Where to write the Amber script. The reduced case goes beside it [default: the case's name, in -reduced.amber]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let device = args.device.open_for_jobs()?;
    if args.worker {
        return serve(&device);
    }
    let default_name: OsString =
        [args.case.file_stem().unwrap_or_default(), "-reduced.amber".as_ref()].into_iter().collect();
    let script_path = args.output.clone().unwrap_or(default_name.into());
    let case_path = script_path.with_extension("program_test");
    let outputs = ["program_test", "ir", "spv", "json"].map(|ending| script_path.with_extension(ending));
    keep_inputs(&[&args.case], &outputs.iter().chain([&script_path]).collect::<Vec<_>>())?;
    let folder = tempfile::tempdir()?;
    catch_interrupts()?;
    let worker = Worker::new(worker_command(&args.device)?);
    let candidate = folder.path().join("candidate.program_test");
    let spinner = ProgressBar::new_spinner();
    let show_size = |size| spinner.set_message(format!("{size} instructions"));
    let mut reducer = Reducer::start(&args.case, &device, worker, &candidate, &show_size)?;
    let before = reducer.size()?;
    reducer.shrink()?;
    spinner.finish_and_clear();

    reducer.best.save(&case_path, &device)?;
    say(format_args!("{before} instructions are now {}, in {}", reducer.size()?, case_path.display()))?;
    let script = Script::new(&reducer.best, &device).context("there is no Amber script")?;
    write_files(&[(&script_path, script.text(&device).into_bytes())])?;
    say(format_args!("the Amber script is {}", script_path.display()))?;
    if !reducer.shows_in_script {
        let path = script_path.with_extension("spv");
        let module = reducer.best.program.compile(&[&reducer.best.kernel], device.target())?;
        let words = bytemuck::cast_slice(module.words()).to_vec();
        write_files(&[(&path, words), (&path.with_extension("json"), module.interface_json().into_bytes())])?;
        say(
            "warning: the script does not show the failure. Amber cannot pass device addresses, nor check inexact floats",
        )?;
        say(format_args!("the module with addresses is {}, with its interface beside it", path.display()))?;
    }
    Ok(ExitCode::from(if IS_INTERRUPTED.load(Ordering::Relaxed) { INTERRUPTED } else { 0 }))
}
