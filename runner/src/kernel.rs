//! Launches a kernel: provides what its interface asks of a host, and splits the launch into dispatches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Dispatch, Launch, NdRange};

use crate::crash::while_kernel_runs;
use crate::device::Queue;
use crate::pipeline::Pipelines;
use crate::split::Splitter;
use crate::{Buffer, Device, Error, Result};

/// Keeps the IDs within a dispatch to 32 bits, as lowering assumes.
const MAX_ITEMS: u64 = 1 << 31;
const MAX_SCRATCH_BYTES: u64 = 256 << 20;
/// Where a watchdog may kill a long submit, the first has this many work-items, and later ones aim at this time.
const FIRST_ITEMS: u64 = 1 << 16;
const SUBMIT_TIME: Duration = Duration::from_millis(200);

pub struct Kernel {
    device: Arc<Device>,
    interface: KernelInterface,
    pipelines: Pipelines,
    data: Option<Buffer>,
    /// The block, for a kernel that reads it from memory, and after it the status word.
    mailbox: Buffer,
    items_per_submit: AtomicU64,
}

impl Kernel {
    /// `words` must be valid SPIR-V for this device, with the interface given.
    pub fn new(device: &Arc<Device>, words: &[u32], interface: KernelInterface) -> Result<Kernel> {
        let data = interface.data.as_ref().map(|data| {
            let buffer = Buffer::new(device, data.words.len() as u64 * 4)?;
            buffer.write(0, &data.bytes_at(buffer.address())).map(|()| buffer)
        });
        Ok(Kernel {
            device: device.clone(),
            pipelines: Pipelines::new(device, words, &interface.name, interface.push_constant_size)?,
            data: data.transpose()?,
            mailbox: Buffer::mapped(device, u64::from(interface.block_size) + 4)?,
            items_per_submit: AtomicU64::new(if device.has_watchdog { FIRST_ITEMS } else { MAX_ITEMS }),
            interface,
        })
    }

    pub fn interface(&self) -> &KernelInterface {
        &self.interface
    }

    /// The bindings fit the interface, the range fits the device's limits, and the buffers are alive.
    pub fn launch(&self, range: NdRange, bindings: &[Binding], timeout: Option<Duration>) -> Result<()> {
        let launch = Launch { interface: &self.interface, range, bindings };
        let (group_size, groups) = (u64::from(range.group_size()), range.groups());
        let mut max_groups = groups.iter().fold(1u64, |total, &count| total.saturating_mul(count));
        let group_scratch = u64::from(self.interface.scratch_size) * group_size;
        let scratch = self.interface.has_input(Input::Scratch).then(|| {
            max_groups = max_groups.min(MAX_SCRATCH_BYTES / group_scratch.max(1)).max(1);
            Buffer::new(&self.device, max_groups * group_scratch)
        });
        let scratch = scratch.transpose()?;
        let status = u64::from(self.interface.block_size);
        let mut dispatch = Dispatch {
            first_group: [0; 3],
            status: self.mailbox.address() + status,
            scratch: scratch.as_ref().map_or(0, Buffer::address),
            data: self.data.as_ref().map_or(0, Buffer::address),
            block: self.mailbox.address(),
        };

        let mut queue = self.device.queue()?;
        self.mailbox.with_mapping(&mut queue, status, 4, |word| word.fill(0));
        let mut spent = Duration::ZERO;
        for (origin, groups) in range.regions() {
            let mut splitter = Splitter::new(groups, self.device.adapter.limits.group_count.map(u64::from));
            let budget = || max_groups.min(self.items_per_submit.load(Ordering::Relaxed) / group_size);
            while let Some((first, count)) = splitter.next(budget()) {
                dispatch.first_group = std::array::from_fn(|dim| origin[dim] + first[dim]);
                let pipeline = self.pipelines.get(launch.spec_constants(&dispatch))?;
                let (submitted, time_left) = (Instant::now(), timeout.map(|timeout| timeout.saturating_sub(spent)));
                let run = || self.dispatch(&mut queue, pipeline, &launch, &dispatch, count, time_left);
                match (while_kernel_runs(run), timeout) {
                    (Err(Error::Timeout(_)), Some(timeout)) => return Err(Error::Timeout(timeout)),
                    (result, _) => result?,
                }
                spent += submitted.elapsed();
                self.learn_pace(count.iter().product::<u64>() * group_size, submitted.elapsed());
            }
        }
        let was_cut = self.mailbox.with_mapping(&mut queue, status, 4, |word| word != [0; 4]);
        if was_cut { Err(Error::LoopCap) } else { Ok(()) }
    }

    fn dispatch(
        &self,
        queue: &mut Queue,
        pipeline: vk::Pipeline,
        launch: &Launch,
        dispatch: &Dispatch,
        count: [u64; 3],
        timeout: Option<Duration>,
    ) -> Result<()> {
        if launch.needs_block_buffer() {
            let block = launch.block(dispatch);
            self.mailbox.with_mapping(queue, 0, block.len(), |mapped| mapped.copy_from_slice(&block));
        }
        let (raw, constants, [x, y, z]) =
            (&self.device.raw, launch.push_constants(dispatch), count.map(|count| count as u32));
        self.device.submit(queue, timeout, |commands| {
            // SAFETY: the command buffer is recording, the constants fit the layout, and the counts are within limits.
            unsafe {
                raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                if !constants.is_empty() {
                    raw.cmd_push_constants(
                        commands,
                        self.pipelines.layout,
                        vk::ShaderStageFlags::COMPUTE,
                        0,
                        &constants,
                    );
                }
                raw.cmd_dispatch(commands, x, y, z);
            }
        })
    }

    fn learn_pace(&self, items: u64, elapsed: Duration) {
        // Growth is bounded, since later work-items may have more to do.
        let fitting = ((items as f64 * SUBMIT_TIME.div_duration_f64(elapsed).min(16.0)) as u64).min(MAX_ITEMS);
        match self.device.has_watchdog {
            true if elapsed > SUBMIT_TIME => self.items_per_submit.store(fitting, Ordering::Relaxed),
            true => _ = self.items_per_submit.fetch_max(fitting, Ordering::Relaxed),
            false => {}
        }
    }
}
