//! A program that uses a little of everything, and goes on whatever fails.
//!
//! It keeps a model of its memory, to which each command that was accepted is applied. A read may fail, but one that
//! succeeds must give what the model holds: anything else is the data of a command that did not run, or not to its end.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use crate::commands::{host_memory, mapped, mix, words};
use crate::layer::eventually;
use crate::support::*;

/// Every buffer and the image have this many words, as rows of [`WIDTH`].
const WORDS: usize = 512;
const WIDTH: usize = 4;
const BYTES: usize = WORDS * 4;
/// A little more than a transfer moves in one piece.
const MANY_WORDS: usize = (1 << 20) + 4096;
const NO_EVENT: *mut Object = null_mut();

const SOURCE: &str = "
kernel void mix_buffer(global uint *sum, global const uint *in) {
    size_t i = get_global_id(0);
    sum[i] = sum[i] * 3 + in[i];
}

// It also has private memory that needs a buffer. The two places are the same, which the compiler cannot know.
kernel void mix_image(global uint *sum, read_only image2d_t in, uint place, uint same_place) {
    int i = get_global_id(0);
    uint table[8192];
    table[place] = read_imageui(in, (int2)(i % 4, i / 4)).x;
    sum[i] = sum[i] * 3 + table[same_place];
}";

/// The codes that say that something ran out, or that an earlier command failed.
const EXPECTED_ERRORS: [cl_int; 8] = [
    CL_OUT_OF_RESOURCES,
    CL_OUT_OF_HOST_MEMORY,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_DEVICE_NOT_AVAILABLE,
    CL_BUILD_PROGRAM_FAILURE,
    CL_MAP_FAILURE,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_PROFILING_INFO_NOT_AVAILABLE,
];

/// Contexts and memory objects that have not been destroyed. Every other object keeps its context alive.
static ALIVE: AtomicUsize = AtomicUsize::new(0);

extern "C" fn destroyed(_: Object, _: Object) {
    ALIVE.fetch_sub(1, Ordering::SeqCst);
}

fn next_seed() -> usize {
    static USED: AtomicUsize = AtomicUsize::new(1);
    USED.fetch_add(1, Ordering::SeqCst)
}

/// Words that no earlier workload has used either, since a device's memory is used again.
fn new_words(count: usize) -> Vec<u32> {
    let seed = next_seed() as u32;
    words(0, count).into_iter().map(|word| word.wrapping_add(seed)).collect()
}

type Release = unsafe extern "system" fn(Object) -> cl_int;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Profiling makes other calls, and keeps commands apart.
    Profiled,
    /// It also has large transfers, which make each run several times as long.
    Large,
}

/// The index of a memory object.
#[derive(Clone, Copy)]
struct Memory(usize);

pub struct Workload {
    device: Object,
    context: Object,
    style: Style,
    queue: Object,
    other_queue: Object,
    objects: Vec<(Object, Release)>,
    memories: Vec<Object>,
    /// What each memory object should hold, unless that has become undefined.
    model: Vec<Option<Vec<u32>>>,
    buffers: Vec<Memory>,
    /// What commands that do not block read and write.
    host_data: Vec<Vec<u32>>,
    pub errors: usize,
}

impl Workload {
    /// Stops early only if it cannot get the objects that it works with.
    pub fn run(device: Object, style: Style) -> Workload {
        let mut workload = Workload {
            device,
            context: null_mut(),
            style,
            queue: null_mut(),
            other_queue: null_mut(),
            objects: Vec::new(),
            memories: Vec::new(),
            model: Vec::new(),
            buffers: Vec::new(),
            host_data: Vec::new(),
            errors: 0,
        };
        workload.work();
        workload
    }

    fn work(&mut self) -> Option<()> {
        self.open()?;
        let [mix, mix_image] = self.build()?;
        let sum = self.buffer(CL_MEM_COPY_HOST_PTR)?;
        let input = self.buffer(CL_MEM_COPY_HOST_PTR)?;
        let pinned = self.buffer(CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)?;
        let imported = self.imported_buffer()?;
        let image = self.image()?;

        self.write(input, 0..4, CL_FALSE);
        self.launch(mix, sum, input, WORDS);
        self.copy(sum, pinned, 100..300);
        self.launch(mix, imported, pinned, WORDS);
        self.check(imported);

        self.fill(input, 16..WORDS);
        self.copy_column(imported, input);
        self.copy_to_image(input, image);
        set(mix_image, 2, &77u32);
        set(mix_image, 3, &77u32);
        let launch = self.launch(mix_image, sum, image, 64);
        self.read_later(sum);
        if self.style == Style::Profiled {
            self.check_times(launch);
        }
        self.check_image(image);

        // These overwrite a part of what a failure may have spoiled.
        self.write(sum, 0..8, CL_TRUE);
        self.fill(imported, 0..8);
        self.edit_mapped(pinned);
        self.edit_mapped(imported);
        self.launch(mix, sum, pinned, WORDS);
        self.launch(mix, sum, imported, WORDS);
        self.on_other_queue(|workload| {
            workload.copy(sum, input, 0..WORDS / 2);
            workload.check(input);
        });
        self.check(sum);
        if self.style == Style::Large {
            self.move_much();
        }
        Some(())
    }

    /// Runs commands on the other queue, after all that this one has been given.
    fn on_other_queue(&mut self, commands: impl FnOnce(&mut Workload)) -> Option<()> {
        let mut marker = null_mut();
        self.accepts(cl!(clEnqueueMarkerWithWaitList(self.queue, 0, null(), &mut marker))).then_some(())?;
        self.objects.push((marker, clReleaseEvent));
        self.accepts(cl!(clEnqueueBarrierWithWaitList(self.other_queue, 1, &marker, NO_EVENT))).then_some(())?;
        std::mem::swap(&mut self.queue, &mut self.other_queue);
        commands(self);
        self.accepts(cl!(clFinish(self.queue)));
        std::mem::swap(&mut self.queue, &mut self.other_queue);
        Some(())
    }

    /// Writes and reads so much that each goes in pieces, of which only some may fail.
    fn move_much(&mut self) -> Option<()> {
        static DATA: LazyLock<Vec<u32>> = LazyLock::new(|| words(1, MANY_WORDS + WORDS));
        static READ: Mutex<Vec<u32>> = Mutex::new(Vec::new());
        let context = self.context;
        let queue = self.queue;
        let size = MANY_WORDS * 4;
        let buffer = self.make(clReleaseMemObject, || create!(clCreateBuffer(context, 0, size, null_mut())))?;
        let data = &DATA[next_seed() % WORDS..][..MANY_WORDS];
        let source = data.as_ptr().cast();
        let code = cl!(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, source, 0, null(), NO_EVENT));
        self.accepts(code).then_some(())?;

        let mut read = READ.lock().unwrap();
        read.resize(MANY_WORDS, 0);
        let target = read.as_mut_ptr().cast();
        (0..3).find(|_| {
            self.accepts(cl!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, target, 0, null(), NO_EVENT)))
        })?;
        assert!(*read == data, "a large read succeeds, and its data is wrong or stale");
        Some(())
    }

    /// With no more failures to come, all that can be read is right. If the device works, overwriting mends the rest.
    pub fn check_afterwards(&mut self, is_device_lost: bool) {
        if self.queue.is_null() {
            return;
        }
        self.accepts(cl!(clFinish(self.queue)));
        for buffer in self.buffers.clone() {
            self.check(buffer);
            if !is_device_lost {
                assert!(self.write(buffer, 0..WORDS, CL_TRUE), "a write fails after the failures have ended");
                assert!(self.check(buffer), "a buffer cannot be read after it was overwritten");
            }
        }
    }

    pub fn release(mut self) {
        if !self.queue.is_null() {
            self.accepts(cl!(clFinish(self.queue)));
        }
        self.objects.iter().for_each(|&(object, release)| ok!(release(object)));
        eventually("every OpenCL object is destroyed", || ALIVE.load(Ordering::SeqCst) == 0);
    }

    #[track_caller]
    fn accepts(&mut self, code: cl_int) -> bool {
        assert!(code == CL_SUCCESS || EXPECTED_ERRORS.contains(&code), "unexpected error {code}");
        self.errors += usize::from(code != CL_SUCCESS);
        code == CL_SUCCESS
    }

    /// Tries twice, as programs do that free something and try again.
    #[track_caller]
    fn make(&mut self, release: Release, create: impl Fn() -> Result<Object, cl_int>) -> Option<Object> {
        for _ in 0..2 {
            match create() {
                Ok(object) => {
                    self.objects.push((object, release));
                    return Some(object);
                }
                Err(code) => _ = self.accepts(code),
            }
        }
        None
    }

    fn open(&mut self) -> Option<()> {
        let device = self.device;
        let context = self.make(clReleaseContext, || create!(clCreateContext(null(), 1, &device, None, null_mut())))?;
        ALIVE.fetch_add(1, Ordering::SeqCst);
        ok!(clSetContextDestructorCallback(context, Some(destroyed), null_mut()));
        self.context = context;
        let flags = if self.style == Style::Profiled { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let create = || create!(clCreateCommandQueue(context, device, flags));
        self.other_queue = self.make(clReleaseCommandQueue, create)?;
        self.queue = self.make(clReleaseCommandQueue, create)?;
        Some(())
    }

    fn build(&mut self) -> Option<[Object; 2]> {
        let context = self.context;
        let text = SOURCE.as_ptr().cast();
        let program =
            self.make(clReleaseProgram, || create!(clCreateProgramWithSource(context, 1, &text, &SOURCE.len())))?;
        (0..2).find(|_| self.accepts(cl!(clBuildProgram(program, 0, null(), null(), None, null_mut()))))?;
        let mix = self.make(clReleaseKernel, || create!(clCreateKernel(program, c"mix_buffer".as_ptr())))?;
        let mix_image = self.make(clReleaseKernel, || create!(clCreateKernel(program, c"mix_image".as_ptr())))?;
        Some([mix, mix_image])
    }

    fn memory(&mut self, create: impl Fn(Object) -> Result<Object, cl_int>) -> Option<Memory> {
        let content = new_words(WORDS);
        let own = host_memory(&content, 0).as_mut_ptr();
        let object = self.make(clReleaseMemObject, || create(own.cast()))?;
        ALIVE.fetch_add(1, Ordering::SeqCst);
        ok!(clSetMemObjectDestructorCallback(object, Some(destroyed), null_mut()));
        self.memories.push(object);
        self.model.push(Some(content));
        Some(Memory(self.model.len() - 1))
    }

    fn buffer(&mut self, flags: u64) -> Option<Memory> {
        let context = self.context;
        let buffer = self.memory(|content| create!(clCreateBuffer(context, flags, BYTES, content)))?;
        self.buffers.push(buffer);
        Some(buffer)
    }

    /// The start of a buffer that is large enough to be imported.
    fn imported_buffer(&mut self) -> Option<Memory> {
        const SIZE: usize = 64 << 10;
        let context = self.context;
        let buffer = self.memory(|content| {
            let own = host_memory(&[0; SIZE / 4], 0);
            // SAFETY: `content` points to a buffer's words.
            own[..WORDS].copy_from_slice(unsafe { std::slice::from_raw_parts(content.cast(), WORDS) });
            let whole = create!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, own.as_mut_ptr().cast()))?;
            let region = [0, BYTES];
            let part = create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
            ok!(clReleaseMemObject(whole));
            part
        })?;
        self.buffers.push(buffer);
        Some(buffer)
    }

    fn image(&mut self) -> Option<Memory> {
        let context = self.context;
        let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
        self.memory(|content| {
            create!(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &mut { format }, WIDTH, WORDS / WIDTH, 0, content))
        })
    }

    fn object(&self, memory: Memory) -> Object {
        self.memories[memory.0]
    }

    /// Applies a command to the model if it was accepted.
    #[track_caller]
    fn apply(&mut self, code: cl_int, target: Memory, source: Memory, effect: impl FnOnce(&mut [u32], &[u32])) -> bool {
        let is_accepted = self.accepts(code);
        if is_accepted {
            match (self.model[source.0].clone(), &mut self.model[target.0]) {
                (Some(source), Some(target)) => effect(target, &source),
                (_, target) => *target = None,
            }
        }
        is_accepted
    }

    fn write(&mut self, buffer: Memory, range: Range<usize>, blocks: cl_bool) -> bool {
        let data = new_words(range.len());
        let object = self.object(buffer);
        let offset = range.start * 4;
        let size = range.len() * 4;
        let code = cl!(clEnqueueWriteBuffer(
            self.queue,
            object,
            blocks,
            offset,
            size,
            data.as_ptr().cast(),
            0,
            null(),
            NO_EVENT
        ));
        if code == CL_SUCCESS && size == BYTES {
            self.model[buffer.0] = Some(data.clone());
        }
        let is_accepted = self.apply(code, buffer, buffer, |content, _| content[range].copy_from_slice(&data));
        self.host_data.push(data);
        is_accepted
    }

    fn fill(&mut self, buffer: Memory, range: Range<usize>) {
        let pattern = new_words(4);
        let object = self.object(buffer);
        let offset = range.start * 4;
        let size = range.len() * 4;
        let code = cl!(clEnqueueFillBuffer(
            self.queue,
            object,
            pattern.as_ptr().cast(),
            16,
            offset,
            size,
            0,
            null(),
            NO_EVENT
        ));
        self.apply(code, buffer, buffer, |content, _| content[range].copy_from_slice(&pattern.repeat(size / 16)));
    }

    fn copy(&mut self, source: Memory, target: Memory, range: Range<usize>) {
        let [from, to] = [source, target].map(|buffer| self.object(buffer));
        let offset = range.start * 4;
        let code = cl!(clEnqueueCopyBuffer(self.queue, from, to, offset, offset, range.len() * 4, 0, null(), NO_EVENT));
        self.apply(code, target, source, |target, source| target[range.clone()].copy_from_slice(&source[range]));
    }

    fn copy_column(&mut self, source: Memory, target: Memory) {
        let [from, to] = [source, target].map(|buffer| self.object(buffer));
        let origin = [0usize; 3];
        let column = [4, WORDS / WIDTH, 1];
        let [origin, column] = [origin.as_ptr(), column.as_ptr()];
        let pitch = WIDTH * 4;
        let code = cl!(clEnqueueCopyBufferRect(
            self.queue,
            from,
            to,
            origin,
            origin,
            column,
            pitch,
            0,
            pitch,
            0,
            0,
            null(),
            NO_EVENT
        ));
        self.apply(code, target, source, |target, source| {
            (0..WORDS).step_by(WIDTH).for_each(|at| target[at] = source[at])
        });
    }

    fn copy_to_image(&mut self, buffer: Memory, image: Memory) {
        let [from, to] = [buffer, image].map(|memory| self.object(memory));
        let rows = [WIDTH, 8, 1];
        let code = cl!(clEnqueueCopyBufferToImage(
            self.queue,
            from,
            to,
            0,
            [0; 3].as_ptr(),
            rows.as_ptr(),
            0,
            null(),
            NO_EVENT
        ));
        self.apply(code, image, buffer, |target, source| target[..WIDTH * 8].copy_from_slice(&source[..WIDTH * 8]));
    }

    fn launch(&mut self, kernel: Object, sum: Memory, input: Memory, items: usize) -> Option<Object> {
        set(kernel, 0, &self.object(sum));
        set(kernel, 1, &self.object(input));
        let mut event = null_mut();
        let code = cl!(clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &items, &32, 0, null(), &mut event));
        self.apply(code, sum, input, |sum, input| mix(&mut sum[..items], input)).then(|| {
            self.objects.push((event, clReleaseEvent));
            event
        })
    }

    #[track_caller]
    fn compare(&self, memory: Memory, found: &[u32]) {
        let Some(expected) = &self.model[memory.0] else { return };
        if let Some(place) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
            panic!("a read of memory object {} succeeds, and word {place} is wrong or stale", memory.0);
        }
    }

    /// Tries a blocking read three times, and tells whether one succeeded.
    #[track_caller]
    fn read_with(&mut self, memory: Memory, read: impl Fn(Object) -> cl_int) -> bool {
        for _ in 0..3 {
            let mut data = vec![0u32; WORDS];
            if self.accepts(read(data.as_mut_ptr().cast())) {
                self.compare(memory, &data);
                return true;
            }
        }
        false
    }

    #[track_caller]
    fn check(&mut self, buffer: Memory) -> bool {
        let queue = self.queue;
        let object = self.object(buffer);
        self.read_with(buffer, |data| {
            cl!(clEnqueueReadBuffer(queue, object, CL_TRUE, 0, BYTES, data, 0, null(), NO_EVENT))
        })
    }

    fn check_image(&mut self, image: Memory) {
        let queue = self.queue;
        let object = self.object(image);
        let whole = [WIDTH, WORDS / WIDTH, 1];
        self.read_with(image, |data| {
            cl!(clEnqueueReadImage(
                queue,
                object,
                CL_TRUE,
                [0; 3].as_ptr(),
                whole.as_ptr(),
                0,
                0,
                data,
                0,
                null(),
                NO_EVENT
            ))
        });
    }

    /// Reads without blocking, and trusts the event.
    fn read_later(&mut self, buffer: Memory) {
        let mut data = vec![0u32; WORDS];
        let mut event = null_mut();
        let object = self.object(buffer);
        let target = data.as_mut_ptr().cast();
        if self.accepts(cl!(clEnqueueReadBuffer(self.queue, object, CL_FALSE, 0, BYTES, target, 0, null(), &mut event)))
        {
            self.objects.push((event, clReleaseEvent));
            let is_complete = self.accepts(cl!(clWaitForEvents(1, &event)));
            assert_eq!(status(event).signum(), if is_complete { 0 } else { -1 });
            if is_complete {
                self.compare(buffer, &data);
            }
        }
        self.host_data.push(data);
    }

    fn check_times(&mut self, event: Option<Object>) -> Option<()> {
        let event = event.filter(|event| self.accepts(cl!(clWaitForEvents(1, event))))?;
        let mut times = Vec::new();
        for name in CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END {
            let mut time = 0u64;
            let code = cl!(clGetEventProfilingInfo(event, name, 8, (&raw mut time).cast(), null_mut()));
            times.push(self.accepts(code).then_some(time)?);
        }
        assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
        Some(())
    }

    fn edit_mapped(&mut self, buffer: Memory) -> Option<()> {
        let queue = self.queue;
        let object = self.object(buffer);
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        let pointer = (0..2).find_map(|_| {
            let result = create!(clEnqueueMapBuffer(queue, object, CL_TRUE, flags, 0, BYTES, 0, null(), NO_EVENT));
            result.inspect_err(|&code| _ = self.accepts(code)).ok()
        })?;
        let memory = mapped(pointer, WORDS);
        self.compare(buffer, memory);
        let data = new_words(50);
        memory[..50].copy_from_slice(&data);
        let code = cl!(clEnqueueUnmapMemObject(queue, object, pointer, 0, null(), NO_EVENT));
        if !self.apply(code, buffer, buffer, |content, _| content[..50].copy_from_slice(&data)) {
            // It is still mapped, and what the device then sees of it is undefined.
            self.model[buffer.0] = None;
        }
        Some(())
    }
}
