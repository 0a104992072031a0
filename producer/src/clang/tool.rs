//! Runs a compiler as a filter, inside a host process that may set its signals in any way and may fork at any time.
//!
//! The streams are sockets. Writing to a closed pipe would kill a C host with SIGPIPE, and a pipe ends only when every
//! copy of it is closed, also those in a child that another thread has forked. A socket is shut for all its copies.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus};
use std::thread::Builder;

use vulclan_process::children::Lifeline;

use crate::{Error, Result};

pub struct Printed {
    pub output: Vec<u8>,
    pub messages: String,
}

/// Our ends of a program's standard streams.
struct Streams {
    input: UnixStream,
    output: UnixStream,
    messages: UnixStream,
}

/// Gives the program its input, and waits for it. Its messages are the error if it fails.
pub fn run(command: Command, input: &[u8]) -> Result<Printed> {
    let name = command.get_program().display().to_string();
    let cannot_run = |error| Error::MissingTool(format!("cannot run {name}: {error}"));
    let (child, lifeline, streams) = start(command).map_err(cannot_run)?;
    let (status, printed) = streams.exchange(child, lifeline, input).map_err(cannot_run)?;
    let messages = &printed.messages;
    match status {
        Some(status) if status.success() => Ok(printed),
        // A host that ignores SIGCHLD, or collects all children, leaves no status.
        None if !printed.output.is_empty() && !messages.contains("error: ") => Ok(printed),
        _ if !messages.is_empty() => Err(Error::Compiler(printed.messages)),
        Some(status) => Err(Error::Compiler(format!("{name} failed: {status}"))),
        None => Err(Error::Compiler(format!("{name} failed"))),
    }
}

fn start(mut command: Command) -> io::Result<(Child, Lifeline, Streams)> {
    let (input, their_input) = UnixStream::pair()?;
    let (output, their_output) = UnixStream::pair()?;
    let (messages, their_messages) = UnixStream::pair()?;
    command.stdin(OwnedFd::from(their_input.try_clone()?));
    command.stdout(OwnedFd::from(their_output));
    command.stderr(OwnedFd::from(their_messages));
    let child = command.spawn()?;
    let lifeline = Lifeline::new(their_input.into(), &child);
    Ok((child, lifeline, Streams { input, output, messages }))
}

fn read_all(mut stream: &UnixStream) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| bytes)
}

impl Streams {
    fn exchange(
        &self,
        mut child: Child,
        lifeline: Lifeline,
        input: &[u8],
    ) -> io::Result<(Option<ExitStatus>, Printed)> {
        std::thread::scope(|scope| {
            let writer = Builder::new().spawn_scoped(scope, || {
                // A program that stops reading has failed, and its status says so.
                _ = (&self.input).write_all(input);
                _ = self.input.shutdown(Shutdown::Write);
                lifeline.arm();
            });
            let output = Builder::new().spawn_scoped(scope, || read_all(&self.output));
            let messages = Builder::new().spawn_scoped(scope, || read_all(&self.messages));
            if writer.is_err() || output.is_err() || messages.is_err() {
                _ = child.kill();
            }
            let status = child.wait().ok();
            // What has been sent can still be read.
            for stream in [&self.input, &self.output, &self.messages] {
                _ = stream.shutdown(Shutdown::Both);
            }
            writer?;
            let output = output?.join().expect("reading does not panic")?;
            let messages = messages?.join().expect("reading does not panic")?;
            let messages = String::from_utf8_lossy(&messages).trim_end().to_owned();
            Ok((status, Printed { output, messages }))
        })
    }
}
