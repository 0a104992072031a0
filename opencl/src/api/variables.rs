//! `cl_intel_global_variable_access`: the host reads and writes a program's variables, such as SYCL's `device_global`.

use vulclan_ir::usage::Access;
use vulclan_runtime::Rect;

use super::prelude::*;
use crate::core::{Program, Queue};

const COMMAND_READ: u32 = 0x418e;
const COMMAND_WRITE: u32 = 0x418f;

pub fn transfer<const WRITES: bool>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: In<u8>,
    blocks: bool,
    size: usize,
    offset: usize,
    host: HostPointer,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let program = program.get()?;
    enqueue.require_context(&program.context)?;
    let context = &program.context;
    let name = name.string().filter(|_| !host.is_null()).ok_or(CL_INVALID_VALUE)?;
    let variable = program.executable()?.program.variable(&name, &context.runtime);
    let variable = variable.map_err(|error| context.failure(&error))?.ok_or(CL_INVALID_ARG_VALUE)?;
    let part = variable.part(offset, size).or(Err(CL_INVALID_VALUE))?;
    let (access, command_type) = if WRITES { (Access::WRITE, COMMAND_WRITE) } else { (Access::READ, COMMAND_READ) };
    let rect = Rect::linear(0, size);
    let command = if size == 0 { Command::Marker } else { context.transfer(access, (&part, rect), (host, rect)) };
    enqueue.submit_and_wait_if(blocks, command_type, command)
}
