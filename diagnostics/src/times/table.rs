//! A program's kernels and transfers, ranked by their time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::{Activity, Span};
use crate::text::{self, duration, kernel_name};

#[derive(Default)]
struct Row {
    nanoseconds: Vec<u64>,
    bytes: u64,
}

impl Row {
    fn total(&self) -> u64 {
        self.nanoseconds.iter().sum()
    }
}

fn shown(nanoseconds: u64) -> String {
    duration(Duration::from_nanos(nanoseconds))
}

/// The time in which at least one of the spans was running.
fn covered<'a>(spans: impl Iterator<Item = &'a Span<'a>>) -> u64 {
    let mut times: Vec<&Range<u64>> = spans.map(|span| &span.time).collect();
    times.sort_unstable_by_key(|time| time.start);
    let mut reached = 0;
    let add = |time: &Range<u64>| {
        let new = time.end.saturating_sub(time.start.max(reached));
        reached = reached.max(time.end);
        new
    };
    times.into_iter().map(add).sum()
}

fn ranking(commands: &[&Span]) -> String {
    let mut rows = BTreeMap::<(Activity, &str), Row>::new();
    for Span { work, time, .. } in commands {
        let row = rows.entry((work.activity, &work.name)).or_default();
        row.nanoseconds.push(time.end - time.start);
        row.bytes += work.bytes;
    }
    let all = rows.values().map(Row::total).sum::<u64>().max(1);
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_cached_key(|(_, row)| std::cmp::Reverse(row.total()));
    let mut lines = vec![["share", "time", "count", "median", "what"].map(String::from).to_vec()];
    for ((activity, name), mut row) in rows {
        row.nanoseconds.sort_unstable();
        let what = match (activity, row.bytes) {
            (Activity::Kernel, _) => format!("kernel `{}`", kernel_name(name)),
            (_, 0) => name.to_owned(),
            (_, bytes) => format!("{name}, {bytes} bytes at {:.2} GB/s", bytes as f64 / row.total().max(1) as f64),
        };
        let share = format!("{:.1}%", row.total() as f64 / all as f64 * 100.0);
        let count = row.nanoseconds.len();
        lines.push(vec![share, shown(row.total()), count.to_string(), shown(row.nanoseconds[count / 2]), what]);
    }
    text::table(&lines)
}

/// `whole` is the time that the program took.
pub fn table(spans: &[Span], whole: Duration) -> String {
    let (compiling, commands): (Vec<&Span>, Vec<&Span>) =
        spans.iter().partition(|span| span.work.activity == Activity::Compiling);
    let first = commands.iter().map(|span| span.time.start).min();
    let last = commands.iter().map(|span| span.time.end).max();
    let Some(in_use) = first.zip(last).map(|(first, last)| last - first) else {
        return "nothing was timed: the program enqueued no work on vulclan's driver".into();
    };
    let busy = covered(commands.iter().copied());
    let mut stages = BTreeMap::<&str, Vec<&Span>>::new();
    compiling.iter().for_each(|span| stages.entry(&span.work.name).or_default().push(span));
    let stage = |(name, spans): (&str, Vec<&Span>)| format!("; {name} {}", shown(covered(spans.into_iter())));
    let totals = [
        (duration(whole), "the whole program".to_owned()),
        (
            shown(covered(compiling.into_iter())),
            format!("compiling{}", stages.into_iter().map(stage).collect::<String>().replacen(';', ":", 1)),
        ),
        (shown(busy), "the device was busy".to_owned()),
        (shown(in_use - busy), "the device sat idle, between its first command and its last".to_owned()),
    ];
    format!(
        "time by the device's clock\n{}\n\n{}",
        ranking(&commands),
        text::table(&totals.map(|(time, what)| vec![time, what]))
    )
}
