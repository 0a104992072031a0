//! Good input for each reader, made from the project's own cases and shaders.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use vulclan_runtime::{BuildOptions, Device, Program, Stage, ir_text};

use super::mutate::parts;
use crate::notation::case;

/// A longer seed slows every run that starts from it.
const MAX_BYTES: usize = 24 << 10;

fn case_files(tests: &Path) -> Vec<PathBuf> {
    let entries = ["cases", "shaders", "formats"].into_iter().flat_map(|name| tests.join(name).read_dir().unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| std::fs::read_to_string(path).is_ok_and(|text| text.contains("[config]")));
    paths.sort();
    paths
}

fn programs(tests: &Path) -> &'static [Program] {
    static PROGRAMS: OnceLock<Vec<Program>> = OnceLock::new();
    let build = |path: &PathBuf| {
        let case = case::parse(&std::fs::read_to_string(path).unwrap(), true).ok()?;
        let device = Device::interpreter();
        let options = format!("{} {}", case.requirements.language_on(&device).ok()?, case.build_options);
        let options = BuildOptions::parse(&options).unwrap().include(path.parent()?);
        Some(Program::from_file(path, &options, device.target()).unwrap())
    };
    PROGRAMS.get_or_init(|| case_files(tests).iter().filter_map(build).collect())
}

fn short(seeds: impl Iterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    seeds.filter(|seed| seed.len() <= MAX_BYTES).collect()
}

pub fn spirv(tests: &Path) -> Vec<Vec<u8>> {
    short(programs(tests).iter().map(|program| parts(&program.to_binary(Stage::Executable)).unwrap().1.remove(1)))
}

/// By turns, a case is as it is written, optimised, or optimised with debug information. One that needs more options is
/// left out.
pub fn llvm(tests: &Path) -> Vec<Vec<u8>> {
    let clang = vulclan_producer::Clang::find().unwrap();
    let levels = [&["-O0"][..], &["-O2"], &["-O2", "-g"]];
    let compile = |(path, level): (PathBuf, &[&str])| {
        let version =
            if std::fs::read_to_string(&path).unwrap().contains("clc_version_min: 30") { "3.0" } else { "1.2" };
        let mut command = Command::new(&clang.path);
        command.args(["--target=spir64", "-S", "-emit-llvm", "-w", "-o", "-", &format!("-cl-std=CL{version}")]);
        let output = command.args(level).arg(path).output().unwrap();
        output.status.success().then_some(output.stdout)
    };
    let sources = case_files(tests).into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "cl"));
    short(sources.zip(levels.into_iter().cycle()).filter_map(compile))
}

pub fn ir(tests: &Path) -> Vec<Vec<u8>> {
    let modules = |program: &'static Program| program.kernel_names().into_iter().map(|name| program.module(name));
    short(programs(tests).iter().flat_map(modules).map(|module| ir_text(&module.unwrap()).into_bytes()))
}

pub fn binaries(tests: &Path) -> Vec<Vec<u8>> {
    let kernels: Vec<Program> = programs(tests).iter().filter(|program| !program.is_shader()).cloned().collect();
    let pairs = kernels.chunks(2).map(|pair| Program::joined(pair, &BuildOptions::new()).to_binary(Stage::Library));
    short(kernels.iter().map(|program| program.to_binary(Stage::Executable)).chain(pairs))
}

/// A source is cut off after its case.
pub fn cases(tests: &Path) -> Vec<Vec<u8>> {
    let texts = case_files(tests).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    short(texts.map(|text| text.split_inclusive("!*/").next().unwrap_or_default().into()))
}

pub fn options(_: &Path) -> Vec<Vec<u8>> {
    let texts = [
        r#"-D N=4 -I "my headers" -cl-mad-enable"#,
        r#"-cl-std=cl3.0 -DQ=\"q\" -D'U=1 2' -Ia\ b -U X -DC='x'"#,
        "-O2 -g -w -Werror -Wno-unused -cl-fast-relaxed-math -cl-no-signed-zeroes",
    ];
    texts.map(Vec::from).into()
}
