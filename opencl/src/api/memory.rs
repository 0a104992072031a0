//! What buffers and images have in common: flags, queries and migration.

use vulclan_runtime::ImageKind;

use super::prelude::*;
use crate::core::{Content, Memory, Queue, lock};

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

const IMAGE_TYPES: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d),
];

fn type_of(kind: ImageKind) -> cl_mem_object_type {
    IMAGE_TYPES.into_iter().find(|known| known.1 == kind).expect("every kind has a type").0
}

pub(super) fn kind_of(image_type: cl_mem_object_type) -> Option<ImageKind> {
    IMAGE_TYPES.into_iter().find(|known| known.0 == image_type).map(|known| known.1)
}

pub(super) fn require_valid_flags(flags: u64) -> Result {
    let excluding =
        [KERNEL_ACCESS, HOST_ACCESS, HOST_POINTER & !CL_MEM_ALLOC_HOST_PTR, HOST_POINTER & !CL_MEM_COPY_HOST_PTR];
    // The last of these means something only to a query of formats.
    let is_known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_KERNEL_READ_AND_WRITE) == 0;
    require(is_known && excluding.iter().all(|group| (flags & group).count_ones() <= 1), CL_INVALID_VALUE)
}

pub(super) fn require_host_pointer(flags: u64, host: HostPointer) -> Result {
    require(host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0), CL_INVALID_HOST_PTR)
}

/// The flags of an object over `parent`'s memory, which may only ask for less than the parent allows.
pub(super) fn inherit_flags(flags: u64, parent: &Memory) -> Result<u64> {
    require_valid_flags(flags).and(require(flags & HOST_POINTER == 0, CL_INVALID_VALUE))?;
    let inherit = |group: u64, widest: u64, narrowest: u64| match (flags & group, parent.flags & group) {
        (0, allowed) => Ok(allowed),
        (asked, allowed) if asked == allowed || asked == narrowest || allowed & !widest == 0 => Ok(asked),
        _ => Err(CL_INVALID_VALUE),
    };
    Ok(inherit(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?
        | inherit(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?
        | parent.flags & HOST_POINTER)
}

/// An image has no property, so its list may only be empty.
pub(super) fn read_properties(properties: In<u64>) -> Result<Vec<u64>> {
    let properties = properties.properties();
    require(properties.len() <= 1, CL_INVALID_PROPERTY).and(Ok(properties))
}

pub fn info(memory: Handle<Memory>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let memory = memory.get()?;
    let info = match (name, &memory.content) {
        (CL_MEM_TYPE, Content::Buffer(_)) => Info::uint(CL_MEM_OBJECT_BUFFER),
        (CL_MEM_TYPE, Content::Image(image, _)) => Info::uint(type_of(image.kind())),
        (CL_MEM_SIZE, Content::Buffer(buffer)) => Info::size(buffer.size()),
        (CL_MEM_SIZE, Content::Image(image, pitches)) => Info::size(match image.size() {
            [_, .., last] if pitches.slice > 0 => pitches.slice * *last as usize,
            sizes => pitches.row * sizes.get(1).map_or(1, |&height| height as usize),
        }),
        (CL_MEM_FLAGS, _) => Info::ulong(memory.flags),
        (CL_MEM_HOST_PTR, _) => Info::size(memory.host.address().0),
        (CL_MEM_MAP_COUNT, _) => Info::uint(lock(&memory.mappings).len() as u32),
        (CL_MEM_REFERENCE_COUNT, _) => Info::uint(memory.reference_count()),
        (CL_MEM_CONTEXT, _) => Info::object(&memory.context),
        (CL_MEM_ASSOCIATED_MEMOBJECT, _) => {
            memory.parent.as_ref().map_or(Info::size(0), |parent| Info::object(&parent.0))
        }
        (CL_MEM_OFFSET, _) => Info::size(memory.parent.as_ref().map_or(0, |parent| parent.1)),
        (CL_MEM_USES_SVM_POINTER, _) => Info::bool(memory.context.shared_from(memory.host.address()).is_some()),
        (CL_MEM_DEVICE_ADDRESS_EXT, _) => {
            require(memory.has_device_address(), CL_INVALID_OPERATION)?;
            Info::ulong(memory.buffer().or(Err(CL_INVALID_OPERATION))?.address())
        }
        (CL_MEM_PROPERTIES, _) => Info::list(&memory.properties),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}

pub(super) fn require_migration_flags(flags: u64) -> Result {
    require(flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0, CL_INVALID_VALUE)
}

/// A context has one device, so there is nowhere to go.
pub fn migrate(
    queue: Handle<Queue>,
    objects: u32,
    list: In<Handle<Memory>>,
    flags: u64,
    count: u32,
    waits: Waits,
    event: EventOut,
) -> Result {
    let mut enqueue = Enqueue::new(queue, count, waits, event)?;
    require(objects > 0, CL_INVALID_VALUE).and(require_migration_flags(flags))?;
    list.counted(objects)?.into_iter().try_for_each(|memory| enqueue.memory(memory).map(drop))?;
    enqueue.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, Command::Marker)
}
