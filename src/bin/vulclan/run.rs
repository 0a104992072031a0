//! `vulclan run`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use vulclan_diagnostics::check::{Cases, Session, Settings};
use vulclan_runtime::host::ending;
use vulclan_runtime::{Device, Kernel, LaunchReport};
use vulclan_testkit::files::{keep_inputs, require_writable, write_files};
use vulclan_testkit::memory::Memory;
use vulclan_testkit::notation::argument::Array;
use vulclan_testkit::notation::{Slot, npy, numbers};

use crate::findings::FindingArgs;
use crate::launch::{Launch, LaunchArgs};
use crate::options::{CheckArgs, DeviceArgs};
use crate::output::{note, say, say_verbatim};
use crate::sweep::Sweep;
use crate::timing::{self, Times};

/// How many values of a buffer are shown unasked.
const PREVIEW: usize = 16;

const CRASH: &str = "error: the kernel crashed the driver, most likely by an access out of bounds; check the \
                     arguments and the work size, or use --device interp, which names the access\n";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launch: LaunchArgs,
    /// Save a buffer, by its parameter's name, index or SET:BINDING, to a .npy or a raw file
    #[arg(long, value_name = "NAME=FILE")]
    out: Vec<String>,
    /// Print all of a buffer, one element a line, in place of the summary
    #[arg(long, value_name = "NAME")]
    print: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten, next_help_heading = "Checking")]
    check: CheckArgs,
    /// Check the launch, and save it as a case file, which ends in .program_test
    #[arg(long, value_name = "FILE")]
    save_case: Option<PathBuf>,
    #[command(flatten)]
    findings: FindingArgs,
    /// Launch again and again, and show the time by the device's clock
    #[arg(long, group = "timing", help_heading = "Timing")]
    time: bool,
    /// Rank variants by their time: TILE=8,16,32 for a macro, local=64,128 or local=TILExTILE for the work-group. Unless
    /// that is given, the usual work-groups are tried
    #[arg(long, value_name = "NAME=VALUE,…", num_args = 0..=1, default_missing_value = "", group = "timing", help_heading = "Timing")]
    #[arg(conflicts_with_all = ["out", "print", "save_case", "suppressions", "json", "junit", "sarif"])]
    sweep: Vec<String>,
    /// How many launches to time [default: as many as take half a second, from 5 to 1000]
    #[arg(long, value_name = "N", requires = "timing", help_heading = "Timing")]
    repeat: Option<NonZero<u32>>,
}

impl Args {
    /// Absent unless the launch is checked.
    fn session(&self) -> Result<Option<Arc<Session>>> {
        let mut settings = Settings { suppressions: self.findings.read_suppressions()?, ..Settings::default() };
        if let Some(path) = &self.save_case {
            ensure!(ending(path) == "program_test", "the name of a saved case ends in .program_test");
            require_writable(path)?;
            settings.cases = Some(Cases::As(self.launch.source.case_file(path)?));
        }
        Ok((self.check.check || self.save_case.is_some()).then(|| Arc::new(Session::new(settings))))
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.time {
        timing::watch_compiling();
    }
    let device = args.device.open()?;
    vulclan_runner::explain_crashes(CRASH, crate::FAILED);
    if !args.sweep.is_empty() {
        let device = &args.check.apply(device, None);
        return Sweep { launch: &args.launch, device, build_options: args.check.build_options(), repeat: args.repeat }
            .run(&args.sweep);
    }
    let session = args.session()?;
    let device = args.check.apply(device, session.clone().map(|session| session as _));
    // Opening a device compiles kernels of its own.
    timing::take_compiling();
    let launch = args.launch.prepare(&device, if session.is_some() { "-g" } else { "" })?;
    let find = |name: &str| find_buffer(&launch.kernel, &launch.buffers, name);
    let saved = args.out.iter().map(|out| {
        let (name, path) = out.split_once('=').with_context(|| format!("--out takes NAME=FILE, not `{out}`"))?;
        Ok((find(name)?, PathBuf::from(path)))
    });
    let saved: Vec<(usize, PathBuf)> = saved.collect::<Result<_>>()?;
    let inputs: Vec<_> = args.launch.source.files().chain(&args.findings.suppressions).collect();
    let outputs: Vec<_> =
        saved.iter().map(|out| &out.1).chain(args.findings.report_files()).chain(&args.save_case).collect();
    keep_inputs(&inputs, &outputs)?;
    let printed: Vec<usize> = args.print.iter().map(|name| find(name)).collect::<Result<_>>()?;

    let report = launch.kernel.launch(&launch.size, &launch.arguments);
    let summary = session.as_ref().map(|session| session.summary());
    summary.iter().try_for_each(|summary| args.findings.write_reports("run", summary))?;
    if let Some(problem) = session.and_then(|session| session.unsaved_case()) {
        bail!(problem);
    }
    // The session has shown what it found.
    if summary.as_ref().is_some_and(|summary| !summary.findings.is_empty()) {
        return Ok(ExitCode::from(crate::WRONG_RESULT));
    }
    show_results(&launch, &report?, &saved, &printed)?;
    summary.iter().filter(|summary| summary.suppressed > 0).try_for_each(say)?;
    if args.check.check && device.name() == Device::interpreter().name() {
        note("note: the device is the interpreter, so it was compared with itself");
    }
    if args.time {
        let times = Times::measure(&launch, &launch.size, &device, args.repeat)?;
        say(format_args!("compiling: {}\nlaunch: {times}", timing::take_compiling()))?;
    }
    let is_open = args.check.strict && summary.is_some_and(|summary| summary.is_open());
    Ok(if is_open { ExitCode::from(crate::WRONG_RESULT) } else { ExitCode::SUCCESS })
}

/// `saved` and `printed` are places among the launch's buffers.
fn show_results(launch: &Launch, report: &LaunchReport, saved: &[(usize, PathBuf)], printed: &[usize]) -> Result<()> {
    if !report.printed.is_empty() {
        say_verbatim(report.printed.strip_suffix('\n').unwrap_or(&report.printed))?;
    }
    if report.printed_too_much {
        note("warning: the kernel printed more than its buffer holds, and the rest is lost");
    }
    let read = |memory: &Memory, given: &Array| {
        anyhow::Ok(Array { element: given.element, bytes: memory.to_vec()?, shape: given.shape.clone() })
    };
    let result = |position: usize| read(&launch.buffers[position].1, &launch.buffers[position].2);
    let encode = |(position, path): &(usize, PathBuf)| {
        let array = result(*position)?;
        if npy::is_named(path) { npy::encode(&array) } else { Ok(array.bytes) }
    };
    let files: Vec<(&Path, Vec<u8>)> =
        saved.iter().map(|out| Ok((out.1.as_path(), encode(out)?))).collect::<Result<_>>()?;
    write_files(&files)?;
    for &position in printed {
        say(elements(&result(position)?).collect::<Vec<_>>().join("\n"))?;
    }
    for (name, memory, given) in launch.outputs().filter(|_| printed.is_empty()) {
        say(summary(name, &read(memory, given)?))?;
    }
    report.comparison.iter().try_for_each(say)
}

/// The place in `buffers` of the argument with this name, index or binding.
fn find_buffer(kernel: &Kernel, buffers: &[(usize, Memory, Array)], name: &str) -> Result<usize> {
    let wanted = Slot::parse(name).find(kernel.parameters());
    let position = buffers.iter().position(|&(index, ..)| Some(index) == wanted);
    position.with_context(|| format!("kernel `{}` was given no buffer `{name}`", kernel.name()))
}

fn elements(array: &Array) -> impl Iterator<Item = String> {
    let element = array.element;
    let show =
        move |bytes| numbers::lanes(element, bytes).map(|(_, bits)| element.show(bits)).collect::<Vec<_>>().join(" ");
    array.bytes.chunks(element.stride()).map(show)
}

fn summary(name: &str, array: &Array) -> String {
    let count = array.bytes.len() / array.element.stride();
    let shown = PREVIEW / array.element.ty.lanes();
    let bracket = |text: String| if array.element.ty.is_vector() { format!("({text})") } else { text };
    let values: Vec<String> = elements(array).take(shown).map(bracket).collect();
    format!("{name}: {}[{count}] = {}{}", array.element, values.join(" "), if count > shown { " ..." } else { "" })
}
