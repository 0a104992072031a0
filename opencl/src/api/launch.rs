//! Enqueueing kernels.

use vulclan_runtime::WorkSize;

use super::prelude::*;
use crate::core::{Kernel, Queue};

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
    let (enqueue, kernel) = (Enqueue::new(queue, count, waits, event)?, kernel.get()?);
    require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
    let [offset, global, local] = [offset, global, local].map(|sizes| sizes.list(dimensions as usize));
    // An empty range only orders its events.
    let Some(global) = global.filter(|global| !global.contains(&0)) else {
        return launch(enqueue, &kernel, None, CL_COMMAND_NDRANGE_KERNEL);
    };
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
        require(
            local.iter().all(|&size| size <= enqueue.context().runtime.max_work_group_size()),
            CL_INVALID_WORK_ITEM_SIZE,
        )?;
        size = size.local(&local);
    }
    launch(enqueue, &kernel, Some(size), CL_COMMAND_NDRANGE_KERNEL)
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
