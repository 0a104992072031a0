//! Barriers stand between commands that depend on each other, and nowhere else.
//!
//! lavapipe gives the right result with no barriers at all, so only their number can show that they are there.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

const COMMANDS: usize = 64;
/// A sub-buffer starts at a multiple of this many words.
const PART: usize = 64;

/// Counts the second of two runs, when the kernel has been timed.
#[track_caller]
fn traffic_of(layer: Layer, cl: Cl, command: impl Fn(usize)) -> Traffic {
    let run = || cl.all_at_once(|| (0..COMMANDS).for_each(&command));
    run();
    let traffic = Traffic::of(layer, run);
    assert!(traffic.commands() >= COMMANDS as u64 && traffic[Count::Submits] <= COMMANDS as u64 / 4, "{traffic}");
    assert_eq!(traffic[Count::HostBarriers], traffic[Count::Submits], "{traffic}");
    traffic
}

/// A submit may start with a barrier, which orders it after the earlier ones.
#[track_caller]
fn assert_not_separated(traffic: Traffic) {
    assert!(traffic[Count::Barriers] <= traffic[Count::Submits], "{traffic}");
}

/// The barrier at the end of a submit may be the one that separates two commands.
#[track_caller]
fn assert_separated(traffic: Traffic) {
    assert!(traffic[Count::Barriers] + traffic[Count::Submits] >= COMMANDS as u64, "{traffic}");
}

fn part(index: usize) -> std::ops::Range<usize> {
    index * PART..(index + 1) * PART
}

fn sub_buffer(whole: Object, range: std::ops::Range<usize>) -> Object {
    let region = [range.start * 4, range.len() * 4];
    create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast())).unwrap()
}

#[test]
fn commands_that_touch_different_bytes_or_only_read_the_same_have_none() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let input = cl.buffer(&[1u32; PART]);

        let sums: Vec<_> = (0..COMMANDS).map(|_| cl.buffer(&[0u32; PART])).collect();
        assert_not_separated(traffic_of(layer, cl, |index| cl.start(kernel, &[sums[index], input], PART)));
        assert!(sums.iter().all(|&sum| cl.read::<u32>(sum) == [4; PART]));

        let whole = cl.buffer(&[0u32; COMMANDS * PART]);
        let parts: Vec<_> = (0..COMMANDS).map(|index| sub_buffer(whole, part(index))).collect();
        assert_not_separated(traffic_of(layer, cl, |index| cl.start(kernel, &[parts[index], input], PART)));
        assert_eq!(cl.read::<u32>(whole), [4; COMMANDS * PART]);

        assert_not_separated(traffic_of(layer, cl, |index| match index % 3 {
            0 => cl.fill(whole, 1, part(index)),
            1 => cl.copy(input, 0, whole, part(index)),
            _ => cl.start_write(whole, index * PART, &[1; PART]),
        }));
        assert_eq!(cl.read::<u32>(whole), [1; COMMANDS * PART]);
    });
}

#[test]
fn commands_that_conflict_are_separated() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let ones = cl.buffer(&[1u32; PART]);
        let whole = cl.buffer(&[0u32; (COMMANDS + 1) * PART]);
        let parts: Vec<_> = (0..=COMMANDS).map(|index| sub_buffer(whole, part(index))).collect();

        // Each reads what the one before it wrote.
        assert_separated(traffic_of(layer, cl, |index| cl.start(kernel, &[parts[index + 1], parts[index]], PART)));
        assert_separated(traffic_of(layer, cl, |index| cl.copy(whole, index * PART, whole, part(index + 1))));
        // Each writes what the one before it read.
        assert_separated(traffic_of(layer, cl, |index| cl.start(kernel, &[parts[index], parts[index + 1]], PART)));
        assert_separated(traffic_of(layer, cl, |index| cl.copy(whole, (index + 1) * PART, whole, part(index))));
        // Each writes one word that the one before it wrote.
        assert_separated(traffic_of(layer, cl, |index| cl.fill(whole, index as u32, index..index + 2)));
        // A sub-buffer is the same memory as its buffer.
        assert_separated(traffic_of(layer, cl, |index| match index % 2 {
            0 => cl.start(kernel, &[parts[1], ones], PART),
            _ => cl.fill(whole, 7, PART..PART + 1),
        }));
    });
}

#[test]
fn a_kernel_that_follows_a_stored_pointer_depends_on_everything() {
    let source = "kernel void k(global ulong *links, global uint *target) {
        if (target) *links = (ulong)target; else **(global uint *global *)links += 1;
    }";
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel(source, "");
        let counter = cl.buffer(&[0u32]);
        let links: Vec<_> = (0..COMMANDS).map(|_| cl.buffer(&[0u64])).collect();
        links.iter().for_each(|&link| cl.start(kernel, &[link, counter], 1));
        assert_separated(traffic_of(layer, cl, |index| cl.start(kernel, &[links[index], null_mut()], 1)));
        assert_eq!(cl.read::<u32>(counter), [2 * COMMANDS as u32]);
    });
}

#[test]
fn profiled_commands_are_separated_so_that_each_has_a_time_of_its_own() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
        let kernel = cl.kernel(MIX, "");
        set(kernel, 1, &cl.buffer(&[1u32; PART]));
        let sums: Vec<_> = (0..COMMANDS).map(|_| cl.buffer(&[0u32; PART])).collect();
        let traffic = traffic_of(layer, cl, |index| {
            set(kernel, 0, &sums[index]);
            cl.launch(kernel, PART, &[]);
        });
        assert!(traffic[Count::Timestamps] >= COMMANDS as u64 && traffic[Count::QueryPools] <= 4, "{traffic}");
        assert_separated(traffic);
    });
}
