//! Lets background threads leave the Vulkan driver before the process takes that apart.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static IS_FORK: AtomicBool = AtomicBool::new(false);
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
    // SAFETY: the C library forgets both handlers if this code is unloaded, and the first only stores values.
    unsafe {
        AT_FORK.call_once(|| _ = libc::pthread_atfork(None, None, Some(forget_the_parents_threads)));
        libc::atexit(wait_for_threads);
    }
}

/// Tells whether there was room for the handler. It runs before those that were added earlier.
pub fn at_exit(handler: extern "C" fn()) -> bool {
    // SAFETY: the C library runs the handler early if this code is unloaded.
    unsafe { libc::atexit(handler) == 0 }
}

extern "C" fn forget_the_parents_threads() {
    BUSY.store(0, Ordering::SeqCst);
    WIND_DOWN.set(None);
    IS_FORK.store(true, Ordering::SeqCst);
}

extern "C" fn wait_for_threads() {
    let deadline = Instant::now() + PATIENCE;
    if IS_EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    if IS_FORK.load(Ordering::SeqCst) {
        stand_in_for_the_parents_threads();
    }
    run(WIND_DOWN.get());
    while BUSY.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// Mesa's exit handler joins threads that a forked child does not have. glibc keeps what it knows of a thread on that
/// thread's stack, and in a child it may unmap those stacks at the first join, so the second would crash. It also hands
/// them to new threads, so these put something there that can be joined.
fn stand_in_for_the_parents_threads() {
    extern "C" fn end_at_once(_: *mut libc::c_void) -> *mut libc::c_void {
        std::ptr::null_mut()
    }
    // lavapipe has two pools with a thread for each core, and our compilers are a third.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for _ in 0..4 * cores + 64 {
        let mut thread = std::mem::MaybeUninit::uninit();
        // SAFETY: there is room for the handle, the attributes may be null, and the function touches nothing.
        unsafe { libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), end_at_once, std::ptr::null_mut()) };
    }
}
