//! What can go wrong on a device.

use std::time::Duration;

use ash::vk;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unavailable(String),
    #[error("{call} failed: {result} ({result:?})")]
    Vulkan { call: &'static str, result: vk::Result },
    #[error("cannot allocate {size} bytes on the device: {problem}")]
    Allocation { size: u64, problem: String },
    #[error("the device was lost")]
    Lost,
    #[error("the kernel was still running after {0:?}")]
    Timeout(Duration),
    #[error(
        "the driver cut a loop short, so the results are wrong: this lavapipe stops after 65535 loop passes in one \
         subgroup; use a newer Mesa (26.2 has no cap), or give each work-item less to do"
    )]
    LoopCap,
    #[error(
        "it followed a pointer that is in none of its arguments' buffers, which the portable profile cannot express, so \
         the results are wrong"
    )]
    StrayPointer,
    #[error("a work-item reaches a trap")]
    Trap,
    #[error("the Vulkan validation layer reports: {0}")]
    Validation(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Identifiers the call that a Vulkan error came from.
pub(crate) fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| if result == vk::Result::ERROR_DEVICE_LOST { Error::Lost } else { Error::Vulkan { call, result } }
}
