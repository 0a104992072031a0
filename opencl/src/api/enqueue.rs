//! What every `clEnqueue*` call has: a queue, a wait list and perhaps an event to give back.

use std::ffi::c_void;
use std::sync::Arc;

use super::prelude::*;
use crate::core::{Context, Event, Memory, Queue, Work};

pub type Waits = In<Handle<Event>>;
pub type EventOut = Out<*mut c_void>;

pub struct Enqueue {
    pub queue: Ref<Queue>,
    waits: Vec<Ref<Event>>,
    event: EventOut,
    pub uses: Vec<Ref<Memory>>,
}

impl Enqueue {
    pub fn new(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
        let queue = queue.get()?;
        let waits = waits.counted(count).and_then(|handles| handles.into_iter().map(Handle::get).collect());
        let enqueue = Enqueue { queue, waits: waits.or(Err(CL_INVALID_EVENT_WAIT_LIST))?, event, uses: Vec::new() };
        enqueue.waits.iter().try_for_each(|event| enqueue.require_context(&event.context))?;
        Ok(enqueue)
    }

    pub fn require_context(&self, context: &Ref<Context>) -> Result {
        require(Arc::ptr_eq(context, &self.queue.context), CL_INVALID_CONTEXT)
    }

    pub fn device(&self) -> vulclan_runtime::Device {
        self.queue.context.device.inner.clone()
    }

    /// An object that the command will use.
    pub fn memory(&mut self, handle: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = handle.get()?;
        self.require_context(&memory.context)?;
        Ok(self.uses.push_mut(memory).clone())
    }

    pub fn submit(self, command_type: cl_command_type, work: Work) -> Result {
        self.submit_and_wait_if(false, command_type, work)
    }

    pub fn submit_and_wait_if(self, is_blocking: bool, command_type: cl_command_type, work: Work) -> Result {
        let event = self.queue.enqueue(command_type, self.waits, work, self.uses);
        if is_blocking {
            event.wait()?;
        }
        if !self.event.is_null() {
            self.event.set(event.retain());
        }
        Ok(())
    }
}
