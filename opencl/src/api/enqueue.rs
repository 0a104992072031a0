//! What every `clEnqueue*` call has: a queue, a wait list and perhaps an event to give back.

use std::ffi::c_void;
use std::sync::Arc;

use super::prelude::*;
use crate::core::{Context, Event, Memory, Queue, Work, wait_for};

pub type Waits = In<Handle<Event>>;
pub type EventOut = Out<*mut c_void>;

pub struct Enqueue {
    pub queue: Ref<Queue>,
    pub waits: Vec<vulclan_runtime::Event>,
    event: EventOut,
    pub uses: Vec<Ref<Memory>>,
    sequel: Option<Box<dyn FnOnce() + Send>>,
}

impl Enqueue {
    pub fn new(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
        let mut enqueue = Enqueue { queue: queue.get()?, waits: Vec::new(), event, uses: Vec::new(), sequel: None };
        let waits: Result<Vec<_>> =
            waits.counted(count).and_then(|handles| handles.into_iter().map(Handle::get).collect());
        for event in waits.or(Err(CL_INVALID_EVENT_WAIT_LIST))? {
            enqueue.require_context(&event.context)?;
            enqueue.waits.push(event.inner.clone());
        }
        Ok(enqueue)
    }

    pub fn require_context(&self, context: &Ref<Context>) -> Result {
        require(Arc::ptr_eq(context, &self.queue.context), CL_INVALID_CONTEXT)
    }

    pub fn context(&self) -> &Context {
        &self.queue.context
    }

    /// An object that the command will use.
    pub fn memory(&mut self, handle: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = handle.get()?;
        self.require_context(&memory.context)?;
        Ok(self.uses.push_mut(memory).clone())
    }

    /// Work for the host, when the command has ended.
    pub fn then(self, sequel: impl FnOnce() + Send + 'static) -> Enqueue {
        Enqueue { sequel: Some(Box::new(sequel)), ..self }
    }

    pub fn submit(self, command_type: cl_command_type, command: Command) -> Result {
        self.submit_and_wait_if(false, command_type, command)
    }

    pub fn submit_and_wait_if(self, is_blocking: bool, command_type: cl_command_type, command: Command) -> Result {
        self.start(is_blocking, command_type, command).map(drop)
    }

    pub fn start(
        self,
        is_blocking: bool,
        command_type: cl_command_type,
        command: Command,
    ) -> Result<vulclan_runtime::Event> {
        let Enqueue { queue, waits, event, uses, sequel } = self;
        let inner = queue.enqueue(command_type, Work { command, waits, uses, sequel });
        if is_blocking {
            wait_for(&inner)?;
        }
        if !event.is_null() {
            let context = queue.context.clone();
            event.set(Object::new(Event { context, queue: Some(queue), command_type, inner: inner.clone() }).retain());
        }
        Ok(inner)
    }
}
