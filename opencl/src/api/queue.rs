//! Command queues, with markers and barriers.

use super::device_info::QUEUE_FLAGS;
use super::prelude::*;
use crate::core::{Context, Device, Queue};

fn new(context: Handle<Context>, device: Handle<Device>, flags: Result<u64>, properties: Vec<u64>) -> Created {
    let context = context.get()?;
    context.require_device(device)?;
    Ok(Object::new(Queue::new(context, flags?, properties)?).retain())
}

fn host_flags(flags: u64) -> Result<u64> {
    require(flags & !QUEUE_FLAGS == 0, CL_INVALID_VALUE).and(Ok(flags))
}

pub fn create(context: Handle<Context>, device: Handle<Device>, flags: u64) -> Created {
    new(context, device, host_flags(flags), Vec::new())
}

pub fn create_with_properties(context: Handle<Context>, device: Handle<Device>, properties: In<u64>) -> Created {
    let properties = properties.properties();
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let read = |_, &[name, value]: &[u64; 2]| match u32::try_from(name) {
        // Valid, and not offered.
        Ok(CL_QUEUE_PROPERTIES)
            if value & !(QUEUE_FLAGS | CL_QUEUE_ON_DEVICE_DEFAULT) | value & on_device == on_device =>
        {
            Err(CL_INVALID_QUEUE_PROPERTIES)
        }
        Ok(CL_QUEUE_PROPERTIES) => host_flags(value),
        _ => Err(CL_INVALID_VALUE),
    };
    new(context, device, properties.as_chunks().0.iter().try_fold(0, read), properties.clone())
}

pub fn info(queue: Handle<Queue>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let queue = queue.get()?;
    let info = match name {
        CL_QUEUE_CONTEXT => Info::object(&queue.context),
        CL_QUEUE_DEVICE => Info::object(&queue.context.device),
        CL_QUEUE_REFERENCE_COUNT => Info::uint(queue.reference_count()),
        CL_QUEUE_PROPERTIES => Info::ulong(queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => Info::size(0),
        CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub fn set_property(queue: Handle<Queue>, flags: u64, enable: bool, old: Out<u64>) -> Result {
    let queue = queue.get()?;
    let flags = host_flags(flags)?;
    queue.finish()?;
    old.set(queue.flags());
    queue.set_flags(if enable { queue.flags() | flags } else { queue.flags() & !flags });
    Ok(())
}

pub fn flush(queue: Handle<Queue>) -> Result {
    queue.get().map(|queue| queue.flush())
}

pub fn finish(queue: Handle<Queue>) -> Result {
    queue.get()?.finish()
}

pub fn marker_after(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result {
    Enqueue::new(queue, count, waits, event)?.submit(CL_COMMAND_MARKER, Command::Marker)
}

pub fn barrier_after(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result {
    Enqueue::new(queue, count, waits, event)?.submit(CL_COMMAND_BARRIER, Command::Marker)
}

pub fn marker(queue: Handle<Queue>, event: EventOut) -> Result {
    queue.get().and(require(!event.is_null(), CL_INVALID_VALUE))?;
    marker_after(queue, 0, In::NULL, event)
}

pub fn barrier(queue: Handle<Queue>) -> Result {
    barrier_after(queue, 0, In::NULL, Out::NULL)
}

pub fn wait_for_events(queue: Handle<Queue>, count: u32, waits: Waits) -> Result {
    queue.get().and(require(count > 0 && !waits.is_null(), CL_INVALID_VALUE))?;
    let renamed = |code| if code == CL_INVALID_EVENT_WAIT_LIST { CL_INVALID_EVENT } else { code };
    barrier_after(queue, count, waits, Out::NULL).map_err(renamed)
}
