//! Explains a crash inside a driver that runs kernels in this process.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

static RUNNING: AtomicUsize = AtomicUsize::new(0);

static CRASH_REPORT: OnceLock<CrashReport> = OnceLock::new();

struct CrashReport {
    message: &'static str,
    exit_code: i32,
}

/// From now on, a memory fault while a kernel runs ends the process with this message and code. For programs only:
/// a library has no business with signals.
pub fn explain_crashes(message: &'static str, exit_code: u8) {
    CRASH_REPORT.get_or_init(|| CrashReport { message, exit_code: exit_code.into() });
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler only reads atomics and makes calls that are safe in a signal handler.
        unsafe { libc::signal(signal, on_fault as extern "C" fn(i32) as libc::sighandler_t) };
    }
}

extern "C" fn on_fault(signal: i32) {
    // SAFETY: these three calls are safe in a signal handler, and the message is static.
    unsafe {
        if let Some(&CrashReport { message, exit_code }) =
            CRASH_REPORT.get().filter(|_| RUNNING.load(Ordering::Relaxed) > 0)
        {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(exit_code);
        }
        // The instruction runs again on return, and this time ends the process in the usual way.
        libc::signal(signal, libc::SIG_DFL);
    }
}

/// Lasts for as long as a submit with a kernel in it is in flight.
pub(crate) struct KernelRunning(());

impl KernelRunning {
    pub fn new() -> KernelRunning {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        KernelRunning(())
    }
}

impl Drop for KernelRunning {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}
