//! Checking a program as it runs. The runtime checks each launch; this adds what only the driver knows.

mod order;

use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use opencl_sys::cl_int;
use vulclan_diagnostics::check::Session;
use vulclan_runtime::Restriction;

pub use self::order::Turn;
use crate::settings;
use crate::status::name_of;

/// Addresses, and what a launch may not do to them.
pub type Restricted = (Range<u64>, Restriction);

/// What is followed for each context.
#[derive(Default)]
pub struct Followed {
    pub order: Mutex<order::Order>,
    /// What the host has mapped at present.
    pub mapped: Mutex<Vec<Restricted>>,
}

/// Absent unless the program is checked. The first call comes before any device is opened, so that the closing count
/// follows the last launch.
pub fn session() -> Option<&'static Arc<Session>> {
    static SESSION: LazyLock<Option<Arc<Session>>> = LazyLock::new(|| {
        extern "C" fn close() {
            session().into_iter().for_each(|session| session.close());
        }
        let session = Session::new(settings::check()?);
        vulclan_process::exit::at_exit(close);
        Some(Arc::new(session))
    });
    SESSION.as_ref()
}

pub fn note_failed_call(call: &str, code: cl_int) {
    session().into_iter().for_each(|session| session.report_failed_call(call, name_of(code)));
}
