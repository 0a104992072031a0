//! `vulclan compile`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use vulclan::Program;

use crate::options::{Mask, SourceArgs, read_target};
use crate::output::{say, write_files};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Where to write the module
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Where to write the interface description [default: the output, ending in .json]
    #[arg(long, value_name = "FILE")]
    interface: Option<PathBuf>,
    /// Compile only this kernel; may be repeated
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// A file from `vulclan target`, or `default`, which is safe on every known driver
    #[arg(long, value_name = "FILE", default_value = "default")]
    target: PathBuf,
    #[command(flatten)]
    mask: Mask,
    /// Print the IR after a pass, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Program::stage_names().into_iter().chain(["all"])))]
    dump_after: Vec<String>,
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
    for input in [&args.source.file, &args.target].into_iter().filter_map(|path| path.canonicalize().ok()) {
        let replaces =
            interface.iter().chain([&args.output]).any(|path| path.canonicalize().is_ok_and(|path| path == input));
        ensure!(!replaces, "the output would replace the input {}", input.display());
    }

    let target = args.mask.apply(read_target(&args.target)?)?;
    let program = args.source.build(&target, "")?;
    let kernels =
        if args.kernel.is_empty() { program.kernel_names() } else { args.kernel.iter().map(String::as_str).collect() };
    let mut printed = Ok(());
    let module = program.compile_observed(&kernels, &target, &mut |kernel, stage, text| {
        if printed.is_ok() && args.dump_after.iter().any(|wanted| wanted == stage || wanted == "all") {
            printed = say(format_args!("// {kernel} after {stage}\n{}", text()));
        }
    })?;
    printed?;

    let mut files = vec![(args.output.as_path(), module.words().iter().flat_map(|word| word.to_le_bytes()).collect())];
    files.extend(interface.as_deref().map(|path| (path, module.interface_json().into_bytes())));
    write_files(&files)?;
    Ok(ExitCode::SUCCESS)
}
