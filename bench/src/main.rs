//! Times vulclan beside its peers, interleaved in one run, and checks every result. `docs/performance.md` has the method.

mod chart;
mod devices;
mod engines;
mod estimate;
mod kit;
mod measures;
mod models;
mod platforms;
mod report;
mod summary;
mod worker;
mod workloads;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use kit::Kit;
use measures::{Bench, compiler, estimates, host, kernels, latency};
use platforms::{OWN_DRIVER, Platform};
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
    /// Kernel time from HIP against OpenCL C
    Hip,
    /// Launches, transfers, maps, fills and allocation, against each other OpenCL driver
    Host,
    /// The cycles that AMD's compiler expects, against GLSL. It needs RADV and no GPU
    Estimates,
}

/// Times vulclan beside its peers.
#[derive(Parser)]
struct Options {
    /// What to measure [default: all]
    measures: Vec<Measure>,
    /// The manifest of a Vulkan driver. It may be repeated [default: the system's]
    #[arg(long, value_name = "ICD.json")]
    vulkan: Vec<PathBuf>,
    /// Another OpenCL driver: its vendor file or its library. It may be repeated [default: those installed]
    #[arg(long, value_name = "FILE")]
    opencl: Vec<PathBuf>,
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
    /// Writes the machine code behind the estimates, and RADV's own IRs
    #[arg(long, value_name = "FOLDER")]
    asm: Option<PathBuf>,
    /// Writes the estimates as the table that the tests keep
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Measures nothing, and makes a folder that runs on a machine with no compilers
    #[arg(long, value_name = "FOLDER")]
    bundle: Option<PathBuf>,
    /// Measures nothing, and compiles the kernels as CUDA for an architecture such as sm_90. It needs no GPU
    #[arg(long, num_args = 2, value_names = ["ARCHITECTURE", "FOLDER"], action = clap::ArgAction::Set)]
    compile_cuda: Vec<String>,
    /// Sums up the report folder of a run of the GPU kit
    #[arg(long, hide = true)]
    summarise: Option<PathBuf>,
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,
}

const KIT: &str = "kit";

fn bundle(folder: &Path) -> Result<()> {
    Kit::make(&folder.join(KIT), &WORKLOADS.each_ref())?;
    for name in ["vulclan-bench", "vulclan", OWN_DRIVER] {
        std::fs::copy(std::env::current_exe()?.with_file_name(name), folder.join(name))?;
    }
    Ok(())
}

fn measure(bench: &mut Bench, measure: Measure) -> Result<()> {
    match measure {
        Measure::Kernels => kernels::on_devices(bench),
        Measure::Host => host::against_peers(bench),
        Measure::Portable => kernels::in_portable_profile(bench),
        Measure::Interpreter => kernels::on_interpreters(bench),
        Measure::Estimates => estimates::against_glsl(bench),
        Measure::Launch => latency::empty_launch(bench),
        _ if !bench.has_clang => {
            bench.report.leave_out(format!("{measure:?}, which needs clang"));
            Ok(())
        }
        Measure::Hip => kernels::as_hip(bench),
        Measure::Start => latency::first_result(bench),
        Measure::Stages => compiler::against_clang(bench),
        Measure::Growth => compiler::growth(bench),
        Measure::Cache => latency::warm_build(bench),
    }
}

fn run(options: Options) -> Result<()> {
    let is_chosen = |name: &str| options.kernels.is_empty() || options.kernels.iter().any(|chosen| chosen == name);
    let workloads: Vec<_> = WORKLOADS.iter().filter(|workload| is_chosen(workload.name)).collect();
    ensure!(workloads.len() >= options.kernels.len(), "the kernels are {:?}", WORKLOADS.each_ref().map(|one| one.name));
    let named = options.opencl.iter().map(|path| Platform::named_by(path)).collect::<Result<Vec<_>>>()?;
    let work = tempfile::tempdir()?;
    let bundled = std::env::current_exe()?.with_file_name(KIT);
    // The other measures have kernels of their own choice.
    let is_narrow = matches!(options.measures[..], [Measure::Estimates | Measure::Kernels]);
    let in_kit = if is_narrow { workloads.clone() } else { WORKLOADS.iter().collect() };
    let mut bench = Bench {
        kit: if bundled.is_dir() { Kit(bundled) } else { Kit::make(&work.path().join(KIT), &in_kit)? },
        report: Report::new(),
        rounds: options.rounds.into(),
        workloads,
        drivers: if options.vulkan.is_empty() { vec![None] } else { options.vulkan.into_iter().map(Some).collect() },
        platforms: if named.is_empty() { Platform::installed() } else { named },
        has_clang: vulclan_runtime::Tools::find().clang.is_ok(),
        listings: options.asm,
        table: options.table,
        work: work.path().into(),
    };
    for &chosen in if options.measures.is_empty() { Measure::value_variants() } else { &options.measures } {
        if let Err(error) = measure(&mut bench, chosen) {
            bench.report.fail(format!("{chosen:?}: {error:#}"));
        }
        // After each measure, so that a run which is cut short keeps what it has.
        if let Some(path) = &options.json {
            std::fs::write(path, serde_json::to_string_pretty(&bench.report)? + "\n")?;
        }
    }
    if let Some(path) = options.chart {
        let drawn = bench.report.comparisons.iter().filter(|comparison| comparison.title.starts_with(kernels::TITLE));
        std::fs::write(path, chart::svg(&drawn.collect::<Vec<_>>()))?;
    }
    ensure!(bench.report.failures.is_empty(), "{}", bench.report.failures.join("\n"));
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(kit) = options.serve {
        worker::serve(&Kit(kit))
    } else if let Some(folder) = options.bundle {
        bundle(&folder)
    } else if let Some(folder) = options.summarise {
        let (text, is_good) = summary::summarise(&folder)?;
        print!("{text}");
        std::process::exit(i32::from(!is_good))
    } else if let [architecture, folder] = &options.compile_cuda[..] {
        println!("{}", engines::cuda::compile_all(architecture, folder.as_ref())?);
        Ok(())
    } else {
        run(options)
    }
}
