//! The functions of extensions, which a program finds by name.

use std::ffi::c_void;

use opencl_sys::cl_int;

use super::dispatch::DISPATCH;
use super::object::Handle;
use super::shell::shell;
use crate::api::{command_buffer, kernel, launch, usm, variables};
use crate::core::CommandBuffer;

type Pointer = *mut c_void;

/// The entry point for a function, with these C parameters and this result.
macro_rules! entry {
    ($function:expr, ($($parameter:ty),*) -> $result:ty) => {{
        let entry: Option<unsafe extern "C" fn($($parameter),*) -> $result> = shell!(concat!("an extension's call (", stringify!($function), ")"), $function);
        entry.map(|entry| entry as Pointer)
    }};
}

/// That of a `clCommand*` call, which has these parameters of its own.
macro_rules! recorder {
    ($function:ident: $($own:ty),*) => {
        entry!(command_buffer::$function, (Pointer, Pointer, Pointer, $($own,)* u32, Pointer, Pointer, Pointer) -> cl_int)
    };
}

/// That of a `clEnqueue*` call, which has these parameters between its queue and its wait list.
macro_rules! command {
    ($function:expr, $($own:ty),*) => {
        entry!($function, (Pointer, $($own,)* u32, Pointer, Pointer) -> cl_int)
    };
}

/// Null for a name that is not known.
pub fn extension_function(name: &str) -> Pointer {
    let table = DISPATCH.0;
    let address = match name {
        "clIcdGetPlatformIDsKHR" => table.clGetPlatformIDs.map(|function| function as Pointer),
        // ocl-icd asks for this one too.
        "clGetPlatformInfo" => table.clGetPlatformInfo.map(|function| function as Pointer),
        "clCreateProgramWithILKHR" => table.clCreateProgramWithIL.map(|function| function as Pointer),
        "clCreateCommandQueueWithPropertiesKHR" => {
            table.clCreateCommandQueueWithProperties.map(|function| function as Pointer)
        }
        "clGetKernelSuggestedLocalWorkSizeKHR" => {
            entry!(launch::suggest_local_size, (Pointer, Pointer, u32, Pointer, Pointer, Pointer) -> cl_int)
        }
        "clSetKernelArgDevicePointerEXT" => entry!(kernel::set_device_address_argument, (Pointer, u32, u64) -> cl_int),
        _ => of_command_buffers(name).or_else(|| of_unified_memory(name)),
    };
    address.unwrap_or_default()
}

fn of_command_buffers(name: &str) -> Option<Pointer> {
    match name {
        "clCreateCommandBufferKHR" => entry!(command_buffer::create, (u32, Pointer, Pointer, *mut cl_int) -> Pointer),
        "clRetainCommandBufferKHR" => entry!(Handle::<CommandBuffer>::retain, (Pointer) -> cl_int),
        "clReleaseCommandBufferKHR" => entry!(Handle::<CommandBuffer>::release, (Pointer) -> cl_int),
        "clFinalizeCommandBufferKHR" => entry!(command_buffer::finalize, (Pointer) -> cl_int),
        "clGetCommandBufferInfoKHR" => entry!(command_buffer::info, (Pointer, u32, usize, Pointer, Pointer) -> cl_int),
        "clEnqueueCommandBufferKHR" => {
            entry!(command_buffer::enqueue, (u32, Pointer, Pointer, u32, Pointer, Pointer) -> cl_int)
        }
        "clCommandBarrierWithWaitListKHR" => recorder!(barrier: ),
        "clCommandCopyBufferKHR" => recorder!(copy_buffer: Pointer, Pointer, usize, usize, usize),
        "clCommandCopyBufferRectKHR" => {
            recorder!(copy_buffer_rect: Pointer, Pointer, Pointer, Pointer, Pointer, usize, usize, usize, usize)
        }
        "clCommandCopyBufferToImageKHR" => recorder!(copy_buffer_to_image: Pointer, Pointer, usize, Pointer, Pointer),
        "clCommandCopyImageKHR" => recorder!(copy_image: Pointer, Pointer, Pointer, Pointer, Pointer),
        "clCommandCopyImageToBufferKHR" => recorder!(copy_image_to_buffer: Pointer, Pointer, Pointer, Pointer, usize),
        "clCommandFillBufferKHR" => recorder!(fill_buffer: Pointer, Pointer, usize, usize, usize),
        "clCommandFillImageKHR" => recorder!(fill_image: Pointer, Pointer, Pointer, Pointer),
        "clCommandNDRangeKernelKHR" => recorder!(launch_range: Pointer, u32, Pointer, Pointer, Pointer),
        "clCommandSVMMemcpyKHR" => recorder!(copy_svm: Pointer, Pointer, usize),
        "clCommandSVMMemFillKHR" => recorder!(fill_svm: Pointer, Pointer, usize, usize),
        _ => None,
    }
}

fn of_unified_memory(name: &str) -> Option<Pointer> {
    match name {
        "clHostMemAllocINTEL" => entry!(usm::allocate_host, (Pointer, Pointer, usize, u32, *mut cl_int) -> Pointer),
        "clDeviceMemAllocINTEL" => {
            entry!(usm::allocate_device, (Pointer, Pointer, Pointer, usize, u32, *mut cl_int) -> Pointer)
        }
        "clSharedMemAllocINTEL" => {
            entry!(usm::allocate_shared, (Pointer, Pointer, Pointer, usize, u32, *mut cl_int) -> Pointer)
        }
        "clMemFreeINTEL" => entry!(usm::free, (Pointer, Pointer) -> cl_int),
        "clMemBlockingFreeINTEL" => entry!(usm::free_when_unused, (Pointer, Pointer) -> cl_int),
        "clGetMemAllocInfoINTEL" => entry!(usm::info, (Pointer, Pointer, u32, usize, Pointer, Pointer) -> cl_int),
        "clSetKernelArgMemPointerINTEL" => entry!(kernel::set_usm_argument, (Pointer, u32, Pointer) -> cl_int),
        "clEnqueueMemcpyINTEL" => command!(usm::copy, u32, Pointer, Pointer, usize),
        "clEnqueueMemFillINTEL" => command!(usm::fill, Pointer, Pointer, usize, usize),
        "clEnqueueMemsetINTEL" => command!(usm::set_bytes, Pointer, i32, usize),
        "clEnqueueMigrateMemINTEL" => command!(usm::migrate, Pointer, usize, u64),
        "clEnqueueMemAdviseINTEL" => command!(usm::advise, Pointer, usize, u32),
        "clEnqueueReadGlobalVariableINTEL" => {
            command!(variables::transfer::<false>, Pointer, Pointer, u32, usize, usize, Pointer)
        }
        "clEnqueueWriteGlobalVariableINTEL" => {
            command!(variables::transfer::<true>, Pointer, Pointer, u32, usize, usize, Pointer)
        }
        _ => None,
    }
}
