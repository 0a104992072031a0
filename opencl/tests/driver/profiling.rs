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
