//! Programs: Kernel SPIR-V, from clang or from a file, with the libraries that it links to.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use vulclan_frontend::{Clang, ClangOptions, Input, Libclc, SpirvModule};
use vulclan_ir::Module;
use vulclan_ir::interface::ModuleData;
use vulclan_ir::link::Library;
use vulclan_lower::relax;

use crate::{Buffer, BuildOptions, Device, Error, ErrorKind, Kernel, Result, Target};

/// A set of kernels. Each is only compiled when it is asked for. Cloning is cheap.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    spirv: SpirvModule,
    libraries: Vec<Program>,
    options: ClangOptions,
    log: String,
    /// The program-scope variables on each device that has run a kernel.
    variables: Mutex<Vec<Buffer>>,
}

impl Program {
    /// Compiles OpenCL C. The target decides which extensions the source sees.
    pub fn from_source(source: &str, options: &BuildOptions, target: &Target) -> Result<Program> {
        Program::from_clang(Input::Text(source.as_bytes()), options, target)
    }

    /// Reads 64-bit Kernel SPIR-V.
    pub fn from_spirv(bytes: &[u8], options: &BuildOptions) -> Result<Program> {
        Program::new(options, |_| Ok((SpirvModule::parse(bytes)?, String::new())))
    }

    /// Reads a file of Kernel SPIR-V, or compiles one of OpenCL C.
    pub fn from_file(path: impl AsRef<Path>, options: &BuildOptions, target: &Target) -> Result<Program> {
        let path = path.as_ref();
        let bytes = std::fs::read(path)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot read {}: {error}", path.display())))?;
        if SpirvModule::has_magic_number(&bytes) || path.extension().is_some_and(|extension| extension == "spv") {
            let in_file = |error: Error| Error::new(error.kind(), format!("{}: {error}", path.display()));
            return Program::from_spirv(&bytes, options).map_err(in_file);
        }
        // A pipe cannot be read a second time.
        Program::from_clang(if path.is_file() { Input::File(path) } else { Input::Text(&bytes) }, options, target)
    }

    fn from_clang(input: Input, options: &BuildOptions, target: &Target) -> Result<Program> {
        Program::new(options, |options| {
            Clang::find()?.compile(input, options, &target.0.features).map(|compiled| (compiled.module, compiled.log))
        })
    }

    fn new(
        options: &BuildOptions,
        produce: impl FnOnce(&ClangOptions) -> std::result::Result<(SpirvModule, String), vulclan_frontend::Error>,
    ) -> Result<Program> {
        let parsed = ClangOptions::parse(&options.words).map_err(Error::frontend)?;
        let (mut spirv, log) = produce(&parsed).map_err(Error::frontend)?;
        options.constants.iter().try_for_each(|(id, value)| spirv.specialize(*id, value)).map_err(Error::frontend)?;
        Ok(Program(Arc::new(Inner {
            spirv,
            libraries: options.libraries.clone(),
            options: parsed,
            log,
            variables: Mutex::default(),
        })))
    }

    /// The kernels, in the order of the source.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.0.spirv.kernel_names().collect()
    }

    /// The compiler's warnings.
    pub fn build_log(&self) -> &str {
        &self.0.log
    }

    /// Compiles one kernel for a device.
    pub fn kernel(&self, name: &str, device: &Device) -> Result<Kernel> {
        Kernel::new(self, name, device)
    }

    pub(crate) fn has_option(&self, option: &str) -> bool {
        self.0.options.has(option)
    }

    pub(crate) fn variables_on(&self, device: &Device, initial: &ModuleData) -> Result<Buffer> {
        let mut blocks = self.0.variables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(block) = blocks.iter().find(|block| block.owner == device.engine.id()) {
            return Ok(block.clone());
        }
        let block = Buffer::allocate(device, initial.words.len() * 4)?;
        block.write(0, &initial.bytes_at(block.address()))?;
        Ok(blocks.push_mut(block).clone())
    }

    /// One kernel's IR, as the front end makes it and the options bend it.
    pub(crate) fn translate(&self, name: &str) -> Result<Module> {
        let module = self.0.spirv.translate_kernel(name).map_err(|error| Error::frontend(error).in_kernel(name))?;
        let mut module = module.ok_or_else(|| {
            let names = self.kernel_names();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            Error::new(ErrorKind::InvalidInput, format!("there is no kernel `{name}`; the program has {known}"))
        })?;
        let is_relaxed = self.has_option("-cl-fast-relaxed-math") || self.has_option("-cl-unsafe-math-optimizations");
        for func in module.functions.values_mut().filter(|func| !func.is_declaration()) {
            if is_relaxed {
                relax::use_approximations(func);
            }
            if is_relaxed || self.has_option("-cl-mad-enable") {
                relax::fuse_multiply_adds(func);
            }
        }
        if let Some(kernel) = &mut module.kernel {
            kernel.interface.allows_partial_groups &= !self.has_option("-cl-uniform-work-group-size");
        }
        Ok(module)
    }

    /// Where definitions are looked for. The program itself is among them, since a library may call back into it.
    pub(crate) fn libraries(&self) -> Vec<&dyn Library> {
        let mut programs = vec![self];
        let mut next = 0;
        while let Some(program) = programs.get(next) {
            let new: Vec<_> = program
                .0
                .libraries
                .iter()
                .filter(|library| !programs.iter().any(|seen| Arc::ptr_eq(&seen.0, &library.0)))
                .collect();
            programs.extend(new);
            next += 1;
        }
        programs.into_iter().map(|program| &program.0.spirv as &dyn Library).chain([&Libclc as &dyn Library]).collect()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Program").field("kernels", &self.kernel_names()).finish_non_exhaustive()
    }
}
