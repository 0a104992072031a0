//! Keeps the program's signals off our threads.
//!
//! A signal for the process goes to any thread that does not block it. So a program that blocks one in its own threads,
//! to wait for it in one place, would be ended by way of ours.

/// These come from what a thread itself does, and blocking them would only hide the program's handlers.
const FAULTS: [i32; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// Restores the thread's mask of signals when it is dropped.
pub(crate) struct Blocked(pub libc::sigset_t);

impl Blocked {
    pub fn only(signals: &libc::sigset_t) -> Blocked {
        let mut before = set_of(&[]);
        // SAFETY: both sets are initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before) };
        Blocked(before)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

pub(crate) fn set_of(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: zeros are valid for a set, and the calls only write to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// The threads that `work` starts, ours or a driver's, take no signals. One that comes meanwhile waits until it ends.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let mut signals = set_of(&[]);
    // SAFETY: the calls only write to the set.
    unsafe {
        libc::sigfillset(&mut signals);
        FAULTS.iter().for_each(|&fault| _ = libc::sigdelset(&mut signals, fault));
    }
    let _blocked = Blocked::only(&signals);
    work()
}
