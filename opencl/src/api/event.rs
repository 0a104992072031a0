//! Events.

use std::sync::Arc;

use super::prelude::*;
use crate::abi::callback::EventCallback;
use crate::core::{Context, Event, nanoseconds, wait_for};

pub fn create(context: Handle<Context>) -> Created {
    let inner = vulclan_runtime::Event::manual();
    Ok(Object::new(Event { context: context.get()?, queue: None, command_type: CL_COMMAND_USER, inner, first: None })
        .retain())
}

pub fn set_status(event: Handle<Event>, status: i32) -> Result {
    let event = event.get()?;
    require(event.queue.is_none(), CL_INVALID_EVENT)?;
    require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    require(event.inner.end_manually((status < CL_COMPLETE).then_some(status)), CL_INVALID_OPERATION)
}

pub fn set_callback(event: Handle<Event>, status: i32, callback: Option<EventCallback>, data: Address) -> Result {
    let event = event.get()?;
    require(event.add_callback(status, callback.ok_or(CL_INVALID_VALUE)?, data), CL_INVALID_VALUE)
}

pub fn wait(count: u32, events: Waits) -> Result {
    let events = events.counted(count)?.into_iter().map(Handle::get).collect::<Result<Vec<_>>>()?;
    let context = &events.first().ok_or(CL_INVALID_VALUE)?.context;
    require(events.iter().all(|event| Arc::ptr_eq(&event.context, context)), CL_INVALID_CONTEXT)?;
    let failures = events.iter().filter(|event| wait_for(&event.inner).is_err()).count();
    require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub fn info(event: Handle<Event>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let event = event.get()?;
    let info = match name {
        CL_EVENT_COMMAND_QUEUE => event.queue.as_deref().map_or(Info::size(0), Info::object),
        CL_EVENT_CONTEXT => Info::object(&event.context),
        CL_EVENT_COMMAND_TYPE => Info::uint(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::int(event.status()),
        CL_EVENT_REFERENCE_COUNT => Info::uint(event.reference_count()),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub fn profiling_info(event: Handle<Event>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let event = event.get()?;
    let is_profiled = event.queue.as_ref().is_some_and(|queue| queue.flags() & CL_QUEUE_PROFILING_ENABLE != 0);
    let vulclan_runtime::Times { queued, submitted, started, ended } =
        event.times().filter(|_| is_profiled).ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let time = match name {
        CL_PROFILING_COMMAND_QUEUED => queued,
        CL_PROFILING_COMMAND_SUBMIT => submitted,
        CL_PROFILING_COMMAND_START => started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ended,
        _ => return Err(CL_INVALID_VALUE),
    };
    Info::ulong(nanoseconds(time)).give(room, value, size)
}
