//! Shows a fault's places in their source, as a compiler shows an error.

use std::collections::BTreeMap;
use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label, LabelStyle};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{Config, emit_into_string};
use vulclan_interp::{Fault, FaultKind, SourceLine, WorkItem};
use vulclan_runtime::Program;

use super::Place;
use crate::source::Source;
use crate::text::printable;

/// A longer line has been generated, and would only fill the screen.
const MAX_LINE_BYTES: usize = 400;
/// Of a longer chain of calls, the innermost and the outermost are drawn, and the rest listed.
const DRAWN_CALLS: usize = 2;

/// The sources of one kernel, as far as they have been needed.
pub struct Sources<'a> {
    program: &'a Program,
    kernel: &'a str,
    loaded: BTreeMap<Option<String>, Source>,
}

impl<'a> Sources<'a> {
    pub fn new(program: &'a Program, kernel: &'a str) -> Sources<'a> {
        Sources { program, kernel, loaded: BTreeMap::new() }
    }

    fn of(&mut self, line: &SourceLine) -> &Source {
        let file = line.file.as_deref();
        self.loaded
            .entry(file.map(String::from))
            .or_insert_with(|| Source::new(self.program.source_text(self.kernel, file)))
    }

    pub fn place(&mut self, line: &SourceLine) -> Place {
        let source = self.of(line);
        let before = source.start_of_line(line.number, line.column);
        Place {
            file: source.name.clone(),
            line: line.number,
            column: (line.column > 0).then(|| before.map_or(line.column, |before| before.chars().count() as u32 + 1)),
            text: source.line(line.number).filter(|text| text.len() <= MAX_LINE_BYTES),
        }
    }

    /// The lines that go below the fault's message.
    pub fn draw(&mut self, fault: &Fault, closing_note: String) -> String {
        let mut drawing = Drawing { files: SimpleFiles::new(), ids: BTreeMap::new(), diagnostic: Diagnostic::error() };
        self.add(&mut drawing, &fault.item, LabelStyle::Primary, "");
        let role = if fault.kind == FaultKind::AsyncCopy { " starts the copy" } else { "" };
        fault.other.iter().for_each(|other| self.add(&mut drawing, other, LabelStyle::Secondary, role));
        drawing.diagnostic.notes.push(closing_note);
        let drawn = emit_into_string(&Config::default(), &drawing.files, &drawing.diagnostic).unwrap_or_default();
        // The caller has a heading of its own.
        drawn.split_once('\n').unwrap_or_default().1.trim_end().to_owned()
    }

    fn add(&mut self, drawing: &mut Drawing, item: &WorkItem, style: LabelStyle, role: &str) {
        let who = WorkItem { global_id: item.global_id, trace: Default::default() };
        let lines = &item.trace.0;
        for (depth, line) in lines.iter().enumerate() {
            let place = self.place(line);
            let (style, message) = match depth {
                0 => (style, format!("{who}{role}")),
                _ => (LabelStyle::Secondary, format!("{who} came by this call")),
            };
            let is_drawn =
                depth <= DRAWN_CALLS || depth + 1 == lines.len() || item.trace.outside_headers() == Some(line);
            if is_drawn && place.text.is_some() {
                let (file, range) = drawing.range_of(self.of(line), line);
                drawing.diagnostic.labels.push(Label::new(style, file, range).with_message(message));
            } else {
                drawing.diagnostic.notes.push(printable(&format!("{place}: {message}")));
            }
        }
    }
}

struct Drawing {
    files: SimpleFiles<String, String>,
    /// Each file's number, and where its lines start.
    ids: BTreeMap<String, (usize, Vec<usize>)>,
    diagnostic: Diagnostic<usize>,
}

impl Drawing {
    /// The name or the sign at the line's column, or else all of the line.
    fn range_of(&mut self, source: &Source, line: &SourceLine) -> (usize, Range<usize>) {
        let shown =
            |number| printable(&source.line(number).filter(|text| text.len() <= MAX_LINE_BYTES).unwrap_or_default());
        let (file, starts) = self.ids.entry(source.shown_name().to_owned()).or_insert_with(|| {
            let mut text = String::new();
            let mut starts = Vec::new();
            for number in 1..=source.line_count() {
                starts.push(text.len());
                text.extend([&*shown(number), "\n"]);
            }
            (self.files.add(printable(source.shown_name()), text), starts)
        });
        let text = shown(line.number);
        let before = printable(&source.start_of_line(line.number, line.column).unwrap_or_default());
        let within = match text.strip_prefix(&before).filter(|rest| line.column > 0 && !rest.is_empty()) {
            Some(rest) => {
                let name =
                    rest.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(rest.len());
                before.len()..before.len() + name.max(rest.ceil_char_boundary(1))
            }
            None => text.len() - text.trim_start().len()..text.len(),
        };
        let start = starts[line.number as usize - 1];
        (*file, start + within.start..start + within.end)
    }
}
