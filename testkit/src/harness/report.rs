//! The results of a run. These types are the report's JSON, so a change here is a change of that format.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use vulclan_runtime::ErrorKind;

const FORMAT: &str = "vulclan-report";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    version: u32,
    pub command: String,
    pub device: String,
    pub driver: String,
    /// Whether the workarounds for the driver's faults were on.
    pub quirks: bool,
    pub interrupted: bool,
    pub results: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Pass,
    Skip,
    Fail,
    /// The interpreter found the kernel itself to be wrong.
    Faulty,
    Crash,
    Hang,
}

/// Whose rules a test of conformance holds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Requirement {
    Vulkan,
    OpenCl,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requirement: Option<Requirement>,
    /// The op and the width, for a test of one op.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<[String; 2]>,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub seconds: f64,
    /// `driver`, `back end` or a pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub culprit: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accuracy {
    /// Absent where the bound is not one number of ULP.
    pub bound: Option<f64>,
    pub worst: f64,
    /// The worst error for each binary exponent of the first argument.
    pub by_exponent: Vec<(i32, f64)>,
}

impl Verdict {
    pub fn is_bad(self) -> bool {
        self > Verdict::Skip
    }

    pub fn name(self) -> &'static str {
        ["pass", "skip", "fail", "faulty", "crash", "hang"][self as usize]
    }

    /// What an error says of a kernel that should have run.
    pub fn of(kind: Option<ErrorKind>) -> Verdict {
        match kind {
            Some(ErrorKind::KernelFault) => Verdict::Faulty,
            Some(ErrorKind::Timeout) => Verdict::Hang,
            Some(ErrorKind::Device) => Verdict::Crash,
            _ => Verdict::Fail,
        }
    }
}

impl Requirement {
    pub const ALL: [Requirement; 2] = [Requirement::Vulkan, Requirement::OpenCl];

    pub fn name(self) -> &'static str {
        ["vulkan", "opencl"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["What Vulkan requires of the driver", "What OpenCL requires of vulclan"][self as usize]
    }
}

impl Outcome {
    pub fn new(verdict: Verdict, detail: impl ToString) -> Outcome {
        Outcome { verdict, details: vec![detail.to_string()], accuracy: None }
    }

    /// For a generated kernel, which is skipped if the device cannot run it.
    pub fn of_error(error: &vulclan_runtime::Error) -> Outcome {
        use ErrorKind::{Limit, MissingTool, Unsupported, WorkGroupTooLarge};
        let is_refused = matches!(error.kind(), Limit | MissingTool | Unsupported | WorkGroupTooLarge);
        Outcome::new(if is_refused { Verdict::Skip } else { Verdict::of(Some(error.kind())) }, error)
    }
}

/// One short reason follows the name, and several have a line each.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = self.outcome.verdict;
        write!(f, "{} {}", if verdict.is_bad() { "FAIL" } else { verdict.name() }, self.name)?;
        let culprit = self.culprit.iter().map(|name| format!("culprit: {name}"));
        let reasons: Vec<String> = self.outcome.details.iter().cloned().chain(culprit).collect();
        match &reasons[..] {
            [only] if !only.contains('\n') => write!(f, ": {only}"),
            _ => reasons.iter().flat_map(|reason| reason.lines()).try_for_each(|line| write!(f, "\n    {line}")),
        }
    }
}

/// Crashes, hangs and faulty kernels count as failed.
pub fn tally<'e>(entries: impl Iterator<Item = &'e Entry>) -> String {
    let mut counts = [0; 3];
    entries.for_each(|entry| counts[entry.outcome.verdict.min(Verdict::Fail) as usize] += 1);
    let [passed, skipped, failed] = counts;
    format!("{passed} passed, {failed} failed, {skipped} skipped")
}

impl Report {
    pub fn new(command: &str, device: &vulclan_runtime::Device, quirks: bool) -> Report {
        let driver = device.properties().driver.clone();
        Report { device: device.name().to_owned(), driver, quirks, ..Report::of(command, Vec::new()) }
    }

    /// One that names no device.
    pub fn of(command: &str, results: Vec<Entry>) -> Report {
        Report {
            format: FORMAT.to_owned(),
            version: VERSION,
            command: command.to_owned(),
            device: String::new(),
            driver: String::new(),
            quirks: true,
            interrupted: false,
            results,
        }
    }

    pub fn read(path: &Path) -> Result<Report> {
        let read = || {
            let json: serde_json::Value = serde_json::from_str(&vulclan_runtime::host::read_text(path)?)?;
            ensure!(json["format"] == FORMAT, "it is not a report");
            ensure!(
                json["version"] == VERSION,
                "it has version {}, and this vulclan reads version {VERSION}",
                json["version"]
            );
            Ok(serde_json::from_value(json)?)
        };
        read().with_context(|| format!("cannot use {} as a baseline", path.display()))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    pub fn under(&self, requirement: Requirement) -> impl Iterator<Item = &Entry> {
        self.results.iter().filter(move |entry| entry.requirement == Some(requirement))
    }

    /// A test that the baseline lacks counts only if it fails, and one that did not run now does not count.
    pub fn changes_from(&self, baseline: &Report) -> Vec<String> {
        let earlier: HashMap<_, _> =
            baseline.results.iter().map(|entry| (&entry.name, entry.outcome.verdict)).collect();
        let change = |Entry { name, outcome, .. }: &Entry| match earlier.get(name) {
            Some(&was) if was != outcome.verdict => {
                Some(format!("{name}: {}, was {}", outcome.verdict.name(), was.name()))
            }
            None if outcome.verdict.is_bad() => Some(format!("{name}: {}, and is new", outcome.verdict.name())),
            _ => None,
        };
        self.results.iter().filter_map(change).collect()
    }
}
