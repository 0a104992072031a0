//! What the driver needs of the process that has loaded it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes through C's own buffer, so that the text keeps its place among the program's.
pub fn print(text: &str) {
    // SAFETY: the stream is the C library's, which locks it, and the bytes outlive the call.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// The file that this code was loaded from.
pub fn own_path() -> Option<PathBuf> {
    // SAFETY: zeros are valid for the struct. On success its name is null or a string of the loader's.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(own_path as *const libc::c_void, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    std::fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
}

/// Has the process end with code 1 when it exits, whatever code the program gives.
pub fn fail_at_exit() {
    extern "C" fn fail() {
        // SAFETY: a null stream stands for all of them, and the process is ending.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(1);
        }
    }
    if !vulclan_process::exit::at_exit(fail) {
        fail();
    }
}
