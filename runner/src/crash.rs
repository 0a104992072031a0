//! Explains a crash inside a driver that runs kernels in this process.

use std::sync::atomic::{AtomicBool, Ordering};

static KERNEL_IS_RUNNING: AtomicBool = AtomicBool::new(false);

const MESSAGE: &str = "error: the kernel crashed the driver, most likely by an access out of bounds; check the \
                       arguments and the work size, or use --device interp, which names the access\n";
const EXIT_CODE: i32 = 2;

/// From now on, a memory fault while a kernel runs ends the process with a message and exit code 2. For programs only:
/// a library has no business with signals.
pub fn explain_crashes() {
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler only reads an atomic and makes calls that are safe in a signal handler.
        unsafe { libc::signal(signal, on_fault as extern "C" fn(i32) as libc::sighandler_t) };
    }
}

extern "C" fn on_fault(signal: i32) {
    // SAFETY: these three calls are safe in a signal handler, and the message is static.
    unsafe {
        if KERNEL_IS_RUNNING.load(Ordering::Relaxed) {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(EXIT_CODE);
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
