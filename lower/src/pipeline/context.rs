//! What a pass is given, and the ways to apply one to a module.

use vulclan_ir::interface::KernelInterface;
use vulclan_ir::limits::PastLimit;
use vulclan_ir::target::{Capabilities, Workarounds};
use vulclan_ir::{FuncId, Function, Globals, Module, Target};

use super::Options;
use crate::Result;

pub struct Context<'m, 'a> {
    pub module: &'m mut Module,
    pub kernel: FuncId,
    pub interface: KernelInterface,
    pub target: &'a Target,
    pub options: &'a Options<'a>,
    /// No pass has changed the code since the optimiser ran.
    pub is_optimized: bool,
}

/// What a pass returns. One that does not say whether it changed the code is taken to have.
pub trait Outcome {
    fn changed(self) -> Result<bool>;
}

impl Outcome for () {
    fn changed(self) -> Result<bool> {
        Ok(true)
    }
}

impl Outcome for bool {
    fn changed(self) -> Result<bool> {
        Ok(self)
    }
}

impl<T: Outcome> Outcome for Result<T> {
    fn changed(self) -> Result<bool> {
        self?.changed()
    }
}

impl<'a> Context<'_, 'a> {
    pub fn has(&self) -> &'a Capabilities {
        &self.target.capabilities
    }

    pub fn needs(&self) -> &'a Workarounds {
        &self.target.workarounds
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[self.kernel]
    }

    pub fn each<T: Outcome>(&mut self, mut pass: impl FnMut(&mut Function) -> T) -> Result<bool> {
        self.each_with_globals(|func, _| pass(func))
    }

    pub fn each_with_globals<T: Outcome>(
        &mut self,
        mut pass: impl FnMut(&mut Function, &Globals) -> T,
    ) -> Result<bool> {
        let Module { functions, globals, .. } = &mut *self.module;
        let mut changed = false;
        for func in functions.values_mut().filter(|func| !func.is_declaration()) {
            changed |= pass(func, globals).changed()?;
        }
        Ok(changed)
    }

    pub fn on_kernel<T: Outcome>(
        &mut self,
        pass: impl FnOnce(&mut Function, &mut KernelInterface) -> T,
    ) -> Result<bool> {
        pass(&mut self.module.functions[self.kernel], &mut self.interface).changed()
    }

    pub fn check_growth(&self) -> Result<()> {
        if self.module.functions.values().any(Function::is_overgrown) { Err(PastLimit::Growth.into()) } else { Ok(()) }
    }
}
