//! A report as one web page, with no scripts and nothing to fetch.

use super::escaped;
use super::report::{Accuracy, Entry, Report, Requirement, Verdict, tally};

const WIDTHS: [&str; 8] = ["bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64"];
const ROWS_IN_A_TABLE: usize = 25;

pub fn render(report: &Report) -> String {
    let title = escaped(&format!("vulclan {}: {}", report.command, report.device));
    let notes = [
        (!report.quirks, " The workarounds for the driver's faults were off."),
        (report.interrupted, " The run was interrupted."),
    ];
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n<p>{}. <b>{}.</b>{}</p>\n",
        include_str!("page.css"),
        escaped(&report.driver),
        tally(report.results.iter()),
        notes.iter().filter(|note| note.0).map(|note| note.1).collect::<String>(),
    );
    for requirement in Requirement::ALL.map(Some).into_iter().chain([None]) {
        let entries: Vec<&Entry> = report.results.iter().filter(|entry| entry.requirement == requirement).collect();
        if !entries.is_empty() {
            page += &section(requirement.map_or("Results", Requirement::title), &entries);
        }
    }
    page + "</html>\n"
}

fn section(title: &str, entries: &[&Entry]) -> String {
    let with = |wanted: fn(Verdict) -> bool| {
        entries.iter().filter(|entry| wanted(entry.outcome.verdict)).map(|entry| listed(entry)).collect::<String>()
    };
    let plots: String =
        entries.iter().filter_map(|entry| Some(plot(&entry.name, entry.outcome.accuracy.as_ref()?))).collect();
    let mut html = format!("<h2>{title}</h2>\n<p>{}.</p>\n", tally(entries.iter().copied()));
    for (opening, content, closing) in [
        ("<h3>Failed</h3>", with(Verdict::is_bad), ""),
        ("<h3>Skipped</h3>", with(|verdict| verdict == Verdict::Skip), ""),
        ("<h3>Ops by the width of their sources</h3><div class=\"wrap\">", grid(entries), "</div>"),
        ("<h3>The worst error in ULP, by the first argument's exponent</h3><div class=\"wrap\">", plots, "</div>"),
        ("<details><summary><b>All that passed</b></summary>", with(|verdict| verdict == Verdict::Pass), "</details>"),
    ] {
        if !content.is_empty() {
            html += &format!("{opening}\n{content}{closing}\n");
        }
    }
    html
}

fn listed(Entry { name, outcome, culprit, .. }: &Entry) -> String {
    let culprit = culprit.iter().map(|culprit| format!(" (culprit: {})", escaped(culprit))).collect::<String>();
    let line = format!("<span class=\"verdict {0}\">{0}</span> {1}{culprit}", outcome.verdict.name(), escaped(name));
    match outcome.details.is_empty() {
        true => format!("<div>{line}</div>\n"),
        false => {
            format!("<details><summary>{line}</summary><pre>{}</pre></details>\n", escaped(&outcome.details.join("\n")))
        }
    }
}

fn grid(entries: &[&Entry]) -> String {
    let mut ops: Vec<&str> = entries.iter().filter_map(|entry| Some(&*entry.cell.as_ref()?[0])).collect();
    ops.sort_unstable();
    ops.dedup();
    let at = |op: &str, width: &str| {
        entries.iter().find(|entry| entry.cell.as_ref().is_some_and(|cell| cell == &[op, width]))
    };
    let table = |ops: &[&str]| {
        let widths: Vec<_> = WIDTHS.into_iter().filter(|width| ops.iter().any(|op| at(op, width).is_some())).collect();
        let cell = |op: &str, width: &str| match at(op, width).map(|entry| entry.outcome.verdict.name()) {
            Some(verdict) => format!("<td class=\"{verdict}\">{verdict}</td>"),
            None => "<td></td>".into(),
        };
        let row = |op: &&str| {
            format!(
                "<tr><th>{}</th>{}</tr>\n",
                escaped(op),
                widths.iter().map(|width| cell(op, width)).collect::<String>()
            )
        };
        let head: String = widths.iter().map(|width| format!("<th>{width}</th>")).collect();
        format!(
            "<table><thead><tr><th></th>{head}</tr></thead><tbody>\n{}</tbody></table>\n",
            ops.iter().map(row).collect::<String>()
        )
    };
    ops.chunks(ROWS_IN_A_TABLE).map(table).collect()
}

fn plot(name: &str, Accuracy { bound, worst, by_exponent }: &Accuracy) -> String {
    const WIDTH: f64 = 200.0;
    const HEIGHT: f64 = 60.0;
    let first = by_exponent.first().map_or(0, |point| point.0);
    let last = by_exponent.last().map_or(0, |point| point.0);
    let step = WIDTH / f64::from(last - first + 1);
    let top = worst.max(bound.unwrap_or(0.0)).max(1.0);
    let bar = |&(exponent, error): &(i32, f64)| {
        let x = f64::from(exponent - first) * step;
        let height = error / top * HEIGHT;
        format!("<rect x=\"{x:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{height:.1}\"/>", HEIGHT - height, step * 0.85)
    };
    let line =
        bound.map(|bound| format!("<path class=\"bound\" d=\"M0 {:.1}H{WIDTH}\"/>", HEIGHT - bound / top * HEIGHT));
    format!(
        "<figure><svg width=\"{WIDTH}\" height=\"76\" viewBox=\"0 -2 {WIDTH} 76\" role=\"img\">{}{}<path d=\"M0 {HEIGHT}H{WIDTH}\"/>\
         <text y=\"72\">{first}</text><text x=\"{WIDTH}\" y=\"72\" text-anchor=\"end\">{last}</text></svg>\
         <figcaption>{}: {worst:.2}{}</figcaption></figure>\n",
        by_exponent.iter().map(bar).collect::<String>(),
        line.unwrap_or_default(),
        escaped(name.splitn(3, '/').last().unwrap_or(name)),
        bound.map(|bound| format!(" of {bound}")).unwrap_or_default(),
    )
}
