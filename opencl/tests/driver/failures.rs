//! A program never gets the results of a kernel that failed, however it asks for them.

use std::ops::Range;

use crate::support::*;

/// With many passes it fails on a driver that cuts loops short, and with a far index on the interpreter.
const FAILING: &str = "
    uint work(global const uint *in, uint passes, uint index) {
        uint value = in[index];
        for (uint i = 0; i < passes; i++) value = value * 3 + i;
        return value;
    }
    kernel void k(OUTPUT out, global const uint *in, uint passes, uint index) { STORE(work(in, passes, index)); }";
const TO_BUFFER: &str = "-DOUTPUT=\"global uint *\" -DSTORE(value)=out[get_global_id(0)]=value";
const TO_IMAGE: &str = "-DOUTPUT=\"write_only image1d_t\" -DSTORE(value)=write_imageui(out,0,(uint4)value)";
const COPY: &str = "kernel void k(global uint *out, global const uint *in) { *out = *in; }";

const WORDS: usize = 256;
const INPUT: [u32; WORDS] = [7; WORDS];
const SPOILED: cl_int = CL_OUT_OF_RESOURCES;

struct Setup {
    cl: Cl,
    input: Object,
    output: Object,
}

/// Runs the current test again on each device where a kernel can fail. Only there does it give a setup.
fn where_a_kernel_can_fail() -> Option<Setup> {
    if is_child() {
        end_if_hung();
        let cl = Cl::new();
        return Some(Setup { cl, input: cl.buffer(&INPUT), output: cl.buffer(&[0u32; WORDS]) });
    }
    run_child(&[("VULCLAN_DEVICE", "interp")]);
    let target = both_streams(&command(installed("vulclan")).arg("target").output().unwrap());
    assert!(target.contains("\"caps_loops\""), "{target}");
    // Later releases of lavapipe get the workaround too, but not all of them have the cap.
    let devices = both_streams(&command(installed("vulclan")).arg("devices").output().unwrap());
    if target.contains("\"caps_loops\": true") && devices.contains("llvmpipe Mesa 22.3.") {
        run_child_with_and_without_staging(&[]);
    }
    None
}

impl Setup {
    /// Enqueues a launch that will fail, and gives its event.
    fn launch_into(&self, output: Object, options: &str, waits: &[Object]) -> Object {
        let is_interpreted = text(query!(u8, clGetDeviceInfo(self.cl.device, CL_DEVICE_NAME))) == "interp";
        let [passes, index] = if is_interpreted { [1, WORDS as u32] } else { [100_000, 0] };
        let kernel = self.cl.kernel(FAILING, options);
        set(kernel, 0, &output);
        set(kernel, 1, &self.input);
        set(kernel, 2, &passes);
        set(kernel, 3, &index);
        self.cl.launch(kernel, 1, waits)
    }

    /// Has a launch fail on a buffer, and sees the failure, so that the queue goes on.
    fn spoil(&self, buffer: Object) {
        assert_eq!(outcome(self.launch_into(buffer, TO_BUFFER, &[])), SPOILED);
    }

    fn copy(&self, source: Object, target: Object, words: Range<usize>) -> Object {
        let mut event = null_mut();
        let start = 4 * words.start;
        ok!(clEnqueueCopyBuffer(self.cl.queue, source, target, start, start, 4 * words.len(), 0, null(), &mut event));
        event
    }

    fn read(&self, buffer: Object, words: Range<usize>) -> Result<Vec<u32>, cl_int> {
        let mut found = vec![0u32; words.len()];
        let bytes = size_of_val(&*found);
        let host = found.as_mut_ptr().cast();
        match cl!(clEnqueueReadBuffer(
            self.cl.queue,
            buffer,
            CL_TRUE,
            4 * words.start,
            bytes,
            host,
            0,
            null(),
            null_mut()
        )) {
            CL_SUCCESS => Ok(found),
            code => Err(code),
        }
    }

    fn map(&self, flags: cl_map_flags, words: Range<usize>) -> Result<Object, cl_int> {
        let start = 4 * words.start;
        let bytes = 4 * words.len();
        create!(clEnqueueMapBuffer(self.cl.queue, self.output, CL_TRUE, flags, start, bytes, 0, null(), null_mut()))
    }

    fn part(&self, words: Range<usize>) -> Object {
        let region = [4 * words.start, 4 * words.len()];
        create!(clCreateSubBuffer(self.output, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast())).unwrap()
    }
}

/// The status that a command ends with.
fn outcome(event: Object) -> cl_int {
    let code = cl!(clWaitForEvents(1, &event));
    assert_eq!(code == CL_SUCCESS, status(event) == CL_COMPLETE);
    status(event)
}

/// pyopencl takes the error for a lack of memory, collects its garbage, and reads again.
#[test]
fn a_read_fails_however_often_it_is_tried_and_from_any_queue() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    setup.launch_into(setup.output, TO_BUFFER, &[]);
    for cl in [setup.cl, setup.cl.with_queue(0), setup.cl.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)] {
        for _ in 0..3 {
            assert_eq!(cl.try_read::<u32>(setup.output), Err(SPOILED));
        }
        assert_eq!(cl.read::<u32>(setup.input), INPUT);
    }
}

#[test]
fn a_kernel_that_would_take_the_wrong_results_for_indices_does_not_start() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    let source = "kernel void k(global uint *out, global const uint *at) { out[(ulong)*at << 12] = 1; }";
    let scatter = setup.cl.kernel(source, "");
    let target = setup.cl.buffer(&[0u32]);
    set(scatter, 0, &target);
    set(scatter, 1, &setup.output);
    setup.cl.launch(scatter, 1, &[]);
    ok!(clFinish(setup.cl.queue));

    let gate = create!(clCreateUserEvent(setup.cl.context)).unwrap();
    setup.launch_into(setup.output, TO_BUFFER, &[gate]);
    setup.cl.launch(scatter, 1, &[]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(setup.cl.try_read::<u32>(target), Err(SPOILED));
}

#[test]
fn maps_copies_and_launches_that_read_spoiled_bytes_fail_and_spoil_their_own_targets() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    let cl = setup.cl;
    let kernel = cl.kernel(COPY, "");
    setup.spoil(setup.output);
    for _ in 0..2 {
        for flags in [CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE] {
            assert_eq!(setup.map(flags, 0..WORDS), Err(SPOILED));
        }
        let copied = cl.buffer(&INPUT);
        assert_eq!(outcome(setup.copy(setup.output, copied, 0..WORDS)), SPOILED);
        assert_eq!(cl.try_read::<u32>(copied), Err(SPOILED));

        let computed = cl.buffer(&INPUT);
        set(kernel, 0, &computed);
        set(kernel, 1, &setup.output);
        assert_eq!(outcome(cl.launch(kernel, 1, &[])), SPOILED);
        assert_eq!(cl.try_read::<u32>(computed), Err(SPOILED));
    }
}

#[test]
fn the_commands_behind_a_failure_fail_until_it_is_seen_and_spoil_what_they_write() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    let cl = setup.cl;
    let gate = create!(clCreateUserEvent(cl.context)).unwrap();
    let [before, behind, later] = [(); 3].map(|()| cl.buffer(&[0u32; WORDS]));
    let first = setup.copy(setup.input, before, 0..WORDS);
    let failed = setup.launch_into(setup.output, TO_BUFFER, &[gate]);
    let last = setup.copy(setup.input, behind, 0..WORDS);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!([last, failed, first].map(outcome), [SPOILED, SPOILED, CL_COMPLETE]);

    assert_eq!(outcome(setup.copy(setup.input, later, 0..WORDS)), CL_COMPLETE);
    assert_eq!(cl.try_read::<u32>(behind), Err(SPOILED));
    for sound in [setup.input, before, later] {
        assert_eq!(cl.read::<u32>(sound), INPUT);
    }
}

#[test]
fn overwriting_makes_those_bytes_readable_and_no_others() {
    /// Each leaves the words of the input in a part of the output.
    const OVERWRITES: [fn(&Setup, Range<usize>); 4] = [
        |setup, words| {
            let start = 4 * words.start;
            let bytes = 4 * words.len();
            let host = INPUT.as_ptr().cast();
            ok!(clEnqueueWriteBuffer(setup.cl.queue, setup.output, CL_TRUE, start, bytes, host, 0, null(), null_mut()));
        },
        |setup, words| {
            let start = 4 * words.start;
            let bytes = 4 * words.len();
            let pattern = INPUT.as_ptr().cast();
            ok!(clEnqueueFillBuffer(setup.cl.queue, setup.output, pattern, 4, start, bytes, 0, null(), null_mut()));
        },
        |setup, words| _ = setup.copy(setup.input, setup.output, words),
        |setup, words| {
            let mapped = setup.map(CL_MAP_WRITE_INVALIDATE_REGION, words.clone()).unwrap();
            // SAFETY: this many words are mapped, and the input has more.
            unsafe { mapped.cast::<u32>().copy_from(INPUT.as_ptr(), words.len()) };
            ok!(clEnqueueUnmapMemObject(setup.cl.queue, setup.output, mapped, 0, null(), null_mut()));
        },
    ];
    let Some(setup) = where_a_kernel_can_fail() else { return };
    for overwrite in OVERWRITES {
        setup.spoil(setup.output);
        overwrite(&setup, 10..20);
        assert_eq!(setup.read(setup.output, 10..20).unwrap(), INPUT[10..20]);
        for words in [9..20, 10..21, 0..WORDS] {
            assert_eq!(setup.read(setup.output, words), Err(SPOILED));
        }
        overwrite(&setup, 0..10);
        overwrite(&setup, 20..WORDS);
        assert_eq!(setup.cl.read::<u32>(setup.output), INPUT);
    }
}

#[test]
fn a_rectangular_write_leaves_the_gaps_between_its_rows_spoiled() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    setup.spoil(setup.output);
    let zero = [0; 3];
    let size = [8, 3, 1];
    ok!(clEnqueueWriteBufferRect(
        setup.cl.queue,
        setup.output,
        CL_TRUE,
        zero.as_ptr(),
        zero.as_ptr(),
        size.as_ptr(),
        16,
        0,
        0,
        0,
        INPUT.as_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    for row in [0, 4, 8] {
        assert_eq!(setup.read(setup.output, row..row + 2).unwrap(), INPUT[..2]);
        assert_eq!(setup.read(setup.output, row + 2..row + 4), Err(SPOILED));
    }
}

#[test]
fn a_failure_on_a_sub_buffer_spoils_that_part_of_its_parent() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    setup.spoil(setup.part(64..128));
    for overlapping in [setup.output, setup.part(0..65)] {
        assert_eq!(setup.cl.try_read::<u32>(overlapping), Err(SPOILED));
    }
    assert_eq!(setup.cl.read::<u32>(setup.part(0..64)), [0; 64]);
    assert_eq!(setup.read(setup.output, 128..WORDS).unwrap(), [0; WORDS - 128]);
}

#[test]
fn an_image_is_spoiled_until_it_is_filled() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    let cl = setup.cl;
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
    // SAFETY: zeros are valid for its numbers and its handle.
    let blank: cl_image_desc = unsafe { std::mem::zeroed() };
    let description = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE1D, image_width: 4, ..blank };
    let image = create!(clCreateImage(cl.context, 0, &format, &description, null_mut())).unwrap();
    let origin = [0; 3];
    let size = [4, 1, 1];
    let read = || {
        let mut pixels = [0u32; 4];
        let host = pixels.as_mut_ptr().cast();
        match cl!(clEnqueueReadImage(
            cl.queue,
            image,
            CL_TRUE,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        )) {
            CL_SUCCESS => Ok(pixels),
            code => Err(code),
        }
    };
    setup.launch_into(image, TO_IMAGE, &[]);
    assert_eq!([read(), read()], [Err(SPOILED); 2]);
    ok!(clEnqueueFillImage(
        cl.queue,
        image,
        INPUT.as_ptr().cast(),
        origin.as_ptr(),
        size.as_ptr(),
        0,
        null(),
        null_mut()
    ));
    assert_eq!(read(), Ok([7; 4]));
}

#[test]
fn a_new_buffer_is_not_spoiled_by_the_one_whose_memory_it_gets() {
    let Some(setup) = where_a_kernel_can_fail() else { return };
    setup.spoil(setup.output);
    ok!(clReleaseMemObject(setup.output));
    for _ in 0..4 {
        let fresh = create!(clCreateBuffer(setup.cl.context, 0, 4 * WORDS, null_mut())).unwrap();
        assert!(setup.cl.try_read::<u32>(fresh).is_ok());
    }
}

#[test]
fn commands_that_a_user_event_cancels_spoil_nothing() {
    if !is_child() {
        return run_child_with_and_without_staging(&[]);
    }
    let cl = Cl::new();
    let setup = Setup { cl, input: cl.buffer(&INPUT), output: cl.buffer(&[1u32; WORDS]) };
    let behind = cl.buffer(&[2u32; WORDS]);
    let gate = create!(clCreateUserEvent(cl.context)).unwrap();
    let cancelled = [setup.launch_into(setup.output, TO_BUFFER, &[gate]), setup.copy(setup.input, behind, 0..WORDS)];
    ok!(clSetUserEventStatus(gate, -1));
    assert!(cancelled.into_iter().rev().all(|event| outcome(event) < 0));
    assert_eq!(cl.read::<u32>(setup.output), [1; WORDS]);
    assert_eq!(cl.read::<u32>(behind), [2; WORDS]);
}
