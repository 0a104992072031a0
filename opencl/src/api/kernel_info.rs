//! The queries of a kernel.

use vulclan_ir::interface::ArgumentKind;

use super::kernel::parameter;
use super::prelude::*;
use crate::core::{Device, Kernel};

pub fn info(kernel: Handle<Kernel>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let kernel = kernel.get()?;
    let declaration = kernel.declaration();
    let info = match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&declaration.name),
        CL_KERNEL_NUM_ARGS => Info::uint(declaration.arguments.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => Info::uint(kernel.reference_count()),
        CL_KERNEL_CONTEXT => Info::object(&kernel.program.context),
        CL_KERNEL_PROGRAM => Info::object(&kernel.program),
        CL_KERNEL_ATTRIBUTES => Info::text(kernel.built.program.attributes(&declaration.name)),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub fn argument_info(
    kernel: Handle<Kernel>,
    index: u32,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let parameter = parameter(&kernel, index)?;
    let is_asked_for = kernel.built.program.was_built_with(&kernel.declaration().name, "-cl-kernel-arg-info");
    let type_name = parameter.type_name.as_ref().filter(|_| is_asked_for).ok_or(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    let info = match name {
        CL_KERNEL_ARG_NAME => Info::text(&parameter.name),
        CL_KERNEL_ARG_TYPE_NAME => Info::text(type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(match parameter.kind {
            ArgumentKind::Global | ArgumentKind::Image => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgumentKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(match parameter.image {
            Some(image) if image.is_read_write => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            Some(image) if image.is_written => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Some(_) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            None => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let bit = |qualifier: &String| match qualifier.as_str() {
                "const" => CL_KERNEL_ARG_TYPE_CONST,
                "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
                "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
                _ => CL_KERNEL_ARG_TYPE_NONE,
            };
            Info::ulong(parameter.qualifiers.iter().map(bit).fold(0, |bits, bit| bits | u64::from(bit)))
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

/// A null device stands for the only one.
fn on_device(kernel: Handle<Kernel>, device: Handle<Device>) -> Result<(Ref<Kernel>, Ref<Device>)> {
    let kernel = kernel.get()?;
    let own = kernel.program.context.device.clone();
    if device.is_null() { Ok(()) } else { kernel.program.context.require_device(device) }.and(Ok((kernel, own)))
}

fn required_size(kernel: &Kernel) -> Option<[usize; 3]> {
    kernel.declaration().required_work_group_size.map(|size| size.map(|size| size as usize))
}

fn max_group_size(kernel: &Kernel, device: &Device) -> usize {
    // One allocation holds the private arrays of a whole group.
    let scratch = kernel.compiled().map_or(0, |compiled| compiled.interface().scratch_size);
    let limit = u64::from(device.properties().limits.group_size_of(kernel.declaration()))
        .min(device.max_allocation() / u64::from(scratch.max(1))) as usize;
    required_size(kernel).map_or(limit, |size| size.into_iter().fold(1, usize::saturating_mul).min(limit))
}

pub fn work_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (kernel, device) = on_device(kernel, device)?;
    let info = match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::size(max_group_size(&kernel, &device)),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(&required_size(&kernel).unwrap_or_default()),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(device.properties().limits.subgroup_size as usize),
        CL_KERNEL_LOCAL_MEM_SIZE => Info::ulong(kernel.local_memory_bytes()?),
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(kernel.compiled()?.interface().scratch_size.into()),
        // Vulkan does not tell.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => Info::ulong(0),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub fn sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    input_size: usize,
    input: In<usize>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (kernel, device) = on_device(kernel, device)?;
    let required_width = kernel.declaration().required_subgroup_size.map(|size| size as usize);
    let width = required_width.filter(|&width| width > 0).unwrap_or(device.sub_group_size());
    let limit = max_group_size(&kernel, &device);
    let dimensions = |bytes: usize| {
        Some(bytes / size_of::<usize>())
            .filter(|count| (1..=3).contains(count) && bytes.is_multiple_of(size_of::<usize>()))
    };
    let product = dimensions(input_size)
        .and_then(|count| input.list(count))
        .map(|sizes| sizes.into_iter().fold(1, usize::saturating_mul));
    let info = match (name, product) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Some(_)) => Info::size(width),
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, Some(items)) => Info::size(items.div_ceil(width)),
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, Some(count)) if input_size == size_of::<usize>() => {
            let wanted = required_size(&kernel).unwrap_or([count.saturating_mul(width), 1, 1]);
            let items = wanted.into_iter().fold(1, usize::saturating_mul);
            let sizes = if (1..=limit).contains(&items) && items.div_ceil(width) == count { wanted } else { [0; 3] };
            Info::list(&sizes[..dimensions(room).unwrap_or(3)])
        }
        (CL_KERNEL_MAX_NUM_SUB_GROUPS, _) => Info::size(limit.div_ceil(width)),
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, _) => Info::size(required_width.unwrap_or(0)),
        (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, _) => Info::size(0),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}
