//! Runs jobs in a second process, so that a driver which crashes or hangs costs one job. That process reads a job
//! a line, and answers each with a line.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::report::{Outcome, Verdict};

/// Tells our lines from what a driver prints.
const ANSWER: &str = "vulclan answers ";
const ALIVE: &str = "vulclan goes on";
/// Compiling is not part of a launch's time limit.
const COMPILE_TIME: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);
const PANIC_CODE: i32 = 101;

pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Gives a job of several launches its full time again.
pub fn report_progress() {
    _ = writeln!(std::io::stdout(), "{ALIVE}");
}

/// The worker's side.
pub fn serve<Job: DeserializeOwned>(mut handle: impl FnMut(Job) -> Outcome) -> Result<ExitCode> {
    let (sender, jobs) = channel();
    std::thread::spawn(move || {
        _ = std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // Whoever started this has gone, and the driver may never return.
        std::process::abort()
    });
    for line in jobs {
        let answer = serde_json::to_string(&handle(serde_json::from_str(&line)?))?;
        writeln!(std::io::stdout(), "\n{ANSWER}{answer}").context("cannot write to standard output")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// How to start a process that calls [`serve`].
#[derive(Clone)]
pub struct WorkerCommand {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The limit that the process puts on each launch.
    pub launch_timeout: Duration,
}

pub struct Worker {
    command: WorkerCommand,
    patience: Duration,
    running: Option<Running>,
}

struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Worker {
    pub fn new(command: WorkerCommand) -> Worker {
        Worker { patience: command.launch_timeout.saturating_add(COMPILE_TIME), command, running: None }
    }

    /// Gives nothing if the run is interrupted first.
    pub fn ask(&mut self, job: &impl Serialize) -> Result<Option<Outcome>> {
        let mut running = self.running.take().map_or_else(|| Running::start(&self.command), Ok)?;
        // If it has died, the end of its output says so.
        _ = writeln!(running.child.stdin.as_mut().context("a worker has an input")?, "{}", serde_json::to_string(job)?);
        let mut last_heard = Instant::now();
        let outcome = loop {
            match running.lines.recv_timeout(POLL) {
                _ if IS_INTERRUPTED.load(Ordering::Relaxed) => return Ok(None),
                Ok(line) => match line.strip_prefix(ANSWER) {
                    Some(answer) => break serde_json::from_str(answer)?,
                    None if line == ALIVE => last_heard = Instant::now(),
                    None => {}
                },
                Err(RecvTimeoutError::Disconnected) => return running.cause_of_death().map(Some),
                Err(RecvTimeoutError::Timeout) if last_heard.elapsed() > self.patience => {
                    break Outcome::new(Verdict::Hang, format!("the driver hangs: no answer for {:?}", self.patience));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        // A device that was lost, or is still busy, ends with its process.
        self.running = Some(running).filter(|_| outcome.verdict < Verdict::Crash);
        Ok(Some(outcome))
    }
}

impl Running {
    fn start(worker: &WorkerCommand) -> Result<Running> {
        let mut command = Command::new(&worker.program);
        // In a group of its own, Ctrl-C does not look like a crash.
        command.args(&worker.arguments).process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot start a worker")?;
        let output = BufReader::new(child.stdout.take().context("a worker has an output")?);
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into()))
        });
        Ok(Running { child, lines })
    }

    fn cause_of_death(&mut self) -> Result<Outcome> {
        let status = self.child.wait()?;
        Ok(match status.signal() {
            _ if status.code() == Some(PANIC_CODE) => {
                Outcome::new(Verdict::Fail, "this is a bug in vulclan: it panicked")
            }
            Some(_) => Outcome::new(Verdict::Crash, format!("the driver crashed, with {status}")),
            None => Outcome::new(Verdict::Crash, format!("the driver ended the process, with {status}")),
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
