//! What a compile read besides its source, so that a later one can tell without clang whether it would read the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use vulclan_producer::{ClangOptions, SEARCH_VARIABLES};

use super::{Digest, digest};

/// A source that uses one of these words depends on more than the files that it includes.
const UNREPEATABLE: [&str; 5] = ["__has_include", "__has_embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Each path as clang would open it, with the digest of its content, or nothing if there is no such file.
#[derive(Serialize, Deserialize)]
pub struct Includes(Vec<(PathBuf, Option<Digest>)>);

fn is_repeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let embeds = text.match_indices("embed").any(|(at, _)| text[..at].trim_end().ends_with(['#', '/', '\\', ':']));
    !embeds && !UNREPEATABLE.iter().any(|word| text.contains(word))
}

fn content_of(path: &Path) -> Option<Digest> {
    std::fs::read(path).ok().map(|bytes| digest([bytes]))
}

impl Includes {
    /// Returns `None` if repeating the compilation that began at `started` might give a different result.
    pub fn record(
        source: &[u8],
        options: &ClangOptions,
        included: &[PathBuf],
        started: SystemTime,
    ) -> Option<Includes> {
        let was_settled = |path: &PathBuf| {
            let modified = std::fs::metadata(path).and_then(|metadata| metadata.modified());
            modified.is_ok_and(|modified| modified < started)
                && std::fs::read(path).is_ok_and(|text| is_repeatable(&text))
        };
        // A new file of the same name in any other folder that is searched might be found first.
        let named = options.words().iter().filter_map(|word| word.strip_prefix("-I")).chain(["."]).map(PathBuf::from);
        let listed = SEARCH_VARIABLES.into_iter().filter_map(|(name, _)| std::env::var_os(name)).collect::<Vec<_>>();
        let beside = included.iter().filter_map(|path| path.parent()).map(Path::to_owned);
        let folders: BTreeSet<PathBuf> =
            named.chain(listed.iter().flat_map(std::env::split_paths)).chain(beside).collect();
        let names = included.iter().flat_map(|path| folders.iter().filter_map(|folder| path.strip_prefix(folder).ok()));
        let rivals = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        let paths: BTreeSet<PathBuf> = included.iter().cloned().chain(rivals).collect();
        let files = paths.into_iter().map(|path| path.to_str().is_some().then(|| (path.clone(), content_of(&path))));
        let files = files.collect::<Option<_>>()?;
        // Checked last, so that a file cannot change unseen between clang's reading and ours.
        let mut texts = options.words().iter().map(String::as_bytes).chain([source]);
        (texts.all(is_repeatable) && included.iter().all(was_settled)).then_some(Includes(files))
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, content)| content_of(path) == *content)
    }
}
