//! `cl_khr_command_buffer`.

use crate::support::*;

const STEP: &str = "kernel void k(global int *x, int step) { x[get_global_id(0)] = 2 * x[get_global_id(0)] + step; }";

fn new_buffer(cl: &Cl) -> Object {
    let create = extension!(cl, c"clCreateCommandBufferKHR", clCreateCommandBufferKHR_fn);
    create!(create(1, &cl.queue, null())).unwrap()
}

/// Gives the status, and the command's sync point.
fn record_launch(cl: &Cl, buffer: Object, kernel: Object, waits: &[u32]) -> (cl_int, u32) {
    let record = extension!(cl, c"clCommandNDRangeKernelKHR", clCommandNDRangeKernelKHR_fn);
    let list = if waits.is_empty() { null() } else { waits.as_ptr() };
    let mut point = 0;
    let count = waits.len() as u32;
    (cl!(record(buffer, null_mut(), null(), kernel, 1, null(), &4, null(), count, list, &mut point, null_mut())), point)
}

fn finalize(cl: &Cl, buffer: Object) -> cl_int {
    let finalize = extension!(cl, c"clFinalizeCommandBufferKHR", clFinalizeCommandBufferKHR_fn);
    cl!(finalize(buffer))
}

fn replay(cl: &Cl, buffer: Object, wait: Option<Object>) -> Result<Object, cl_int> {
    let enqueue = extension!(cl, c"clEnqueueCommandBufferKHR", clEnqueueCommandBufferKHR_fn);
    let list = wait.as_ref().map_or(null(), std::ptr::from_ref);
    let mut event = null_mut();
    match cl!(enqueue(0, null_mut(), buffer, wait.is_some().into(), list, &mut event)) {
        CL_SUCCESS => Ok(event),
        code => Err(code),
    }
}

#[test]
fn commands_run_at_each_replay_with_the_arguments_of_their_recording() {
    for flags in [CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
        let cl = Cl::new().with_queue(flags);
        let kernel = cl.kernel(STEP, "");
        let values = cl.buffer(&[0, 1, 2, 3]);
        let copies = cl.buffer(&[0; 4]);
        let buffer = new_buffer(&cl);
        set(kernel, 0, &values);
        set(kernel, 1, &1);
        let first = record_launch(&cl, buffer, kernel, &[]).1;
        set(kernel, 1, &10);
        let second = record_launch(&cl, buffer, kernel, &[first]).1;
        set(kernel, 1, &1000);
        let copy = extension!(cl, c"clCommandCopyBufferKHR", clCommandCopyBufferKHR_fn);
        ok!(copy(buffer, null_mut(), null(), values, copies, 4, 0, 12, 1, &second, null_mut(), null_mut()));
        assert_eq!(finalize(&cl, buffer), CL_SUCCESS);
        ok!(clReleaseKernel(kernel));
        assert_eq!(cl.read::<i32>(values), [0, 1, 2, 3]);

        // Behind a gate, both replays get into one submit, and each must still have a time of its own.
        let gate = create!(clCreateUserEvent(cl.context)).unwrap();
        let earlier = replay(&cl, buffer, Some(gate)).unwrap();
        let later = replay(&cl, buffer, Some(earlier)).unwrap();
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clWaitForEvents(1, &later));
        assert_eq!(cl.read::<i32>(copies), [76, 92, 108, 0]);
        assert_eq!(query!(u32, clGetEventInfo(later, CL_EVENT_COMMAND_TYPE)), [CL_COMMAND_COMMAND_BUFFER_KHR]);
        let [.., started, ended] = profile(later);
        assert!(profile(later).is_sorted() && profile(earlier)[3] <= started && started < ended);
    }
}

#[test]
fn a_replay_waits_for_its_events_and_does_nothing_if_one_fails() {
    let cl = Cl::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let kernel = cl.kernel(STEP, "");
    let values = cl.buffer(&[1; 4]);
    set(kernel, 0, &values);
    set(kernel, 1, &1);
    let buffer = new_buffer(&cl);
    assert_eq!(record_launch(&cl, buffer, kernel, &[]).0, CL_SUCCESS);
    assert_eq!(finalize(&cl, buffer), CL_SUCCESS);
    for (outcome, expected) in [(-1, 1), (CL_COMPLETE, 3)] {
        let gate = create!(clCreateUserEvent(cl.context)).unwrap();
        let event = replay(&cl, buffer, Some(gate)).unwrap();
        assert_eq!(cl.read::<i32>(values), [1; 4]);
        ok!(clSetUserEventStatus(gate, outcome));
        assert_eq!(cl!(clWaitForEvents(1, &event)) == CL_SUCCESS, outcome == CL_COMPLETE);
        assert_eq!(cl.read::<i32>(values), [expected; 4]);
    }
}

#[test]
fn calls_out_of_turn_are_refused() {
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k() {}", "");
    let buffer = new_buffer(&cl);
    assert_eq!(record_launch(&cl, buffer, kernel, &[1]).0, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(record_launch(&cl, buffer, cl.kernel(STEP, ""), &[]).0, CL_INVALID_KERNEL_ARGS);
    assert_eq!(record_launch(&cl, cl.queue, kernel, &[]).0, CL_INVALID_COMMAND_BUFFER_KHR);
    assert_eq!(replay(&cl, buffer, None), Err(CL_INVALID_OPERATION));
    assert_eq!(finalize(&cl, buffer), CL_SUCCESS);
    assert_eq!(finalize(&cl, buffer), CL_INVALID_OPERATION);
    assert_eq!(record_launch(&cl, buffer, kernel, &[]).0, CL_INVALID_OPERATION);
}
