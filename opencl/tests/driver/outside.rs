//! Other people's programs, from where Debian installs them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::*;

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

/// The programs that contradict OpenCL 3.0, each with what its complaints may say.
const CONTRADICTIONS: [(&str, &[&str]); 4] = [
    // It is an error for a queue on the host.
    ("cl-api-get-command-queue-info", &["Get size of CL_QUEUE_SIZE"]),
    // It wants the versions that piglit knows, and OpenCL 1's least allocation: 3.0 asks for no more than 1 GiB.
    ("cl-api-get-device-info", &["should contains 'OpenCL", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"]),
    // The loader puts its default platform in place of a null one, before any driver is asked.
    ("cl-api-get-extension-function-address-for-platform", &["return NULL if platform is not a valid platform"]),
    // Its sub-buffer starts at byte 100, and OpenCL has an alignment of at least 128.
    ("cl-custom-use-sub-buffer-in-kernel", &["clCreateSubBuffer() failed"]),
];

fn verdict(printed: &str) -> Option<&str> {
    printed.rsplit_once("\"result\": \"")?.1.split('"').next()
}

#[test]
fn clinfo_prints_no_error() {
    let printed = both_streams(&command("clinfo").output().unwrap());
    let complains = |line: &&str| line.contains("error") || line.contains("<print") || line.starts_with("vulclan:");
    assert!(printed.contains("OpenCL 3.0 vulclan") && printed.contains("multiple (kernel)"), "{printed}");
    assert_eq!(printed.lines().filter(complains).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn piglits_programs_pass() {
    let names = std::fs::read_dir(Path::new(PIGLIT).join("bin"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let is_test = |name: &String| {
        ["cl-api-", "cl-custom-", "cl-program-"].iter().any(|start| name.starts_with(start))
            && name != "cl-program-tester"
    };
    let (names, mut wrong) = (names.filter(is_test).collect::<Vec<_>>(), String::new());
    assert_eq!(names.len(), 51);
    for name in names {
        let printed = both_streams(&command(Path::new(PIGLIT).join("bin").join(&name)).output().unwrap());
        let mut complaints =
            printed.lines().filter(|line| line.contains("Failed") || line.contains("failed")).peekable();
        let is_right = match CONTRADICTIONS.iter().find(|known| known.0 == name) {
            Some((_, known)) => {
                complaints.peek().is_some() && complaints.all(|line| known.iter().any(|text| line.contains(text)))
            }
            None => verdict(&printed) == Some("pass"),
        };
        if !is_right {
            wrong += &format!("{name}:\n{printed}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// The right verdicts other than a pass. `docs/testing.md` has the reasons.
fn verdicts_for(case: &Path) -> &'static [&'static str] {
    match case.file_stem().unwrap().to_str().unwrap() {
        "amdgcn-callee-saved-registers" | "call-clobbers-amdgcn" => &["skip"],
        "program-tester-check-local-size-test-should-skip" => &["skip"],
        "load-hi16-generic" | "load-lo16-generic" | "store-hi16-generic" => &["skip"],
        "include-directories" if !case.with_file_name("include_test.h").exists() => &["fail"],
        "amdgcn-f32-inline-immediates" | "amdgcn-f64-inline-immediates" => &["pass", "fail"],
        _ => &["pass"],
    }
}

#[test]
fn piglits_cases_pass_through_its_own_tester() {
    let is_full = std::env::var_os("VULCLAN_TEST_FULL").is_some_and(|value| value == "1");
    let roots = ["tests/cl/program", "generated_tests/cl"].map(|root| Path::new(PIGLIT).join(root));
    let entries = roots.iter().flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name());
    let is_case = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "cl" || ending == "program_test");
    let cases: Vec<PathBuf> = entries.map(|entry| entry.unwrap().into_path()).filter(is_case).collect();
    assert!(cases.len() >= 661, "Debian 12 has that many, and later releases more");
    let (mut counts, mut wrong) = (BTreeMap::<String, usize>::new(), String::new());
    for case in cases.iter().step_by(if is_full { 1 } else { 20 }) {
        let tester = Path::new(PIGLIT).join("bin/cl-program-tester");
        let printed = both_streams(&command(tester).arg(case).output().unwrap());
        let verdict = verdict(&printed).unwrap_or("crash");
        *counts.entry(verdict.to_owned()).or_default() += 1;
        if !verdicts_for(case).contains(&verdict) {
            wrong += &format!("{}: {verdict}\n", case.display());
        }
    }
    println!("piglit through its own tester: {counts:?}");
    assert!(wrong.is_empty(), "{wrong}");
}
