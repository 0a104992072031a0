//! Saves a launch as a case file, with the interpreter's results as the values to expect.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use vulclan_runtime::{ErrorKind, Finding, Stage, test_section};

/// The case holds its source if that needs nothing else, and otherwise has a program binary beside it.
pub fn save(finding: &Finding, folder: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let stands_alone = |(source, options): &(&[u8], &[String])| {
        let is_plain = |word: &String| !word.contains(['#', '"', '\'', '\\', ' ', '\n']) && !word.contains("*/");
        !String::from_utf8_lossy(source).contains("include") && options.iter().all(is_plain)
    };
    let source = finding.program.source().filter(stands_alone);
    let name: String =
        finding.launch.interface.name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').take(100).collect();
    let ending = if source.is_some() { "cl" } else { "program_test" };
    let (mut file, path) = create_new(folder, &name, ending)?;
    match source {
        Some((source, options)) => {
            write!(file, "/*!\n[config]\nbuild_options: {}\n\n{}!*/\n", options.join(" "), test(finding))?;
            file.write_all(source)?;
        }
        None => {
            let binary = path.with_extension("bin");
            std::fs::write(&binary, finding.program.to_binary(Stage::Executable))?;
            let binary = binary.file_name().unwrap_or_default().display();
            write!(file, "[config]\nprogram_source_file: {binary}\n\n{}", test(finding))?;
        }
    }
    Ok(path)
}

/// An earlier case of the same name stays.
fn create_new(folder: &Path, name: &str, ending: &str) -> io::Result<(std::fs::File, PathBuf)> {
    let mut number = 1;
    loop {
        let path = folder.join(format!("{name}-{number}.{ending}"));
        match std::fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return Ok((file?, path)),
        }
    }
}

fn test(finding: &Finding) -> String {
    let has_result = finding.error.kind() == ErrorKind::Mismatch;
    test_section(finding.launch, &finding.memory, has_result.then_some(finding.tolerated_ulp))
}
