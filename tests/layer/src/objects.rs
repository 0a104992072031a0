//! Making and destroying objects, which is counted and may fail.

use std::collections::HashMap;

use ash::vk::{self, Handle};

use crate::counts::{Count, misuse};
use crate::loader::{Device, device_of};
use crate::pointers::slice;
use crate::settings::SETTINGS;
use crate::{lock, queues};

/// How many command buffers each pool has, since they go with it.
pub type Pools = HashMap<vk::CommandPool, u64>;

/// What else happens in the life of an object.
trait Object: Handle + Copy {
    type Info<'a>;

    /// Whether the pretended device can make it.
    fn is_possible(_: &Self::Info<'_>) -> bool {
        true
    }

    fn created(self, _: &Device, _: &Self::Info<'_>) {}

    fn destroyed(self, _: &Device) {}
}

/// Defines a module with the two hooks for a type of object.
macro_rules! object {
    ($module:ident, $count:ident, $ty:ident, $info:ident, $create:ident, $destroy:ident $(, { $($more:item)* })?) => {
        pub mod $module {
            use super::*;

            impl Object for vk::$ty {
                type Info<'a> = vk::$info<'a>;
                $($($more)*)?
            }

            pub unsafe extern "system" fn create(
                handle: vk::Device,
                info: *const vk::$info<'_>,
                allocator: *const vk::AllocationCallbacks<'_>,
                out: *mut vk::$ty,
            ) -> vk::Result {
                may_fail!(concat!("vkCreate", stringify!($ty)));
                let device = device_of(handle);
                // SAFETY: the caller passes a valid struct.
                let info = unsafe { &*info };
                if !vk::$ty::is_possible(info) {
                    misuse(concat!("vkCreate", stringify!($ty), " is past the device's limits"));
                    return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
                }
                let result = next!(device.v1_0, $create(handle, info, allocator, out));
                if result == vk::Result::SUCCESS {
                    // SAFETY: the call has written it.
                    unsafe { *out }.created(&device, info);
                    Count::$count.made(1);
                }
                result
            }

            pub unsafe extern "system" fn destroy(
                handle: vk::Device,
                object: vk::$ty,
                allocator: *const vk::AllocationCallbacks<'_>,
            ) {
                let device = device_of(handle);
                if !object.is_null() {
                    object.destroyed(&device);
                    Count::$count.gone(1);
                }
                next!(device.v1_0, $destroy(handle, object, allocator));
            }
        }
    };
}

object! { buffer_view, Views, BufferView, BufferViewCreateInfo, create_buffer_view, destroy_buffer_view }
object! { image, Images, Image, ImageCreateInfo, create_image, destroy_image }
object! { image_view, Views, ImageView, ImageViewCreateInfo, create_image_view, destroy_image_view }
object! { sampler, Others, Sampler, SamplerCreateInfo, create_sampler, destroy_sampler }
object! { semaphore, Others, Semaphore, SemaphoreCreateInfo, create_semaphore, destroy_semaphore }
object! { event, Others, Event, EventCreateInfo, create_event, destroy_event }
object! { query_pool, QueryPools, QueryPool, QueryPoolCreateInfo, create_query_pool, destroy_query_pool }
object! {
    set_layout, Others, DescriptorSetLayout, DescriptorSetLayoutCreateInfo,
    create_descriptor_set_layout, destroy_descriptor_set_layout
}
object! {
    pipeline_layout, Others, PipelineLayout, PipelineLayoutCreateInfo, create_pipeline_layout, destroy_pipeline_layout
}
object! {
    descriptor_pool, DescriptorPools, DescriptorPool, DescriptorPoolCreateInfo,
    create_descriptor_pool, destroy_descriptor_pool
}

object! { buffer, Buffers, Buffer, BufferCreateInfo, create_buffer, destroy_buffer, {
    fn is_possible(info: &vk::BufferCreateInfo) -> bool {
        SETTINGS.max_buffer_size.is_none_or(|limit| info.size <= limit)
    }

    fn destroyed(self, device: &Device) {
        lock(&device.memory).forget(self);
    }
}}

object! { fence, Fences, Fence, FenceCreateInfo, create_fence, destroy_fence, {
    fn destroyed(self, device: &Device) {
        queues::forget_fence(device, self);
    }
}}

object! { command_pool, CommandPools, CommandPool, CommandPoolCreateInfo, create_command_pool, destroy_command_pool, {
    fn destroyed(self, device: &Device) {
        Count::CommandBuffers.gone(lock(&device.pools).remove(&self).unwrap_or(0));
    }
}}

object! {
    shader_module, ShaderModules, ShaderModule, ShaderModuleCreateInfo, create_shader_module, destroy_shader_module, {
    fn created(self, device: &Device, info: &vk::ShaderModuleCreateInfo) {
        // SAFETY: the driver has just accepted this code.
        let words = unsafe { slice(info.p_code, (info.code_size / 4) as u32) };
        lock(&device.pipelines).add_module(self, words);
    }

    fn destroyed(self, device: &Device) {
        lock(&device.pipelines).forget_module(self);
    }
}}

pub unsafe extern "system" fn allocate_descriptor_sets(
    device: vk::Device,
    info: *const vk::DescriptorSetAllocateInfo<'_>,
    out: *mut vk::DescriptorSet,
) -> vk::Result {
    // SAFETY: the caller passes a valid struct, and room for its count. A failure has to leave them null.
    let count = unsafe {
        out.write_bytes(0, (*info).descriptor_set_count as usize);
        (*info).descriptor_set_count
    };
    may_fail!("vkAllocateDescriptorSets");
    let result = next!(device_of(device).v1_0, allocate_descriptor_sets(device, info, out));
    if result == vk::Result::SUCCESS {
        Count::DescriptorSets.add(count.into());
    }
    result
}

pub unsafe extern "system" fn allocate_command_buffers(
    handle: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: the caller passes a valid struct.
    let info = unsafe { &*info };
    // SAFETY: the caller passes room for its count. A failure has to leave them null.
    unsafe { out.write_bytes(0, info.command_buffer_count as usize) };
    may_fail!("vkAllocateCommandBuffers");
    let device = device_of(handle);
    let result = next!(device.v1_0, allocate_command_buffers(handle, info, out));
    if result == vk::Result::SUCCESS {
        *lock(&device.pools).entry(info.command_pool).or_default() += u64::from(info.command_buffer_count);
        Count::CommandBuffers.made(info.command_buffer_count.into());
    }
    result
}

pub unsafe extern "system" fn free_command_buffers(
    handle: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    buffers: *const vk::CommandBuffer,
) {
    let device = device_of(handle);
    // SAFETY: the caller passes this many.
    let freed = unsafe { slice(buffers, count) }.iter().filter(|buffer| !buffer.is_null()).count() as u64;
    lock(&device.pools).entry(pool).and_modify(|left| *left = left.saturating_sub(freed));
    Count::CommandBuffers.gone(freed);
    next!(device.v1_0, free_command_buffers(handle, pool, count, buffers));
}
