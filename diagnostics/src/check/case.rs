//! Saves a launch that has been checked as a case file.

use std::io;
use std::path::{Path, PathBuf};

use vulclan_runtime::host::MAX_FILE_BYTES;
use vulclan_runtime::{Check, TestSection, Verdict, is_mismatch};

/// Where one launch is to be saved.
pub struct CaseFile {
    pub path: PathBuf,
    /// The source as seen from the case, and its options. Without them the case gets a program binary.
    pub source: Option<(String, Vec<String>)>,
}

impl CaseFile {
    /// Whether a line of a case file gives this back as it is.
    pub fn can_hold(text: &str) -> bool {
        !text.contains(['#', '\\', '\n', '\r']) && text.trim() == text
    }

    /// A name for a file that goes beside a case, which the case can hold.
    pub fn companion(case: &Path, ending: &str) -> String {
        let stem = case.file_stem().unwrap_or_default().to_string_lossy();
        format!("{}.{ending}", stem.trim().replace(['#', '\\', '\n', '\r', char::REPLACEMENT_CHARACTER], "_"))
    }
}

fn are_plain(options: &[String]) -> bool {
    options.iter().all(|word| CaseFile::can_hold(word) && !word.contains(['"', '\'', ' ']) && !word.contains("*/"))
}

/// `config` are the lines that say what the program is.
fn case_text(check: &Check, config: &str) -> io::Result<String> {
    // Only a check finds a fault again, and only stated values make a case fail on another driver too.
    let (tolerated_ulp, needs_check) = match check.verdict {
        Verdict::Compared(comparison) if is_mismatch(comparison) || comparison.is_conclusive() => {
            (Some(comparison.max_ulp()), false)
        }
        _ => (None, true),
    };
    let memory = (check.memory)().map_err(io::Error::other)?;
    let test = TestSection { launch: check.launch, memory: &memory, restrictions: check.restrictions, tolerated_ulp };
    let text = format!("[config]\n{config}\n{}\n{test}", if needs_check { "check: true\n" } else { "" });
    if text.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it would be past the limit of {} MiB for a case", MAX_FILE_BYTES >> 20)));
    }
    Ok(text)
}

fn save_with_binary(check: &Check, path: &Path) -> io::Result<()> {
    if check.program.is_shader() {
        return Err(io::Error::other("a case cannot name this shader or its options"));
    }
    let binary = CaseFile::companion(path, "bin");
    let text = case_text(check, &format!("program_source_file: {binary}"))?;
    std::fs::write(path.with_file_name(binary), check.program.to_whole_binary())?;
    std::fs::write(path, text)
}

pub fn save_as(check: &Check, file: &CaseFile) -> io::Result<()> {
    match file.source.as_ref().filter(|(name, options)| CaseFile::can_hold(name) && are_plain(options)) {
        Some((name, options)) => {
            let config = format!("program_source_file: {name}\nbuild_options: {}", options.join(" "));
            std::fs::write(&file.path, case_text(check, &config)?)
        }
        None => save_with_binary(check, &file.path),
    }
}

/// The case holds its source if that needs nothing else, and otherwise has a program binary beside it.
pub fn save_in(check: &Check, folder: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let stands_alone = |(source, options): &(&[u8], &[String])| {
        let text = String::from_utf8_lossy(source);
        !text.contains("include") && !text.contains("/*!") && are_plain(options)
    };
    let source = check.program.source().filter(stands_alone);
    let is_kept = |&character: &char| character.is_ascii_alphanumeric() || character == '_';
    let name: String = check.launch.interface.name.chars().filter(is_kept).take(100).collect();
    let path = reserve(folder, &name, if source.is_some() { "cl" } else { "program_test" })?;
    let saved = match source {
        // The source comes first, so that its lines keep their numbers.
        Some((source, options)) => case_text(check, &format!("build_options: {}", options.join(" ")))
            .and_then(|case| std::fs::write(&path, [source, b"\n\n/*!\n", case.as_bytes(), b"!*/\n"].concat())),
        None => save_with_binary(check, &path),
    };
    saved.inspect_err(|_| _ = std::fs::remove_file(&path)).map(|()| path)
}

/// An earlier case of the same name stays.
fn reserve(folder: &Path, name: &str, ending: &str) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let path = folder.join(format!("{name}-{number}.{ending}"));
        match std::fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return file.map(|_| path),
        }
    }
}
