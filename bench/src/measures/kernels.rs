//! How long kernels run.

use anyhow::{Context, Result};

use super::{Bench, interleaved};
use crate::engines::Kind;
use crate::report::{Comparison, Row, Summary};
use crate::worker::{Request, Worker};
use crate::workloads::Scale;

pub const TITLE: &str = "Kernel time";
/// An interpreter's launches are long, and vary little.
const INTERPRETER_ROUNDS: usize = 3;

/// For each workload, the median milliseconds of each worker. Results are checked before and after.
fn race(bench: &Bench, workers: &mut [Worker], scale: Scale, rounds: usize) -> Result<Vec<Vec<f64>>> {
    let mut time = |name: &str| {
        for worker in &mut *workers {
            worker.ask::<()>(Request::Load(name.into(), scale))?;
            worker.ask::<()>(Request::Check)?;
        }
        let times = interleaved(rounds, workers, |worker| Ok(worker.ask::<[f64; 1]>(Request::Time(1))?[0] * 1e3))?;
        workers.iter_mut().try_for_each(|worker| worker.ask(Request::Check)).map(|()| times)
    };
    bench.workloads.iter().map(|workload| time(workload.name).context(workload.name)).collect()
}

fn rows(bench: &Bench, times: &[Vec<f64>], ours: usize, other: usize) -> Vec<Row> {
    bench
        .workloads
        .iter()
        .zip(times)
        .map(|(workload, times)| Row::new(workload.name, times[ours], times[other]))
        .collect()
}

/// A driver's version, without the words around it.
fn version(driver: &str) -> &str {
    driver.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(driver)
}

pub fn on_devices(bench: &mut Bench) -> Result<()> {
    const TWIN_GOALS: &[(Summary, Option<f64>)] = &[(Summary::GeometricMean, Some(1.0)), (Summary::Worst, Some(1.3))];
    let (mut workers, mut pairs) = (Vec::new(), Vec::new());
    for driver in 0..bench.drivers.len() {
        pairs.push((workers.len(), workers.len() + 1, TWIN_GOALS));
        workers.push(bench.on_vulkan("vulclan", Kind::Library, driver).start(&bench.kit)?);
        workers.push(bench.on_vulkan("GLSL", Kind::Glsl, driver).start(&bench.kit)?);
    }
    let is_gpu = !workers.iter().any(|worker| worker.driver.contains("llvmpipe"));
    if is_gpu {
        bench.report.leave_out("CUDA, for which the benchmark has no engine".into());
    } else {
        if let Some(rusticl) = bench.enter(&bench.rusticl()) {
            let same_mesa = pairs.iter().find(|pair| version(&workers[pair.0].driver) == version(&rusticl.driver));
            match same_mesa {
                Some(&(ours, ..)) => pairs.push((ours, workers.len(), &[(Summary::GeometricMean, Some(0.8))])),
                None => pairs.push((0, workers.len(), &[(Summary::GeometricMean, None)])),
            }
            workers.push(rusticl);
        }
        if let Some(pocl) = bench.enter(&bench.pocl()) {
            pairs.push((2 * bench.drivers.len() - 2, workers.len(), &[(Summary::GeometricMean, None)]));
            workers.push(pocl);
        }
    }
    let times = race(bench, &mut workers, if is_gpu { Scale::Gpu } else { Scale::Cpu }, bench.rounds)?;
    for (ours, other, goals) in pairs {
        let title = format!("{TITLE} against {} on {}", workers[other].name, version(&workers[ours].driver));
        bench.report.add(Comparison::new(title, "ms", rows(bench, &times, ours, other), goals));
    }
    Ok(())
}

pub fn in_portable_profile(bench: &mut Bench) -> Result<()> {
    for driver in 0..bench.drivers.len() {
        let start = |profile| {
            bench.on_vulkan(profile, Kind::Library, driver).with("VULCLAN_PROFILE", profile).start(&bench.kit)
        };
        let mut workers = [start("portable")?, start("default")?];
        let scale = if workers[0].driver.contains("llvmpipe") { Scale::Cpu } else { Scale::Gpu };
        let times = race(bench, &mut workers, scale, bench.rounds)?;
        let title = format!("The portable profile against the default on {}", version(&workers[0].driver));
        bench.report.add(Comparison::new(
            title,
            "ms",
            rows(bench, &times, 0, 1),
            &[(Summary::GeometricMean, Some(1.25))],
        ));
    }
    Ok(())
}

pub fn on_interpreters(bench: &mut Bench) -> Result<()> {
    let ours = bench.on_vulkan("vulclan", Kind::Library, 0).with("VULCLAN_DEVICE", "interp").start(&bench.kit)?;
    let Some(oclgrind) = bench.enter(&bench.opencl("Oclgrind", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")) else {
        return Ok(());
    };
    let times = race(bench, &mut [ours, oclgrind], Scale::Interpreter, bench.rounds.min(INTERPRETER_ROUNDS))?;
    let goals = [(Summary::GeometricMean, Some(0.1)), (Summary::Worst, Some(0.1))];
    bench.report.add(Comparison::new("Interpreter against Oclgrind".into(), "ms", rows(bench, &times, 0, 1), &goals));
    Ok(())
}
