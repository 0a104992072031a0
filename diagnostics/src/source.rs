//! A source as lines that can be shown.

use vulclan_runtime::SourceText;

/// What stands for the file of a main source that was given as text.
pub const UNNAMED: &str = "<source>";

pub struct Source {
    /// Absent for a main source that was given as text.
    pub name: Option<String>,
    /// There are none if the text is not to be had.
    lines: Vec<Vec<u8>>,
}

impl Source {
    pub fn new(SourceText { name, bytes }: SourceText) -> Source {
        let bytes = bytes.unwrap_or_default();
        let with_ending = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let mut lines: Vec<Vec<u8>> =
            with_ending.flat_map(|line| line.split(|&byte| byte == b'\r')).map(Vec::from).collect();
        lines.pop_if(|last| last.is_empty());
        // The numbers that follow such a directive are not those of the text.
        let renumbers = |line: &Vec<u8>| {
            let directive = line.trim_ascii_start().strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
            directive.starts_with(b"line ") || directive.first().is_some_and(u8::is_ascii_digit)
        };
        lines.truncate(lines.iter().position(renumbers).unwrap_or(usize::MAX));
        Source { name, lines }
    }

    pub fn shown_name(&self) -> &str {
        self.name.as_deref().unwrap_or(UNNAMED)
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    /// Lines count from 1.
    pub fn line(&self, number: u32) -> Option<String> {
        self.start_of_line(number, u32::MAX)
    }

    /// What comes before a column, which counts bytes from 1.
    pub fn start_of_line(&self, number: u32, column: u32) -> Option<String> {
        let line = self.lines.get(number.checked_sub(1)? as usize)?;
        let start = &line[..line.len().min(column.saturating_sub(1) as usize)];
        Some(String::from_utf8_lossy(start).trim_start_matches('\u{feff}').to_owned())
    }
}
