//! Command buffers: commands that are checked and prepared once, and then run any number of times.

use std::sync::Mutex;

use opencl_sys::*;

use super::{Queue, Recorded, lock};
use crate::abi::object::{Kind, Ref};
use crate::status::{Result, require};

pub struct CommandBuffer {
    pub queue: Ref<Queue>,
    /// As the program gave them.
    pub properties: Vec<cl_properties>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// They run in this order, which honours all sync points, since those can only name earlier commands.
    commands: Vec<Recorded>,
    is_finalized: bool,
}

impl Kind for CommandBuffer {
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;
}

impl CommandBuffer {
    pub fn new(queue: Ref<Queue>, properties: Vec<cl_properties>) -> CommandBuffer {
        CommandBuffer { queue, properties, state: Mutex::default() }
    }

    pub fn is_finalized(&self) -> bool {
        lock(&self.state).is_finalized
    }

    pub fn finalize(&self) -> Result {
        require(!std::mem::replace(&mut lock(&self.state).is_finalized, true), CL_INVALID_OPERATION)
    }

    /// Gives the command's sync point. They count from 1.
    pub fn record(&self, recorded: Recorded) -> Result<u32> {
        let mut state = lock(&self.state);
        require(!state.is_finalized, CL_INVALID_OPERATION)?;
        state.commands.push(recorded);
        Ok(state.commands.len() as u32)
    }

    pub fn has_sync_point(&self, point: u32) -> bool {
        (1..=lock(&self.state).commands.len()).contains(&(point as usize))
    }

    pub fn commands(&self) -> Result<Vec<Recorded>> {
        let state = lock(&self.state);
        require(state.is_finalized, CL_INVALID_OPERATION).map(|()| state.commands.clone())
    }
}
