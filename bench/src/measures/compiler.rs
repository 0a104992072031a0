//! The time and the memory of vulclan's own stages, from SPIR-V to SPIR-V. Each compile has a new process.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use vulclan_runtime::{BuildOptions, Program, Stage, Target, Tools};

use super::growth::SHAPES;
use super::{Bench, interleaved};
use crate::engines::Kind;
use crate::kit::run;
use crate::report::{Comparison, Row, Summary, median};
use crate::worker::{Cost, Request};

const MEGABYTE: f64 = 1e6;
const ROUNDS: usize = 5;

/// A shell script that stands in for clang.
pub fn clang_script(folder: &Path, body: &str) -> Result<PathBuf> {
    let path = folder.join(Tools::find().clang?.file_name().context("clang has no name")?);
    std::fs::write(&path, format!("#!/bin/sh\n{body}\n"))?;
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
    Ok(path)
}

fn prepare(bench: &Bench, name: &str, source: &str) -> Result<PathBuf> {
    let path = bench.work.join(name);
    let program = Program::from_source(source, &BuildOptions::new(), &Target::default())?;
    std::fs::write(&path, program.to_binary(Stage::Executable))?;
    Ok(path)
}

fn cost(bench: &Bench, binary: &Path) -> Result<Cost> {
    // The driver is loaded in another process, so that its memory is not counted.
    let worker = || bench.on_vulkan("vulclan", Kind::Library, 0).spawn(&bench.kit);
    let target = worker()?.ask(Request::Target)?;
    worker()?.ask(Request::Compile(binary.into(), target))
}

/// The program that CLBlast builds first, for SGEMM, caught on its way to clang.
fn clblast_gemm(bench: &Bench) -> Result<String> {
    let caught = bench.work.join("caught.cl");
    let script = clang_script(
        &bench.work,
        &format!("case \"$*\" in *'-x cl'*) [ -e '{0}' ] || cat > '{0}';; esac; exit 1", caught.display()),
    )?;
    let mut test = Command::new("timeout");
    test.args(["60", "clblast_test_xgemm"]).env("VULCLAN_CLANG", script).env("VULCLAN_CACHE", "0");
    test.env("OCL_ICD_VENDORS", std::env::current_exe()?.with_file_name("libvulclan_opencl.so"));
    test.envs(bench.drivers[0].iter().map(|path| ("VK_ICD_FILENAMES", path))).output()?;
    let source = std::fs::read_to_string(caught).ok().filter(|source| source.contains("Xgemm"));
    source.context("CLBlast's GEMM, which needs clblast_test_xgemm")
}

pub fn against_clang(bench: &mut Bench) -> Result<()> {
    let gemm = clblast_gemm(bench).inspect_err(|error| bench.report.leave_out(error.to_string())).ok();
    // The extensions that need OpenCL C 3.0 are more than clang's back end knows.
    let plain = bench.workloads.iter().filter(|workload| workload.build_options.is_empty());
    let own = plain.map(|workload| (workload.name, workload.source));
    let clang = Tools::find().clang?;
    let mut rows = Vec::new();
    for (name, source) in own.chain(gemm.as_deref().map(|source| ("CLBlast's GEMM", source))) {
        let binary = prepare(bench, "program.bin", source)?;
        let file = bench.work.join("program.cl");
        std::fs::write(&file, source)?;
        let mut compile = Command::new(&clang);
        compile.args(["--target=spirv64", "-O0", "-c", "-w", "-fgnu89-inline", "-o", "-"]).arg(file);
        let times = interleaved(bench.rounds.min(ROUNDS), &mut [true, false], |&mut is_ours| {
            let started = Instant::now();
            if is_ours {
                Ok(cost(bench, &binary)?.seconds)
            } else {
                run(&mut compile).map(|()| started.elapsed().as_secs_f64())
            }
        })?;
        rows.push(Row::new(name, times[0] * 1e3, times[1] * 1e3));
    }
    let goals = [(Summary::Median, Some(0.25)), (Summary::Worst, Some(1.0))];
    bench.report.add(Comparison::new("Our own stages against clang".into(), "ms", rows, &goals));
    if let Some(source) = gemm {
        let peak = cost(bench, &prepare(bench, "program.bin", &source)?)?.peak_bytes / MEGABYTE;
        let title = "Peak memory against its limit".into();
        let rows = vec![Row::new("CLBlast's GEMM", peak, 200.0)];
        bench.report.add(Comparison::new(title, "MB", rows, &[(Summary::Worst, Some(1.0))]));
    }
    Ok(())
}

pub fn growth(bench: &mut Bench) -> Result<()> {
    let mut times = Vec::new();
    let mut memory = Vec::new();
    for shape in SHAPES {
        let binary = |name, size| prepare(bench, name, &(shape.source)(size)).map(|path| (path, Vec::new()));
        let mut sides = [binary("large.bin", shape.size * 10)?, binary("small.bin", shape.size)?];
        let medians = interleaved(bench.rounds.min(ROUNDS), &mut sides, |(binary, added): &mut (PathBuf, _)| {
            let cost = cost(bench, binary)?;
            added.push(cost.added_bytes / MEGABYTE);
            Ok(cost.seconds * 1e3)
        })?;
        let [large, small] = sides.map(|(_, added)| median(added));
        times.push(Row::new(shape.name, medians[0], medians[1]));
        memory.push(Row::new(shape.name, large, small));
    }
    for (what, unit, rows) in [("time", "ms", times), ("memory", "MB", memory)] {
        let title = format!("Compile {what} at ten times the size");
        bench.report.add(Comparison::new(title, unit, rows, &[(Summary::Worst, Some(12.0))]));
    }
    Ok(())
}
