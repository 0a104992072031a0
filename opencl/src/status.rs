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

/// The name of a code that the driver gives.
pub fn name_of(code: cl_int) -> &'static str {
    macro_rules! among {
        ($($name:ident,)*) => {
            match code {
                $($name => stringify!($name),)*
                _ => "an error",
            }
        };
    }
    among! {
        CL_BUILD_PROGRAM_FAILURE,
        CL_COMPILE_PROGRAM_FAILURE,
        CL_DEVICE_NOT_FOUND,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        CL_IMAGE_FORMAT_MISMATCH,
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        CL_INVALID_ARG_INDEX,
        CL_INVALID_ARG_SIZE,
        CL_INVALID_ARG_VALUE,
        CL_INVALID_BINARY,
        CL_INVALID_BUFFER_SIZE,
        CL_INVALID_BUILD_OPTIONS,
        CL_INVALID_COMMAND_BUFFER_KHR,
        CL_INVALID_COMMAND_QUEUE,
        CL_INVALID_COMPILER_OPTIONS,
        CL_INVALID_CONTEXT,
        CL_INVALID_DEVICE,
        CL_INVALID_DEVICE_TYPE,
        CL_INVALID_EVENT,
        CL_INVALID_EVENT_WAIT_LIST,
        CL_INVALID_GLOBAL_OFFSET,
        CL_INVALID_GLOBAL_WORK_SIZE,
        CL_INVALID_GL_OBJECT,
        CL_INVALID_HOST_PTR,
        CL_INVALID_IMAGE_DESCRIPTOR,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        CL_INVALID_IMAGE_SIZE,
        CL_INVALID_KERNEL,
        CL_INVALID_KERNEL_ARGS,
        CL_INVALID_KERNEL_NAME,
        CL_INVALID_LINKER_OPTIONS,
        CL_INVALID_MEM_OBJECT,
        CL_INVALID_OPERATION,
        CL_INVALID_PLATFORM,
        CL_INVALID_PROGRAM,
        CL_INVALID_PROGRAM_EXECUTABLE,
        CL_INVALID_PROPERTY,
        CL_INVALID_QUEUE_PROPERTIES,
        CL_INVALID_SAMPLER,
        CL_INVALID_SPEC_ID,
        CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
        CL_INVALID_VALUE,
        CL_INVALID_WORK_DIMENSION,
        CL_INVALID_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE,
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        CL_LINK_PROGRAM_FAILURE,
        CL_MEM_COPY_OVERLAP,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        CL_OUT_OF_HOST_MEMORY,
        CL_OUT_OF_RESOURCES,
        CL_PROFILING_INFO_NOT_AVAILABLE,
    }
}
