//! What the checks of a program have found. These types are the report's JSON, so a change here is a change of that format.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::counted;

const FORMAT: &str = "vulclan-check";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub kernels: BTreeMap<String, Counts>,
    pub findings: Vec<Finding>,
    /// The occurrences of faults that a suppression covers.
    pub suppressed: u64,
}

/// Each launch is in one of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u64,
    pub faulty: u64,
    pub inconclusive: u64,
    pub skipped: u64,
}

/// One distinct fault, as it first occurred.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    /// For two commands with no order, both of them. For a call that failed, its name and its error.
    pub kernel: String,
    pub message: String,
    /// The number of the launch, from 1.
    pub launch: Option<u64>,
    /// The place, and then each call that led there.
    pub trace: Vec<Place>,
    /// The same, for the other side of a race, a barrier or an asynchronous copy.
    pub other_trace: Vec<Place>,
    pub occurrences: u64,
    pub launches: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Absent for a source that the program gave as text.
    pub file: Option<String>,
    pub line: u32,
    /// In characters from 1, if it is known.
    pub column: Option<u32>,
    /// The line, if the source is to be had.
    pub text: Option<String>,
}

impl Counts {
    fn add(&mut self, other: &Counts) {
        self.passed += other.passed;
        self.faulty += other.faulty;
        self.inconclusive += other.inconclusive;
        self.skipped += other.skipped;
    }

    pub fn checked(&self) -> u64 {
        self.passed + self.faulty + self.inconclusive
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Counts { passed, faulty, inconclusive, skipped } = self;
        let checked = counted(self.checked(), "launch");
        write!(
            f,
            "{checked} checked ({passed} passed, {faulty} faulty, {inconclusive} inconclusive), {skipped} skipped"
        )
    }
}

impl Finding {
    fn is_same(&self, other: &Finding) -> bool {
        let sides = [&self.trace, &self.other_trace];
        (&self.kind, &self.kernel) == (&other.kind, &other.kernel)
            && (sides == [&other.trace, &other.other_trace] || sides == [&other.other_trace, &other.trace])
    }
}

impl Place {
    pub fn shown_file(&self) -> &str {
        self.file.as_deref().unwrap_or(crate::source::UNNAMED)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.shown_file(), self.line)?;
        self.column.iter().try_for_each(|column| write!(f, ":{column}"))
    }
}

impl Summary {
    /// Tells whether it is new.
    pub fn add_finding(&mut self, finding: &Finding) -> bool {
        let Some(known) = self.findings.iter_mut().find(|known| known.is_same(finding)) else {
            self.findings.push(finding.clone());
            return true;
        };
        known.occurrences += finding.occurrences;
        known.launches += finding.launches;
        false
    }

    pub fn add_counts(&mut self, kernel: &str, counts: &Counts) {
        match self.kernels.get_mut(kernel) {
            Some(known) => known.add(counts),
            None => _ = self.kernels.insert(kernel.to_owned(), *counts),
        }
    }

    pub fn add(&mut self, other: &Summary) {
        other.kernels.iter().for_each(|(kernel, counts)| self.add_counts(kernel, counts));
        other.findings.iter().for_each(|finding| _ = self.add_finding(finding));
        self.suppressed += other.suppressed;
    }

    pub fn launches(&self) -> Counts {
        let mut total = Counts::default();
        self.kernels.values().for_each(|counts| total.add(counts));
        total
    }

    /// Whether the run proves less than a pass would suggest.
    pub fn is_open(&self) -> bool {
        self.launches().inconclusive > 0 || self.launches().checked() == 0
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct File<'a> {
            format: &'a str,
            version: u32,
            launches: Counts,
            #[serde(flatten)]
            summary: &'a Summary,
        }
        let file = File { format: FORMAT, version: VERSION, launches: self.launches(), summary: self };
        serde_json::to_string_pretty(&file).expect("a summary is plain data") + "\n"
    }
}

/// The closing count.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let launches = self.launches();
        match (launches.checked(), launches.skipped) {
            (0, 0) => write!(f, "nothing was checked: the program launched no kernel on vulclan's driver")?,
            (0, skipped) => write!(f, "nothing was checked: the selection skipped {}", counted(skipped, "launch"))?,
            _ => write!(f, "{launches}")?,
        }
        if self.suppressed > 0 {
            write!(f, "; {} suppressed", counted(self.suppressed, "fault"))?;
        }
        for finding in &self.findings {
            write!(f, "\n  {}: {}", finding.kind, finding.kernel)?;
            finding.trace.iter().take(1).try_for_each(|place| write!(f, " at {place}"))?;
            write!(f, ", {}", counted(finding.occurrences, "time"))?;
            if finding.launches > 0 {
                write!(f, " in {}", counted(finding.launches, "launch"))?;
            }
        }
        Ok(())
    }
}
