//! The order of the passes, with the reason for each place that matters.

use vulclan_ir::Invariant::*;

use super::{Phase, optimizer, pass};
use crate::annotations::drop_annotations;
use crate::arguments::lower_arguments;
use crate::barrier_loops::nest_barrier_free_cycles;
use crate::builtin_calls::lower_builtin_calls;
use crate::collectives::lower_workgroup_collectives;
use crate::float_atomics::lower_float_atomics;
use crate::inputs::place_inputs;
use crate::memory::copies::lower_copies;
use crate::memory::generic::dispatch_generic_accesses;
use crate::memory::globals::place_constants;
use crate::memory::indexing::lower_indexing_to_selects;
use crate::memory::local::lower_local_memory;
use crate::memory::promote::promote_variables;
use crate::memory::split::split_variables;
use crate::numeric::cancellation::keep_operands_apart;
use crate::numeric::conversions::{convert_words_by_halves, lower_conversions};
use crate::numeric::denormals::keep_denormal_doubles;
use crate::numeric::dot_products::lower_dot_products;
use crate::numeric::elementary::expand_elementary_functions;
use crate::numeric::float_ops::lower_float_ops;
use crate::numeric::integer_ops::lower_integer_ops;
use crate::numeric::maths_repairs::repair_maths;
use crate::numeric::nan_tests::test_nans_by_bits;
use crate::numeric::narrow_types::{erase_halves, erase_narrow_integers};
use crate::numeric::packed_halves::pack_halves;
use crate::numeric::vectors::lower_vectors;
use crate::opaque::expand_opaque;
use crate::opt::dead_code::remove_dead_code;
use crate::opt::narrow::narrow_integers;
use crate::opt::rounds::tidy;
use crate::portable::word_pairs::split_wide_integers;
use crate::quirks::barrier_drain::drain_barriers;
use crate::quirks::denormal_order::flush_extremes;
use crate::quirks::double_rounding::mend_double_rounding;
use crate::quirks::float_broadcasts::hide_broadcast_values;
use crate::quirks::float_zero::hide_float_zeros;
use crate::quirks::negative_zero::hide_negative_zero_bounds;
use crate::quirks::short_products::hide_short_extensions;
use crate::quirks::signed_compare::avoid_signed_comparisons;
use crate::quirks::uniform_chains::cut_uniform_chains;
use crate::quirks::zero_division::hide_zeros_in_divisions;
use crate::relax::keep_relaxed_bounds;
use crate::subgroups::lower_subgroup_ops;
use crate::work_items::assume_zero_offset;

pub(super) const PHASES: &[Phase] = &[
    LINK,
    SIMPLIFY,
    OPTIMIZE,
    MATHS,
    INTERFACE,
    PRIVATE_MEMORY,
    FLOATS,
    MEMORY,
    INTEGERS,
    WORKAROUNDS,
    STRUCTURE,
    FINISH,
];

const LINK: Phase = Phase {
    name: "link",
    passes: &[
        pass("builtin-calls", |c| lower_builtin_calls(c.module)),
        pass("link", |c| c.link_libraries()),
        pass("annotations", |c| c.each(drop_annotations)),
        // Callees are made small before they are copied.
        pass("promote", |c| c.each(promote_variables)),
        pass("inline", |c| c.inline()),
    ],
    establishes: &[Inlined],
};

const SIMPLIFY: Phase = Phase {
    name: "simplify",
    passes: &[
        // Optimising first shows which variables each copy is between, and which argument each image is.
        optimizer("optimize-inlined"),
        pass("copies", |c| c.each_with_globals(lower_copies)),
        pass("images", |c| c.lower_images()),
        pass("vectors", |c| c.each(lower_vectors)),
        // libclc has no halves, and computing them as singles rounds correctly.
        pass("halves", |c| c.widen_halves()),
    ],
    establishes: &[PlainAccesses, Scalar],
};

const OPTIMIZE: Phase = Phase {
    name: "optimize",
    passes: &[
        // Dead and repeated maths goes before it grows into libclc's code.
        optimizer("optimize"),
        // An unrolled maths function may get constant arguments.
        pass("unroll", |c| c.unroll()).when(|c| c.options.optimize),
        optimizer("optimize-unrolled"),
        // These two need the parameters, for their qualifiers and their alignment.
        pass("hoist", |c| c.hoist()).when(|c| c.options.optimize),
        pass("merge", |c| c.merge()).when(|c| c.options.optimize),
        // A variable that has become values may have been a vector.
        pass("vectors-optimized", |c| c.each(lower_vectors)),
    ],
    establishes: &[],
};

const MATHS: Phase = Phase {
    name: "maths",
    passes: &[
        // The pointers' spaces are known by now, and the arithmetic in the expansions is still to be lowered.
        pass("float-atomics", |c| c.each(|func| lower_float_atomics(func, c.target))),
        pass("relaxed-bounds", |c| c.each(keep_relaxed_bounds))
            .when(|c| c.options.is_relaxed && !c.has().hardware_exp2_log2),
        pass("maths-repairs", |c| c.each(repair_maths)),
        // The repairs use these functions too.
        pass("elementary", |c| c.each(expand_elementary_functions)),
        pass("denormal-order", |c| c.each(flush_extremes)).when(|c| c.needs().misorders_denormals),
        pass("link-maths", |c| c.link_maths()),
        pass("optimize-library", |c| c.optimize()).when(|c| c.has_callees()),
        pass("inline-maths", |c| c.inline()).when(|c| c.has_callees()),
        pass("copies-maths", |c| c.each_with_globals(lower_copies)),
        pass("vectors-maths", |c| c.each(lower_vectors)),
        optimizer("optimize-maths"),
        pass("vectors-maths-optimized", |c| c.each(lower_vectors)),
    ],
    establishes: &[NoLibraryMaths],
};

const INTERFACE: Phase = Phase {
    name: "interface",
    passes: &[
        pass("check-features", |c| c.check_features()),
        // The analysis needs the parameters, and must not see the loops and loads that workarounds add.
        pass("usage", |c| c.find_usage()),
        pass("zero-offset", |c| c.each(assume_zero_offset)).when(|c| c.options.assumptions.zero_offset),
        pass("read-only", |c| c.mark_read_only_loads()).when(|c| c.options.optimize),
        // These two come after "merge", which could not see through the sums that they make.
        pass("offsets", |c| c.narrow_offsets()).when(|c| c.options.optimize),
        pass("narrow", |c| c.each(|func| narrow_integers(func, c.options.assumptions.small_ids)))
            .when(|c| c.options.optimize),
        pass("subgroup-ops", |c| c.each(|func| lower_subgroup_ops(func, &c.target.capabilities))),
        pass("collectives", |c| Ok(lower_workgroup_collectives(c.module, c.kernel))),
        pass("subgroups", |c| c.lower_subgroups()),
        // It adds a local variable, and needs the work-item ops to tell what diverges.
        pass("barrier-drain", |c| Ok(drain_barriers(c.module, c.kernel))).when(|c| c.needs().abandons_barriers),
        pass("arguments", |c| c.on_kernel(|func, interface| lower_arguments(func, interface))),
        pass("work-items", |c| c.lower_work_items()),
    ],
    establishes: &[NoParameters],
};

const PRIVATE_MEMORY: Phase = Phase {
    name: "private memory",
    passes: &[
        pass("generic-pointers", |c| c.each(dispatch_generic_accesses)),
        pass("scratch", |c| c.move_to_scratch()),
        // What did not go to scratch is small enough for selects, after which nothing keeps it in memory.
        pass("selects", |c| c.each(lower_indexing_to_selects)),
        pass("vectors-selected", |c| c.each(lower_vectors)),
        pass("split", |c| c.each(split_variables)),
        pass("promote-split", |c| c.each(promote_variables)),
        pass("dead-addresses", |c| c.each(remove_dead_code)),
    ],
    establishes: &[NoPrivateVariables],
};

const FLOATS: Phase = Phase {
    name: "floats",
    passes: &[
        // Refinement uses `ffma`, which may then be emulated with conversions and 64-bit integer ops.
        pass("division", |c| c.refine_division()).when(|c| !c.has().exact_division),
        pass("float-ops", |c| c.each(|func| lower_float_ops(func, c.target))),
        pass("double-rounding", |c| c.each(mend_double_rounding)).when(|c| c.needs().misrounds_doubles),
        // It must see all the arithmetic that the passes above make.
        pass("denormals", |c| c.each(keep_denormal_doubles))
            .when(|c| c.needs().flushes_doubles && c.options.keeps_denormals),
        pass("conversions", |c| c.each(|func| lower_conversions(func, c.target.capabilities.fp16))),
        pass("erase-halves", |c| c.each(erase_halves)).when(|c| !c.has().fp16),
    ],
    establishes: &[VulkanFloats],
};

const MEMORY: Phase = Phase {
    name: "memory",
    passes: &[
        pass("globals", |c| place_constants(c.module, c.kernel, &mut c.interface)),
        // Offsets are simplified first, so that their alignment shows.
        optimizer("optimize-offsets"),
        pass("local-memory", |c| lower_local_memory(c.module, c.kernel, &mut c.interface, c.target)),
        pass("memory", |c| c.lower_accesses()),
    ],
    establishes: &[NoPointers],
};

const INTEGERS: Phase = Phase {
    name: "integers",
    passes: &[
        // The optimiser may make narrow ops, so it runs before they are widened and not again until they are gone.
        optimizer("optimize-addresses"),
        pass("bit-size", |c| c.widen_integers()),
        pass("dot-products", |c| c.each(lower_dot_products)).when(|c| !c.has().integer_dot_product),
        pass("integer-ops", |c| c.each(lower_integer_ops)),
        pass("narrow-types", |c| c.each(|func| erase_narrow_integers(func, &c.target.capabilities))),
        // Vectors that are only made and taken apart must go, even with the optimiser off.
        pass("tidy-integers", |c| c.each_with_globals(tidy)).when(|c| !c.has().int64),
        pass("word-pairs", |c| c.each(split_wide_integers)).when(|c| !c.has().int64),
    ],
    establishes: &[VulkanIntegers],
};

const WORKAROUNDS: Phase = Phase {
    name: "workarounds",
    passes: &[
        pass("word-conversions", |c| c.each(convert_words_by_halves)).when(|c| !c.has().round_to_even.single),
        pass("nan-tests", |c| c.each(test_nans_by_bits)).when(|c| !c.has().preserve_special_values.single),
        // The passes below must see every constant that the driver could find.
        optimizer("optimize-late"),
        pass("cancellation", |c| c.each(keep_operands_apart)).when(|c| c.may_lose_special_values()),
        pass("shading-language", |c| c.restrict_to_shading_languages()).when(|c| c.target.is_shading_language),
        pass("float-zero", |c| c.each(hide_float_zeros))
            .when(|c| c.needs().folds_float_zero || c.may_lose_special_values()),
        pass("zero-division", |c| c.each(hide_zeros_in_divisions)).when(|c| c.needs().folds_zero_division),
        pass("negative-zero", |c| c.each(hide_negative_zero_bounds)).when(|c| c.needs().loses_negative_zero_bounds),
        pass("signed-compare", |c| c.each(avoid_signed_comparisons)).when(|c| c.needs().miscompares_longs),
        pass("short-products", |c| c.each(hide_short_extensions)).when(|c| c.needs().loses_short_products),
        pass("float-broadcasts", |c| c.each(hide_broadcast_values)).when(|c| c.needs().mistypes_broadcasts),
        // It counts the arithmetic that the passes above add. A browser would lose sight of which barriers are uniform.
        pass("uniform-chains", |c| c.each(cut_uniform_chains))
            .when(|c| c.needs().retraces_uniform_addresses && !c.target.is_shading_language),
        pass("loop-canary", |c| c.add_loop_canary()).when(|c| c.needs().caps_loops),
    ],
    establishes: &[],
};

const STRUCTURE: Phase = Phase {
    name: "structure",
    passes: &[
        pass("barrier-loops", |c| c.each(nest_barrier_free_cycles)),
        // From here on no pass changes an edge.
        pass("structurize", |c| c.structurize()),
        pass("rolled-loops", |c| c.keep_loops_rolled()),
        // Bound buffers need no guard, since the driver keeps each access within the buffer.
        pass("inactive-loads", |c| c.guard_inactive_loads())
            .when(|c| c.needs().runs_inactive_uniform_loads && c.has().device_addresses),
    ],
    establishes: &[Structured],
};

const FINISH: Phase = Phase {
    name: "finish",
    passes: &[
        pass("packed-halves", |c| c.each(pack_halves)).when(|c| c.has().fp16 && c.target.tuning.packed_halves),
        pass("opaque", |c| c.each(expand_opaque)),
        // Only the inputs that are still used get a place.
        pass("inputs", |c| c.on_kernel(|func, interface| place_inputs(func, interface, c.target))),
        pass("input-pairs", |c| c.each(split_wide_integers)).when(|c| !c.has().int64),
        pass("tidy", |c| c.each_with_globals(tidy)),
        pass("bindings", |c| c.bind_buffers()).when(|c| !c.has().device_addresses),
    ],
    establishes: &[Placed],
};
