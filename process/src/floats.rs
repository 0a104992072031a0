//! A thread's floating-point state: how it rounds, whether it flushes denormals, what traps, and what has been raised.
//!
//! Our compiler, our interpreter and the Vulkan driver all count on the standard state. A new thread takes its creator's,
//! so those that start inside [`in_standard_state`] keep the standard one.

use std::cell::Cell;

/// Room for C's `fenv_t`, which has at most 32 bytes on the processors that Linux runs on.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct State([u8; 64]);

/// C's `FE_DFL_ENV`, in glibc and in musl.
const STANDARD: *const State = std::ptr::without_provenance(usize::MAX);

#[link(name = "m")]
unsafe extern "C" {
    fn fegetenv(state: *mut State) -> i32;
    fn fesetenv(state: *const State) -> i32;
}

thread_local! {
    /// The state in which the program made the call that this thread is in.
    static PROGRAMS: Cell<Option<State>> = const { Cell::new(None) };
}

/// Puts back the state of the time when it was made.
struct Saved(State);

impl Saved {
    fn now() -> Saved {
        let mut state = State([0; 64]);
        // SAFETY: there is room for an `fenv_t`.
        unsafe { fegetenv(&mut state) };
        Saved(state)
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the state came from `fegetenv`.
        unsafe { fesetenv(&self.0) };
    }
}

/// The compiler may move arithmetic across a change of state, but not out of a function.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    std::hint::black_box(work())
}

/// For a call from the program. `work` must not unwind.
pub fn in_standard_state<T>(work: impl FnOnce() -> T) -> T {
    let saved = Saved::now();
    let outer = PROGRAMS.replace(Some(saved.0));
    // SAFETY: the C library defines this address.
    unsafe { fesetenv(STANDARD) };
    let result = apart(work);
    PROGRAMS.set(outer);
    result
}

/// For a call back into the program. It gets the state that it called us in, and what it changes is undone.
pub fn in_programs_state(work: impl FnOnce()) {
    let _ours = Saved::now();
    drop(PROGRAMS.get().map(Saved));
    apart(work);
}
