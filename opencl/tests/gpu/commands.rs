//! Short forms of the OpenCL calls that these tests make. Offsets and sizes are in words unless they say otherwise.

use std::ops::Range;

use bytemuck::Pod;

use crate::support::*;

/// The result depends on the order of its launches, and on what `in` held at each.
pub const MIX: &str = "kernel void k(global uint *sum, global const uint *in) {
    size_t i = get_global_id(0);
    sum[i] = sum[i] * 3 + in[i];
}";

/// What [`MIX`] does.
pub fn mix(sum: &mut [u32], input: &[u32]) {
    sum.iter_mut().zip(input).for_each(|(sum, &input)| *sum = sum.wrapping_mul(3).wrapping_add(input));
}

/// Words that differ from each other, and from those of another seed.
pub fn words(seed: u32, count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| index.wrapping_add(seed << 24).wrapping_mul(0x9e37_79b9)).collect()
}

/// Unlike `Cl::new`, this makes no context.
pub fn first_device() -> Object {
    let mut platform = null_mut();
    ok!(clGetPlatformIDs(1, &mut platform, null_mut()));
    let mut device = null_mut();
    ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &mut device, null_mut()));
    device
}

/// Memory of the program's own that starts a chosen number of bytes into a page. It is never freed, since a buffer may
/// use it for some time after its release.
pub fn host_memory(content: &[u32], offset_bytes: usize) -> &'static mut [u32] {
    let room = vec![0u32; content.len() + 2048].leak();
    let start = room.as_ptr().align_offset(4096) + offset_bytes / 4;
    let memory = &mut room[start..][..content.len()];
    memory.copy_from_slice(content);
    memory
}

pub fn mapped<'a>(pointer: Object, count: usize) -> &'a mut [u32] {
    // SAFETY: each test has mapped this much, and uses it only until it unmaps it.
    unsafe { std::slice::from_raw_parts_mut(pointer.cast(), count) }
}

/// These enqueue and do not wait, unless they say so. Their memory has to stay until the queue has finished.
pub trait Commands {
    fn allocate(&self, flags: u64, count: usize) -> Object;
    fn image(&self, width: usize, pixels: &[u32]) -> Object;
    fn start(&self, kernel: Object, arguments: &[Object], items: usize);
    fn start_write(&self, buffer: Object, offset: usize, data: &[u32]);
    fn copy(&self, source: Object, from: usize, target: Object, to: Range<usize>);
    fn fill(&self, buffer: Object, word: u32, range: Range<usize>);
    fn finish(&self);
    fn write_now<T: Pod>(&self, buffer: Object, offset_bytes: usize, data: &[T]);
    fn read_now<T: Pod>(&self, buffer: Object, offset_bytes: usize, data: &mut [T]);
    fn map_now<'a>(&self, buffer: Object, flags: u64, count: usize) -> &'a mut [u32];
    fn unmap_now(&self, buffer: Object, memory: &mut [u32]);
    /// Runs commands that all become ready at once, so that how they share submits does not depend on the host's speed.
    fn all_at_once(&self, enqueue: impl FnOnce());
}

impl Commands for Cl {
    fn allocate(&self, flags: u64, count: usize) -> Object {
        create!(clCreateBuffer(self.context, flags, count * 4, null_mut())).unwrap()
    }

    fn image(&self, width: usize, pixels: &[u32]) -> Object {
        let mut format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
        let height = pixels.len() / width;
        let content = pixels.as_ptr().cast_mut().cast();
        create!(clCreateImage2D(self.context, CL_MEM_COPY_HOST_PTR, &mut format, width, height, 0, content)).unwrap()
    }

    #[track_caller]
    fn start(&self, kernel: Object, arguments: &[Object], items: usize) {
        (0..).zip(arguments).for_each(|(index, argument)| set(kernel, index, argument));
        ok!(clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &items, null(), 0, null(), null_mut()));
    }

    fn start_write(&self, buffer: Object, offset: usize, data: &[u32]) {
        let size = size_of_val(data);
        let source = data.as_ptr().cast();
        ok!(clEnqueueWriteBuffer(self.queue, buffer, CL_FALSE, offset * 4, size, source, 0, null(), null_mut()));
    }

    fn copy(&self, source: Object, from: usize, target: Object, to: Range<usize>) {
        let size = to.len() * 4;
        ok!(clEnqueueCopyBuffer(self.queue, source, target, from * 4, to.start * 4, size, 0, null(), null_mut()));
    }

    fn fill(&self, buffer: Object, word: u32, range: Range<usize>) {
        let pattern = (&raw const word).cast();
        let size = range.len() * 4;
        ok!(clEnqueueFillBuffer(self.queue, buffer, pattern, 4, range.start * 4, size, 0, null(), null_mut()));
    }

    #[track_caller]
    fn finish(&self) {
        ok!(clFinish(self.queue));
    }

    fn write_now<T: Pod>(&self, buffer: Object, offset_bytes: usize, data: &[T]) {
        let size = size_of_val(data);
        let source = data.as_ptr().cast();
        ok!(clEnqueueWriteBuffer(self.queue, buffer, CL_TRUE, offset_bytes, size, source, 0, null(), null_mut()));
    }

    fn read_now<T: Pod>(&self, buffer: Object, offset_bytes: usize, data: &mut [T]) {
        let size = size_of_val(data);
        let target = data.as_mut_ptr().cast();
        ok!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, offset_bytes, size, target, 0, null(), null_mut()));
    }

    fn map_now<'a>(&self, buffer: Object, flags: u64, count: usize) -> &'a mut [u32] {
        let size = count * 4;
        let pointer = create!(clEnqueueMapBuffer(self.queue, buffer, CL_TRUE, flags, 0, size, 0, null(), null_mut()));
        mapped(pointer.unwrap(), count)
    }

    fn unmap_now(&self, buffer: Object, memory: &mut [u32]) {
        ok!(clEnqueueUnmapMemObject(self.queue, buffer, memory.as_mut_ptr().cast(), 0, null(), null_mut()));
        self.finish();
    }

    fn all_at_once(&self, enqueue: impl FnOnce()) {
        let gate = create!(clCreateUserEvent(self.context)).unwrap();
        ok!(clEnqueueBarrierWithWaitList(self.queue, 1, &gate, null_mut()));
        enqueue();
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clReleaseEvent(gate));
        self.finish();
    }
}
