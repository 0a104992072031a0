//! Creating buffers and sub-buffers.

use vulclan_runtime::{Buffer, Place};

use super::device_info::BASE_ALIGNMENT;
use super::memory::{inherit_flags, require_host_pointer, require_valid_flags};
use super::prelude::*;
use crate::command_name::CommandName;
use crate::core::{AllocationKind, Content, Context, Memory, asks_for_address};
use crate::times::record_command;

pub fn create(context: Handle<Context>, flags: u64, size: usize, host: HostPointer) -> Created {
    create_with_properties(context, In::NULL, flags, size, host)
}

pub fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: u64,
    size: usize,
    host: HostPointer,
) -> Created {
    let context = context.get()?;
    let properties = properties.properties();
    match properties[..] {
        [] | [_] => {}
        [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 0 | 1, _] => {
            require(context.offers(AllocationKind::Device), CL_INVALID_OPERATION)?;
        }
        _ => return Err(CL_INVALID_PROPERTY),
    }
    let has_address = asks_for_address(&properties);
    require_valid_flags(flags)?;
    require((1..=context.device.max_allocation()).contains(&(size as u64)), CL_INVALID_BUFFER_SIZE)?;
    require_host_pointer(flags, host)?;
    let device = &context.runtime;
    let uses_host = flags & CL_MEM_USE_HOST_PTR != 0;
    // Checks and pointers tell buffers apart by their addresses, which two over the same bytes would share.
    let may_be_in_place = uses_host && !context.device.is_checked && !has_address;
    let in_place = || may_be_in_place.then(|| Buffer::over(device, &host.memory(size)))?;
    let copied = || {
        let buffer = Buffer::allocate(device, size)?;
        if !host.is_null() {
            let report =
                device.run(Command::Copy { from: Place::all_of(host.memory(size)), to: Place::whole(&buffer) })?;
            record_command(&CommandName::Transfer("write"), 0, size as u64, &report);
        } else if context.device.is_checked {
            buffer.mark_unwritten();
        }
        Ok(buffer)
    };
    let buffer = match context.shared_from(host.address()).filter(|_| uses_host) {
        Some(shared) => shared.part(0, size).or(Err(CL_INVALID_BUFFER_SIZE))?,
        None => in_place().map_or_else(copied, Ok).map_err(|error| context.allocation_failure(&error))?,
    };
    Ok(Memory::create(context, flags, properties, Content::Buffer(buffer), None, host).retain())
}

pub fn create_part(parent: Handle<Memory>, flags: u64, create_type: u32, region: In<[usize; 2]>) -> Created {
    let parent = parent.get()?;
    let buffer = parent.buffer()?;
    require(parent.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
    let flags = inherit_flags(flags, &parent)?;
    let [origin, size] =
        region.get().filter(|_| create_type == CL_BUFFER_CREATE_TYPE_REGION).ok_or(CL_INVALID_VALUE)?;
    require(size > 0, CL_INVALID_BUFFER_SIZE)?;
    let content = Content::Buffer(buffer.part(origin, size).or(Err(CL_INVALID_VALUE))?);
    require(origin.is_multiple_of(BASE_ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
    let host = parent.host.add(origin);
    Ok(Memory::create(parent.context.clone(), flags, Vec::new(), content, Some((parent, origin)), host).retain())
}
