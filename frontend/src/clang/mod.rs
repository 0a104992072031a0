//! Compiles OpenCL C to Kernel SPIR-V with the system's clang.
//!
//! It asks for unoptimised code: at `-O2` both producers fail on some kernels, and write invalid SPIR-V for more.

mod find;
mod llvm_text;
mod options;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use vulclan_ir::target::Features;

pub use options::{ClangOptions, extensions};

use crate::{Error, Result, SpirvModule};

/// A producer of SPIR-V.
#[derive(Clone, Debug)]
pub struct Clang {
    pub path: PathBuf,
    /// `llvm-spirv`, for a clang with no SPIR-V back end of its own.
    pub translator: Option<PathBuf>,
}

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

impl Clang {
    pub fn compile(&self, input: Input, options: &ClangOptions, features: &Features) -> Result<Compiled> {
        let mut front = Command::new(&self.path);
        let mut back = Command::new(self.translator.as_ref().unwrap_or(&self.path));
        if self.translator.is_some() {
            front.args(["--target=spir64", "-c"]);
            back.args(["--preserve-ocl-kernel-arg-type-metadata-through-string", "-", "-o", "-"]);
        } else {
            front.args(["--target=spirv64", "-S"]);
            back.args(["--target=spirv64", "-c", "-O0", "-w", "-x", "ir", "-", "-o", "-"]);
        }
        front.args(["-emit-llvm", "-O0", "-o", "-", "-x", "cl"]).args(options.arguments(features));
        let text = match input {
            // A name that starts with a dash or an at-sign would be taken for options.
            Input::File(path) if matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@')) => {
                front.arg(Path::new(".").join(path));
                &[][..]
            }
            Input::File(path) => {
                front.arg(path);
                &[]
            }
            Input::Text(text) => {
                front.arg("-");
                text
            }
        };

        // Starting both at once hides the second one's start-up, which is most of its time.
        let (front, back) = (Tool::start(front)?, Tool::start(back)?);
        let (mut llvm, log) = front.finish(text)?;
        let mut notes = Vec::new();
        if self.translator.is_none() {
            let text = String::from_utf8_lossy(&llvm);
            notes = llvm_text::argument_notes(&text);
            llvm = llvm_text::avoid_back_end_faults(&text).into_bytes();
        }
        let mut module = SpirvModule::parse(&back.finish(&llvm)?.0)?;
        module.add_notes(notes);
        Ok(Compiled { module, log })
    }
}

/// A running program, which is stopped if it is dropped unfinished.
struct Tool {
    name: String,
    child: Option<Child>,
}

impl Tool {
    fn start(mut command: Command) -> Result<Tool> {
        let name = command.get_program().display().to_string();
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => Ok(Tool { name, child: Some(child) }),
            Err(error) => Err(Error::MissingTool(format!("cannot run {name}: {error}"))),
        }
    }

    /// Gives the program its input, and returns its output and its messages.
    fn finish(mut self, input: &[u8]) -> Result<(Vec<u8>, String)> {
        let mut child = self.child.take().expect("a tool is finished once");
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // A program that stops reading has failed, and its status says so.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        });
        let output = output.map_err(|error| Error::Compiler(format!("cannot read from {}: {error}", self.name)))?;
        let log = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        match output.status.success() {
            true => Ok((output.stdout, log)),
            false if log.is_empty() => Err(Error::Compiler(format!("{} failed: {}", self.name, output.status))),
            false => Err(Error::Compiler(log)),
        }
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}
