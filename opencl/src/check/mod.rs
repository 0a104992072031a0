//! Checking a program as it runs. The runtime checks each launch; this adds what only the driver knows.

mod order;
mod restrictions;

use std::sync::{Arc, LazyLock, Mutex};

use vulclan_diagnostics::check::Session;

pub use self::order::Turn;
pub use self::restrictions::{MappedRange, restrictions_on};
use crate::settings;

/// What is followed for each context.
#[derive(Default)]
pub struct Followed {
    pub order: Mutex<order::Order>,
    mapped: Mutex<restrictions::Mapped>,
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
