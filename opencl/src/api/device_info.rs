//! What a device says of itself.

use vulclan_runtime::{DeviceKind, Sharing};

use super::info::version;
use super::platform;
use super::prelude::*;
use crate::core::{Device, Platform};

/// Sub-buffers start at multiples of this, which suits any view of texels.
pub const BASE_ALIGNMENT: usize = 256;
pub const QUEUE_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
/// OpenCL ties this extension to a promise of forward progress, which Vulkan does not make. OpenCL C 3.0 has the same
/// functions as a feature.
pub const WITHHELD_EXTENSION: &str = "cl_khr_subgroups";
/// The queries of `cl_ext_float_atomics`, and the flags for all its operations in each memory.
const SINGLE_ATOMIC_CAPABILITIES: u32 = 0x4231;
const DOUBLE_ATOMIC_CAPABILITIES: u32 = 0x4232;
const HALF_ATOMIC_CAPABILITIES: u32 = 0x4233;
const GLOBAL_FLOAT_ATOMICS: u64 = 0b111;
const LOCAL_FLOAT_ATOMICS: u64 = 0b111 << 16;
const SPIRV_EXTENSIONS: [&str; 3] =
    ["cl_khr_expect_assume", "cl_khr_spirv_linkonce_odr", "cl_khr_spirv_no_integer_wrap_decoration"];
/// Those of the API that every device has.
const API_EXTENSIONS: [&str; 5] = [
    "cl_intel_devicelib_assert",
    "cl_intel_global_variable_access",
    "cl_khr_command_buffer",
    "cl_khr_device_uuid",
    "cl_khr_suggested_local_work_size",
];
/// Those that need the device's addresses, which the portable profile lacks.
const POINTER_EXTENSIONS: [&str; 2] = ["cl_ext_buffer_device_address", "cl_intel_unified_shared_memory"];
/// Vulkan makes no promise of what the host and a running kernel see of each other's accesses.
const USM_ACCESS: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
const SPIRV_MINORS: std::ops::RangeInclusive<u32> = 0..=6;
const FLOAT_BASICS: u64 = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
/// What OpenCL requires of every device with doubles. A kernel chooses a way of rounding only in conversions.
const DOUBLE_FLAGS: u64 = FLOAT_BASICS | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA | CL_FP_DENORM;

pub fn info(device: Handle<Device>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let device = device.get()?;
    let answer = match name {
        CL_DEVICE_SVM_CAPABILITIES
        | CL_DEVICE_SINGLE_FP_CONFIG
        | CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            Some(found_by_trying(&device.open()?, name))
        }
        _ => [identity, language, arithmetic, limits, images, command_buffers, absent]
            .iter()
            .find_map(|family| family(&device, name)),
    };
    answer.ok_or(CL_INVALID_VALUE)?.give(room, value, size)
}

/// Vulkan has no query for these, so they alone open the device.
fn found_by_trying(device: &vulclan_runtime::Device, name: u32) -> Info {
    let has = device.target().capabilities();
    let observed = device.observed();
    let flag_if = |holds: bool, flag: u64| if holds { flag } else { 0 };
    Info::ulong(match name {
        CL_DEVICE_SVM_CAPABILITIES => flag_if(device.can_share(Sharing::Mirrored), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => flag_if(device.can_share(Sharing::DeviceOnly), USM_ACCESS),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            flag_if(device.can_share(Sharing::Coherent), USM_ACCESS)
        }
        _ => {
            // `fma` is right in any case. Programs read the flag as saying that it is fast.
            let fma = flag_if(has.fused_fma.single, CL_FP_FMA);
            // A GPU's approximations may flush denormals though its sums keep them.
            let denormals = flag_if(observed.keeps_denormals.single && has.exact_division, CL_FP_DENORM);
            FLOAT_BASICS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | fma | denormals
        }
    })
}

fn identity(device: &Ref<Device>, name: u32) -> Option<Info> {
    let properties = device.properties();
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(device.device_type),
        CL_DEVICE_NAME => Info::text(&properties.name),
        // Programs take a vendor's name or ID to mean its own compiler, with its inline assembly and its options.
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_VENDOR_ID => Info::uint(0),
        CL_DEVICE_UUID_KHR => Info::list(&properties.identity.device_uuid),
        CL_DRIVER_UUID_KHR => Info::list(&properties.identity.driver_uuid),
        // These three are Windows's.
        CL_DEVICE_LUID_VALID_KHR => Info::bool(false),
        CL_DEVICE_LUID_KHR => Info::list(&[0u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_NODE_MASK_KHR => Info::uint(0),
        CL_DEVICE_PCI_BUS_INFO_KHR => Info::list(&properties.identity.pci?),
        CL_DEVICE_PLATFORM => Info::object(Platform::of(device)),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        // Naming the Vulkan driver here would make programs take this for Mesa's OpenCL.
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::uint(version(3, 0)),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        // The form that OpenCL gives for a device that has passed none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Info::bool(true),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::bool(true),
        CL_DEVICE_ADDRESS_BITS => Info::uint(64),
        CL_DEVICE_REFERENCE_COUNT => Info::uint(1),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Info::bool(properties.kind != DeviceKind::DiscreteGpu),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::ulong(QUEUE_FLAGS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(properties.timer_resolution.as_nanos().max(1) as usize),
        _ => return None,
    })
}

fn language(device: &Ref<Device>, name: u32) -> Option<Info> {
    let target = device.target();
    let extensions = || {
        target
            .extensions()
            .into_iter()
            .filter(|&name| name != WITHHELD_EXTENSION)
            .chain(SPIRV_EXTENSIONS)
            .chain(API_EXTENSIONS)
            .chain(POINTER_EXTENSIONS.into_iter().filter(|_| target.capabilities().device_addresses))
            .chain(device.properties().identity.pci.map(|_| "cl_khr_pci_bus_info"))
            .chain(platform::EXTENSIONS)
    };
    let orders = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
    let scopes = CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    Some(match name {
        CL_DEVICE_EXTENSIONS => Info::text(extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::versioned(extensions().map(|name| (name, version_of(name)))),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Info::uint(version(1, 2)),
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => Info::uint(version(1, 0)),
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 vulclan"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            Info::versioned([(1, 0), (1, 1), (1, 2), (3, 0)].map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            Info::versioned(target.language_features().into_iter().map(|name| (name, version(3, 0))))
        }
        CL_DEVICE_IL_VERSION => {
            Info::text(SPIRV_MINORS.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => Info::versioned(SPIRV_MINORS.map(|minor| ("SPIR-V", version(1, minor)))),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES | CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Info::ulong(orders | scopes),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::bool(true),
        _ => return None,
    })
}

fn version_of(extension: &str) -> cl_version {
    match extension {
        "cl_khr_command_buffer" => version(0, 9) | 8,
        "cl_khr_integer_dot_product" => version(2, 0),
        "cl_ext_buffer_device_address" => version(1, 0) | 2,
        _ => version(1, 0),
    }
}

#[expect(non_upper_case_globals, reason = "OpenCL writes 4x8 with a small x")]
fn arithmetic(device: &Ref<Device>, name: u32) -> Option<Info> {
    let has_doubles = device.target().capabilities().fp64;
    Some(match name {
        CL_DEVICE_HALF_FP_CONFIG => Info::ulong(FLOAT_BASICS | CL_FP_DENORM),
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::ulong(if has_doubles { DOUBLE_FLAGS } else { 0 }),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            let is_native = device.target().capabilities().integer_dot_product;
            Info::list(&device.properties().fast_dot_products.map(|is_fast| u32::from(is_fast && is_native)))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Info::ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        HALF_ATOMIC_CAPABILITIES | SINGLE_ATOMIC_CAPABILITIES => {
            Info::ulong(GLOBAL_FLOAT_ATOMICS | LOCAL_FLOAT_ATOMICS)
        }
        DOUBLE_ATOMIC_CAPABILITIES => Info::ulong(match device.target().capabilities() {
            has if !(has.fp64 && has.int64_atomics) => 0,
            has if !has.local_int64_atomics => GLOBAL_FLOAT_ATOMICS,
            _ => GLOBAL_FLOAT_ATOMICS | LOCAL_FLOAT_ATOMICS,
        }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            Info::uint(has_doubles.into())
        }
        // Arithmetic on vectors is done lane by lane.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::uint(1),
        _ => return None,
    })
}

fn limits(device: &Ref<Device>, name: u32) -> Option<Info> {
    let kind = device.properties().kind;
    let limits = device.properties().limits;
    let group_size = limits.group_size as usize;
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::uint(limits.compute_units),
        // Vulkan does not tell, and programs divide by it.
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(1000),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(group_size),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&[group_size; 3]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(limits.subgroup_size as usize),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let narrowest = device.target().capabilities().subgroup_sizes().next().unwrap_or(limits.subgroup_size);
            Info::uint(limits.group_size.div_ceil(narrowest.max(1)).min(limits.subgroups_in_group))
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            Info::list(&device.target().capabilities().subgroup_sizes().map(u64::from).collect::<Vec<_>>())
        }
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(limits.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::ulong(device.max_allocation()),
        // Constant memory is global memory, and programs that are told so put everything in it.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::ulong(device.max_allocation().min(64 << 20)),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => Info::size(1 << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::uint(64),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::size(4096),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(if kind == DeviceKind::Cpu { CL_GLOBAL } else { CL_LOCAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(limits.local_memory_bytes.into()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(BASE_ALIGNMENT as u32 * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(128),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong(1 << 20),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(vulclan_ir::printf::BUFFER_BYTES as usize),
        _ => return None,
    })
}

fn images(device: &Ref<Device>, name: u32) -> Option<Info> {
    let limits = device.properties().limits;
    let offered = |limit: u32| if device.has_images() { limit } else { 0 };
    let size = |limit| Info::size(offered(limit) as usize);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Info::bool(device.has_images()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::uint(offered(limits.read_images.min(128))),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            Info::uint(offered(limits.written_images.min(64)))
        }
        // Both are in pixels, and programs round their own pitches up to the first.
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => Info::uint(offered(1)),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Info::uint(offered(BASE_ALIGNMENT as u32)),
        CL_DEVICE_MAX_SAMPLERS => Info::uint(offered(32)),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            size(limits.image_size[0].min(limits.image_size[1]))
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => size(limits.image_size[2]),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(limits.buffer_image_pixels),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(limits.image_layers),
        _ => return None,
    })
}

fn command_buffers(_: &Ref<Device>, name: u32) -> Option<Info> {
    Some(Info::ulong(match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR,
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => QUEUE_FLAGS,
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0,
        _ => return None,
    }))
}

/// The answers that OpenCL prescribes for what a device does not have.
fn absent(_: &Ref<Device>, name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::uint(0),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::ulong(0),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => Info::size(0),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::versioned([]),
        _ => return None,
    })
}
