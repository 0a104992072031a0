//! `vulclan inspect`.

use std::fmt::Write;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use vulclan_diagnostics::lines::{Profile, page};
use vulclan_runner::{Executable, null_device_environment};
use vulclan_runtime::{Device, Inspection, Program, resolve_work_size};
use vulclan_testkit::files::{keep_inputs, require_writable, write_files};

use crate::launch::{Launch, LaunchArgs};
use crate::options::DeviceArgs;
use crate::output::say;

/// Set in the process that has the null device.
const IS_CHILD: &str = "VULCLAN_INTERNAL_NULL_DEVICE";
/// What RADV prints before it aborts at a chip that it does not know.
const UNKNOWN_CHIP: &str = "Unknown family";
/// What it prints of a chip that is not really there, which does not matter since nothing is run.
const NULL_DEVICE_WARNINGS: [&str; 2] = ["is not a conformant Vulkan implementation", "invalid pci bus info"];

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("counting").multiple(true)))]
pub struct Args {
    #[command(flatten)]
    launch: LaunchArgs,
    /// Compile for this AMD chip, such as navi21 or vega10, in place of a device. It needs RADV and no GPU
    #[arg(long, value_name = "CHIP")]
    gpu: Option<String>,
    /// Print the machine code too
    #[arg(long)]
    asm: bool,
    /// Write it all to this file, with each listing that the driver gives
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Run it on the interpreter, and count each line's operations, divergent branches, sectors and passes through banks
    #[arg(long, group = "counting")]
    lines: bool,
    /// Write those counts and the statistics as a web page of the annotated source
    #[arg(long, value_name = "FILE", group = "counting")]
    html: Option<PathBuf>,
    /// The size of a sub-group for those counts, unless the kernel requires one
    #[arg(long, value_name = "N", default_value_t = 32, requires = "counting")]
    sub_group: u32,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if let Some(chip) = args.gpu.as_deref().filter(|_| std::env::var_os(IS_CHILD).is_none()) {
        return run_on_null_device(chip);
    }
    let outputs: Vec<&PathBuf> = args.json.iter().chain(&args.html).collect();
    keep_inputs(&args.launch.source.files().collect::<Vec<_>>(), &outputs)?;
    outputs.iter().try_for_each(|path| require_writable(path))?;
    let counts_lines = args.lines || args.html.is_some();
    let device = args.device.open_for_inspection(args.gpu.as_deref())?;
    let program = args.launch.source.build(device.target(), "")?;
    let launch = args.launch.bind(&program, &device)?;
    let needs_no_code = counts_lines && args.json.is_none() && device.name() == Device::interpreter().name();
    let inspection = (!needs_no_code).then(|| launch.kernel.inspect(&launch.size, &launch.arguments)).transpose()?;
    let profile = counts_lines.then(|| count_lines(args, &program, &launch, &device)).transpose()?;

    let json = args.json.as_deref().zip(inspection.as_ref()).map(|(path, inspection)| (path, inspection.to_json()));
    let html =
        args.html.as_deref().zip(profile.as_ref()).map(|(path, profile)| (path, page(profile, inspection.as_ref())));
    write_files(&json.into_iter().chain(html).map(|(path, text)| (path, text.into_bytes())).collect::<Vec<_>>())?;
    let mut text = String::new();
    inspection.iter().try_for_each(|inspection| describe(&mut text, inspection, args.asm))?;
    profile.iter().try_for_each(|profile| write!(text, "\n{profile}"))?;
    say(text.trim())?;
    Ok(ExitCode::SUCCESS)
}

/// `launch` is the one for `device`.
fn count_lines(args: &Args, program: &Program, launch: &Launch, device: &Device) -> Result<Profile> {
    // The interpreter would choose another work-group than the device does. It takes no partial groups that were not asked for.
    let range = resolve_work_size(&launch.size, launch.kernel.interface(), device)?;
    let local = &range.local.map(u64::from)[..range.dimensions as usize];
    let is_uniform = local.iter().zip(range.global).all(|(&local, global)| global.is_multiple_of(local));
    let size = if is_uniform && args.launch.global().is_some() {
        args.launch.size_with(Some(local))
    } else {
        launch.size.clone()
    };
    let Launch { kernel, arguments, .. } = args.launch.bind(program, &args.device.limited(Device::interpreter()))?;
    let counts = kernel.count_lines(&size, &arguments, args.sub_group)?;
    Ok(Profile::new(
        program,
        kernel.name(),
        kernel.interface().required_subgroup_size.unwrap_or(args.sub_group),
        counts,
    ))
}

/// Runs the same command again, in a process whose only device is the chip's null device.
fn run_on_null_device(chip: &str) -> Result<ExitCode> {
    let unknown = || format!("RADV knows no chip `{chip}`; its names are such as polaris10, vega20 and navi21");
    ensure!(!chip.is_empty(), unknown());
    let mut command = Command::new(std::env::current_exe().context("cannot find the command's own file")?);
    command.args(std::env::args_os().skip(1)).envs(null_device_environment(chip)?).env(IS_CHILD, "1");
    let finished =
        command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output().context("cannot start a process")?;
    let printed = String::from_utf8_lossy(&finished.stderr);
    let code = finished.status.code();
    ensure!(code.is_some() || !printed.contains(UNKNOWN_CHIP), unknown());
    for line in printed.lines().filter(|line| !NULL_DEVICE_WARNINGS.iter().any(|warning| line.contains(warning))) {
        _ = writeln!(std::io::stderr(), "{line}");
    }
    match code {
        Some(code) => Ok(ExitCode::from(code as u8)),
        None => bail!("RADV crashed while it compiled for {chip} ({})", finished.status),
    }
}

fn shape([x, y, z]: [u32; 3]) -> String {
    format!("{x}x{y}x{z}")
}

fn describe(text: &mut String, inspection: &Inspection, with_code: bool) -> std::fmt::Result {
    writeln!(text, "{} on {} [{}]", inspection.kernel, inspection.device, inspection.driver)?;
    let mut row = |name: &str, value: String| writeln!(text, "  {name:<16}{value}");
    row("Work-group", shape(inspection.work_group_size))?;
    row("Local memory", format!("{} bytes", inspection.local_memory_bytes))?;
    let place = if inspection.is_scratch_in_buffer { ", in a buffer" } else { "" };
    row("Scratch", format!("{} bytes for each work-item{place}", inspection.scratch_bytes))?;
    let emulated = inspection.emulated.iter().map(|emulation| format!("{}: {}", emulation.what, emulation.why));
    for (name, lines) in [("Specialised on", inspection.specialized_on.clone()), ("Emulated", emulated.collect())] {
        row(name, if lines.is_empty() { "nothing".into() } else { lines.join(&format!("\n  {:16}", "")) })?;
    }
    if inspection.executables.is_empty() {
        writeln!(
            text,
            "\nThis driver gives no statistics and no machine code. `--gpu navi21` shows those of an AMD chip."
        )?;
    }
    for executable in &inspection.executables {
        describe_statistics(text, executable)?;
        if with_code {
            describe_code(text, executable)?;
        }
    }
    Ok(())
}

fn describe_statistics(text: &mut String, executable: &Executable) -> std::fmt::Result {
    write!(text, "\n{}, for work-groups of {}", executable.name, shape(executable.work_group_size))?;
    match executable.subgroup_size {
        0 => writeln!(text)?,
        size => writeln!(text, " in sub-groups of {size}")?,
    }
    let width = executable.statistics.iter().map(|statistic| statistic.name.chars().count()).max().unwrap_or(0);
    for statistic in &executable.statistics {
        writeln!(text, "  {:<width$}  {}", statistic.name, statistic.value)?;
    }
    Ok(())
}

fn describe_code(text: &mut String, executable: &Executable) -> std::fmt::Result {
    if executable.listings.is_empty() {
        writeln!(text, "\nThis driver gives no machine code as text.")?;
    }
    let mut listings = executable.machine_code().into_iter();
    listings.try_for_each(|listing| writeln!(text, "\n{}\n{}", listing.name, listing.text.trim_end()))
}
