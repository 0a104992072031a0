//! An open device, with what its streams share.

use std::sync::Arc;

use vulclan_process::exit;
use vulclan_process::signals::without_signals;

use crate::compilers::Compilers;
use crate::copy_kernel::{Compile, CopyKernels};
use crate::frame::{ClockAnchor, SpareFrames};
use crate::logical::Logical;
use crate::memory::Memory;
use crate::queues::Queues;
use crate::{Adapter, DeviceKind, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOptions {
    /// Treats any device as a discrete GPU: buffers are staged, and long launches are split.
    pub force_staging: bool,
    /// Without it, a copy of many rows is made row by row.
    pub compile: Option<Compile>,
}

pub struct Device {
    pub(crate) logical: Arc<Logical>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) queues: Queues,
    pub(crate) compilers: Compilers,
    pub(crate) copy_kernels: CopyKernels,
    pub(crate) spare_frames: SpareFrames,
    pub(crate) clock_anchor: ClockAnchor,
    /// The device is the host's own cores, so the host copies as fast as it does, and no watchdog ends a long submit.
    pub(crate) is_host: bool,
}

impl Device {
    pub fn open(adapter: Adapter, options: DeviceOptions) -> Result<Arc<Device>> {
        let _span = tracing::info_span!("open", device = adapter.name).entered();
        let is_staged = options.force_staging || adapter.kind == DeviceKind::DiscreteGpu;
        let is_host = !options.force_staging && adapter.kind == DeviceKind::Cpu;
        let logical = without_signals(|| Logical::open(adapter))?;
        exit::install();
        Ok(Arc::new(Device {
            memory: Memory::new(&logical, is_staged)?,
            queues: Queues::new(&logical.raw, logical.adapter.queue_family, logical.adapter.queue_count),
            compilers: Compilers::default(),
            copy_kernels: CopyKernels::new(options.compile),
            spare_frames: SpareFrames::default(),
            clock_anchor: ClockAnchor::default(),
            is_host,
            logical,
        }))
    }

    pub fn adapter(&self) -> &Adapter {
        &self.logical.adapter
    }

    /// Whether the host reaches the memory of kernels' buffers.
    pub fn is_unified(&self) -> bool {
        !self.memory.is_staged
    }

    /// Whether a timeout or a loss has made the device unusable.
    pub fn is_lost(&self) -> bool {
        self.logical.require_health().is_err()
    }
}
