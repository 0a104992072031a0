//! Makes the program's own memory reachable by the device, with `VK_EXT_external_memory_host`.

use std::ops::Range;
use std::sync::atomic::Ordering;

use ash::vk;

use super::block::Backing;
use super::{Block, Memory, Purpose};
use crate::alignment::{BUFFER_ALIGNMENT, page_size};

const HOST: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
/// Copying less than this is quicker than pinning it.
const MIN_IMPORT_BYTES: usize = 64 << 10;
/// Each import is a Vulkan allocation of its own, and a device may allow only 4,096 allocations in all.
const MAX_OPTIONAL_IMPORTS: usize = 1024;

impl Memory {
    /// Returns `None` if importing is not worthwhile, or if the device refuses, as it may for read-only pages or a
    /// mapped file. The caller then copies instead.
    pub fn import(&self, host: Range<usize>) -> Option<Block> {
        let is_worthwhile =
            host.len() >= MIN_IMPORT_BYTES && self.imports.load(Ordering::Relaxed) < MAX_OPTIONAL_IMPORTS;
        is_worthwhile.then(|| self.import_any(host))?
    }

    /// Imports memory of any size, for callers that cannot copy instead. Imports may take up to half of the allocations
    /// that the device allows.
    pub fn import_any(&self, host: Range<usize>) -> Option<Block> {
        let page = self.logical.adapter.extensions.import_alignment? as usize;
        // Only whole pages are imported, and a larger unit could reach memory that is not mapped.
        if page > page_size() || self.imports.load(Ordering::Relaxed) >= self.max_allocations / 2 {
            return None;
        }
        let first = host.start / page * page;
        let size = host.end.next_multiple_of(page) - first;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST);
        let mut block =
            self.unbound_block(vk::BufferCreateInfo::default().size(size as u64).push_next(&mut external)).ok()?;

        block.start = (host.start - first) as u64;
        block.host_address = Some(host.start);
        block.key = host.start as u64;
        let address = self.bind_pages(&mut block, first).map(|base| base + block.start);
        match address.filter(|address| address.is_multiple_of(BUFFER_ALIGNMENT)) {
            Some(address) => Some(Block { address, ..block }),
            None => {
                self.destroy_block(block);
                None
            }
        }
    }

    fn bind_pages(&self, block: &mut Block, first: usize) -> Option<u64> {
        let device = &self.logical.raw;
        let pointer = std::ptr::with_exposed_provenance_mut(first);
        let query = self.logical.host_import.as_ref()?.fp().get_memory_host_pointer_properties_ext;
        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: the extension is enabled, the pointer is aligned and mapped, and the buffer is this device's.
        let requirements = unsafe {
            query(device.handle(), HOST, pointer, &mut properties).result().ok()?;
            device.get_buffer_memory_requirements(block.raw)
        };
        let allowed = requirements.memory_type_bits & properties.memory_type_bits;
        let index =
            *self.types.ranked(Purpose::Pinned, allowed).first().filter(|_| requirements.size <= block.capacity)?;

        let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST).host_pointer(pointer);
        let mut addressed = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(block.capacity).memory_type_index(index);
        // SAFETY: the pages are mapped for as long as the host memory is valid, and the buffer keeps that.
        let memory =
            unsafe { device.allocate_memory(&info.push_next(&mut import).push_next(&mut addressed), None) }.ok()?;
        block.backing = Backing::Imported(memory);
        self.imports.fetch_add(1, Ordering::Relaxed);
        // The host keeps using its own mapping, which is cached whatever the memory type says.
        block.flags = self.types.flags(index) | vk::MemoryPropertyFlags::HOST_CACHED;
        self.bind(block, memory, 0).ok()
    }
}
