//! Child processes that do not outlive their parent.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use crate::signals::{Blocked, set_of};

/// Linux's, which the `libc` crate lacks.
const F_SETSIG: i32 = 10;
/// What a user or a job's runner sends to ask something of a program.
const FORWARDED: [i32; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// A child's end of a socket, by which Linux kills it when our end closes, however this process ends.
///
/// The usual way, `PR_SET_PDEATHSIG`, needs a real fork. That is slow in a large host, and runs the host's handlers.
pub struct Lifeline(OwnedFd);

impl Lifeline {
    /// The child has not been waited for, so its number is still its own.
    pub fn new(childs_end: OwnedFd, child: &Child) -> Lifeline {
        // SAFETY: the descriptor is open, and both calls take a number.
        unsafe {
            libc::fcntl(childs_end.as_raw_fd(), libc::F_SETOWN, child.id());
            libc::fcntl(childs_end.as_raw_fd(), F_SETSIG, libc::SIGKILL);
        }
        Lifeline(childs_end)
    }

    /// Nothing may be sent through the socket afterwards, since any change of it kills the child.
    pub fn arm(self) {
        // SAFETY: the descriptor is open, and the call takes a number.
        unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC) };
    }
}

/// Runs a program as if it were this process: it gets the signals that this is sent, and is killed if this is.
///
/// The process has no other thread.
pub fn supervise(mut command: Command) -> io::Result<ExitStatus> {
    let awaited = set_of(&[&FORWARDED[..], &[libc::SIGCHLD]].concat());
    let blocked = Blocked::only(&awaited);
    let original_mask = blocked.0;
    let parent = std::process::id() as libc::pid_t;
    // SAFETY: the default action needs no handler. If the signal were ignored, the child would leave no status.
    let original_action = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    // SAFETY: these calls are safe between a fork and an exec, and the set is initialised.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() != parent {
                libc::_exit(1);
            }
            libc::signal(libc::SIGCHLD, original_action);
            libc::sigprocmask(libc::SIG_SETMASK, &original_mask, std::ptr::null_mut());
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            // A signal that the terminal sent to both of us must not end this process in its own way.
            std::mem::forget(blocked);
            return Ok(status);
        }
        // SAFETY: zeros are valid for the struct. The child has not been waited for, so its number is still its own.
        unsafe {
            let mut about: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited, &mut about);
            // The terminal's keys reach the whole group of processes, and so the child too.
            let is_from_keys = about.si_code == libc::SI_KERNEL && signal != libc::SIGHUP;
            if FORWARDED.contains(&signal) && !is_from_keys {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}
