//! The smaller extensions, and what is offered only where the device can.

use crate::support::*;

const FOR_IMAGES: [&str; 3] = ["cl_khr_depth_images", "cl_khr_image2d_from_buffer", "cl_khr_srgb_image_writes"];

fn offers(cl: &Cl, extension: &str) -> bool {
    text(query!(u8, clGetDeviceInfo(cl.device, CL_DEVICE_EXTENSIONS))).split(' ').any(|name| name == extension)
}

fn image_over(cl: &Cl, parent: Object, order: u32, row_pitch: usize) -> Result<Object, cl_int> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: CL_UNORM_INT8 };
    let description = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: 2,
        image_height: 2,
        image_depth: 0,
        image_array_size: 0,
        image_row_pitch: row_pitch,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: parent,
    };
    create!(clCreateImage(cl.context, 0, &format, &description, null_mut()))
}

#[test]
fn a_2d_image_shares_a_buffer_or_another_image() {
    let cl = Cl::new();
    assert!(FOR_IMAGES.iter().all(|name| offers(&cl, name)));
    let source = "kernel void k(global int4 *x, read_only image2d_t in) { *x = convert_int4_rte(100 * read_imagef(in, (int2)1)); }";
    let kernel = cl.kernel(source, "");
    let read = |image: Object| {
        set(kernel, 1, &image);
        cl.result_of(kernel)
    };
    let buffer = cl.buffer(&[0, 0, 0, 0, 0x80ff_0080u32, 0]);
    let image = image_over(&cl, buffer, CL_RGBA, 12).unwrap();
    assert_eq!(read(image), [50, 0, 100, 50]);
    assert_eq!(read(image_over(&cl, image, CL_sRGBA, 0).unwrap()), [22, 0, 100, 50]);
    assert_eq!(query!(usize, clGetImageInfo(image, CL_IMAGE_ROW_PITCH)), [12]);
    assert_eq!(image_over(&cl, buffer, CL_RGBA, 16), Err(CL_INVALID_IMAGE_SIZE));
    assert_eq!(image_over(&cl, buffer, CL_RGBA, 10), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    assert_eq!(image_over(&cl, image, CL_BGRA, 0), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
}

#[test]
fn a_profile_without_images_offers_none_of_their_extensions() {
    if !is_child() {
        return drop(run_child(&[("VULCLAN_PROFILE", "portable")]));
    }
    let cl = Cl::new();
    assert!(!FOR_IMAGES.iter().any(|name| offers(&cl, name)));
    assert_eq!(query!(u32, clGetDeviceInfo(cl.device, CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS)), [0]);
    assert_eq!(image_over(&cl, cl.buffer(&[0u32; 4]), CL_RGBA, 0), Err(CL_INVALID_OPERATION));
    let program = cl.source("kernel void k(read_write image2d_t image) {}");
    assert_eq!(cl.build(program, "-cl-std=CL3.0"), CL_BUILD_PROGRAM_FAILURE);
    assert!(cl.log(program).contains("__opencl_c_images"), "{}", cl.log(program));
}

#[test]
fn a_device_tells_who_it_is() {
    let cl = Cl::new();
    let uuid = query!(u8, clGetDeviceInfo(cl.device, CL_DEVICE_UUID_KHR));
    assert!(offers(&cl, "cl_khr_device_uuid") && uuid.len() == 16 && uuid != [0; 16]);
    let mut size = 0;
    let status = cl!(clGetDeviceInfo(cl.device, CL_DEVICE_PCI_BUS_INFO_KHR, 0, null_mut(), &mut size));
    let expected = if offers(&cl, "cl_khr_pci_bus_info") { (CL_SUCCESS, 16) } else { (CL_INVALID_VALUE, 0) };
    assert_eq!((status, size), expected);
    assert!(offers(&cl, "cl_khr_extended_versioning"));
    assert_eq!(query!(u32, clGetDeviceInfo(cl.device, CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR)), [1 << 22 | 2 << 12]);
    let required =
        CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
    assert_eq!(query!(u64, clGetDeviceInfo(cl.device, CL_DEVICE_DOUBLE_FP_CONFIG)), [required]);
}

#[test]
fn the_suggested_local_size_is_that_of_a_launch_and_may_be_asked_for() {
    let cl = Cl::new();
    let suggest = extension!(cl, c"clGetKernelSuggestedLocalWorkSizeKHR", clGetKernelSuggestedLocalWorkSizeKHR_fn);
    let buffer = cl.buffer(&[0u32]);
    let kernels = ["get_local_size(0)", "0"]
        .map(|value| cl.kernel(&format!("kernel void k(global uint *x) {{ *x = {value}; }}"), ""));
    for global in [1000, 1009, 4096] {
        let mut local = 0;
        for kernel in kernels {
            set(kernel, 0, &buffer);
            ok!(suggest(cl.queue, kernel, 1, null(), &global, &mut local));
            ok!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &global, &local, 0, null(), null_mut()));
        }
        cl.launch(kernels[0], global, &[]);
        assert_eq!(cl.read::<u32>(buffer), [local as u32]);
    }
}

#[test]
fn a_shared_pointer_may_lie_before_its_allocation() {
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k(global int *x, long start) { x[start] = 7; }", "");
    let shared = cl!(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 64, 0)).cast::<i32>();
    let has_svm = query!(u64, clGetDeviceInfo(cl.device, CL_DEVICE_SVM_CAPABILITIES)) != [0];
    assert_eq!(!shared.is_null(), has_svm);
    for (index, start) in [1usize, 1 << 33].into_iter().enumerate().filter(|_| has_svm) {
        let target = shared.wrapping_add(index);
        ok!(clSetKernelArgSVMPointer(kernel, 0, target.wrapping_sub(start).cast()));
        set(kernel, 1, &start);
        cl.launch(kernel, 1, &[]);
        let mut value = 0i32;
        ok!(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, (&raw mut value).cast(), target.cast(), 4, 0, null(), null_mut()));
        assert_eq!(value, 7);
    }
}
