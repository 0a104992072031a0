//! `under-layer PROGRAM...` runs a program under the layer that was built beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use vulclan_test_layer::{LIBRARY, enable};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let Some(program) = arguments.next() else {
        eprintln!("usage: under-layer PROGRAM [ARGUMENT]...");
        return ExitCode::from(2);
    };
    let mut command = Command::new(&program);
    command.args(arguments);
    let enabled = std::env::current_exe()
        .and_then(|own| enable(&mut command, &own.with_file_name(LIBRARY), &own.with_file_name("layer")));
    match enabled {
        Ok(()) => eprintln!("under-layer: cannot run {}: {}", program.display(), command.exec()),
        Err(error) => eprintln!("under-layer: cannot enable the layer: {error}"),
    }
    ExitCode::FAILURE
}
