//! Takes kernels through lowering and the back end.

use vulclan_frontend::Libclc;
use vulclan_ir::Assumptions;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::{Module, text};
use vulclan_lower::pipeline;

use crate::cache::digest;
use crate::{Error, ErrorKind, Program, Result, ShaderModule, Stage, Target};
use crate::{log, settings};

/// The name of the stage before the first pass.
const FRONT_END: &str = "frontend";

impl Program {
    pub fn compile(&self, kernels: &[&str], target: &Target) -> Result<ShaderModule> {
        self.compile_observed(kernels, target, &mut |_, _, _| {})
    }

    /// Like [`Program::compile`], and calls `observe` after each stage with the kernel's name, the stage's name, and a
    /// way to print the IR. The stages and the text are for people to read, and change between releases.
    pub fn compile_observed(&self, kernels: &[&str], target: &Target, observe: &mut Observer) -> Result<ShaderModule> {
        self.require_no_constructors()?;
        self.compile_assuming(kernels, target, Assumptions::NONE, observe)
    }

    pub(crate) fn compile_assuming(
        &self,
        kernels: &[&str],
        target: &Target,
        assumptions: Assumptions,
        observe: &mut Observer,
    ) -> Result<ShaderModule> {
        ShaderModule::emit(self.lower_all(kernels, target, assumptions, &|_| {}, observe)?, target)
    }

    /// The module that most launches use.
    pub fn compile_for_launch(&self, kernel: &str, target: &Target) -> Result<ShaderModule> {
        self.compile_one(kernel, target, Assumptions::USUAL)
    }

    /// A module to load, from the cache if there is one.
    pub(crate) fn compile_one(&self, kernel: &str, target: &Target, assumptions: Assumptions) -> Result<ShaderModule> {
        let compile = || self.compile_assuming(&[kernel], target, assumptions, &mut |_, _, _| {});
        let Some(cache) = self.cache() else { return compile() };
        let binaries = || self.with_libraries().into_iter().map(|program| program.to_binary(Stage::Executable));
        cache.kernel(self.digest_cell().get_or_init(|| digest(binaries())), kernel, target, assumptions, compile)
    }

    /// `prepare` may change each interface before the first pass.
    pub(crate) fn lower_all(
        &self,
        kernels: &[&str],
        target: &Target,
        assumptions: Assumptions,
        prepare: &dyn Fn(&mut KernelInterface),
        observe: &mut Observer,
    ) -> Result<Vec<Module>> {
        let mut lowered = Vec::new();
        for (index, name) in kernels.iter().enumerate() {
            if kernels[..index].contains(name) {
                continue;
            }
            let mut observe = |stage, module: &mut Module| {
                module
                    .kernel
                    .iter_mut()
                    .filter(|_| stage == FRONT_END)
                    .for_each(|kernel| prepare(&mut kernel.interface));
                observe(name, stage, &|| text::print(module))
            };
            lowered.push(self.lower(name, target, assumptions, &mut observe)?);
        }
        if lowered.is_empty() {
            return Err(Error::new(ErrorKind::InvalidInput, "there is no kernel to compile"));
        }
        Ok(lowered)
    }

    pub fn lower(
        &self,
        name: &str,
        target: &Target,
        assumptions: Assumptions,
        observe: &mut dyn FnMut(&'static str, &mut Module),
    ) -> Result<Module> {
        log::start();
        let _span = tracing::info_span!("lower", kernel = name).entered();
        let mut module = tracing::debug_span!("translate").in_scope(|| self.translate(name))?;
        observe(FRONT_END, &mut module);
        let built_with = self.options_of(name)?;
        let options = pipeline::Options {
            target: &target.0,
            libraries: &self.libraries()?,
            maths: &Libclc,
            optimize: built_with.optimizes(),
            exact_singles: built_with.rounds_singles_exactly(),
            is_relaxed: built_with.is_relaxed(),
            keeps_denormals: built_with.keeps_denormals(),
            assumptions,
            verify: cfg!(debug_assertions) || settings::validates(),
        };
        pipeline::lower(&mut module, &options, observe).map_err(|error| Error::lower(error).in_kernel(name))?;
        Ok(module)
    }

    /// One kernel with all that it calls inlined, and nothing lowered.
    pub fn standalone(&self, name: &str, target: &Target) -> Result<Module> {
        self.require_no_constructors()?;
        let mut inlined = None;
        let lowered = self.lower(name, target, Assumptions::NONE, &mut |stage, module| {
            inlined = inlined.take().or_else(|| (stage == "inline").then(|| module.clone()))
        });
        inlined.map_or(lowered, Ok)
    }

    /// For a host that has no device addresses. They become offsets in one storage buffer, which is the last descriptor.
    pub fn compile_bound(
        &self,
        name: &str,
        target: &Target,
        assumptions: Assumptions,
    ) -> Result<(Vec<u32>, KernelInterface, Vec<&'static str>)> {
        let mut target = target.clone();
        target.0.tuning.accesses_by_lane = true;
        // Amber cannot enable these.
        target.0.capabilities.explicit_local_layout = false;
        target.0.capabilities.float_controls2 = false;
        let mut lowered = self.lower(name, &target, assumptions, &mut |_, _| {})?;
        lowered.kernel.iter_mut().for_each(|kernel| kernel.interface.binds_memory = true);
        ShaderModule::emit(vec![lowered], &target)
            .map(|mut module| (module.words, module.kernels.remove(0), module.requirements))
    }

    /// The stages that [`Program::compile_observed`] reports, in order.
    pub fn stage_names() -> Vec<&'static str> {
        std::iter::once(FRONT_END).chain(pipeline::pass_names()).collect()
    }
}

pub type Observer<'a> = dyn FnMut(&str, &str, &dyn Fn() -> String) + 'a;
