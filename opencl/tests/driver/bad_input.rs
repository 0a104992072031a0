//! What programs really pass, and then carry on.

use crate::support::*;

#[test]
fn a_handle_of_another_kind_is_refused_as_a_null_one_is() {
    let cl = Cl::new();
    let (kernel, buffer) = (cl.kernel("kernel void k(global int *x) { *x = 5; }", ""), cl.buffer(&[0]));
    // The loader itself answers for a null first argument.
    let wrong = cl.device;
    let retains = [
        (clRetainContext as unsafe extern "system" fn(Object) -> cl_int, CL_INVALID_CONTEXT),
        (clRetainCommandQueue, CL_INVALID_COMMAND_QUEUE),
        (clReleaseMemObject, CL_INVALID_MEM_OBJECT),
        (clReleaseSampler, CL_INVALID_SAMPLER),
        (clReleaseProgram, CL_INVALID_PROGRAM),
        (clRetainKernel, CL_INVALID_KERNEL),
        (clReleaseEvent, CL_INVALID_EVENT),
        (clFinish, CL_INVALID_COMMAND_QUEUE),
    ];
    retains.into_iter().for_each(|(call, code)| assert_eq!(cl!(call(wrong)), code));
    for bad in [null_mut(), wrong, std::ptr::without_provenance_mut(12)] {
        assert_eq!(
            cl!(clEnqueueCopyBuffer(cl.queue, buffer, bad, 0, 0, 4, 0, null(), null_mut())),
            CL_INVALID_MEM_OBJECT
        );
        assert_eq!(
            cl!(clEnqueueNDRangeKernel(cl.queue, bad, 1, null(), &1, null(), 0, null(), null_mut())),
            CL_INVALID_KERNEL
        );
        assert_eq!(cl!(clEnqueueMarkerWithWaitList(cl.queue, 1, &bad, null_mut())), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(
            cl!(clSetKernelArg(kernel, 0, 8, (&raw const bad).cast())),
            if bad.is_null() { 0 } else { CL_INVALID_MEM_OBJECT }
        );
    }
    assert_eq!(create!(clCreateCommandQueue(cl.context, cl.context, 0)), Err(CL_INVALID_DEVICE));
    assert_eq!(cl.result_of(kernel)[0], 5);
}

#[test]
fn unknown_queries_types_and_functions_are_answered() {
    let cl = Cl::new();
    assert_eq!(cl!(clGetDeviceInfo(cl.device, CL_DEVICE_WARP_SIZE_NV, 0, null_mut(), &mut 0)), CL_INVALID_VALUE);
    assert_eq!(
        cl!(clGetDeviceInfo(cl.device, CL_DEVICE_NAME, 1, [0u8; 1].as_mut_ptr().cast(), null_mut())),
        CL_INVALID_VALUE
    );
    let find = |device_type| cl!(clGetDeviceIDs(cl.platform, device_type, 0, null_mut(), &mut 0));
    assert_eq!([u64::MAX, CL_DEVICE_TYPE_ALL, 1 << 20].map(find), [CL_SUCCESS, CL_SUCCESS, CL_INVALID_DEVICE_TYPE]);
    assert!(
        cl!(clGetExtensionFunctionAddressForPlatform(cl.platform, c"clCreateSemaphoreWithPropertiesKHR".as_ptr()))
            .is_null()
    );
    assert_eq!(create!(clCreateFromGLBuffer(cl.context, 0, 1)), Err(CL_INVALID_CONTEXT));
    assert_eq!(create!(clCreatePipe(cl.context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
}

#[test]
fn sizes_at_the_ends_of_their_types_are_errors() {
    let cl = Cl::new();
    let (buffer, max, host) = (cl.buffer(&[0u8; 64]), usize::MAX, [0u8; 64].as_mut_ptr().cast());
    assert_eq!(create!(clCreateBuffer(cl.context, 0, max, null_mut())), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(
        cl!(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, max, 2, host, 0, null(), null_mut())),
        CL_INVALID_VALUE
    );
    for (origin, size, pitch) in
        [([max; 3], [1; 3], 0), ([0; 3], [max; 3], 0), ([0; 3], [1, 3, 1], max), ([0; 3], [0; 3], 0)]
    {
        let code = cl!(clEnqueueReadBufferRect(
            cl.queue,
            buffer,
            CL_TRUE,
            origin.as_ptr(),
            [0; 3].as_ptr(),
            size.as_ptr(),
            pitch,
            0,
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(code, CL_INVALID_VALUE);
    }
    let mut format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_FLOAT };
    assert_eq!(
        create!(clCreateImage3D(cl.context, 0, &mut format, max, max, max, 0, 0, null_mut())),
        Err(CL_INVALID_IMAGE_SIZE)
    );
    let kernel = cl.kernel("kernel void k() {}", "");
    let launch = |offset: [usize; 2], global: [usize; 2]| {
        cl!(clEnqueueNDRangeKernel(
            cl.queue,
            kernel,
            2,
            offset.as_ptr(),
            global.as_ptr(),
            null(),
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!(
        [launch([0; 2], [max; 2]), launch([max; 2], [1; 2])],
        [CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_GLOBAL_OFFSET]
    );
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() {
    if !is_child() {
        return drop(run_child(&[]));
    }
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k(global int *x) { *x = 5; }", "");
    assert_eq!(cl.result_of(kernel)[0], 5);
    let pages: u64 = std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    let limit = libc::rlimit { rlim_cur: pages * 4096 + (600 << 20), rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the limit is a valid struct, and this process is the test's own.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    let allocate = || create!(clCreateBuffer(cl.context, 0, 1 << 30, null_mut()));
    assert_eq!((0..1000).find_map(|_| allocate().err()), Some(CL_MEM_OBJECT_ALLOCATION_FAILURE));
    assert_eq!(cl.result_of(kernel)[0], 5);
}

#[test]
fn with_no_vulkan_driver_there_is_no_platform() {
    let output =
        command("clinfo").env("VK_ICD_FILENAMES", "/nowhere.json").env_remove("VULCLAN_VALIDATE").output().unwrap();
    let printed = both_streams(&output);
    assert!(output.status.success() && printed.contains("vulclan: no Vulkan driver could be loaded; VK_"), "{printed}");
}
