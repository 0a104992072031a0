//! Enqueueing kernels.

use vulclan_ir::interface::KernelInterface;
use vulclan_runtime::{WorkSize, resolve_work_size};

use super::prelude::*;
use crate::core::{Context, Kernel, Queue};
use crate::status::code_of;

pub fn range(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    submit_range(Enqueue::new(queue, count, waits, event)?, kernel, dimensions, offset, global, local)
}

pub(super) fn submit_range(
    enqueue: Enqueue,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
) -> Result {
    let kernel = kernel.get()?;
    let size = read_size(enqueue.context(), dimensions, offset, global, local)?;
    launch(enqueue, &kernel, size, CL_COMMAND_NDRANGE_KERNEL)
}

/// The local size that a launch with none would get, if its kernel could tell.
pub fn suggest_local_size(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: Out<u64>,
) -> Result {
    let enqueue = Enqueue::new(queue, 0, In::NULL, Out::NULL)?;
    let kernel = kernel.get()?;
    enqueue.require_context(&kernel.program.context)?;
    kernel.current_arguments()?;
    let size =
        read_size(enqueue.context(), dimensions, offset, global, In::NULL)?.ok_or(CL_INVALID_GLOBAL_WORK_SIZE)?;
    require(!local.is_null(), CL_INVALID_VALUE)?;
    // With no word of what the kernel ignores, the size is one that the program may ask for.
    let interface = KernelInterface { usage: None, ..kernel.compiled()?.interface().clone() };
    let range = resolve_work_size(&size, &interface, &enqueue.context().runtime).map_err(|error| code_of(&error))?;
    local.set_all(&range.local.map(u64::from)[..dimensions as usize]);
    Ok(())
}

/// Gives nothing for an empty range, which only orders its events.
fn read_size(
    context: &Context,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
) -> Result<Option<WorkSize>> {
    require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
    let offset = offset.list(dimensions as usize);
    let global = global.list(dimensions as usize);
    let local = local.list(dimensions as usize);
    let Some(global) = global.filter(|global| !global.contains(&0)) else { return Ok(None) };
    require(
        global.iter().try_fold(1u64, |total, &size| total.checked_mul(size)).is_some(),
        CL_INVALID_GLOBAL_WORK_SIZE,
    )?;
    let mut size = WorkSize::new(&global);
    if let Some(offset) = offset {
        require(
            offset.iter().zip(&global).all(|(offset, &size)| offset.checked_add(size).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
        )?;
        size = size.offset(&offset);
    }
    if let Some(local) = local {
        require(local.iter().all(|&size| size <= context.runtime.max_work_group_size()), CL_INVALID_WORK_ITEM_SIZE)?;
        size = size.local(&local);
    }
    Ok(Some(size))
}

pub fn task(queue: Handle<Queue>, kernel: Handle<Kernel>, count: u32, waits: Waits, event: EventOut) -> Result {
    launch(
        Enqueue::new(queue, count, waits, event)?,
        &*kernel.get()?,
        Some(WorkSize::new(&[1]).local(&[1])),
        CL_COMMAND_TASK,
    )
}

fn launch(mut enqueue: Enqueue, kernel: &Kernel, size: Option<WorkSize>, command_type: cl_command_type) -> Result {
    enqueue.require_context(&kernel.program.context)?;
    let (args, uses) = kernel.current_arguments()?;
    enqueue.uses = uses;
    enqueue.submit(command_type, size.map_or(Ok(Command::Marker), |size| kernel.launch(&size, &args))?)
}
