//! Finds a compiler of CUDA on this machine: NVRTC, or else nvcc.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::nvrtc::Nvrtc;
use crate::kit::run;

const NVRTC_NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];

pub enum Compiler {
    Nvrtc(Nvrtc),
    Nvcc(PathBuf),
}

fn toolkits() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    named.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from)).collect()
}

/// Where Python finds its packages, if there is a Python.
fn python_path() -> Vec<PathBuf> {
    let output = Command::new("python3").args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let output = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).lines().filter(|line| !line.is_empty()).map(PathBuf::from).collect()
}

/// The folders of libraries of NVIDIA's pip packages, which PyTorch and its kin bring along.
fn pip_libraries(site: &Path) -> Vec<PathBuf> {
    let packages = std::fs::read_dir(site.join("nvidia")).into_iter().flatten().flatten();
    packages.map(|package| package.path().join("lib")).collect()
}

fn nvrtc_files(toolkits: &[PathBuf], python_path: &[PathBuf]) -> Vec<PathBuf> {
    let of_toolkits = toolkits.iter().map(|toolkit| toolkit.join("lib64"));
    let folders = of_toolkits.chain(python_path.iter().flat_map(|site| pip_libraries(site)));
    folders.flat_map(|folder| NVRTC_NAMES.map(|name| folder.join(name))).filter(|path| path.is_file()).collect()
}

impl Compiler {
    /// Each compiler of the machine, loaded only when it is asked for. A bare name is for the system to search for.
    fn all() -> impl Iterator<Item = Compiler> {
        let libraries = nvrtc_files(&toolkits(), &python_path()).into_iter().chain(NVRTC_NAMES.map(PathBuf::from));
        let programs = toolkits().into_iter().map(|toolkit| toolkit.join("bin/nvcc")).chain(["nvcc".into()]);
        let nvrtc = libraries.filter_map(|path| Nvrtc::load(&path).ok()).map(Compiler::Nvrtc);
        let nvcc = programs.filter(|path| run(Command::new(path).arg("--version")).is_ok()).map(Compiler::Nvcc);
        nvrtc.chain(nvcc)
    }

    /// The first with which `attempt` succeeds. One may be too old for the GPU, or too new for its driver.
    pub fn first_that<T>(attempt: impl Fn(&Compiler) -> Result<T>) -> Result<(Compiler, T)> {
        let mut problems = Vec::new();
        for compiler in Compiler::all() {
            match attempt(&compiler) {
                Ok(result) => return Ok((compiler, result)),
                Err(error) => problems.push(format!("{compiler}: {error:#}")),
            }
        }
        if problems.is_empty() {
            bail!("neither NVRTC nor nvcc was found; CUDA_HOME may name a toolkit");
        }
        bail!("no compiler of CUDA works: {}", problems.join("; "))
    }

    /// Gives machine code for an architecture such as `sm_90`, with the compiler's default options.
    pub fn compile(&self, source: &str, architecture: &str) -> Result<Vec<u8>> {
        match self {
            Compiler::Nvrtc(nvrtc) => nvrtc.compile(source, architecture),
            Compiler::Nvcc(nvcc) => {
                let folder = tempfile::tempdir()?;
                let input = folder.path().join("kernel.cu");
                let output = folder.path().join("kernel.cubin");
                std::fs::write(&input, source)?;
                run(Command::new(nvcc)
                    .args(["--cubin", "--gpu-architecture", architecture, "-o"])
                    .args([&output, &input]))?;
                Ok(std::fs::read(output)?)
            }
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Compiler::Nvrtc(nvrtc) => write!(f, "NVRTC {}", nvrtc.version),
            Compiler::Nvcc(path) => write!(f, "{}", path.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvrtc_is_found_in_toolkits_and_then_in_pip_packages() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            "toolkit/lib64/libnvrtc.so.12",
            "site/nvidia/cu13/lib/libnvrtc.so.13",
            "site/nvidia/cu13/lib/libnvrtc.alt.so.13",
            "site/nvidia/cublas/lib/libcublas.so.12",
        ];
        let files = files.map(|file| root.path().join(file));
        for file in &files {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let [absent, toolkit, site] = ["absent", "toolkit", "site"].map(|name| root.path().join(name));
        assert_eq!(nvrtc_files(&[absent.clone(), toolkit], &[absent, site]), files[..2]);
    }
}
