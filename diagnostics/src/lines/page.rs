//! A kernel's annotated source as one web page, with no scripts and nothing to fetch.

use std::collections::{BTreeMap, BTreeSet};

use vulclan_interp::Counts;
use vulclan_runtime::Inspection;

use super::{File, HEADINGS, NO_LINE, NO_REMARK, Profile, Remark, cost, excess};
use crate::text::escaped;

/// A longer file is shown only around the lines that ran.
const MAX_WHOLE_LINES: u32 = 400;
const CONTEXT_LINES: u32 = 5;
const LEGEND: [(&str, &str); 5] = [
    (
        "operations",
        "Those of all work-items, as the source is written. The bar is the line's part of the kernel's cost.",
    ),
    ("lanes used", "How many of a sub-group's lanes were active while it ran the line."),
    ("divergent", "How often the work-items of a sub-group took different ways, of all the times that one branched."),
    ("sectors", "The sectors of global memory that sub-groups touched, for those that their bytes would fill."),
    (
        "bank passes",
        "The passes that sub-groups took through local memory, for those needed with no two words in one bank.",
    ),
];

/// `inspection` has what a device's compiler made of the kernel.
pub fn page(profile: &Profile, inspection: Option<&Inspection>) -> String {
    let title = escaped(&profile.kernel);
    let remarks = profile.remarks();
    let link = |remark: &Remark| {
        let place = escaped(&profile.place_of(remark));
        format!("<li><a href=\"#{}\">{place}</a> {}</li>\n", anchor(remark.file, remark.line), escaped(&remark.text))
    };
    let advice = match remarks.is_empty() {
        true => format!("<p>{NO_REMARK}</p>"),
        false => format!("<ol>\n{}</ol>", remarks.iter().map(link).collect::<String>()),
    };
    let listings: String = (0..profile.files.len()).map(|file| listing(profile, file, &remarks)).collect();
    let legend: String = LEGEND.iter().map(|(term, meaning)| format!("<dt>{term}</dt><dd>{meaning}</dd>\n")).collect();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>vulclan: {title}</title>\n<style>\n{}</style>\n<h1>Kernel <code>{title}</code></h1>\n\
         <p>Counted by vulclan's interpreter, for {}.</p>\n<h2>What to look at first</h2>\n{advice}\n{listings}{}\
         <h2>The columns</h2>\n<dl>\n{legend}</dl>\n</html>\n",
        include_str!("page.css"),
        profile.model(),
        inspection.map(compiled).unwrap_or_default(),
    )
}

fn anchor(file: usize, line: u32) -> String {
    format!("line-{file}-{line}")
}

fn shown_lines(File { source, lines }: &File) -> BTreeSet<u32> {
    let context = if source.line_count() <= MAX_WHOLE_LINES { MAX_WHOLE_LINES } else { CONTEXT_LINES };
    let around =
        |number: u32| number.saturating_sub(context).max(1)..=number.saturating_add(context).min(source.line_count());
    lines.iter().flat_map(|&(number, _)| around(number).chain([number])).collect()
}

fn cells(profile: &Profile, counts: &Counts, most: u64) -> String {
    let is_wasteful =
        [false, false, counts.divergent_branches > 0, excess(counts.global) > 0, excess(counts.local) > 0];
    let cell = |(column, text): (usize, &String)| match column {
        0 => format!("<td class=\"bar\" style=\"--part: {}%\">{text}</td>", cost(counts) * 100 / most),
        _ if is_wasteful[column] => format!("<td class=\"waste\">{text}</td>"),
        _ => format!("<td>{text}</td>"),
    };
    profile.cells(counts).iter().enumerate().map(cell).collect()
}

fn listing(profile: &Profile, index: usize, remarks: &[Remark]) -> String {
    let file = &profile.files[index];
    let counted: BTreeMap<u32, Counts> = file.lines.iter().copied().collect();
    let most = cost(&profile.total()).max(1);
    let mut rows = String::new();
    let mut next = 1;
    for number in shown_lines(file) {
        if number > std::mem::replace(&mut next, number.saturating_add(1)) {
            rows += "<tr><th>⋮</th></tr>\n";
        }
        let text = if number == 0 { NO_LINE.to_owned() } else { file.source.line(number).unwrap_or_default() };
        let own = remarks.iter().filter(|remark| (remark.file, remark.line) == (index, number));
        let notes: String = own.map(|remark| format!("<p>{}</p>", escaped(&remark.text))).collect();
        rows += &format!(
            "<tr id=\"{}\"{}><th>{number}</th>{}<td class=\"source\"><code>{}</code>{notes}</td></tr>\n",
            anchor(index, number),
            if notes.is_empty() { "" } else { " class=\"remarked\"" },
            counted.get(&number).map_or("<td colspan=\"5\"></td>".to_owned(), |counts| cells(profile, counts, most)),
            escaped(&text),
        );
    }
    let headings: String = HEADINGS.iter().map(|heading| format!("<th>{heading}</th>")).collect();
    format!(
        "<h2>{}</h2>\n<div class=\"scroll\"><table>\n<thead><tr>{headings}<th></th></tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n",
        escaped(file.source.shown_name())
    )
}

fn compiled(inspection: &Inspection) -> String {
    let mut facts = vec![
        ("Local memory".to_owned(), format!("{} bytes", inspection.local_memory_bytes)),
        ("Scratch".to_owned(), format!("{} bytes for each work-item", inspection.scratch_bytes)),
    ];
    facts.extend(
        inspection
            .emulated
            .iter()
            .map(|emulation| (format!("Emulated: {}", emulation.what), emulation.why.to_string())),
    );
    let statistics = inspection.executables.first().map_or(&[][..], |executable| &executable.statistics);
    facts.extend(statistics.iter().map(|statistic| (statistic.name.clone(), statistic.value.to_string())));
    let facts: String =
        facts.iter().map(|(name, value)| format!("<dt>{}</dt><dd>{}</dd>\n", escaped(name), escaped(value))).collect();
    let lack = if statistics.is_empty() {
        "<p>This driver tells nothing of registers or spills. <code>--gpu navi21</code> shows those of an AMD chip.</p>\n"
    } else {
        ""
    };
    format!("<h2>Compiled for {}</h2>\n<dl>\n{facts}</dl>\n{lack}", escaped(&inspection.device))
}
