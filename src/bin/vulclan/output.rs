//! Writing to the terminal. Names come from files and programs, so their control characters are shown and not obeyed.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Context, Result};
use vulclan_diagnostics::text::printable;

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
pub fn say(line: impl Display) -> Result<()> {
    say_verbatim(&printable(&line.to_string()))
}

/// For what a kernel has printed.
pub fn say_verbatim(line: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").context("cannot write to standard output")
}

/// Prints a line to standard error.
pub fn note(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{}", printable(&line.to_string()));
}
