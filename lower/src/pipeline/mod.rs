//! Runs the passes, from the front end's IR to what the back end takes. [`phases`] has their order.

mod context;
mod phases;
mod policies;

use vulclan_ir::link::Library;
use vulclan_ir::{Assumptions, Invariant, Kernel, Module, Target, text, verify};

use self::context::Context;
use self::phases::PHASES;
use crate::{Error, Result};

/// Passes with one aim.
struct Phase {
    name: &'static str,
    passes: &'static [Pass],
    /// These hold at its end, and at the end of every later phase.
    establishes: &'static [Invariant],
}

struct Pass {
    name: &'static str,
    is_wanted: fn(&Context) -> bool,
    /// Gives whether it changed the code in a way that the optimiser has not seen.
    run: fn(&mut Context) -> Result<bool>,
}

impl Pass {
    const fn when(self, is_wanted: fn(&Context) -> bool) -> Pass {
        Pass { is_wanted, ..self }
    }
}

const fn pass(name: &'static str, run: fn(&mut Context) -> Result<bool>) -> Pass {
    Pass { name, is_wanted: |_| true, run }
}

/// A run of the optimiser, which is left out if nothing has changed since the last.
const fn optimizer(name: &'static str) -> Pass {
    pass(name, |c| c.optimize()).when(|c| !c.is_optimized)
}

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PHASES.iter().flat_map(|phase| phase.passes).map(|pass| pass.name)
}

pub struct Options<'a> {
    pub target: &'a Target,
    /// In the order in which they are searched.
    pub libraries: &'a [&'a dyn Library],
    /// libclc. The maths ops come from here alone, whatever functions of the same names the program has.
    pub maths: &'a dyn Library,
    pub optimize: bool,
    /// Rounds the division and the square root of singles correctly, which OpenCL asks only as an option.
    pub exact_singles: bool,
    /// Floats may be reassociated.
    pub is_relaxed: bool,
    /// Denormal doubles are kept even on a device that flushes them.
    pub keeps_denormals: bool,
    /// What holds for every launch of the code.
    pub assumptions: Assumptions,
    /// Runs the verifier after each pass, and checks the invariants after each phase.
    pub verify: bool,
}

/// Lowers a module's kernel. `observe` sees the module after each pass, whether that was wanted or not.
pub fn lower(module: &mut Module, options: &Options, observe: &mut dyn FnMut(&'static str, &mut Module)) -> Result<()> {
    let mut is_optimized = false;
    for (position, phase) in PHASES.iter().enumerate() {
        let _span = tracing::debug_span!("phase", name = phase.name).entered();
        for pass in phase.passes {
            run(pass, module, options, &mut is_optimized)?;
            observe(pass.name, module);
        }
        if options.verify {
            let mut invariants = PHASES[..=position].iter().flat_map(|phase| phase.establishes);
            invariants
                .try_for_each(|invariant| module.functions.values().try_for_each(|func| invariant.check(func)))
                .map_err(|problem| bug(format!("phase {}", phase.name), problem, module))?;
        }
    }
    Ok(())
}

fn run(pass: &Pass, module: &mut Module, options: &Options, is_optimized: &mut bool) -> Result<()> {
    let Kernel { function, interface } =
        module.kernel.take().ok_or_else(|| Error::Invalid("the module has no kernel".into()))?;
    let target = options.target;
    let mut context = Context { module, kernel: function, interface, target, options, is_optimized: *is_optimized };
    let is_wanted = (pass.is_wanted)(&context);
    if is_wanted {
        let _span = tracing::debug_span!("pass", name = pass.name).entered();
        let changed = (pass.run)(&mut context);
        // A pass that was cut short may fail in any way.
        context.check_growth()?;
        *is_optimized = !changed? && context.is_optimized;
    }
    module.kernel = Some(Kernel { function: context.kernel, interface: context.interface });
    if is_wanted && options.verify {
        verify(module).map_err(|error| bug(format!("pass {}", pass.name), error.to_string(), module))?;
    }
    Ok(())
}

fn bug(step: String, problem: String, module: &Module) -> Error {
    Error::Bug { step, problem, module: text::print(module) }
}
