//! Random programs of commands must give the results of running those commands one at a time.
//!
//! `VULCLAN_TEST_SEEDS=0..1000` runs more than the usual few.

mod access;
mod executor;
mod generator;
mod kernels;
mod model;
mod program;
mod schedule;
mod shapes;

use std::collections::BTreeSet;
use std::ops::Range;

use executor::Executor;
use generator::{Offered, generate};
use program::{Action, Command, Kind};

use crate::support::*;

const USUAL_SEEDS: Range<u64> = 0..60;
/// Few enough to stay within a child's time limit.
const SEEDS_OF_A_PROCESS: usize = 1000;
/// The file that holds the program which a child is running, so that it can be shown after a crash or a hang too.
const LISTING: &str = "VULCLAN_TEST_LISTING";

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("VULCLAN_TEST_SEEDS") else { return USUAL_SEEDS };
    let (start, end) = range.split_once("..").expect("the seeds are given as START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

fn run_seeds() {
    // The other threads would wait for ever for the one that failed.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::abort();
    }));
    let listing = std::env::var_os(LISTING).unwrap();
    let executor = Executor::new();
    for seed in seeds() {
        let program = generate(seed, executor.offered);
        std::fs::write(&listing, program.to_string()).unwrap();
        end_if_hung();
        executor.run(&program);
    }
}

fn agree_with_the_model(environment: &[(&str, &str)]) {
    if is_child() {
        return run_seeds();
    }
    let listing = tempfile::NamedTempFile::new().unwrap();
    let seeds = seeds();
    for start in seeds.clone().step_by(SEEDS_OF_A_PROCESS) {
        let end = seeds.end.min(start + SEEDS_OF_A_PROCESS as u64);
        let mut child = command(std::env::current_exe().unwrap());
        child.envs(environment.iter().copied()).env(LISTING, listing.path());
        if environment.iter().any(|(name, _)| name.starts_with("VULCLAN_LAYER_")) {
            let library = std::env::current_exe().unwrap().with_file_name(vulclan_test_layer::LIBRARY);
            vulclan_test_layer::enable(&mut child, &library, &installed("layer")).unwrap();
        }
        let output = as_child(child.env("VULCLAN_TEST_SEEDS", format!("{start}..{end}"))).output().unwrap();
        let printed = both_streams(&output);
        // The driver prints what the validation layer reports, even if no call that the program makes fails for it.
        if !output.status.success() || !printed.contains("1 passed") || printed.contains("vulclan:") {
            let program = std::fs::read_to_string(listing.path()).unwrap();
            let seed = program.lines().next().unwrap_or("no seed");
            panic!("{program}\n{printed}\nThe child ended at {seed}, with {}.", output.status);
        }
    }
}

#[test]
fn agree_with_the_model_on_unified_memory() {
    agree_with_the_model(&[("VULCLAN_STAGING", "0")]);
}

#[test]
fn agree_with_the_model_with_staging() {
    agree_with_the_model(&[("VULCLAN_STAGING", "1")]);
}

/// Only here can the validation layer see which buffers a kernel touches, since they are bound and have no addresses.
#[test]
fn agree_with_the_model_in_the_portable_profile() {
    agree_with_the_model(&[("VULCLAN_PROFILE", "portable"), ("VULCLAN_STAGING", "1")]);
}

#[test]
fn agree_with_the_model_on_a_discrete_gpu_with_several_queues_and_memory_that_needs_flushing() {
    agree_with_the_model(&[
        ("VULCLAN_LAYER_GPU", "discrete"),
        ("VULCLAN_LAYER_QUEUES", "4"),
        ("VULCLAN_LAYER_NON_COHERENT", "1"),
    ]);
}

#[test]
fn the_usual_seeds_have_every_transfer_and_kernel_and_the_large_sizes() {
    let mut transfers = BTreeSet::new();
    let mut kernels = BTreeSet::new();
    let mut largest = 0;
    let mut most_rows = 0;
    let mut has_mapped_side = false;
    for program in USUAL_SEEDS.map(|seed| generate(seed, Offered { images: true, svm: true })) {
        for step in &program.steps {
            let Action::Enqueue(enqueue) = &step.action else { continue };
            match &enqueue.command {
                Command::Transfer { call, from, to } => {
                    transfers.insert(format!("{call:?}"));
                    largest = largest.max(from.bytes());
                    most_rows = most_rows.max(from.size[1]);
                    has_mapped_side |= matches!(program.memories[to.memory].kind, Kind::Mapping(..));
                }
                Command::Launch(launch) => _ = kernels.insert(launch.kernel.name()),
                _ => {}
            }
        }
    }
    assert_eq!(transfers.len(), 12, "{transfers:?}");
    assert_eq!(kernels.len(), 23, "{kernels:?}");
    assert!(largest > 4 << 20 && most_rows > 2000 && has_mapped_side, "{largest} bytes, {most_rows} rows");
}
