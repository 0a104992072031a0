//! A program's spans in the Trace Event Format, which Perfetto and Chrome open.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Activity, Span};
use crate::text::kernel_name;

const FORMAT: &str = "vulclan-timeline";
const VERSION: u32 = 1;

fn track_name(span: &Span) -> String {
    match (span.work.activity, span.work.queue) {
        (Activity::Compiling, _) => "compiling".into(),
        (_, 0) => "outside queues".into(),
        (_, queue) => format!("queue {queue}"),
    }
}

pub fn timeline(spans: &[Span]) -> String {
    let mut spans: Vec<&Span> = spans.iter().collect();
    spans.sort_by_key(|span| span.time.start);
    let origin = spans.first().map_or(0, |span| span.time.start);
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    // A viewer drops spans that overlap on one row. So a track has several rows, each with its number and its last end.
    let mut tracks = BTreeMap::<(u32, String), Vec<(usize, u64)>>::new();
    let mut events: Vec<Value> = Vec::new();
    for span in spans {
        let Span { work, process, time } = span;
        let rows = tracks.entry((*process, track_name(span))).or_default();
        let free = rows.iter().position(|&(_, end)| end <= time.start).unwrap_or_else(|| {
            let row = events.len() + 1;
            events.push(json!({ "ph": "M", "name": "thread_name", "pid": process, "tid": row, "args": { "name": track_name(span) } }));
            rows.push((row, 0));
            rows.len() - 1
        });
        rows[free].1 = time.end;
        let (name, arguments) = match work.activity {
            Activity::Kernel => (kernel_name(&work.name), json!({})),
            Activity::Transfer => (work.name.to_string(), json!({ "bytes": work.bytes })),
            Activity::Compiling => {
                (work.name.to_string(), json!({ "kernel": work.subject.as_deref().map(kernel_name) }))
            }
        };
        events.push(json!({
            "ph": "X",
            "name": name,
            "cat": work.activity,
            "pid": process,
            "tid": rows[free].0,
            "ts": microseconds(time.start - origin),
            "dur": microseconds(time.end - time.start),
            "args": arguments,
        }));
    }
    let lines: Vec<String> = events.iter().map(Value::to_string).collect();
    let about = json!({ "format": FORMAT, "version": VERSION });
    format!("{{\"traceEvents\": [\n{}\n], \"displayTimeUnit\": \"ns\", \"otherData\": {about}}}\n", lines.join(",\n"))
}
