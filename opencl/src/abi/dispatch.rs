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

/// A function that gives `code` whatever its arguments are. Each `_` stands for one.
macro_rules! refuse {
    ($code:ident, $result:ty: $($argument:tt)*) => { |$($argument: Ignored),*| Result::<$result>::Err($code) };
}

/// The table, from the function for each call.
macro_rules! entry_points {
    ($($call:ident: $function:expr,)*) => {
        cl_icd_dispatch {
            $($call: shell!(stringify!($call), $function),)*
            // SAFETY: the rest are Direct3D's and later versions', each a pointer for which zero means none.
            ..unsafe { std::mem::zeroed() }
        }
    };
}

type Created = *mut c_void;

pub static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| Dispatch(Box::leak(Box::new(table()))));

fn table() -> cl_icd_dispatch {
    entry_points! {
        clGetPlatformIDs: platform::list,
        clGetPlatformInfo: platform::info,
        clGetExtensionFunctionAddress: platform::function,
        clGetExtensionFunctionAddressForPlatform: platform::function_of,
        clUnloadCompiler: || Ok(()),
        clUnloadPlatformCompiler: platform::unload_compiler,

        clGetDeviceIDs: device::list,
        clGetDeviceInfo: device_info::info,
        clRetainDevice: device::validate,
        clReleaseDevice: device::validate,
        clGetHostTimer: device::host_timer,
        clGetDeviceAndHostTimer: device::both_timers,
        clCreateSubDevices: device::partition,

        clCreateContext: context::create,
        clCreateContextFromType: context::create_from_type,
        clRetainContext: Handle::<Context>::retain,
        clReleaseContext: Handle::<Context>::release,
        clGetContextInfo: context::info,
        clSetContextDestructorCallback: Handle::<Context>::on_destruction,

        clCreateCommandQueue: queue::create,
        clCreateCommandQueueWithProperties: queue::create_with_properties,
        clRetainCommandQueue: Handle::<Queue>::retain,
        clReleaseCommandQueue: Handle::<Queue>::release,
        clGetCommandQueueInfo: queue::info,
        clSetCommandQueueProperty: queue::set_property,
        clFlush: queue::flush,
        clFinish: queue::finish,
        clEnqueueMarker: queue::marker,
        clEnqueueBarrier: queue::barrier,
        clEnqueueWaitForEvents: queue::wait_for_events,
        clEnqueueMarkerWithWaitList: queue::marker_after,
        clEnqueueBarrierWithWaitList: queue::barrier_after,

        clCreateUserEvent: event::create,
        clSetUserEventStatus: event::set_status,
        clSetEventCallback: event::set_callback,
        clWaitForEvents: event::wait,
        clRetainEvent: Handle::<Event>::retain,
        clReleaseEvent: Handle::<Event>::release,
        clGetEventInfo: event::info,
        clGetEventProfilingInfo: event::profiling_info,

        clCreateBuffer: buffer::create,
        clCreateBufferWithProperties: buffer::create_with_properties,
        clCreateSubBuffer: buffer::create_part,
        clRetainMemObject: Handle::<Memory>::retain,
        clReleaseMemObject: Handle::<Memory>::release,
        clSetMemObjectDestructorCallback: Handle::<Memory>::on_destruction,
        clGetMemObjectInfo: memory::info,
        clEnqueueMigrateMemObjects: memory::migrate,
        clEnqueueReadBuffer: buffer_transfer::read,
        clEnqueueWriteBuffer: buffer_transfer::write,
        clEnqueueCopyBuffer: buffer_transfer::copy,
        clEnqueueFillBuffer: buffer_transfer::fill,
        clEnqueueReadBufferRect: buffer_transfer::read_rect,
        clEnqueueWriteBufferRect: buffer_transfer::write_rect,
        clEnqueueCopyBufferRect: buffer_transfer::copy_rect,
        clEnqueueMapBuffer: map::buffer,
        clEnqueueMapImage: map::image,
        clEnqueueUnmapMemObject: map::unmap,

        clCreateImage: image::create,
        clCreateImageWithProperties: image::create_with_properties,
        clCreateImage2D: image::create_2d,
        clCreateImage3D: image::create_3d,
        clGetSupportedImageFormats: image::formats,
        clGetImageInfo: image::info,
        clEnqueueReadImage: image_transfer::read,
        clEnqueueWriteImage: image_transfer::write,
        clEnqueueFillImage: image_transfer::fill,
        clEnqueueCopyImage: image_transfer::copy,
        clEnqueueCopyImageToBuffer: image_transfer::copy_to_buffer,
        clEnqueueCopyBufferToImage: image_transfer::copy_from_buffer,

        clCreateSampler: sampler::create,
        clCreateSamplerWithProperties: sampler::create_with_properties,
        clRetainSampler: Handle::<Sampler>::retain,
        clReleaseSampler: Handle::<Sampler>::release,
        clGetSamplerInfo: sampler::info,

        clSVMAlloc: svm::allocate,
        clSVMFree: svm::free,
        clEnqueueSVMFree: svm::enqueue_free,
        clEnqueueSVMMemcpy: svm::copy,
        clEnqueueSVMMemFill: svm::fill,
        clEnqueueSVMMap: svm::map,
        clEnqueueSVMUnmap: svm::unmap,
        clEnqueueSVMMigrateMem: svm::migrate,

        clCreateProgramWithSource: program::create_with_source,
        clCreateProgramWithIL: program::create_with_il,
        clCreateProgramWithBinary: program::create_with_binary,
        clCreateProgramWithBuiltInKernels: program::create_with_built_in_kernels,
        clSetProgramSpecializationConstant: program::specialize,
        clRetainProgram: Handle::<Program>::retain,
        clReleaseProgram: Handle::<Program>::release,
        clGetProgramInfo: program::info,
        clBuildProgram: build::build,
        clCompileProgram: build::compile,
        clLinkProgram: build::link,
        clGetProgramBuildInfo: build::info,

        clCreateKernel: kernel::create,
        clCreateKernelsInProgram: kernel::create_all,
        clCloneKernel: kernel::clone,
        clRetainKernel: Handle::<Kernel>::retain,
        clReleaseKernel: Handle::<Kernel>::release,
        clSetKernelArg: kernel::set_argument,
        clSetKernelArgSVMPointer: kernel::set_svm_argument,
        clSetKernelExecInfo: kernel::set_exec_info,
        clGetKernelInfo: kernel_info::info,
        clGetKernelArgInfo: kernel_info::argument_info,
        clGetKernelWorkGroupInfo: kernel_info::work_group_info,
        clGetKernelSubGroupInfo: kernel_info::sub_group_info,
        clGetKernelSubGroupInfoKHR: kernel_info::sub_group_info,
        clEnqueueNDRangeKernel: launch::range,
        clEnqueueTask: launch::task,

        // The optional parts of OpenCL 3.0 that no device has.
        clEnqueueNativeKernel: refuse!(CL_INVALID_OPERATION, (): _ _ _ _ _ _ _ _ _ _),
        clCreatePipe: refuse!(CL_INVALID_OPERATION, Created: _ _ _ _ _),
        clGetPipeInfo: refuse!(CL_INVALID_MEM_OBJECT, (): _ _ _ _ _),
        clSetDefaultDeviceCommandQueue: refuse!(CL_INVALID_OPERATION, (): _ _ _),
        clSetProgramReleaseCallback: refuse!(CL_INVALID_OPERATION, (): _ _ _),

        // The loader exports these whatever extensions a driver has.
        clCreateSubDevicesEXT: refuse!(CL_INVALID_VALUE, (): _ _ _ _ _),
        clRetainDeviceEXT: device::validate,
        clReleaseDeviceEXT: device::validate,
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
