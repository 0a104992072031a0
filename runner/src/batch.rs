//! Runs launches in order. Each is split into dispatches, and as many of those share a submit as a watchdog allows.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use vulclan_ir::interface::{BoundBuffer, Input, status};
use vulclan_ir::launch::{self, Binding, Dispatch, NdRange};

use crate::addresses::portable_bindings;
use crate::crash::while_kernel_runs;
use crate::descriptors::DescriptorSet;
use crate::queue::Queue;
use crate::split::Splitter;
use crate::timestamps::Timestamps;
use crate::{Buffer, Device, Error, Kernel, Pixels, Result};

const MAX_SCRATCH_BYTES: u64 = 256 << 20;
const MAX_DISPATCHES: usize = 256;

/// The bindings fit the kernel's interface, the range fits the device's limits, and the buffers are alive.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: NdRange,
    pub bindings: &'a [Binding],
    /// For each of the interface's descriptors.
    pub pixels: Vec<Pixels<'a>>,
    /// What the bindings point into. Only a portable kernel needs them.
    pub buffers: Vec<&'a Buffer>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BatchOptions {
    /// For all the launches together.
    pub timeout: Option<Duration>,
    /// Takes the times from the device's timestamps, and not from the submits around them.
    pub profile: bool,
}

/// A dispatch that has been recorded and not yet submitted.
struct Recorded<'a> {
    launch: usize,
    kernel: &'a Kernel,
    items: u64,
    /// The part of a submit's time that it is expected to take.
    load: f64,
    /// The status word, and after it the block for a kernel that reads it from memory.
    mailbox: Option<Buffer>,
    /// What else must outlive the submit.
    _resources: (Arc<Resources>, Option<DescriptorSet>),
}

struct Resources {
    scratch: Option<Buffer>,
    /// Is bound for a null pointer.
    placeholder: Option<Buffer>,
}

struct Batch<'a> {
    queue: Queue<'a>,
    options: BatchOptions,
    timestamps: Option<Timestamps>,
    recorded: Vec<Recorded<'a>>,
    spent: Duration,
    failure: Option<Error>,
    outcomes: Vec<Option<Result<Range<Instant>>>>,
}

impl Device {
    /// Gives for each launch when it ran, or why it failed. Those after a failure do not start, unless they
    /// shared its submit.
    pub fn run(self: &Arc<Self>, launches: &[Launch], options: BatchOptions) -> Vec<Result<Range<Instant>>> {
        let start = || {
            let timestamps = options.profile.then(|| Timestamps::new(self, launches.len().min(MAX_DISPATCHES)));
            Ok((self.queue()?, timestamps.transpose()?.flatten()))
        };
        let (queue, timestamps) = match start() {
            Ok(parts) => parts,
            Err(error) => return vec![Err(error); launches.len()],
        };
        let outcomes = vec![None; launches.len()];
        let mut batch =
            Batch { queue, options, timestamps, recorded: Vec::new(), spent: Duration::ZERO, failure: None, outcomes };
        for (index, launch) in launches.iter().enumerate() {
            if let Err(error) = batch.record_launch(index, launch) {
                batch.outcomes[index..].fill(Some(Err(error)));
                break;
            }
        }
        batch.submit();
        batch.outcomes.into_iter().map(|outcome| outcome.expect("a launch has at least one dispatch")).collect()
    }
}

impl<'a> Batch<'a> {
    fn record_launch(&mut self, index: usize, launch: &Launch<'a>) -> Result<()> {
        let Launch { kernel, range, .. } = *launch;
        let (device, interface, group_size) = (&kernel.device, &kernel.interface, u64::from(range.group_size()));
        let mut max_groups = range.groups().iter().fold(1u64, |total, &count| total.saturating_mul(count));
        let group_scratch = u64::from(interface.scratch_size) * group_size;
        let scratch = interface.has_input(Input::Scratch).then(|| {
            // One launch's scratch is freed before the next one's is taken.
            self.submit();
            max_groups = max_groups
                .min(MAX_SCRATCH_BYTES.min(device.adapter.limits.allocation_bytes) / group_scratch.max(1))
                .max(1);
            Buffer::new(device, max_groups * group_scratch)
        });
        let has_null = interface.buffers.is_some() && launch.bindings.contains(&Binding::Address(0));
        let placeholder = has_null.then(|| Buffer::new(device, 4)).transpose()?;
        let resources = Arc::new(Resources { scratch: scratch.transpose()?, placeholder });

        for (origin, groups) in range.regions() {
            let mut splitter = Splitter::new(groups, device.adapter.limits.group_count.map(u64::from));
            loop {
                if self.load() >= 1.0 {
                    self.submit();
                }
                match &self.failure {
                    Some(error) => return Err(error.clone()),
                    None if device.is_abandoned() => return Err(Error::Lost),
                    None => {}
                }
                let budget = max_groups.min(kernel.items_per_submit() / group_size);
                let Some((first, count)) = splitter.next(budget) else { break };
                let first_group = std::array::from_fn(|dim| origin[dim] + first[dim]);
                self.record_dispatch(index, launch, &resources, first_group, count)?;
            }
        }
        Ok(())
    }

    fn load(&self) -> f64 {
        self.recorded.iter().map(|recorded| recorded.load).sum()
    }

    fn record_dispatch(
        &mut self,
        index: usize,
        &Launch { kernel, range, bindings, ref pixels, ref buffers }: &Launch<'a>,
        resources: &Arc<Resources>,
        first_group: [u64; 3],
        count: [u64; 3],
    ) -> Result<()> {
        let items = count.iter().product::<u64>() * u64::from(range.group_size());
        let load = items as f64 / kernel.items_per_submit() as f64;
        let room = self.timestamps.as_ref().map_or(MAX_DISPATCHES, Timestamps::capacity);
        if self.load() + load > 1.0 || self.recorded.len() == room {
            self.submit();
        }
        let interface = &kernel.interface;
        let portable = interface.buffers.is_some().then(|| portable_bindings(bindings, buffers));
        let launch = launch::Launch { interface, range, bindings: portable.as_deref().unwrap_or(bindings) };
        let has_mailbox = launch.needs_block_buffer() || kernel.interface.has_input(Input::Status);
        let mailbox_size = Buffer::ALIGNMENT + u64::from(kernel.interface.block_size);
        let mailbox = has_mailbox.then(|| Buffer::mapped(&kernel.device, mailbox_size)).transpose()?;
        let address = |buffer: &Option<Buffer>| buffer.as_ref().map_or(0, |buffer| buffer.address_for(interface));
        let (status, scratch) = (address(&mailbox), address(&resources.scratch));
        let data = kernel.data.as_ref().map_or(0, |data| data.1);
        let dispatch = Dispatch { first_group, status, scratch, data, block: status + Buffer::ALIGNMENT };
        if let Some(mailbox) = &mailbox {
            let content = [vec![0; Buffer::ALIGNMENT as usize], launch.block(&dispatch)].concat();
            mailbox.with_mapping(&self.queue, 0, content.len(), |mapped| mapped.copy_from_slice(&content));
        }

        let own = [mailbox.as_ref(), resources.scratch.as_ref(), kernel.data.as_ref().map(|data| &data.0)];
        let holder = |bound: &BoundBuffer| {
            let (start, all) =
                (launch.address(bound.source, &dispatch) >> 32 << 32, own.iter().flatten().chain(buffers));
            let found = all.copied().find(|buffer| buffer.portable_address() == start);
            found.or(resources.placeholder.as_ref()).expect("the launch has each buffer that it points into")
        };
        let bound: Vec<_> = interface.bound_buffers().iter().map(holder).collect();
        let descriptors = (pixels.len() + bound.len() > 0)
            .then(|| DescriptorSet::new(&kernel.device, kernel.pipelines.set_layout, interface, pixels, &bound))
            .transpose()?;

        let pipeline = kernel.pipelines.get(launch.spec_constants(&dispatch))?;
        let (raw, layout, point) = (&kernel.device.raw, kernel.pipelines.layout, vk::PipelineBindPoint::COMPUTE);
        let (constants, [x, y, z]) = (launch.push_constants(&dispatch), count.map(|count| count as u32));
        let commands = self.queue.record()?;
        // SAFETY: the command buffer is recording, the constants and the set fit the layout, and the counts are within
        // the limits. All that the dispatch uses is kept until it has run.
        let record = || unsafe {
            raw.cmd_bind_pipeline(commands, point, pipeline);
            if let Some(set) = &descriptors {
                raw.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set.raw], &[]);
            }
            if !constants.is_empty() {
                raw.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, &constants);
            }
            raw.cmd_dispatch(commands, x, y, z);
        };
        match &self.timestamps {
            Some(timestamps) => timestamps.around(commands, self.recorded.len(), record),
            None => record(),
        }
        let _resources = (resources.clone(), descriptors);
        self.recorded.push(Recorded { launch: index, kernel, items, load, mailbox, _resources });
        Ok(())
    }

    fn submit(&mut self) {
        if self.recorded.is_empty() {
            return;
        }
        let (total_load, submitted) = (self.load(), Instant::now());
        let time_left = self.options.timeout.map(|timeout| timeout.saturating_sub(self.spent));
        let result = while_kernel_runs(|| self.queue.submit(time_left));
        let (whole, elapsed) = (submitted..Instant::now(), submitted.elapsed());
        self.spent += elapsed;
        let times = match (result, &self.timestamps, self.options.timeout) {
            (Err(Error::Timeout(_)), _, Some(timeout)) => Err(Error::Timeout(timeout)),
            (Err(error), ..) => Err(error),
            (Ok(()), Some(timestamps), _) => timestamps.read(self.recorded.len(), whole),
            (Ok(()), None, _) => Ok(vec![whole; self.recorded.len()]),
        };
        for (position, recorded) in std::mem::take(&mut self.recorded).into_iter().enumerate() {
            recorded.kernel.learn_pace(recorded.items, elapsed.mul_f64(recorded.load / total_load));
            let read_status = |mailbox: &Buffer| mailbox.with_mapping(&self.queue, 0, 1, |bytes| u32::from(bytes[0]));
            let raised = recorded.mailbox.as_ref().filter(|_| times.is_ok()).map_or(0, read_status);
            let outcome = &mut self.outcomes[recorded.launch];
            *outcome = Some(match (outcome.take(), &times) {
                (Some(Err(error)), _) => Err(error),
                (_, Err(error)) => Err(error.clone()),
                _ if raised & status::STRAY_POINTER != 0 => Err(Error::StrayPointer),
                _ if raised != 0 => Err(Error::LoopCap),
                (Some(Ok(earlier)), Ok(times)) => Ok(earlier.start..times[position].end),
                (None, Ok(times)) => Ok(times[position].clone()),
            });
            self.failure = self.failure.take().or(outcome.clone().and_then(Result::err));
        }
    }
}
