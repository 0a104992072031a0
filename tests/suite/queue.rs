//! The library's queues: enqueueing without waiting, and waiting later.

use std::time::Duration;

use vulclan::{
    Arg, BuildOptions, ChannelOrder, ChannelType, Device, ErrorKind, ImageFormat, ImageKind, Kernel, Pending, WorkSize,
};

use crate::support::{Folder, checked_device, device};

const STEP: &str = "kernel void k(global uint *x, uint add) { x[get_global_id(0)] = x[get_global_id(0)] * 3 + add; }";

fn kernel(device: &Device, source: &str) -> Kernel {
    device.build(source, &BuildOptions::new()).unwrap().kernel("k", device).unwrap()
}

fn after_steps(start: u32, adds: std::ops::Range<u32>) -> u32 {
    adds.fold(start, |value, add| value.wrapping_mul(3).wrapping_add(add))
}

#[test]
fn commands_run_in_order_and_each_read_sees_its_own_moment() {
    for device in [device(), Device::interpreter(), checked_device()] {
        let kernel = kernel(&device, STEP);
        let queue = device.queue().unwrap();
        let buffer = device.buffer(32).unwrap();
        queue.fill(&buffer, 0, 4, [7u32, 8]).unwrap();
        queue.write(&buffer, 4, &[1u32]).unwrap();
        let read_after_step = |add: u32| {
            queue.launch(&kernel, &WorkSize::new(&[2]), &[Arg::buffer(&buffer), Arg::value(add)]).unwrap();
            queue.copy(&buffer, 0, &buffer, 16, 8).unwrap();
            queue.read::<u32>(&buffer, 12, 3).unwrap()
        };
        let reads: Vec<Pending<Vec<u32>>> = (0..300).map(read_after_step).collect();
        for (steps, read) in (1..=300).rev().zip(reads.into_iter().rev()) {
            assert_eq!(read.wait().unwrap(), [8, after_steps(7, 0..steps), after_steps(1, 0..steps)]);
        }
    }
}

#[test]
fn queues_and_waiting_calls_take_turns_with_the_same_memory() {
    let device = device();
    let kernel = kernel(&device, STEP);
    let queues = [(); 2].map(|()| device.queue().unwrap());
    let buffer = device.buffer(4 << 16).unwrap();
    let size = WorkSize::new(&[1 << 16]);
    for add in 0..30u32 {
        let args = [Arg::buffer(&buffer), Arg::value(add)];
        match queues.get(add as usize % 7 / 3) {
            Some(queue) => drop(queue.launch(&kernel, &size, &args).unwrap()),
            None => drop(kernel.launch(&size, &args).unwrap()),
        }
    }
    drop(queues);
    assert!(buffer.to_vec::<u32>().unwrap().iter().all(|&value| value == after_steps(0, 0..30)));
}

#[test]
fn threads_that_launch_on_one_buffer_lose_no_update() {
    let device = device();
    let kernel = kernel(&device, "kernel void k(global uint *x) { x[get_global_id(0)] += 1; }");
    let buffer = device.buffer(4096).unwrap();
    let launch = || kernel.launch(&WorkSize::new(&[1024]), &[Arg::buffer(&buffer)]).map(drop).unwrap();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| (0..50).for_each(|_| launch())))));
    assert_eq!(buffer.to_vec::<u32>().unwrap(), [200; 1024]);
}

#[test]
fn a_command_ends_with_no_wait_and_keeps_its_report() {
    let device = device();
    let kernel = kernel(&device, "kernel void k(int n) { printf(\"%d\\n\", n); }");
    let queue = device.queue().unwrap().profiled();
    let launches = [1, 2, 3].map(|n| queue.launch(&kernel, &WorkSize::new(&[1]), &[Arg::value(n)]).unwrap());
    let mut polls = 0..120_000;
    while !launches[2].is_done() {
        polls.next().expect("the launches end unasked");
        std::thread::sleep(Duration::from_millis(1));
    }
    let reports = launches.map(|launch| launch.wait().unwrap());
    assert!(reports.iter().all(|report| !report.elapsed.is_zero()));
    assert_eq!(reports.map(|report| report.printed), ["1\n", "2\n", "3\n"]);
}

#[test]
fn images_are_written_and_read_in_their_turn() {
    let device = device();
    let format = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Float };
    let image = device.image(ImageKind::Image2d, &[2, 2], format).unwrap();
    let queue = device.queue().unwrap();
    let before = queue.read_image::<f32>(&image).unwrap();
    queue.write_image(&image, &[1.0f32, 2.0, 3.0, 4.0]).unwrap();
    assert_eq!(image.to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(before.wait().unwrap(), [0.0; 4]);
}

#[test]
fn what_a_failed_launch_should_have_written_is_unreadable_until_it_is_overwritten() {
    let device = Device::interpreter();
    let kernel =
        kernel(&device, "kernel void k(global int *out, const global int *in) { out[get_global_id(0)] = *in; }");
    let queue = device.queue().unwrap();
    let [output, input, copy] = [[1, 2], [5, 6], [0, 0]].map(|values| device.buffer_from(&values).unwrap());
    queue.launch(&kernel, &WorkSize::new(&[3]), &[Arg::buffer(&output), Arg::buffer(&input)]).unwrap();
    queue.copy(&output, 0, &copy, 0, 8).unwrap();
    assert_eq!(queue.finish().unwrap_err().kind(), ErrorKind::KernelFault);
    queue.finish().unwrap();

    for spoiled in [&output, &copy] {
        let error = spoiled.to_vec::<i32>().unwrap_err().to_string();
        assert!(error.contains("undefined until it is overwritten") && error.contains("out of bounds"), "{error}");
    }
    assert_eq!(input.to_vec::<i32>().unwrap(), [5, 6]);
    output.write(4, &[9]).unwrap();
    assert_eq!(queue.read::<i32>(&output, 4, 1).unwrap().wait().unwrap(), [9]);
    assert!(queue.read::<i32>(&output, 0, 2).unwrap().wait().is_err());
}

#[test]
fn what_does_not_fit_is_refused_at_once() {
    let device = device();
    let queue = device.queue().unwrap();
    let buffer = device.buffer(16).unwrap();
    let foreign = Device::interpreter().buffer(16).unwrap();
    let checked = kernel(&checked_device(), STEP);
    let refusals = [
        (queue.write(&foreign, 0, &[1u8]).map(drop), "another device"),
        (queue.write(&buffer, 16, &[1u8]).map(drop), "do not fit"),
        (queue.read::<u64>(&buffer, 0, usize::MAX).map(drop), "do not fit"),
        (queue.copy(&buffer, 0, &buffer, 7, 8).map(drop), "overlap"),
        (queue.fill(&buffer, 0, 1, [0u8; 3]).map(drop), "power of two"),
        (queue.fill(&buffer, 2, 1, 0u32).map(drop), "divides the offset"),
        (queue.launch(&checked, &WorkSize::new(&[1]), &[]).map(drop), "only one of the two is checked"),
    ];
    for (outcome, reason) in refusals {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn the_log_shows_builds_passes_submits_and_waits() {
    let logged = |setting: &str| {
        let folder = Folder::new().with("k.cl", STEP).env("VULCLAN_LOG", setting).env("VULCLAN_STAGING", "1");
        let finished = folder.vulclan("run k.cl --global 4 --arg 1,2,3,4 --arg 1");
        assert_eq!(finished.code, Some(0), "{finished:?}");
        finished.stderr
    };
    let spans = |log: &str| ["build{", "pipeline{", "pass{", "submit{", "wait{"].map(|span| log.contains(span));
    assert_eq!(spans(&logged("trace")), [true; 5]);
    assert_eq!(spans(&logged("info,vulclan_runner=debug")), [true, true, false, true, false]);
    assert_eq!(logged(""), "");
    assert!(logged("loud").contains("VULCLAN_LOG is info, debug or trace"));
}
