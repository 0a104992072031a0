//! The steps of the pipeline that take more than a line: each gives a pass its policy, from the target and the options.

use vulclan_ir::interface::{Argument, ArgumentKind, KernelInterface};
use vulclan_ir::limits::PastLimit;
use vulclan_ir::{FuncId, Function, Globals, Instruction, Module, Op, Space, Target, Type};

use super::Options;
use crate::collectives::{Subgroups, lower_subgroups, lower_workgroup_collectives};
use crate::images::lower_images;
use crate::memory::accesses::lower_accesses;
use crate::memory::alignment::Alignment;
use crate::memory::copies::lower_copies;
use crate::memory::merge::merge_accesses;
use crate::memory::promote::promote_variables;
use crate::memory::scratch::{self, lower_variables_to_scratch};
use crate::numeric::bit_size::{Site, lower_bit_size};
use crate::numeric::float_ops::exists_for_halves;
use crate::numeric::integer_ops::exists_when_narrow;
use crate::numeric::vectors::lower_vectors;
use crate::opt::aliasing::Aliasing;
use crate::opt::dead_code::{remove_constant_params, remove_dead_code};
use crate::opt::hoist::hoist_loads;
use crate::opt::rounds::{self, MAX_ROUNDS};
use crate::opt::unroll;
use crate::portable::buffers::bind_buffers;
use crate::portable::shading_languages::restrict_to_shading_languages;
use crate::portable::word_pairs::split_wide_integers;
use crate::quirks::barrier_drain::drain_barriers;
use crate::quirks::loop_canary::add_loop_canary;
use crate::quirks::padding_lanes::dismiss_padding_lanes;
use crate::quirks::uniform_loads::guard_uniform_loads;
use crate::quirks::varying_addresses::vary_load_addresses;
use crate::usage::find_usage;
use crate::{Error, Result, arguments, inline, inputs, structurize, work_items};

/// Selects beat an indexed array up to eight words.
const SELECT_THRESHOLD_BYTES: u64 = 32;

pub struct Context<'m, 'a> {
    pub module: &'m mut Module,
    pub kernel: FuncId,
    pub interface: KernelInterface,
    pub target: &'a Target,
    pub options: &'a Options<'a>,
}

impl Context<'_, '_> {
    pub fn each<T>(&mut self, mut pass: impl FnMut(&mut Function) -> T) -> Result<()> {
        self.each_with_globals(|func, _| pass(func))
    }

    pub fn each_if<T>(&mut self, wanted: bool, pass: impl FnMut(&mut Function) -> T) -> Result<()> {
        if wanted { self.each(pass) } else { Ok(()) }
    }

    pub fn each_with_globals<T>(&mut self, mut pass: impl FnMut(&mut Function, &Globals) -> T) -> Result<()> {
        let Module { functions, globals, .. } = &mut *self.module;
        functions.values_mut().filter(|func| !func.is_declaration()).for_each(|func| _ = pass(func, globals));
        self.check_growth()
    }

    pub fn check_growth(&self) -> Result<()> {
        if self.module.functions.values().any(Function::is_overgrown) { Err(PastLimit::Growth.into()) } else { Ok(()) }
    }

    pub fn optimize(&mut self) -> Result<()> {
        let (enabled, kernel) = (self.options.optimize, self.module.functions[self.kernel].name.clone());
        let (of_kernel, of_others) = (self.aliasing(), Aliasing::default());
        self.each_with_globals(|func, globals| match enabled {
            true => rounds::optimize(func, globals, if func.name == kernel { &of_kernel } else { &of_others }),
            false => rounds::clean_up(func),
        })
    }

    fn aliasing(&self) -> Aliasing {
        Aliasing::of_kernel(&self.module.functions[self.kernel], &self.interface)
    }

    pub fn unroll(&mut self) -> Result<()> {
        let (func, mut room) = (&mut self.module.functions[self.kernel], unroll::KERNEL_SIZE);
        let mut levels = 0;
        while self.options.optimize
            && levels < MAX_ROUNDS
            && unroll::unroll_for_arrays(func, &self.target.capabilities, &mut room)
        {
            levels += 1;
            remove_constant_params(func);
            rounds::simplify_instructions(func, &self.module.globals);
        }
        if levels == 0 { Ok(()) } else { self.optimize() }
    }

    pub fn hoist(&mut self) -> Result<()> {
        let aliasing = self.aliasing();
        self.each_if(self.options.optimize, |func| hoist_loads(func, &aliasing) && lower_vectors(func))
    }

    pub fn merge(&mut self) -> Result<()> {
        if !self.options.optimize {
            return Ok(());
        }
        let (func, aliasing) = (&self.module.functions[self.kernel], self.aliasing());
        let is_buffer = |argument: &Argument| matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let arguments = func.params().iter().zip(&self.interface.arguments);
        let buffers: Vec<_> = arguments.filter(|pair| is_buffer(pair.1)).map(|pair| *pair.0).collect();
        let alignment = Alignment::new(func, &self.module.globals, &buffers, self.options.buffer_align);
        self.each(|func| merge_accesses(func, &aliasing, &alignment))
    }

    pub fn inactive_loads(&mut self) -> Result<()> {
        // The driver keeps an access to a bound buffer inside it.
        if self.target.workarounds.runs_inactive_uniform_loads && self.target.capabilities.device_addresses {
            let (func, can_ask) = (&mut self.module.functions[self.kernel], self.target.capabilities.subgroups);
            let cured = if can_ask { guard_uniform_loads(func, &mut self.interface) } else { Default::default() };
            vary_load_addresses(func, &cured);
        }
        Ok(())
    }

    pub fn inline(&mut self) -> Result<()> {
        self.kernel = inline::inline_calls(self.module, self.kernel)?;
        self.check_growth()
    }

    pub fn images(&mut self) -> Result<()> {
        lower_images(&mut self.module.functions[self.kernel], &mut self.interface);
        Ok(())
    }

    pub fn halves(&mut self) -> Result<()> {
        let has_halves = self.target.capabilities.fp16;
        let is_native = |site| has_halves && !matches!(site, Site::Op(op, _) if !exists_for_halves(op));
        self.each(|func| lower_bit_size(func, |site| (site.ty().lane() == Type::F16 && !is_native(site)).then_some(32)))
    }

    pub fn inline_maths(&mut self) -> Result<()> {
        if self.module.functions.len() == 1 {
            return Ok(());
        }
        self.optimize()?;
        self.inline()?;
        self.each_with_globals(|func, globals| lower_copies(func, globals) | lower_vectors(func))?;
        self.optimize()
    }

    pub fn check_features(&mut self) -> Result<()> {
        let (func, has) = (&self.module.functions[self.kernel], &self.target.capabilities);
        let uses_type = |test: fn(Type) -> bool| func.uses().any(|value| test(func.ty(value)));
        let is_wide_atomic = |inst: &Instruction| inst.op == Op::Atomic && func.ty(inst.result()) == Type::I64;
        let missing = if !has.images && self.interface.arguments.iter().any(|argument| argument.image.is_some()) {
            "images"
        } else if !has.fp64 && uses_type(|ty| ty.lane() == Type::F64) {
            "doubles (fp64)"
        } else if !has.int64_atomics && func.instructions().any(is_wide_atomic) {
            "64-bit atomics"
        } else if !has.subgroups && self.interface.uses_quads {
            "sub-groups for its quad operations"
        } else {
            return Ok(());
        };
        let lacking = if self.target.is_portable() { "the portable profile" } else { "the target" };
        Err(Error::Unsupported(format!("it needs {missing}, which {lacking} lacks")))
    }

    pub fn usage(&mut self) -> Result<()> {
        self.interface.usage = Some(find_usage(&self.module.functions[self.kernel], &self.interface));
        Ok(())
    }

    pub fn collectives(&mut self) -> Result<()> {
        let subgroups = match (self.target.capabilities.subgroups, self.target.workarounds.miscounts_subgroups) {
            (false, _) => Subgroups::Absent,
            (true, true) => Subgroups::Miscounted,
            (true, false) => Subgroups::Native,
        };
        lower_workgroup_collectives(self.module, self.kernel);
        self.each(|func| lower_subgroups(func, subgroups) | promote_variables(func))
    }

    pub fn drain_barriers(&mut self) -> Result<()> {
        if self.target.workarounds.abandons_barriers {
            drain_barriers(self.module, self.kernel);
        }
        Ok(())
    }

    pub fn arguments(&mut self) -> Result<()> {
        arguments::lower_arguments(&mut self.module.functions[self.kernel], &self.interface);
        Ok(())
    }

    pub fn work_items(&mut self) -> Result<()> {
        let required_size = self.interface.required_work_group_size;
        let id_bits = if self.target.capabilities.int64 { 64 } else { 32 };
        self.each(|func| work_items::lower_work_items(func, required_size, id_bits))
    }

    pub fn scratch(&mut self) -> Result<()> {
        let policy = scratch::Policy {
            spaces: &[Space::Private],
            threshold: SELECT_THRESHOLD_BYTES,
            size_and_align: &scratch::natural_size_and_align,
        };
        lower_variables_to_scratch(&mut self.module.functions[self.kernel], &mut self.interface.scratch_size, &policy)?;
        self.interface.scratch_size = self.interface.scratch_size.next_multiple_of(4);
        Ok(())
    }

    pub fn memory(&mut self) -> Result<()> {
        let size = &mut self.interface.scratch_size;
        let buffered = (*size > self.target.tuning.function_scratch_bytes).then(|| {
            // Each work-item's part of the buffer is aligned for any type.
            *size = size.next_multiple_of(128);
            *size
        });
        let func = &mut self.module.functions[self.kernel];
        lower_accesses(func, &self.interface, self.target, buffered)?;
        // Only now is it known which memory a generic pointer may be in.
        let is_wide_atomic = |inst: &Instruction| inst.op == Op::SharedAtomic && func.ty(inst.result()) == Type::I64;
        if !self.target.capabilities.local_int64_atomics && func.instructions().any(is_wide_atomic) {
            let problem = "it needs 64-bit atomics on local memory, and the target has them only on global memory";
            return Err(Error::Unsupported(problem.into()));
        }
        Ok(())
    }

    pub fn bit_size(&mut self) -> Result<()> {
        let has = &self.target.capabilities;
        let width_for = |site: Site| {
            let is_native =
                has.has_int(site.ty().bits()) && !matches!(site, Site::Op(op, _) if !exists_when_narrow(op));
            (!is_native && !site.ty().is_float()).then_some(32)
        };
        self.each(|func| lower_bit_size(func, width_for))
    }

    pub fn word_pairs(&mut self) -> Result<()> {
        if self.target.capabilities.int64 {
            return Ok(());
        }
        // Vectors that are only made and taken apart must go, even with the optimiser off.
        self.tidy().and_then(|()| self.each(split_wide_integers))
    }

    /// Whether the driver may assume that there are no infinities, NaNs or signed zeros, where the kernel may not.
    pub fn may_lose_special_values(&self) -> bool {
        let preserved = self.target.capabilities.preserve_special_values;
        !self.options.is_relaxed && (!preserved.single || self.target.capabilities.fp64 && !preserved.double)
    }

    pub fn shading_language(&mut self) -> Result<()> {
        if !self.target.is_shading_language {
            return Ok(());
        }
        restrict_to_shading_languages(&mut self.module.functions[self.kernel], self.options.is_relaxed)
    }

    pub fn loop_canary(&mut self) -> Result<()> {
        let func = &mut self.module.functions[self.kernel];
        if self.target.workarounds.caps_loops && add_loop_canary(func, self.target) {
            dismiss_padding_lanes(func, !self.target.is_shading_language);
        }
        Ok(())
    }

    pub fn structurize(&mut self) -> Result<()> {
        let policy = structurize::Policy {
            flag_loops: self.target.workarounds.loses_values_after_loops,
            max_depth: self.target.workarounds.nesting_depth,
        };
        structurize::structurize(&mut self.module.functions[self.kernel], policy)?;
        self.each(|func| remove_constant_params(func) | remove_dead_code(func))
    }

    pub fn inputs(&mut self) -> Result<()> {
        let func = &mut self.module.functions[self.kernel];
        inputs::place_inputs(func, &mut self.interface, self.target);
        if !self.target.capabilities.int64 {
            split_wide_integers(func);
        }
        self.tidy()
    }

    pub fn bindings(&mut self) -> Result<()> {
        if self.target.capabilities.device_addresses {
            return Ok(());
        }
        bind_buffers(&self.module.functions[self.kernel], &mut self.interface, self.target.capabilities.storage_buffers)
    }

    /// Leaves the edges alone.
    fn tidy(&mut self) -> Result<()> {
        self.each_with_globals(|func, globals| {
            (0..MAX_ROUNDS).all(|_| rounds::simplify_instructions(func, globals).built | remove_constant_params(func));
            remove_dead_code(func)
        })
    }
}
