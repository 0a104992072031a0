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

#[test]
fn a_fork_gets_errors_for_its_parents_objects() {
    if !is_child() {
        return drop(run_child(&[NO_LAYER]));
    }
    let cl = Cl::new();
    let buffer = cl.buffer(&[4]);
    in_fork(|| {
        assert_eq!(cl!(clFinish(cl.queue)), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
        assert_eq!(query!(u32, clGetDeviceInfo(cl.device, CL_DEVICE_ADDRESS_BITS)), [64]);
    });
    assert_eq!(cl.read::<i32>(buffer), [4]);
}

#[test]
fn a_callback_may_exit() {
    extern "C" fn exit_now(_: Object, _: cl_int, _: Object) {
        // SAFETY: they set the process's timer, and end it through its exit handlers. An exit takes milliseconds, and a
        // driver that waits for the callback to return gives up only after longer.
        unsafe {
            libc::alarm(8);
            libc::exit(7);
        }
    }
    if !is_child() {
        let output = as_child(&mut command(std::env::current_exe().unwrap())).envs([NO_LAYER]).output().unwrap();
        return assert_eq!(output.status.code(), Some(7), "{}", both_streams(&output));
    }
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k(global int *x) { *x += 1; }", "");
    cl.result_of(kernel);
    let gate = create!(clCreateUserEvent(cl.context)).unwrap();
    ok!(clSetEventCallback(cl.launch(kernel, 1, &[gate]), CL_COMPLETE, Some(exit_now), null_mut()));
    (0..500).for_each(|_| _ = cl.launch(kernel, 1, &[]));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    end_if_hung();
    loop {
        std::thread::park();
    }
}

/// The processes with this in their environment.
fn marked_with(mark: &str) -> Vec<i32> {
    let describe = |entry: std::fs::DirEntry| {
        let environment = std::fs::read(entry.path().join("environ")).ok()?;
        String::from_utf8_lossy(&environment).contains(mark).then_some(entry.file_name().to_str()?.parse().ok()?)
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

#[test]
fn ending_a_checked_program_in_a_build_leaves_no_process() {
    if is_child() {
        // The preprocessor never ends with this, and needs no memory for it.
        let doubling: String = (1..60).map(|level| format!("#define E{level} E{0} E{0}\n", level - 1)).collect();
        let cl = Cl::new();
        cl.build(cl.source(&format!("#define E0\n{doubling}E59")), "");
        return;
    }
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let mark = format!("process {} and signal {signal}.", std::process::id());
        let until = |what: &str, holds: &dyn Fn(Vec<i32>) -> bool| {
            let has_held = (0..3000).any(|_| {
                std::thread::sleep(Duration::from_millis(20));
                holds(marked_with(&mark))
            });
            if !has_held {
                // SAFETY: they are this test's own processes.
                marked_with(&mark).iter().for_each(|&process| _ = unsafe { libc::kill(process, libc::SIGKILL) });
                panic!("{what} did not happen");
            }
        };
        let temporary = tempfile::tempdir().unwrap();
        let mut exec = std::process::Command::new(installed("vulclan"));
        exec.args(["exec", "--check", "--"]).arg(std::env::current_exe().unwrap());
        exec.env("VULCLAN_TEST_MARK", &mark).env("TMPDIR", temporary.path()).env("XDG_CACHE_HOME", temporary.path());
        let mut exec = as_child(&mut exec).stdout(std::process::Stdio::null()).spawn().unwrap();
        let is_compiling = |process: &i32| {
            let status = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
            let ticks = status.split(' ').nth(13).and_then(|ticks| ticks.parse::<u32>().ok());
            status.contains("clang") && ticks.is_some_and(|ticks| ticks > 20)
        };
        until("the start of clang", &|processes| processes.iter().any(is_compiling));
        // SAFETY: the process is this test's child, and has not been waited for.
        unsafe { libc::kill(exec.id() as i32, signal) };
        until("the end of all processes", &|processes| processes.is_empty());
        assert_eq!(exec.wait().unwrap().code(), (signal == libc::SIGTERM).then_some(128 + signal));
    }
}
