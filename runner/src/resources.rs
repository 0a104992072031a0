//! Makes buffers, images and kernels on a device.
//!
//! A [`Device`] owns some buffers and kernels itself, so their modules come before it and know nothing of it.

use std::sync::Arc;

use ash::vk;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};

use crate::alignment::{BUFFER_PADDING, page_size};
use crate::kernel::UploadedData;
use crate::memory::Purpose;
use crate::pages::memory_file;
use crate::pipeline::Shader;
use crate::{Buffer, Device, HostMemory, Image, Kernel, Pages, PipelineStore, Result};

/// The error holds a buffer whose address the host cannot map.
type Placed = std::result::Result<Arc<Buffer>, Arc<Buffer>>;

impl Buffer {
    /// A buffer in the memory that kernels reach fastest. Its content is undefined.
    pub fn new(device: &Device, size: usize) -> Result<Arc<Buffer>> {
        let allocate = |purpose| Buffer::allocate(&device.memory, size, purpose);
        let in_window = device.memory.fits_window(size).then(|| allocate(Purpose::Window).ok()).flatten();
        in_window.map_or_else(|| allocate(Purpose::Kernel), Ok)
    }

    /// Host memory that the device copies to and from with no staging, if it has any that is quick to read.
    pub fn pinned(device: &Device, size: usize) -> Option<Arc<Buffer>> {
        let is_cached = device.memory.types.is_cached(Purpose::Pinned);
        is_cached.then(|| Buffer::allocate(&device.memory, size, Purpose::Pinned).ok())?
    }

    /// A buffer whose bytes are those of `host`, if the device can have one. It has no padding.
    pub fn import(device: &Device, host: &HostMemory) -> Option<Arc<Buffer>> {
        let is_fit = (host.address() as u64).is_multiple_of(Self::ALIGNMENT)
            && (1..=device.adapter().limits.allocation_bytes).contains(&(host.size() as u64));
        let block = is_fit.then(|| device.memory.import(host.addresses()))??;
        Some(Buffer::in_block(&device.memory, block, host.size(), 1, Some(Box::new(host.clone()))))
    }

    /// A buffer that starts at a multiple of `alignment`, and shares no aligned block of that size with another buffer.
    pub fn aligned(device: &Device, size: usize, alignment: usize) -> Result<Arc<Buffer>> {
        if alignment as u64 <= Self::ALIGNMENT {
            return Buffer::new(device, size);
        }
        let block = Buffer::take_block(&device.memory, room_for_aligned(size, alignment), Purpose::Kernel)?;
        Ok(Buffer::in_block(&device.memory, block, size, alignment, None))
    }

    /// A buffer in host memory that has the same address for the host and for kernels. The device imports the pages
    /// from one address, and we then map them a second time at the address that it chose.
    ///
    /// Returns `None` if the device does not import such memory. Returns the buffer as an error if the host cannot map
    /// its address.
    pub fn at_one_address(device: &Device, size: usize, alignment: usize) -> Option<Placed> {
        let slack = if alignment > page_size() { alignment } else { 0 };
        let room = size.checked_add(slack + BUFFER_PADDING as usize)?.checked_next_multiple_of(page_size())?;
        let file = memory_file(room).filter(|_| size as u64 <= device.adapter().limits.allocation_bytes)?;
        let first = Arc::new(Pages::of_file(None, room, &file)?).memory()?;
        let mut block = device.memory.import_any(first.addresses())?;
        let is_coherent = block.flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        let second = is_coherent.then(|| Arc::new(Pages::of_file(Some(block.address), room, &file)?).memory());
        let Some(second) = second.flatten() else {
            return Some(Err(Buffer::in_block(&device.memory, block, size, 1, Some(Box::new(first)))));
        };
        block.host_address = Some(second.address());
        block.key = block.address;
        Some(Ok(Buffer::in_block(&device.memory, block, size, alignment, Some(Box::new([first, second])))))
    }
}

fn room_for_aligned(size: usize, alignment: usize) -> usize {
    size.checked_next_multiple_of(alignment).map_or(usize::MAX, |whole| whole.saturating_add(alignment))
}

impl Image {
    /// The device must offer the layout, which must not be that of a buffer image. The first command to use the image
    /// must be [`crate::Command::Clear`].
    pub fn new(device: &Device, layout: ImageLayout) -> Result<Arc<Image>> {
        Image::allocate(&device.memory, layout)
    }
}

impl Kernel {
    /// `words` must be valid SPIR-V for this device, with the interface given.
    pub fn new(
        device: &Arc<Device>,
        words: &[u32],
        interface: KernelInterface,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Kernel> {
        let shader = Shader::new(&device.logical, words, &interface, store)?;
        let data = upload_data(device, &interface)?;
        Ok(Kernel::from_parts(shader, interface, data))
    }

    /// For a shader that is not told the index of its first work-group. Its launches are never split to avoid a
    /// watchdog.
    pub fn for_one_dispatch(device: &Arc<Device>, words: &[u32], interface: KernelInterface) -> Result<Kernel> {
        let mut kernel = Kernel::new(device, words, interface, None)?;
        kernel.is_splittable = false;
        Ok(kernel)
    }

    /// Starts to compile what a launch will need, on other threads.
    pub fn prepare(&self, device: &Device, range: NdRange, bindings: &[Binding]) {
        for part in self.parts(range, bindings) {
            self.pipeline(part.range, bindings, part.origin).start(&device.compilers);
        }
    }
}

fn upload_data(device: &Arc<Device>, interface: &KernelInterface) -> Result<Option<UploadedData>> {
    let Some(data) = interface.data.as_ref().filter(|_| !device.adapter().is_null_device()) else { return Ok(None) };
    let buffer = Buffer::new(device, data.room() as usize)?;
    let start = buffer.address_for(interface);
    let address = data.place_in(start);
    device.write(&buffer, (address - start) as usize, &data.bytes_at(address))?;
    Ok(Some(UploadedData { buffer, address }))
}
