//! Checking a whole program: which launches, what is shown of their faults, and the reports.

mod case;
mod draw;
mod progress;
pub mod sarif;
mod selection;
mod session;
mod summary;
mod suppressions;

pub use case::CaseFile;
pub use selection::{Launches, Selection};
pub use session::{Cases, Session, Settings};
pub use summary::{Counts, Finding, Place, Summary};
pub use suppressions::Suppressions;

/// The kind of a finding in which the device and the interpreter disagree.
pub const MISMATCH: &str = "mismatch";
/// That of two commands which touch the same bytes with no order between them.
pub const UNORDERED: &str = "unordered-commands";
/// That of an OpenCL call which gives an error.
pub const FAILED_CALL: &str = "failed-call";

/// The variables that the driver reads, and that `vulclan exec` sets.
pub mod variables {
    pub const CHECK: &str = "VULCLAN_CHECK";
    pub const SANITIZER: &str = "VULCLAN_SANITIZER";
    pub const SAVE_CASES: &str = "VULCLAN_SAVE_CASES";
    pub const SUPPRESSIONS: &str = "VULCLAN_SUPPRESSIONS";
    pub const KERNELS: &str = "VULCLAN_CHECK_KERNELS";
    pub const LAUNCHES: &str = "VULCLAN_CHECK_LAUNCHES";
    pub const FIRST: &str = "VULCLAN_CHECK_FIRST";
    pub const EVERY: &str = "VULCLAN_CHECK_EVERY";
    pub const BUDGET: &str = "VULCLAN_CHECK_BUDGET";
    pub const CALLS: &str = "VULCLAN_CHECK_CALLS";
    /// The journal. It is not for users to set.
    pub const VERDICT: &str = "VULCLAN_INTERNAL_VERDICT";
}
