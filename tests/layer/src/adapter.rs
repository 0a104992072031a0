//! What the physical device says of itself, apart from its memory.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use ash::vk;

use crate::counts::misuse;
use crate::loader::instance_of;
use crate::pointers::{Chain, give};
use crate::settings::{Gpu, SETTINGS, Vendor};

/// The extensions that only the layer has.
pub fn added_extensions() -> Vec<&'static CStr> {
    let compute_units = SETTINGS.compute_units.map(|(vendor, _)| match vendor {
        Vendor::Amd => ash::amd::shader_core_properties::NAME,
        Vendor::Nvidia => ash::nv::shader_sm_builtins::NAME,
        Vendor::Arm => ash::arm::shader_core_builtins::NAME,
    });
    let portability = SETTINGS.is_portability_subset.then_some(ash::khr::portability_subset::NAME);
    compute_units.into_iter().chain(portability).collect()
}

fn is_hidden(extension: &CStr) -> bool {
    SETTINGS.hidden_extensions.iter().any(|hidden| hidden.as_bytes() == extension.to_bytes())
}

pub unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let table = &instance_of(physical).v1_0;
    // SAFETY: the name is null or a C string.
    if !layer.is_null() && unsafe { *layer } != 0 {
        return next!(table, enumerate_device_extension_properties(physical, layer, count, out));
    }
    let mut length = 0;
    _ = next!(table, enumerate_device_extension_properties(physical, null(), &mut length, null_mut()));
    let mut list = vec![vk::ExtensionProperties::default(); length as usize];
    let result = next!(table, enumerate_device_extension_properties(physical, null(), &mut length, list.as_mut_ptr()));
    if result != vk::Result::SUCCESS {
        return result;
    }
    list.retain(|extension| !extension.extension_name_as_c_str().is_ok_and(is_hidden));
    let entry = vk::ExtensionProperties::default().spec_version(1);
    list.extend(added_extensions().into_iter().map(|name| entry.extension_name(name).expect("the name is short")));
    // SAFETY: if there is an array, the count gives its length.
    unsafe {
        let (given, result) = give(&list, if out.is_null() { 0 } else { *count as usize }, out);
        *count = given as u32;
        result
    }
}

pub unsafe extern "system" fn properties(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    next!(instance_of(physical).v1_0, get_physical_device_properties(physical, out));
    // SAFETY: the driver has filled it.
    pretend_properties(unsafe { &mut *out });
}

pub unsafe extern "system" fn properties2(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2<'_>) {
    next!(instance_of(physical).v1_1, get_physical_device_properties2(physical, out));
    // SAFETY: the driver has filled it.
    let out = unsafe { &mut *out };
    // SAFETY: the chain is for output.
    let chain = unsafe { Chain::new(out.p_next) };
    pretend_properties(&mut out.properties);
    pretend_buffer_size(chain);
    pretend_subgroup_sizes(chain);
    pretend_compute_units(chain);
    if SETTINGS.is_portability_subset {
        chain.edit(|it: &mut vk::PhysicalDevicePortabilitySubsetPropertiesKHR| {
            it.min_vertex_input_binding_stride_alignment = 4;
        });
    }
    if SETTINGS.version < vk::API_VERSION_1_2 {
        chain.blank::<vk::PhysicalDeviceVulkan11Properties>();
        chain.blank::<vk::PhysicalDeviceVulkan12Properties>();
    }
    if SETTINGS.version < vk::API_VERSION_1_3 {
        chain.blank::<vk::PhysicalDeviceVulkan13Properties>();
    }
}

fn pretend_properties(properties: &mut vk::PhysicalDeviceProperties) {
    properties.api_version = properties.api_version.min(SETTINGS.version);
    properties.device_type = match SETTINGS.gpu {
        Some(Gpu::Discrete) => vk::PhysicalDeviceType::DISCRETE_GPU,
        Some(Gpu::Integrated | Gpu::Unified) => vk::PhysicalDeviceType::INTEGRATED_GPU,
        None => properties.device_type,
    };
}

fn pretend_buffer_size(chain: Chain) {
    let Some(size) = SETTINGS.max_buffer_size else { return };
    chain.edit(|it: &mut vk::PhysicalDeviceMaintenance4Properties| it.max_buffer_size = size);
    chain.edit(|it: &mut vk::PhysicalDeviceVulkan13Properties| it.max_buffer_size = size);
}

fn pretend_subgroup_sizes(chain: Chain) {
    let Some(sizes) = &SETTINGS.subgroup_sizes else { return };
    chain.edit(|it: &mut vk::PhysicalDeviceSubgroupSizeControlProperties| {
        it.min_subgroup_size = *sizes.start();
        it.max_subgroup_size = *sizes.end();
        it.required_subgroup_size_stages |= vk::ShaderStageFlags::COMPUTE;
    });
    chain.edit(|it: &mut vk::PhysicalDeviceVulkan13Properties| {
        it.min_subgroup_size = *sizes.start();
        it.max_subgroup_size = *sizes.end();
        it.required_subgroup_size_stages |= vk::ShaderStageFlags::COMPUTE;
    });
}

fn pretend_compute_units(chain: Chain) {
    match SETTINGS.compute_units {
        // AMD gives the count as a product, and a program that reads only one factor should get it wrong.
        Some((Vendor::Amd, units)) => chain.edit(|it: &mut vk::PhysicalDeviceShaderCorePropertiesAMD| {
            let parts = if units.is_multiple_of(4) { 2 } else { 1 };
            it.shader_engine_count = parts;
            it.shader_arrays_per_engine_count = parts;
            it.compute_units_per_shader_array = units / (parts * parts);
            it.simd_per_compute_unit = 2;
            it.wavefronts_per_simd = 16;
            it.wavefront_size = 64;
        }),
        Some((Vendor::Nvidia, units)) => chain.edit(|it: &mut vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV| {
            it.shader_sm_count = units;
            it.shader_warps_per_sm = 64;
        }),
        Some((Vendor::Arm, units)) => chain.edit(|it: &mut vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM| {
            it.shader_core_mask = 1u64.checked_shl(units).map_or(u64::MAX, |bit| bit - 1);
            it.shader_core_count = units;
            it.shader_warps_per_core = 64;
        }),
        None => {}
    }
}

pub fn real_subgroup_size(physical: vk::PhysicalDevice) -> u32 {
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
    next!(instance_of(physical).v1_1, get_physical_device_properties2(physical, &mut properties));
    subgroups.subgroup_size
}

pub unsafe extern "system" fn features2(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    next!(instance_of(physical).v1_1, get_physical_device_features2(physical, out));
    // SAFETY: the struct is valid, and its chain is for output.
    let chain = unsafe { Chain::new((*out).p_next) };
    if SETTINGS.lacks_shared_int64_atomics {
        chain.edit(|it: &mut vk::PhysicalDeviceVulkan12Features| it.shader_shared_int64_atomics = vk::FALSE);
        chain.edit(|it: &mut vk::PhysicalDeviceShaderAtomicInt64Features| it.shader_shared_int64_atomics = vk::FALSE);
    }
    if SETTINGS.is_portability_subset {
        // Of the subset's features, these are the ones that a compute program can use.
        chain.edit(|it: &mut vk::PhysicalDevicePortabilitySubsetFeaturesKHR| {
            it.events = vk::TRUE;
            it.image_view_format_reinterpretation = vk::TRUE;
            it.image_view_format_swizzle = vk::TRUE;
        });
    }
    if SETTINGS.version < vk::API_VERSION_1_2 {
        chain.blank::<vk::PhysicalDeviceVulkan11Features>();
        chain.blank::<vk::PhysicalDeviceVulkan12Features>();
    }
    if SETTINGS.version < vk::API_VERSION_1_3 {
        chain.blank::<vk::PhysicalDeviceVulkan13Features>();
    }
}

pub unsafe extern "system" fn queue_families(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    next!(instance_of(physical).v1_0, get_physical_device_queue_family_properties(physical, count, out));
    // SAFETY: the driver has written the count, and as many families if there is an array.
    unsafe {
        if !out.is_null() && *count > 0 {
            (*out).queue_count = SETTINGS.queues;
        }
    }
}

pub unsafe extern "system" fn queue_families2(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    next!(instance_of(physical).v1_1, get_physical_device_queue_family_properties2(physical, count, out));
    // SAFETY: the driver has written the count, and as many families if there is an array.
    unsafe {
        if !out.is_null() && *count > 0 {
            (*out).queue_family_properties.queue_count = SETTINGS.queues;
        }
    }
}

/// Refuses a device that asks for what the driver has and the pretended device lacks.
pub fn check_request(
    extensions: &[&CStr],
    chain: Chain,
    families: &[vk::DeviceQueueCreateInfo],
) -> Result<(), vk::Result> {
    let refuse = |what, result| {
        misuse(&format!("vkCreateDevice asks for {what}"));
        Err(result)
    };
    if extensions.iter().copied().any(is_hidden) {
        return refuse("a hidden extension", vk::Result::ERROR_EXTENSION_NOT_PRESENT);
    }
    if families.iter().any(|family| family.queue_count > SETTINGS.queues) {
        return refuse("too many queues", vk::Result::ERROR_INITIALIZATION_FAILED);
    }
    let of_1_2 = chain.get::<vk::PhysicalDeviceVulkan12Features>();
    let of_1_3 = chain.get::<vk::PhysicalDeviceVulkan13Features>();
    if of_1_2.is_some() && SETTINGS.version < vk::API_VERSION_1_2
        || of_1_3.is_some() && SETTINGS.version < vk::API_VERSION_1_3
    {
        return refuse("the features of a later version", vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    let atomics = chain.get::<vk::PhysicalDeviceShaderAtomicInt64Features>();
    let wants_shared_atomics = of_1_2.is_some_and(|it| it.shader_shared_int64_atomics == vk::TRUE)
        || atomics.is_some_and(|it| it.shader_shared_int64_atomics == vk::TRUE);
    if wants_shared_atomics && SETTINGS.lacks_shared_int64_atomics {
        return refuse("shaderSharedInt64Atomics", vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    if SETTINGS.is_portability_subset && !extensions.contains(&ash::khr::portability_subset::NAME) {
        misuse("vkCreateDevice does not enable VK_KHR_portability_subset");
    }
    Ok(())
}
