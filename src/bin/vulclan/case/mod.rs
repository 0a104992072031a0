//! Finds case files, and runs them.

mod run;

use std::path::Path;

pub use run::{run, trials};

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
