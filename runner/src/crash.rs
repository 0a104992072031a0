//! Explains a crash inside a driver that runs kernels in this process.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

static KERNEL_IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// The message and the exit code.
static LAST_WORDS: OnceLock<(&str, i32)> = OnceLock::new();

/// From now on, a memory fault while a kernel runs ends the process with this message and code. For programs only:
/// a library has no business with signals.
pub fn explain_crashes(message: &'static str, exit_code: u8) {
    LAST_WORDS.get_or_init(|| (message, exit_code.into()));
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler only reads atomics and makes calls that are safe in a signal handler.
        unsafe { libc::signal(signal, on_fault as extern "C" fn(i32) as libc::sighandler_t) };
    }
}

extern "C" fn on_fault(signal: i32) {
    // SAFETY: these three calls are safe in a signal handler, and the message is static.
    unsafe {
        if let Some(&(message, exit_code)) = LAST_WORDS.get().filter(|_| KERNEL_IS_RUNNING.load(Ordering::Relaxed)) {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(exit_code);
        }
        // The instruction runs again on return, and this time ends the process in the usual way.
        libc::signal(signal, libc::SIG_DFL);
    }
}

pub(crate) fn while_kernel_runs<T>(work: impl FnOnce() -> T) -> T {
    KERNEL_IS_RUNNING.store(true, Ordering::Relaxed);
    let result = work();
    KERNEL_IS_RUNNING.store(false, Ordering::Relaxed);
    result
}
