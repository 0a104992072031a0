//! One program has every kind of fault. `vulclan exec --check` finds each, and none once they are mended.

use serde_json::Value;

use crate::support::*;

const SOURCE: &str = include_str!("faults.cl");
const ITEMS: usize = 8;
const BYTES: usize = 64;

struct Program {
    cl: Cl,
    program: Object,
    is_mended: bool,
}

impl Program {
    fn new(is_mended: bool) -> Program {
        let cl = Cl::new();
        let program = cl.source(SOURCE);
        assert_eq!(cl.build(program, &format!("-D MENDED={}", u8::from(is_mended))), CL_SUCCESS, "{}", cl.log(program));
        Program { cl, program, is_mended }
    }

    fn launch_on(&self, cl: &Cl, name: &str, buffers: &[Object], items: usize, waits: &[Object]) -> Object {
        let name = std::ffi::CString::new(name).unwrap();
        let kernel = create!(clCreateKernel(self.program, name.as_ptr())).unwrap();
        (0..).zip(buffers).for_each(|(index, buffer)| set(kernel, index, buffer));
        cl.launch(kernel, items, waits)
    }

    fn launch(&self, name: &str, buffers: &[Object]) -> Object {
        self.launch_on(&self.cl, name, buffers, ITEMS, &[])
    }

    fn zeros(&self) -> Object {
        self.with_flags(0)
    }

    fn with_flags(&self, flags: u64) -> Object {
        let mut zeros = [0u8; BYTES];
        create!(clCreateBuffer(self.cl.context, flags | CL_MEM_COPY_HOST_PTR, BYTES, zeros.as_mut_ptr().cast()))
            .unwrap()
    }

    fn unwritten(&self) -> Object {
        create!(clCreateBuffer(self.cl.context, 0, BYTES, null_mut())).unwrap()
    }

    fn map(&self, buffer: Object, flags: u64, offset: usize) -> Object {
        create!(clEnqueueMapBuffer(self.cl.queue, buffer, CL_TRUE, flags, offset, BYTES / 2, 0, null(), null_mut()))
            .unwrap()
    }

    fn unmap(&self, buffer: Object, pointer: Object) {
        ok!(clEnqueueUnmapMemObject(self.cl.queue, buffer, pointer, 0, null(), null_mut()));
    }

    fn run_kernels(&self) {
        for name in SOURCE.lines().filter_map(|line| line.strip_prefix("FOR_ALL(")?.strip_suffix(") {")) {
            self.launch(name, &[self.zeros()]);
        }
    }

    fn misuse_flags_and_maps(&self) {
        let restricted = [self.with_flags(CL_MEM_WRITE_ONLY), self.with_flags(CL_MEM_READ_ONLY)];
        let either = |faulty: [Object; 2]| if self.is_mended { restricted } else { faulty };
        self.launch("buffer_flags_read_only", &either([restricted[1], self.zeros()]));
        self.launch("buffer_flags_write_only", &either([self.zeros(), restricted[0]]));
        self.launch("buffer_flags_atomic", &[if self.is_mended { self.zeros() } else { restricted[0] }]);
        self.launch("innocent_components", &[restricted[0]]);

        // A kernel may read what is mapped for reading, and use the rest of a buffer.
        let pair = [self.zeros(), self.zeros()];
        let mapped = pair[usize::from(self.is_mended)];
        let pointer = self.map(mapped, CL_MAP_READ, 0);
        self.launch("mapped_for_reading", &pair);
        self.unmap(mapped, pointer);
        let pointer = self.map(pair[1], CL_MAP_WRITE, if self.is_mended { BYTES / 2 } else { 0 });
        self.launch("mapped_for_writing", &pair);
        self.unmap(pair[1], pointer);
        self.launch("innocent", &pair);
    }

    fn use_unwritten_bytes(&self) {
        let input = self.unwritten();
        let pointer = self.map(input, if self.is_mended { CL_MAP_WRITE } else { CL_MAP_READ }, 0);
        if self.is_mended {
            // SAFETY: the mapping has these bytes.
            unsafe { pointer.cast::<u8>().write_bytes(0, BYTES / 2) };
        }
        self.unmap(input, pointer);
        self.launch("unwritten", &[self.zeros(), input]);

        let partly_written = self.unwritten();
        self.launch_on(
            &self.cl,
            "innocent",
            &[partly_written, self.zeros()],
            ITEMS - usize::from(!self.is_mended),
            &[],
        );
        self.launch("unwritten_after_a_kernel", &[self.zeros(), partly_written]);
        let copy = self.zeros();
        ok!(clEnqueueCopyBuffer(self.cl.queue, partly_written, copy, 0, 0, BYTES, 0, null(), null_mut()));
        self.launch("unwritten_after_a_copy", &[self.zeros(), copy]);

        self.launch("unwritten_component", &[self.unwritten()]);

        let counter = self.unwritten();
        let offset = if self.is_mended { 0 } else { 4 };
        ok!(clEnqueueFillBuffer(self.cl.queue, counter, [0i32].as_ptr().cast(), 4, offset, 4, 0, null(), null_mut()));
        self.launch("unwritten_counter", &[counter, self.zeros()]);
    }

    fn misuse_other_objects(&self) {
        let region = [0, if self.is_mended { 4 * ITEMS } else { 4 * ITEMS - 4 }];
        let part = create!(clCreateSubBuffer(self.zeros(), 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
        self.launch("out_of_bounds_of_a_sub_buffer", &[part.unwrap(), self.zeros()]);

        let mut format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_SIGNED_INT32 };
        let image = create!(clCreateImage2D(self.cl.context, CL_MEM_WRITE_ONLY, &mut format, ITEMS, 1, 0, null_mut()));
        self.launch("race_on_an_image", &[image.unwrap()]);

        if !self.is_mended {
            assert_eq!(cl!(clEnqueueTask(self.cl.queue, null_mut(), 0, null(), null_mut())), CL_INVALID_KERNEL);
        }
    }

    fn leave_commands_unordered(&self) {
        let other = self.cl.with_queue(0);
        let shared = self.zeros();
        self.launch("unordered_queues", &[shared, self.zeros()]);
        if self.is_mended {
            ok!(clFinish(self.cl.queue));
        }
        other.read::<i32>(shared);

        let any_order = self.cl.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let [input, between, output] = [(); 3].map(|()| self.zeros());
        let first = self.launch_on(&any_order, "unordered_in_one_queue", &[between, input], ITEMS, &[]);
        let waits = &[first][..usize::from(self.is_mended)];
        self.launch_on(&any_order, "unordered_in_one_queue", &[output, between], ITEMS, waits);
        // It only reads what the first reads, and writes bytes that neither touches.
        ok!(clEnqueueCopyBuffer(any_order.queue, input, between, 0, BYTES / 2, BYTES / 2, 0, null(), null_mut()));
        [any_order, self.cl].iter().for_each(|cl| ok!(clFinish(cl.queue)));
    }
}

struct Checked {
    code: Option<i32>,
    /// The kernel and the kind of each finding.
    found: Vec<(String, String)>,
    printed: String,
}

/// Gives nothing in the child process, which runs the program.
fn check(is_mended: bool, cases: &std::path::Path) -> Option<Checked> {
    if is_child() {
        let program = Program::new(is_mended);
        program.run_kernels();
        program.misuse_flags_and_maps();
        program.use_unwritten_bytes();
        program.misuse_other_objects();
        program.leave_commands_unordered();
        return None;
    }
    let report = tempfile::NamedTempFile::new().unwrap();
    let output = exec_this_test(&[
        "--check",
        "--calls",
        "--strict",
        "--json",
        report.path().to_str()?,
        "--save-cases",
        cases.to_str()?,
    ]);
    let report: Value = serde_json::from_slice(&std::fs::read(report.path()).unwrap()).unwrap();
    let pair = |finding: &Value| ["kernel", "kind"].map(|field| finding[field].as_str().unwrap().to_owned()).into();
    Some(Checked {
        code: output.status.code(),
        found: report["findings"].as_array().unwrap().iter().map(pair).collect(),
        printed: both_streams(&output),
    })
}

#[test]
fn each_kind_is_found_and_its_saved_case_fails() {
    let cases = tempfile::tempdir().unwrap();
    let Some(Checked { code, mut found, printed }) = check(false, cases.path()) else { return };
    assert_eq!(code, Some(1), "{printed}");
    let mut unordered: Vec<String> =
        found.extract_if(.., |(_, kind)| kind == "unordered-commands").map(|pair| pair.0).collect();
    unordered.sort();
    assert_eq!(
        unordered,
        ["read and unordered_queues", "unordered_in_one_queue and unordered_in_one_queue"],
        "{printed}"
    );
    let calls: Vec<_> = found.extract_if(.., |(_, kind)| kind == "failed-call").map(|pair| pair.0).collect();
    assert_eq!(calls, ["clEnqueueTask with CL_INVALID_KERNEL"]);
    assert!(found.iter().all(|(kernel, kind)| kernel.starts_with(&kind.replace('-', "_"))), "{printed}");
    found.dedup();
    assert_eq!(found.len(), 27, "{printed}");

    let tested = both_streams(&command(installed("vulclan")).arg("test").arg(cases.path()).output().unwrap());
    assert!(tested.ends_with("0 passed, 27 failed, 0 skipped\n"), "{tested}");
    let messages = printed
        .lines()
        .filter_map(|line| line.strip_prefix("vulclan: check failed: kernel `")?.split_once("`: work-item "));
    messages.for_each(|(_, message)| assert!(tested.contains(message), "{message}\n{tested}"));
}

#[test]
fn the_mended_program_raises_no_alarm() {
    let Some(Checked { code, found, printed }) = check(true, tempfile::tempdir().unwrap().path()) else { return };
    assert!(code == Some(0) && found.is_empty() && printed.contains("33 launches checked (33 passed,"), "{printed}");
}

#[test]
fn another_queue_may_write_the_rest_of_a_buffer_during_a_check() {
    if is_child() {
        const HALF: usize = 1 << 14;
        let first = Cl::new();
        let queues = [first.with_queue(0), first.with_queue(0)];
        let whole = first.buffer(&[0; 2 * HALF]);
        let kernel = first.kernel("kernel void k(global int *x, int start) { x[start + get_global_id(0)]++; }", "");
        set(kernel, 0, &whole);
        for _ in 0..10 {
            for (index, cl) in queues.iter().enumerate() {
                set(kernel, 1, &((index * HALF) as i32));
                cl.launch(kernel, HALF, &[]);
                ok!(clFlush(cl.queue));
            }
        }
        queues.iter().for_each(|cl| ok!(clFinish(cl.queue)));
        return assert_eq!(first.read::<i32>(whole), [10; 2 * HALF]);
    }
    let output = exec_this_test(&["--check", "--strict"]);
    let printed = both_streams(&output);
    assert!(output.status.success() && printed.contains("20 launches checked (20 passed,"), "{printed}");
}
