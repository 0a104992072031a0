//! Writes files without harm to those that exist.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Fails if an output is one of the inputs.
pub fn keep_inputs(inputs: &[impl AsRef<Path>], outputs: &[impl AsRef<Path>]) -> Result<()> {
    let existing: Vec<_> = outputs.iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect();
    for input in inputs.iter().filter_map(|path| path.as_ref().canonicalize().ok()) {
        ensure!(
            !existing.contains(&input) || !input.is_file(),
            "the output would replace the input {}",
            input.display()
        );
    }
    Ok(())
}

/// For a file that is written only at the end of a long run.
pub fn require_writable(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    ensure!(folder.is_dir() && !path.is_dir(), "cannot write {}", path.display());
    Ok(())
}

/// Writes every file beside its place before it moves any there, so that a failure leaves none half-written.
pub fn write_files(files: &[(&Path, Vec<u8>)]) -> Result<()> {
    let cannot = |path: &Path| format!("cannot write {}", path.display());
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push(stage(path, bytes).with_context(|| cannot(path))?);
    }
    for ((path, bytes), staged) in files.iter().zip(staged) {
        match staged {
            Some((file, place)) => file.persist(place).map(drop).map_err(|error| error.error),
            None => std::fs::write(path, bytes),
        }
        .with_context(|| cannot(path))?;
    }
    Ok(())
}

/// Gives nothing for a device or a pipe, which must be written to and not replaced.
fn stage(path: &Path, bytes: &[u8]) -> std::io::Result<Option<(tempfile::NamedTempFile, std::path::PathBuf)>> {
    match std::fs::metadata(path) {
        Ok(existing) if existing.is_dir() => return Err(std::io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => return Ok(None),
        _ => {}
    }
    // A link keeps pointing to the file that it names.
    let place = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Opening it ourselves gives the usual permissions, and an error that does not name the temporary file.
    let folder = std::fs::canonicalize(place.parent().unwrap_or(&place))?;
    let mut file = tempfile::Builder::new().make_in(folder, |temporary| std::fs::File::create_new(temporary))?;
    file.write_all(bytes)?;
    Ok(Some((file, place)))
}
