//! The optional parts of OpenCL C that a device offers.

use vulclan_ir::target::Capabilities;

/// The optional parts of OpenCL C 3.0 that kernels may use on a device with these features.
pub fn language_features(capabilities: &Capabilities) -> Vec<&'static str> {
    let mut names = vec![
        "__opencl_c_int64",
        "__opencl_c_generic_address_space",
        "__opencl_c_program_scope_global_variables",
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_atomic_scope_device",
        "__opencl_c_atomic_scope_all_devices",
        "__opencl_c_subgroups",
        "__opencl_c_work_group_collective_functions",
    ];
    names.extend(capabilities.fp64.then_some("__opencl_c_fp64"));
    names.extend(["__opencl_c_images", "__opencl_c_3d_image_writes"].iter().filter(|_| capabilities.images));
    names
}

/// The OpenCL extensions that kernels may use on a device with these features.
pub fn extensions(capabilities: &Capabilities) -> Vec<&'static str> {
    let mut names = vec![
        "cl_khr_byte_addressable_store",
        "cl_khr_fp16",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_khr_subgroups",
    ];
    names.extend(capabilities.images.then_some("cl_khr_3d_image_writes"));
    names.extend(capabilities.fp64.then_some("cl_khr_fp64"));
    if capabilities.int64_atomics {
        names.extend(["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]);
    }
    names
}
