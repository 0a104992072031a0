//! Makes a C entry point of a Rust function. No panic passes through one, and no floating-point state either way.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};
use vulclan_process::floats::in_standard_state;

use super::from_c::FromC;
use super::pointers::Out;
use crate::check;
use crate::status::Result;

/// A Rust result for a C one.
pub trait IntoC<C> {
    fn into_c(outcome: Result<Self>) -> C
    where
        Self: Sized;
}

impl IntoC<cl_int> for () {
    fn into_c(outcome: Result) -> cl_int {
        outcome.err().unwrap_or(CL_SUCCESS)
    }
}

impl IntoC<()> for () {
    fn into_c(_: Result) {}
}

impl IntoC<*mut c_void> for *mut c_void {
    fn into_c(outcome: Result<*mut c_void>) -> *mut c_void {
        outcome.unwrap_or_default()
    }
}

/// The result of a call that gives its status through its last parameter.
pub trait Created {
    fn with_status(self) -> (*mut c_void, cl_int);
}

impl Created for *mut c_void {
    fn with_status(self) -> (*mut c_void, cl_int) {
        (self, CL_SUCCESS)
    }
}

/// `clLinkProgram` gives a program, for its log, even when it fails.
impl Created for (*mut c_void, Result) {
    fn with_status(self) -> (*mut c_void, cl_int) {
        (self.0, <()>::into_c(self.1))
    }
}

/// A type that stands for the name of an OpenCL call.
pub trait Call {
    const NAME: &str;
}

/// `Parameters` only tells the impls apart.
pub trait Entry<N, Parameters, C> {
    const SHELL: C;
}

pub fn entry_of<N, F: Entry<N, Parameters, C>, Parameters, C>(_: N, _: F) -> Option<C> {
    Some(F::SHELL)
}

/// The C entry point of the call with this name.
macro_rules! shell {
    ($name:expr, $function:expr) => {{
        struct Named;
        impl $crate::abi::shell::Call for Named {
            const NAME: &str = $name;
        }
        $crate::abi::shell::entry_of(Named, $function)
    }};
}
pub(super) use shell;

/// Calls the function whose type is `F`.
fn guarded<N: Call, F: Copy, T>(call: impl FnOnce(F) -> Result<T>) -> Result<T> {
    const { assert!(size_of::<F>() == 0, "an entry point is a function item, or a closure that captures nothing") };
    // SAFETY: the type has no bytes, and `shell` was given a value of it, which can be copied.
    let function = unsafe { std::mem::zeroed() };
    let reported = || call(function).inspect_err(|&code| check::note_failed_call(N::NAME, code));
    // The panic's message has been printed. OpenCL has no code for a bug in the driver.
    in_standard_state(|| catch_unwind(AssertUnwindSafe(reported))).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
}

macro_rules! entry {
    ($($argument:ident: $Rust:ident $C:ident),*) => {
        impl<N: Call, F, T, R, $($Rust: FromC<$C>, $C),*> Entry<N, (T, $($Rust,)*), unsafe extern "C" fn($($C),*) -> R> for F
        where
            F: Fn($($Rust),*) -> Result<T> + Copy,
            T: IntoC<R>,
        {
            const SHELL: unsafe extern "C" fn($($C),*) -> R = {
                unsafe extern "C" fn run<N: Call, F, T, R, $($Rust: FromC<$C>, $C),*>($($argument: $C),*) -> R
                where
                    F: Fn($($Rust),*) -> Result<T> + Copy,
                    T: IntoC<R>,
                {
                    // SAFETY: the arguments are those of a program's call.
                    $(let $argument = unsafe { $Rust::from_c($argument) };)*
                    T::into_c(guarded::<N, F, T>(|function| function($($argument),*)))
                }
                run::<N, F, T, R, $($Rust, $C),*>
            };
        }

        impl<N: Call, F, T, $($Rust: FromC<$C>, $C),*>
            Entry<N, [(T, $($Rust,)*); 1], unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void> for F
        where
            F: Fn($($Rust),*) -> Result<T> + Copy,
            T: Created,
        {
            const SHELL: unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void = {
                unsafe extern "C" fn run<N: Call, F, T, $($Rust: FromC<$C>, $C),*>(
                    $($argument: $C,)* status: *mut cl_int,
                ) -> *mut c_void
                where
                    F: Fn($($Rust),*) -> Result<T> + Copy,
                    T: Created,
                {
                    // SAFETY: the arguments are those of a program's call.
                    let ($($argument,)* status,) = unsafe { ($($Rust::from_c($argument),)* Out::<cl_int>::from_c(status),) };
                    let outcome = guarded::<N, F, T>(|function| function($($argument),*));
                    let (created, code) = outcome.map_or_else(|code| (std::ptr::null_mut(), code), T::with_status);
                    status.set(code);
                    created
                }
                run::<N, F, T, $($Rust, $C),*>
            };
        }
    };
}

macro_rules! entry_of_each_arity {
    () => { entry!(); };
    ($argument:ident: $Rust:ident $C:ident $(, $arguments:ident: $Rusts:ident $Cs:ident)*) => {
        entry!($argument: $Rust $C $(, $arguments: $Rusts $Cs)*);
        entry_of_each_arity!($($arguments: $Rusts $Cs),*);
    };
}

entry_of_each_arity!(
    a: R1 C1, b: R2 C2, c: R3 C3, d: R4 C4, e: R5 C5, f: R6 C6, g: R7 C7,
    h: R8 C8, i: R9 C9, j: R10 C10, k: R11 C11, l: R12 C12, m: R13 C13, n: R14 C14, o: R15 C15, p: R16 C16, q: R17 C17
);
