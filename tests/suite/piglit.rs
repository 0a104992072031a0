//! piglit's cases for programs, from where Debian installs them. A fixed slice runs, or all with `VULCLAN_TEST_FULL=1`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vulclan_testkit::piglit::{Right, exception, is_right};
use walkdir::WalkDir;

use crate::support::{Folder, is_full_run, quoted, reports};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";
/// Those of Debian 12.
const LEAST_FILES: usize = 661;

/// What the portable profile cannot express, as a case's report names it.
const NOT_PORTABLE: &str =
    "requires the extension cl_khr_(fp64|int64_\\w+_atomics)|requires images|requires cl_khr_fp64";

/// The case files, by folder.
fn folders() -> BTreeMap<PathBuf, Vec<PathBuf>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for root in ["tests/cl/program", "generated_tests/cl"] {
        for entry in WalkDir::new(Path::new(PIGLIT).join(root)).sort_by_file_name() {
            let path = entry.expect("piglit is installed").into_path();
            if path.extension().is_some_and(|extension| extension == "cl" || extension == "program_test") {
                folders.entry(path.parent().unwrap().to_owned()).or_default().push(path);
            }
        }
    }
    assert!(folders.values().flatten().count() >= LEAST_FILES);
    folders
}

/// The slice has all of the folder `whole`, and the smallest file of each other one.
fn run(flags: &str, whole: Option<&str>) {
    let (mut verdicts, mut wrong) = (BTreeMap::<String, usize>::new(), Vec::new());
    for (folder, mut files) in folders() {
        if !is_full_run() && whole.is_none_or(|whole| !folder.ends_with(whole)) {
            files.sort_by_key(|path| path.metadata().unwrap().len());
            files.truncate(1);
        }
        let paths: Vec<String> = files.iter().map(|path| quoted(path)).collect();
        let reports = reports(&Folder::new(), &format!("{flags} {}", paths.join(" ")));
        assert_eq!(reports.len(), files.len());
        for (path, report) in files.iter().zip(reports) {
            *verdicts.entry(report[..4].to_owned()).or_default() += 1;
            if flags.contains("portable") && regex_lite::Regex::new(NOT_PORTABLE).unwrap().is_match(&report) {
                continue;
            }
            if let Some(Right::Races) = exception(path) {
                let mended =
                    std::fs::read_to_string(path).unwrap().replacen("[config]", "[config]\nlocal_size: 1 0 0", 1);
                let output = Folder::new().with("alone.cl", mended).vulclan(&format!("test alone.cl {flags}")).stdout;
                wrong.extend((!output.starts_with("pass")).then(|| format!("{path:?} in groups of one: {output}")));
            }
            wrong.extend((!is_right(path, &report, flags.contains("interp"))).then_some(report));
        }
    }
    println!("piglit with `{flags}`: {verdicts:?}, of which {} are not as stated", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn on_the_device() {
    run("", Some("execute"));
}

#[test]
fn on_the_interpreter() {
    run("--device interp", Some("execute"));
}

#[test]
fn on_the_device_without_narrow_types() {
    run("--without int8,int16,fp16", None);
}

#[test]
fn on_the_device_in_the_portable_profile() {
    run("--profile portable", None);
}
