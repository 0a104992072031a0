//! Queues and events.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::support::*;

const STEP: &str = "kernel void k(global int *x, int add) { x[get_global_id(0)] = x[get_global_id(0)] * 10 + add; }";

fn step(cl: &Cl, kernel: Object, buffer: Object, digit: i32, waits: &[Object]) -> Object {
    set(kernel, 0, &buffer);
    set(kernel, 1, &digit);
    cl.launch(kernel, 1, waits)
}

#[test]
fn a_user_event_holds_back_its_queue_and_others_that_depend_on_it() {
    let (cl, other) = {
        let cl = Cl::new();
        (cl, cl.with_queue(0))
    };
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0]), create!(clCreateUserEvent(cl.context)).unwrap());
    step(&cl, kernel, buffer, 1, &[gate]);
    let second = step(&cl, kernel, buffer, 2, &[]);
    let third = step(&other, kernel, buffer, 3, &[second]);
    ok!(clFlush(cl.queue));
    assert_eq!((cl.with_queue(0).read::<i32>(buffer), status(third)), (vec![0], CL_QUEUED));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(other.read::<i32>(buffer), [123]);
}

#[test]
fn an_out_of_order_queue_passes_a_waiting_command_but_not_a_barrier() {
    let cl = Cl::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0]), create!(clCreateUserEvent(cl.context)).unwrap());
    step(&cl, kernel, buffer, 2, &[gate]);
    let passing = step(&cl, kernel, buffer, 1, &[]);
    ok!(clEnqueueBarrierWithWaitList(cl.queue, 0, null(), null_mut()));
    step(&cl, kernel, buffer, 3, &[]);
    ok!(clWaitForEvents(1, &passing));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(cl.queue));
    assert_eq!(cl.read::<i32>(buffer), [123]);
}

#[test]
fn commands_run_with_no_flush_and_call_back_in_order() {
    static CALLS: Mutex<Vec<cl_int>> = Mutex::new(Vec::new());
    extern "C" fn record(_: cl_event, status: cl_int, _: Object) {
        CALLS.lock().unwrap().push(status);
    }
    let cl = Cl::new();
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0]), create!(clCreateUserEvent(cl.context)).unwrap());
    let event = step(&cl, kernel, buffer, 1, &[gate]);
    for awaited in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        ok!(clSetEventCallback(event, awaited, Some(record), null_mut()));
    }
    ok!(clReleaseCommandQueue(cl.queue));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    let deadline = Instant::now() + Duration::from_secs(120);
    while CALLS.lock().unwrap().len() < 3 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(*CALLS.lock().unwrap(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn the_times_of_a_batch_follow_each_other_on_the_hosts_clock() {
    let cl = Cl::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0; 4096]), create!(clCreateUserEvent(cl.context)).unwrap());
    let (mut before, mut after) = (0, 0);
    ok!(clGetHostTimer(cl.device, &mut before));
    step(&cl, kernel, buffer, 1, &[gate]);
    let events = [(); 3].map(|()| cl.launch(kernel, 4096, &[]));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(cl.queue));
    ok!(clGetHostTimer(cl.device, &mut after));
    let times = events.map(|event| {
        [0, 1, 2, 3].map(|name| query!(u64, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + name))[0])
    });
    assert!(
        times.iter().all(|time| time.is_sorted() && before <= time[0] && time[2] < time[3] && time[3] <= after),
        "{times:?}"
    );
    assert!(times.is_sorted_by(|earlier, later| earlier[3] <= later[2]), "{times:?}");
}

#[test]
fn a_failed_user_event_ends_what_waits_for_it() {
    let cl = Cl::new();
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0]), create!(clCreateUserEvent(cl.context)).unwrap());
    let first = step(&cl, kernel, buffer, 1, &[gate]);
    let second = step(&cl, kernel, buffer, 2, &[first]);
    ok!(clSetUserEventStatus(gate, -7));
    assert_eq!(cl!(clWaitForEvents(1, &second)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!((status(first) < 0, cl.read::<i32>(buffer)), (true, vec![0]));
}

#[test]
fn only_the_sight_of_a_failure_itself_lets_the_queue_go_on() {
    let cl = Cl::new();
    let (kernel, buffer) = (cl.kernel(STEP, ""), cl.buffer(&[0]));
    let aborted = || {
        let gate = create!(clCreateUserEvent(cl.context)).unwrap();
        ok!(clSetUserEventStatus(gate, -1));
        step(&cl, kernel, buffer, 1, &[gate])
    };
    let earlier = aborted();
    assert_eq!(cl.try_read::<i32>(buffer), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    let (later, other) = (aborted(), cl.with_queue(0));
    ok!(clEnqueueMarkerWithWaitList(other.queue, 1, &later, null_mut()));
    assert!(cl!(clFinish(other.queue)) < 0 && status(earlier) < 0);
    assert_eq!([(); 2].map(|()| cl.try_read::<i32>(buffer).ok()), [None, Some(vec![0])]);
}

#[test]
fn a_program_may_enqueue_under_the_lock_that_its_callbacks_take() {
    static CALLS: Mutex<u32> = Mutex::new(0);
    extern "C" fn count(_: cl_event, _: cl_int, _: Object) {
        *CALLS.lock().unwrap() += 1;
    }
    if !is_child() {
        return drop(run_child(&[]));
    }
    let cl = Cl::new();
    let (kernel, buffer, gate) =
        (cl.kernel(STEP, ""), cl.buffer(&[0]), create!(clCreateUserEvent(cl.context)).unwrap());
    let held = CALLS.lock().unwrap();
    ok!(clSetEventCallback(step(&cl, kernel, buffer, 0, &[gate]), CL_COMPLETE, Some(count), null_mut()));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    (0..5000).for_each(|_| ok!(clReleaseEvent(cl.launch(kernel, 1, &[]))));
    drop(held);
    ok!(clFinish(cl.queue));
    assert_eq!(*CALLS.lock().unwrap(), 1);
}

#[test]
fn a_failed_launch_fails_what_follows_until_its_buffer_is_overwritten() {
    if !is_child() {
        let printed = run_child(&[("VULCLAN_DEVICE", "interp")]);
        return assert!(
            printed.contains("vulclan: kernel `k`: work-item (1, 0, 0) at line 1 reads 4 bytes out of bounds"),
            "{printed}"
        );
    }
    let cl = Cl::new();
    let (kernel, buffer) = (cl.kernel(STEP, ""), cl.buffer(&[0]));
    step(&cl, kernel, buffer, 1, &[]);
    cl.launch(kernel, 2, &[]);
    step(&cl, kernel, buffer, 7, &[]);
    assert_eq!(cl.try_read::<i32>(buffer), Err(CL_OUT_OF_RESOURCES));
    step(&cl, kernel, buffer, 2, &[]);
    assert_eq!(cl.try_read::<i32>(buffer), Err(CL_OUT_OF_RESOURCES));
    ok!(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 4, [1].as_ptr().cast(), 0, null(), null_mut()));
    step(&cl, kernel, buffer, 2, &[]);
    assert_eq!(cl.read::<i32>(buffer), [12]);
}

#[test]
fn the_largest_group_and_all_local_memory_can_be_used() {
    let cl = Cl::new();
    let source = "kernel void k(global int *out, local int *l, int last) {
        l[last - get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) *out = l[last + 1 - get_local_size(0)];
    }";
    let (kernel, out) = (cl.kernel(source, ""), cl.buffer(&[0]));
    let size = query!(usize, clGetKernelWorkGroupInfo(kernel, cl.device, CL_KERNEL_WORK_GROUP_SIZE))[0];
    let bytes = query!(usize, clGetDeviceInfo(cl.device, CL_DEVICE_LOCAL_MEM_SIZE))[0];
    set(kernel, 0, &out);
    set(kernel, 2, &(bytes as i32 / 4 - 1));
    for (bytes, code) in [(bytes + 4, CL_OUT_OF_RESOURCES), (bytes, CL_SUCCESS)] {
        ok!(clSetKernelArg(kernel, 1, bytes, null()));
        assert_eq!(cl!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &size, &size, 0, null(), null_mut())), code);
    }
    assert_eq!(cl.read::<u32>(out), [size as u32 - 1]);
}

#[test]
fn the_environment_sets_the_devices_type() {
    if !is_child() {
        return drop(run_child(&[("VULCLAN_DEVICE_TYPE", "gpu"), ("VULCLAN_DEVICE", "interp")]));
    }
    let cl = Cl::new();
    assert_eq!(text(query!(u8, clGetDeviceInfo(cl.device, CL_DEVICE_NAME))), "interp");
    let find = |device_type| cl!(clGetDeviceIDs(cl.platform, device_type, 0, null_mut(), &mut 0));
    assert_eq!([CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU].map(find), [CL_SUCCESS, CL_DEVICE_NOT_FOUND]);
}
