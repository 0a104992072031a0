//! A folder with the kernels and their GLSL versions compiled, and libclc. With it, timing kernels needs no compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use vulclan_runtime::{BuildOptions, Program, Stage, Target, Tools};

use crate::workloads::{EMPTY, Workload};

/// The kernel that the measurements of host operations launch.
pub const HOST_KERNEL: &str = "mix_in";
pub const HOST_SOURCE: &str = include_str!("../kernels/mix_in.cl");

pub struct Kit(pub PathBuf);

/// Runs a program that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    Ok(())
}

impl Kit {
    pub fn make(folder: &Path, workloads: &[&Workload]) -> Result<Kit> {
        std::fs::create_dir_all(folder)?;
        let kit = Kit(folder.to_owned());
        std::fs::copy(Tools::find().libclc?, kit.libclc())?;
        kit.compile(HOST_KERNEL, HOST_SOURCE, "")?;
        for workload in workloads.iter().copied().chain([&EMPTY]) {
            kit.compile(workload.name, workload.source, workload.build_options)?;
            let [source, module] = ["comp", "spv"].map(|ending| folder.join(workload.name).with_extension(ending));
            std::fs::write(&source, workload.glsl)?;
            run(Command::new("glslangValidator").args(["--target-env", "vulkan1.2", "-o"]).arg(module).arg(source))?;
        }
        Ok(kit)
    }

    fn compile(&self, name: &str, source: &str, options: &str) -> Result<()> {
        let program = Program::from_source(source, &BuildOptions::parse(options)?, &Target::default())?;
        Ok(std::fs::write(self.program(name), program.to_binary(Stage::Executable))?)
    }

    pub fn libclc(&self) -> PathBuf {
        self.0.join("libclc.spv")
    }

    /// The kernel's SPIR-V, as a program binary.
    pub fn program(&self, name: &str) -> PathBuf {
        self.0.join(name).with_extension("bin")
    }

    pub fn glsl(&self, name: &str) -> Result<Vec<u32>> {
        Ok(ash::util::read_spv(&mut std::fs::File::open(self.0.join(name).with_extension("spv"))?)?)
    }
}
