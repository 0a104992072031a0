//! The programs of `tests/sycl`, built by DPC++. It is not free software, so these tests run only when asked for, with
//! `icpx` on the path.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::layer::pretending;
use crate::support::*;

/// An optimised build has inlined calls, and one that is not has generic pointers everywhere.
const LEVELS: [&str; 2] = ["-O2", "-O0"];
/// Unoptimised, every work-item of a hierarchical kernel constructs the one kernel object in local memory.
const RACE_OF_DPCPP: &str = "vulclan-suppressions 1\nrace reverse_hierarchically* accessor.hpp:503";

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/sycl/{name}.cpp"))
}

fn build(name: &str, level: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("sycl-{name}{level}"));
    let output = Command::new("icpx").args(["-fsycl", "-g", level, "-o"]).arg(&program).arg(source(name)).output();
    let output = output.expect("DPC++'s icpx is on the path");
    assert!(output.status.success(), "{}", both_streams(&output));
    program
}

fn exec(device: &str, flags: &[&str], program: &Path, argument: &str) -> Output {
    let mut command = command(installed("vulclan"));
    pretending(command.arg("exec").args(flags).arg("--").arg(program).arg(argument), device).output().unwrap()
}

#[track_caller]
fn is_right_everywhere(program: &Path, printed: &str) {
    let suppressions = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&suppressions, RACE_OF_DPCPP).unwrap();
    let check = ["--check", "--suppressions", suppressions.path().to_str().unwrap()];
    for (device, flags) in [("", &[][..]), ("GPU=discrete", &[]), ("GPU=discrete", &check)] {
        let output = exec(device, flags, program, "none");
        let said = both_streams(&output);
        // A check ends with its count of the launches.
        let (own, count) = said.split_once("vulclan: ").unwrap_or((&said, ""));
        assert!(
            output.status.success()
                && own == format!("{printed}right\n")
                && count.contains(" 0 faulty") != flags.is_empty(),
            "{program:?} on `{device}` {flags:?}:\n{said}"
        );
    }
}

#[test]
#[ignore = "needs DPC++"]
fn programs_are_right() {
    for level in LEVELS {
        for name in ["accessors", "constants", "groups", "reductions", "usm"] {
            is_right_everywhere(&build(name, level), "");
        }
        is_right_everywhere(&build("printing", level), "stream 2 1.5 3, -4\nprintf 7 0.25 text\n");
    }
}

#[test]
#[ignore = "needs DPC++"]
fn faults_are_reported_with_their_lines() {
    let text = std::fs::read_to_string(source("faults")).unwrap();
    let faults =
        [("race", "data race", true), ("overrun", "out of bounds", true), ("assertion", "`i[0] < limit`", false)];
    for program in LEVELS.map(|level| build("faults", level)) {
        is_right_everywhere(&program, "");
        for (fault, message, needs_check) in faults {
            let line = 1 + text.lines().position(|line| line.ends_with(&format!("// {fault}"))).unwrap();
            let output = exec("GPU=discrete", if needs_check { &["--check"] } else { &[] }, &program, fault);
            let said = both_streams(&output);
            let place = format!("line {line} of {}", source("faults").display());
            assert!(!output.status.success() && said.contains(message) && said.contains(&place), "{said}");
        }
    }
}
