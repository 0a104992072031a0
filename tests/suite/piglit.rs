//! The cases directly in piglit's `tests/cl/program/execute`, from where Debian installs them.

use std::path::{Path, PathBuf};

use crate::support::{Folder, quoted};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

/// The right outcome of a case that does not simply pass.
#[derive(Clone, Copy)]
enum Right {
    /// The case asks for something that is not offered.
    Skip(&'static str),
    /// The case contradicts the specification, or cannot build. Every failure that it prints has this text.
    Fail(&'static str),
    /// The case strays out of its buffers. A device forgives that, and the interpreter must not.
    OutOfBounds,
    /// The case expects denormals to be flushed, or kept, which is the device's choice.
    Denormals,
}

/// By the start of the file's name.
const EXCEPTIONS: &[(&str, Right)] = &[
    ("amdgcn-callee-saved-registers", Right::Skip("gfx")),
    ("call-clobbers-amdgcn", Right::Skip("gfx")),
    ("program-tester-check-local-size-test-should-skip", Right::Skip("past the device's limit")),
    ("amdgcn-f32-inline-immediates", Right::Denormals),
    ("amdgcn-f64-inline-immediates", Right::Denormals),
    ("bswap", Right::OutOfBounds),
    ("clz-optimizations", Right::OutOfBounds),
    ("constant-load", Right::OutOfBounds),
    ("pyrit-wpa-psk", Right::OutOfBounds),
    // piglit's own tester accepts anything where a NaN is expected. These expect one of 4 / 0, which is infinity.
    ("fdiv-modifiers-", Right::Fail("out[10] is inf, not NaN")),
];

fn files() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(PIGLIT).join("tests/cl/program/execute")).expect("piglit is installed");
    let is_case =
        |path: &PathBuf| path.extension().is_some_and(|extension| extension == "cl" || extension == "program_test");
    entries.map(|entry| entry.unwrap().path()).filter(is_case).collect()
}

fn is_right(report: &str, is_interpreter: bool) -> bool {
    let (verdict, path) = report.split_once(' ').unwrap();
    let name = path.split([':', '\n']).next().unwrap().rsplit('/').next().unwrap();
    let wrong_values = || report.lines().filter(|line| line.trim_start().starts_with("argument "));
    match EXCEPTIONS.iter().find(|exception| name.starts_with(exception.0)).map(|exception| exception.1) {
        Some(Right::Skip(reason)) => verdict == "skip" && report.contains(reason),
        Some(Right::Fail(text)) => {
            verdict == "FAIL" && wrong_values().count() > 0 && wrong_values().all(|line| line.contains(text))
        }
        Some(Right::OutOfBounds) if is_interpreter => {
            verdict == "FAIL" && report.contains("out of bounds") && wrong_values().count() == 0
        }
        Some(Right::Denormals) if verdict == "FAIL" => {
            wrong_values().count() > 0
                && wrong_values().all(|line| line.contains("is 0.0, not") || line.contains("e-44, not 0.0"))
        }
        _ => verdict == "pass",
    }
}

fn run(flags: &str) {
    let files = files();
    let paths: Vec<String> = files.iter().map(|path| quoted(path)).collect();
    let output = Folder::new().vulclan(&format!("test {flags} {}", paths.join(" "))).stdout.replace("\n ", "\0");
    let (reports, summary) = output.trim_end().rsplit_once('\n').expect("the run finished");
    println!("{summary}");
    let reports: Vec<String> = reports.lines().map(|report| report.replace('\0', "\n ")).collect();
    assert_eq!(reports.len(), files.len());
    let wrong: Vec<&str> =
        reports.iter().map(String::as_str).filter(|report| !is_right(report, flags.contains("interp"))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn on_the_device() {
    run("");
}

#[test]
fn on_the_interpreter() {
    run("--device interp");
}
