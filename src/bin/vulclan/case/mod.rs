//! Finds case files, and runs them.

mod run;

use std::path::Path;

use vulclan_runtime::host::{ending, read_text};

pub use run::{run, trials};

/// Whether a file found in a folder is meant as a case. A plain source beside the cases is not.
pub fn is_case_file(path: &Path) -> bool {
    let has_section = |text: String| ["[config]", "[test]"].iter().any(|section| text.contains(section));
    match ending(path).as_str() {
        _ if path.is_dir() => false,
        "program_test" => true,
        "cl" | "wgsl" | "comp" | "glsl" => read_text(path).map_or(true, has_section),
        _ => false,
    }
}
