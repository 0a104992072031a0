//! Platforms and devices. Vulkan devices share no memory, so each has a platform of its own, and a context has one.

use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use opencl_sys::*;
use vulclan_runtime::{Candidate, DeviceKind, Properties, Target, Tolerance, Tools};

use super::{lock, nanoseconds};
use crate::abi::object::{Handle, Kind, Object, Ref};
use crate::abi::process::own_path;
use crate::status::{Result, warn};
use crate::{check, settings, times};

pub struct Platform {
    pub device: Ref<Device>,
}

pub struct Device {
    candidate: Candidate,
    /// With the process that opened it. Listing devices opens none.
    opened: Mutex<Option<(u32, vulclan_runtime::Device)>>,
    pub device_type: cl_device_type,
    pub is_checked: bool,
}

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
    const SURVIVES_FORK: bool = true;
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
    const SURVIVES_FORK: bool = true;
}

impl Platform {
    /// The first has the default device.
    pub fn all() -> &'static [Ref<Platform>] {
        static ALL: LazyLock<Vec<Ref<Platform>>> = LazyLock::new(|| {
            nanoseconds(Instant::now());
            // Their handlers must run at exit after those of the devices.
            check::session();
            times::recorder();
            own_path().into_iter().for_each(Tools::look_beside);
            let devices = Candidate::all().inspect_err(|error| warn(error)).unwrap_or_default();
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
    fn new(candidate: Candidate) -> Device {
        let own_type = match candidate.properties.kind {
            DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
            _ => CL_DEVICE_TYPE_GPU,
        };
        Device {
            candidate,
            opened: Mutex::default(),
            device_type: settings::device_type().unwrap_or(own_type),
            is_checked: check::session().is_some(),
        }
    }

    /// Its contexts share one, until that is lost.
    pub fn open(&self) -> Result<vulclan_runtime::Device> {
        let process = std::process::id();
        let usable = |opened: &Option<(u32, vulclan_runtime::Device)>| {
            opened
                .as_ref()
                .filter(|(opener, device)| *opener == process && !device.is_lost())
                .map(|(_, device)| device.clone())
        };
        if let Some(device) = usable(&lock(&self.opened)) {
            return Ok(device);
        }
        let mut device = self.candidate.open().inspect_err(|error| warn(error)).or(Err(CL_OUT_OF_RESOURCES))?;
        if check::session().is_some_and(|session| !session.sanitizes()) {
            device = device.without_sanitizer();
        }
        if let Some(session) = check::session() {
            device = device.watched(Tolerance::OpenCl, Some(session.clone()));
        }
        let mut opened = lock(&self.opened);
        if let Some(of_another_thread) = usable(&opened) {
            return Ok(of_another_thread);
        }
        // Destroying the device of a parent process would wait for threads that its child does not have.
        std::mem::forget(opened.replace((process, device.clone())).filter(|(opener, _)| *opener != process));
        Ok(device)
    }

    pub fn properties(&self) -> &Properties {
        &self.candidate.properties
    }

    /// For what the device offers. Code is made for the target of the opened device.
    pub fn target(&self) -> &Target {
        &self.candidate.target
    }

    /// Whole mebibytes, since programs divide it by the size of any element.
    pub fn max_allocation(&self) -> u64 {
        self.properties().limits.allocation_bytes >> 20 << 20
    }

    pub fn has_images(&self) -> bool {
        !self.properties().image_formats(self.target()).is_empty()
    }

    pub fn sub_group_size(&self) -> usize {
        self.properties().subgroup_size(self.target()) as usize
    }
}
