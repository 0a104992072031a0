//! A loaded kernel, and how much of a launch of it one submit may hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use vulclan_ir::interface::KernelInterface;

use crate::pipeline::Pipelines;
use crate::{Buffer, Device, Result};

/// Keeps the IDs within a dispatch to 32 bits, as lowering assumes.
const MAX_ITEMS: u64 = 1 << 31;
/// Where a watchdog may kill a long submit, the first has this many work-items, and later ones aim at this time.
const FIRST_ITEMS: u64 = 1 << 16;
const SUBMIT_TIME: Duration = Duration::from_millis(200);

pub struct Kernel {
    pub(crate) device: Arc<Device>,
    pub(crate) interface: KernelInterface,
    pub(crate) pipelines: Pipelines,
    /// With the address of the data in it.
    pub(crate) data: Option<(Buffer, u64)>,
    items_per_submit: AtomicU64,
}

impl Kernel {
    /// `words` must be valid SPIR-V for this device, with the interface given.
    pub fn new(device: &Arc<Device>, words: &[u32], interface: KernelInterface) -> Result<Kernel> {
        let data = interface.data.as_ref().map(|data| {
            let buffer = Buffer::new(device, data.room())?;
            let start = buffer.address_for(&interface);
            let address = data.place_in(start);
            buffer.write(address - start, &data.bytes_at(address)).map(|()| (buffer, address))
        });
        Ok(Kernel {
            device: device.clone(),
            pipelines: Pipelines::new(device, words, &interface)?,
            data: data.transpose()?,
            items_per_submit: AtomicU64::new(if device.has_watchdog { FIRST_ITEMS } else { MAX_ITEMS }),
            interface,
        })
    }

    /// For a shader that takes no first group, so that its launches must not be split to spare a watchdog.
    pub fn for_one_dispatch(device: &Arc<Device>, words: &[u32], interface: KernelInterface) -> Result<Kernel> {
        Kernel::new(device, words, interface)
            .inspect(|kernel| kernel.items_per_submit.store(MAX_ITEMS, Ordering::Relaxed))
    }

    pub fn interface(&self) -> &KernelInterface {
        &self.interface
    }

    pub(crate) fn items_per_submit(&self) -> u64 {
        self.items_per_submit.load(Ordering::Relaxed).max(1)
    }

    pub(crate) fn learn_pace(&self, items: u64, elapsed: Duration) {
        // Growth is bounded, since later work-items may have more to do.
        let fitting = ((items as f64 * SUBMIT_TIME.div_duration_f64(elapsed).min(16.0)) as u64).min(MAX_ITEMS);
        match self.device.has_watchdog {
            true if elapsed > SUBMIT_TIME => self.items_per_submit.store(fitting, Ordering::Relaxed),
            true => _ = self.items_per_submit.fetch_max(fitting, Ordering::Relaxed),
            false => {}
        }
    }
}
