//! Headers that are given as text, as `clCompileProgram` has them. clang sees them in a virtual file system.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::files::Files;
use crate::hip;

const ROOT: &str = "/<embedded>";
const HIP_ROOT: &str = "/<vulclan>";
const SOURCE_NAME: &str = "<source>";

#[derive(Clone, Debug)]
pub struct Header {
    /// What the source includes it by. It may be any path.
    pub name: String,
    pub text: Vec<u8>,
}

/// The arguments that make clang compile `source` and find `headers` before any file.
pub(super) fn embed(source: &[u8], headers: &[Header], files: &mut Files) -> io::Result<Vec<OsString>> {
    // The folder is deep enough that no name leads out of the root.
    let steps_up =
        |header: &Header| Path::new(&header.name).components().filter(|&part| part == Component::ParentDir).count();
    let depth = headers.iter().map(steps_up).max().unwrap_or(0);
    let folder = Path::new(ROOT).join("_/".repeat(depth));
    // clang looks beside the source first, so that lies in the same folder.
    let source_path = folder.join(SOURCE_NAME);

    let mut texts = BTreeMap::from([(source_path.clone(), source)]);
    for header in headers.iter().filter(|header| Path::new(&header.name).file_name().is_some()) {
        // The first of a name is the one that counts.
        texts.entry(without_dots(&folder.join(&header.name))).or_insert(&header.text);
    }
    let overlay = overlay(texts, files)?;
    Ok(vec!["-ivfsoverlay".into(), overlay, "-I".into(), folder.into(), source_path.into()])
}

/// The arguments that make clang find HIP's headers, and start with the main one.
pub(super) fn embed_hip(files: &mut Files) -> io::Result<Vec<OsString>> {
    let headers = hip::HEADERS.into_iter().chain(hip::EMPTY_HEADERS.map(|name| (name, "")));
    let overlay = overlay(headers.map(|(name, text)| (Path::new(HIP_ROOT).join(name), text.as_bytes())), files)?;
    let words = ["-isystem", HIP_ROOT, "-include", hip::MAIN_HEADER, "-ivfsoverlay"];
    Ok(words.into_iter().map(OsString::from).chain([overlay]).collect())
}

/// The file that tells clang of these others.
fn overlay<'t>(texts: impl IntoIterator<Item = (PathBuf, &'t [u8])>, files: &mut Files) -> io::Result<OsString> {
    let mut roots = Vec::new();
    for (path, text) in texts {
        let real = files.add(text)?.to_string_lossy();
        roots.push(json!({"type": "file", "name": path.to_string_lossy(), "external-contents": real}));
    }
    let overlay = json!({"version": 0, "use-external-names": false, "roots": roots});
    Ok(files.add(overlay.to_string().as_bytes())?.into())
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}
