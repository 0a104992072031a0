//! What an event's callback may call.

use std::sync::mpsc::channel;

use crate::support::*;

/// Runs `test` in child processes, which end if it hangs. Its kernel adds one to a buffer that starts at zero.
fn in_children(test: impl FnOnce(Cl, Shared, Shared)) {
    if !is_child() {
        return run_child_with_and_without_staging(&[]);
    }
    end_if_hung();
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k(global int *x) { *x += 1; }", "");
    let buffer = cl.buffer(&[0]);
    set(kernel, 0, &buffer);
    test(cl, Shared(kernel), Shared(buffer));
}

/// Sets a callback on an event that `gate` holds back, and lets it go. The result waits for what the callback returns.
fn called_back<T: Send + 'static>(
    event: Object,
    awaited: cl_int,
    gate: Object,
    callback: impl FnOnce(Object) -> T + Send + 'static,
) -> impl FnOnce() -> T {
    type Closure = Box<dyn FnOnce(Object) + Send>;
    extern "C" fn call(event: cl_event, _: cl_int, data: Object) {
        // SAFETY: it is the box below, and OpenCL calls a callback only once.
        let closure = unsafe { Box::from_raw(data.cast::<Closure>()) };
        closure(event);
    }
    let (sender, receiver) = channel();
    let closure: Closure = Box::new(move |event| sender.send(callback(event)).unwrap());
    ok!(clSetEventCallback(event, awaited, Some(call), Box::into_raw(Box::new(closure)).cast()));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    move || receiver.recv().unwrap()
}

#[test]
fn a_callback_may_wait_for_its_own_event() {
    in_children(|cl, kernel, _| {
        let statuses = [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED];
        for (awaited, is_marker) in statuses.into_iter().flat_map(|awaited| [(awaited, true), (awaited, false)]) {
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            let mut event = null_mut();
            if is_marker {
                ok!(clEnqueueMarkerWithWaitList(cl.queue, 1, &gate, &mut event));
            } else {
                event = cl.launch(kernel.get(), 1, &[gate]);
            }
            let result = called_back(event, awaited, gate, |own| cl!(clWaitForEvents(1, &own)));
            ok!(clFlush(cl.queue));
            assert_eq!(result(), CL_SUCCESS);
        }
    });
}

#[test]
fn a_callback_may_make_blocking_calls_on_its_own_queue() {
    in_children(|cl, kernel, _| {
        // A thread that waits for the queue may be the one that runs the callback.
        for also_waits in [false, true] {
            let buffer = Shared(cl.buffer(&[0]));
            let gate = create!(clCreateUserEvent(cl.context)).unwrap();
            set(kernel.get(), 0, &buffer.get());
            let first = cl.launch(kernel.get(), 1, &[gate]);
            cl.launch(kernel.get(), 1, &[]);
            let result = called_back(first, CL_COMPLETE, gate, move |_| {
                let before = cl.read::<i32>(buffer.get());
                cl.launch(kernel.get(), 1, &[]);
                ok!(clFinish(cl.queue));
                [before, cl.read::<i32>(buffer.get())]
            });
            if also_waits {
                ok!(clFinish(cl.queue));
            }
            assert_eq!(result(), [[2], [3]]);
        }
    });
}

#[test]
fn a_waiter_may_hold_the_lock_that_a_later_commands_callback_takes() {
    static CALLS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);
    extern "C" fn count(_: cl_event, _: cl_int, _: Object) {
        *CALLS.lock().unwrap() += 1;
    }
    in_children(|cl, kernel, _| {
        for round in 1..=50 {
            let earlier = cl.launch(kernel.get(), 1, &[]);
            let later = cl.launch(kernel.get(), 1, &[]);
            ok!(clSetEventCallback(later, CL_COMPLETE, Some(count), null_mut()));
            let held = CALLS.lock().unwrap();
            ok!(clWaitForEvents(1, &earlier));
            drop(held);
            ok!(clFinish(cl.queue));
            assert_eq!(*CALLS.lock().unwrap(), round);
        }
    });
}

#[test]
fn a_callback_may_wait_for_another_queue_that_waits_for_its_own() {
    in_children(|cl, kernel, buffer| {
        let other = cl.with_queue(0);
        let gate = create!(clCreateUserEvent(cl.context)).unwrap();
        let result = called_back(cl.launch(kernel.get(), 1, &[gate]), CL_COMPLETE, gate, move |_| {
            let own = cl.launch(kernel.get(), 1, &[]);
            other.launch(kernel.get(), 1, &[own]);
            other.read::<i32>(buffer.get())
        });
        assert_eq!(result(), [3]);
    });
}
