//! Case files in the format of piglit's `cl-program-tester`: a program, launches of it, and the values to expect.

mod data;
mod images;
mod parse;
mod requirements;
mod run;

use std::path::Path;

pub use run::{run, trials};

use data::Data;

#[derive(Default)]
struct Case {
    requirements: requirements::Requirements,
    build_options: String,
    constants: Vec<(u32, Vec<u8>)>,
    expect_build_fail: bool,
    source: Source,
    tests: Vec<Test>,
}

#[derive(Default)]
enum Source {
    /// The case file is the program too.
    #[default]
    Itself,
    /// Relative to the case file.
    File(String),
    Text(String),
}

/// One launch. Those of its settings that `[config]` has are every test's defaults.
#[derive(Clone, Default)]
struct Test {
    name: Option<String>,
    kernel: Option<String>,
    expect_fail: bool,
    dimensions: Option<usize>,
    global: Option<Vec<u64>>,
    groups: Option<Vec<u64>>,
    local: Option<Vec<u64>>,
    offset: Option<Vec<u64>>,
    inputs: Vec<Data>,
    outputs: Vec<Data>,
}

/// Whether a file found in a folder is meant as a case. A plain source beside the cases is not.
pub fn is_case_file(path: &Path) -> bool {
    let has_section =
        |bytes: Vec<u8>| ["[config]", "[test]"].iter().any(|section| String::from_utf8_lossy(&bytes).contains(section));
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if path.is_dir() => false,
        Some("program_test") => true,
        Some("cl" | "wgsl" | "comp" | "glsl") => std::fs::read(path).map_or(true, has_section),
        _ => false,
    }
}
