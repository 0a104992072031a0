//! Where a program's time goes: what the driver records, the table of it, and the timeline.

mod table;
mod timeline;

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use vulclan_runtime::lock;

pub use self::table::table;
pub use self::timeline::timeline;
use crate::journal;

/// It names the journal, and is not for users to set.
pub const VARIABLE: &str = "VULCLAN_INTERNAL_TIMES";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Kernel,
    Transfer,
    Compiling,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work<'a> {
    pub activity: Activity,
    /// A kernel's symbol, a kind of transfer, or a compiler.
    pub name: Cow<'a, str>,
    /// The queue's number from 1, or 0 for what no queue does.
    pub queue: u32,
    pub bytes: u64,
    /// The kernel that is compiled.
    pub subject: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span<'a> {
    pub work: Work<'a>,
    pub process: u32,
    /// Nanoseconds since 1970, which all processes agree on.
    pub time: Range<u64>,
}

/// The spans of one process, on their way to the journal.
pub struct Recorder {
    journal: PathBuf,
    /// One moment by both clocks.
    anchor: (Instant, u64),
    pending: Mutex<Pending>,
}

struct Pending {
    process: u32,
    lines: Vec<u8>,
    next_sending: Instant,
    /// The process is exiting, so nothing may wait to be sent.
    is_closed: bool,
}

impl Recorder {
    pub fn new(journal: PathBuf) -> Recorder {
        let now = Instant::now();
        let anchor = (now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64);
        let pending = Pending { process: std::process::id(), lines: Vec::new(), next_sending: now, is_closed: false };
        Recorder { journal, anchor, pending: Mutex::new(pending) }
    }

    pub fn record(&self, work: Work, time: Range<Instant>) -> io::Result<()> {
        let since_1970 =
            |time: Instant| self.anchor.1 + time.saturating_duration_since(self.anchor.0).as_nanos() as u64;
        let span = Span { work, process: std::process::id(), time: since_1970(time.start)..since_1970(time.end) };
        let mut pending = lock(&self.pending);
        // What a forked child has inherited is its parent's to send.
        if std::mem::replace(&mut pending.process, span.process) != span.process {
            pending.lines.clear();
        }
        serde_json::to_writer(&mut pending.lines, &span)?;
        pending.lines.push(b'\n');
        if time.end < pending.next_sending && !pending.is_closed {
            return Ok(());
        }
        pending.next_sending = time.end + journal::PATIENCE;
        journal::append(&self.journal, &std::mem::take(&mut pending.lines))
    }

    pub fn close(&self) -> io::Result<()> {
        // In a forked child, a thread that is gone may hold the lock.
        let own = self.pending.try_lock().ok().filter(|pending| pending.process == std::process::id());
        let Some(mut pending) = own else { return Ok(()) };
        pending.is_closed = true;
        journal::append(&self.journal, &std::mem::take(&mut pending.lines))
    }
}
