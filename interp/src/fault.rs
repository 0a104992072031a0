//! What can be wrong with a kernel, and where.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    OutOfBounds,
    ArrayIndex,
    /// A write to constant memory, or an image used as what it is not.
    WrongAccess,
    Misaligned,
    Uninitialised,
    /// The use of a buffer's bytes that nothing has written.
    Unwritten,
    Race,
    DivergentBarrier,
    AsyncCopy,
    /// An access that the buffer's flags forbid.
    BufferFlags,
    Mapped,
    Trap,
}

impl FaultKind {
    pub const ALL: [FaultKind; 12] = {
        use FaultKind::*;
        [
            OutOfBounds,
            ArrayIndex,
            WrongAccess,
            Misaligned,
            Uninitialised,
            Unwritten,
            Race,
            DivergentBarrier,
            AsyncCopy,
            BufferFlags,
            Mapped,
            Trap,
        ]
    };

    /// As reports and suppressions have it.
    pub fn name(self) -> &'static str {
        match self {
            FaultKind::OutOfBounds => "out-of-bounds",
            FaultKind::ArrayIndex => "array-index",
            FaultKind::WrongAccess => "wrong-access",
            FaultKind::Misaligned => "misaligned",
            FaultKind::Uninitialised => "uninitialised",
            FaultKind::Unwritten => "unwritten",
            FaultKind::Race => "race",
            FaultKind::DivergentBarrier => "divergent-barrier",
            FaultKind::AsyncCopy => "async-copy",
            FaultKind::BufferFlags => "buffer-flags",
            FaultKind::Mapped => "mapped",
            FaultKind::Trap => "trap",
        }
    }
}

/// The first occurrence of one kind of fault at one place.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub item: WorkItem,
    /// The rest of a sentence about the work-item.
    pub problem: String,
    /// The other side of a race, of a divergent barrier or of an asynchronous copy.
    pub other: Option<WorkItem>,
    pub count: u64,
}

/// A work-item at a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkItem {
    pub global_id: [u64; 3],
    pub trace: Trace,
}

/// A place, and then each call that led there, from the innermost. It is empty if the module has no lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trace(pub Vec<SourceLine>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// Absent for the main source.
    pub file: Option<Arc<str>>,
    pub number: u32,
    /// In bytes from 1, or 0 if it is not known.
    pub column: u32,
}

impl SourceLine {
    /// Those of the C++ library have no ending.
    fn is_in_header(&self) -> bool {
        let has_headers_ending =
            |ending: &std::ffi::OsStr| ending.as_encoded_bytes().contains(&b'h') && ending != "hip";
        let is_header =
            |file: &str| !file.starts_with('<') && Path::new(file).extension().is_none_or(has_headers_ending);
        self.file.as_deref().is_some_and(is_header)
    }
}

impl Trace {
    /// The innermost place that is not in a header.
    pub fn outside_headers(&self) -> Option<&SourceLine> {
        self.0.iter().find(|line| !line.is_in_header())
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}", self.number)?;
        self.file.iter().try_for_each(|file| write!(f, " of {file}"))
    }
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.global_id;
        write!(f, "work-item ({x}, {y}, {z})")?;
        let Some(line) = self.trace.0.first() else { return Ok(()) };
        write!(f, " at {line}")?;
        let call = self.trace.outside_headers().filter(|_| line.is_in_header());
        call.iter().try_for_each(|call| write!(f, " (called at {call})"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.item, self.problem)
    }
}
