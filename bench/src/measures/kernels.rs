//! How long kernels run.

use anyhow::Result;

use super::Bench;
use super::peers::{self, Footing};
use super::race::{MILLISECONDS, Times, race};
use crate::engines::Kind;
use crate::engines::opencl::Setup;
use crate::report::Summary;
use crate::worker::{Contestant, Request};
use crate::workloads::Scale;

pub const TITLE: &str = "Kernel time";
/// An interpreter's launches are long, and vary little.
const INTERPRETER_ROUNDS: usize = 3;
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

fn race_kernels(bench: &mut Bench, contestants: &[Contestant], scale: Scale, rounds: usize) -> Result<Times> {
    let names = bench.workloads.iter().map(|workload| workload.name);
    let subjects = names.map(|name| (name, Request::Load(name.into(), scale))).collect();
    race(bench, contestants, subjects, rounds)
}

fn scale(is_gpu: bool) -> Scale {
    if is_gpu { Scale::Gpu } else { Scale::Cpu }
}

/// The library against the kernels' GLSL versions, and the OpenCL driver against each other one and against CUDA.
pub fn on_devices(bench: &mut Bench) -> Result<()> {
    let vulkan = peers::vulkan(bench)?;
    let is_gpu = vulkan.iter().all(|vulkan| vulkan.device.is_gpu);
    let mut contestants = Vec::new();
    for driver in 0..vulkan.len() {
        contestants.push(bench.on_vulkan("vulclan", Kind::Library, driver));
        contestants.push(bench.on_vulkan("GLSL", Kind::Glsl, driver));
    }
    let mut peers = peers::opencl(bench, &vulkan)?;
    if is_gpu {
        peers.extend(peers::cuda(bench, &vulkan));
    } else {
        bench.report.leave_out("CUDA, since vulclan does not run on a GPU".into());
    }
    let pairs = peers::line_up(bench, &peers, &mut contestants)?;
    if is_gpu {
        contestants.iter_mut().for_each(|contestant| contestant.kind = contestant.kind.profiling());
    }

    let times = race_kernels(bench, &contestants, scale(is_gpu), bench.rounds)?;
    for (driver, vulkan) in vulkan.iter().enumerate() {
        let title = format!("{TITLE} against GLSL on {}", vulkan.version);
        let goals = [(Summary::GeometricMean, Some(1.0)), (Summary::Worst, Some(1.3))];
        times.compare(&mut bench.report, title, MILLISECONDS, [2 * driver, 2 * driver + 1], &goals);
    }
    for (peer, pair) in peers.iter().zip(pairs) {
        let limit = if peer.footing == Footing::SameMesa { Some(0.8) } else { peer.footing.on_same_gpu(1.1) };
        let title = format!("{TITLE} {}", peer.label);
        times.compare(&mut bench.report, title, MILLISECONDS, pair, &[(Summary::GeometricMean, limit)]);
    }
    Ok(())
}

pub fn in_portable_profile(bench: &mut Bench) -> Result<()> {
    for (driver, vulkan) in peers::vulkan(bench)?.iter().enumerate() {
        let contestants = ["portable", "default"]
            .map(|profile| bench.on_vulkan(profile, Kind::Library, driver).with("VULCLAN_PROFILE", profile));
        let times = race_kernels(bench, &contestants, scale(vulkan.device.is_gpu), bench.rounds)?;
        let title = format!("The portable profile against the default on {}", vulkan.version);
        times.compare(&mut bench.report, title, MILLISECONDS, [0, 1], &[(Summary::GeometricMean, Some(1.25))]);
    }
    Ok(())
}

pub fn as_hip(bench: &mut Bench) -> Result<()> {
    for (driver, vulkan) in peers::vulkan(bench)?.iter().enumerate() {
        let contestants =
            [bench.on_vulkan("HIP", Kind::Hip, driver), bench.on_vulkan("OpenCL C", Kind::Library, driver)];
        let times = race_kernels(bench, &contestants, scale(vulkan.device.is_gpu), bench.rounds)?;
        let title = format!("HIP against OpenCL C on {}", vulkan.version);
        let goals = [(Summary::GeometricMean, Some(1.1)), (Summary::Worst, Some(1.1))];
        times.compare(&mut bench.report, title, MILLISECONDS, [0, 1], &goals);
    }
    Ok(())
}

pub fn on_interpreters(bench: &mut Bench) -> Result<()> {
    let ours = bench.on_vulkan("vulclan", Kind::Library, 0).with("VULCLAN_DEVICE", "interp");
    let oclgrind = bench.opencl("Oclgrind", OCLGRIND.as_ref(), Setup::default(), 0)?.into_peer();
    if bench.enter(&oclgrind).is_none() {
        return Ok(());
    }
    let times = race_kernels(bench, &[ours, oclgrind], Scale::Interpreter, bench.rounds.min(INTERPRETER_ROUNDS))?;
    let goals = [(Summary::GeometricMean, Some(0.1)), (Summary::Worst, Some(0.1))];
    times.compare(&mut bench.report, "Interpreter against Oclgrind".into(), MILLISECONDS, [0, 1], &goals);
    Ok(())
}
