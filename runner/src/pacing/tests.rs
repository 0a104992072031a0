//! The rule against a model of a GPU, on which n groups take `ceil(n / width) * group_time` in one submit.

use super::*;
use crate::stream::MAX_IN_FLIGHT;

const GROUP_SIZE: u32 = 64;

#[derive(Clone, Copy, Debug)]
struct Gpu {
    /// What the device says, which bounds the width.
    compute_units: u32,
    width: u64,
    /// The seconds that each submit costs besides.
    overhead: f64,
}

impl Gpu {
    fn unsplit(&self, groups: u64, group_time: f64) -> f64 {
        groups.div_ceil(self.width) as f64 * group_time + self.overhead
    }

    /// The time of each submit. As in a stream, a piece is timed only after the following ones have been submitted.
    fn run(
        &self,
        history: &mut History,
        signature: Option<u64>,
        groups: u64,
        group_time: impl Fn(u64) -> f64,
    ) -> Vec<f64> {
        let mut pacer = Pacer::new(groups, floor(self.compute_units, GROUP_SIZE), signature);
        let mut in_flight = VecDeque::new();
        let mut times = Vec::new();
        let mut first = 0;
        while first < groups || !in_flight.is_empty() {
            if first < groups && in_flight.len() < MAX_IN_FLIGHT {
                let piece = pacer.next(history).groups;
                let waves = (first..first + piece).step_by(self.width as usize);
                let time = waves.map(&group_time).sum::<f64>() + self.overhead;
                in_flight.push_back((piece, *times.push_mut(time)));
                first += piece;
            } else if let Some((piece, time)) = in_flight.pop_front() {
                pacer.learn(history, piece, Duration::from_secs_f64(time));
            }
        }
        assert_eq!(first, groups);
        times
    }
}

/// From a phone's GPU to the largest, each filled as far as a kernel's registers allow.
fn gpus(overhead: f64) -> impl Iterator<Item = Gpu> {
    [1, 6, 32, 64, 132, 304].into_iter().flat_map(move |compute_units| {
        [1, 3, 8, 20, 32].map(|groups| Gpu { compute_units, width: u64::from(compute_units) * groups, overhead })
    })
}

/// Sizes just past whole waves waste the most.
fn sizes(gpu: &Gpu) -> impl Iterator<Item = u64> {
    let width = gpu.width;
    [1, 2, 11, 12, 13, 24, 25, 37, 100, 1000, 5000]
        .into_iter()
        .flat_map(move |waves| [waves * width, waves * width + 1])
}

const GROUP_TIMES: [f64; 9] = [1e-6, 1e-5, 1e-4, 1e-3, 4e-3, 0.02, 0.06, 0.3, 2.0];

/// The worst of the split time over the unsplit, for the first launch and for a repeated one.
fn worst_ratios(overhead: f64) -> [f64; 2] {
    let mut worst = [0.0f64; 2];
    for gpu in gpus(overhead) {
        for (groups, group_time) in sizes(&gpu).flat_map(|groups| GROUP_TIMES.map(|time| (groups, time))) {
            let mut history = History::default();
            for worst in &mut worst {
                let time: f64 = gpu.run(&mut history, Some(1), groups, |_| group_time).iter().sum();
                *worst = worst.max(time / gpu.unsplit(groups, group_time));
            }
        }
    }
    println!("with {overhead} s a submit: {worst:?}");
    worst
}

#[test]
fn a_launch_takes_at_most_a_tenth_longer_than_unsplit() {
    assert!(worst_ratios(0.0).iter().all(|&ratio| ratio <= 1.1));
}

#[test]
fn so_does_a_repeated_one_where_each_submit_costs_time() {
    assert!(worst_ratios(20e-6)[1] <= 1.1);
}

#[test]
fn two_long_waves_are_not_cut_into_single_groups() {
    let gpu = Gpu { compute_units: 64, width: 2048, overhead: 0.0 };
    let mut history = History::default();
    for _ in 0..3 {
        assert_eq!(gpu.run(&mut history, Some(1), 4096, |_| 0.3), [0.6]);
    }
}

#[test]
fn a_heavy_launch_after_a_cheap_one_is_still_split() {
    let gpu = Gpu { compute_units: 64, width: 2048, overhead: 20e-6 };
    let groups = 2048 * 5000;
    // Other arguments give another signature, and a kernel that memory steers has none.
    for [cheap, heavy] in [[Some(1), Some(2)], [None, None]] {
        let mut history = History::default();
        let submits: Vec<_> = (0..3).map(|_| gpu.run(&mut history, cheap, groups, |_| 1e-6).len()).collect();
        assert_eq!(submits[2] == 1, cheap.is_some(), "{submits:?}");
        let times = gpu.run(&mut history, heavy, groups, |_| 2e-3);
        assert!(times.iter().all(|&time| time <= SUBMIT_TIME.as_secs_f64() * 2.0), "{times:?}");
    }
}

#[test]
fn submits_stay_short_as_the_work_changes_within_a_launch() {
    let gpu = Gpu { compute_units: 64, width: 2048, overhead: 20e-6 };
    let groups = 2048 * 20_000;
    let rising = |first: u64| 1e-5 + 2e-3 * first as f64 / groups as f64;
    let falling = |first: u64| rising(groups - first);
    for group_time in [&rising as &dyn Fn(u64) -> f64, &falling] {
        let mut history = History::default();
        for _ in 0..2 {
            let times = gpu.run(&mut history, Some(1), groups, group_time);
            assert!(times.iter().all(|&time| time < 0.5), "{times:?}");
        }
    }
}

#[test]
fn launches_share_a_submit_as_far_as_their_times_are_known() {
    let mut history = History::default();
    let mut sharing = |signature| {
        let mut pacer = Pacer::new(1, floor(32, GROUP_SIZE), signature);
        let piece = pacer.next(&history);
        pacer.learn(&mut history, 1, Duration::from_micros(50));
        SUBMIT_TIME.div_duration_f64(piece.load).round() as u32
    };
    assert_eq!([Some(1), Some(1), Some(2), None, Some(1)].map(&mut sharing), [1, 1000, 8, 8, 1000]);
}
