//! Shows the `tracing` spans that `VULCLAN_LOG` asks for, on standard error, and times those that prepare a kernel.

use std::fmt::Debug;
use std::io::Write;
use std::ops::Range;
use std::sync::{Once, OnceLock};
use std::time::Instant;

use tracing::field::Field;
use tracing::{Subscriber, span};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::settings;

static ON_PREPARATION: OnceLock<fn(Preparation)> = OnceLock::new();

/// Work that the host has done before a kernel could run.
pub struct Preparation {
    pub stage: &'static str,
    pub kernel: Option<String>,
    pub time: Range<Instant>,
}

/// Calls `on_end` after each preparation. This must be called before anything is built or opened.
pub fn watch_preparations(on_end: fn(Preparation)) {
    _ = ON_PREPARATION.set(on_end);
}

/// What reports call the work of a span, if that span is timed.
fn stage_of(span: &str) -> Option<&'static str> {
    match span {
        "build" => Some("clang"),
        "lower" => Some("vulclan's compiler"),
        "pipeline" => Some("the Vulkan driver's compiler"),
        _ => None,
    }
}

struct Stopwatch(fn(Preparation));

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Stopwatch {
    fn on_new_span(&self, attributes: &span::Attributes, id: &span::Id, context: Context<S>) {
        let Some((span, stage)) = context.span(id).zip(stage_of(attributes.metadata().name())) else { return };
        let mut kernel = None;
        attributes.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "kernel" {
                kernel = Some(format!("{value:?}").trim_matches('"').to_owned());
            }
        });
        let now = Instant::now();
        span.extensions_mut().insert(Preparation { stage, kernel, time: now..now });
    }

    fn on_close(&self, id: span::Id, context: Context<S>) {
        if let Some(started) = context.span(&id).and_then(|span| span.extensions_mut().remove::<Preparation>()) {
            self.0(Preparation { time: started.time.start..Instant::now(), ..started });
        }
    }
}

fn wanted_targets() -> Option<Targets> {
    let wanted = Some(settings::log()).filter(|wanted| !wanted.is_empty())?;
    let is_known = |targets: &Targets| targets.iter().all(|(target, _)| target.starts_with("vulclan"));
    let targets = wanted.parse::<Targets>().ok().filter(is_known);
    if targets.is_none() {
        let known = "info, debug or trace, or a list such as info,vulclan_runner=trace";
        _ = writeln!(std::io::stderr(), "vulclan: VULCLAN_LOG is {known}, not `{wanted}`");
    }
    targets
}

/// A program that has a subscriber of its own keeps it, and gets the spans there.
pub fn start() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let log = wanted_targets().map(|targets| {
            let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
            format.with_timer(tracing_subscriber::fmt::time::uptime()).with_thread_names(true).with_filter(targets)
        });
        let is_stage = filter_fn(|metadata| stage_of(metadata.name()).is_some());
        let stopwatch = ON_PREPARATION.get().map(|&on_end| Stopwatch(on_end).with_filter(is_stage));
        if log.is_some() || stopwatch.is_some() {
            _ = tracing_subscriber::registry().with(log).with(stopwatch).try_init();
        }
    });
}
