//! Times vulclan beside its peers, interleaved in one run, and checks every result. `docs/performance.md` has the method.

mod chart;
mod engines;
mod kit;
mod measures;
mod models;
mod report;
mod worker;
mod workloads;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use kit::Kit;
use measures::{Bench, compiler, kernels, latency};
use report::Report;
use workloads::WORKLOADS;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Measure {
    Kernels,
    Start,
    Stages,
    Growth,
    Cache,
    Launch,
    Interpreter,
    /// Kernel time in the portable profile against the default
    Portable,
}

/// Times vulclan beside its peers.
#[derive(Parser)]
struct Options {
    /// What to measure [default: all]
    measures: Vec<Measure>,
    /// The manifest of a Vulkan driver. It may be repeated [default: the system's]
    #[arg(long, value_name = "ICD.json")]
    vulkan: Vec<PathBuf>,
    /// Only these kernels
    #[arg(long, value_delimiter = ',')]
    kernels: Vec<String>,
    /// The samples behind each median
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Writes the figures as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draws the kernel times as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measures nothing, and makes a folder that runs on a machine with no compilers
    #[arg(long, value_name = "FOLDER")]
    bundle: Option<PathBuf>,
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,
}

const KIT: &str = "kit";

fn bundle(folder: &Path) -> Result<()> {
    Kit::make(&folder.join(KIT))?;
    for name in ["vulclan-bench", "vulclan", "libvulclan_opencl.so"] {
        std::fs::copy(std::env::current_exe()?.with_file_name(name), folder.join(name))?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    match (options.serve, options.bundle) {
        (Some(kit), _) => return worker::serve(&Kit(kit)),
        (_, Some(folder)) => return bundle(&folder),
        _ => {}
    }
    let is_chosen = |name: &str| options.kernels.is_empty() || options.kernels.iter().any(|chosen| chosen == name);
    let workloads: Vec<_> = WORKLOADS.iter().filter(|workload| is_chosen(workload.name)).collect();
    ensure!(workloads.len() >= options.kernels.len(), "the kernels are {:?}", WORKLOADS.each_ref().map(|one| one.name));
    let (work, bundled) = (tempfile::tempdir()?, std::env::current_exe()?.with_file_name(KIT));
    let mut bench = Bench {
        kit: if bundled.is_dir() { Kit(bundled) } else { Kit::make(&work.path().join(KIT))? },
        report: Report::new(),
        rounds: options.rounds.into(),
        workloads,
        drivers: if options.vulkan.is_empty() { vec![None] } else { options.vulkan.into_iter().map(Some).collect() },
        work: work.path().into(),
    };
    let has_clang = vulclan_runtime::Tools::find().clang.is_ok();
    for &measure in if options.measures.is_empty() { Measure::value_variants() } else { &options.measures } {
        match measure {
            Measure::Kernels => kernels::on_devices(&mut bench)?,
            Measure::Portable => kernels::in_portable_profile(&mut bench)?,
            Measure::Interpreter => kernels::on_interpreters(&mut bench)?,
            _ if !has_clang => bench.report.leave_out(format!("{measure:?}, which needs clang")),
            Measure::Start => latency::first_result(&mut bench)?,
            Measure::Stages => compiler::against_clang(&mut bench)?,
            Measure::Growth => compiler::growth(&mut bench)?,
            Measure::Cache => latency::warm_build(&mut bench)?,
            Measure::Launch => latency::empty_launch(&mut bench)?,
        }
    }
    if let Some(path) = options.json {
        std::fs::write(path, serde_json::to_string_pretty(&bench.report)? + "\n")?;
    }
    if let Some(path) = options.chart {
        let drawn = bench.report.comparisons.iter().filter(|comparison| comparison.title.starts_with(kernels::TITLE));
        std::fs::write(path, chart::svg(&drawn.collect::<Vec<_>>()))?;
    }
    Ok(())
}
