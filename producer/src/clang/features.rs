//! The optional parts of OpenCL C that a device offers.

use vulclan_ir::target::Capabilities;

/// These need nothing of a device, nor of the language's version.
const EVERYWHERE: [&str; 3] =
    ["cl_intel_required_subgroup_size", "cl_khr_extended_bit_ops", "cl_khr_integer_dot_product"];
const FOR_IMAGES: [&str; 4] =
    ["cl_khr_3d_image_writes", "cl_khr_depth_images", "cl_khr_image2d_from_buffer", "cl_khr_srgb_image_writes"];
const DOT_PRODUCT_FEATURES: [&str; 2] =
    ["__opencl_c_integer_dot_product_input_4x8bit", "__opencl_c_integer_dot_product_input_4x8bit_packed"];
const IMAGE_FEATURES: [&str; 3] = ["__opencl_c_images", "__opencl_c_3d_image_writes", "__opencl_c_read_write_images"];
/// The extensions that build on the atomics and the sub-groups of OpenCL C 2.0.
const FROM_VERSION_2: [&str; 9] = [
    "cl_ext_float_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
];

/// clang has no switch for some extensions, and declares their functions where these macros are defined.
pub fn extension_macros(capabilities: &Capabilities, has_version_2: bool) -> Vec<String> {
    let mut names = EVERYWHERE.map(String::from).to_vec();
    names.extend(capabilities.images.then(|| "cl_khr_image2d_from_buffer".to_owned()));
    names.extend(DOT_PRODUCT_FEATURES.map(String::from));
    if !has_version_2 {
        return names;
    }
    names.extend(FROM_VERSION_2.map(String::from));
    let has_global_doubles = capabilities.fp64 && capabilities.int64_atomics;
    for (space, has_doubles) in
        [("global", has_global_doubles), ("local", has_global_doubles && capabilities.local_int64_atomics)]
    {
        names.push(format!("__opencl_c_ext_fp16_{space}_atomic_load_store"));
        for bits in [16, 32].into_iter().chain(has_doubles.then_some(64)) {
            names.extend(["add", "min_max"].map(|op| format!("__opencl_c_ext_fp{bits}_{space}_atomic_{op}")));
        }
    }
    names
}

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
    names.extend(DOT_PRODUCT_FEATURES);
    names.extend(capabilities.fp64.then_some("__opencl_c_fp64"));
    names.extend(IMAGE_FEATURES.iter().filter(|_| capabilities.images));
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
    names.extend(EVERYWHERE);
    names.push("cl_ext_cxx_for_opencl");
    names.extend(FROM_VERSION_2);
    names.extend(FOR_IMAGES.iter().filter(|_| capabilities.images));
    names.extend(capabilities.fp64.then_some("cl_khr_fp64"));
    if capabilities.int64_atomics {
        names.extend(["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]);
    }
    names
}
