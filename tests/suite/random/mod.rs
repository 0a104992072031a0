//! Random kernels must give the same on the device as on the interpreter.
//!
//! `VULCLAN_TEST_SEEDS=0..1000` runs more than the usual few.

mod generator;

use std::ops::Range;

use generator::{GROUP_SIZE, WORDS};
use vulclan::{Arg, BuildOptions, Device, ErrorKind, WorkSize};

use crate::support::{Folder, PRODUCERS, checked_device, weak_target};

const WORK_ITEMS: u64 = 4 * GROUP_SIZE;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("VULCLAN_TEST_SEEDS") else { return usual };
    let (start, end) = range.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

fn run(device: &Device, source: &str, options: &BuildOptions, seed: u64) -> vulclan::Result<bool> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let input: Vec<u64> =
        (0..WORK_ITEMS as usize * WORDS).map(|_| rng.u64(..) >> (rng.u32(..4) / 3 * rng.u32(..64))).collect();
    let (input, output) = (device.buffer_from(&input)?, device.buffer(input.len() * 8)?);
    let kernel = device.build(source, options)?.kernel("k", device)?;
    let report = kernel
        .launch(&WorkSize::new(&[WORK_ITEMS]).local(&[GROUP_SIZE]), &[Arg::buffer(&input), Arg::buffer(&output)])?;
    Ok(report.comparison.unwrap().is_conclusive())
}

fn agree(device: &Device, options: &str, seeds: Range<u64>) {
    let options = BuildOptions::parse(options).unwrap().option("-w");
    let (mut wrong, mut refused) = (Vec::new(), Vec::new());
    for seed in seeds.clone() {
        let source = generator::kernel(seed);
        match run(device, &source, &options, seed) {
            Ok(true) => {}
            Err(error) if error.kind() == ErrorKind::Limit => refused.push(seed),
            other => {
                println!("seed {seed}: {other:?}\n{source}");
                wrong.push(seed);
            }
        }
    }
    let total = seeds.count();
    println!("{}: {total} kernels, {} wrong, {} refused or cut short", device.name(), wrong.len(), refused.len());
    assert!(wrong.is_empty(), "these seeds went wrong: {wrong:?}");
    assert!(refused.len() * 100 <= total, "more than 1% were refused or cut short: {refused:?}");
}

#[test]
fn agree_on_the_devices_own_target() {
    agree(&checked_device(), "", seeds(0..24));
}

#[test]
fn agree_on_a_weak_target() {
    agree(&checked_device().with_target(&weak_target()), "", seeds(5000..5008));
}

#[test]
fn agree_without_the_optimiser() {
    agree(&checked_device(), "-cl-opt-disable", seeds(6000..6006));
}

/// The device and the interpreter share a front end. Two producers show its faults, and each other's.
#[test]
fn both_producers_agree() {
    for seed in seeds(7000..7010) {
        let results = PRODUCERS.map(|clang| {
            let words = WORK_ITEMS as usize * WORDS;
            let launch = format!(
                "--global {WORK_ITEMS} --local {GROUP_SIZE} --arg random:{words} --arg zeros:{words} --print out"
            );
            let folder = Folder::new().with("k.cl", generator::kernel(seed)).env("VULCLAN_CLANG", clang);
            folder.vulclan(&format!("run k.cl -w --device interp {launch}")).succeeds()
        });
        assert!(results[0] == results[1], "seed {seed}:\n{}", generator::kernel(seed));
    }
}
