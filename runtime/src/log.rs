//! Shows the `tracing` spans that `VULCLAN_LOG` asks for, on standard error.

use std::io::Write;
use std::sync::Once;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::settings;

/// A program that has a subscriber of its own keeps it, and gets the spans there.
pub fn start() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let wanted = settings::log();
        let is_known = |targets: &Targets| targets.iter().all(|(target, _)| target.starts_with("vulclan"));
        match wanted.parse::<Targets>().ok().filter(is_known) {
            _ if wanted.is_empty() => {}
            Some(targets) => {
                let format =
                    tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
                let format = format.with_timer(tracing_subscriber::fmt::time::uptime()).with_thread_names(true);
                _ = tracing_subscriber::registry().with(format).with(targets).try_init();
            }
            None => {
                let known = "info, debug or trace, or a list such as info,vulclan_runner=trace";
                _ = writeln!(std::io::stderr(), "vulclan: VULCLAN_LOG is {known}, not `{wanted}`");
            }
        }
    });
}
