//! A program's callbacks. OpenCL has it promise that each may be called from any thread, with its own data.

use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl_sys::{cl_int, cl_uint};
use vulclan_process::floats::in_programs_state;

use super::from_c::FromC;
use super::pointers::Address;

type Pointer = *mut c_void;

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Whether some thread is in the program's code, where it may wait for anything.
pub fn any_is_running() -> bool {
    RUNNING.load(Ordering::SeqCst) > 0
}

fn counted(call: impl FnOnce()) {
    RUNNING.fetch_add(1, Ordering::SeqCst);
    in_programs_state(call);
    RUNNING.fetch_sub(1, Ordering::SeqCst);
}

macro_rules! callback {
    ($(#[$doc:meta])* $name:ident($($parameter:ty),*)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(unsafe extern "C" fn($($parameter),*));

        impl FromC<Option<unsafe extern "C" fn($($parameter),*)>> for Option<$name> {
            unsafe fn from_c(function: Option<unsafe extern "C" fn($($parameter),*)>) -> Self {
                function.map($name)
            }
        }
    };
}

callback!(
    /// For the end of a build, or of an object.
    ObjectCallback(Pointer, Pointer)
);
callback!(EventCallback(Pointer, cl_int, Pointer));
callback!(ErrorCallback(*const c_char, *const c_void, usize, Pointer));
callback!(FreeCallback(Pointer, cl_uint, *mut Pointer, Pointer));

impl ObjectCallback {
    pub fn call(self, object: Address, data: Address) {
        // SAFETY: by the program's promise.
        counted(|| unsafe { self.0(object.to_c(), data.to_c()) })
    }
}

impl EventCallback {
    pub fn call(self, event: Address, status: cl_int, data: Address) {
        // SAFETY: by the program's promise.
        counted(|| unsafe { self.0(event.to_c(), status, data.to_c()) })
    }
}

impl ErrorCallback {
    pub fn call(self, message: &str, data: Address) {
        let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
        // SAFETY: by the program's promise, and the message outlives the call.
        counted(|| unsafe { self.0(message.as_ptr(), std::ptr::null(), 0, data.to_c()) })
    }
}

impl FreeCallback {
    pub fn call(self, queue: Address, pointers: &[Address], data: Address) {
        let mut pointers: Vec<Pointer> = pointers.iter().map(|pointer| pointer.to_c()).collect();
        // SAFETY: by the program's promise, and the list outlives the call.
        counted(|| unsafe { self.0(queue.to_c(), pointers.len() as cl_uint, pointers.as_mut_ptr(), data.to_c()) })
    }
}
