//! A thousand rounds of small commands keep a discrete GPU busy: they share submits, and make next to no objects.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

const ROUNDS: usize = 1000;
const ITEMS: usize = 4;
const DISCRETE: &[&str] = &["GPU=discrete"];

/// Runs the rounds twice, and counts the second time, when the kernel has been timed and the pools are warm.
#[track_caller]
fn check_traffic(layer: Layer, most_submits: u64, mut rounds: impl FnMut()) {
    rounds();
    let traffic = Traffic::of(layer, rounds);
    note(&traffic);
    assert!(traffic[Count::Dispatches] >= ROUNDS as u64, "{traffic}");
    assert!(traffic[Count::Submits] <= most_submits && traffic[Count::Objects] <= 20, "{traffic}");
}

/// Each round enqueues `prepare`, which gives the input that it leaves for the launch after it.
#[track_caller]
fn check_rounds(layer: Layer, cl: Cl, most_submits: u64, prepare: impl Fn(usize, Object) -> Vec<u32>) {
    let kernel = cl.kernel(MIX, "");
    let input = cl.buffer(&[1u32; 1024]);
    let mut expected = [0; ITEMS];
    let sum = cl.buffer(&expected);
    check_traffic(layer, most_submits, || {
        cl.all_at_once(|| {
            for round in 0..ROUNDS {
                mix(&mut expected, &prepare(round, input));
                cl.start(kernel, &[sum, input], ITEMS);
            }
        })
    });
    assert_eq!(cl.read::<u32>(sum), expected);
}

#[test]
fn of_a_launch() {
    on_devices(DISCRETE, |layer| check_rounds(layer, Cl::new(), 200, |_, _| vec![1; ITEMS]));
}

#[test]
fn of_a_small_write_and_a_launch() {
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        let table = words(1, ROUNDS + ITEMS);
        check_rounds(layer, cl, 300, |round, input| {
            let written = &table[round..][..ITEMS];
            cl.start_write(input, 0, written);
            written.to_vec()
        });
    });
}

#[test]
fn of_a_copy_and_a_launch() {
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        let table = words(1, ROUNDS + 1024);
        let source = cl.buffer(&table);
        check_rounds(layer, cl, 300, |round, input| {
            cl.copy(source, round, input, 0..1024);
            table[round..][..ITEMS].to_vec()
        });
    });
}

#[test]
fn of_a_fill_and_a_launch() {
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        check_rounds(layer, cl, 300, |round, input| {
            cl.fill(input, round as u32, 0..1024);
            vec![round as u32; ITEMS]
        });
    });
}

#[test]
fn of_a_launch_and_a_blocking_read() {
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let added = words(1, ITEMS);
        let input = cl.buffer(&added);
        let mut expected = [0; ITEMS];
        let sum = cl.buffer(&expected);
        check_traffic(layer, 1200, || {
            for _ in 0..ROUNDS {
                mix(&mut expected, &added);
                cl.start(kernel, &[sum, input], ITEMS);
                let mut read = [0; ITEMS];
                cl.read_now(sum, 0, &mut read);
                assert_eq!(read, expected);
            }
        });
    });
}

#[test]
fn of_a_launch_with_an_image() {
    let source = "kernel void k(global uint *sum, read_only image2d_t in) {
        int i = get_global_id(0);
        sum[i] = sum[i] * 3 + read_imageui(in, (int2)(i, 0)).x;
    }";
    on_devices(&["GPU=discrete", "GPU=discrete HIDE=VK_KHR_push_descriptor"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(source, "");
        let contents = [1, 2, 3].map(|seed| words(seed, ITEMS));
        let images = contents.each_ref().map(|pixels| cl.image(ITEMS, pixels));
        let mut expected = [0; ITEMS];
        let sum = cl.buffer(&expected);
        check_traffic(layer, 200, || {
            cl.all_at_once(|| {
                for round in 0..ROUNDS {
                    mix(&mut expected, &contents[round % 3]);
                    cl.start(kernel, &[sum, images[round % 3]], ITEMS);
                }
            })
        });
        let pushes = if pretended("HIDE").is_some() { 0 } else { ROUNDS as u64 };
        assert_eq!(layer.count(Count::DescriptorPushes), pushes);
        assert_eq!(cl.read::<u32>(sum), expected);
    });
}

#[test]
fn of_a_launch_with_large_private_memory() {
    // The two places are the same, which the compiler cannot know.
    let source = "kernel void k(global uint *sum, global const uint *places) {
        size_t i = get_global_id(0);
        uint table[8192];
        table[places[i]] = sum[i] * 3;
        sum[i] = table[places[i + 4]] + places[i];
    }";
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(source, "");
        let places = [1, 700, 4096, 8191];
        let input = cl.buffer(&places.repeat(2));
        let mut expected = [0; ITEMS];
        let sum = cl.buffer(&expected);
        check_traffic(layer, 200, || {
            cl.all_at_once(|| {
                for _ in 0..ROUNDS {
                    mix(&mut expected, &places);
                    cl.start(kernel, &[sum, input], ITEMS);
                }
            })
        });
        assert_eq!(cl.read::<u32>(sum), expected);
    });
}

#[test]
fn a_command_buffer_is_replayed_in_one_submit() {
    const LAUNCHES: u64 = 200;
    on_devices(DISCRETE, |layer| {
        let cl = Cl::new();
        let create = extension!(cl, c"clCreateCommandBufferKHR", clCreateCommandBufferKHR_fn);
        let record = extension!(cl, c"clCommandNDRangeKernelKHR", clCommandNDRangeKernelKHR_fn);
        let finalize = extension!(cl, c"clFinalizeCommandBufferKHR", clFinalizeCommandBufferKHR_fn);
        let enqueue = extension!(cl, c"clEnqueueCommandBufferKHR", clEnqueueCommandBufferKHR_fn);
        let kernel = cl.kernel(MIX, "");
        let mut expected = [0; ITEMS];
        let sum = cl.buffer(&expected);
        set(kernel, 0, &sum);
        set(kernel, 1, &cl.buffer(&[1u32; ITEMS]));
        let buffer = create!(create(1, &cl.queue, null())).unwrap();
        for _ in 0..LAUNCHES {
            ok!(record(
                buffer,
                null_mut(),
                null(),
                kernel,
                1,
                null(),
                &ITEMS,
                null(),
                0,
                null(),
                null_mut(),
                null_mut()
            ));
        }
        ok!(finalize(buffer));
        let mut replay = || {
            ok!(enqueue(0, null_mut(), buffer, 0, null(), null_mut()));
            ok!(clFinish(cl.queue));
            (0..LAUNCHES).for_each(|_| mix(&mut expected, &[1; ITEMS]));
        };
        // A kernel that has not been timed, or was timed beside other work, is given submits of its own.
        let fewest = (0..20).map(|_| Traffic::of(layer, &mut replay)[Count::Submits]).min();
        assert_eq!(fewest, Some(1));
        assert_eq!(cl.read::<u32>(sum), expected);
    });
}
