//! Shows on a terminal that checking goes on.
//!
//! The program writes to the same terminal. So a line that is redrawn stands only during one long check, and between
//! short ones there is a whole line now and then.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::Counts;
use crate::text::printable;

const BEFORE_FIRST_DRAWING: Duration = Duration::from_millis(500);
const BETWEEN_DRAWINGS: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(5);
/// A line that wraps could not be erased.
const MAX_NAME_CHARACTERS: usize = 30;
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    is_terminal: bool,
    /// For the check that is running.
    next_drawing: Option<Instant>,
    is_drawn: bool,
    next_line: Instant,
}

impl Progress {
    pub fn new() -> Progress {
        let is_terminal = std::io::stderr().is_terminal();
        Progress { is_terminal, next_drawing: None, is_drawn: false, next_line: Instant::now() + BETWEEN_LINES }
    }

    pub fn draw(&mut self, kernel: impl FnOnce() -> String, number: u64, done: f64) {
        let now = Instant::now();
        if self.is_terminal && now >= *self.next_drawing.get_or_insert(now + BEFORE_FIRST_DRAWING) {
            let name: String = printable(&kernel()).chars().take(MAX_NAME_CHARACTERS).collect();
            let launch = if number > 0 { format!("launch {number}, ") } else { String::new() };
            _ = write!(std::io::stderr(), "{ERASE_LINE}vulclan: checking {launch}`{name}`: {:.0}%", done * 100.0);
            self.next_drawing = Some(now + BETWEEN_DRAWINGS);
            self.is_drawn = true;
        }
    }

    pub fn end_launch(&mut self, so_far: impl FnOnce() -> Counts) {
        self.next_drawing = None;
        if std::mem::take(&mut self.is_drawn) {
            _ = write!(std::io::stderr(), "{ERASE_LINE}");
        } else if self.is_terminal && Instant::now() >= self.next_line {
            _ = writeln!(std::io::stderr(), "vulclan: so far {}", so_far());
        } else {
            return;
        }
        self.next_line = Instant::now() + BETWEEN_LINES;
    }
}
