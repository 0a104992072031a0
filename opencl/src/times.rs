//! Records the time of each command and each compilation, for `vulclan exec --time`.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::{LazyLock, Once};
use std::time::Instant;

use vulclan_diagnostics::times::{Activity, Recorder, Work};
use vulclan_runtime::{Command, LaunchReport, Preparation, watch_preparations};

use crate::command_name::CommandName;
use crate::settings;
use crate::status::warn;

/// Absent unless the program is timed. The first call comes before any device is opened.
pub fn recorder() -> Option<&'static Recorder> {
    static RECORDER: LazyLock<Option<Recorder>> = LazyLock::new(|| {
        extern "C" fn close() {
            recorder().into_iter().for_each(|recorder| warn_of_loss(recorder.close()));
        }
        let recorder = Recorder::new(settings::times_file()?);
        watch_preparations(record_preparation);
        vulclan_process::exit::at_exit(close);
        Some(recorder)
    });
    RECORDER.as_ref()
}

fn warn_of_loss(recorded: io::Result<()>) {
    static WARNED: Once = Once::new();
    if let Err(error) = recorded {
        WARNED.call_once(|| warn(format_args!("some times are lost: {error}")));
    }
}

fn record(work: Work, time: Range<Instant>) {
    recorder().into_iter().for_each(|recorder| warn_of_loss(recorder.record(work.clone(), time.clone())));
}

fn record_preparation(Preparation { stage, kernel, time }: Preparation) {
    record(
        Work { activity: Activity::Compiling, name: stage.into(), queue: 0, bytes: 0, subject: kernel.map(Cow::Owned) },
        time,
    );
}

pub fn bytes_moved_by(command: &Command) -> u64 {
    match command {
        Command::Copy { to, .. } | Command::Fill { to, .. } => to.size().iter().product::<usize>() as u64,
        _ => 0,
    }
}

pub fn record_command(name: &CommandName, queue: u32, bytes: u64, report: &LaunchReport) {
    let (activity, name) = match name {
        CommandName::Launch { symbol, .. } => (Activity::Kernel, &**symbol),
        CommandName::Transfer(name) => (Activity::Transfer, *name),
        CommandName::Marker => return,
    };
    record(
        Work { activity, name: name.into(), queue, bytes, subject: None },
        report.started..report.started + report.elapsed,
    );
}
