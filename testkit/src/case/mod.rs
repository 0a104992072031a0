//! Finds case files, and runs them.

mod launch;
mod run;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vulclan_runtime::host::{ending, read_text};
use walkdir::WalkDir;

pub use run::{RunOptions, read, run, trials};

/// Whether a file found in a folder is meant as a case. A plain source beside the cases is not.
pub fn is_case_file(path: &Path) -> bool {
    let has_section = |text: String| ["[config]", "[test]"].iter().any(|section| text.contains(section));
    match ending(path).as_str() {
        _ if path.is_dir() => false,
        "program_test" => true,
        "cl" | "clcpp" | "hip" | "cu" | "wgsl" | "comp" | "glsl" => read_text(path).map_or(true, has_section),
        _ => false,
    }
}

/// The file itself, or the cases anywhere below a folder.
pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
    if !std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        files.extend(Some(entry?.into_path()).filter(|file| is_case_file(file)));
    }
    ensure!(!files.is_empty(), "{} holds no case file", path.display());
    Ok(files)
}
