//! Random kernels must give the same on the device as on the interpreter.
//!
//! `VULCLAN_TEST_SEEDS=0..1000` runs more than the usual few.

mod generator;
mod memory;

use std::ops::Range;

use generator::{GROUP_SIZE, WORDS};
use vulclan::{Arg, BuildOptions, Device, ErrorKind, WorkSize};

use crate::support::{Folder, checked_device, clang_for_llvm_spirv, clangs, llvm_spirv, seeds, weak_target};

const WORK_ITEMS: u64 = 4 * GROUP_SIZE;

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

/// Every other kernel gets one buffer twice.
fn run_memory(device: &Device, source: &str, options: &BuildOptions, seed: u64) -> vulclan::Result<bool> {
    const ITEMS: usize = 24;
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut buffer =
        |items: usize| device.buffer_from(&(0..items * memory::BYTES).map(|_| rng.u8(..)).collect::<Vec<_>>());
    let (a, other, r, table) = (buffer(ITEMS)?, buffer(ITEMS)?, buffer(ITEMS)?, buffer(1)?);
    let buffers = [&a, if seed.is_multiple_of(2) { &a } else { &other }, &r, &table].map(Arg::buffer);
    let kernel = device.build(source, options)?.kernel("k", device)?;
    let report = kernel.launch(&WorkSize::new(&[ITEMS as u64]), &[&buffers[..], &[Arg::value(8i32)]].concat())?;
    Ok(report.comparison.unwrap().is_conclusive())
}

type Run = fn(&Device, &str, &BuildOptions, u64) -> vulclan::Result<bool>;

fn agree(device: &Device, options: &str, seeds: Range<u64>) {
    agree_in(generator::kernel, run, device, options, seeds);
}

fn agree_in(kernel: fn(u64) -> String, run: Run, device: &Device, options: &str, seeds: Range<u64>) {
    let options = BuildOptions::parse(options).unwrap().option("-w");
    let (mut wrong, mut refused) = (Vec::new(), Vec::new());
    for seed in seeds.clone() {
        let source = kernel(seed);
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
fn agree_where_accesses_move_and_join() {
    agree_in(memory::kernel, run_memory, &checked_device(), "", seeds(0..20));
    agree_in(memory::kernel, run_memory, &checked_device().with_target(&weak_target()), "", 100..104);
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
        let results = [(clangs()[1], ""), (clang_for_llvm_spirv(), llvm_spirv())].map(|(clang, translator)| {
            let words = WORK_ITEMS as usize * WORDS;
            let launch = format!(
                "--global {WORK_ITEMS} --local {GROUP_SIZE} --arg random:{words} --arg zeros:{words} --print out"
            );
            let folder = Folder::new().with("k.cl", generator::kernel(seed)).env("VULCLAN_CLANG", clang);
            let folder = folder.env("VULCLAN_LLVM_SPIRV", translator);
            let finished = folder.vulclan(&format!("run k.cl -w --device interp {launch}"));
            assert!(!finished.stderr.contains("was not used"), "seed {seed}: {}", finished.stderr);
            finished.succeeds()
        });
        assert!(results[0] == results[1], "seed {seed}:\n{}", generator::kernel(seed));
    }
}

/// An optimiser makes instructions and types that no source has.
#[test]
fn optimised_spirv_agrees_with_its_source() {
    let words = WORK_ITEMS as usize * WORDS;
    let launch =
        format!("--global {WORK_ITEMS} --local {GROUP_SIZE} --arg ulong:random:{words} --arg ulong:zeros:{words}");
    let optimise = "k.cl -cl-std=CL1.2 -w -O2 -fno-discard-value-names --target=spirv64 -c -o k.spv \
                    -mllvm --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers";
    let (all, mut stopped, mut wrong) = (seeds(8000..8010), Vec::new(), Vec::new());
    for seed in all.clone() {
        // clang's back end loses the sign of the source of an explicit conversion.
        let source =
            generator::kernel(seed).replace("convert_char_sat", "(char)").replace("convert_ushort_sat", "(ushort)");
        let folder = Folder::new().with("k.cl", source).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        if folder.tool("clang-22", optimise).code != Some(0) {
            stopped.push(seed);
            continue;
        }
        let [source, optimised] = ["k.cl -w --print out", "k.spv --print out"].map(|file| {
            let finished = folder.vulclan(&format!("run {file} --device interp {launch}"));
            if finished.code == Some(0) { Ok(finished.stdout) } else { Err(finished.stderr) }
        });
        if source.is_err() || source != optimised {
            wrong.push((seed, optimised.err()));
        }
    }
    println!("{} kernels, {} wrong; clang stopped at {stopped:?}", all.clone().count(), wrong.len());
    assert!(wrong.is_empty(), "{wrong:?}");
    assert!(stopped.len() * 2 < all.count(), "clang stopped at {stopped:?}");
}
