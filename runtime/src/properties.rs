//! What is known of a device before it is opened, besides its target.

use std::time::Duration;

use vulclan_runner::{Adapter, DeviceKind, DeviceLimits, Identity};

use crate::{ImageFormat, Target};

#[derive(Clone, Debug)]
pub struct Properties {
    pub name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub vendor_id: u32,
    pub identity: Identity,
    pub fast_dot_products: [bool; 6],
    pub limits: DeviceLimits,
    pub(crate) image_formats: Vec<ImageFormat>,
    /// The smallest step in the measured times of commands.
    pub timer_resolution: Duration,
}

impl Properties {
    pub(crate) fn of(adapter: &Adapter) -> Properties {
        let nanoseconds = adapter.clock.map_or(1, |clock| clock.nanoseconds_per_tick.ceil() as u64);
        Properties {
            name: adapter.name.clone(),
            driver: adapter.driver.clone(),
            kind: adapter.kind,
            vendor_id: adapter.vendor_id,
            identity: adapter.identity,
            fast_dot_products: adapter.fast_dot_products,
            limits: adapter.limits,
            image_formats: adapter.image_formats.clone(),
            timer_resolution: Duration::from_nanos(nanoseconds),
        }
    }

    pub fn image_formats(&self, target: &Target) -> &[ImageFormat] {
        if target.0.capabilities.images { &self.image_formats } else { &[] }
    }

    /// Without sub-group arithmetic, each work-item is a sub-group.
    pub fn subgroup_size(&self, target: &Target) -> u32 {
        if target.0.capabilities.subgroups { self.limits.subgroup_size.max(1) } else { 1 }
    }
}
