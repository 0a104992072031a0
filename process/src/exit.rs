//! Lets background threads leave the Vulkan driver before the process takes that apart.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static BUSY: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    /// It has no destructor, since those run before the handlers of an exit.
    static WIND_DOWN: Cell<Option<NonNull<dyn Fn()>>> = const { Cell::new(None) };
}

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

/// Runs a callback of the program's. Should that exit, it never returns, so `wind_down` ends this thread's work.
pub fn calling_back(wind_down: &dyn Fn(), callback: impl FnOnce()) {
    struct Restore(Option<NonNull<dyn Fn()>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WIND_DOWN.set(self.0);
        }
    }
    let outer = WIND_DOWN.get();
    let all = || {
        wind_down();
        run(outer);
    };
    // SAFETY: only the lifetime changes, and `_restore` takes the pointer out before the closure goes.
    let erased = unsafe { std::mem::transmute::<NonNull<dyn Fn() + '_>, NonNull<dyn Fn()>>(NonNull::from(&all)) };
    let _restore = Restore(WIND_DOWN.replace(Some(erased)));
    callback();
}

fn run(wind_down: Option<NonNull<dyn Fn()>>) {
    if let Some(wind_down) = wind_down {
        // SAFETY: it is in the frame of a `calling_back` of this thread that has not returned.
        (unsafe { wind_down.as_ref() })();
    }
}

/// It is called after a device is opened, so that the handler runs before those of the device's driver.
pub fn install() {
    static AT_FORK: std::sync::Once = std::sync::Once::new();
    // SAFETY: the C library forgets both handlers if this code is unloaded, and the first only stores an atomic.
    unsafe {
        AT_FORK.call_once(|| _ = libc::pthread_atfork(None, None, Some(forget_the_parents_threads)));
        libc::atexit(wait_for_threads);
    }
}

extern "C" fn forget_the_parents_threads() {
    BUSY.store(0, Ordering::SeqCst);
    WIND_DOWN.set(None);
}

extern "C" fn wait_for_threads() {
    let deadline = Instant::now() + PATIENCE;
    if IS_EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    run(WIND_DOWN.get());
    while BUSY.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(500));
    }
}
