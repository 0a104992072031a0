//! Creating and releasing a program's memories.

use super::host_memory::{HostMemory, scatter};
use super::{Callbacks, Run};
use crate::random_commands::program::{Area, Backing, Format, Image, ImageKind, Kind, MemoryId};
use crate::support::*;

/// That of the largest pattern of a fill.
const SVM_ALIGNMENT: u32 = 128;

/// The pitches that OpenCL's calls take for an area of the host's memory with pixels of this kind.
pub fn host_pitches(kind: ImageKind, area: Area) -> [usize; 2] {
    match kind {
        ImageKind::Image1dArray => [area.row_pitch, area.row_pitch],
        ImageKind::Image2dArray | ImageKind::Image3d => [area.row_pitch, area.slice_pitch],
        _ => [area.row_pitch, 0],
    }
}

impl Run<'_> {
    pub fn handle(&self, memory: MemoryId) -> Object {
        self.memories[memory].get().expect("the memory has been created").0
    }

    pub fn create(&self, id: MemoryId) {
        let context = self.executor.cl.context;
        let memory = self.program.memories[id];
        let handle = match memory.kind {
            Kind::Host => self.lend(self.program.whole(id), id % 5),
            Kind::Svm => cl!(clSVMAlloc(context, CL_MEM_READ_WRITE, memory.size, SVM_ALIGNMENT)),
            Kind::Buffer(Backing::Within(parent)) if matches!(self.program.memories[parent].kind, Kind::Svm) => {
                create!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, memory.size, self.handle(parent))).unwrap()
            }
            Kind::Buffer(Backing::Within(parent)) => {
                let region = [memory.offset, memory.size];
                create!(clCreateSubBuffer(self.handle(parent), 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()))
                    .unwrap()
            }
            Kind::Buffer(backing) => self.create_backed(backing, self.program.whole(id), |flags, host| {
                create!(clCreateBuffer(context, flags, memory.size, host)).unwrap()
            }),
            Kind::Image(image, backing) => self.create_image(id, image, backing),
            Kind::Mapping(..) => unreachable!("a command creates it"),
        };
        assert!(!handle.is_null(), "m{id} could not be created");
        self.memories[id].set(Shared(handle)).unwrap();
    }

    pub fn release(&self, id: MemoryId) {
        match self.program.memories[id].kind {
            Kind::Svm => cl!(clSVMFree(self.executor.cl.context, self.handle(id))),
            _ => ok!(clReleaseMemObject(self.handle(id))),
        }
    }

    /// Host memory that lasts as long as the run, and holds a memory's initial bytes in `layout`.
    fn lend(&self, layout: Area, misalignment: usize) -> Object {
        let mut host = HostMemory::new(layout.size[2] * layout.slice_pitch, misalignment);
        let pointer = host.pointer();
        // SAFETY: the memory is new, and has room for each slice.
        unsafe { scatter(pointer, layout, &self.program.initial_bytes(layout.memory)) };
        self.host_memories.lock().unwrap().push(host);
        pointer
    }

    /// Wipes the host's memory as soon as OpenCL is done with it, so that a driver which still needs it goes wrong.
    fn create_backed(&self, backing: Backing, layout: Area, create: impl Fn(cl_mem_flags, Object) -> Object) -> Object {
        let wipe = move |host: Shared| {
            // SAFETY: `lend` made it with this layout, the run outlasts its callbacks, and the driver is done with it.
            unsafe { scatter(host.0, layout, &vec![0; layout.bytes()]) }
        };
        match backing {
            Backing::Own { is_pinned, is_copied } => {
                let flags = if is_pinned { CL_MEM_ALLOC_HOST_PTR } else { 0 };
                if !is_copied {
                    return create(flags, null_mut());
                }
                let host = self.lend(layout, layout.memory % 5);
                let object = create(flags | CL_MEM_COPY_HOST_PTR, host);
                wipe(Shared(host));
                object
            }
            Backing::Borrowed { misalignment } => {
                let host = Shared(self.lend(layout, misalignment));
                let object = create(CL_MEM_USE_HOST_PTR, host.0);
                let data = self.destructors.add(move |_| wipe(host));
                ok!(clSetMemObjectDestructorCallback(object, Some(Callbacks::on_destruction), data));
                object
            }
            Backing::Within(_) => create(0, null_mut()),
        }
    }

    fn create_image(&self, id: MemoryId, image: Image, backing: Backing) -> Object {
        let [width, rows, slices] = image.size;
        let row_pitch = (width + image.padding) * image.format.pixel_bytes();
        let layout = Area { row_pitch, slice_pitch: row_pitch * (rows + image.padding % 2), ..self.program.whole(id) };
        let (image_type, image_array_size) = match image.kind {
            ImageKind::Image1d => (CL_MEM_OBJECT_IMAGE1D, 0),
            ImageKind::Image1dBuffer => (CL_MEM_OBJECT_IMAGE1D_BUFFER, 0),
            ImageKind::Image1dArray => (CL_MEM_OBJECT_IMAGE1D_ARRAY, rows),
            ImageKind::Image2d => (CL_MEM_OBJECT_IMAGE2D, 0),
            ImageKind::Image2dArray => (CL_MEM_OBJECT_IMAGE2D_ARRAY, slices),
            ImageKind::Image3d => (CL_MEM_OBJECT_IMAGE3D, 0),
        };
        self.create_backed(backing, layout, |flags, host| {
            let [image_row_pitch, image_slice_pitch] =
                if host.is_null() { [0, 0] } else { host_pitches(image.kind, layout) };
            let description = cl_image_desc {
                image_type,
                image_width: width,
                image_height: rows,
                image_depth: slices,
                image_array_size,
                image_row_pitch,
                image_slice_pitch,
                num_mip_levels: 0,
                num_samples: 0,
                buffer: if let Backing::Within(parent) = backing { self.handle(parent) } else { null_mut() },
            };
            create!(clCreateImage(self.executor.cl.context, flags, &codes(image.format), &description, host)).unwrap()
        })
    }
}

fn codes(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: match format.channels {
            1 => CL_R,
            2 => CL_RG,
            _ => CL_RGBA,
        },
        image_channel_data_type: match format.channel_bytes {
            1 => CL_UNSIGNED_INT8,
            2 => CL_UNSIGNED_INT16,
            _ => CL_UNSIGNED_INT32,
        },
    }
}
