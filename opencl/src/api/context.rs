//! Contexts.

use std::sync::{Arc, Mutex};

use super::prelude::*;
use crate::abi::callback::ErrorCallback;
use crate::core::{Context, Device, Platform};

/// The platform that the properties name, if any.
fn platform_of(properties: &[cl_context_properties]) -> Result<Option<Ref<Platform>>> {
    let mut platform = None;
    let mut seen = Vec::new();
    for &[name, value] in properties.as_chunks().0 {
        require(!seen.contains(&name), CL_INVALID_PROPERTY)?;
        seen.push(name);
        match name {
            CL_CONTEXT_PLATFORM => platform = Some(Handle::of(Address(value as usize)).get()?),
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    Ok(platform)
}

fn new(
    device: &Ref<Device>,
    properties: Vec<cl_context_properties>,
    on_error: Option<ErrorCallback>,
    data: Address,
) -> Created {
    require(on_error.is_some() || data == Address::NULL, CL_INVALID_VALUE)?;
    let on_error = on_error.map(|callback| (callback, data));
    let context = Context {
        device: device.clone(),
        runtime: device.open()?,
        properties,
        on_error,
        allocations: Mutex::default(),
        mapped: Mutex::default(),
        followed: Default::default(),
    };
    Ok(Object::new(context).retain())
}

pub fn create(
    properties: In<isize>,
    count: u32,
    devices: In<Handle<Device>>,
    on_error: Option<ErrorCallback>,
    data: Address,
) -> Created {
    let properties = properties.properties();
    let platform = platform_of(&properties)?;
    let devices = devices.counted(count)?.into_iter().map(Handle::get).collect::<Result<Vec<_>>>()?;
    let first = devices.first().ok_or(CL_INVALID_VALUE)?;
    let own = platform.as_ref().map_or(first, |platform| &platform.device);
    require(devices.iter().all(|device| Arc::ptr_eq(device, own)), CL_INVALID_DEVICE)?;
    new(own, properties, on_error, data)
}

pub fn create_from_type(properties: In<isize>, types: u64, on_error: Option<ErrorCallback>, data: Address) -> Created {
    let properties = properties.properties();
    let platform = platform_of(&properties)?.map_or_else(|| Platform::or_default(Handle::of(Address::NULL)), Ok)?;
    new(platform.device_of_type(types)?, properties, on_error, data)
}

pub fn info(context: Handle<Context>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let context = context.get()?;
    let info = match name {
        CL_CONTEXT_REFERENCE_COUNT => Info::uint(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => Info::uint(1),
        CL_CONTEXT_DEVICES => Info::object(&context.device),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

impl Context {
    pub(super) fn require_device(&self, device: Handle<Device>) -> Result {
        require(Arc::ptr_eq(&device.get()?, &self.device), CL_INVALID_DEVICE)
    }

    /// An empty list stands for all of the context's.
    pub(super) fn require_devices(&self, count: u32, devices: In<Handle<Device>>) -> Result {
        devices.counted(count)?.into_iter().try_for_each(|device| self.require_device(device))
    }
}
