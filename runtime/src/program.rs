//! Programs: SPIR-V, from a compiler or from a file, with the libraries that it links to.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use vulclan_frontend::{Libclc, PlacedModule};
use vulclan_ir::Module;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::link::Library;
use vulclan_producer::ClangOptions;
use vulclan_runner::PipelineStore;

use crate::cache::{Cache, Digest};
use crate::unit::Unit;
use crate::{Buffer, Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    units: Vec<Arc<Unit>>,
    /// A program that was given as IR has this, and no units.
    ir: Option<IrKernel>,
    libraries: Vec<Program>,
    cache: Option<Arc<Cache>>,
    digest: OnceLock<Digest>,
    /// The units, and then those of the libraries.
    placed: OnceLock<Result<Vec<PlacedModule>>>,
    /// The program-scope variables on each device that has run a kernel.
    variables: Mutex<Vec<Buffer>>,
}

/// One kernel's IR, and the options that it is built with.
pub(crate) struct IrKernel {
    pub module: Module,
    pub options: ClangOptions,
}

impl Program {
    pub(crate) fn new(
        units: Vec<Arc<Unit>>,
        ir: Option<IrKernel>,
        libraries: Vec<Program>,
        cache: Option<Arc<Cache>>,
    ) -> Program {
        Program(Arc::new(Inner {
            units,
            ir,
            libraries,
            cache,
            digest: OnceLock::new(),
            placed: OnceLock::new(),
            variables: Mutex::default(),
        }))
    }

    pub fn kernel_names(&self) -> Vec<&str> {
        let of_ir = self.0.ir.iter().flat_map(|ir| &ir.module.kernel).map(|kernel| &*kernel.interface.name);
        self.0.units.iter().flat_map(|unit| unit.spirv.kernel_names()).chain(of_ir).collect()
    }

    fn ir_of(&self, kernel: &str) -> Option<&IrKernel> {
        self.0.ir.as_ref().filter(|_| self.kernel_names() == [kernel])
    }

    pub fn build_log(&self) -> &str {
        self.0.units.first().map_or("", |unit| &unit.log)
    }

    pub(crate) fn units(&self) -> &[Arc<Unit>] {
        &self.0.units
    }

    pub(crate) fn cache(&self) -> Option<&Cache> {
        self.0.cache.as_deref()
    }

    /// Holds the digest of the program and its libraries, once the cache has needed it.
    pub(crate) fn digest_cell(&self) -> &OnceLock<Digest> {
        &self.0.digest
    }

    pub(crate) fn variable_blocks(&self) -> &Mutex<Vec<Buffer>> {
        &self.0.variables
    }

    /// The index of the unit that defines a kernel, and the unit.
    pub(crate) fn unit_of(&self, kernel: &str) -> Result<(usize, &Unit)> {
        let mut units = self.0.units.iter().map(|unit| &**unit).enumerate();
        units.find(|(_, unit)| unit.spirv.kernel_names().any(|name| name == kernel)).ok_or_else(|| {
            let names = self.kernel_names();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            Error::new(ErrorKind::InvalidInput, format!("there is no kernel `{kernel}`; the program has {known}"))
        })
    }

    pub(crate) fn options_of(&self, kernel: &str) -> Result<&ClangOptions> {
        match self.ir_of(kernel) {
            Some(ir) => Ok(&ir.options),
            None => Ok(&self.unit_of(kernel)?.1.options),
        }
    }

    pub(crate) fn all_units(&self) -> impl Iterator<Item = &Arc<Unit>> {
        self.with_libraries().into_iter().flat_map(Program::units)
    }

    /// Fails if only vulclan's own runtime can give the program's variables their first values.
    pub(crate) fn require_no_constructors(&self) -> Result<()> {
        if self.all_units().all(|unit| unit.spirv.initializer_names().next().is_none()) {
            return Ok(());
        }
        let problem = "the program has variables with constructors, which another host would not run";
        Err(Error::new(ErrorKind::Unsupported, problem))
    }

    /// Where the pipelines of one of its compiled kernels are kept, if it has a cache.
    pub(crate) fn pipeline_store(&self, words: &[u32]) -> Option<Box<dyn PipelineStore>> {
        Some(Box::new(self.0.cache.as_ref()?.pipelines(words)))
    }

    pub(crate) fn placed(&self) -> Result<&[PlacedModule]> {
        let place = || {
            PlacedModule::place_all(self.all_units().map(|unit| unit.spirv.clone()).collect()).map_err(Error::frontend)
        };
        self.0.placed.get_or_init(place).as_deref().map_err(Error::clone)
    }

    /// One kernel's IR from the front end, with the build options applied.
    pub(crate) fn translate(&self, kernel: &str) -> Result<Module> {
        if let Some(ir) = self.ir_of(kernel) {
            return Ok(ir.module.clone());
        }
        let (place, unit) = self.unit_of(kernel)?;
        self.translate_in(place, unit, kernel)
    }

    pub(crate) fn translate_in(&self, place: usize, unit: &Unit, kernel: &str) -> Result<Module> {
        let module = self.placed().and_then(|placed| placed[place].translate_kernel(kernel).map_err(Error::frontend));
        let mut module = module.map_err(|error| error.in_kernel(kernel))?.expect("the unit has the kernel");
        unit.apply_options(&mut module);
        Ok(module)
    }

    pub(crate) fn with_libraries(&self) -> Vec<&Program> {
        let mut programs = vec![self];
        let mut next = 0;
        while let Some(program) = programs.get(next) {
            let is_new = |library: &&Program| !programs.iter().any(|seen| Arc::ptr_eq(&seen.0, &library.0));
            let new: Vec<_> = program.0.libraries.iter().filter(is_new).collect();
            programs.extend(new);
            next += 1;
        }
        programs
    }

    /// Where definitions are looked for. The program itself is among them, since a library may call back into it.
    pub fn libraries(&self) -> Result<Vec<&dyn Library>> {
        Ok(self.placed()?.iter().map(|placed| placed as &dyn Library).chain([&Libclc as &dyn Library]).collect())
    }

    /// One kernel's IR from the front end, with the build options applied.
    pub fn module(&self, kernel: &str) -> Result<Module> {
        self.translate(kernel)
    }

    /// A kernel's arguments and its required size, without compiling it.
    pub fn declaration(&self, kernel: &str) -> Result<KernelInterface> {
        self.unit_of(kernel)?.1.spirv.declaration(kernel).map_err(|error| Error::frontend(error).in_kernel(kernel))
    }

    pub fn was_built_with(&self, kernel: &str, option: &str) -> bool {
        self.options_of(kernel).is_ok_and(|options| options.has(option))
    }

    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    pub fn attributes(&self, kernel: &str) -> &str {
        self.unit_of(kernel).ok().and_then(|(_, unit)| unit.spirv.note("kernel_attributes", kernel)).unwrap_or_default()
    }

    /// The text and the options, if the program is one source that was given as text.
    pub fn source(&self) -> Option<(&[u8], &[String])> {
        let [unit] = self.units() else { return None };
        Some((unit.source.as_deref()?, unit.options.words()))
    }

    pub fn is_shader(&self) -> bool {
        self.0.units.iter().any(|unit| unit.spirv.is_shader())
    }

    pub fn variable_bytes(&self) -> usize {
        self.placed().ok().and_then(<[_]>::first).map_or(0, PlacedModule::variable_bytes)
    }

    /// The size of a specialization constant, if there is one with this ID.
    pub fn constant_size(&self, spec_id: u32) -> Option<usize> {
        self.0.units.iter().find_map(|unit| unit.spirv.constant_size(spec_id))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Program").field("kernels", &self.kernel_names()).finish_non_exhaustive()
    }
}
