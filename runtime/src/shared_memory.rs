//! Memory whose address means the same to the host and to kernels, so that pointers can be stored in it.
//!
//! The device chooses the address, and the host then maps pages at the same one.

use std::sync::Arc;

use vulclan_runner::{self as runner, HostMemory, Pages, page_size};

use crate::allocation::Storage;
use crate::{Buffer, Device, Error, ErrorKind, Result};

/// How many addresses are tried, when the host has something of its own at the one that the device chose.
const ATTEMPTS: usize = 16;
/// A process cannot map addresses from here on, which is where AMD's and Intel's drivers put their buffers.
const UPPER_HALF: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// The host only copies to and from it.
    DeviceOnly,
    /// The host has a mirror of the device's memory, which commands bring up to date.
    Mirrored,
    /// Both use the same bytes. On a GPU they are in the host's memory.
    Coherent,
}

pub struct SharedMemory {
    pub buffer: Buffer,
    /// The host's pages at the buffer's address. Absent if the buffer itself is mapped there, or if no process can map
    /// that address.
    pages: Option<Arc<Pages>>,
}

impl SharedMemory {
    /// `alignment` is a power of two.
    pub fn allocate(device: &Device, sharing: Sharing, size: usize, alignment: usize) -> Result<SharedMemory> {
        let refusal = |problem| Err(Error::new(ErrorKind::Unsupported, format!("cannot share memory: {problem}")));
        if device.target().0.is_portable() {
            return refusal("the portable profile has no addresses");
        }
        // A buffer whose address the host cannot map is kept until the end, or the next attempt would get the same
        // address.
        let mut refused = Vec::new();
        for _ in 0..ATTEMPTS {
            let attempt = match sharing {
                _ if device.observed().shares_addresses => Ok(in_place(device, size, alignment)?),
                Sharing::Coherent => match imported(device, size, alignment) {
                    Some(attempt) => attempt,
                    None => return refusal("the device takes no more of the host's memory"),
                },
                _ => with_pages(device, sharing, size, alignment)?,
            };
            match attempt {
                Ok(memory) => {
                    memory.buffer.allocation.remember_commands();
                    return Ok(memory);
                }
                Err(buffer) if buffer.address() >= UPPER_HALF => break,
                Err(buffer) => refused.push(buffer),
            }
        }
        refusal("the host cannot have memory at the device's addresses")
    }

    /// The host's copy, if it has one of its own.
    pub fn mirror(&self) -> Option<HostMemory> {
        self.pages.as_ref()?.memory()
    }

    /// Waits for the commands that have been enqueued and may use it.
    pub fn wait_until_unused(&self) {
        self.buffer.allocation.wait_for_commands();
    }
}

/// The error holds a buffer whose address the host cannot map.
type Attempt = std::result::Result<SharedMemory, Buffer>;

fn allocate(device: &Device, size: usize, alignment: usize) -> Result<Buffer> {
    Ok(Buffer::of(&device.engine, device.engine.allocate(size, alignment)?, size))
}

fn in_place(device: &Device, size: usize, alignment: usize) -> Result<SharedMemory> {
    Ok(SharedMemory { buffer: allocate(device, size, alignment)?, pages: None })
}

fn imported(device: &Device, size: usize, alignment: usize) -> Option<Attempt> {
    let placed = runner::Buffer::at_one_address(device.engine.vulkan()?, size, alignment)?;
    let wrap = |buffer| Buffer::of(&device.engine, Storage::Buffer(buffer), size);
    Some(placed.map(|buffer| SharedMemory { buffer: wrap(buffer), pages: None }).map_err(wrap))
}

/// Even memory that the host never touches reserves its addresses on the host, because a copy tells device memory from
/// host memory by the address alone.
fn with_pages(device: &Device, sharing: Sharing, size: usize, alignment: usize) -> Result<Attempt> {
    let buffer = allocate(device, size, alignment.max(page_size()))?;
    let pages = match sharing {
        Sharing::DeviceOnly if buffer.address() >= UPPER_HALF => return Ok(Ok(SharedMemory { buffer, pages: None })),
        Sharing::DeviceOnly => Pages::reserve(buffer.address(), size),
        _ => Pages::zeroed(buffer.address(), size),
    };
    Ok(match pages {
        Some(pages) => Ok(SharedMemory { buffer, pages: Some(Arc::new(pages)) }),
        None => Err(buffer),
    })
}

impl Device {
    /// Vulkan has no query for this, so it is tried once.
    pub fn can_share(&self, sharing: Sharing) -> bool {
        *self.sharing[sharing as usize].get_or_init(|| SharedMemory::allocate(self, sharing, 1, 1).is_ok())
    }
}
