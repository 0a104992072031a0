//! Runs the system's clang, which only parses: it writes LLVM assembly, and needs no back end.

mod arguments;
mod features;
mod files;
mod find;
mod headers;
mod options;
mod tool;
mod translator;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use vulclan_ir::target::Capabilities;

pub use arguments::SEARCH_VARIABLES;
pub use features::{extensions, language_features};
pub use headers::Header;
pub use options::ClangOptions;

use crate::{Error, Result, Translation, translate, translate_hip};
use files::{Files, MemoryFile};
use find::chosen_translator;
use tool::Printed;

const TRIPLE: &str = "spir64";
const HIP_TRIPLE: &str = "spirv64";
const HOST_CODE_NOTE: &str =
    "note: vulclan compiles only device code. Host code, the HIP and CUDA runtimes and the C++ library are not offered";
/// What clang includes of its own accord.
const BASE_HEADER: &str = "opencl-c-base.h";
/// The ways in which bitcode may name its target.
const TRIPLES: [&str; 4] = [TRIPLE, "spir64-unknown-unknown", "spirv64", "spirv64-unknown-unknown"];

#[derive(Clone, Debug)]
pub struct Clang {
    pub path: PathBuf,
    pub version: u32,
    /// The `llvm-spirv` that writes the SPIR-V in our place.
    pub translator: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// OpenCL C, or C++ for OpenCL if an option says so.
    OpenCl,
    Hip,
    Cuda,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Text(&'a [u8], &'a [Header]),
}

pub struct Compiled {
    pub translation: Translation,
    /// The warnings.
    pub log: String,
    /// The headers that the source included, if that is known.
    pub includes: Option<Vec<PathBuf>>,
}

impl Compiled {
    /// LLVM assembly as SPIR-V. It takes clang only to feed a translator that was chosen.
    pub fn from_assembly(assembly: &[u8]) -> Result<Compiled> {
        match chosen_translator() {
            Some(_) => Clang::find()?.produce(assembly),
            None => Compiled::by_our_producer(assembly),
        }
    }

    fn by_our_producer(assembly: &[u8]) -> Result<Compiled> {
        Ok(Compiled { translation: translate(assembly)?, log: String::new(), includes: None })
    }
}

impl Clang {
    pub fn compile(
        &self,
        source: Source,
        language: Language,
        options: &ClangOptions,
        capabilities: &Capabilities,
    ) -> Result<Compiled> {
        if language != Language::OpenCl {
            return self.compile_hip(source, language, options);
        }
        let arguments = self.arguments(options, capabilities);
        let quick = self.compile_with(source, &[&arguments[..], &["-fdeclare-opencl-builtins".into()]].concat());
        let may_hide_built_ins = match &quick {
            Ok(compiled) => compiled.translation.defines_overloads || mentions_overloads(source, options, compiled),
            Err(error) => matches!(error, Error::Compiler(_)),
        };
        // clang declares built-ins on demand, and a program's own overload then hides those of the same name. Its full
        // header has no such fault, and takes several times as long.
        if may_hide_built_ins { self.compile_with(source, &arguments).or(quick) } else { quick }
    }

    /// It is always our own producer that reads the result, since the header counts on that.
    fn compile_hip(&self, source: Source, language: Language, options: &ClangOptions) -> Result<Compiled> {
        let mut files = Files::default();
        let arguments = [headers::embed_hip(&mut files).map_err(unwritable)?, arguments::for_hip(language, options)];
        let printed =
            self.parse(self.command(HIP_TRIPLE, "hip"), source, &arguments.concat()).map_err(|error| match error {
                Error::Compiler(messages) if seems_like_host_code(&messages) => {
                    Error::Compiler(format!("{messages}\n{HOST_CODE_NOTE}"))
                }
                other => other,
            })?;
        Ok(Compiled { translation: translate_hip(&printed.output)?, log: printed.messages, includes: None })
    }

    pub fn compile_bitcode(&self, bitcode: &[u8]) -> Result<Compiled> {
        for triple in TRIPLES {
            let mut command = self.command(triple, "ir");
            // clang would put its own target in the place of any other.
            command.args(["-emit-llvm", "-disable-llvm-passes", "-Werror=override-module", "-"]);
            match tool::run(command, bitcode) {
                Err(Error::Compiler(messages)) if messages.contains("override-module") => {}
                printed => return self.produce(&printed?.output),
            }
        }
        Err(Error::Unsupported("bitcode for a target other than spir64 or spirv64".to_owned()))
    }

    fn compile_with(&self, source: Source, arguments: &[OsString]) -> Result<Compiled> {
        // In a temporary folder that is full, the list would be cut short without a word.
        let include_list = MemoryFile::new().ok();
        let mut arguments = arguments.to_vec();
        if let Some(list) = &include_list {
            arguments.extend(["-sys-header-deps".into(), "-header-include-file".into(), list.path.clone().into()]);
        }
        let printed = self.parse(self.command(TRIPLE, "cl"), source, &arguments)?;
        let produced = self.produce(&printed.output)?;
        let logs = [printed.messages, produced.log].into_iter().filter(|log| !log.is_empty());
        Ok(Compiled {
            translation: produced.translation,
            log: logs.collect::<Vec<_>>().join("\n"),
            includes: include_list.and_then(|list| read_include_list(&list.path)),
        })
    }

    fn parse(&self, mut command: Command, source: Source, arguments: &[OsString]) -> Result<Printed> {
        let mut files = Files::default();
        let (source_arguments, input) = match source {
            // Such a path would be taken for options.
            Source::File(path) if matches!(path.as_os_str().as_bytes().first(), Some(b'-' | b'@')) => {
                (vec![Path::new(".").join(path).into()], &[][..])
            }
            Source::File(path) => (vec![path.into()], &[][..]),
            Source::Text(text, []) => (vec!["-".into()], text),
            Source::Text(text, headers) => (headers::embed(text, headers, &mut files).map_err(unwritable)?, &[][..]),
        };
        arguments::add_arguments(&mut command, &[&source_arguments, arguments].concat(), &mut files)
            .map_err(unwritable)?;
        tool::run(command, input)
    }

    fn produce(&self, assembly: &[u8]) -> Result<Compiled> {
        match &self.translator {
            Some(translator) => self.produce_with(translator, assembly),
            None => Compiled::by_our_producer(assembly),
        }
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::Compiler(format!("cannot hand clang its input: {error}"))
}

fn seems_like_host_code(messages: &str) -> bool {
    ["' file not found", " 'hip", " 'cuda", " hip", " '__hip"].iter().any(|sign| messages.contains(sign))
}

/// An overload that is only declared hides built-ins too, and the assembly does not tell it from one of them.
fn mentions_overloads(source: Source, options: &ClangOptions, compiled: &Compiled) -> bool {
    let in_text = |text: &[u8]| String::from_utf8_lossy(text).contains("overloadable");
    let in_file = |path: &Path| path.is_file() && std::fs::read(path).is_ok_and(|text| in_text(&text));
    let in_source = match source {
        Source::File(path) => in_file(path),
        Source::Text(text, headers) => in_text(text) || headers.iter().any(|header| in_text(&header.text)),
    };
    in_source
        || options.words().iter().any(|word| in_text(word.as_bytes()))
        || compiled.includes.iter().flatten().any(|path| !path.ends_with(BASE_HEADER) && in_file(path))
}

/// clang writes a path a line. Gives nothing if it had to escape a character in one, or could not finish.
fn read_include_list(path: &Path) -> Option<Vec<PathBuf>> {
    let list = std::fs::read(path).ok().filter(|list| !list.contains(&b'\\'))?;
    let lines = list.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| Some(OsStr::from_bytes(line.strip_suffix(b"\n")?).into())).collect()
}
