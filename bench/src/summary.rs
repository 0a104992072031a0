//! Sums up a run of the GPU kit for people, from the reports and exit codes that `scripts/gpu-kit-run` has left.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use vulclan_testkit::harness::report::{Entry, Report as TestReport, Verdict};
use vulclan_testkit::piglit;

use crate::report::Report as BenchReport;

const BENCHMARKS: [&str; 2] = ["kernels", "host"];
/// The exit codes of `timeout`, when it has asked a command to stop and when it has killed it.
const OUT_OF_TIME: [i32; 2] = [124, 137];
/// The exit code of a run that finished with failures, which may all be known ones.
const FOUND_FAILURES: i32 = 1;
/// The JSON reports and the logs have the rest.
const SHOWN_ENTRIES: usize = 30;
const SHOWN_LINES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Passed,
    /// A benchmark whose results were all right. It may have missed goals.
    Measured,
    Failed,
    OutOfTime,
    /// It stopped by itself, without a whole report or with nothing done.
    Incomplete,
}

/// A line of `parts.tsv`.
struct Part {
    name: String,
    exit_code: i32,
    seconds: u32,
    allowed_seconds: u32,
}

/// What a part's report says.
struct Findings {
    /// What the part comes to, if it also ended as it should.
    status: Status,
    has_failures: bool,
    counts: String,
    details: String,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Status::Passed => "passed",
            Status::Measured => "measured",
            Status::Failed => "FAILED",
            Status::OutOfTime => "OUT OF TIME",
            Status::Incomplete => "INCOMPLETE",
        }
    }

    fn is_good(self) -> bool {
        matches!(self, Status::Passed | Status::Measured)
    }
}

impl Part {
    fn parse(line: &str) -> Result<Part> {
        let [name, exit_code, seconds, allowed_seconds] = line.split('\t').collect::<Vec<_>>()[..] else {
            bail!("`{line}` is not a part");
        };
        Ok(Part {
            name: name.into(),
            exit_code: exit_code.parse()?,
            seconds: seconds.parse()?,
            allowed_seconds: allowed_seconds.parse()?,
        })
    }

    fn status(&self, findings: &Findings) -> Status {
        let has_ended_well = self.exit_code == 0 || self.exit_code == FOUND_FAILURES && findings.has_failures;
        if OUT_OF_TIME.contains(&self.exit_code) && self.seconds >= self.allowed_seconds {
            Status::OutOfTime
        } else if has_ended_well {
            findings.status
        } else {
            Status::Incomplete
        }
    }

    fn findings(&self, folder: &Path) -> Findings {
        let read = || -> Result<Findings> {
            let json = std::fs::read_to_string(folder.join(&self.name).with_extension("json"))?;
            if BENCHMARKS.contains(&self.name.as_str()) {
                of_benchmark(&serde_json::from_str(&json)?)
            } else {
                of_tests(&serde_json::from_str(&json)?, self.name == "piglit")
            }
        };
        read().unwrap_or_else(|error| Findings {
            status: Status::Incomplete,
            has_failures: false,
            counts: "no report".into(),
            details: format!("Its report cannot be read: {error}\n"),
        })
    }
}

fn list(text: &mut String, heading: &str, entries: &[&Entry]) -> Result<()> {
    if !entries.is_empty() {
        writeln!(text, "{heading}")?;
    }
    for entry in entries.iter().take(SHOWN_ENTRIES) {
        entry.to_string().lines().take(SHOWN_LINES).try_for_each(|line| writeln!(text, "  {line}"))?;
    }
    if entries.len() > SHOWN_ENTRIES {
        writeln!(text, "  and {} more", entries.len() - SHOWN_ENTRIES)?;
    }
    Ok(())
}

fn of_tests(report: &TestReport, is_piglit: bool) -> Result<Findings> {
    let with =
        |is_wanted: fn(Verdict) -> bool| report.results.iter().filter(move |entry| is_wanted(entry.outcome.verdict));
    let is_known = |entry: &&Entry| is_piglit && piglit::is_right(entry.name.as_ref(), &entry.to_string(), false);
    let passed = with(|verdict| verdict == Verdict::Pass).count();
    let skipped: Vec<_> = with(|verdict| verdict == Verdict::Skip).collect();
    let (known, failed): (Vec<_>, Vec<_>) = with(Verdict::is_bad).partition(is_known);

    let mut counts = format!("{passed} passed, {} failed, {} skipped", failed.len(), skipped.len());
    let mut details = format!("On {}, {}\n", report.device, report.driver);
    list(&mut details, "Failed:", &failed)?;
    list(&mut details, "Skipped:", &skipped)?;
    if !known.is_empty() {
        write!(counts, ", {} failed as known", known.len())?;
        writeln!(details, "Failed just as they are known to:")?;
        known.iter().try_for_each(|entry| writeln!(details, "  {}", entry.name))?;
    }
    let status = if !failed.is_empty() {
        Status::Failed
    } else if report.interrupted || passed == 0 {
        Status::Incomplete
    } else {
        Status::Passed
    };
    Ok(Findings { status, has_failures: failed.len() + known.len() > 0, counts, details })
}

fn of_benchmark(report: &BenchReport) -> Result<Findings> {
    let mut details = String::new();
    report.peers.iter().try_for_each(|peer| writeln!(details, "{peer}"))?;
    report.failures.iter().try_for_each(|reason| writeln!(details, "FAILED: {reason}"))?;
    report.not_measured.iter().try_for_each(|reason| writeln!(details, "Not measured: {reason}"))?;
    report.comparisons.iter().try_for_each(|comparison| write!(details, "\n{comparison}"))?;

    let goals =
        report.comparisons.iter().flat_map(|comparison| &comparison.goals).filter(|goal| goal.at_most.is_some());
    let counts = format!(
        "{} comparison(s), {} goal(s) met, {} missed, {} thing(s) not measured",
        report.comparisons.len(),
        goals.clone().filter(|goal| goal.is_met).count(),
        goals.filter(|goal| !goal.is_met).count(),
        report.not_measured.len()
    );
    let has_failures = !report.failures.is_empty();
    let status = if has_failures {
        Status::Failed
    } else if report.comparisons.is_empty() {
        Status::Incomplete
    } else {
        Status::Measured
    };
    Ok(Findings { status, has_failures, counts, details })
}

/// Gives the text, and whether every part finished with right results.
pub fn summarise(folder: &Path) -> Result<(String, bool)> {
    let log = |name: &str| {
        std::fs::read(folder.join("logs").join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let parts = log("parts.tsv").context("no part has run")?.lines().map(Part::parse).collect::<Result<Vec<_>>>()?;
    let mut table = String::new();
    let mut sections = String::new();
    let mut is_good = !parts.is_empty();
    for part in &parts {
        let Part { name, exit_code, seconds, allowed_seconds } = part;
        let findings = part.findings(folder);
        let status = part.status(&findings);
        is_good &= status.is_good();
        writeln!(table, "{name:<8} {:<12}{seconds:>4} of {allowed_seconds:>3} s  {}", status.name(), findings.counts)?;
        write!(sections, "\n== {name} ==\n{}", findings.details)?;
        if matches!(status, Status::OutOfTime | Status::Incomplete) {
            writeln!(sections, "It did not finish its work. The exit code is {exit_code}, and its log ends:")?;
            let log = log(&format!("{name}.log")).unwrap_or_default();
            let lines: Vec<_> = log.lines().filter(|line| !line.is_empty() && !line.starts_with("pass ")).collect();
            lines[lines.len().saturating_sub(SHOWN_ENTRIES)..]
                .iter()
                .try_for_each(|line| writeln!(sections, "  {line}"))?;
        }
    }
    let machine = log("machine.log").unwrap_or_default();
    Ok((format!("{table}\n== machine ==\n{machine}{sections}"), is_good))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::report::{Comparison, Row, Summary};

    const FDIV: &str = "piglit/program/execute/fdiv-modifiers-f32.cl";

    fn entry(name: &str, verdict: &str, details: &[&str]) -> Value {
        json!({"name": name, "verdict": verdict, "details": details, "seconds": 0})
    }

    fn wrong_value(name: &str, value: &str) -> Value {
        entry(name, "fail", &[&format!("test `t`: 1 value(s) are wrong\n  argument 0, {value}")])
    }

    fn tests(interrupted: bool, results: &[Value]) -> Option<Value> {
        Some(json!({
            "format": "vulclan-report", "version": 1, "command": "test", "device": "GPU", "driver": "1.0",
            "quirks": true, "interrupted": interrupted, "results": results,
        }))
    }

    /// The part's row of the table after its name, with single spaces, and whether the run is good.
    fn outcome(part: &str, exit_code: i32, report: Option<Value>) -> (String, bool) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("logs")).unwrap();
        std::fs::write(folder.path().join("logs/parts.tsv"), format!("{part}\t{exit_code}\t9\t9\n")).unwrap();
        if let Some(report) = report {
            std::fs::write(folder.path().join(part).with_extension("json"), report.to_string()).unwrap();
        }
        let (text, is_good) = summarise(folder.path()).unwrap();
        let words: Vec<_> = text.lines().next().unwrap().split_whitespace().skip(1).collect();
        (words.join(" ").replace(" 9 of 9 s", ":"), is_good)
    }

    #[test]
    fn only_piglits_known_failures_pass_and_only_as_they_are_known() {
        let with = |failure| tests(false, &[entry("a.cl", "pass", &[]), failure]);
        let known = || with(wrong_value(FDIV, "out[10] is inf, not NaN"));
        let failed = ("FAILED: 1 passed, 1 failed, 0 skipped".to_owned(), false);
        assert_eq!(
            outcome("piglit", 1, known()),
            ("passed: 1 passed, 0 failed, 0 skipped, 1 failed as known".into(), true)
        );
        assert_eq!(outcome("cases", 1, known()), failed);
        assert_eq!(outcome("piglit", 1, with(wrong_value(FDIV, "out[3] is 1.0, not 2.0"))), failed);
        assert_eq!(outcome("piglit", 1, with(wrong_value("b.cl", "out[10] is inf, not NaN"))), failed);
        assert_eq!(outcome("piglit", 1, with(entry(FDIV, "crash", &["the driver crashed"]))), failed);
    }

    #[test]
    fn a_part_that_does_not_finish_is_no_pass() {
        let passes = |interrupted| tests(interrupted, &[entry("a.cl", "pass", &[])]);
        assert!(outcome("conform", 0, passes(false)).1);
        assert_eq!(outcome("conform", 124, passes(true)), ("OUT OF TIME: 1 passed, 0 failed, 0 skipped".into(), false));
        assert_eq!(outcome("conform", 137, None), ("OUT OF TIME: no report".into(), false));
        for (exit_code, report) in [
            (0, None),
            (0, passes(true)),
            (0, tests(false, &[entry("a.cl", "skip", &[])])),
            (1, passes(false)),
            (139, passes(false)),
        ] {
            let (row, is_good) = outcome("conform", exit_code, report);
            assert!(row.starts_with("INCOMPLETE") && !is_good, "{row}");
        }
    }

    #[test]
    fn a_benchmark_counts_its_goals_and_fails_only_on_results() {
        let mut report = BenchReport::new();
        assert!(!outcome("host", 0, Some(json!(report))).1);
        let goals = [(Summary::Median, None), (Summary::Median, Some(2.0)), (Summary::Worst, Some(1.5))];
        report.add(Comparison::new("Title".into(), "ms", vec![Row::new("row", 2.0, 1.0)], &goals));
        let row = "measured: 1 comparison(s), 1 goal(s) met, 1 missed, 0 thing(s) not measured";
        assert_eq!(outcome("host", 0, Some(json!(report))), (row.into(), true));
        report.fail("word 3 of the result is wrong".into());
        assert!(outcome("host", 1, Some(json!(report))).0.starts_with("FAILED"));
    }
}
