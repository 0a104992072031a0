//! OpenCL's error codes, and how the library's errors become them.

use std::fmt::Display;
use std::io::Write;

use opencl_sys::*;
use vulclan_diagnostics::text::printable;
use vulclan_runtime::ErrorKind;

/// The error is a negative `CL_*` code.
pub type Result<T = ()> = std::result::Result<T, cl_int>;

pub fn require(holds: bool, code: cl_int) -> Result {
    if holds { Ok(()) } else { Err(code) }
}

/// Says on standard error what a code alone cannot.
pub fn warn(message: impl Display) {
    _ = writeln!(std::io::stderr(), "vulclan: {}", printable(&message.to_string()));
}

/// The code for a failure that the program's arguments do not explain.
pub fn code_of(error: &vulclan_runtime::Error) -> cl_int {
    match error.kind() {
        ErrorKind::InvalidWorkSize | ErrorKind::WorkGroupTooLarge => CL_INVALID_WORK_GROUP_SIZE,
        ErrorKind::InvalidArgument => CL_INVALID_KERNEL_ARGS,
        ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::MissingTool => CL_INVALID_PROGRAM_EXECUTABLE,
        _ => CL_OUT_OF_RESOURCES,
    }
}
