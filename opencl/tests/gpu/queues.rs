//! What goes on while a long kernel runs. A submit that the layer holds back stands for that kernel.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

const IN_FLIGHT: u64 = 4;

/// A kernel that has been compiled and timed, so that a launch of it is one submit and nothing else.
struct Steps {
    cl: Cl,
    kernel: Object,
    sum: Object,
    expected: [u32; 4],
}

impl Steps {
    fn new() -> Steps {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let sum = cl.buffer(&[0u32; 4]);
        set(kernel, 0, &sum);
        set(kernel, 1, &cl.buffer(&[1u32; 4]));
        let mut steps = Steps { cl, kernel, sum, expected: [0; 4] };
        for _ in 0..3 {
            steps.launch();
            steps.check();
        }
        steps
    }

    fn launch(&mut self) -> Object {
        mix(&mut self.expected, &[1; 4]);
        self.cl.launch(self.kernel, 4, &[])
    }

    /// Nothing is flushed, so this also shows that a command starts by itself.
    fn start_long_kernel(&mut self, layer: Layer) -> Object {
        layer.hold_next_queue();
        let event = self.launch();
        eventually("the launch is submitted", || layer.alive(Count::HeldSubmits) == 1);
        event
    }

    #[track_caller]
    fn check(&self) {
        assert_eq!(self.cl.read::<u32>(self.sum), self.expected);
    }
}

#[test]
fn a_long_kernel_does_not_hold_up_another_queue_even_while_it_is_waited_for() {
    on_devices(&["GPU=discrete QUEUES=2"], |layer| {
        let mut steps = Steps::new();
        let cl = steps.cl;
        let long = steps.start_long_kernel(layer);
        let waiter = std::thread::spawn(move || cl.finish());
        pause();

        // There are more of these than Vulkan queues, and each must find the one that is free.
        for seed in 1..4 {
            let other = cl.with_queue(0);
            let data = words(seed, 1 << 20);
            let written = other.buffer(&data);
            let copied = other.allocate(0, data.len());
            other.copy(written, 0, copied, 0..data.len());
            assert!(other.read::<u32>(copied) == data);
            ok!(clReleaseMemObject(written));
            ok!(clReleaseMemObject(copied));
        }
        let other = cl.with_queue(0);
        assert_eq!(other.result_of(other.kernel("kernel void k(global int *x) { *x = 7; }", "")), [7, 0, 0, 0]);

        assert!(status(long) > CL_COMPLETE && !waiter.is_finished());
        layer.release();
        waiter.join().unwrap();
        assert_eq!(status(long), CL_COMPLETE);
        steps.check();
    });
}

#[test]
fn a_command_waits_for_an_event_of_another_queue() {
    on_devices(&["GPU=discrete QUEUES=2"], |layer| {
        let mut steps = Steps::new();
        let other = steps.cl.with_queue(0);
        let copied = other.buffer(&[0u32; 4]);
        let long = steps.start_long_kernel(layer);
        let mut copy = null_mut();
        ok!(clEnqueueCopyBuffer(other.queue, steps.sum, copied, 0, 0, 16, 1, &long, &mut copy));
        ok!(clFlush(other.queue));
        pause();
        assert!(status(copy) > CL_COMPLETE);
        layer.release();
        assert_eq!(other.read::<u32>(copied), steps.expected);
    });
}

#[test]
fn with_one_vulkan_queue_idle_memory_is_still_reached() {
    on_devices(&["GPU=unified"], |layer| {
        let mut steps = Steps::new();
        let other = steps.cl.with_queue(0);
        let idle = other.buffer(&[1u32; 1000]);
        let long = steps.start_long_kernel(layer);

        assert_eq!(other.read::<u32>(idle), [1; 1000]);
        other.write_now(idle, 0, &[2u32; 1000]);
        let memory = other.map_now(idle, CL_MAP_READ, 1000);
        assert_eq!(memory, [2; 1000]);
        other.unmap_now(idle, memory);

        assert!(status(long) > CL_COMPLETE);
        layer.release();
        steps.check();
    });
}

#[test]
fn several_submits_are_in_flight_and_no_more() {
    on_devices(&["GPU=discrete"], |layer| {
        let mut steps = Steps::new();
        layer.hold_queue(0);
        let mut events = Vec::new();
        for count in 1..=IN_FLIGHT * 3 {
            events.push(steps.launch());
            ok!(clFlush(steps.cl.queue));
            eventually("a flushed launch is submitted", || layer.alive(Count::HeldSubmits) >= count.min(IN_FLIGHT));
        }
        pause();
        assert_eq!(layer.alive(Count::HeldSubmits), IN_FLIGHT);
        assert!(events.iter().all(|&event| status(event) > CL_COMPLETE));

        // Nobody waits, so the driver has to go on by itself.
        layer.release();
        eventually("all the launches are complete", || events.iter().all(|&event| status(event) == CL_COMPLETE));
        steps.check();
    });
}

#[test]
fn a_blocking_write_and_a_blocking_read_wait_for_all_that_is_before_them() {
    on_devices(&["GPU=discrete", "GPU=unified"], |layer| {
        let mut steps = Steps::new();
        let cl = steps.cl;
        let unrelated = Shared(cl.buffer(&[0u32]));
        let write = || cl.write_now(unrelated.get(), 0, &[5u32]);
        let read = || assert_eq!(cl.read::<u32>(unrelated.get()), [5]);
        for transfer in [&write as &(dyn Fn() + Sync), &read] {
            let long = steps.start_long_kernel(layer);
            std::thread::scope(|scope| {
                let blocked = scope.spawn(transfer);
                pause();
                assert!(!blocked.is_finished());
                layer.release();
            });
            assert_eq!(status(long), CL_COMPLETE);
        }
        steps.check();
    });
}

#[test]
fn a_write_does_not_pass_the_kernel_that_reads_the_old_bytes() {
    on_devices(&["GPU=discrete", "GPU=integrated", "GPU=unified"], |layer| {
        let mut steps = Steps::new();
        let input = steps.cl.buffer(&[1u32; 4]);
        set(steps.kernel, 1, &input);
        steps.start_long_kernel(layer);
        steps.cl.start_write(input, 0, &[100; 4]);
        ok!(clFlush(steps.cl.queue));
        pause();
        layer.release();
        steps.check();
        assert_eq!(steps.cl.read::<u32>(input), [100; 4]);
    });
}

#[test]
fn the_memory_of_a_released_buffer_is_not_used_again_while_a_kernel_needs_it() {
    on_devices(&["GPU=unified"], |layer| {
        let mut steps = Steps::new();
        let input = steps.cl.buffer(&[1u32; 4]);
        set(steps.kernel, 1, &input);
        steps.start_long_kernel(layer);
        ok!(clReleaseMemObject(input));
        let newer = [(); 8].map(|()| steps.cl.buffer(&[100u32; 4]));
        layer.release();
        steps.check();
        assert!(newer.iter().all(|&buffer| steps.cl.read::<u32>(buffer) == [100; 4]));
    });
}

#[test]
fn a_lost_device_ends_every_wait_with_an_error() {
    on_failing_devices(&["GPU=discrete QUEUES=2"], |layer| {
        let mut steps = Steps::new();
        let cl = steps.cl;
        let sum = Shared(steps.sum);
        let dependent = cl.with_queue(0);
        let long = Shared(steps.start_long_kernel(layer));
        let behind = Shared(steps.launch());
        ok!(clEnqueueBarrierWithWaitList(dependent.queue, 1, &long.get(), null_mut()));
        std::thread::scope(|scope| {
            let waiters = [
                scope.spawn(|| cl!(clWaitForEvents(1, &long.get()))),
                scope.spawn(|| cl!(clWaitForEvents(1, &behind.get()))),
                scope.spawn(|| cl.try_read::<u32>(sum.get()).err().unwrap_or(CL_SUCCESS)),
                scope.spawn(|| dependent.try_read::<u32>(sum.get()).err().unwrap_or(CL_SUCCESS)),
            ];
            pause();
            layer.lose_device_now();
            let codes = waiters.map(|waiter| waiter.join().unwrap());
            assert!(codes.iter().all(|&code| code < 0), "{codes:?}");
        });
        assert!(status(long.get()) < 0 && status(behind.get()) < 0);
        for _ in 0..2 {
            assert_eq!(cl.try_read::<u32>(sum.get()), Err(CL_OUT_OF_RESOURCES));
        }

        layer.release();
        let traffic = Traffic::of(layer, || Steps::new().check());
        assert_eq!(traffic[Count::Devices], 1, "a new context opens the device again: {traffic}");
    });
}
