//! Runs a compiler as a filter, in a host process whose signals may be set in any way.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use crate::{Error, Result};

/// A running program, which is stopped if it is dropped unfinished.
pub struct Tool {
    name: String,
    /// The input is a socket, since writing to a pipe that was closed would kill a C host with SIGPIPE.
    running: Option<(Child, UnixStream)>,
}

fn read_all(stream: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.map(|mut stream| stream.read_to_end(&mut bytes)).transpose().map(|_| bytes)
}

impl Tool {
    pub fn start(mut command: Command) -> Result<Tool> {
        let name = command.get_program().display().to_string();
        let running = UnixStream::pair().and_then(|(ours, theirs)| {
            Ok((command.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?, ours))
        });
        let running = running.map_err(|error| Error::MissingTool(format!("cannot run {name}: {error}")))?;
        Ok(Tool { name, running: Some(running) })
    }

    /// Gives the program its input, and returns its output and its messages.
    pub fn finish(mut self, input: &[u8]) -> Result<(Vec<u8>, String)> {
        let (mut child, mut stdin) = self.running.take().expect("a tool is finished once");
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let streams = std::thread::scope(|scope| {
            // A program that stops reading has failed, and its status says so.
            scope.spawn(move || stdin.write_all(input));
            let log = scope.spawn(|| read_all(stderr));
            io::Result::Ok((read_all(stdout)?, log.join().expect("reading does not panic")?))
        });
        let status = child.wait();
        let (output, log) =
            streams.map_err(|error| Error::Compiler(format!("cannot read from {}: {error}", self.name)))?;
        let log = String::from_utf8_lossy(&log).trim_end().to_owned();
        match status {
            Ok(status) if status.success() => Ok((output, log)),
            // A host that ignores SIGCHLD, or collects all children, leaves no status.
            Err(_) if !output.is_empty() && !log.contains("error: ") => Ok((output, log)),
            _ if !log.is_empty() => Err(Error::Compiler(log)),
            Ok(status) => Err(Error::Compiler(format!("{} failed: {status}", self.name))),
            Err(_) => Err(Error::Compiler(format!("{} failed", self.name))),
        }
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        if let Some((mut child, _)) = self.running.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}
