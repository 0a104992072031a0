//! The calls that the layer intercepts, by name.

use std::ffi::CStr;

use ash::vk;

use crate::{adapter, addresses, commands, give_up, loader, memory, objects, pipelines, queues};

type Function = unsafe extern "system" fn();

/// Finds a hook by the name of its type, which the compiler checks.
macro_rules! find {
    ($name:expr, $($ty:ident => $hook:path,)*) => {
        $(if without_suffix(&stringify!($ty)["PFN_".len()..]) == $name {
            // SAFETY: whoever asks for a function by name turns it back into the type of that name.
            return Some(unsafe { std::mem::transmute::<vk::$ty, Function>($hook) });
        })*
    };
}

/// Finds a function that ends the process, for calls that would go wrong or be miscounted if they were passed on.
macro_rules! refuse {
    ($name:expr, $($call:ident,)*) => {
        $(if stringify!($call) == $name {
            extern "system" fn refusal() {
                give_up(concat!(stringify!($call), " is not modelled"))
            }
            return Some(refusal);
        })*
    };
}

/// A function that was promoted to the core has the same hook under both names.
fn without_suffix(name: &str) -> &str {
    name.strip_suffix("KHR").unwrap_or(name)
}

pub fn of_instance(name: &CStr) -> Option<Function> {
    let name = without_suffix(name.to_str().ok()?);
    find! { name,
        PFN_vkGetInstanceProcAddr => loader::get_instance_proc_addr,
        PFN_vkGetDeviceProcAddr => loader::get_device_proc_addr,
        PFN_vkCreateInstance => loader::create_instance,
        PFN_vkDestroyInstance => loader::destroy_instance,
        PFN_vkCreateDevice => loader::create_device,
        PFN_vkEnumerateDeviceExtensionProperties => adapter::extensions,
        PFN_vkGetPhysicalDeviceProperties => adapter::properties,
        PFN_vkGetPhysicalDeviceProperties2 => adapter::properties2,
        PFN_vkGetPhysicalDeviceFeatures2 => adapter::features2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => adapter::queue_families,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => adapter::queue_families2,
        PFN_vkGetPhysicalDeviceMemoryProperties => memory::properties,
        PFN_vkGetPhysicalDeviceMemoryProperties2 => memory::properties2,
    }
    None
}

pub fn of_device(name: &CStr) -> Option<Function> {
    let name = without_suffix(name.to_str().ok()?);
    find! { name,
        PFN_vkGetDeviceProcAddr => loader::get_device_proc_addr,
        PFN_vkDestroyDevice => loader::destroy_device,

        PFN_vkGetDeviceQueue => queues::get,
        PFN_vkGetDeviceQueue2 => queues::get2,
        PFN_vkQueueSubmit => queues::submit,
        PFN_vkQueueWaitIdle => queues::wait_for_queue,
        PFN_vkDeviceWaitIdle => queues::wait_for_device,
        PFN_vkWaitForFences => queues::wait_for_fences,
        PFN_vkGetFenceStatus => queues::fence_status,
        PFN_vkResetFences => queues::reset_fences,
        PFN_vkGetQueryPoolResults => queues::query_results,

        PFN_vkAllocateMemory => memory::allocate,
        PFN_vkFreeMemory => memory::free,
        PFN_vkMapMemory => memory::map,
        PFN_vkUnmapMemory => memory::unmap,
        PFN_vkFlushMappedMemoryRanges => memory::flush,
        PFN_vkInvalidateMappedMemoryRanges => memory::invalidate,
        PFN_vkGetBufferMemoryRequirements => memory::buffer_requirements,
        PFN_vkGetBufferMemoryRequirements2 => memory::buffer_requirements2,
        PFN_vkGetDeviceBufferMemoryRequirements => memory::planned_buffer_requirements,
        PFN_vkGetImageMemoryRequirements => memory::image_requirements,
        PFN_vkGetImageMemoryRequirements2 => memory::image_requirements2,
        PFN_vkGetDeviceImageMemoryRequirements => memory::planned_image_requirements,
        PFN_vkGetMemoryHostPointerPropertiesEXT => memory::host_pointer_properties,
        PFN_vkBindBufferMemory => memory::bind_buffer,
        PFN_vkBindBufferMemory2 => memory::bind_buffers,
        PFN_vkGetBufferDeviceAddress => addresses::of_buffer,
        PFN_vkBindImageMemory => memory::bind_image,
        PFN_vkBindImageMemory2 => memory::bind_images,

        PFN_vkCreateBuffer => objects::buffer::create,
        PFN_vkDestroyBuffer => objects::buffer::destroy,
        PFN_vkCreateBufferView => objects::buffer_view::create,
        PFN_vkDestroyBufferView => objects::buffer_view::destroy,
        PFN_vkCreateImage => objects::image::create,
        PFN_vkDestroyImage => objects::image::destroy,
        PFN_vkCreateImageView => objects::image_view::create,
        PFN_vkDestroyImageView => objects::image_view::destroy,
        PFN_vkCreateSampler => objects::sampler::create,
        PFN_vkDestroySampler => objects::sampler::destroy,
        PFN_vkCreateFence => objects::fence::create,
        PFN_vkDestroyFence => objects::fence::destroy,
        PFN_vkCreateSemaphore => objects::semaphore::create,
        PFN_vkDestroySemaphore => objects::semaphore::destroy,
        PFN_vkCreateEvent => objects::event::create,
        PFN_vkDestroyEvent => objects::event::destroy,
        PFN_vkCreateQueryPool => objects::query_pool::create,
        PFN_vkDestroyQueryPool => objects::query_pool::destroy,
        PFN_vkCreateDescriptorSetLayout => objects::set_layout::create,
        PFN_vkDestroyDescriptorSetLayout => objects::set_layout::destroy,
        PFN_vkCreatePipelineLayout => objects::pipeline_layout::create,
        PFN_vkDestroyPipelineLayout => objects::pipeline_layout::destroy,
        PFN_vkCreateDescriptorPool => objects::descriptor_pool::create,
        PFN_vkDestroyDescriptorPool => objects::descriptor_pool::destroy,
        PFN_vkAllocateDescriptorSets => objects::allocate_descriptor_sets,
        PFN_vkCreateCommandPool => objects::command_pool::create,
        PFN_vkDestroyCommandPool => objects::command_pool::destroy,
        PFN_vkAllocateCommandBuffers => objects::allocate_command_buffers,
        PFN_vkFreeCommandBuffers => objects::free_command_buffers,
        PFN_vkCreateShaderModule => addresses::create_shader_module,
        PFN_vkDestroyShaderModule => objects::shader_module::destroy,

        PFN_vkCreateComputePipelines => pipelines::create,
        PFN_vkDestroyPipeline => pipelines::destroy,
        PFN_vkCreatePipelineCache => pipelines::create_cache,
        PFN_vkDestroyPipelineCache => pipelines::destroy_cache,
        PFN_vkGetPipelineCacheData => pipelines::cache_data,
        PFN_vkMergePipelineCaches => pipelines::merge_caches,

        PFN_vkResetCommandPool => commands::reset_pool,
        PFN_vkResetCommandBuffer => commands::reset,
        PFN_vkBeginCommandBuffer => commands::begin,
        PFN_vkEndCommandBuffer => commands::end,
        PFN_vkCmdPipelineBarrier => commands::barrier,
        PFN_vkCmdPipelineBarrier2 => commands::barrier2,
        PFN_vkCmdDispatch => commands::dispatch,
        PFN_vkCmdDispatchBase => commands::dispatch_base,
        PFN_vkCmdCopyBuffer => commands::copy_buffer,
        PFN_vkCmdCopyBufferToImage => commands::copy_buffer_to_image,
        PFN_vkCmdCopyImageToBuffer => commands::copy_image_to_buffer,
        PFN_vkCmdCopyImage => commands::copy_image,
        PFN_vkCmdFillBuffer => commands::fill_buffer,
        PFN_vkCmdClearColorImage => commands::clear_image,
        PFN_vkCmdUpdateBuffer => commands::update_buffer,
        PFN_vkCmdWriteTimestamp => commands::write_timestamp,
        PFN_vkCmdPushDescriptorSetKHR => commands::push_descriptors,
    }
    unmodelled(name)
}

fn unmodelled(name: &str) -> Option<Function> {
    refuse! { name,
        vkQueueSubmit2,
        vkQueueBindSparse,
        vkQueuePresent,
        vkMapMemory2,
        vkUnmapMemory2,
        vkCreateGraphicsPipelines,
        vkCmdDispatchIndirect,
        vkCmdCopyBuffer2,
        vkCmdCopyBufferToImage2,
        vkCmdCopyImageToBuffer2,
        vkCmdCopyImage2,
    }
    None
}
