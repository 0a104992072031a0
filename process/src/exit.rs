//! Lets background threads leave the Vulkan driver before the process takes that apart.

use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static BUSY: AtomicIsize = AtomicIsize::new(0);

/// While one exists, an exiting process waits.
pub struct Busy(());

impl Busy {
    /// For work that has begun, and so must be seen through even now.
    pub fn regardless() -> Busy {
        BUSY.fetch_add(1, Ordering::SeqCst);
        Busy(())
    }

    /// Gives nothing once the process is exiting.
    pub fn enter() -> Option<Busy> {
        let busy = Busy::regardless();
        (!is_exiting()).then_some(busy)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Ordering::SeqCst);
    }
}

/// From then on no background thread starts anything. The program's own exit handlers may still make calls.
pub fn is_exiting() -> bool {
    IS_EXITING.load(Ordering::SeqCst)
}

/// It is called after a device is opened, so that the handler runs before those of the device's driver.
pub(crate) fn install() {
    static AT_FORK: std::sync::Once = std::sync::Once::new();
    // SAFETY: the C library forgets both handlers if this code is unloaded, and the first only stores an atomic.
    unsafe {
        AT_FORK.call_once(|| _ = libc::pthread_atfork(None, None, Some(forget_the_parents_threads)));
        libc::atexit(wait_for_threads);
    }
}

extern "C" fn forget_the_parents_threads() {
    BUSY.store(0, Ordering::SeqCst);
}

extern "C" fn wait_for_threads() {
    let deadline = Instant::now() + PATIENCE;
    if IS_EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    while BUSY.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(500));
    }
}
