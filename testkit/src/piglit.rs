//! The cases of piglit that do not simply pass, and what is right for each.

use std::path::Path;

/// The right outcome of a case that does not simply pass.
#[derive(Clone, Copy)]
pub enum Right {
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
    // Debian 12 leaves the header out.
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

fn matches(pattern: &str, text: &str) -> bool {
    regex_lite::Regex::new(pattern).expect("the patterns are valid").is_match(text)
}

pub fn exception(path: &Path) -> Option<Right> {
    let name = path.file_stem()?.to_str()?;
    if name == "include-directories" && path.with_file_name("include_test.h").exists() {
        return None;
    }
    EXCEPTIONS.iter().find(|(pattern, _)| matches(&format!("^({pattern})$"), name)).map(|exception| exception.1)
}

/// `report` is what `vulclan test` prints for the case.
pub fn is_right(case: &Path, report: &str, is_interpreter: bool) -> bool {
    let verdict = report.split(' ').next().unwrap_or_default();
    // One reason follows the path, and several have a line each.
    let details = report.split_once(['\n', ':']).map_or("", |(_, details)| details);
    let (values, tests): (Vec<&str>, Vec<&str>) =
        details.lines().map(str::trim).partition(|line| line.starts_with("argument "));
    let count = |test: &&str| test.strip_suffix(" value(s) are wrong")?.rsplit(' ').next()?.parse::<usize>().ok();
    let wrong_values = tests.iter().map(count).sum::<Option<usize>>();
    let only = |text: &dyn Fn(&str) -> bool| wrong_values.is_some() && values.iter().all(|line| text(line));
    match exception(case) {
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
