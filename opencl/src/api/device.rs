//! Listing devices, and their clocks.

use std::time::Instant;

use super::platform::give_list;
use super::prelude::*;
use crate::core::{Device, Platform, nanoseconds};

pub fn list(platform: Handle<Platform>, types: u64, room: u32, devices: Out<Address>, count: Out<u32>) -> Result {
    let platform = Platform::or_default(platform)?;
    give_list(room, devices, count, || Ok(vec![platform.device_of_type(types)?.address()]))
}

/// A device lives as long as the process, so this is all that retaining or releasing one does.
pub fn validate(device: Handle<Device>) -> Result {
    device.get().map(drop)
}

pub fn partition(
    device: Handle<Device>,
    _properties: Address,
    _room: u32,
    _devices: Address,
    _count: Address,
) -> Result {
    validate(device).and(Err(CL_INVALID_VALUE))
}

pub fn host_timer(device: Handle<Device>, host: Out<u64>) -> Result {
    validate(device).and(require(!host.is_null(), CL_INVALID_VALUE))?;
    host.set(nanoseconds(Instant::now()));
    Ok(())
}

/// A device's times are given on the host's clock.
pub fn both_timers(device: Handle<Device>, own: Out<u64>, host: Out<u64>) -> Result {
    validate(device).and(require(!own.is_null() && !host.is_null(), CL_INVALID_VALUE))?;
    let now = nanoseconds(Instant::now());
    own.set(now);
    host.set(now);
    Ok(())
}
