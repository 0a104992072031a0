//! Makes a program from each kind of input, with the outside compiler that it needs.

use std::path::Path;
use std::sync::Arc;

use vulclan_frontend::{Input, SpirvModule, compile_glsl, compile_wgsl};
use vulclan_ir::Module;
use vulclan_producer::{Clang, ClangOptions, Compiled, Language, Source};

use crate::program::IrKernel;
use crate::unit::Unit;
use crate::{BuildOptions, Error, ErrorKind, Program, Result, Target, binary, host, ir_program, log};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

impl Program {
    pub fn from_source(source: &str, options: &BuildOptions, target: &Target) -> Result<Program> {
        Program::from_source_bytes(source.as_bytes(), options, target)
    }

    /// For a source that need not be UTF-8.
    pub fn from_source_bytes(source: &[u8], options: &BuildOptions, target: &Target) -> Result<Program> {
        Program::from_clang(Input::Text(source), Language::OpenCl, options.for_clang()?, options, target)
    }

    pub fn from_wgsl(source: &str, options: &BuildOptions) -> Result<Program> {
        Program::from_naga(source, "wgsl", options)
    }

    pub fn from_glsl(source: &str, options: &BuildOptions) -> Result<Program> {
        Program::from_glslang(Input::Text(source.as_bytes()), options)
    }

    fn from_naga(source: &str, name: &str, options: &BuildOptions) -> Result<Program> {
        let parsed = options.for_clang()?;
        let spirv = compile_wgsl(source, name, parsed.words(), &options.constants).map_err(Error::frontend)?;
        let unit = Unit { spirv: Arc::new(spirv), options: parsed, log: String::new(), source: None };
        Ok(Program::of(vec![Arc::new(unit)], options))
    }

    fn from_glslang(input: Input, options: &BuildOptions) -> Result<Program> {
        let parsed = options.for_clang()?;
        let compiled = compile_glsl(input, parsed.words()).map_err(Error::frontend)?;
        let unit = Unit { spirv: Arc::new(compiled.module), options: parsed, log: compiled.log, source: None };
        Program::specialized(unit, options)
    }

    pub fn from_spirv(bytes: &[u8], options: &BuildOptions) -> Result<Program> {
        let spirv = SpirvModule::parse(bytes).map_err(Error::frontend)?;
        Program::specialized(
            Unit { spirv: Arc::new(spirv), options: options.for_clang()?, log: String::new(), source: None },
            options,
        )
    }

    pub fn from_file(path: impl AsRef<Path>, options: &BuildOptions, target: &Target) -> Result<Program> {
        let path = path.as_ref();
        let bytes = host::read(path, host::MAX_FILE_BYTES).map_err(|error| Error::reading(path, &error))?;
        let in_file = |error: Error| Error::new(error.kind(), format!("{}: {error}", path.display()));
        if binary::has_magic_number(&bytes) {
            return Program::from_binary(&bytes, options).map(|(program, _)| program).map_err(in_file);
        }
        if ir_program::has_header(&bytes) {
            return Program::from_ir_text(&bytes, options).map_err(in_file);
        }
        if SpirvModule::has_magic_number(&bytes) || host::ending(path) == "spv" {
            return Program::from_spirv(&bytes, options).map_err(in_file);
        }
        if bytes.starts_with(BITCODE_MAGIC) {
            let compiled = Clang::find().and_then(|clang| clang.compile_bitcode(&bytes));
            return Program::from_llvm(compiled.map_err(Error::frontend).map_err(in_file)?, options).map_err(in_file);
        }
        // A pipe cannot be read a second time.
        let input = if path.is_file() { Input::File(path) } else { Input::Text(&bytes) };
        match host::ending(path).as_str() {
            "ll" => {
                let compiled = Compiled::from_assembly(&bytes).map_err(Error::frontend);
                compiled.and_then(|compiled| Program::from_llvm(compiled, options)).map_err(in_file)
            }
            "bc" => Err(in_file(Error::new(ErrorKind::InvalidInput, "it is not LLVM bitcode"))),
            "wgsl" => Program::from_naga(&host::text(&bytes), &path.to_string_lossy(), options),
            "comp" | "glsl" => match host::text(&bytes) {
                text if text.as_bytes() == bytes => Program::from_glslang(input, options),
                // glslang reads only plain UTF-8. Given text, it does not know where to look for headers.
                text => {
                    let options = options.clone().include(Path::new(".").join(path).with_file_name(""));
                    Program::from_glslang(Input::Text(text.as_bytes()), &options)
                }
            },
            stage @ ("vert" | "frag" | "geom" | "tesc" | "tese" | "mesh" | "task" | "rgen") => Err(in_file(
                Error::new(ErrorKind::Unsupported, format!("a shader of the {stage} stage is not supported")),
            )),
            "hip" => Program::from_clang(input, Language::Hip, options.for_clang()?.for_hip(), options, target),
            "cu" => Program::from_clang(input, Language::Cuda, options.for_clang()?.for_hip(), options, target),
            "clcpp" => Program::from_clang(input, Language::OpenCl, options.for_clang()?.for_cxx(), options, target),
            _ => Program::from_clang(input, Language::OpenCl, options.for_clang()?, options, target),
        }
    }

    pub fn from_ir(module: Module, options: &BuildOptions) -> Result<Program> {
        ir_program::admit(&module)?;
        let ir = IrKernel { module, options: options.for_clang()? };
        Ok(Program::new(Vec::new(), Some(ir), options.libraries.clone(), options.cache.clone()))
    }

    pub fn from_ir_text(bytes: &[u8], options: &BuildOptions) -> Result<Program> {
        Program::from_ir(ir_program::read(bytes)?, options)
    }

    /// One program with the kernels and the definitions of all. Of `options`, only the libraries and the cache count.
    pub fn joined(programs: &[Program], options: &BuildOptions) -> Program {
        Program::of(programs.iter().flat_map(Program::units).cloned().collect(), options)
    }

    fn from_clang(
        input: Input,
        language: Language,
        parsed: ClangOptions,
        options: &BuildOptions,
        target: &Target,
    ) -> Result<Program> {
        log::start();
        let _span = tracing::info_span!("build", options = ?options.words()).entered();
        let clang = Clang::find().map_err(Error::frontend)?;
        let compile = || {
            let source = match input {
                Input::File(path) => Source::File(path),
                Input::Text(text) => Source::Text(text, &options.headers),
            };
            let mut compiled =
                clang.compile(source, language, &parsed, &target.0.capabilities).map_err(Error::frontend)?;
            let includes = compiled.includes.take();
            Ok((Unit::produced(compiled, &parsed)?, includes))
        };
        let unit = match (input, &options.cache) {
            (Input::Text(source), Some(cache)) if options.headers.is_empty() && language == Language::OpenCl => {
                cache.unit(source, &clang, &parsed, target, compile)
            }
            _ => compile().map(|(unit, _)| unit),
        };
        let source = if let Input::Text(source) = input { Some(source.to_vec()) } else { None };
        Program::specialized(Unit { source, options: parsed, ..unit? }, options)
    }

    fn from_llvm(compiled: Compiled, options: &BuildOptions) -> Result<Program> {
        Program::specialized(Unit::produced(compiled, &options.for_clang()?)?, options)
    }

    fn specialized(mut unit: Unit, options: &BuildOptions) -> Result<Program> {
        let spirv = Arc::get_mut(&mut unit.spirv).expect("the unit is new");
        options.constants.iter().try_for_each(|given| spirv.specialize(given)).map_err(Error::frontend)?;
        Ok(Program::of(vec![Arc::new(unit)], options))
    }
}
