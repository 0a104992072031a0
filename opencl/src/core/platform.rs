//! Platforms and devices. Vulkan devices share no memory, so each has a platform of its own, and a context has one.

use std::sync::LazyLock;

use opencl_sys::*;
use vulclan_runtime::{DeviceKind, OnFinding, Tolerance};

use crate::abi::object::{Handle, Kind, Object, Ref};
use crate::abi::process::at_exit;
use crate::status::{Result, warn};
use crate::{check, settings};

pub struct Platform {
    pub device: Ref<Device>,
}

pub struct Device {
    pub inner: vulclan_runtime::Device,
    pub device_type: cl_device_type,
    pub is_checked: bool,
}

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

impl Platform {
    /// The first has the default device.
    pub fn all() -> &'static [Ref<Platform>] {
        static ALL: LazyLock<Vec<Ref<Platform>>> = LazyLock::new(|| {
            let devices = vulclan_runtime::Device::open_all().inspect_err(|error| warn(error)).unwrap_or_default();
            // After the Vulkan drivers have loaded, so that it runs before their own handlers.
            at_exit(super::scheduler::stop_all);
            devices
                .into_iter()
                .map(|device| Object::new(Platform { device: Object::new(Device::new(device)) }))
                .collect()
        });
        &ALL
    }

    /// A null handle stands for the first.
    pub fn or_default(handle: Handle<Platform>) -> Result<Ref<Platform>> {
        if handle.is_null() { Platform::all().first().cloned().ok_or(CL_INVALID_PLATFORM) } else { handle.get() }
    }

    pub fn of(device: &Ref<Device>) -> &'static Ref<Platform> {
        let owner = Platform::all().iter().find(|platform| platform.device.address() == device.address());
        owner.expect("every device is a platform's")
    }

    /// The device, if it is of one of these types.
    pub fn device_of_type(&self, types: cl_device_type) -> Result<&Ref<Device>> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        // Some programs write "all" as 64 ones.
        let is_valid = types & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || types != 0 && types & !known == 0;
        match types & (self.device.device_type | CL_DEVICE_TYPE_DEFAULT) {
            _ if !is_valid => Err(CL_INVALID_DEVICE_TYPE),
            0 => Err(CL_DEVICE_NOT_FOUND),
            _ => Ok(&self.device),
        }
    }
}

impl Device {
    fn new(device: vulclan_runtime::Device) -> Device {
        let own_type = match device.properties().kind {
            DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
            _ => CL_DEVICE_TYPE_GPU,
        };
        let is_checked = settings::checks();
        let device = if settings::sanitizes() { device } else { device.without_sanitizer() };
        let inner =
            if is_checked { device.checked_with(Tolerance::OpenCl, OnFinding::Report(check::report)) } else { device };
        Device { inner, device_type: settings::device_type().unwrap_or(own_type), is_checked }
    }

    /// Whole mebibytes, since programs divide it by the size of any element.
    pub fn max_allocation(&self) -> u64 {
        self.inner.properties().limits.allocation_bytes >> 20 << 20
    }

    pub fn has_images(&self) -> bool {
        !self.inner.image_formats().is_empty()
    }

    pub fn has_svm(&self) -> bool {
        self.inner.properties().shares_addresses
    }

    pub fn sub_group_size(&self) -> usize {
        self.inner.subgroup_size() as usize
    }
}
