//! Compiles a GLSL compute shader to SPIR-V, with glslang.
//!
//! naga's reader of GLSL is not used: it has no atomics, fences or includes, and evaluates both sides of `&&` and `||`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Result, SpirvModule};

const SETTING: &str = "VULCLAN_GLSLANG";

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(&'a Path),
    Text(&'a [u8]),
}

pub struct Compiled {
    pub module: SpirvModule,
    /// The warnings.
    pub log: String,
}

pub fn find_glslang() -> Result<PathBuf> {
    let chosen = std::env::var_os(SETTING).filter(|path| !path.is_empty()).map(PathBuf::from);
    let found = || ["glslangValidator", "glslang"].into_iter().find_map(|name| which::which(name).ok());
    chosen.or_else(found).ok_or_else(|| {
        Error::MissingTool(format!("GLSL needs glslangValidator: `apt install glslang-tools`, or set {SETTING}"))
    })
}

/// Of `options`, the macros and the folders count.
pub fn compile_glsl(input: Input, options: &[String]) -> Result<Compiled> {
    let glslang = find_glslang()?;
    let cannot_run = |error| Error::MissingTool(format!("cannot run {}: {error}", glslang.display()));
    let folder = tempfile::tempdir().map_err(cannot_run)?;
    let output = folder.path().join("shader.spv");
    let mut command = Command::new(&glslang);
    command.args(["--target-env", "vulkan1.2", "-g", "-o"]).arg(&output);
    command.args(options.iter().filter(|word| ["-D", "-U", "-I"].iter().any(|start| word.starts_with(start))));
    match input {
        Input::File(path) => {
            let path = if path.to_string_lossy().starts_with('-') { &Path::new(".").join(path) } else { path };
            command.args(["-S", "comp"]).arg(path).stdin(Stdio::null())
        }
        Input::Text(text) => {
            let copy = folder.path().join("shader.comp");
            let file = std::fs::write(&copy, text).and_then(|()| std::fs::File::open(&copy)).map_err(cannot_run)?;
            command.args(["--stdin", "-S", "comp"]).stdin(file)
        }
    };
    let finished = command.output().map_err(cannot_run)?;
    let printed = String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into_owned();
    // It starts with the name of its input, even if all is well.
    let log = printed.lines().skip_while(|line| !line.contains(": ")).collect::<Vec<_>>().join("\n");
    let log = log.trim_end().to_owned();
    match std::fs::read(&output).ok().filter(|_| finished.status.success()) {
        Some(bytes) => Ok(Compiled { module: SpirvModule::parse(&bytes)?, log }),
        None if log.is_empty() => Err(Error::Compiler(format!("{} failed: {}", glslang.display(), finished.status))),
        None => Err(Error::Compiler(log)),
    }
}
