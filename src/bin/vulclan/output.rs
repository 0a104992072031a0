//! Writing to the terminal.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Context, Result};

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
pub fn say(line: impl Display) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").context("cannot write to standard output")
}

/// Prints a line to standard error.
pub fn note(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}
