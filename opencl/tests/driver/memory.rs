//! Buffers, images and shared virtual memory: where the host can reach the device's memory, and where it cannot.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const NEGATE: &str = "kernel void k(global int *x) { x[get_global_id(0)] *= -1; }";

/// Runs the current test in the other two ways too.
fn on_every_kind_of_device() -> Cl {
    if !is_child() {
        run_child(&[("VULCLAN_STAGING", "1")]);
        run_child(&[("VULCLAN_DEVICE", "interp")]);
    }
    Cl::new()
}

fn at<'a, T>(pointer: Object, count: usize) -> &'a mut [T] {
    // SAFETY: each test has mapped this much, and uses it only until it unmaps it.
    unsafe { std::slice::from_raw_parts_mut(pointer.cast(), count) }
}

#[test]
fn a_mapping_shows_a_kernels_results_and_gives_it_the_hosts() {
    let cl = on_every_kind_of_device();
    let (kernel, mut own) = (cl.kernel(NEGATE, ""), (0..128).collect::<Vec<i32>>());
    for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR] {
        let whole = create!(clCreateBuffer(cl.context, flags, 512, own.as_mut_ptr().cast())).unwrap();
        let part =
            create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, [256usize, 16].as_ptr().cast())).unwrap();
        set(kernel, 0, &part);
        cl.launch(kernel, 4, &[]);
        let mapped = create!(clEnqueueMapBuffer(
            cl.queue,
            part,
            CL_TRUE,
            CL_MAP_READ | CL_MAP_WRITE,
            4,
            8,
            0,
            null(),
            null_mut()
        ))
        .unwrap();
        assert_eq!(
            (at::<i32>(mapped, 2).to_vec(), mapped == own[65..].as_mut_ptr().cast()),
            (vec![-65, -66], flags == CL_MEM_USE_HOST_PTR)
        );
        at::<i32>(mapped, 2)[1] = 7;
        ok!(clEnqueueUnmapMemObject(cl.queue, part, mapped, 0, null(), null_mut()));
        cl.launch(kernel, 3, &[]);
        assert_eq!(cl.read::<i32>(whole)[63..69], [63, 64, 65, -7, -67, 68]);
    }
}

#[test]
fn boxes_are_copied_with_their_pitches_and_fills_repeat() {
    let cl = on_every_kind_of_device();
    let (from, to) = (cl.buffer(&(0..64).collect::<Vec<u8>>()), cl.buffer(&[0u8; 200_000]));
    ok!(clEnqueueFillBuffer(cl.queue, to, [8u8, 9].as_ptr().cast(), 2, 2, 199_996, 0, null(), null_mut()));
    let (origin, zero, size) = ([1, 1, 1], [0; 3], [2, 2, 2]);
    ok!(clEnqueueCopyBufferRect(
        cl.queue,
        from,
        to,
        origin.as_ptr(),
        zero.as_ptr(),
        size.as_ptr(),
        4,
        16,
        3,
        6,
        0,
        null(),
        null_mut()
    ));
    let bytes = cl.read::<u8>(to);
    assert_eq!(bytes[..12], [21, 22, 8, 25, 26, 9, 37, 38, 8, 41, 42, 9]);
    assert!(bytes[12..199_998].chunks(2).all(|pair| pair == [8, 9]) && bytes[199_998..] == [0, 0]);

    let mut host = [0u8; 10];
    ok!(clEnqueueReadBufferRect(
        cl.queue,
        from,
        CL_TRUE,
        origin.as_ptr(),
        [1, 0, 0].as_ptr(),
        [2, 2, 1].as_ptr(),
        4,
        16,
        5,
        0,
        host.as_mut_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    assert_eq!(host, [0, 21, 22, 0, 0, 0, 25, 26, 0, 0]);
    // Rows that lie between each other do not overlap.
    let within = |to: [usize; 3]| {
        cl!(clEnqueueCopyBufferRect(
            cl.queue,
            from,
            from,
            zero.as_ptr(),
            to.as_ptr(),
            size.as_ptr(),
            4,
            16,
            4,
            16,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!([[2, 0, 0], [1, 1, 0]].map(within), [CL_SUCCESS, CL_MEM_COPY_OVERLAP]);
}

#[test]
fn images_of_opencl_1_1_are_filled_sampled_and_mapped() {
    let cl = on_every_kind_of_device();
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    let mut rows = [1.0f32, 2.0, -1.0, 3.0, 4.0, -1.0];
    let image =
        create!(clCreateImage2D(cl.context, CL_MEM_COPY_HOST_PTR, &mut { format }, 2, 2, 12, rows.as_mut_ptr().cast()))
            .unwrap();
    ok!(clEnqueueFillImage(
        cl.queue,
        image,
        [10.0f32; 4].as_ptr().cast(),
        [1, 1, 0].as_ptr(),
        [1; 3].as_ptr(),
        0,
        null(),
        null_mut()
    ));
    let source = "kernel void k(global int *out, read_only image2d_t i, sampler_t s) { *out = read_imagef(i, s, (float2)0.5f).x; }";
    let kernel = cl.kernel(source, "");
    set(kernel, 1, &image);
    set(kernel, 2, &create!(clCreateSampler(cl.context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR)).unwrap());
    assert_eq!(cl.result_of(kernel)[0], 4);
    let mut pitch = 0;
    let mapped = create!(clEnqueueMapImage(
        cl.queue,
        image,
        CL_TRUE,
        CL_MAP_READ,
        [1, 0, 0].as_ptr(),
        [1, 2, 1].as_ptr(),
        &mut pitch,
        null_mut(),
        0,
        null(),
        null_mut()
    ));
    assert_eq!((at::<f32>(mapped.unwrap(), 2).to_vec(), pitch), (vec![2.0, 10.0], 4));
}

#[test]
fn shared_virtual_memory_works_where_it_is_offered_and_is_refused_elsewhere() {
    let cl = on_every_kind_of_device();
    let [first, second] = [(); 2].map(|()| cl!(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 16, 0)));
    let is_offered = query!(u64, clGetDeviceInfo(cl.device, CL_DEVICE_SVM_CAPABILITIES)) != [0];
    assert_eq!(!first.is_null(), is_offered);
    if !is_offered {
        return;
    }
    for (allocation, content) in [(first, [0, second.addr()]), (second, [20, 0])] {
        ok!(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_WRITE, allocation, 16, 0, null(), null_mut()));
        at::<usize>(allocation, 2).copy_from_slice(&content);
        ok!(clEnqueueSVMUnmap(cl.queue, allocation, 0, null(), null_mut()));
    }
    let kernel = cl.kernel("kernel void k(global ulong *link) { *(global int *)*link += 1; }", "");
    ok!(clSetKernelArgSVMPointer(kernel, 0, first.wrapping_byte_add(8)));
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, (&raw const second).cast()));
    cl.launch(kernel, 1, &[]);
    ok!(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, second, 4, 0, null(), null_mut()));
    assert_eq!(at::<i32>(second, 1), [21]);
}

#[test]
fn a_released_buffer_lives_until_its_commands_have_ended() {
    static IS_DESTROYED: AtomicBool = AtomicBool::new(false);
    extern "C" fn destroyed(_: cl_mem, _: Object) {
        IS_DESTROYED.store(true, Ordering::SeqCst);
    }
    let cl = Cl::new();
    let (kernel, buffer, gate) =
        (cl.kernel(NEGATE, ""), cl.buffer(&[1]), create!(clCreateUserEvent(cl.context)).unwrap());
    ok!(clSetMemObjectDestructorCallback(buffer, Some(destroyed), null_mut()));
    set(kernel, 0, &buffer);
    cl.launch(kernel, 1, &[gate]);
    ok!(clReleaseMemObject(buffer));
    assert!(!IS_DESTROYED.load(Ordering::SeqCst));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(cl.queue));
    assert!(IS_DESTROYED.load(Ordering::SeqCst));
    assert_eq!(
        cl!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &1, null(), 0, null(), null_mut())),
        CL_INVALID_KERNEL_ARGS
    );
}
