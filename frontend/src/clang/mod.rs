//! Compiles OpenCL C to Kernel SPIR-V with the system's clang.
//!
//! It asks for unoptimised code: at `-O2` both producers fail on some kernels, and write invalid SPIR-V for more.

mod attributes;
mod find;
mod lines;
mod llvm_text;
mod options;
mod tool;

use std::path::{Path, PathBuf};
use std::process::Command;

use vulclan_ir::target::Features;

pub use options::{ClangOptions, extensions, language_features};

use crate::{Error, Result, SpirvModule};
use tool::Tool;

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
    /// The paths of the headers that the source includes are added to the file `include_list`, one a line.
    pub fn compile(
        &self,
        input: Input,
        options: &ClangOptions,
        features: &Features,
        include_list: Option<&Path>,
    ) -> Result<Compiled> {
        let mut arguments = options.arguments(features);
        if let Some(list) = include_list {
            arguments.extend(
                ["-sys-header-deps", "-header-include-file", &list.to_string_lossy()]
                    .into_iter()
                    .flat_map(|word| ["-Xclang", word].map(String::from)),
            );
        }
        let quick = self.run(input, &arguments);
        match &quick {
            Ok((_, true)) | Err(Error::Compiler(_)) => {}
            _ => return quick.map(|(compiled, _)| compiled),
        }
        // clang declares built-ins on demand, and a program's own overload then hides those of the same name. Its full
        // header has no such fault, and takes several times as long.
        arguments.extend(["-cl-no-stdinc", "-Xclang", "-finclude-default-header"].map(String::from));
        self.run(input, &arguments).or(quick).map(|(compiled, _)| compiled)
    }

    /// Also tells whether the program defines overloads.
    fn run(&self, input: Input, arguments: &[String]) -> Result<(Compiled, bool)> {
        let target = if self.translator.is_some() { "--target=spir64" } else { "--target=spirv64" };
        let clang = |arguments: &[&str]| {
            let mut command = Command::new(&self.path);
            command.args([target, "-O0", "-o", "-"]).args(arguments);
            command
        };
        let mut front = clang(&["-S", "-emit-llvm", "-x", "cl"]);
        front.args(arguments);
        let text = match input {
            // clang hands the bare name to itself, and then reads options from the file that follows the at-sign.
            Input::File(path) if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) => {
                front.arg("-include").arg(Path::new(".").join(path)).arg("-");
                &[][..]
            }
            // Such a path would be taken for options.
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

        // Starting all at once hides the later ones' start-up, which is most of their time.
        let front = Tool::start(front)?;
        let (later, mend): (_, fn(&str) -> String) = match &self.translator {
            None => (vec![Tool::start(clang(&["-c", "-w", "-x", "ir", "-"]))?], llvm_text::avoid_back_end_faults),
            Some(translator) => {
                let mut translate = Command::new(translator);
                translate.args(["-", "-o", "-"]);
                let assemble = clang(&["-c", "-emit-llvm", "-w", "-x", "ir", "-"]);
                (vec![Tool::start(assemble)?, Tool::start(translate)?], llvm_text::avoid_translator_faults)
            }
        };
        let (assembly, log) = front.finish(text)?;
        let assembly = String::from_utf8_lossy(&assembly);
        let has_lines = arguments.iter().any(|argument| argument == options::LINE_TABLES);
        let mended = if has_lines { mend(&lines::mark_lines(&assembly)) } else { mend(&assembly) };
        let spirv =
            later.into_iter().try_fold(mended.into_bytes(), |input, tool| Result::Ok(tool.finish(&input)?.0))?;
        let mut module = SpirvModule::parse(&spirv)?;
        module.set_notes([llvm_text::argument_notes(&assembly), attributes::attribute_notes(&assembly)].concat());
        Ok((Compiled { module, log }, llvm_text::defines_overloads(&assembly)))
    }
}
