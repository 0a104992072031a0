//! Records launches. Pacing cuts one into pieces, and the device's limits cut a piece into dispatches.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{self, Binding, Dispatch, NdRange};
use vulclan_ir::usage::Access;

use super::Active;
use super::hazards::Uses;
use super::recorder::{Recorded, Recorder, Stop, compiled};
use crate::frame::{Descriptor, FollowUp, LaunchShare, Needs, Slot};
use crate::pacing::{self, Pacer, Piece, SUBMIT_TIME};
use crate::parts::Part;
use crate::pipeline::Pipeline;
use crate::split::Splitter;
use crate::{Buffer, Command, Kernel, Launch, Object, Result, lock};

/// Keeps the IDs within a dispatch to 32 bits, as lowering assumes.
const MAX_ITEMS: u64 = 1 << 31;
/// The most scratch memory for a launch. A GPU needs many work-items at once, so it may take a sixteenth of its memory
/// if that is more.
const SCRATCH_BYTES: u64 = 256 << 20;
/// A mailbox has the status word first, and the block of arguments at this offset.
const BLOCK_OFFSET: usize = Buffer::ALIGNMENT as usize;

/// What is left of a launch.
pub struct Dispatches {
    /// The boxes of groups that have one shape, with the next one last.
    regions: SmallVec<[Region; 1]>,
    uses: Uses,
    scratch: Option<Arc<Buffer>>,
    max_groups: u64,
    current_piece: Option<CurrentPiece>,
}

struct CurrentPiece {
    piece: Piece,
    groups_left: u64,
}

struct Region {
    range: NdRange,
    origin: [u64; 3],
    splitter: Splitter,
    pipeline: Arc<Pipeline>,
}

struct Groups<'a> {
    range: NdRange,
    first: [u64; 3],
    counts: [u64; 3],
    pipeline: vk::Pipeline,
    scratch: Option<&'a Buffer>,
}

pub fn needs_of(kernel: &Kernel) -> Needs {
    let interface = kernel.interface();
    let reads_block = interface.spill_offset.is_some() || interface.has_input(Input::Block);
    // A portable kernel has its mailbox bound in place of any buffer that is null.
    let has_mailbox = reads_block || interface.has_input(Input::Status) || interface.buffers.is_some();
    let block = if reads_block { interface.block_size.next_multiple_of(8) as usize } else { 0 };
    Needs {
        mailbox: if has_mailbox { BLOCK_OFFSET + block } else { 0 },
        descriptors: if kernel.shader.pushes_descriptors { 0 } else { kernel.shader.descriptor_types.len() },
        ..Needs::default()
    }
}

fn uses_of(launch: &Launch) -> Uses {
    let interface = launch.kernel.interface();
    let span = |(binding, object): &(Option<usize>, Object)| {
        let access = launch.described().access(*binding);
        match object {
            // The validation layer sees only that a whole buffer is bound.
            Object::Buffer(buffer, _) if interface.buffers.is_some() => {
                (buffer.span(0..buffer.size().max(1)), Access { reads: true, ..access })
            }
            Object::Buffer(buffer, range) => (buffer.span(range.clone()), access),
            Object::Image(image) => (image.span(), access),
        }
    };
    let bound = launch.objects.iter().filter(|(binding, _)| binding.is_some());
    Uses { anywhere: interface.access_by_stored_pointers(), ..Uses::of(bound.map(span)) }
}

impl Recorder {
    pub(super) fn plan_launch(&mut self, launch: &Launch, signature: u64) -> Result<(Dispatches, Pacer)> {
        let Launch { kernel, range, bindings, .. } = launch;
        let limits = self.device.adapter().limits;
        let group_size = u64::from(range.group_size());
        let parts = kernel.parts(*range, bindings);
        let groups: u64 = parts.iter().map(|part| part.counts.iter().product::<u64>()).sum();
        let mut max_groups = MAX_ITEMS / group_size;
        let mut scratch = None;
        if kernel.interface().has_input(Input::Scratch) {
            let room = if self.device.is_host { SCRATCH_BYTES } else { SCRATCH_BYTES.max(limits.memory_bytes / 16) };
            let group_bytes = (u64::from(kernel.interface().scratch_size) * group_size).max(1);
            max_groups = (room.min(limits.allocation_bytes) / group_bytes).clamp(1, groups.min(max_groups));
            // On a device that is nearly full, fewer groups run at once.
            while scratch.is_none() {
                match self.scratch((max_groups * group_bytes) as usize) {
                    Err(_) if max_groups > 1 => max_groups /= 2,
                    buffer => scratch = Some(buffer?),
                }
            }
        }
        let region = |Part { range, origin, counts }| Region {
            range,
            origin,
            splitter: Splitter::new(counts, limits.group_count.map(u64::from)),
            pipeline: kernel.pipeline(range, bindings, origin),
        };
        let mut regions: SmallVec<_> = parts.into_iter().map(region).collect();
        regions.reverse();

        let is_paced = kernel.is_splittable && !self.device.is_host;
        let floor = if is_paced { pacing::floor(limits.compute_units, range.group_size()) } else { groups };
        let pacer = Pacer::new(groups, floor, kernel.is_predictable().then_some(signature));
        Ok((Dispatches { regions, uses: uses_of(launch), scratch, max_groups, current_piece: None }, pacer))
    }

    pub(super) fn record_launch(&mut self, active: &mut Active, dispatches: &mut Dispatches) -> Recorded<bool> {
        let Command::Launch(launch) = &active.command else { unreachable!("the step is a launch's") };
        let region = dispatches.regions.last_mut().expect("a launch that is done is not recorded");
        let pipeline = compiled(&region.pipeline)?;
        self.make_room(active, needs_of(&launch.kernel), &dispatches.uses)?;
        let pacer = active.pacer.as_mut().expect("a launch that is planned has a pacer");
        let CurrentPiece { piece, groups_left } = dispatches.current_piece.get_or_insert_with(|| {
            let piece = pacer.next(&lock(&launch.kernel.history));
            CurrentPiece { piece, groups_left: piece.groups }
        });
        let content = &self.frame().content;
        if !content.is_mid_piece && !content.shares.is_empty() && content.load + piece.load > SUBMIT_TIME {
            return Err(Stop::FullFrame);
        }

        let (first, counts) =
            region.splitter.next(dispatches.max_groups.min(*groups_left)).expect("the region has groups left");
        let first = std::array::from_fn(|dim| region.origin[dim] + first[dim]);
        let scratch = dispatches.scratch.as_deref();
        let scratch_use = scratch.map(|scratch| (scratch.span(0..scratch.size()), Access::BOTH));
        let uses = Uses {
            spans: dispatches.uses.spans.iter().cloned().chain(scratch_use.clone()).collect(),
            ..dispatches.uses
        };
        // The dispatches of one launch may overlap, unless they take turns with the scratch buffer. They are also kept
        // apart if they have descriptors, since the validation layer cannot tell that each keeps to its own part of a
        // bound buffer.
        let may_overlap = active.last_op != 0 && launch.kernel.shader.descriptor_types.is_empty();
        let conflicts = if may_overlap { &Uses::of(scratch_use) } else { &uses };
        let groups = Groups { range: region.range, first, counts, pipeline, scratch };
        self.dispatch(active, launch, groups, [conflicts, &uses], FollowUp::None)?;

        if active.unproven_signature.is_some() {
            self.last_unproven_op = self.hazards.last_op();
        }
        let groups: u64 = counts.iter().product();
        *groups_left -= groups;
        let part = groups as f64 / piece.groups as f64;
        // Measured time is divided in proportion to what was expected, so a share that expected none would never get
        // any.
        let expected = piece.expected.mul_f64(part).max(std::time::Duration::from_nanos(1));
        let content = &mut self.frame().content;
        content.is_mid_piece = *groups_left > 0;
        content.expected += expected;
        content.load += piece.load.mul_f64(part) + std::time::Duration::from_nanos(1);
        content.kept.extend(dispatches.scratch.clone());
        match content.shares.last_mut().filter(|share| share.command == active.number) {
            Some(share) => {
                share.groups += groups;
                share.expected += expected;
            }
            None => content.shares.push(LaunchShare { command: active.number, groups, expected }),
        }

        if *groups_left == 0 {
            dispatches.current_piece = None;
        }
        if region.splitter.is_done() {
            dispatches.regions.pop();
        }
        Ok(dispatches.regions.is_empty())
    }

    /// Records one of the runner's own launches, which fits in one dispatch. The caller has made room in the frame.
    pub(super) fn record_whole_launch(
        &mut self,
        active: &Active,
        launch: &Launch,
        pipeline: vk::Pipeline,
        follow_up: FollowUp,
    ) -> Result<()> {
        let groups =
            Groups { range: launch.range, first: [0; 3], counts: launch.range.groups(), pipeline, scratch: None };
        let uses = uses_of(launch);
        self.dispatch(active, launch, groups, [&uses, &uses], follow_up)
    }

    /// Records one dispatch. `conflicts` decides whether it needs a barrier, and `uses` is what later ops must wait
    /// for.
    fn dispatch(
        &mut self,
        active: &Active,
        launch: &Launch,
        groups: Groups,
        [conflicts, uses]: [&Uses; 2],
        follow_up: FollowUp,
    ) -> Result<()> {
        let kernel = &launch.kernel;
        let interface = kernel.interface();
        let frame = self.open.as_mut().expect("room has been made");
        let mailbox_bytes = needs_of(kernel).mailbox;
        let mailbox =
            (mailbox_bytes > 0).then(|| frame.mailboxes.take(&self.device.memory, mailbox_bytes)).transpose()?;
        let status = mailbox.as_ref().map_or(0, |slot| match interface.buffers {
            // Only the slot is bound, so its offset in the buffer is not added.
            Some(_) => slot.buffer.portable_address(),
            None => slot.buffer.address() + slot.offset as u64,
        });
        let dispatch = Dispatch {
            first_group: groups.first,
            status,
            scratch: groups.scratch.map_or(0, |scratch| scratch.address_for(interface)),
            data: kernel.data.as_ref().map_or(0, |data| data.address),
            block: status + BLOCK_OFFSET as u64,
        };
        let portable = interface.buffers.is_some().then(|| portable_bindings(launch));
        let bindings = portable.as_deref().unwrap_or(&launch.bindings);
        let described = launch::Launch { interface, range: groups.range, bindings };
        if let Some(slot) = &mailbox {
            slot.host.write(slot.offset, &[0; 8]);
            if described.needs_block_buffer() {
                slot.host.write(slot.offset + BLOCK_OFFSET, &described.block(&dispatch));
            }
        }

        let mut descriptors = image_descriptors(launch, interface)?;
        for bound in interface.bound_buffers() {
            let mailbox = mailbox.as_ref().expect("a portable kernel has a mailbox");
            let found = bound_buffer(launch, groups.scratch, described.address(bound.source, &dispatch));
            descriptors.push(Descriptor::Buffer(
                found.map_or(Ok(mailbox_descriptor(mailbox, mailbox_bytes)), Buffer::descriptor)?,
            ));
        }
        let commands = frame.commands;
        frame.descriptors.bind(commands, &kernel.shader, &descriptors)?;

        self.order(active, conflicts);
        let device = &self.device.logical.raw;
        let constants = described.push_constants(&dispatch);
        // SAFETY: the command buffer is recording, and the constants fit the layout.
        unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, groups.pipeline);
            if !constants.is_empty() {
                device.cmd_push_constants(commands, kernel.shader.layout, vk::ShaderStageFlags::COMPUTE, 0, &constants);
            }
        }
        if self.is_timed(active) && self.device.adapter().compiles_at_dispatch {
            // SAFETY: all that a dispatch needs is bound. With no groups, it only has the driver compile.
            unsafe { device.cmd_dispatch(commands, 0, 0, 0) };
            self.frame().barrier();
        }
        let follow_up = match (mailbox.filter(|_| interface.has_input(Input::Status)), follow_up) {
            (None, follow_up) => follow_up,
            (Some(slot), FollowUp::None) => FollowUp::ReadStatus(slot),
            (Some(_), _) => unreachable!("the copy kernel has no loop or stray pointer to report"),
        };
        let [x, y, z] = groups.counts.map(|count| count as u32);
        // SAFETY: all that it needs is bound, and kept until it has run. The counts are within the limits.
        self.add_op(active, uses, follow_up, |device, commands| unsafe { device.cmd_dispatch(commands, x, y, z) });
        Ok(())
    }
}

/// The bindings with addresses as a portable kernel takes them. They differ only on a device that has its own.
fn portable_bindings(launch: &Launch) -> Vec<Binding> {
    let mut bindings = launch.bindings.clone();
    for (binding, object) in &launch.objects {
        if let Some(Binding::Address(address) | Binding::Hidden(_, address)) = binding.map(|index| &mut bindings[index])
            && let Object::Buffer(buffer, _) = object
        {
            *address = *address - buffer.address() + buffer.portable_address();
        }
    }
    bindings
}

fn image_descriptors(launch: &Launch, interface: &KernelInterface) -> Result<Vec<Descriptor>> {
    let describe = |descriptor: &vulclan_ir::interface::Descriptor| {
        let argument = descriptor.argument as usize;
        let object = launch.objects.iter().find(|(binding, _)| *binding == Some(argument)).map(|(_, object)| object);
        Ok(match (object, &launch.bindings[argument]) {
            (Some(Object::Image(image)), _) => {
                let info = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
                Descriptor::Image(info.image_view(image.view(descriptor.is_float)?))
            }
            (Some(Object::Buffer(buffer, _)), &Binding::Image(address, layout)) => {
                let offset = (address - buffer.address()) as usize;
                Descriptor::Texels(buffer.view(offset, layout.on_device(), descriptor.is_float)?)
            }
            _ => unreachable!("an image argument is bound to an image"),
        })
    };
    interface.descriptors.iter().map(describe).collect()
}

/// The buffer that a portable address is in, unless that is the mailbox or null.
fn bound_buffer<'a>(launch: &'a Launch, scratch: Option<&'a Buffer>, address: u64) -> Option<&'a Buffer> {
    let given = launch.objects.iter().filter_map(|(_, object)| match object {
        Object::Buffer(buffer, _) => Some(&**buffer),
        Object::Image(_) => None,
    });
    let data = launch.kernel.data.as_ref().map(|data| &*data.buffer);
    given.chain(scratch).chain(data).find(|buffer| buffer.portable_address() == address >> 32 << 32)
}

fn mailbox_descriptor(slot: &Slot, bytes: usize) -> vk::DescriptorBufferInfo {
    let offset = slot.buffer.place(slot.offset..slot.offset + bytes);
    vk::DescriptorBufferInfo { buffer: slot.buffer.raw(), offset, range: bytes as u64 }
}
