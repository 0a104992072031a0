//! The entries of the pipeline that take more than a line. Each gives a pass its policy, from the target and the options.

use vulclan_ir::assumptions::Formats;
use vulclan_ir::interface::{Argument, ArgumentKind};
use vulclan_ir::link::Linker;
use vulclan_ir::usage::Usage;
use vulclan_ir::{Assumptions, Function, Instruction, Op, Space, Type, Value};

use super::context::Context;
use crate::collectives::{Subgroups, lower_subgroups};
use crate::memory::accesses::lower_accesses;
use crate::memory::alignment::Alignment;
use crate::memory::merge::merge_accesses;
use crate::memory::offsets;
use crate::memory::read_only::mark_read_only_loads;
use crate::memory::scratch::{self, lower_variables_to_scratch};
use crate::numeric::bit_size::{Site, lower_bit_size};
use crate::numeric::division;
use crate::numeric::float_ops::exists_for_halves;
use crate::numeric::integer_ops::exists_when_narrow;
use crate::opt::dead_code::{remove_constant_params, remove_dead_code};
use crate::opt::hoist::hoist_loads;
use crate::opt::rolled::keep_loops_rolled;
use crate::opt::rounds::{self, MAX_ROUNDS};
use crate::opt::unroll;
use crate::portable::buffers::bind_buffers;
use crate::portable::shading_languages::restrict_to_shading_languages;
use crate::quirks::loop_canary::add_loop_canary;
use crate::quirks::padding_lanes::dismiss_padding_lanes;
use crate::quirks::uniform_loads::guard_uniform_loads;
use crate::quirks::varying_addresses::vary_load_addresses;
use crate::usage::find_usage;
use crate::util::aliasing::{Aliasing, may_cross_objects};
use crate::{Error, Result, images, inline, link, structurize, work_items};

/// Selects beat an indexed array up to eight words.
const SELECT_THRESHOLD_BYTES: u64 = 32;

impl Context<'_, '_> {
    pub fn link_libraries(&mut self) -> Result<bool> {
        let mut linker = Linker::new(self.options.libraries.to_vec());
        link::link_libraries(self.module, self.kernel, &mut linker, &self.target.capabilities)?;
        Ok(true)
    }

    pub fn link_maths(&mut self) -> Result<bool> {
        let mut linker = Linker::new(vec![self.options.maths]);
        link::link_maths(self.module, self.kernel, &mut linker, &self.target.capabilities)?;
        Ok(self.has_callees())
    }

    pub fn has_callees(&self) -> bool {
        self.module.functions.len() > 1
    }

    pub fn inline(&mut self) -> Result<bool> {
        self.kernel = inline::inline_calls(self.module, self.kernel)?;
        Ok(true)
    }

    /// Always returns `false`, since the optimiser's own changes are no reason to run it again.
    pub fn optimize(&mut self) -> Result<bool> {
        let is_enabled = self.options.optimize;
        let kernel = self.function().name.clone();
        let of_kernel = self.aliasing();
        let of_others = Aliasing::default();
        self.each_with_globals(|func, globals| match is_enabled {
            true => rounds::optimize(func, globals, if func.name == kernel { &of_kernel } else { &of_others }),
            false => rounds::clean_up(func),
        })?;
        self.module.functions.values_mut().filter(|func| !func.is_overgrown()).for_each(Function::compact);
        self.is_optimized = true;
        Ok(false)
    }

    fn aliasing(&self) -> Aliasing {
        Aliasing::of_kernel(self.function(), &self.interface, self.has_distinct_buffers())
    }

    fn has_distinct_buffers(&self) -> bool {
        self.options.assumptions.distinct_buffers && !may_cross_objects(self.function())
    }

    fn buffer_params(&self) -> Vec<Value> {
        let is_buffer = |argument: &Argument| matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let arguments = self.function().params().iter().zip(&self.interface.arguments);
        arguments.filter(|pair| is_buffer(pair.1)).map(|pair| *pair.0).collect()
    }

    /// One level of loops at a time, since that makes the bounds of the next constant.
    pub fn unroll(&mut self) -> Result<bool> {
        let func = &mut self.module.functions[self.kernel];
        let mut room = unroll::KERNEL_SIZE;
        let mut levels = 0;
        let has = &self.target.capabilities;
        // A driver with this limit gains only where unrolling frees an array, and compiles other unrolled loops slowly.
        let is_for_arrays_only = self.target.tuning.unrolled_accesses.is_some();
        if is_for_arrays_only {
            func.blocks.values_mut().for_each(|block| block.unroll = None);
        }
        let mut unroll_a_level = |func: &mut Function| {
            unroll::unroll_fully(func, has, &mut room)
                || !is_for_arrays_only
                    && (unroll::unroll_partly(func, has, &mut room) || unroll::unroll_short_loops(func, &mut room))
        };
        while levels < MAX_ROUNDS && unroll_a_level(func) {
            levels += 1;
            remove_constant_params(func);
            rounds::simplify_instructions(func, &self.module.globals);
        }
        Ok(levels > 0)
    }

    pub fn hoist(&mut self) -> Result<bool> {
        let aliasing = self.aliasing();
        self.each(|func| hoist_loads(func, &aliasing))
    }

    pub fn merge(&mut self) -> Result<bool> {
        let buffer_align = if self.options.assumptions.aligned_buffers { Assumptions::BUFFER_ALIGN } else { 1 };
        let alignment = Alignment::new(self.function(), &self.module.globals, &self.buffer_params(), buffer_align);
        let aliasing = self.aliasing();
        self.each(|func| merge_accesses(func, &aliasing, &alignment))
    }

    pub fn lower_images(&mut self) -> Result<bool> {
        let assumed = self.options.assumptions;
        self.on_kernel(|func, interface| images::lower_images(func, interface, &assumed))
    }

    pub fn widen_halves(&mut self) -> Result<bool> {
        let has_halves = self.has().fp16;
        let is_native = |site| has_halves && !matches!(site, Site::Op(op, _) if !exists_for_halves(op));
        self.each(|func| lower_bit_size(func, |site| (site.ty().lane() == Type::F16 && !is_native(site)).then_some(32)))
    }

    pub fn widen_integers(&mut self) -> Result<bool> {
        let has = self.has();
        let width_for = |site: Site| {
            let is_native =
                has.has_int(site.ty().bits()) && !matches!(site, Site::Op(op, _) if !exists_when_narrow(op));
            (!is_native && !site.ty().is_float()).then_some(32)
        };
        self.each(|func| lower_bit_size(func, width_for))
    }

    pub fn check_features(&mut self) -> Result<bool> {
        self.interface.required_subgroup_size.take_if(|_| !self.module.uses_subgroups());
        let func = self.function();
        let has = self.has();
        let uses_type = |test: fn(Type) -> bool| func.uses().any(|value| test(func.ty(value)));
        let is_wide_atomic = |inst: &Instruction| inst.op == Op::Atomic && func.ty(inst.result()) == Type::I64;
        if let Some(refusal) = self.interface.required_subgroup_size.and_then(|size| has.refusal_of_subgroup_size(size))
        {
            return Err(Error::Unsupported(refusal));
        }
        if self
            .interface
            .arguments
            .iter()
            .filter_map(|argument| argument.image)
            .filter(|image| image.is_read_write)
            .count()
            > Formats::MAX
        {
            return Err(Error::Limit(format!("it has more than {} read_write images", Formats::MAX)));
        }
        let missing = if !has.images && self.interface.arguments.iter().any(|argument| argument.image.is_some()) {
            "images"
        } else if self.names_image_formats() && self.options.assumptions.read_write_formats.is_none() {
            "reads of read_write images in any format"
        } else if !has.fp64 && uses_type(|ty| ty.lane() == Type::F64) {
            "doubles (fp64)"
        } else if !has.int64_atomics && func.instructions().any(is_wide_atomic) {
            "64-bit atomics"
        } else if !has.subgroups && self.interface.uses_quads {
            "sub-groups for its quad operations"
        } else {
            return Ok(false);
        };
        let lacking = if self.target.is_portable() { "the portable profile" } else { "the target" };
        Err(Error::Unsupported(format!("it needs {missing}, which {lacking} lacks")))
    }

    fn names_image_formats(&self) -> bool {
        !self.has().reads_without_format && self.interface.has_read_write_images()
    }

    pub fn find_usage(&mut self) -> Result<bool> {
        let mut assumed = self.options.assumptions;
        // An assumption is recorded only if the kernel depends on it, so that other launches can reuse the code.
        assumed.zero_offset &= self.function().instructions().any(|inst| inst.op == Op::GlobalOffset);
        assumed.linear_images &= !self.interface.descriptors.is_empty();
        assumed.read_write_formats = assumed.read_write_formats.filter(|_| self.names_image_formats());
        self.interface.usage = Some(Usage { assumed, ..find_usage(self.function(), &self.interface) });
        Ok(false)
    }

    pub fn mark_read_only_loads(&mut self) -> Result<bool> {
        if let Some(usage) = self.interface.usage.as_ref().filter(|_| !may_cross_objects(self.function())) {
            let func = &mut self.module.functions[self.kernel];
            mark_read_only_loads(func, &self.interface, &usage.written, usage.assumed.distinct_buffers);
        }
        Ok(false)
    }

    pub fn narrow_offsets(&mut self) -> Result<bool> {
        let policy = offsets::Policy {
            small_buffers: &if self.options.assumptions.small_buffers { self.buffer_params() } else { Vec::new() },
            // Bound buffers have indices of one word anyway.
            includes_global: self.has().device_addresses,
            has_small_ids: self.options.assumptions.small_ids,
            prefers_unsigned: self.target.tuning.unsigned_offsets,
        };
        self.each(|func| offsets::narrow_offsets(func, &policy))
    }

    pub fn lower_subgroups(&mut self) -> Result<bool> {
        let subgroups = match (self.has().subgroups, self.needs().miscounts_subgroups) {
            (false, _) => Subgroups::Absent,
            (true, true) => Subgroups::Miscounted,
            (true, false) => Subgroups::Native,
        };
        self.each(|func| lower_subgroups(func, subgroups))
    }

    pub fn lower_work_items(&mut self) -> Result<bool> {
        // The last groups may be smaller than the required size.
        let required_size = self.interface.required_work_group_size.filter(|_| !self.interface.allows_partial_groups);
        let id_bits = if self.has().int64 && !self.options.assumptions.small_ids { 64 } else { 32 };
        self.each(|func| work_items::lower_work_items(func, required_size, id_bits))
    }

    pub fn move_to_scratch(&mut self) -> Result<bool> {
        let policy = scratch::Policy {
            spaces: &[Space::Private],
            threshold: SELECT_THRESHOLD_BYTES,
            size_and_align: &scratch::natural_size_and_align,
        };
        let changed =
            self.on_kernel(|func, interface| lower_variables_to_scratch(func, &mut interface.scratch_size, &policy))?;
        self.interface.scratch_size = self.interface.scratch_size.next_multiple_of(4);
        Ok(changed)
    }

    pub fn refine_division(&mut self) -> Result<bool> {
        let policy = division::Policy {
            exact_singles: self.options.exact_singles,
            has_flushing_reciprocal: self.has().flushing_reciprocal,
        };
        self.each(|func| division::refine_division(func, policy))
    }

    pub fn lower_accesses(&mut self) -> Result<bool> {
        let size = &mut self.interface.scratch_size;
        let buffered = (*size > self.target.tuning.function_scratch_bytes).then(|| {
            // Each work-item's part of the buffer is aligned for any type.
            *size = size.next_multiple_of(128);
            *size
        });
        let func = &mut self.module.functions[self.kernel];
        lower_accesses(func, &self.interface, self.target, buffered, self.options.assumptions.small_buffers)?;
        // Only now is it known which memory a generic pointer may be in.
        let is_wide_atomic = |inst: &Instruction| inst.op == Op::SharedAtomic && func.ty(inst.result()) == Type::I64;
        if !self.target.capabilities.local_int64_atomics && func.instructions().any(is_wide_atomic) {
            let problem = "it needs 64-bit atomics on local memory, and the target has them only on global memory";
            return Err(Error::Unsupported(problem.into()));
        }
        Ok(true)
    }

    /// Whether the driver may assume that there are no infinities, NaNs or signed zeros, where the kernel may not.
    pub fn may_lose_special_values(&self) -> bool {
        let preserved = self.has().preserve_special_values;
        !self.options.is_relaxed && (!preserved.single || self.has().fp64 && !preserved.double)
    }

    pub fn restrict_to_shading_languages(&mut self) -> Result<bool> {
        let is_relaxed = self.options.is_relaxed;
        self.each(|func| restrict_to_shading_languages(func, is_relaxed))
    }

    pub fn add_loop_canary(&mut self) -> Result<bool> {
        let func = &mut self.module.functions[self.kernel];
        let is_added = add_loop_canary(func, self.target);
        if is_added {
            dismiss_padding_lanes(func, !self.target.is_shading_language);
        }
        Ok(is_added)
    }

    pub fn structurize(&mut self) -> Result<bool> {
        let policy = structurize::Policy {
            flag_loops: self.needs().loses_values_after_loops,
            max_depth: self.needs().nesting_depth,
        };
        let func = &mut self.module.functions[self.kernel];
        structurize::structurize(func, policy)?;
        // The structurizer counts on this to remove what no test reads.
        remove_constant_params(func);
        remove_dead_code(func);
        Ok(true)
    }

    pub fn keep_loops_rolled(&mut self) -> Result<bool> {
        let Some(most) = self.target.tuning.unrolled_accesses else { return Ok(false) };
        self.each(|func| keep_loops_rolled(func, most))
    }

    pub fn guard_inactive_loads(&mut self) -> Result<bool> {
        let can_ask = self.has().subgroups;
        self.on_kernel(|func, interface| {
            let guarded = if can_ask { guard_uniform_loads(func, interface) } else { Default::default() };
            vary_load_addresses(func, &guarded) || !guarded.is_empty()
        })
    }

    pub fn bind_buffers(&mut self) -> Result<bool> {
        let most = self.has().storage_buffers;
        self.on_kernel(|func, interface| bind_buffers(func, interface, most))
    }
}
