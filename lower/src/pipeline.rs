//! The order of the passes, from the front end's IR to what the back end takes.

use vulclan_ir::interface::{Argument, ArgumentKind, KernelInterface};
use vulclan_ir::link::{Library, Linker};
use vulclan_ir::{FuncId, Function, Globals, Instruction, Kernel, Module, Op, Space, Target, Type, text, verify};

use crate::collectives::{Subgroups, lower_subgroups, lower_workgroup_collectives};
use crate::images::lower_images;
use crate::memory::accesses::lower_accesses;
use crate::memory::alignment::Alignment;
use crate::memory::copies::lower_copies;
use crate::memory::generic::dispatch_generic_accesses;
use crate::memory::globals::place_globals;
use crate::memory::indexing::lower_indexing_to_selects;
use crate::memory::merge::merge_accesses;
use crate::memory::promote::promote_variables;
use crate::memory::scratch::{self, lower_variables_to_scratch};
use crate::memory::split::split_variables;
use crate::numeric::bit_size::{Site, lower_bit_size};
use crate::numeric::conversions::lower_conversions;
use crate::numeric::division::refine_division;
use crate::numeric::elementary::expand_elementary_functions;
use crate::numeric::float_ops::{exists_for_halves, lower_float_ops};
use crate::numeric::integer_ops::{exists_when_narrow, lower_integer_ops};
use crate::numeric::maths_repairs::repair_maths;
use crate::numeric::nan_tests::test_nans_by_bits;
use crate::numeric::narrow_types::{erase_halves, erase_narrow_integers};
use crate::numeric::vectors::lower_vectors;
use crate::opt::aliasing::Aliasing;
use crate::opt::dead_code::{remove_constant_params, remove_dead_code};
use crate::opt::hoist::hoist_loads;
use crate::opt::rolled::keep_loops_rolled;
use crate::opt::rounds::{self, MAX_ROUNDS};
use crate::opt::unroll;
use crate::portable::buffers::bind_buffers;
use crate::portable::shading_languages::restrict_to_shading_languages;
use crate::portable::word_pairs::split_wide_integers;
use crate::quirks::barrier_drain::drain_barriers;
use crate::quirks::denormal_order::flush_extremes;
use crate::quirks::double_rounding::mend_double_rounding;
use crate::quirks::float_zero::hide_float_zeros;
use crate::quirks::lane_zero::vary_load_addresses;
use crate::quirks::loop_canary::add_loop_canary;
use crate::quirks::padding_lanes::dismiss_padding_lanes;
use crate::quirks::short_products::hide_short_extensions;
use crate::quirks::signed_compare::avoid_signed_comparisons;
use crate::quirks::uniform_loads::guard_uniform_loads;
use crate::{Error, Result, arguments, barrier_loops, builtin_calls, inline, inputs, link, structurize, work_items};

/// Selects beat an indexed array up to eight words.
const SELECT_THRESHOLD_BYTES: u64 = 32;

type Pass = (&'static str, fn(&mut Context) -> Result<()>);

const PASSES: &[Pass] = &[
    ("builtin-calls", |c| builtin_calls::lower_builtin_calls(c.module).map(drop)),
    ("link", |c| {
        link::link_libraries(c.module, c.kernel, &mut Linker::new(c.options.libraries.to_vec()), &c.target.features)
    }),
    // Callees are made small before they are copied.
    ("promote", |c| c.each(promote_variables)),
    ("inline", |c| c.inline()),
    // Promoting first shows which variables a copy is between, and so what types to move.
    ("copies", |c| c.optimize().and_then(|()| c.each_with_globals(lower_copies))),
    // Promoting has shown which argument each image is.
    ("images", |c| c.images()),
    ("vectors", |c| c.each(lower_vectors)),
    // libclc has no halves, and computing them as singles rounds correctly.
    ("halves", |c| c.halves()),
    // Dead and repeated maths goes before it grows into libclc's code.
    ("optimize", |c| c.optimize()),
    // An unrolled maths function may get constant arguments.
    ("unroll", |c| c.unroll()),
    // These two need the parameters, for their qualifiers and their alignment.
    ("hoist", |c| c.hoist()),
    ("merge", |c| c.merge()),
    ("maths-repairs", |c| c.each(|func| lower_vectors(func) | repair_maths(func))),
    // The repairs use these functions too.
    ("elementary", |c| c.each(expand_elementary_functions)),
    ("denormal-order", |c| c.each_if(c.target.quirks.misorders_denormals, flush_extremes)),
    ("link-maths", |c| {
        link::link_maths(c.module, c.kernel, &mut Linker::new(vec![c.options.maths]), &c.target.features)
    }),
    ("inline-maths", |c| c.inline_maths()),
    ("check-features", |c| c.check_features()),
    ("collectives", |c| c.collectives()),
    // It adds a local variable, and needs the work-item ops to tell what diverges.
    ("barrier-drain", |c| c.drain_barriers()),
    ("arguments", |c| c.arguments()),
    ("generic-pointers", |c| c.each(dispatch_generic_accesses)),
    ("scratch", |c| c.scratch()),
    // What did not go to scratch is small enough for selects, after which nothing keeps it in memory.
    ("selects", |c| {
        c.each(|func| {
            lower_indexing_to_selects(func) | lower_vectors(func) | split_variables(func) | promote_variables(func)
        })
    }),
    ("work-items", |c| c.work_items()),
    ("globals", |c| place_globals(c.module, c.kernel, &mut c.interface)),
    // Refinement uses `ffma`, which may then be emulated with conversions and 64-bit integer ops.
    ("division", |c| {
        c.each_if(!c.target.features.exact_division, |func| refine_division(func, c.options.exact_singles))
    }),
    ("float-ops", |c| c.each(|func| lower_float_ops(func, &c.target.features))),
    ("double-rounding", |c| c.each_if(c.target.quirks.misrounds_doubles, mend_double_rounding)),
    ("conversions", |c| c.each(|func| lower_conversions(func, c.target.features.fp16))),
    ("erase-halves", |c| c.each_if(!c.target.features.fp16, erase_halves)),
    // Offsets are simplified first, so that their alignment shows.
    ("memory", |c| c.optimize().and_then(|()| c.memory())),
    // The optimiser may make narrow ops, so it runs before they are widened and not again until they are gone.
    ("bit-size", |c| c.optimize().and_then(|()| c.bit_size())),
    ("integer-ops", |c| c.each(lower_integer_ops)),
    ("narrow-types", |c| c.each(|func| erase_narrow_integers(func, &c.target.features))),
    ("word-pairs", |c| c.word_pairs()),
    ("nan-tests", |c| c.each_if(!c.target.features.preserve_special_values[0], test_nans_by_bits)),
    ("optimize-late", |c| c.optimize()),
    // From here on the optimiser would undo the cures, or the structure.
    ("shading-language", |c| c.shading_language()),
    ("float-zero", |c| c.each_if(c.target.quirks.folds_float_zero, hide_float_zeros)),
    ("signed-compare", |c| c.each_if(c.target.quirks.miscompares_longs, avoid_signed_comparisons)),
    ("short-products", |c| c.each_if(c.target.quirks.loses_short_products, hide_short_extensions)),
    ("loop-canary", |c| c.loop_canary()),
    ("barrier-loops", |c| c.each(barrier_loops::nest_barrier_free_cycles)),
    ("structurize", |c| c.structurize()),
    ("rolled-loops", |c| {
        c.target.limits.unrolled_accesses.map_or(Ok(()), |most| c.each(|func| keep_loops_rolled(func, most)))
    }),
    ("inactive-loads", |c| c.inactive_loads()),
    // Only the inputs that are still used get a place.
    ("inputs", |c| c.inputs()),
    ("bindings", |c| c.bindings()),
];

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.0)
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
    /// What the address in each buffer argument is known to be a multiple of.
    pub buffer_align: u32,
    /// Runs the verifier after each pass.
    pub verify: bool,
}

/// Lowers a module's kernel. `observe` sees the module after each pass.
pub fn lower(module: &mut Module, options: &Options, observe: &mut dyn FnMut(&'static str, &mut Module)) -> Result<()> {
    for &(name, pass) in PASSES {
        let Kernel { function, interface } =
            module.kernel.take().ok_or_else(|| Error::Invalid("the module has no kernel".into()))?;
        let mut context = Context { module, kernel: function, interface, target: options.target, options };
        pass(&mut context)?;
        module.kernel = Some(Kernel { function: context.kernel, interface: context.interface });
        if let Some(Err(error)) = options.verify.then(|| verify(module)) {
            return Err(Error::Bug { pass: name, problem: error.to_string(), module: text::print(module) });
        }
        observe(name, module);
    }
    Ok(())
}

struct Context<'m, 'a> {
    module: &'m mut Module,
    kernel: FuncId,
    interface: KernelInterface,
    target: &'a Target,
    options: &'a Options<'a>,
}

impl Context<'_, '_> {
    fn each<T>(&mut self, mut pass: impl FnMut(&mut Function) -> T) -> Result<()> {
        self.each_with_globals(|func, _| pass(func))
    }

    fn each_if<T>(&mut self, wanted: bool, pass: impl FnMut(&mut Function) -> T) -> Result<()> {
        if wanted { self.each(pass) } else { Ok(()) }
    }

    fn each_with_globals<T>(&mut self, mut pass: impl FnMut(&mut Function, &Globals) -> T) -> Result<()> {
        let Module { functions, globals, .. } = &mut *self.module;
        functions.values_mut().filter(|func| !func.is_declaration()).for_each(|func| _ = pass(func, globals));
        Ok(())
    }

    fn optimize(&mut self) -> Result<()> {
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

    fn unroll(&mut self) -> Result<()> {
        let (func, mut room) = (&mut self.module.functions[self.kernel], unroll::KERNEL_SIZE);
        let mut levels = 0;
        while self.options.optimize
            && levels < MAX_ROUNDS
            && unroll::unroll_for_arrays(func, &self.target.features, &mut room)
        {
            levels += 1;
            remove_constant_params(func);
            rounds::simplify_instructions(func, &self.module.globals);
        }
        if levels == 0 { Ok(()) } else { self.optimize() }
    }

    fn hoist(&mut self) -> Result<()> {
        let aliasing = self.aliasing();
        self.each_if(self.options.optimize, |func| hoist_loads(func, &aliasing) && lower_vectors(func))
    }

    fn merge(&mut self) -> Result<()> {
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

    fn inactive_loads(&mut self) -> Result<()> {
        // The driver keeps an access to a bound buffer inside it.
        if self.target.quirks.runs_inactive_uniform_loads && self.target.features.device_addresses {
            let (func, can_ask) = (&mut self.module.functions[self.kernel], self.target.features.subgroups);
            let cured = if can_ask { guard_uniform_loads(func, &mut self.interface) } else { Default::default() };
            vary_load_addresses(func, &cured);
        }
        Ok(())
    }

    fn inline(&mut self) -> Result<()> {
        self.kernel = inline::inline_calls(self.module, self.kernel)?;
        Ok(())
    }

    fn images(&mut self) -> Result<()> {
        lower_images(&mut self.module.functions[self.kernel], &mut self.interface);
        Ok(())
    }

    fn halves(&mut self) -> Result<()> {
        let has_halves = self.target.features.fp16;
        let is_native = |site| has_halves && !matches!(site, Site::Op(op, _) if !exists_for_halves(op));
        self.each(|func| lower_bit_size(func, |site| (site.ty().lane() == Type::F16 && !is_native(site)).then_some(32)))
    }

    fn inline_maths(&mut self) -> Result<()> {
        if self.module.functions.len() == 1 {
            return Ok(());
        }
        self.optimize()?;
        self.inline()?;
        self.each_with_globals(|func, globals| lower_copies(func, globals) | lower_vectors(func))?;
        self.optimize()
    }

    fn check_features(&mut self) -> Result<()> {
        let (func, features) = (&self.module.functions[self.kernel], &self.target.features);
        let uses_type = |test: fn(Type) -> bool| func.uses().any(|value| test(func.ty(value)));
        let is_wide_atomic = |inst: &Instruction| inst.op == Op::Atomic && func.ty(inst.result()) == Type::I64;
        let missing = if !features.images && self.interface.arguments.iter().any(|argument| argument.image.is_some()) {
            "images"
        } else if !features.fp64 && uses_type(|ty| ty.lane() == Type::F64) {
            "doubles (fp64)"
        } else if !features.int64_atomics && func.instructions().any(is_wide_atomic) {
            "64-bit atomics"
        } else {
            return Ok(());
        };
        let lacking = if self.target.is_portable() { "the portable profile" } else { "the target" };
        Err(Error::Unsupported(format!("it needs {missing}, which {lacking} lacks")))
    }

    fn collectives(&mut self) -> Result<()> {
        let subgroups = match (self.target.features.subgroups, self.target.quirks.miscounts_subgroups) {
            (false, _) => Subgroups::Absent,
            (true, true) => Subgroups::Miscounted,
            (true, false) => Subgroups::Native,
        };
        lower_workgroup_collectives(self.module, self.kernel);
        self.each(|func| lower_subgroups(func, subgroups) | promote_variables(func))
    }

    fn drain_barriers(&mut self) -> Result<()> {
        if self.target.quirks.abandons_barriers {
            drain_barriers(self.module, self.kernel);
        }
        Ok(())
    }

    fn arguments(&mut self) -> Result<()> {
        arguments::lower_arguments(&mut self.module.functions[self.kernel], &self.interface);
        Ok(())
    }

    fn work_items(&mut self) -> Result<()> {
        let required_size = self.interface.required_work_group_size;
        let id_bits = if self.target.features.int64 { 64 } else { 32 };
        self.each(|func| work_items::lower_work_items(func, required_size, id_bits))
    }

    fn scratch(&mut self) -> Result<()> {
        let policy = scratch::Policy {
            spaces: &[Space::Private],
            threshold: SELECT_THRESHOLD_BYTES,
            size_and_align: &scratch::natural_size_and_align,
        };
        lower_variables_to_scratch(&mut self.module.functions[self.kernel], &mut self.interface.scratch_size, &policy)?;
        self.interface.scratch_size = self.interface.scratch_size.next_multiple_of(4);
        Ok(())
    }

    fn memory(&mut self) -> Result<()> {
        let size = &mut self.interface.scratch_size;
        let buffered = (*size > self.target.limits.function_scratch_bytes).then(|| {
            // Each work-item's part of the buffer is aligned for any type.
            *size = size.next_multiple_of(128);
            *size
        });
        lower_accesses(&mut self.module.functions[self.kernel], &self.interface, &self.target.features, buffered)
    }

    fn bit_size(&mut self) -> Result<()> {
        let features = &self.target.features;
        let width_for = |site: Site| {
            let is_native =
                features.has_int(site.ty().bits()) && !matches!(site, Site::Op(op, _) if !exists_when_narrow(op));
            (!is_native && !site.ty().is_float()).then_some(32)
        };
        self.each(|func| lower_bit_size(func, width_for))
    }

    fn word_pairs(&mut self) -> Result<()> {
        if self.target.features.int64 {
            return Ok(());
        }
        // Vectors that are only made and taken apart must go, even with the optimiser off.
        self.tidy().and_then(|()| self.each(split_wide_integers))
    }

    fn shading_language(&mut self) -> Result<()> {
        if !self.target.features.is_shading_language {
            return Ok(());
        }
        restrict_to_shading_languages(&mut self.module.functions[self.kernel], self.options.is_relaxed)
    }

    fn loop_canary(&mut self) -> Result<()> {
        let func = &mut self.module.functions[self.kernel];
        if self.target.quirks.caps_loops && add_loop_canary(func, &self.target.features) {
            dismiss_padding_lanes(func, !self.target.features.is_shading_language);
        }
        Ok(())
    }

    fn structurize(&mut self) -> Result<()> {
        let policy = structurize::Policy {
            flag_loops: self.target.quirks.loses_values_after_loops,
            max_depth: self.target.limits.nesting_depth,
        };
        structurize::structurize(&mut self.module.functions[self.kernel], policy)?;
        self.each(|func| remove_constant_params(func) | remove_dead_code(func))
    }

    fn inputs(&mut self) -> Result<()> {
        let func = &mut self.module.functions[self.kernel];
        inputs::place_inputs(func, &mut self.interface, self.target);
        if !self.target.features.int64 {
            split_wide_integers(func);
        }
        self.tidy()
    }

    fn bindings(&mut self) -> Result<()> {
        if self.target.features.device_addresses {
            return Ok(());
        }
        bind_buffers(&self.module.functions[self.kernel], &mut self.interface, self.target.limits.storage_buffers)
    }

    /// Leaves the edges alone.
    fn tidy(&mut self) -> Result<()> {
        self.each_with_globals(|func, globals| {
            (0..MAX_ROUNDS).all(|_| rounds::simplify_instructions(func, globals).built | remove_constant_params(func));
            remove_dead_code(func)
        })
    }
}
