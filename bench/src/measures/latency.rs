//! What a program waits for besides its kernels: starting, building and launching.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::compiler::clang_script;
use super::{Bench, interleaved, peers};
use crate::engines::Kind;
use crate::platforms::{POCL, RUSTICL};
use crate::report::{Comparison, Row, Summary, median};
use crate::worker::{Contestant, Request};
use crate::workloads::{EMPTY, Scale};

/// A plain kernel, one with barriers, and one with maths functions.
const STARTED: [&str; 3] = ["saxpy", "sgemm_tiled", "options"];
const START_GOALS: [(&str, f64); 2] = [(RUSTICL, 0.33), (POCL, 0.33)];
const LAUNCHES: usize = 200;

fn without_caches(contestant: Contestant) -> Contestant {
    contestant
        .with("VULCLAN_CACHE", "0")
        .with("MESA_SHADER_CACHE_DISABLE", "true")
        .with("POCL_KERNEL_CACHE", "0")
        .with("CUDA_CACHE_DISABLE", "1")
}

pub fn first_result(bench: &mut Bench) -> Result<()> {
    let ours = bench.own_driver(0)?;
    if bench.enter(&ours).is_none() {
        return Ok(());
    }
    let vulkan = peers::vulkan(bench)?;
    for peer in peers::opencl(bench, &vulkan)? {
        let goal = START_GOALS.iter().find(|(name, _)| *name == peer.contestant.name).map(|(_, goal)| *goal);
        let mut sides = [ours.clone(), peer.contestant].map(without_caches);
        let row = |name: &str| {
            let times = interleaved(bench.rounds.min(7), &mut sides, |contestant| {
                let started = Instant::now();
                let mut worker = contestant.start(&bench.kit)?;
                worker.ask::<()>(Request::Load(name.into(), Scale::Interpreter))?;
                worker.ask(Request::Check).map(|()| started.elapsed().as_secs_f64() * 1e3)
            })?;
            Ok(Row::new(name, times[0], times[1]))
        };
        let rows = STARTED.into_iter().map(row).collect::<Result<_>>()?;
        let title = format!("Process start to first result, caches off, against {}", sides[1].name);
        bench.report.add(Comparison::new(title, "ms", rows, &[(Summary::Worst, goal)]));
    }
    Ok(())
}

pub fn warm_build(bench: &mut Bench) -> Result<()> {
    let ours = bench.own_driver(0)?;
    let clang = vulclan_runtime::Tools::find().clang?;
    if bench.enter(&ours).is_none() {
        return Ok(());
    }
    let build =
        |contestant: &Contestant, name: &str| contestant.start(&bench.kit)?.ask::<f64>(Request::Build(name.into()));
    let trace = bench.work.join("clang-started");
    let script = clang_script(&bench.work, &format!("touch '{}'; exec '{}' \"$@\"", trace.display(), clang.display()))?;
    let watched = ours.clone().with("VULCLAN_CLANG", script);
    let starts = [(); 2].map(|()| build(&watched, EMPTY.name).map(|_| std::fs::remove_file(&trace).is_ok()).ok());
    ensure!(starts == [Some(true), Some(false)], "a build with a warm cache must start no clang");

    let row = |name: &str| {
        build(&ours, name)?;
        let mut sides = [ours.clone(), ours.clone().with("VULCLAN_CACHE", "0")];
        let times = interleaved(bench.rounds.min(7), &mut sides, |contestant| Ok(build(contestant, name)? * 1e3))?;
        Ok(Row::new(name, times[0], times[1]))
    };
    let rows = STARTED.into_iter().map(row).collect::<Result<_>>()?;
    let title = "Build with a warm cache, which starts no clang, against a cold one".into();
    bench.report.add(Comparison::new(title, "ms", rows, &[(Summary::Worst, Some(0.1))]));
    Ok(())
}

pub fn empty_launch(bench: &mut Bench) -> Result<()> {
    let mut rows = Vec::new();
    for driver in 0..bench.drivers.len() {
        let Some(ours) = bench.enter(&bench.own_driver(driver)?) else { return Ok(()) };
        let mut workers = [ours, bench.on_vulkan("Vulkan", Kind::BareVulkan, driver).start(&bench.kit)?];
        workers.iter_mut().try_for_each(|worker| worker.ask(Request::Load(EMPTY.name.into(), Scale::Cpu)))?;
        let times = interleaved(bench.rounds, &mut workers, |worker| Ok(median(worker.ask(Request::Time(LAUNCHES))?)))?;
        let name = bench.on_vulkan("vulclan", Kind::Library, driver).start(&bench.kit)?.driver.clone();
        rows.push(Row::new(name.split(" (").next().unwrap_or_default(), times[0] * 1e6, times[1] * 1e6));
    }
    let title = "Empty launch and wait through OpenCL, against a bare Vulkan submit".into();
    bench.report.add(Comparison::new(title, "µs", rows, &[(Summary::Worst, Some(1.5))]));
    Ok(())
}
