//! piglit's cases for programs, from where Debian installs them. A fixed slice runs, or all with `VULCLAN_TEST_FULL=1`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::{Folder, is_full_run, quoted, reports};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";
const FILES: usize = 661;

/// The right outcome of a case that does not simply pass.
#[derive(Clone, Copy)]
enum Right {
    /// The case asks for something that is not offered.
    Skip(&'static str),
    /// The case cannot build, and the compiler says this.
    NoBuild(&'static str),
    /// The case contradicts the specification in this many values, each of which is reported with this text.
    Wrong(usize, &'static str),
    /// The case strays out of its buffers, in the tests whose reports have this text. A device forgives that, and the
    /// interpreter must not.
    OutOfBounds(&'static str),
    /// The case expects denormals to be flushed, or kept, which is the device's choice.
    Denormals,
    /// All work-items of the `_local` tests pass their second result through one local variable, and the case leaves
    /// the size of the work-group open. So any of them may win, and the case must pass in groups of one.
    Races,
}

/// By a pattern for the file's name. piglit's own tester accepts anything where a NaN is expected, which is how most of
/// the wrong values got there. Their counts are those of the lanes of one value at each of five vector sizes.
const EXCEPTIONS: &[(&str, Right)] = &[
    ("amdgcn-callee-saved-registers|call-clobbers-amdgcn", Right::Skip("gfx")),
    ("program-tester-check-local-size-test-should-skip", Right::Skip("past the device's limit")),
    // Debian leaves the header out.
    ("include-directories", Right::NoBuild("'include_test.h' file not found")),
    ("amdgcn-f(32|64)-inline-immediates", Right::Denormals),
    ("bswap|clz-optimizations|constant-load|pyrit-wpa-psk", Right::OutOfBounds("")),
    // They copy eight elements from a buffer of seven.
    (r"vload(_half)?-\w+-(local|private)", Right::OutOfBounds("3_(local|private)_offset`: .* reads")),
    // 4 / 0 is infinity.
    ("fdiv-modifiers-f(32|64)", Right::Wrong(1, "out[10] is inf, not NaN")),
    // C99 7.12.11.1: copysign(-4, NaN) has the magnitude of -4.
    ("builtin-float-copysign-.*", Right::Wrong(31, "is 4.0, not NaN")),
    // C99 F.9.7.1: fmod(x, infinity) is x.
    ("builtin-float-fmod-.*", Right::Wrong(31, "is 3.0, not NaN")),
    // C99 F.9.4.4: pow(x, -infinity) is +0 where |x| > 1.
    ("builtin-float-pow-.*", Right::Wrong(31, "is 0.0, not inf")),
    // C99 F.9.5.3 and F.9.5.4: both are infinity at +0. `lgamma_r` is tested in three address spaces.
    ("builtin-float-[lt]gamma-.*", Right::Wrong(31, "is inf, not NaN")),
    ("builtin-float-lgamma_r-.*", Right::Wrong(93, "is inf, not NaN")),
    ("builtin-float-(fract|frexp|modf|remquo|sincos)-.*", Right::Races),
];

/// What the portable profile cannot express, as a case's report names it.
const NOT_PORTABLE: &str =
    "requires the extension cl_khr_(fp64|int64_\\w+_atomics)|requires images|requires cl_khr_fp64";

fn matches(pattern: &str, text: &str) -> bool {
    regex_lite::Regex::new(pattern).unwrap().is_match(text)
}

fn exception(path: &Path) -> Option<Right> {
    let name = path.file_stem().unwrap().to_str().unwrap();
    EXCEPTIONS.iter().find(|(pattern, _)| matches(&format!("^({pattern})$"), name)).map(|exception| exception.1)
}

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
    assert_eq!(folders.values().flatten().count(), FILES);
    folders
}

fn is_right(right: Option<Right>, report: &str, is_interpreter: bool) -> bool {
    let verdict = report.split(' ').next().unwrap();
    // One reason follows the path, and several have a line each.
    let details = report.split_once(['\n', ':']).map_or("", |(_, details)| details);
    let (values, tests): (Vec<&str>, Vec<&str>) =
        details.lines().map(str::trim).partition(|line| line.starts_with("argument "));
    let count = |test: &&str| test.strip_suffix(" value(s) are wrong")?.rsplit(' ').next()?.parse::<usize>().ok();
    let wrong_values = tests.iter().map(count).sum::<Option<usize>>();
    let only = |text: &dyn Fn(&str) -> bool| wrong_values.is_some() && values.iter().all(|line| text(line));
    match right {
        Some(Right::Skip(reason)) => verdict == "skip" && report.contains(reason),
        Some(Right::NoBuild(message)) => verdict == "FAIL" && report.contains(message),
        Some(Right::Wrong(count, text)) => wrong_values == Some(count) && only(&|line| line.contains(text)),
        Some(Right::OutOfBounds(place)) if is_interpreter => {
            verdict == "FAIL" && tests.iter().all(|test| matches(&format!("{place}.* out of bounds"), test))
        }
        Some(Right::Denormals) if verdict == "FAIL" => {
            only(&|line| matches(r"is 0\.0, not -?[\d.]+e-(4\d|3[12]\d) |e-44, not 0\.0", line))
        }
        Some(Right::Races) if verdict == "FAIL" => {
            tests.iter().all(|test| test.contains("_local ")) && only(&|line| line.starts_with("argument 1, "))
        }
        _ => verdict == "pass",
    }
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
            if flags.contains("portable") && matches(NOT_PORTABLE, &report) {
                continue;
            }
            if let Some(Right::Races) = exception(path) {
                let mended =
                    std::fs::read_to_string(path).unwrap().replacen("[config]", "[config]\nlocal_size: 1 0 0", 1);
                let output = Folder::new().with("alone.cl", mended).vulclan(&format!("test alone.cl {flags}")).stdout;
                wrong.extend((!output.starts_with("pass")).then(|| format!("{path:?} in groups of one: {output}")));
            }
            wrong.extend((!is_right(exception(path), &report, flags.contains("interp"))).then_some(report));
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
