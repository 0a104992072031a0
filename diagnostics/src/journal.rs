//! How the driver tells `vulclan exec` what it has seen: each of a program's processes adds lines of JSON to one file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;

/// How long a record may wait for others to share its write. A process that is killed loses so much.
pub const PATIENCE: Duration = Duration::from_millis(100);

/// The file is opened each time, since a program may close descriptors that it does not know.
pub fn append(journal: &Path, lines: &[u8]) -> io::Result<()> {
    File::options().append(true).open(journal)?.write_all(lines)
}

pub fn read<Record: DeserializeOwned>(journal: &Path) -> io::Result<Vec<Record>> {
    BufReader::new(File::open(journal)?).lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}
