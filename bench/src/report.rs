//! What was measured, as a table and as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::devices::Evidence;

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    version: u32,
    processor: String,
    cores: usize,
    pub comparisons: Vec<Comparison>,
    pub not_measured: Vec<String>,
    /// Where vulclan, or the benchmark's own code, gave a wrong result or none.
    #[serde(default)]
    pub failures: Vec<String>,
    #[serde(default)]
    pub peers: Vec<PeerDevice>,
}

/// What another driver ran on.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct PeerDevice {
    pub name: String,
    pub device: String,
    pub driver: String,
    /// Absent unless it is the GPU that vulclan ran on.
    pub same_gpu_by: Option<Evidence>,
}

/// A summary of the ratios, and the most that it may be if it has a goal.
pub type Limit = (Summary, Option<f64>);

/// Rows of our figure beside another.
#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub title: String,
    pub unit: String,
    pub rows: Vec<Row>,
    pub goals: Vec<Goal>,
    /// The rows for which a side has no figure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub ours: f64,
    pub other: f64,
    pub ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Summary {
    GeometricMean,
    Median,
    Worst,
}

#[derive(Serialize, Deserialize)]
pub struct Goal {
    pub summary: Summary,
    pub ratio: f64,
    pub at_most: Option<f64>,
    pub is_met: bool,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Summary {
    pub fn name(self) -> &'static str {
        ["geometric mean", "median", "worst"][self as usize]
    }
}

impl Goal {
    /// What follows the ratio on its line.
    pub fn verdict(&self) -> String {
        let word = if self.is_met { "within" } else { "MISSES" };
        self.at_most.map(|limit| format!("  {word} {limit}")).unwrap_or_default()
    }
}

impl Row {
    pub fn new(name: &str, ours: f64, other: f64) -> Row {
        Row { name: name.into(), ours, other, ratio: ours / other }
    }
}

impl Comparison {
    /// There is at least one row.
    pub fn new(title: String, unit: &str, rows: Vec<Row>, goals: &[Limit]) -> Comparison {
        let ratios = || rows.iter().map(|row| row.ratio);
        let goal = |&(summary, at_most): &Limit| {
            let ratio = match summary {
                Summary::GeometricMean => (ratios().map(f64::ln).sum::<f64>() / rows.len() as f64).exp(),
                Summary::Median => median(ratios().collect()),
                Summary::Worst => ratios().fold(0.0, f64::max),
            };
            Goal { summary, ratio, at_most, is_met: at_most.is_none_or(|limit| ratio <= limit) }
        };
        Comparison { title, unit: unit.into(), goals: goals.iter().map(goal).collect(), rows, missing: Vec::new() }
    }

    /// A goal is for all the rows, so none is met while one is missing.
    pub fn lacking(mut self, missing: Vec<String>) -> Comparison {
        for goal in &mut self.goals {
            goal.is_met &= missing.is_empty() || goal.at_most.is_none();
        }
        Comparison { missing, ..self }
    }
}

impl Report {
    pub fn new() -> Report {
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let processor = info.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
        Report {
            format: "vulclan-benchmark".into(),
            version: 1,
            processor: processor.unwrap_or("unknown").into(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            comparisons: Vec::new(),
            not_measured: Vec::new(),
            failures: Vec::new(),
            peers: Vec::new(),
        }
    }

    pub fn add(&mut self, comparison: Comparison) {
        println!("{comparison}");
        self.comparisons.push(comparison);
    }

    pub fn leave_out(&mut self, reason: String) {
        if !self.not_measured.contains(&reason) {
            println!("Not measured: {reason}\n");
            self.not_measured.push(reason);
        }
    }

    pub fn fail(&mut self, reason: String) {
        println!("FAILED: {reason}\n");
        self.failures.push(reason);
    }

    pub fn introduce(&mut self, peer: PeerDevice) {
        if !self.peers.contains(&peer) {
            println!("{peer}\n");
            self.peers.push(peer);
        }
    }
}

impl fmt::Display for PeerDevice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sameness = match self.same_gpu_by {
            Some(Evidence::Uuid) => "vulclan's GPU, by its UUID",
            Some(Evidence::Name) => "vulclan's GPU, by its name",
            None => "not known to be a GPU that vulclan runs on",
        };
        write!(f, "{} ({}) runs on {}, which is {sameness}", self.name, self.driver, self.device)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n{:>38} {:>11} {:>7}", self.title, self.unit, self.unit, "ratio")?;
        for Row { name, ours, other, ratio } in &self.rows {
            writeln!(f, "  {name:<24} {ours:>11.3} {other:>11.3} {ratio:>7.3}")?;
        }
        for name in &self.missing {
            writeln!(f, "  {name:<24} not measured")?;
        }
        for goal in &self.goals {
            writeln!(f, "  {:<48} {:>7.3}{}", goal.summary.name(), goal.ratio, goal.verdict())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_ratios(ratios: &[f64], goals: &[Limit]) -> Comparison {
        let rows = ratios.iter().map(|ratio| Row::new("row", ratio * 2.0, 2.0)).collect();
        Comparison::new("Title".into(), "ms", rows, goals)
    }

    #[test]
    fn each_summary_is_held_to_its_limit() {
        let goals = [(Summary::GeometricMean, Some(1.1)), (Summary::Median, Some(0.5)), (Summary::Worst, Some(1.5))];
        let comparison = with_ratios(&[4.0, 0.5, 0.5], &goals);
        let outcomes: Vec<_> = comparison.goals.iter().map(|goal| (goal.ratio, goal.is_met)).collect();
        assert_eq!(outcomes, [(1.0, true), (0.5, true), (4.0, false)]);
        assert!(comparison.to_string().ends_with("4.000  MISSES 1.5\n"), "{comparison}");
    }

    #[test]
    fn a_missing_row_meets_no_goal() {
        let fast = || with_ratios(&[0.1], &[(Summary::Worst, Some(1.0))]);
        assert!(fast().lacking(Vec::new()).goals[0].is_met);
        assert!(!fast().lacking(vec!["sort".into()]).goals[0].is_met);
    }

    #[test]
    fn the_json_keeps_the_fields_of_version_1() {
        let mut report = Report::new();
        report.add(with_ratios(&[0.5], &[(Summary::GeometricMean, None)]));
        report.leave_out("CUDA".into());
        let written = json!(report);
        let comparison = json!({
            "title": "Title",
            "unit": "ms",
            "rows": [{"name": "row", "ours": 1.0, "other": 2.0, "ratio": 0.5}],
            "goals": [{"summary": "geometric_mean", "ratio": 0.5, "at_most": null, "is_met": true}],
        });
        assert_eq!(written["format"], "vulclan-benchmark");
        assert_eq!(written["version"], 1);
        assert_eq!(written["comparisons"], json!([comparison]));
        assert_eq!(written["not_measured"], json!(["CUDA"]));
    }
}
