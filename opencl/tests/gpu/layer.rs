//! Running a test in processes of its own, under the layer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use vulclan_test_layer::{Count, Layer};

use crate::support::*;

/// Long enough for a machine that is very busy. Only a test that fails waits so long.
const PATIENCE: Duration = Duration::from_secs(120);

const NOTE: &str = "figure: ";

/// What a test is doing, and when it will be taken to hang.
static DEADLINE: Mutex<Option<(String, Instant)>> = Mutex::new(None);

fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(vulclan_test_layer::LIBRARY)
}

/// Runs the test once for each device. A device is a list of the layer's variables, such as `GPU=discrete QUEUES=2`.
#[track_caller]
pub fn on_devices(devices: &[&str], test: impl FnOnce(Layer)) {
    if is_child() {
        return as_test(test);
    }
    devices.iter().for_each(|device| print_notes(device, &run_on(device, &[])));
}

/// The same with no validation layer, which takes a submit that failed or was lost for one that is still running.
#[track_caller]
pub fn on_failing_devices(devices: &[&str], test: impl FnOnce(Layer)) {
    if is_child() {
        return as_test(test);
    }
    devices.iter().for_each(|device| print_notes(device, &run_on(device, &[("VULCLAN_VALIDATE", "0")])));
}

/// Prints a figure that `--show-output` is to show.
pub fn note(figure: impl std::fmt::Display) {
    println!("\n{NOTE}{figure}");
}

fn print_notes(device: &str, printed: &str) {
    printed.lines().filter_map(|line| line.strip_prefix(NOTE)).for_each(|figure| println!("{device}: {figure}"));
}

/// Runs the current test again on a device, with more in its environment, and gives what it printed.
#[track_caller]
pub fn run_on(device: &str, environment: &[(&str, &str)]) -> String {
    let mut command = command(std::env::current_exe().unwrap());
    // The cache spares a test's later processes the start of clang.
    as_child(&mut command).env("VULCLAN_CACHE", "1").envs(environment.iter().copied());
    let output = pretending(&mut command, device).output().unwrap();
    let printed = both_streams(&output);
    let has_complaints = printed.contains("layer: misuse") || printed.contains("Validation Error");
    assert!(output.status.success() && printed.contains("1 passed") && !has_complaints, "on `{device}`:\n{printed}");
    printed
}

/// Puts a command under the layer.
pub fn pretending<'c>(command: &'c mut Command, device: &str) -> &'c mut Command {
    for (name, value) in device.split_whitespace().map(|variable| variable.split_once('=').unwrap()) {
        command.env(format!("VULCLAN_LAYER_{name}"), value);
    }
    vulclan_test_layer::enable(command, &library(), &Path::new(env!("CARGO_TARGET_TMPDIR")).join("layer")).unwrap();
    command
}

/// The part of a test that runs in the process which [`run_on`] started.
pub fn as_test(test: impl FnOnce(Layer)) {
    let layer = Layer::open(&library()).unwrap();
    // A test that fails while it holds a queue would hang in its exit.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        layer.release();
    }));
    starts("the test");
    std::thread::spawn(watch);
    test(layer);
}

/// Gives the next part of a test a time limit of its own.
pub fn starts(part: &str) {
    *DEADLINE.lock().unwrap() = Some((part.to_owned(), Instant::now() + PATIENCE));
}

fn watch() {
    loop {
        std::thread::sleep(Duration::from_secs(1));
        if let Some((part, _)) = DEADLINE.lock().unwrap().as_ref().filter(|(_, deadline)| Instant::now() > *deadline) {
            eprintln!("{part} hangs");
            std::process::abort();
        }
    }
}

/// Waits for something that another thread brings about.
pub fn eventually(what: &str, has_happened: impl Fn() -> bool) {
    starts(&format!("the wait until {what}"));
    while !has_happened() {
        std::thread::sleep(Duration::from_micros(200));
    }
    starts(&format!("what follows when {what}"));
}

/// Gives other threads the time to do what they must not. On a slow machine a test may miss that, but never fails.
pub fn pause() {
    std::thread::sleep(Duration::from_millis(100));
}

/// The value of one of the layer's variables in this process.
pub fn pretended(name: &str) -> Option<String> {
    std::env::var(format!("VULCLAN_LAYER_{name}")).ok()
}

/// What some work has asked of Vulkan.
pub struct Traffic(Vec<(Count, u64)>);

impl Traffic {
    pub fn of(layer: Layer, work: impl FnOnce()) -> Traffic {
        layer.reset();
        work();
        Traffic(Count::ALL.iter().map(|&count| (count, layer.count(count))).filter(|(_, total)| *total > 0).collect())
    }

    /// Those that do work on the device.
    pub fn commands(&self) -> u64 {
        self[Count::Dispatches] + self[Count::Copies] + self[Count::Fills] + self[Count::Updates]
    }
}

impl std::ops::Index<Count> for Traffic {
    type Output = u64;

    fn index(&self, wanted: Count) -> &u64 {
        self.0.iter().find(|(count, _)| *count == wanted).map_or(&0, |(_, total)| total)
    }
}

impl std::fmt::Display for Traffic {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let counts: Vec<_> = self.0.iter().map(|(count, total)| format!("{count:?} {total}")).collect();
        formatter.write_str(&counts.join(", "))
    }
}
