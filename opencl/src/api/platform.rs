//! Platforms.

use super::info::version;
use super::prelude::*;
use crate::abi::extension_function;
use crate::core::Platform;

pub const NAME: &str = "vulclan";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 vulclan ", env!("CARGO_PKG_VERSION"));
pub const EXTENSIONS: [&str; 4] =
    ["cl_khr_icd", "cl_khr_il_program", "cl_khr_create_command_queue", "cl_khr_extended_versioning"];

/// Hands over a list in the way of `clGetPlatformIDs` and `clGetDeviceIDs`.
pub(super) fn give_list(
    room: u32,
    list: Out<Address>,
    count: Out<u32>,
    find: impl FnOnce() -> Result<Vec<Address>>,
) -> Result {
    require(if list.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
    count.set(0);
    let found = find()?;
    list.set_all(&found[..found.len().min(room as usize)]);
    count.set(found.len() as u32);
    Ok(())
}

pub fn list(room: u32, platforms: Out<Address>, count: Out<u32>) -> Result {
    give_list(room, platforms, count, || {
        require(!Platform::all().is_empty(), CL_PLATFORM_NOT_FOUND_KHR)?;
        Ok(Platform::all().iter().map(|platform| platform.address()).collect())
    })
}

pub fn info(platform: Handle<Platform>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    Platform::or_default(platform)?;
    let info = match name {
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::uint(version(3, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
        CL_PLATFORM_EXTENSIONS => Info::text(EXTENSIONS.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::versioned(EXTENSIONS.map(|name| (name, version(1, 0)))),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("VULCLAN"),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub fn function(name: In<u8>) -> Created {
    Ok(extension_function(&name.string().ok_or(CL_INVALID_VALUE)?))
}

pub fn function_of(platform: Handle<Platform>, name: In<u8>) -> Created {
    platform.get().and_then(|_| function(name))
}

pub fn unload_compiler(platform: Handle<Platform>) -> Result {
    platform.get().map(drop)
}
