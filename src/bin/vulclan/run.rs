//! `vulclan run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use vulclan_runtime::{Device, Kernel};
use vulclan_testkit::files::{keep_inputs, write_files};
use vulclan_testkit::memory::Memory;
use vulclan_testkit::notation::argument::Array;
use vulclan_testkit::notation::{Slot, npy, numbers};

use crate::launch::{Launch, LaunchArgs};
use crate::options::{CheckArgs, DeviceArgs};
use crate::output::{note, say};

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
    check: CheckArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let device = args.check.apply(args.device.open()?);
    vulclan_runner::explain_crashes(CRASH, crate::FAILED);
    let Launch { kernel, size, arguments, mut buffers } = args.launch.prepare(&device, args.check.build_options())?;
    let find = |name: &str| find_buffer(&kernel, &buffers, name);
    let saved = args.out.iter().map(|out| {
        let (name, path) = out.split_once('=').with_context(|| format!("--out takes NAME=FILE, not `{out}`"))?;
        Ok((find(name)?, PathBuf::from(path)))
    });
    let saved: Vec<(usize, PathBuf)> = saved.collect::<Result<_>>()?;
    keep_inputs(&args.launch.source.files().collect::<Vec<_>>(), &saved.iter().map(|out| &out.1).collect::<Vec<_>>())?;
    let printed: Vec<usize> = args.print.iter().map(|name| find(name)).collect::<Result<_>>()?;

    let report = kernel.launch(&size, &arguments)?;
    if !report.printed.is_empty() {
        say(report.printed.strip_suffix('\n').unwrap_or(&report.printed))?;
    }
    if report.printed_too_much {
        note("warning: the kernel printed more than its buffer holds, and the rest is lost");
    }

    buffers.iter_mut().try_for_each(|(_, buffer, array)| buffer.to_vec().map(|bytes| array.bytes = bytes))?;
    let encode = |(position, path): &(usize, PathBuf)| {
        let array = &buffers[*position].2;
        if npy::is_named(path) { npy::encode(array) } else { Ok(array.bytes.clone()) }
    };
    let files: Vec<(&Path, Vec<u8>)> =
        saved.iter().map(|out| Ok((out.1.as_path(), encode(out)?))).collect::<Result<_>>()?;
    write_files(&files)?;
    for &position in &printed {
        say(elements(&buffers[position].2).collect::<Vec<_>>().join("\n"))?;
    }
    for (index, _, array) in
        buffers.iter().filter(|(index, ..)| printed.is_empty() && !kernel.parameters()[*index].is_read_only)
    {
        say(summary(&kernel.parameters()[*index].name, array))?;
    }
    report.comparison.iter().try_for_each(say)?;
    if args.check.check && device.name() == Device::interpreter().name() {
        note("note: the device is the interpreter, so it was compared with itself");
    }
    let is_open = args.check.strict && report.comparison.is_some_and(|comparison| !comparison.is_conclusive());
    Ok(if is_open { ExitCode::from(crate::WRONG_RESULT) } else { ExitCode::SUCCESS })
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
    let (count, shown) = (array.bytes.len() / array.element.stride(), PREVIEW / array.element.ty.lanes());
    let bracket = |text: String| if array.element.ty.is_vector() { format!("({text})") } else { text };
    let values: Vec<String> = elements(array).take(shown).map(bracket).collect();
    format!("{name}: {}[{count}] = {}{}", array.element, values.join(" "), if count > shown { " ..." } else { "" })
}
