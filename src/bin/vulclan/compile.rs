//! `vulclan compile`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use vulclan_runtime::host::ending;
use vulclan_runtime::{Language, Program, SourceOptions, default_source_target};
use vulclan_testkit::files::{keep_inputs, write_files};

use crate::options::{Mask, SourceArgs, read_target};
use crate::output::say;

const DEFAULT_LOCAL_SIZE: [u32; 3] = [64, 1, 1];
/// No API offers more.
const MAX_GROUP_SIZE: u32 = 1024;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    Spirv,
    Wgsl,
    Msl,
    Hlsl,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Where to write the module
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The language; all but spirv have the portable profile [default: by the output's ending, or else spirv]
    #[arg(long)]
    emit: Option<Emit>,
    /// For wgsl, msl and hlsl: the work-group of the kernels that require none [default: 64]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = local_size)]
    local: Option<[u32; 3]>,
    /// For wgsl, msl and hlsl: the room for a kernel's `local` arguments
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(..=1 << 20))]
    local_memory: Option<u32>,
    /// Where to write the interface description [default: the output, ending in .json]
    #[arg(long, value_name = "FILE")]
    interface: Option<PathBuf>,
    /// Compile only this kernel; may be repeated
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// A file from `vulclan target`, or `default`, which is for no driver in particular
    #[arg(long, value_name = "FILE", default_value = "default")]
    target: PathBuf,
    #[command(flatten)]
    mask: Mask,
    /// Print the IR after a pass, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Program::stage_names().into_iter().chain(["all"])))]
    dump_after: Vec<String>,
}

fn local_size(text: &str) -> Result<[u32; 3]> {
    let sizes = text.split([',', 'x']).map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    let items = sizes.iter().fold(1, |items: u32, &size| items.saturating_mul(size));
    ensure!(
        sizes.len() <= 3 && (1..=MAX_GROUP_SIZE).contains(&items),
        "it must be up to three sizes, of 1 to {MAX_GROUP_SIZE} work-items in all"
    );
    Ok(std::array::from_fn(|dim| sizes.get(dim).copied().unwrap_or(1)))
}

impl Args {
    fn language(&self) -> Option<Language> {
        match (self.emit, ending(&self.output).as_str()) {
            (Some(Emit::Wgsl), _) | (None, "wgsl") => Some(Language::Wgsl),
            (Some(Emit::Msl), _) | (None, "metal" | "msl") => Some(Language::Msl),
            (Some(Emit::Hlsl), _) | (None, "hlsl") => Some(Language::Hlsl),
            _ => None,
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // Nothing belongs beside `/dev/null`.
    let is_special = std::fs::metadata(&args.output).is_ok_and(|existing| !existing.is_file());
    let interface = args.interface.clone().or((!is_special).then(|| args.output.with_extension("json")));
    ensure!(
        interface.as_ref() != Some(&args.output),
        "the module and its interface cannot both go to {}",
        args.output.display()
    );
    let inputs: Vec<_> = args.source.files().chain([&args.target]).collect();
    keep_inputs(&inputs, &interface.iter().chain([&args.output]).collect::<Vec<_>>())?;

    let is_sized = args.local.is_some() || args.local_memory.is_some();
    ensure!(args.language().is_some() || !is_sized, "SPIR-V takes --local and --local-memory when it is launched");
    let target = args.mask.apply(match args.language() {
        Some(_) if args.target == Path::new("default") => default_source_target(),
        Some(_) => read_target(&args.target)?.portable(),
        None => read_target(&args.target)?,
    })?;
    let program = args.source.build(&target, "")?;
    let kernels =
        if args.kernel.is_empty() { program.kernel_names() } else { args.kernel.iter().map(String::as_str).collect() };
    let mut printed = Ok(());
    let mut dump = |kernel: &str, stage: &str, text: &dyn Fn() -> String| {
        if printed.is_ok() && args.dump_after.iter().any(|wanted| wanted == stage || wanted == "all") {
            printed = say(format_args!("// {kernel} after {stage}\n{}", text()));
        }
    };
    let (code, description) = match args.language() {
        None => {
            let module = program.compile_observed(&kernels, &target, &mut dump)?;
            (module.words().iter().flat_map(|word| word.to_le_bytes()).collect(), module.interface_json())
        }
        Some(language) => {
            let local_size = args.local.unwrap_or(DEFAULT_LOCAL_SIZE);
            let argument_room = args.local_memory;
            let options = SourceOptions { language, local_size, argument_room };
            let source = program.emit_source(&kernels, &target, options, &mut dump)?;
            (source.text.into_bytes(), source.interface_json)
        }
    };
    printed?;

    let mut files = vec![(args.output.as_path(), code)];
    files.extend(interface.as_deref().map(|path| (path, description.into_bytes())));
    write_files(&files)?;
    Ok(ExitCode::SUCCESS)
}
