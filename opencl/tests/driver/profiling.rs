//! What a launch's profiled time covers.

use std::time::Instant;

use crate::support::*;

/// One work-item of this runs in microseconds, and compiling it is nearly all of its first launch.
const SLOW_TO_COMPILE: &str =
    "kernel void k(global float *x) { *x = tan(*x) + pow(*x, EXPONENT) + lgamma(*x) + erf(*x); }";

#[test]
fn a_first_launchs_time_has_no_compiling_in_it() {
    if !is_child() {
        return run_child_with_and_without_staging(&[("MESA_SHADER_CACHE_DISABLE", "true")]);
    }
    let cl = Cl::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
    let profiled_share = |exponent| {
        let kernel = cl.kernel(SLOW_TO_COMPILE, &format!("-DEXPONENT={exponent}f"));
        set(kernel, 0, &cl.buffer(&[1.5f32]));
        let enqueued = Instant::now();
        let event = cl.launch(kernel, 1, &[]);
        ok!(clWaitForEvents(1, &event));
        let whole = enqueued.elapsed();
        let [.., started, ended] = profile(event);
        (ended - started) as f64 / whole.as_nanos() as f64
    };
    // A busy machine may interrupt one launch, but a driver that counts its compiling does so for each new kernel.
    let mut shares = [1.3, 1.4, 1.6].into_iter().map(profiled_share).inspect(|share| println!("profiled: {share}"));
    assert!(shares.any(|share| share < 0.1));
}

#[test]
fn exec_counts_each_kernel_and_transfer_and_writes_a_timeline() {
    if is_child() {
        let cl = Cl::new();
        let kernel = cl.kernel("kernel void k(global int *x) { x[get_global_id(0)]++; }", "");
        let buffer = cl.buffer(&[0; 256]);
        set(kernel, 0, &buffer);
        for _ in 0..7 {
            cl.launch(kernel, 256, &[]);
        }
        cl.buffer(&[0; 256]);
        return assert_eq!(cl.read::<i32>(buffer), [7; 256]);
    }
    let timeline = tempfile::NamedTempFile::new().unwrap();
    let output = exec_this_test(&["--timeline", timeline.path().to_str().unwrap()]);
    let printed = both_streams(&output);
    let count_of =
        |what: &str| printed.lines().find(|line| line.contains(what)).and_then(|row| row.split_whitespace().nth(3));
    assert_eq!(
        ["kernel `k`", "write, 2048 bytes", "read, 1024 bytes"].map(count_of),
        ["7", "2", "1"].map(Some),
        "{printed}"
    );
    assert!(
        output.status.success() && printed.contains("compiling: clang ") && printed.contains("sat idle"),
        "{printed}"
    );

    let fields = |text: &[u8]| {
        let trace: serde_json::Value = serde_json::from_slice(text).unwrap();
        let launches = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "kernel");
        let times = launches.clone().map(|event| ["ts", "dur"].map(|field| event[field].as_f64().unwrap()));
        assert!(times.clone().zip(times.skip(1)).all(|([start, length], [next, _])| start + length <= next + 1e-3));
        (
            trace["otherData"].clone(),
            launches.map(|event| [event["ph"].clone(), event["name"].clone()]).collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        fields(&std::fs::read(timeline).unwrap()),
        fields(include_bytes!("../../../tests/formats/timeline-1.json"))
    );
}
