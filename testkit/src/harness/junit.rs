//! A report as JUnit XML. A wrong result is a failure, and a crash or a hang an error.

use super::escaped;
use super::report::{Entry, Report, Requirement, Verdict};

pub fn render(report: &Report) -> String {
    let mut xml =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"vulclan {}\">\n", report.command);
    for requirement in Requirement::ALL.map(Some).into_iter().chain([None]) {
        let entries: Vec<&Entry> = report.results.iter().filter(|entry| entry.requirement == requirement).collect();
        if !entries.is_empty() {
            xml += &suite(requirement.map_or(&report.command, |requirement| requirement.name()), &entries);
        }
    }
    xml + "</testsuites>\n"
}

fn element(verdict: Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Pass => None,
        Verdict::Skip => Some("skipped"),
        Verdict::Fail | Verdict::Faulty => Some("failure"),
        Verdict::Crash | Verdict::Hang => Some("error"),
    }
}

fn suite(name: &str, entries: &[&Entry]) -> String {
    let count_of = |kind: &str| entries.iter().filter(|entry| element(entry.outcome.verdict) == Some(kind)).count();
    let skipped = count_of("skipped");
    let failures = count_of("failure");
    let errors = count_of("error");
    let tests = entries.len();
    let time = entries.iter().map(|entry| entry.seconds).sum::<f64>();
    let mut xml = format!(
        "  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\" time=\"{time:.3}\">\n"
    );
    for Entry { name: case, outcome, seconds, .. } in entries {
        let details = outcome.details.join("\n");
        let message = escaped(details.lines().next().unwrap_or_default());
        let content = element(outcome.verdict)
            .map(|kind| format!("<{kind} message=\"{message}\">{}</{kind}>", escaped(&details)));
        let case = escaped(case);
        let content = content.unwrap_or_default();
        xml +=
            &format!("    <testcase classname=\"{name}\" name=\"{case}\" time=\"{seconds:.3}\">{content}</testcase>\n");
    }
    xml + "  </testsuite>\n"
}
