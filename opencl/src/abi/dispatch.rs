//! The table through which the loader calls the driver, and the symbols by which it first finds it.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use super::from_c::Ignored;
use super::object::{Dispatch, Handle};
use super::shell::shell;
use crate::api::*;
use crate::core::{Context, Event, Kernel, Memory, Program, Queue, Sampler};
use crate::status::Result;

/// An entry point that gives `code` whatever its arguments are. Each `_` stands for one.
macro_rules! refuse {
    ($code:ident, $result:ty: $($argument:tt)*) => { shell(|$($argument: Ignored),*| Result::<$result>::Err($code)) };
}

type Created = *mut c_void;

pub static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| Dispatch(Box::leak(Box::new(table()))));

fn table() -> cl_icd_dispatch {
    cl_icd_dispatch {
        clGetPlatformIDs: shell(platform::list),
        clGetPlatformInfo: shell(platform::info),
        clGetExtensionFunctionAddress: shell(platform::function),
        clGetExtensionFunctionAddressForPlatform: shell(platform::function_of),
        clUnloadCompiler: shell(|| Ok(())),
        clUnloadPlatformCompiler: shell(platform::unload_compiler),

        clGetDeviceIDs: shell(device::list),
        clGetDeviceInfo: shell(device_info::info),
        clRetainDevice: shell(device::validate),
        clReleaseDevice: shell(device::validate),
        clGetHostTimer: shell(device::host_timer),
        clGetDeviceAndHostTimer: shell(device::both_timers),
        clCreateSubDevices: shell(device::partition),

        clCreateContext: shell(context::create),
        clCreateContextFromType: shell(context::create_from_type),
        clRetainContext: shell(Handle::<Context>::retain),
        clReleaseContext: shell(Handle::<Context>::release),
        clGetContextInfo: shell(context::info),
        clSetContextDestructorCallback: shell(Handle::<Context>::on_destruction),

        clCreateCommandQueue: shell(queue::create),
        clCreateCommandQueueWithProperties: shell(queue::create_with_properties),
        clRetainCommandQueue: shell(Handle::<Queue>::retain),
        clReleaseCommandQueue: shell(Handle::<Queue>::release),
        clGetCommandQueueInfo: shell(queue::info),
        clSetCommandQueueProperty: shell(queue::set_property),
        clFlush: shell(queue::flush),
        clFinish: shell(queue::finish),
        clEnqueueMarker: shell(queue::marker),
        clEnqueueBarrier: shell(queue::barrier),
        clEnqueueWaitForEvents: shell(queue::wait_for_events),
        clEnqueueMarkerWithWaitList: shell(queue::marker_after),
        clEnqueueBarrierWithWaitList: shell(queue::barrier_after),

        clCreateUserEvent: shell(event::create),
        clSetUserEventStatus: shell(event::set_status),
        clSetEventCallback: shell(event::set_callback),
        clWaitForEvents: shell(event::wait),
        clRetainEvent: shell(Handle::<Event>::retain),
        clReleaseEvent: shell(Handle::<Event>::release),
        clGetEventInfo: shell(event::info),
        clGetEventProfilingInfo: shell(event::profiling_info),

        clCreateBuffer: shell(buffer::create),
        clCreateBufferWithProperties: shell(buffer::create_with_properties),
        clCreateSubBuffer: shell(buffer::create_part),
        clRetainMemObject: shell(Handle::<Memory>::retain),
        clReleaseMemObject: shell(Handle::<Memory>::release),
        clSetMemObjectDestructorCallback: shell(Handle::<Memory>::on_destruction),
        clGetMemObjectInfo: shell(memory::info),
        clEnqueueMigrateMemObjects: shell(memory::migrate),
        clEnqueueReadBuffer: shell(buffer_transfer::read),
        clEnqueueWriteBuffer: shell(buffer_transfer::write),
        clEnqueueCopyBuffer: shell(buffer_transfer::copy),
        clEnqueueFillBuffer: shell(buffer_transfer::fill),
        clEnqueueReadBufferRect: shell(buffer_transfer::read_rect),
        clEnqueueWriteBufferRect: shell(buffer_transfer::write_rect),
        clEnqueueCopyBufferRect: shell(buffer_transfer::copy_rect),
        clEnqueueMapBuffer: shell(map::buffer),
        clEnqueueMapImage: shell(map::image),
        clEnqueueUnmapMemObject: shell(map::unmap),

        clCreateImage: shell(image::create),
        clCreateImageWithProperties: shell(image::create_with_properties),
        clCreateImage2D: shell(image::create_2d),
        clCreateImage3D: shell(image::create_3d),
        clGetSupportedImageFormats: shell(image::formats),
        clGetImageInfo: shell(image::info),
        clEnqueueReadImage: shell(image_transfer::read),
        clEnqueueWriteImage: shell(image_transfer::write),
        clEnqueueFillImage: shell(image_transfer::fill),
        clEnqueueCopyImage: shell(image_transfer::copy),
        clEnqueueCopyImageToBuffer: shell(image_transfer::copy_to_buffer),
        clEnqueueCopyBufferToImage: shell(image_transfer::copy_from_buffer),

        clCreateSampler: shell(sampler::create),
        clCreateSamplerWithProperties: shell(sampler::create_with_properties),
        clRetainSampler: shell(Handle::<Sampler>::retain),
        clReleaseSampler: shell(Handle::<Sampler>::release),
        clGetSamplerInfo: shell(sampler::info),

        clSVMAlloc: shell(svm::allocate),
        clSVMFree: shell(svm::free),
        clEnqueueSVMFree: shell(svm::enqueue_free),
        clEnqueueSVMMemcpy: shell(svm::copy),
        clEnqueueSVMMemFill: shell(svm::fill),
        clEnqueueSVMMap: shell(svm::map),
        clEnqueueSVMUnmap: shell(svm::unmap),
        clEnqueueSVMMigrateMem: shell(svm::migrate),

        clCreateProgramWithSource: shell(program::create_with_source),
        clCreateProgramWithIL: shell(program::create_with_il),
        clCreateProgramWithBinary: shell(program::create_with_binary),
        clCreateProgramWithBuiltInKernels: shell(program::create_with_built_in_kernels),
        clSetProgramSpecializationConstant: shell(program::specialize),
        clRetainProgram: shell(Handle::<Program>::retain),
        clReleaseProgram: shell(Handle::<Program>::release),
        clGetProgramInfo: shell(program::info),
        clBuildProgram: shell(build::build),
        clCompileProgram: shell(build::compile),
        clLinkProgram: shell(build::link),
        clGetProgramBuildInfo: shell(build::info),

        clCreateKernel: shell(kernel::create),
        clCreateKernelsInProgram: shell(kernel::create_all),
        clCloneKernel: shell(kernel::clone),
        clRetainKernel: shell(Handle::<Kernel>::retain),
        clReleaseKernel: shell(Handle::<Kernel>::release),
        clSetKernelArg: shell(kernel::set_argument),
        clSetKernelArgSVMPointer: shell(kernel::set_svm_argument),
        clSetKernelExecInfo: shell(kernel::set_exec_info),
        clGetKernelInfo: shell(kernel_info::info),
        clGetKernelArgInfo: shell(kernel_info::argument_info),
        clGetKernelWorkGroupInfo: shell(kernel_info::work_group_info),
        clGetKernelSubGroupInfo: shell(kernel_info::sub_group_info),
        clGetKernelSubGroupInfoKHR: shell(kernel_info::sub_group_info),
        clEnqueueNDRangeKernel: shell(launch::range),
        clEnqueueTask: shell(launch::task),

        // The optional parts of OpenCL 3.0 that no device has.
        clEnqueueNativeKernel: refuse!(CL_INVALID_OPERATION, (): _ _ _ _ _ _ _ _ _ _),
        clCreatePipe: refuse!(CL_INVALID_OPERATION, Created: _ _ _ _ _),
        clGetPipeInfo: refuse!(CL_INVALID_MEM_OBJECT, (): _ _ _ _ _),
        clSetDefaultDeviceCommandQueue: refuse!(CL_INVALID_OPERATION, (): _ _ _),
        clSetProgramReleaseCallback: refuse!(CL_INVALID_OPERATION, (): _ _ _),

        // The loader exports these whatever extensions a driver has.
        clCreateSubDevicesEXT: refuse!(CL_INVALID_VALUE, (): _ _ _ _ _),
        clRetainDeviceEXT: shell(device::validate),
        clReleaseDeviceEXT: shell(device::validate),
        clGetGLContextInfoKHR: refuse!(CL_INVALID_OPERATION, (): _ _ _ _ _),
        clCreateFromGLBuffer: refuse!(CL_INVALID_CONTEXT, Created: _ _ _),
        clCreateFromGLRenderbuffer: refuse!(CL_INVALID_CONTEXT, Created: _ _ _),
        clCreateFromGLTexture: refuse!(CL_INVALID_CONTEXT, Created: _ _ _ _ _),
        clCreateFromGLTexture2D: refuse!(CL_INVALID_CONTEXT, Created: _ _ _ _ _),
        clCreateFromGLTexture3D: refuse!(CL_INVALID_CONTEXT, Created: _ _ _ _ _),
        clCreateEventFromGLsyncKHR: refuse!(CL_INVALID_CONTEXT, Created: _ _),
        clGetGLObjectInfo: refuse!(CL_INVALID_GL_OBJECT, (): _ _ _),
        clGetGLTextureInfo: refuse!(CL_INVALID_GL_OBJECT, (): _ _ _ _ _),
        clEnqueueAcquireGLObjects: refuse!(CL_INVALID_CONTEXT, (): _ _ _ _ _ _),
        clEnqueueReleaseGLObjects: refuse!(CL_INVALID_CONTEXT, (): _ _ _ _ _ _),
        clCreateFromEGLImageKHR: refuse!(CL_INVALID_OPERATION, Created: _ _ _ _ _),
        clCreateEventFromEGLSyncKHR: refuse!(CL_INVALID_OPERATION, Created: _ _ _),
        clEnqueueAcquireEGLObjectsKHR: refuse!(CL_INVALID_OPERATION, (): _ _ _ _ _ _),
        clEnqueueReleaseEGLObjectsKHR: refuse!(CL_INVALID_OPERATION, (): _ _ _ _ _ _),

        // SAFETY: the rest are Direct3D's and later versions', each a pointer for which zero means none.
        ..unsafe { std::mem::zeroed() }
    }
}

/// # Safety
///
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: by the caller's promise.
    DISPATCH.0.clGetExtensionFunctionAddress.map_or(std::ptr::null_mut(), |function| unsafe { function(name) })
}

/// # Safety
///
/// The pointers are as `clGetPlatformIDs` requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: by the caller's promise.
    DISPATCH
        .0
        .clGetPlatformIDs
        .map_or(CL_PLATFORM_NOT_FOUND_KHR, |function| unsafe { function(room, platforms, count) })
}
