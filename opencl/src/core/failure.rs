//! The codes that the failures of commands have.

use opencl_sys::*;
use vulclan_runtime::{Cause, Failure};

use crate::status::Result;

pub(super) fn code_of(failure: &Failure) -> cl_int {
    match failure.cause {
        Cause::Error(_) => CL_OUT_OF_RESOURCES,
        Cause::Dependency(_) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        Cause::Program(code) => code,
    }
}

pub fn wait_for(event: &vulclan_runtime::Event) -> Result {
    event.wait().map_err(|failure| code_of(&failure))
}
