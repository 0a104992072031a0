//! Each kind of failure at every point of a [`Workload`]: an error code, no hang, no leak, and no wrong data.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;
use crate::workload::{Style, Workload};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    OutOfMemoryOnce,
    OutOfMemoryFromThenOn,
    LostDevice,
}

/// These differ in the calls that the workload makes.
const DEVICES: &[&str] = &[
    "GPU=discrete QUEUES=2",
    "GPU=discrete NON_COHERENT=1 HIDE=VK_KHR_push_descriptor,VK_EXT_external_memory_host",
    "GPU=unified",
];

fn run_workload() -> Workload {
    let style = if pretended("QUEUES").is_some() { Style::Large } else { Style::Profiled };
    Workload::run(first_device(), style)
}

/// Puts the fault at each point in turn, until the workload ends before it.
fn sweep(layer: Layer, fault: Fault, between: impl Fn()) {
    let mut noticed = 0;
    for point in 1.. {
        between();
        let name = format!("{fault:?} at call {point}");
        eprintln!("{name}");
        starts(&name);
        layer.reset();
        match fault {
            Fault::OutOfMemoryOnce => layer.fail_once_at(point),
            Fault::OutOfMemoryFromThenOn => layer.fail_from(point),
            Fault::LostDevice => layer.lose_device_at(point),
        }
        let mut workload = run_workload();
        layer.disarm();
        let has_struck = layer.count(Count::Failures) + layer.count(Count::Losses) > 0;
        workload.check_afterwards(has_struck && fault == Fault::LostDevice);
        let errors = workload.errors;
        workload.release();
        if !has_struck {
            assert_eq!(errors, 0, "the workload fails by itself");
            // The driver gets over many single failures, by trying again or by taking another type of memory.
            let least = if fault == Fault::OutOfMemoryOnce { point / 4 } else { point * 3 / 4 };
            assert!(noticed >= least.max(10), "only {noticed} of {point} failures gave an error");
            return note(format!("{fault:?} gave an error at {noticed} of {} points", point - 1));
        }
        noticed += u64::from(errors > 0);
    }
}

/// Makes the next context open the device anew.
fn lose_device(layer: Layer) {
    let cl = Cl::new();
    // The host would fill a small one itself, and so not learn of the loss.
    let buffer = cl.allocate(0, 1 << 18);
    layer.lose_device_now();
    let filled =
        cl!(clEnqueueFillBuffer(cl.queue, buffer, [0u32].as_ptr().cast(), 4, 0, 1 << 20, 0, null(), null_mut()));
    assert!(filled != CL_SUCCESS || cl!(clFinish(cl.queue)) != CL_SUCCESS);
    ok!(clReleaseMemObject(buffer));
    ok!(clReleaseCommandQueue(cl.queue));
    ok!(clReleaseContext(cl.context));
}

/// The count of live objects comes back to that of the first context only if no device has left anything behind.
fn assert_no_leak(layer: Layer, sweep: impl FnOnce()) {
    let cl = Cl::new();
    let at_first = layer.alive(Count::Objects);
    ok!(clReleaseCommandQueue(cl.queue));
    ok!(clReleaseContext(cl.context));
    sweep();
    lose_device(layer);
    Cl::new();
    eventually("the objects of the lost devices are destroyed", || layer.alive(Count::Objects) <= at_first);
}

/// Each run opens the device, so the failures also strike all that is made once and then kept.
fn sweep_on_new_devices(layer: Layer, fault: Fault) {
    assert_no_leak(layer, || sweep(layer, fault, || lose_device(layer)));
}

/// What is kept for an open device may grow to what it needs, but a leak would grow with every sweep.
fn sweep_on_one_device(layer: Layer) {
    run_workload().release();
    let mut alive = vec![layer.alive(Count::Objects)];
    while alive.len() < 2 || alive[alive.len() - 1] > alive[alive.len() - 2] {
        assert!(alive.len() < 6, "the objects that are alive after each sweep keep growing: {alive:?}");
        sweep(layer, Fault::OutOfMemoryOnce, || {});
        sweep(layer, Fault::OutOfMemoryFromThenOn, || {});
        alive.push(layer.alive(Count::Objects));
    }
    assert_eq!(layer.alive(Count::Devices), 1);
}

#[test]
fn memory_runs_out_once_on_a_new_device() {
    on_failing_devices(DEVICES, |layer| sweep_on_new_devices(layer, Fault::OutOfMemoryOnce));
}

#[test]
fn memory_runs_out_for_good_on_a_new_device() {
    on_failing_devices(&DEVICES[1..], |layer| sweep_on_new_devices(layer, Fault::OutOfMemoryFromThenOn));
}

#[test]
fn memory_runs_out_on_a_device_in_use() {
    on_failing_devices(&["GPU=integrated"], sweep_on_one_device);
}

#[test]
fn the_device_is_lost() {
    on_failing_devices(DEVICES, |layer| sweep_on_new_devices(layer, Fault::LostDevice));
}

#[test]
fn what_a_failed_launch_may_have_written_is_unreadable_until_it_is_overwritten() {
    on_failing_devices(&["GPU=discrete", "GPU=unified"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let ones = cl.buffer(&[1u32; 4]);
        let sum = cl.buffer(&[0u32; 4]);
        let other = cl.buffer(&[0u32; 4]);
        cl.start(kernel, &[sum, ones], 4);
        assert_eq!(cl.read::<u32>(sum), [1; 4]);

        let write = || cl.write_now(sum, 0, &[1u32; 4]);
        let fill = || cl.fill(sum, 1, 0..4);
        let copy = || cl.copy(ones, 0, sum, 0..4);
        for overwrite in [&write as &dyn Fn(), &fill, &copy] {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            set(kernel, 0, &sum);
            set(kernel, 1, &ones);
            let failed = cl.launch(kernel, 4, &[gate]);
            layer.fail_from(1);
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            assert_eq!(cl!(clWaitForEvents(1, &failed)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            layer.disarm();
            cl!(clFinish(cl.queue));

            for reader in [cl, cl, cl.with_queue(0)] {
                assert_eq!(reader.try_read::<u32>(sum), Err(CL_OUT_OF_RESOURCES));
            }
            let map = create!(clEnqueueMapBuffer(cl.queue, sum, CL_TRUE, CL_MAP_READ, 0, 16, 0, null(), null_mut()));
            assert_eq!(map, Err(CL_OUT_OF_RESOURCES));
            assert_refused(cl, |event| cl!(clEnqueueCopyBuffer(cl.queue, sum, other, 0, 0, 16, 0, null(), event)));
            set(kernel, 0, &other);
            set(kernel, 1, &sum);
            assert_refused(cl, |event| {
                cl!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &4, null(), 0, null(), event))
            });
            assert_eq!(cl.read::<u32>(ones), [1; 4], "the launch only reads this");

            overwrite();
            assert_eq!(cl.read::<u32>(sum), [1; 4]);
        }
    });
}

/// A command may be refused when it is enqueued, or when it is to run.
#[track_caller]
fn assert_refused(cl: Cl, enqueue: impl FnOnce(*mut Object) -> cl_int) {
    let mut event = null_mut();
    let code = enqueue(&mut event);
    cl!(clFinish(cl.queue));
    assert_eq!(if code == CL_SUCCESS { status(event) } else { code }, CL_OUT_OF_RESOURCES);
}
