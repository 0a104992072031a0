//! `cl_khr_command_buffer`.

use super::prelude::*;
use super::{buffer_transfer, image_transfer, launch, svm};
use crate::core::{CommandBuffer, Kernel, Memory, Queue};

pub fn create(count: u32, queues: In<Handle<Queue>>, properties: In<u64>) -> Created {
    let queue = queues.get().filter(|_| count == 1).ok_or(CL_INVALID_VALUE)?.get()?;
    let properties = properties.properties();
    // Only other extensions define flags.
    let is_known = matches!(properties[..], [] | [0] | [CL_COMMAND_BUFFER_FLAGS_KHR, 0, 0]);
    require(is_known, CL_INVALID_VALUE)?;
    Ok(Object::new(CommandBuffer::new(queue, properties)).retain())
}

pub fn finalize(buffer: Handle<CommandBuffer>) -> Result {
    buffer.get()?.finalize()
}

pub fn enqueue(
    queue_count: u32,
    queues: In<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let buffer = buffer.get()?;
    let commands = buffer.commands()?;
    require(queue_count == u32::from(!queues.is_null()), CL_INVALID_VALUE)?;
    let queue = queues.get().map_or(Ok(buffer.queue.clone()), Handle::get)?;
    let enqueue = Enqueue::after(queue, count, waits, event)?;
    enqueue.require_context(&buffer.queue.context)?;
    enqueue.replay(commands);
    Ok(())
}

pub fn info(buffer: Handle<CommandBuffer>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let buffer = buffer.get()?;
    let info = match name {
        CL_COMMAND_BUFFER_QUEUES_KHR => Info::object(&buffer.queue),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Info::uint(1),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Info::uint(buffer.reference_count()),
        // The two states are numbered in their order.
        CL_COMMAND_BUFFER_STATE_KHR => Info::uint(buffer.is_finalized().into()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Info::list(&buffer.properties),
        CL_COMMAND_BUFFER_CONTEXT_KHR => Info::object(&buffer.queue.context),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

/// A `clCommand*` call: the parameters that all have, around its own.
macro_rules! recorder {
    ($name:ident($($parameter:ident: $ty:ty),*) = $submit:expr) => {
        pub fn $name(
            buffer: Handle<CommandBuffer>,
            queue: Handle<Queue>,
            properties: In<u64>,
            $($parameter: $ty,)*
            count: u32,
            waits: In<u32>,
            sync_point: Out<u32>,
            mutable_handle: Address,
        ) -> Result {
            let buffer = buffer.get()?;
            require_recordable(&buffer, queue, properties, mutable_handle)?;
            require_sync_points(&buffer, count, waits)?;
            $submit(Enqueue::into_buffer(buffer, sync_point), $($parameter),*)
        }
    };
}

fn require_recordable(
    buffer: &CommandBuffer,
    queue: Handle<Queue>,
    properties: In<u64>,
    mutable_handle: Address,
) -> Result {
    require(queue.is_null(), CL_INVALID_COMMAND_QUEUE)?;
    require(!buffer.is_finalized(), CL_INVALID_OPERATION)?;
    require(properties.properties().len() <= 1 && mutable_handle == Address::NULL, CL_INVALID_VALUE)
}

fn require_sync_points(buffer: &CommandBuffer, count: u32, points: In<u32>) -> Result {
    let are_known =
        points.counted(count).is_ok_and(|points| points.into_iter().all(|point| buffer.has_sync_point(point)));
    require(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)
}

fn submit_barrier(enqueue: Enqueue) -> Result {
    enqueue.submit(CL_COMMAND_BARRIER, Command::Marker)
}

fn submit_svm_copy(enqueue: Enqueue, target: HostPointer, source: HostPointer, size: usize) -> Result {
    svm::submit_copy(enqueue, false, target, source, size)
}

recorder!(barrier() = submit_barrier);

recorder!(copy_svm(target: HostPointer, source: HostPointer, size: usize) = submit_svm_copy);

recorder!(copy_buffer(
    source: Handle<Memory>,
    target: Handle<Memory>,
    from: usize,
    to: usize,
    size: usize
) = buffer_transfer::submit_copy);

recorder!(copy_buffer_rect(
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize
) = buffer_transfer::submit_copy_rect);

recorder!(fill_buffer(
    memory: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize
) = buffer_transfer::submit_fill);

recorder!(copy_image(
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple
) = image_transfer::submit_copy);

recorder!(copy_image_to_buffer(
    source: Handle<Memory>,
    target: Handle<Memory>,
    origin: Triple,
    size: Triple,
    offset: usize
) = image_transfer::submit_copy_to_buffer);

recorder!(copy_buffer_to_image(
    source: Handle<Memory>,
    target: Handle<Memory>,
    offset: usize,
    origin: Triple,
    size: Triple
) = image_transfer::submit_copy_from_buffer);

recorder!(fill_image(
    memory: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: Triple,
    size: Triple
) = image_transfer::submit_fill);

recorder!(launch_range(
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>
) = launch::submit_range);

recorder!(fill_svm(target: HostPointer, pattern: In<u8>, pattern_size: usize, size: usize) = svm::submit_fill);
