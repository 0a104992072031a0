//! The order of the passes, from the front end's IR to what the back end takes.

mod context;

use vulclan_ir::link::{Library, Linker};
use vulclan_ir::{Kernel, Module, Target, text, verify};

use self::context::Context;
use crate::memory::copies::lower_copies;
use crate::memory::generic::dispatch_generic_accesses;
use crate::memory::globals::place_globals;
use crate::memory::indexing::lower_indexing_to_selects;
use crate::memory::promote::promote_variables;
use crate::memory::split::split_variables;
use crate::numeric::cancellation::keep_operands_apart;
use crate::numeric::conversions::{convert_words_by_halves, lower_conversions};
use crate::numeric::division::refine_division;
use crate::numeric::elementary::expand_elementary_functions;
use crate::numeric::float_ops::lower_float_ops;
use crate::numeric::integer_ops::lower_integer_ops;
use crate::numeric::maths_repairs::repair_maths;
use crate::numeric::nan_tests::test_nans_by_bits;
use crate::numeric::narrow_types::{erase_halves, erase_narrow_integers};
use crate::numeric::vectors::lower_vectors;
use crate::opt::rolled::keep_loops_rolled;
use crate::quirks::denormal_order::flush_extremes;
use crate::quirks::double_rounding::mend_double_rounding;
use crate::quirks::float_zero::hide_float_zeros;
use crate::quirks::short_products::hide_short_extensions;
use crate::quirks::signed_compare::avoid_signed_comparisons;
use crate::quirks::zero_division::hide_zeros_in_divisions;
use crate::{Error, Result, barrier_loops, builtin_calls, link};

type Pass = (&'static str, fn(&mut Context) -> Result<()>);

const PASSES: &[Pass] = &[
    ("builtin-calls", |c| builtin_calls::lower_builtin_calls(c.module).map(drop)),
    ("link", |c| {
        link::link_libraries(c.module, c.kernel, &mut Linker::new(c.options.libraries.to_vec()), &c.target.capabilities)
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
    ("denormal-order", |c| c.each_if(c.target.workarounds.misorders_denormals, flush_extremes)),
    ("link-maths", |c| {
        link::link_maths(c.module, c.kernel, &mut Linker::new(vec![c.options.maths]), &c.target.capabilities)
    }),
    ("inline-maths", |c| c.inline_maths()),
    ("check-features", |c| c.check_features()),
    // It needs the parameters, and must not see the workarounds' loops and loads.
    ("usage", |c| c.usage()),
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
        c.each_if(!c.target.capabilities.exact_division, |func| refine_division(func, c.options.exact_singles))
    }),
    ("float-ops", |c| c.each(|func| lower_float_ops(func, c.target))),
    ("double-rounding", |c| c.each_if(c.target.workarounds.misrounds_doubles, mend_double_rounding)),
    ("conversions", |c| c.each(|func| lower_conversions(func, c.target.capabilities.fp16))),
    ("erase-halves", |c| c.each_if(!c.target.capabilities.fp16, erase_halves)),
    // Offsets are simplified first, so that their alignment shows.
    ("memory", |c| c.optimize().and_then(|()| c.memory())),
    // The optimiser may make narrow ops, so it runs before they are widened and not again until they are gone.
    ("bit-size", |c| c.optimize().and_then(|()| c.bit_size())),
    ("integer-ops", |c| c.each(lower_integer_ops)),
    ("narrow-types", |c| c.each(|func| erase_narrow_integers(func, &c.target.capabilities))),
    ("word-pairs", |c| c.word_pairs()),
    ("word-conversions", |c| c.each_if(!c.target.capabilities.round_to_even.single, convert_words_by_halves)),
    ("nan-tests", |c| c.each_if(!c.target.capabilities.preserve_special_values.single, test_nans_by_bits)),
    ("optimize-late", |c| c.optimize()),
    // From here on the optimiser would undo the cures, or the structure.
    ("cancellation", |c| c.each_if(c.may_lose_special_values(), keep_operands_apart)),
    ("shading-language", |c| c.shading_language()),
    ("float-zero", |c| {
        c.each_if(c.target.workarounds.folds_float_zero || c.may_lose_special_values(), hide_float_zeros)
    }),
    ("zero-division", |c| c.each_if(c.target.workarounds.folds_zero_division, hide_zeros_in_divisions)),
    ("signed-compare", |c| c.each_if(c.target.workarounds.miscompares_longs, avoid_signed_comparisons)),
    ("short-products", |c| c.each_if(c.target.workarounds.loses_short_products, hide_short_extensions)),
    ("loop-canary", |c| c.loop_canary()),
    ("barrier-loops", |c| c.each(barrier_loops::nest_barrier_free_cycles)),
    ("structurize", |c| c.structurize()),
    ("rolled-loops", |c| {
        c.target.tuning.unrolled_accesses.map_or(Ok(()), |most| c.each(|func| keep_loops_rolled(func, most)))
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
        let _span = tracing::debug_span!("pass", name).entered();
        let Kernel { function, interface } =
            module.kernel.take().ok_or_else(|| Error::Invalid("the module has no kernel".into()))?;
        let mut context = Context { module, kernel: function, interface, target: options.target, options };
        let passed = pass(&mut context);
        // A pass that was cut short may fail in any way.
        context.check_growth().and(passed)?;
        module.kernel = Some(Kernel { function: context.kernel, interface: context.interface });
        if let Some(Err(error)) = options.verify.then(|| verify(module)) {
            return Err(Error::Bug { pass: name, problem: error.to_string(), module: text::print(module) });
        }
        observe(name, module);
    }
    Ok(())
}
