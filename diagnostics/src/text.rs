//! Keeps names and sources as text, wherever they are shown, and puts amounts into words.

use std::fmt::Write;
use std::time::Duration;

/// For a terminal, which would obey control characters. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character.is_control() && !matches!(character, '\n' | '\t') || reorders_text {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// For XML or HTML, which cannot hold most control characters.
pub fn escaped(text: &str) -> String {
    let is_barred = |c: char| c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_barred, "\u{fffd}")).into_owned()
}

/// A name on one line. Two that differ only in bytes that are not UTF-8 still differ.
pub fn name_of_bytes(bytes: &[u8]) -> String {
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        name += &chunk.valid().replace('\n', "\\n");
        chunk.invalid().iter().for_each(|byte| _ = write!(name, "\\x{byte:02x}"));
    }
    name
}

/// The name of a kernel as its source has it.
pub fn kernel_name(symbol: &str) -> String {
    vulclan_ir::link::demangle(symbol).trim_matches('`').to_owned()
}

/// Such as `1 launch` and `2 launches`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with(['h', 's']) => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// To three digits.
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    let (amount, unit) = match seconds {
        0.9995.. => (seconds, "s"),
        0.0009995.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    let decimals = usize::from(amount < 99.95) + usize::from(amount < 9.995);
    format!("{amount:.decimals$} {unit}")
}

/// Columns that are aligned to the right, and then one of text.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, cell): (usize, &String)| {
            format!("  {cell:>0$}", if column + 1 == widths.len() { 0 } else { widths[column] })
        };
        row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
