//! What was measured, as a table and as JSON.

use std::fmt;

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    format: &'static str,
    version: u32,
    processor: String,
    cores: usize,
    pub comparisons: Vec<Comparison>,
    pub not_measured: Vec<String>,
}

/// Rows of our figure beside another.
#[derive(Serialize)]
pub struct Comparison {
    pub title: String,
    pub unit: &'static str,
    pub rows: Vec<Row>,
    pub goals: Vec<Goal>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub ours: f64,
    pub other: f64,
    pub ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Summary {
    GeometricMean,
    Median,
    Worst,
}

#[derive(Serialize)]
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

impl Row {
    pub fn new(name: &str, ours: f64, other: f64) -> Row {
        Row { name: name.into(), ours, other, ratio: ours / other }
    }
}

impl Comparison {
    /// There is at least one row.
    pub fn new(title: String, unit: &'static str, rows: Vec<Row>, goals: &[(Summary, Option<f64>)]) -> Comparison {
        let ratios = || rows.iter().map(|row| row.ratio);
        let goal = |&(summary, at_most): &(Summary, Option<f64>)| {
            let ratio = match summary {
                Summary::GeometricMean => (ratios().map(f64::ln).sum::<f64>() / rows.len() as f64).exp(),
                Summary::Median => median(ratios().collect()),
                Summary::Worst => ratios().fold(0.0, f64::max),
            };
            Goal { summary, ratio, at_most, is_met: at_most.is_none_or(|limit| ratio <= limit) }
        };
        Comparison { title, unit, goals: goals.iter().map(goal).collect(), rows }
    }
}

impl Report {
    pub fn new() -> Report {
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let processor = info.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
        Report {
            format: "vulclan-benchmark",
            version: 1,
            processor: processor.unwrap_or("unknown").into(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            comparisons: Vec::new(),
            not_measured: Vec::new(),
        }
    }

    pub fn add(&mut self, comparison: Comparison) {
        println!("{comparison}");
        self.comparisons.push(comparison);
    }

    pub fn leave_out(&mut self, reason: String) {
        println!("Not measured: {reason}\n");
        self.not_measured.push(reason);
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n{:>38} {:>11} {:>7}", self.title, self.unit, self.unit, "ratio")?;
        for Row { name, ours, other, ratio } in &self.rows {
            writeln!(f, "  {name:<24} {ours:>11.3} {other:>11.3} {ratio:>7.3}")?;
        }
        for Goal { summary, ratio, at_most, is_met } in &self.goals {
            let name = ["geometric mean", "median", "worst"][*summary as usize];
            let verdict = at_most.map(|limit| format!("  {} {limit}", if *is_met { "within" } else { "MISSES" }));
            writeln!(f, "  {name:<48} {ratio:>7.3}{}", verdict.unwrap_or_default())?;
        }
        Ok(())
    }
}
