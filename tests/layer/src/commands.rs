//! Command buffers, and counting what is recorded in them.

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::counts::Count;
use crate::loader::device_of;
use crate::lock;
use crate::pointers::slice;

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    may_fail!("vkResetCommandPool");
    next!(device_of(device).v1_0, reset_command_pool(device, pool, flags))
}

pub unsafe extern "system" fn reset(commands: vk::CommandBuffer, flags: vk::CommandBufferResetFlags) -> vk::Result {
    may_fail!("vkResetCommandBuffer");
    next!(device_of(commands).v1_0, reset_command_buffer(commands, flags))
}

pub unsafe extern "system" fn begin(
    commands: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    may_fail!("vkBeginCommandBuffer");
    next!(device_of(commands).v1_0, begin_command_buffer(commands, info))
}

/// This is where a driver reports that it ran out of memory while recording, so the recording ends either way.
pub unsafe extern "system" fn end(commands: vk::CommandBuffer) -> vk::Result {
    let result = next!(device_of(commands).v1_0, end_command_buffer(commands));
    may_fail!("vkEndCommandBuffer");
    result
}

/// Defines a hook that runs a block, and then records its command.
macro_rules! command {
    ($hook:ident, $table:ident.$function:ident($commands:ident $(, $name:ident: $ty:ty)* $(,)?) $counting:block) => {
        pub unsafe extern "system" fn $hook($commands: vk::CommandBuffer $(, $name: $ty)*) {
            $counting
            next!(device_of($commands).$table, $function($commands $(, $name)*));
        }
    };
}

fn count_barrier(reaches_host: bool) {
    if reaches_host { Count::HostBarriers.add(1) } else { Count::Barriers.add(1) }
}

fn count_dispatch(groups: [u32; 3]) {
    Count::Dispatches.add(1);
    Count::WorkGroups.add(groups.into_iter().map(u64::from).product());
}

fn count_copy(regions: u32) {
    Count::Copies.add(1);
    Count::CopyRegions.add(regions.into());
}

fn count_target(commands: vk::CommandBuffer, target: vk::Buffer) {
    let flags = lock(&device_of(commands).memory).flags_of(target);
    if flags.contains(Flags::HOST_CACHED) {
        Count::CopiesToCached.add(1);
    } else if flags.contains(Flags::HOST_VISIBLE) {
        Count::CopiesToUncached.add(1);
    }
}

command! { barrier, v1_0.cmd_pipeline_barrier(
    commands,
    after: vk::PipelineStageFlags,
    before: vk::PipelineStageFlags,
    flags: vk::DependencyFlags,
    memory_count: u32,
    memory: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier<'_>,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier<'_>,
) {
    count_barrier(before.contains(vk::PipelineStageFlags::HOST));
}}

command! { barrier2, v1_3.cmd_pipeline_barrier2(commands, info: *const vk::DependencyInfo<'_>) {
    // SAFETY: the caller passes a valid struct.
    let mut stages = unsafe {
        let memory = slice((*info).p_memory_barriers, (*info).memory_barrier_count);
        let buffers = slice((*info).p_buffer_memory_barriers, (*info).buffer_memory_barrier_count);
        memory.iter().map(|it| it.dst_stage_mask).chain(buffers.iter().map(|it| it.dst_stage_mask))
    };
    count_barrier(stages.any(|stage| stage.contains(vk::PipelineStageFlags2::HOST)));
}}

command! { dispatch, v1_0.cmd_dispatch(commands, x: u32, y: u32, z: u32) {
    count_dispatch([x, y, z]);
}}

command! { dispatch_base, v1_1.cmd_dispatch_base(
    commands, first_x: u32, first_y: u32, first_z: u32, x: u32, y: u32, z: u32
) {
    count_dispatch([x, y, z]);
}}

command! { copy_buffer, v1_0.cmd_copy_buffer(
    commands, source: vk::Buffer, target: vk::Buffer, count: u32, regions: *const vk::BufferCopy
) {
    count_copy(count);
    count_target(commands, target);
    // SAFETY: the caller passes this many.
    Count::CopiedBytes.add(unsafe { slice(regions, count) }.iter().map(|region| region.size).sum());
}}

command! { copy_buffer_to_image, v1_0.cmd_copy_buffer_to_image(
    commands,
    source: vk::Buffer,
    target: vk::Image,
    layout: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    count_copy(count);
}}

command! { copy_image_to_buffer, v1_0.cmd_copy_image_to_buffer(
    commands,
    source: vk::Image,
    layout: vk::ImageLayout,
    target: vk::Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    count_copy(count);
    count_target(commands, target);
}}

command! { copy_image, v1_0.cmd_copy_image(
    commands,
    source: vk::Image,
    source_layout: vk::ImageLayout,
    target: vk::Image,
    target_layout: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    count_copy(count);
}}

command! { fill_buffer, v1_0.cmd_fill_buffer(commands, target: vk::Buffer, offset: u64, size: u64, word: u32) {
    Count::Fills.add(1);
}}

command! { clear_image, v1_0.cmd_clear_color_image(
    commands,
    target: vk::Image,
    layout: vk::ImageLayout,
    color: *const vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    Count::Fills.add(1);
}}

command! { update_buffer, v1_0.cmd_update_buffer(
    commands, target: vk::Buffer, offset: u64, size: u64, bytes: *const std::ffi::c_void
) {
    Count::Updates.add(1);
}}

command! { write_timestamp, v1_0.cmd_write_timestamp(
    commands, stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32
) {
    Count::Timestamps.add(1);
}}

command! { push_descriptors, push_descriptor.cmd_push_descriptor_set_khr(
    commands,
    point: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
) {
    Count::DescriptorPushes.add(1);
}}
