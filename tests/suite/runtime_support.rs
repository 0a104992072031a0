//! The devices of `support`, for the tests that need more of them than the public API.

use std::sync::LazyLock;
use std::time::Duration;

use vulclan_runtime::{Device, Tolerance};

pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap().with_timeout(Duration::from_secs(120)));
    DEVICE.clone()
}

pub fn checked_device() -> Device {
    device().checked(Tolerance::OpenCl)
}
