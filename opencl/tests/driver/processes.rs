//! Programs that fork, and that use OpenCL as they exit.

use std::sync::OnceLock;
use std::time::Duration;

use crate::support::*;

/// The layer has exit handlers and locks of its own, and survives neither a fork nor its use after those handlers.
const NO_LAYER: (&str, &str) = ("VULCLAN_VALIDATE", "0");

/// Runs `work` in a fork of this process, which must end with code 0.
#[track_caller]
fn in_fork(work: impl FnOnce() + std::panic::UnwindSafe) {
    // SAFETY: the test harness's other thread only waits, so it holds no lock. Those of the driver are what is tested.
    let fork = unsafe { libc::fork() };
    assert!(fork >= 0);
    if fork == 0 {
        end_if_hung();
        let has_failed = std::panic::catch_unwind(work).is_err();
        // SAFETY: it ends the process.
        unsafe { libc::_exit(has_failed.into()) };
    }
    let mut status = 0;
    // SAFETY: the status outlives the call.
    assert_eq!(unsafe { libc::waitpid(fork, &mut status, 0) }, fork);
    assert_eq!(status, 0, "the fork's wait status, which is {} if it hung", libc::SIGALRM);
}

#[test]
fn a_fork_can_run_kernels_if_its_parent_only_listed_the_platforms() {
    if !is_child() {
        return run_child_with_and_without_staging(&[]);
    }
    let run_a_kernel = || {
        let cl = Cl::new();
        assert_eq!(cl.result_of(cl.kernel("kernel void k(global int *x) { *x = 5; }", ""))[0], 5);
    };
    ok!(clGetPlatformIDs(1, &mut null_mut(), null_mut()));
    in_fork(run_a_kernel);
    run_a_kernel();
}

#[test]
fn a_fork_exits_without_waiting_for_its_parents_kernels() {
    /// An exit takes milliseconds. A driver that waits for threads which the fork lacks gives up after longer, if ever.
    const GUARD_SECONDS: u32 = 8;
    const FORKS: usize = 3;
    if !is_child() {
        return run_child_with_and_without_staging(&[NO_LAYER]);
    }
    let cl = Cl::new();
    let source = "kernel void k(global uint *x) {
        uint value = x[get_global_id(0)];
        for (int i = 0; i < 2000; i++) value = value * value + i;
        x[get_global_id(0)] = value;
    }";
    let kernel = cl.kernel(source, "");
    set(kernel, 0, &cl.buffer(&[0u32; 4096]));
    cl.launch(kernel, 4096, &[]);
    ok!(clFinish(cl.queue));
    // Only a fork that the launches outlast counts.
    let mut launches = 4;
    let mut forks = 0;
    while forks < FORKS {
        let events: Vec<_> = (0..launches).map(|_| cl.launch(kernel, 4096, &[])).collect();
        ok!(clFlush(cl.queue));
        while status(events[0]) > CL_RUNNING {
            std::thread::sleep(Duration::from_micros(100));
        }
        // SAFETY: they set the process's timer, and end it through its exit handlers.
        in_fork(|| unsafe {
            libc::alarm(GUARD_SECONDS);
            libc::exit(0);
        });
        if status(events[launches - 1]) > CL_COMPLETE {
            forks += 1;
        } else {
            launches *= 2;
        }
        ok!(clFinish(cl.queue));
    }
}

/// Handlers run in the reverse order, so this one comes after any that the driver has.
#[test]
fn an_exit_handler_from_before_the_first_call_can_flush_and_poll_a_read() {
    const READ: &str = "the exit handler read 4";
    static OPENED: OnceLock<(Cl, Shared)> = OnceLock::new();
    extern "C" fn read_at_exit() {
        let (cl, Shared(buffer)) = *OPENED.get().unwrap();
        let mut value = 0i32;
        let mut event = null_mut();
        ok!(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, 4, (&raw mut value).cast(), 0, null(), &mut event));
        ok!(clFlush(cl.queue));
        while status(event) > CL_COMPLETE {
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(status(event), CL_COMPLETE);
        println!("the exit handler read {value}");
    }
    if !is_child() {
        for staging in ["0", "1"] {
            let printed = run_child(&[NO_LAYER, ("VULCLAN_STAGING", staging)]);
            assert!(printed.contains(READ), "{printed}");
        }
        return;
    }
    end_if_hung();
    // SAFETY: the function is this program's own, and so is still loaded at its exit.
    assert_eq!(unsafe { libc::atexit(read_at_exit) }, 0);
    let cl = Cl::new();
    OPENED.get_or_init(|| (cl, Shared(cl.buffer(&[4]))));
}
