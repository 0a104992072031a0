//! Nothing that the driver computes depends on the state of the program's process, and that stays as it was.

use std::sync::atomic::{AtomicI32, Ordering};

use crate::support::*;

#[cfg(target_arch = "x86_64")]
const UPWARD: i32 = 0x800;
#[cfg(target_arch = "aarch64")]
const UPWARD: i32 = 0x40_0000;
/// An invalid operation, a division by zero and an overflow.
const ERRORS: i32 = if cfg!(target_arch = "x86_64") { 0xd } else { 0x7 };

#[link(name = "m")]
unsafe extern "C" {
    safe fn fesetround(mode: i32) -> i32;
    safe fn fegetround() -> i32;
    safe fn feenableexcept(exceptions: i32) -> i32;
    safe fn fegetexcept() -> i32;
    safe fn feclearexcept(exceptions: i32) -> i32;
    safe fn fetestexcept(exceptions: i32) -> i32;
}

#[test]
fn the_programs_rounding_and_traps_neither_reach_the_driver_nor_change() {
    static IN_CALLBACK: AtomicI32 = AtomicI32::new(0);
    extern "C" fn on_built(_: Object, _: Object) {
        IN_CALLBACK.store(fegetround(), Ordering::SeqCst);
        fesetround(0);
    }
    if !is_child() {
        return [("VULCLAN_DEVICE", "interp"), ("VULCLAN_CHECK", "1")]
            .into_iter()
            .for_each(|setting| _ = run_child(&[setting]));
    }
    fesetround(UPWARD);
    feclearexcept(-1);
    feenableexcept(ERRORS);
    let traps = fegetexcept();
    let cl = Cl::new();
    let source = "kernel void k(global float *x) {
        float one = 1, tiny = 0x1p-30f, zero = 0;
        x[1] = one + tiny;
        x[2] = (x[0] + 1) + tiny;
        x[3] = one / zero + log(x[0] + 1) + exp(1000 * one);
    }";
    let program = cl.source(source);
    ok!(clBuildProgram(program, 0, null(), null(), Some(on_built), null_mut()));
    let bits = cl.result_of(create!(clCreateKernel(program, c"k".as_ptr())).unwrap());
    assert_eq!(bits, [0, 0x3f80_0000, 0x3f80_0000, 0x7f80_0000]);
    assert_eq!((fegetround(), fegetexcept(), fetestexcept(-1)), (UPWARD, traps, 0));
    assert_eq!(IN_CALLBACK.load(Ordering::SeqCst), UPWARD);
    fesetround(0);
}

#[test]
fn no_thread_of_the_driver_takes_the_programs_signals() {
    if !is_child() {
        return drop(run_child(&[("VULCLAN_VALIDATE", "0")]));
    }
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path()).collect::<Vec<_>>();
    let blocks_sigterm = |status: String| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
        u64::from_str_radix(mask, 16).unwrap() >> (libc::SIGTERM - 1) & 1 == 1
    };
    let of_program = threads();
    let cl = Cl::new();
    assert_eq!(cl.result_of(cl.kernel("kernel void k(global int *x) { *x = 5; }", ""))[0], 5);
    assert!(threads().len() > of_program.len());
    for thread in threads() {
        // One may have ended since.
        let Ok(status) = std::fs::read_to_string(thread.join("status")) else { continue };
        assert_eq!(blocks_sigterm(status.clone()), !of_program.contains(&thread), "{status}");
    }
}
