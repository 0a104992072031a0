//! Runs one launch on the interpreter after each stage of compiling, to find the first that changes its result.

use vulclan_frontend::read_vulkan_module;
use vulclan_interp::{Buffer, Interpreter, Options, Outcome};
use vulclan_ir::assumptions::Extent;
use vulclan_ir::interface::Input;
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_ir::{Assumptions, Module, text};
use vulclan_runtime::{
    ComparedBuffer, Comparison, Program, Result, ShaderModule, Target, find_mismatch, interpreter_error,
};

/// The name of the stage after the last pass.
pub const BACK_END: &str = "back end";
/// Emulation and the maths library can take this many times the steps of the kernel as it was written.
const GROWTH: u64 = 100_000;

/// A launch as plain data, which needs no device.
#[derive(Clone, Debug)]
pub struct Replay {
    pub program: Program,
    pub kernel: String,
    pub range: NdRange,
    pub bindings: Vec<Binding>,
    /// What the bindings point to. Each is aligned as a device's would be.
    pub buffers: Vec<Buffer>,
    pub options: Options,
    /// What the kernel is first compiled for. The launch may break it.
    pub assumptions: Assumptions,
}

/// The first stage whose output gives another result than OpenCL allows.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub stage: &'static str,
    pub evidence: String,
}

/// Lets a test plant a fault in what a stage made.
pub trait Tamper {
    fn after_pass(&mut self, _name: &str, _module: &mut Module) {}
    fn after_back_end(&mut self, _words: &mut [u32]) {}
}

impl Tamper for () {}

impl Replay {
    /// The buffers after the kernel as the front end read it, and what is known of them.
    pub fn reference(&self) -> Result<(Vec<Buffer>, Outcome)> {
        self.interpret(self.program.module(&self.kernel)?, Options { take_notes: true, ..self.options })
    }

    fn interpret(&self, module: Module, options: Options) -> Result<(Vec<Buffer>, Outcome)> {
        let mut buffers = self.buffers.clone();
        let interpreter = Interpreter::new(module, self.program.libraries()?).map_err(interpreter_error)?;
        let outcome = interpreter.run(self.range, &self.bindings, &mut buffers, options).map_err(interpreter_error)?;
        Ok((buffers, outcome))
    }

    /// Those that a device would compile the kernel with, for this launch.
    pub fn assumed(&self, target: &Target) -> Assumptions {
        let usual = self.program.lower(&self.kernel, target, self.assumptions, &mut |_, _| {});
        let Some(kernel) = usual.ok().and_then(|module| module.kernel) else { return Assumptions::NONE };
        let extents = self.bindings.iter().enumerate().filter_map(|(argument, binding)| {
            let (Binding::Address(address) | Binding::Image(address, _)) = binding else { return None };
            let mut reaches =
                self.buffers.iter().map(|buffer| buffer.address..buffer.address + buffer.bytes.len() as u64);
            let reach = reaches.find(|reach| reach.contains(address))?;
            Some(Extent { argument, allocation_bytes: reach.end - reach.start, reach })
        });
        let facts = Assumptions::of(
            &Launch { interface: &kernel.interface, range: self.range, bindings: &self.bindings },
            extents,
        );
        if kernel.interface.assumed().follow_from(facts) { self.assumptions } else { facts }
    }

    /// Gives nothing if the SPIR-V that a driver gets is right. Fails if the kernel itself is faulty.
    pub fn find_culprit(&self, target: &Target, tamper: &mut dyn Tamper) -> Result<Option<Culprit>> {
        let (expected, outcome) = self.reference()?;
        let max_steps = outcome.steps.saturating_mul(GROWTH).min(self.options.max_steps);
        let options = Options { take_notes: false, sanitize: false, max_steps, ..self.options };
        let judge = |stage: &'static str, module: Module| {
            let evidence = match self.interpret(module, options) {
                Ok((buffers, _)) => self.mismatch(&buffers, &expected, &outcome)?.to_string(),
                Err(error) => error.to_string(),
            };
            Some(Culprit { stage, evidence: evidence.replace(": device ", ": now ") })
        };
        let mut culprit = None;
        let mut last = String::new();
        let lowered = self.program.lower(&self.kernel, target, self.assumed(target), &mut |stage, module| {
            if culprit.is_none() {
                tamper.after_pass(stage, module);
                let printed = text::print(module);
                culprit =
                    (std::mem::replace(&mut last, printed) != last).then(|| judge(stage, module.clone())).flatten();
            }
        });
        if culprit.is_some() {
            return Ok(culprit);
        }
        let mut module = ShaderModule::emit(vec![lowered?], target)?;
        tamper.after_back_end(&mut module.words);
        Ok(match read_vulkan_module(&module.words, module.kernels.remove(0)) {
            Ok(module) => judge(BACK_END, module),
            Err(error) => Some(Culprit { stage: BACK_END, evidence: error.to_string() }),
        })
    }

    fn mismatch(&self, buffers: &[Buffer], expected: &[Buffer], outcome: &Outcome) -> Option<Comparison> {
        let mut compared = Vec::new();
        for ((buffer, expected), notes) in buffers.iter().zip(expected).zip(&outcome.notes) {
            let points_here = |binding: &Binding| matches!(*binding, Binding::Address(at) | Binding::Image(at, _) if at == buffer.address);
            let label = self.bindings.iter().position(points_here).map(|index| format!("argument {index}"));
            // Work-items print in any order.
            if !self.bindings.contains(&Binding::Hidden(Input::Printf, buffer.address)) {
                let label = label.unwrap_or_else(|| "the program's variables".into());
                compared.push(ComparedBuffer { label, actual: &buffer.bytes, expected: &expected.bytes, notes });
            }
        }
        find_mismatch(outcome, &compared)
    }
}
