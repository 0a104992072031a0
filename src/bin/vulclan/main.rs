//! The `vulclan` command.

mod blame;
mod compile;
mod conform;
mod devices;
mod exec;
mod findings;
mod fuzz;
mod harness;
mod inspect;
mod launch;
mod manual;
mod options;
mod output;
mod reduce;
mod run;
mod sweep;
mod test;
mod timing;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use vulclan_runtime::ErrorKind;

/// A result is wrong: a mismatch, a fault in the kernel, or a failed case.
const WRONG_RESULT: u8 = 1;
/// The command could not do its job. clap uses the same for a bad command line.
const FAILED: u8 = 2;
/// As a shell has it for Ctrl-C.
const INTERRUPTED: u8 = 130;

const EXIT_CODES: &str = "It ends with 0 if all is well, 1 if a result is wrong, 2 if it could not do its job, and 130 if a \
    run of many kernels was interrupted.";

/// Runs OpenCL kernels on any Vulkan device, and checks the answer against an interpreter.
#[derive(Parser)]
#[command(version, after_long_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, and the clang and libclc that were found
    Devices,
    /// Print a device's target as JSON, for `--target`
    Target(devices::TargetArgs),
    /// Compile kernels to a Vulkan SPIR-V module, with a JSON description of how to launch them
    Compile(compile::Args),
    /// Run one kernel
    #[command(after_help = launch::ARGUMENT_HELP)]
    Run(run::Args),
    /// Show what a launch is compiled to, and what each of its lines costs
    #[command(after_help = launch::ARGUMENT_HELP)]
    Inspect(inspect::Args),
    /// Run case files in piglit's format against their expected values
    Test(test::Args),
    /// Test a device against what Vulkan and OpenCL require
    Conform(conform::Args),
    /// Run random kernels on a device and on the interpreter
    Fuzz(fuzz::Args),
    /// Say whether a case's wrong result is the fault of the kernel, a pass, the back end or the driver
    Blame(blame::Args),
    /// Shrink a case that goes wrong, and write it as an Amber script
    Reduce(reduce::Args),
    /// Run an OpenCL program on vulclan's driver, with no installation
    Exec(exec::Args),
    /// Print the script that completes this command in a shell
    Completions(manual::CompletionArgs),
    #[command(hide = true)]
    Manual(manual::ManualArgs),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse_from(arguments()).command {
        Command::Devices => devices::list(),
        Command::Target(args) => devices::print_target(&args),
        Command::Compile(args) => compile::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Conform(args) => conform::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Blame(args) => blame::run(&args),
        Command::Reduce(args) => reduce::run(&args),
        Command::Exec(args) => exec::run(&args),
        Command::Completions(args) => manual::print_completions(&args, Cli::command()),
        Command::Manual(args) => manual::write_pages(&args, Cli::command()),
    };
    outcome.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<vulclan_runtime::Error>().map(vulclan_runtime::Error::kind);
        let prefix = if kind == Some(ErrorKind::Compiler) { "" } else { "error: " };
        output::note(format_args!("{prefix}{error:#}"));
        ExitCode::from(if matches!(kind, Some(ErrorKind::Mismatch | ErrorKind::KernelFault)) {
            WRONG_RESULT
        } else {
            FAILED
        })
    })
}

/// OpenCL's options have one dash and a long name, which clap would read as a run of short ones.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    // What follows `exec` is another program's.
    if arguments.get(1).is_some_and(|command| command == "exec") {
        return arguments;
    }
    for index in 1..arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()) {
        let is_opencl = |word: &&str| word.starts_with("-cl-") || matches!(*word, "-g" | "-w" | "-Werror");
        if let Some(option) =
            arguments[index].to_str().filter(is_opencl).filter(|_| arguments[index - 1] != "--options")
        {
            arguments[index] = format!("--options={option}").into();
        }
    }
    arguments
}
