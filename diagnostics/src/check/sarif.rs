//! Findings as SARIF 2.1.0, by which a CI system marks their lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use vulclan_runtime::host;
use walkdir::{DirEntry, WalkDir};

use super::{Finding, Place, Summary};
use crate::text::counted;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const MAX_SEARCHED_FILES: usize = 20_000;
const MAX_SEARCHED_BYTES: usize = 1 << 20;

/// A place in a file.
#[derive(Clone)]
struct Located {
    path: PathBuf,
    line: u32,
    /// How many more characters the file has in front of the source's own.
    shift: i64,
}

/// For each line of a source that was given as text, the lines of files that hold it.
struct Holders(BTreeMap<String, Vec<Located>>);

impl Holders {
    /// A program reads its source from a file, or has it in its own. Either way the file is most likely in the project.
    fn search(root: &Path, summary: &Summary) -> Holders {
        let places = summary.findings.iter().flat_map(|finding| finding.trace.iter().chain(&finding.other_trace));
        let mut holders: BTreeMap<String, Vec<Located>> = places
            .filter(|place| is_unnamed(place))
            .filter_map(|place| Some((place.text.clone()?, Vec::new())))
            .collect();
        let is_visible =
            |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
        let wanted_files = if holders.is_empty() { 0 } else { MAX_SEARCHED_FILES };
        for file in entries.filter(|entry| entry.file_type().is_file()).take(wanted_files) {
            let Some(text) = host::read(file.path(), MAX_SEARCHED_BYTES).ok().map(|bytes| host::text(&bytes)) else {
                continue;
            };
            // A binary, a report or a saved case has a copy of the line.
            if text.contains('\0') || text.contains("vulclan-check") || text.contains("[config]\nbuild_options") {
                continue;
            }
            for (wanted, found) in holders.iter_mut().filter(|(wanted, _)| text.contains(wanted.trim())) {
                let indent = wanted.chars().count() - wanted.trim_start().chars().count();
                for (line, content) in (1..).zip(text.lines()) {
                    let shift = content
                        .find(wanted.trim())
                        .map(|start| content[..start].chars().count() as i64 - indent as i64);
                    found.extend(shift.map(|shift| Located { path: file.path().to_owned(), line, shift }));
                }
            }
        }
        Holders(holders)
    }

    /// Gives nothing unless one line is the clear match.
    fn locate(&self, place: &Place) -> Option<Located> {
        if !is_unnamed(place) {
            return Some(Located { path: place.file.clone()?.into(), line: place.line, shift: 0 });
        }
        let found = self.0.get(place.text.as_ref()?)?;
        let at_same_line: Vec<&Located> = found.iter().filter(|holder| holder.line == place.line).collect();
        match (&found[..], &at_same_line[..]) {
            ([only], _) | (_, &[only]) => Some(only.clone()),
            _ => None,
        }
    }
}

fn is_unnamed(place: &Place) -> bool {
    place.file.as_ref().is_none_or(|file| file.starts_with('<'))
}

/// Relative to the root, if it is below that.
fn uri(root: &Path, path: &Path) -> String {
    let whole: PathBuf = root.join(path).components().collect();
    let encoded = |path: &Path| percent_encode(path.as_os_str().as_encoded_bytes(), IN_A_PATH).to_string();
    whole.strip_prefix(root).map_or_else(|_| format!("file://{}", encoded(&whole)), encoded)
}

fn location(root: &Path, holders: &Holders, place: &Place) -> Option<Value> {
    let Located { path, line, shift } = holders.locate(place)?;
    let mut region = json!({ "startLine": line });
    if let Some(column) = place.column {
        region["startColumn"] = (i64::from(column) + shift).max(1).into();
    }
    Some(json!({ "physicalLocation": { "artifactLocation": { "uri": uri(root, &path) }, "region": region } }))
}

fn result(root: &Path, holders: &Holders, finding: &Finding) -> Value {
    let located = |trace: &[Place]| trace.iter().filter_map(|place| location(root, holders, place)).collect::<Vec<_>>();
    let mut own = located(&finding.trace);
    // Only a file of the project can be marked, so a call there stands for a place in the system's headers.
    let is_in_project = |found: &Value| !found["physicalLocation"]["artifactLocation"]["uri"].to_string().contains(':');
    let mut main = if own.is_empty() { json!({}) } else { own.remove(own.iter().position(is_in_project).unwrap_or(0)) };
    main["logicalLocations"] = json!([{ "name": finding.kernel, "kind": "function" }]);
    let with_role = |found: Vec<Value>, role: &'static str| found.into_iter().map(move |found| (found, role));
    let related =
        with_role(own, "on the way to the fault").chain(with_role(located(&finding.other_trace), "the other side"));
    let related = related.enumerate().map(|(id, (mut found, role))| {
        found["id"] = id.into();
        found["message"] = json!({ "text": role });
        found
    });
    // SARIF takes braces for placeholders, and brackets for links.
    let text = format!("{}: {} ({})", finding.kernel, finding.message, counted(finding.occurrences, "time"));
    let text = text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": finding.kind,
        "level": "error",
        "message": { "text": text },
        "locations": [main],
        "relatedLocations": related.collect::<Vec<_>>(),
        "occurrenceCount": finding.occurrences,
    })
}

/// `root` is the project's folder, as an absolute path.
pub fn render(summary: &Summary, root: &Path) -> String {
    let holders = Holders::search(root, summary);
    let kinds: BTreeSet<&str> = summary.findings.iter().map(|finding| &*finding.kind).collect();
    let rules: Vec<Value> = kinds.into_iter().map(|kind| json!({ "id": kind })).collect();
    let count = json!({ "level": if summary.is_open() { "warning" } else { "note" }, "message": { "text": summary.launches().to_string() } });
    let log = json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "vulclan", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": [count] }],
            "results": summary.findings.iter().map(|finding| result(root, &holders, finding)).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}
