//! `vulclan run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use vulclan_runtime::{Device, Kernel, ParameterKind, WorkSize};
use vulclan_testkit::files::{keep_inputs, write_files};
use vulclan_testkit::memory::Memory;
pub use vulclan_testkit::notation::argument::ARGUMENT_HELP;
use vulclan_testkit::notation::argument::{self, Array, Value};
use vulclan_testkit::notation::{Slot, npy, numbers};

use crate::options::{CheckArgs, DeviceArgs, SourceArgs};
use crate::output::{note, say};

/// How many values of a buffer are shown unasked.
const PREVIEW: usize = 16;

const CRASH: &str = "error: the kernel crashed the driver, most likely by an access out of bounds; check the \
                     arguments and the work size, or use --device interp, which names the access\n";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of work-items
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, required_unless_present = "groups")]
    global: Option<Sizes>,
    /// The number of work-groups, in place of --global
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, conflicts_with = "global")]
    groups: Option<Sizes>,
    /// The size of a work-group [default: chosen to fit]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    local: Option<Sizes>,
    /// The first global ID
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    offset: Option<Sizes>,
    /// One for each of the kernel's parameters, in order
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    arg: Vec<String>,
    /// An argument by a shader's SET:BINDING, by its name, or `push` for the push constants
    #[arg(long, value_name = "WHERE=ARG")]
    bind: Vec<String>,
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

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes> {
    let size = |size: &str| size.trim().parse().ok().with_context(|| format!("`{size}` is not a size"));
    text.split([',', 'x']).map(size).collect::<Result<_>>().map(Sizes)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let device = args.check.apply(args.device.open()?);
    vulclan_runner::explain_crashes(CRASH, crate::FAILED);
    let program = args.source.build(device.target(), args.check.build_options())?;
    let kernel = match (&args.kernel, &program.kernel_names()[..]) {
        (Some(name), _) => program.kernel(name, &device)?,
        (None, [only]) => program.kernel(only, &device)?,
        (None, []) => bail!("{} has no kernel", args.source.file.display()),
        (None, names) => bail!("choose a kernel with --kernel: {}", names.join(", ")),
    };

    let (mut given, mut buffers) = (Vec::new(), Vec::new());
    for (index, value) in read_arguments(&kernel, &args.arg, &args.bind)?.into_iter().enumerate() {
        let (memory, array) = match value {
            Value::Plain(arg) => {
                given.push(arg);
                continue;
            }
            Value::Buffer(array) => (device.buffer_from(&array.bytes).map(Memory::Buffer), array),
            Value::Image(shape, array) => (shape.create(&device, Some(&array.bytes)).map(Memory::Image), array),
        };
        let memory = memory.with_context(|| format!("argument {index} (`{}`)", kernel.parameters()[index].name))?;
        given.push(memory.arg());
        buffers.push((index, memory, array));
    }
    let find = |name: &str| find_buffer(&kernel, &buffers, name);
    let saved = args.out.iter().map(|out| {
        let (name, path) = out.split_once('=').with_context(|| format!("--out takes NAME=FILE, not `{out}`"))?;
        Ok((find(name)?, PathBuf::from(path)))
    });
    let saved: Vec<(usize, PathBuf)> = saved.collect::<Result<_>>()?;
    keep_inputs(&args.source.files().collect::<Vec<_>>(), &saved.iter().map(|out| &out.1).collect::<Vec<_>>())?;
    let printed: Vec<usize> = args.print.iter().map(|name| find(name)).collect::<Result<_>>()?;

    let groups = args.groups.as_ref().map(|groups| WorkSize::groups(&groups.0));
    let mut size = groups.or(args.global.as_ref().map(|global| WorkSize::new(&global.0))).expect("clap requires one");
    size = args.local.iter().fold(size, |size, local| size.local(&local.0));
    size = args.offset.iter().fold(size, |size, offset| size.offset(&offset.0));
    let report = kernel.launch(&size, &given)?;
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

/// What `--bind` gives each parameter.
fn bound_texts<'t>(kernel: &Kernel, bindings: &'t [String]) -> Result<Vec<Option<&'t str>>> {
    let mut texts = vec![None; kernel.parameters().len()];
    for binding in bindings {
        let (slot, text) =
            binding.split_once('=').with_context(|| format!("--bind takes WHERE=ARG, not `{binding}`"))?;
        let slot = Slot::parse(slot);
        match slot.find(kernel.parameters()) {
            Some(index) => ensure!(texts[index].replace(text).is_none(), "{slot} is bound twice"),
            None if slot.may_be_unused() => {
                note(format_args!("warning: kernel `{}` does not use {slot}", kernel.name()))
            }
            None => bail!("kernel `{}` has no argument {slot}", kernel.name()),
        }
    }
    Ok(texts)
}

/// `in_order` are for the parameters that `bindings` leave out.
fn read_arguments(kernel: &Kernel, in_order: &[String], bindings: &[String]) -> Result<Vec<Value>> {
    let (parameters, bound) = (kernel.parameters(), bound_texts(kernel, bindings)?);
    let declaration = |parameter: &vulclan_runtime::Parameter| {
        let (space, star) = match parameter.kind {
            ParameterKind::Buffer => ("", "*"),
            ParameterKind::Local => ("local ", "*"),
            ParameterKind::Image(_) => ("image ", ""),
            ParameterKind::Sampler => ("sampler ", ""),
            _ => ("", ""),
        };
        format!(
            "{}{space}{}{star}{}",
            parameter.binding.map_or(String::new(), |binding| format!("{} ", Slot::Binding(binding))),
            parameter.element_type.as_ref().map_or(String::new(), |ty| format!("{ty} ")),
            parameter.name
        )
    };
    let unbound: Vec<_> =
        parameters.iter().zip(&bound).filter(|pair| pair.1.is_none()).map(|pair| declaration(pair.0)).collect();
    ensure!(
        in_order.len() == unbound.len(),
        "kernel `{}` takes {} {}argument(s) ({}), but {} --arg were given",
        kernel.name(),
        unbound.len(),
        if bindings.is_empty() { "" } else { "more " },
        unbound.join(", "),
        in_order.len()
    );
    let mut in_order = in_order.iter().map(String::as_str);
    let texts = bound.into_iter().filter_map(|text| text.or_else(|| in_order.next()));
    let read = |(index, (parameter, text)): (usize, (_, &str))| {
        argument::read(parameter, index, text)
            .with_context(|| format!("argument {index} (`{}`)", declaration(parameter)))
    };
    parameters.iter().zip(texts).enumerate().map(read).collect()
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
