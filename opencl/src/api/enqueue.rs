//! What every `clEnqueue*` call has: a queue, a wait list and perhaps an event to give back. The `clCommand*` calls
//! check and make their commands in the same way, and then put them in a command buffer.

use std::ffi::c_void;
use std::sync::Arc;

use super::prelude::*;
use crate::core::{CommandBuffer, Context, Event, Memory, Queue, Recorded, Work, wait_for};

pub type Waits = In<Handle<Event>>;
pub type EventOut = Out<*mut c_void>;

pub struct Enqueue {
    pub queue: Ref<Queue>,
    pub waits: Vec<vulclan_runtime::Event>,
    event: EventOut,
    pub uses: Vec<Ref<Memory>>,
    sequel: Option<Box<dyn FnOnce() + Send>>,
    /// It takes the command in place of the queue, and gives back a sync point.
    recording: Option<(Ref<CommandBuffer>, Out<u32>)>,
}

impl Enqueue {
    fn on(queue: Ref<Queue>, event: EventOut) -> Enqueue {
        Enqueue { queue, waits: Vec::new(), event, uses: Vec::new(), sequel: None, recording: None }
    }

    pub fn new(queue: Handle<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
        Enqueue::after(queue.get()?, count, waits, event)
    }

    pub fn after(queue: Ref<Queue>, count: u32, waits: Waits, event: EventOut) -> Result<Enqueue> {
        let mut enqueue = Enqueue::on(queue, event);
        let waits: Result<Vec<_>> =
            waits.counted(count).and_then(|handles| handles.into_iter().map(Handle::get).collect());
        for event in waits.or(Err(CL_INVALID_EVENT_WAIT_LIST))? {
            enqueue.require_context(&event.context)?;
            enqueue.waits.push(event.inner.clone());
        }
        Ok(enqueue)
    }

    pub fn into_buffer(buffer: Ref<CommandBuffer>, sync_point: Out<u32>) -> Enqueue {
        let enqueue = Enqueue::on(buffer.queue.clone(), Out::NULL);
        Enqueue { recording: Some((buffer, sync_point)), ..enqueue }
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
        match self.recording {
            Some((buffer, sync_point)) => {
                buffer.record(Recorded { command, uses: self.uses }).map(|point| sync_point.set(point))
            }
            None => self.start(is_blocking, command_type, command).map(drop),
        }
    }

    pub fn start(
        self,
        is_blocking: bool,
        command_type: cl_command_type,
        command: Command,
    ) -> Result<vulclan_runtime::Event> {
        let Enqueue { queue, waits, event, uses, sequel, .. } = self;
        let inner = queue.enqueue(command_type, Work { command, waits, uses, sequel });
        if is_blocking {
            wait_for(&inner)?;
        }
        give_event(event, queue, command_type, None, &inner);
        Ok(inner)
    }

    pub fn replay(self, commands: Vec<Recorded>) {
        let [first, last] = self.queue.replay(commands, self.waits);
        give_event(self.event, self.queue, CL_COMMAND_COMMAND_BUFFER_KHR, Some(first), &last);
    }
}

fn give_event(
    place: EventOut,
    queue: Ref<Queue>,
    command_type: cl_command_type,
    first: Option<vulclan_runtime::Event>,
    last: &vulclan_runtime::Event,
) {
    if !place.is_null() {
        let context = queue.context.clone();
        place
            .set(Object::new(Event { context, queue: Some(queue), command_type, inner: last.clone(), first }).retain());
    }
}
