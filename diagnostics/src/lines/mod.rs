//! What each line of a kernel costs, by the interpreter's counts, and which lines waste the most.

mod page;

use std::fmt;

use vulclan_interp::{BANKS, Counts, LineCounts, SECTOR_BYTES, Traffic};
use vulclan_runtime::Program;

pub use self::page::page;
use crate::source::Source;
use crate::text::{self, counted};

/// A key of the interpreter's line counts.
type FileAndLine = (Option<std::sync::Arc<str>>, u32);

/// What a sector of global memory and a pass through local memory weigh, beside one operation of a sub-group. These only
/// rank the remarks.
const SECTOR_WEIGHT: u64 = 8;
const PASS_WEIGHT: u64 = 2;
/// A remark on less than one part in this many of the kernel's cost would only distract.
const LEAST_PART: u64 = 20;
const MAX_REMARKS: usize = 5;
const MAX_SHOWN_CHARACTERS: usize = 100;
const HEADINGS: [&str; 6] = ["line", "operations", "lanes used", "divergent", "sectors", "bank passes"];

pub struct Profile {
    kernel: String,
    subgroup_size: u32,
    files: Vec<File>,
}

struct File {
    source: Source,
    /// By number. Line 0 has what has no line.
    lines: Vec<(u32, Counts)>,
}

struct Remark {
    file: usize,
    line: u32,
    /// In operations of a sub-group.
    waste: u64,
    text: String,
}

fn cost(counts: &Counts) -> u64 {
    counts.issued + counts.global.taken * SECTOR_WEIGHT + counts.local.taken * PASS_WEIGHT
}

fn excess(traffic: Traffic) -> u64 {
    traffic.taken - traffic.needed
}

fn per_request(count: u64, traffic: Traffic) -> String {
    format!("{:.1}", count as f64 / traffic.requests as f64).trim_end_matches(".0").to_owned()
}

impl Profile {
    pub fn new(program: &Program, kernel: &str, subgroup_size: u32, counts: LineCounts) -> Profile {
        let counts: Vec<_> = counts.into_iter().collect();
        let file = |lines: &[(FileAndLine, Counts)]| File {
            source: Source::new(program.source_text(kernel, lines[0].0.0.as_deref())),
            lines: lines.iter().map(|&((_, number), counts)| (number, counts)).collect(),
        };
        let files = counts.chunk_by(|a, b| a.0.0 == b.0.0).map(file).collect();
        Profile { kernel: text::kernel_name(kernel), subgroup_size, files }
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.files.iter().flat_map(|file| &file.lines).for_each(|(_, counts)| total.add(counts));
        total
    }

    /// All but the line's number.
    fn cells(&self, counts: &Counts) -> [String; 5] {
        let ratio = |part: u64, whole: u64, word: &str| {
            if whole == 0 { String::new() } else { format!("{part} {word} {whole}") }
        };
        let lanes = counts.issued * u64::from(self.subgroup_size);
        [
            counts.operations.to_string(),
            (counts.operations * 100).checked_div(lanes).map(|percent| format!("{percent}%")).unwrap_or_default(),
            ratio(counts.divergent_branches, counts.branches, "of"),
            ratio(counts.global.taken, counts.global.needed, "for"),
            ratio(counts.local.taken, counts.local.needed, "for"),
        ]
    }

    /// The worst first.
    fn remarks(&self) -> Vec<Remark> {
        let total = self.total();
        let width = u64::from(self.subgroup_size);
        // Idle lanes are charged to the branches that part them.
        let idle = total.issued - total.operations.div_ceil(width).min(total.issued);
        let mut remarks = Vec::new();
        for (file, &(line, counts)) in
            self.files.iter().enumerate().flat_map(|(index, file)| file.lines.iter().map(move |line| (index, line)))
        {
            let Counts { global, local, branches, divergent_branches, .. } = counts;
            let mut remark = |waste: u64, text: &dyn Fn() -> String| {
                if waste > 0 && waste * LEAST_PART >= cost(&total) {
                    remarks.push(Remark { file, line, waste, text: text() });
                }
            };
            remark(excess(global) * SECTOR_WEIGHT, &|| {
                let taken = per_request(global.taken, global);
                let needed = per_request(global.needed, global);
                format!("global accesses do not coalesce: a sub-group touches {taken} sectors where {needed} would do")
            });
            remark(excess(local) * PASS_WEIGHT, &|| {
                let taken = per_request(local.taken, local);
                let needed = per_request(local.needed, local);
                format!("local accesses conflict on banks: a sub-group takes {taken} passes where {needed} would do")
            });
            let share = u128::from(idle) * u128::from(divergent_branches) / u128::from(total.divergent_branches.max(1));
            remark(share as u64, &|| {
                format!("the branch parts its sub-group in {divergent_branches} of {}", counted(branches, "time"))
            });
        }
        remarks.sort_by_key(|remark| std::cmp::Reverse(remark.waste));
        remarks.truncate(MAX_REMARKS);
        remarks
    }

    fn place_of(&self, remark: &Remark) -> String {
        format!("{}:{}", self.files[remark.file].source.shown_name(), remark.line)
    }

    fn model(&self) -> String {
        format!("sub-groups of {}, sectors of {SECTOR_BYTES} bytes and {BANKS} banks", self.subgroup_size)
    }
}

const NO_REMARK: &str = "No line wastes much on divergence, on scattered accesses or on banks.";
const NO_LINE: &str = "(code with no line)";

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "The lines of `{}`, for {}", self.kernel, self.model())?;
        let row = |first: String, counts: &Counts, text: String| {
            [first].into_iter().chain(self.cells(counts)).chain([text]).collect()
        };
        let mut rows: Vec<Vec<String>> = Vec::new();
        for File { source, lines } in &self.files {
            rows.push(HEADINGS.iter().chain([&source.shown_name()]).map(|&heading| heading.to_owned()).collect());
            for (number, counts) in lines {
                let text = if *number == 0 { NO_LINE.to_owned() } else { source.line(*number).unwrap_or_default() };
                rows.push(row(number.to_string(), counts, text.trim().chars().take(MAX_SHOWN_CHARACTERS).collect()));
            }
        }
        rows.push(row("all".into(), &self.total(), String::new()));
        writeln!(f, "{}", text::table(&rows))?;
        let remarks = self.remarks();
        if remarks.is_empty() {
            write!(f, "\n{NO_REMARK}")?;
        }
        remarks.iter().try_for_each(|remark| write!(f, "\n{}: {}", self.place_of(remark), remark.text))
    }
}
