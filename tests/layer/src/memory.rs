//! The pretended types of memory. Each stands for the driver's first type, which is lavapipe's only one.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::LazyLock;

use ash::vk::{self, Handle, MemoryPropertyFlags as Flags};

use crate::counts::{Count, misuse};
use crate::loader::{Device, device_of, instance_of};
use crate::lock;
use crate::pointers::{Chain, slice};
use crate::settings::{Gpu, SETTINGS};

const BAR_BYTES: u64 = 256 << 20;
const DEVICE_HEAP: u32 = 0;
const HOST_HEAP: u32 = 1;
const BAR_HEAP: u32 = 2;
/// More than any `minMemoryMapAlignment`.
const MAP_ALIGNMENT: usize = 4096;

static TYPES: LazyLock<Vec<vk::MemoryType>> = LazyLock::new(|| {
    let uncached = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let cached = Flags::HOST_CACHED | if SETTINGS.is_non_coherent { Flags::HOST_VISIBLE } else { uncached };
    let mut types = match SETTINGS.gpu {
        Some(Gpu::Discrete) => vec![(Flags::DEVICE_LOCAL, DEVICE_HEAP), (uncached, HOST_HEAP), (cached, HOST_HEAP)],
        Some(Gpu::Integrated) => vec![(Flags::DEVICE_LOCAL | uncached, DEVICE_HEAP), (cached, HOST_HEAP)],
        Some(Gpu::Unified) | None => vec![(Flags::DEVICE_LOCAL | uncached | Flags::HOST_CACHED, DEVICE_HEAP)],
    };
    if SETTINGS.has_bar && SETTINGS.gpu == Some(Gpu::Discrete) {
        types.push((Flags::DEVICE_LOCAL | uncached, BAR_HEAP));
    }
    types.into_iter().map(|(property_flags, heap_index)| vk::MemoryType { property_flags, heap_index }).collect()
});

#[derive(Default)]
pub struct State {
    allocations: HashMap<vk::DeviceMemory, Allocation>,
    /// The memory that each buffer is bound to.
    buffers: HashMap<vk::Buffer, Flags>,
}

struct Allocation {
    flags: Flags,
    size: u64,
    cache: Option<HostCache>,
}

/// What the host sees of memory that is not coherent: a copy, which only flushing and invalidating bring up to date.
struct HostCache {
    /// The address of the driver's mapping of the whole allocation.
    real: usize,
    bytes: Vec<u8>,
}

impl HostCache {
    fn start(&mut self) -> *mut u8 {
        let first = self.bytes.as_mut_ptr();
        first.wrapping_add(first.align_offset(MAP_ALIGNMENT))
    }
}

impl State {
    pub fn flags_of(&self, buffer: vk::Buffer) -> Flags {
        self.buffers.get(&buffer).copied().unwrap_or_default()
    }

    pub fn forget(&mut self, buffer: vk::Buffer) {
        self.buffers.remove(&buffer);
    }
}

fn types_with(flags: Flags) -> u32 {
    let fitting = TYPES.iter().enumerate().filter(|(_, ty)| ty.property_flags.contains(flags));
    fitting.map(|(index, _)| 1 << index).sum()
}

/// The program's own memory is cached and coherent. Where no type is both, it gets one that needs no copy.
fn importable_types() -> u32 {
    match types_with(Flags::HOST_COHERENT | Flags::HOST_CACHED) {
        0 => 1 << types_with(Flags::HOST_COHERENT).trailing_zeros(),
        types => types,
    }
}

fn pretend(properties: &mut vk::PhysicalDeviceMemoryProperties) {
    let size = properties.memory_heaps[0].size;
    let heaps = [
        vk::MemoryHeap { size, flags: vk::MemoryHeapFlags::DEVICE_LOCAL },
        vk::MemoryHeap { size, flags: vk::MemoryHeapFlags::empty() },
        vk::MemoryHeap { size: BAR_BYTES, flags: vk::MemoryHeapFlags::DEVICE_LOCAL },
    ];
    properties.memory_heap_count = TYPES.iter().map(|ty| ty.heap_index + 1).max().unwrap_or(0);
    properties.memory_heaps[..heaps.len()].copy_from_slice(&heaps);
    properties.memory_type_count = TYPES.len() as u32;
    properties.memory_types[..TYPES.len()].copy_from_slice(&TYPES);
}

pub unsafe extern "system" fn properties(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    next!(instance_of(physical).v1_0, get_physical_device_memory_properties(physical, out));
    // SAFETY: the driver has filled it.
    pretend(unsafe { &mut *out });
}

pub unsafe extern "system" fn properties2(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceMemoryProperties2<'_>,
) {
    next!(instance_of(physical).v1_1, get_physical_device_memory_properties2(physical, out));
    // SAFETY: the driver has filled it.
    let out = unsafe { &mut *out };
    pretend(&mut out.memory_properties);
    let heaps = out.memory_properties.memory_heaps_as_slice();
    // SAFETY: the chain is for output.
    unsafe { Chain::new(out.p_next) }.edit(|it: &mut vk::PhysicalDeviceMemoryBudgetPropertiesEXT| {
        let budget = it.heap_budget[0];
        it.heap_budget.iter_mut().zip(heaps).for_each(|(own, heap)| *own = budget.min(heap.size));
    });
}

/// Defines a hook that gives a resource the pretended types that have some flags.
macro_rules! requirements {
    ($hook:ident, $table:ident.$function:ident($subject:ty, $out:ty $(, $field:ident)?), $flags:expr) => {
        pub unsafe extern "system" fn $hook(device: vk::Device, subject: $subject, out: *mut $out) {
            next!(device_of(device).$table, $function(device, subject, out));
            // SAFETY: the driver has filled it.
            unsafe { (*out)$(.$field)?.memory_type_bits = types_with($flags) };
        }
    };
}

requirements! {
    buffer_requirements,
    v1_0.get_buffer_memory_requirements(vk::Buffer, vk::MemoryRequirements),
    Flags::empty()
}
requirements! {
    buffer_requirements2,
    v1_1.get_buffer_memory_requirements2(
        *const vk::BufferMemoryRequirementsInfo2<'_>, vk::MemoryRequirements2<'_>, memory_requirements
    ),
    Flags::empty()
}
requirements! {
    planned_buffer_requirements,
    v1_3.get_device_buffer_memory_requirements(
        *const vk::DeviceBufferMemoryRequirements<'_>, vk::MemoryRequirements2<'_>, memory_requirements
    ),
    Flags::empty()
}
requirements! {
    image_requirements,
    v1_0.get_image_memory_requirements(vk::Image, vk::MemoryRequirements),
    Flags::DEVICE_LOCAL
}
requirements! {
    image_requirements2,
    v1_1.get_image_memory_requirements2(
        *const vk::ImageMemoryRequirementsInfo2<'_>, vk::MemoryRequirements2<'_>, memory_requirements
    ),
    Flags::DEVICE_LOCAL
}
requirements! {
    planned_image_requirements,
    v1_3.get_device_image_memory_requirements(
        *const vk::DeviceImageMemoryRequirements<'_>, vk::MemoryRequirements2<'_>, memory_requirements
    ),
    Flags::DEVICE_LOCAL
}

pub unsafe extern "system" fn host_pointer_properties(
    device: vk::Device,
    kind: vk::ExternalMemoryHandleTypeFlags,
    pointer: *const c_void,
    out: *mut vk::MemoryHostPointerPropertiesEXT<'_>,
) -> vk::Result {
    let result =
        next!(device_of(device).host_memory, get_memory_host_pointer_properties_ext(device, kind, pointer, out));
    if result == vk::Result::SUCCESS {
        // SAFETY: the driver has filled it.
        unsafe { (*out).memory_type_bits = importable_types() };
    }
    result
}

pub unsafe extern "system" fn allocate(
    handle: vk::Device,
    info: *const vk::MemoryAllocateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::DeviceMemory,
) -> vk::Result {
    may_fail!("vkAllocateMemory");
    let device = device_of(handle);
    // SAFETY: the caller passes a valid struct.
    let info = unsafe { *info };
    // SAFETY: as above.
    let is_import = unsafe { Chain::new(info.p_next) }.get::<vk::ImportMemoryHostPointerInfoEXT>().is_some();
    let allowed = if is_import { importable_types() } else { types_with(Flags::empty()) };
    if allowed.checked_shr(info.memory_type_index).unwrap_or(0) & 1 == 0 {
        misuse(&format!("vkAllocateMemory cannot use type {}", info.memory_type_index));
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    let result = next!(device.v1_0, allocate_memory(handle, &info.memory_type_index(0), allocator, out));
    if result == vk::Result::SUCCESS {
        let flags = TYPES[info.memory_type_index as usize].property_flags;
        let allocation = Allocation { flags, size: info.allocation_size, cache: None };
        // SAFETY: the call has written it.
        lock(&device.memory).allocations.insert(unsafe { *out }, allocation);
        Count::Memory.made(1);
        Count::Imports.add(is_import.into());
    }
    result
}

pub unsafe extern "system" fn free(
    handle: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let device = device_of(handle);
    if lock(&device.memory).allocations.remove(&memory).is_some() {
        next!(device.v1_0, free_memory(handle, memory, allocator));
        Count::Memory.gone(1);
    } else if !memory.is_null() {
        misuse("vkFreeMemory is given memory that does not exist");
    }
}

pub unsafe extern "system" fn map(
    handle: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    out: *mut *mut c_void,
) -> vk::Result {
    may_fail!("vkMapMemory");
    let device = device_of(handle);
    let mut state = lock(&device.memory);
    let Some(allocation) = state.allocations.get_mut(&memory).filter(|it| it.flags.contains(Flags::HOST_VISIBLE))
    else {
        misuse("vkMapMemory is given memory that the host cannot see");
        return vk::Result::ERROR_MEMORY_MAP_FAILED;
    };
    if allocation.flags.contains(Flags::HOST_COHERENT) {
        return next!(device.v1_0, map_memory(handle, memory, offset, size, flags, out));
    }
    let mut real = std::ptr::null_mut();
    let result = next!(device.v1_0, map_memory(handle, memory, 0, vk::WHOLE_SIZE, flags, &mut real));
    if result == vk::Result::SUCCESS {
        let bytes = vec![0; allocation.size as usize + MAP_ALIGNMENT];
        let cache = allocation.cache.insert(HostCache { real: real.expose_provenance(), bytes });
        // SAFETY: the caller passes room for a pointer.
        unsafe { *out = cache.start().wrapping_add(offset as usize).cast() };
    }
    result
}

pub unsafe extern "system" fn unmap(handle: vk::Device, memory: vk::DeviceMemory) {
    let device = device_of(handle);
    if let Some(allocation) = lock(&device.memory).allocations.get_mut(&memory) {
        allocation.cache = None;
    }
    next!(device.v1_0, unmap_memory(handle, memory));
}

enum Direction {
    ToDevice,
    ToHost,
}

/// The driver's own memory is coherent, so it need not hear of this.
fn synchronize(device: &Device, ranges: &[vk::MappedMemoryRange], direction: Direction) {
    let mut state = lock(&device.memory);
    for range in ranges {
        let Some(Allocation { size, cache: Some(cache), .. }) = state.allocations.get_mut(&range.memory) else {
            continue;
        };
        let offset = range.offset.min(*size);
        let length = range.size.min(*size - offset) as usize;
        let real = std::ptr::with_exposed_provenance_mut::<u8>(cache.real).wrapping_add(offset as usize);
        let copy = cache.start().wrapping_add(offset as usize);
        // SAFETY: the range is inside the allocation, and both are mappings of the whole of it.
        unsafe {
            match direction {
                Direction::ToDevice => real.copy_from_nonoverlapping(copy, length),
                Direction::ToHost => copy.copy_from_nonoverlapping(real, length),
            }
        }
    }
}

pub unsafe extern "system" fn flush(
    device: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange<'_>,
) -> vk::Result {
    may_fail!("vkFlushMappedMemoryRanges");
    // SAFETY: the caller passes this many.
    synchronize(&device_of(device), unsafe { slice(ranges, count) }, Direction::ToDevice);
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn invalidate(
    device: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange<'_>,
) -> vk::Result {
    may_fail!("vkInvalidateMappedMemoryRanges");
    // SAFETY: the caller passes this many.
    synchronize(&device_of(device), unsafe { slice(ranges, count) }, Direction::ToHost);
    vk::Result::SUCCESS
}

fn note_buffer(device: &Device, buffer: vk::Buffer, memory: vk::DeviceMemory) {
    let mut state = lock(&device.memory);
    let flags = state.allocations.get(&memory).map(|allocation| allocation.flags).unwrap_or_default();
    state.buffers.insert(buffer, flags);
    Count::DeviceLocalBuffers.add(flags.contains(Flags::DEVICE_LOCAL).into());
}

fn check_image(device: &Device, memory: vk::DeviceMemory) {
    if lock(&device.memory).allocations.get(&memory).is_none_or(|it| !it.flags.contains(Flags::DEVICE_LOCAL)) {
        misuse("an image is bound to memory that is not the device's own");
    }
}

pub unsafe extern "system" fn bind_buffer(
    handle: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    may_fail!("vkBindBufferMemory");
    let device = device_of(handle);
    note_buffer(&device, buffer, memory);
    next!(device.v1_0, bind_buffer_memory(handle, buffer, memory, offset))
}

pub unsafe extern "system" fn bind_buffers(
    handle: vk::Device,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo<'_>,
) -> vk::Result {
    may_fail!("vkBindBufferMemory2");
    let device = device_of(handle);
    // SAFETY: the caller passes this many.
    unsafe { slice(infos, count) }.iter().for_each(|info| note_buffer(&device, info.buffer, info.memory));
    next!(device.v1_1, bind_buffer_memory2(handle, count, infos))
}

pub unsafe extern "system" fn bind_image(
    handle: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    may_fail!("vkBindImageMemory");
    let device = device_of(handle);
    check_image(&device, memory);
    next!(device.v1_0, bind_image_memory(handle, image, memory, offset))
}

pub unsafe extern "system" fn bind_images(
    handle: vk::Device,
    count: u32,
    infos: *const vk::BindImageMemoryInfo<'_>,
) -> vk::Result {
    may_fail!("vkBindImageMemory2");
    let device = device_of(handle);
    // SAFETY: the caller passes this many.
    unsafe { slice(infos, count) }.iter().for_each(|info| check_image(&device, info.memory));
    next!(device.v1_1, bind_image_memory2(handle, count, infos))
}
