//! What AMD's compiler expects of each kernel and of its GLSL version. It needs no GPU, and its figures are exact.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use vulclan_runtime::Tools;

use super::Bench;
use crate::engines::Kind;
use crate::estimate::{Estimate, Estimates};
use crate::report::{Comparison, Row, Summary};
use crate::worker::{Contestant, Request};

/// One of GCN and one of RDNA.
const CHIPS: [&str; 2] = ["vega20", "navi21"];
const GOALS: [(Summary, Option<f64>); 2] = [(Summary::GeometricMean, Some(1.05)), (Summary::Worst, Some(1.3))];

struct OfChip {
    driver: String,
    kernels: Vec<(&'static str, Result<Estimates>)>,
}

fn estimate_all(bench: &Bench, chip: &str) -> Result<OfChip> {
    let environment = vulclan_runner::null_device_environment(chip)?.into_iter();
    let contestant = environment.fold(Contestant::new(chip, Kind::Library), |all, (name, value)| all.with(name, value));
    let mut worker = contestant.spawn(&bench.kit)?;
    let driver = worker.ask(Request::OpenChip(chip.into()))?;
    let kernels = bench.workloads.iter().map(|one| (one.name, worker.ask(Request::Estimate(one.name.into()))));
    Ok(OfChip { driver, kernels: kernels.collect() })
}

pub fn against_glsl(bench: &mut Bench) -> Result<()> {
    let of_chips = std::thread::scope(|scope| {
        let bench = &*bench;
        let threads = CHIPS.map(|chip| scope.spawn(move || estimate_all(bench, chip)));
        threads.map(|thread| thread.join().expect("asking a worker does not panic"))
    });
    let mut driver = String::new();
    let mut tables = String::new();
    for (chip, of_chip) in CHIPS.into_iter().zip(of_chips) {
        match of_chip {
            Ok(of_chip) => {
                driver.clone_from(&of_chip.driver);
                tables += &format!("\n{}", report(bench, chip, of_chip)?);
            }
            Err(error) if bench.table.is_none() => bench.report.leave_out(format!("the estimates: {error:#}")),
            Err(error) => return Err(error),
        }
    }
    if let Some(path) = &bench.table {
        let text = format!("Made with {driver}, {}\n{tables}", compilers()?);
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// The versions that the figures depend on, besides the driver's. What clang parses stays the same within a major one.
fn compilers() -> Result<String> {
    let answer = |program: &Path, flag: &str| -> Result<String> {
        let output = Command::new(program).arg(flag).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
    };
    let clang = answer(&Tools::find().clang?, "-dumpversion")?;
    let glslang = answer("glslangValidator".as_ref(), "--version")?;
    let major = clang.split('.').next().unwrap_or_default();
    Ok(format!("clang {major} and glslang {}", glslang.rsplit(':').next().unwrap_or_default().trim()))
}

/// Gives the chip's table.
fn report(bench: &mut Bench, chip: &str, OfChip { driver, kernels }: OfChip) -> Result<String> {
    let mut measured = Vec::new();
    let mut missing = Vec::new();
    for (name, estimates) in kernels {
        match estimates {
            Ok(Ok(pair)) => measured.push((name, pair)),
            Ok(Err(lacking)) => bench.report.leave_out(format!("{name}: {chip} lacks {lacking}")),
            Err(error) => {
                bench.report.fail(format!("{name}: {error:#}"));
                missing.push(name.to_owned());
            }
        }
    }
    if let Some(folder) = &bench.listings {
        measured.iter().try_for_each(|(name, pair)| write_listings(&folder.join(chip), name, pair))?;
    }
    if measured.is_empty() {
        return Ok(String::new());
    }
    let rows = measured.iter().map(|(name, [ours, glsl])| Row::new(name, ours.cycles as f64, glsl.cycles as f64));
    let title = format!("Estimated cycles against GLSL on {chip}, by {driver}");
    let comparison = Comparison::new(title, "cycles", rows.collect(), &GOALS).lacking(missing);
    let table = table(&comparison, &measured)?;
    println!("{table}");
    bench.report.comparisons.push(comparison);
    Ok(table)
}

fn table(comparison: &Comparison, measured: &[(&str, [Estimate; 2])]) -> Result<String, std::fmt::Error> {
    let mut text = format!("{}. Each pair is vulclan's figure and the GLSL's\n", comparison.title);
    writeln!(
        text,
        "  {:<16}{:>7}{:>14}{:>14}{:>10}{:>10}{:>10}{:>14}",
        "", "ratio", "cycles", "instructions", "VGPRs", "SGPRs", "spills", "scratch"
    )?;
    for (row, (name, pair)) in comparison.rows.iter().zip(measured) {
        write!(text, "  {name:<16}{:>7.3}", row.ratio)?;
        let mut column = |width: usize, figure: fn(&Estimate) -> u64| {
            pair.iter().try_for_each(|estimate| write!(text, "{:>width$}", figure(estimate)))
        };
        column(7, |estimate| estimate.cycles)?;
        column(7, |estimate| estimate.instructions)?;
        column(5, |estimate| estimate.vector_registers)?;
        column(5, |estimate| estimate.scalar_registers)?;
        column(5, |estimate| estimate.spilled_registers)?;
        column(7, |estimate| estimate.scratch_bytes)?;
        writeln!(text)?;
    }
    for goal in &comparison.goals {
        writeln!(text, "  {:<16}{:>7.3}{}", goal.summary.name(), goal.ratio, goal.verdict())?;
    }
    let spilling = measured.iter().filter(|(_, [ours, glsl])| ours.spills_beside(glsl));
    match &spilling.map(|(name, _)| *name).collect::<Vec<_>>()[..] {
        [] => writeln!(text, "  No kernel spills where its GLSL version does not")?,
        names => writeln!(text, "  MISSES: these spill where their GLSL versions do not: {}", names.join(", "))?,
    }
    Ok(text)
}

/// As in `saxpy.glsl.assembly`, where the ending is the first word of the driver's name for the listing.
fn write_listings(folder: &Path, kernel: &str, pair: &[Estimate; 2]) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (side, estimate) in ["vulclan", "glsl"].into_iter().zip(pair) {
        for (name, text) in &estimate.listings {
            let ending: String = name.chars().take_while(char::is_ascii_alphanumeric).collect();
            std::fs::write(folder.join(format!("{kernel}.{side}.{}", ending.to_lowercase())), text)?;
        }
    }
    Ok(())
}
