//! Every field of a target. A row gives its name in code and in files, its type and its default, and then:
//!
//! - `absent`: its value where a file leaves it out. For a new row that is what code did before the row existed, so
//!   that a saved target keeps its meaning. It never changes afterwards.
//! - `device`: its value when the target is used on a device, from the target's and the device's.
//! - `portable`: its value in the portable profile.
//! - `without`: the names by which `--without` turns it off.
//! - `needed` and `by`: a workaround's value on the drivers that have the fault.
//!
//! `runner/src/adapter/capabilities.rs` has the rows that ask a device for a capability and enable it.

use super::define::{Part, actual, kept, least, off, own, part, workarounds};
use super::values::{ByWidth, Driver, Independence, SpirvVersion};

const NONE: ByWidth = ByWidth::NONE;
const ALL: ByWidth = ByWidth::ALL;
const HALVES: ByWidth = ByWidth { half: true, ..NONE };

fn of_vulkan_1_1(_: SpirvVersion) -> SpirvVersion {
    SpirvVersion(1, 3)
}

/// Native halves are only right if their denormals are requested exactly where the device wants that.
fn denormals_on_device(own: ByWidth, device: ByWidth) -> ByWidth {
    ByWidth { half: device.half, ..least(own, device) }
}

part! {
    /// What code may use. A device that lacks one refuses the code, or gives wrong results.
    Capabilities {
        /// The latest that the device takes.
        spirv_version: SpirvVersion = SpirvVersion(1, 5), absent: SpirvVersion(1, 5), device: least,
            portable: of_vulkan_1_1;
        /// Without them, buffers are bound as arrays of words.
        device_addresses: bool = true, absent: true, device: least, portable: off;
        push_constant_bytes: u32 = 128, absent: 128, device: least, portable: kept;
        /// How many a kernel may have bound, where there are no device addresses.
        storage_buffers: u32 = 8, absent: 8, device: least, portable: kept;

        /// 8-bit arithmetic and buffer access.
        int8: bool = true, absent: true, device: least, portable: off, without: ["int8"];
        /// 16-bit integer arithmetic and buffer access.
        int16: bool = true, absent: true, device: least, portable: off, without: ["int16"];
        /// Without them, such integers are pairs of words, and a launch's IDs fit one word.
        int64: bool = true, absent: true, device: least, portable: off;
        /// Buffers can be accessed 16 bits at a time, whatever arithmetic there is.
        storage16: bool = true, absent: false, device: least, portable: off, without: ["int16"];
        /// Halves exist, however they round and whatever they keep.
        half_arithmetic: bool = false, absent: false, device: least, portable: off, without: ["fp16"];
        /// Arithmetic on halves that rounds to nearest, and keeps special values and denormals. It needs `int16`.
        fp16: bool = false, absent: false, device: least, portable: off, without: ["fp16"];
        fp64: bool = true, absent: true, device: least, portable: off, without: ["fp64"];
        /// Dot products of four packed bytes.
        integer_dot_product: bool = false, absent: false, device: least, portable: off;

        int64_atomics: bool = true, absent: true, device: least, portable: off, without: ["int64-atomics"];
        /// Without this, 64-bit atomics are for global memory alone.
        local_int64_atomics: bool = true, absent: true, device: least, portable: kept;
        /// Atomic addition of floats in buffers.
        global_float_add: ByWidth = NONE, absent: NONE, device: least, portable: off;
        /// Atomic minimum and maximum of floats in buffers.
        global_float_min_max: ByWidth = NONE, absent: NONE, device: least, portable: off;
        /// Atomic addition of floats in local memory.
        local_float_add: ByWidth = NONE, absent: NONE, device: least, portable: off;
        /// Atomic minimum and maximum of floats in local memory.
        local_float_min_max: ByWidth = NONE, absent: NONE, device: least, portable: off;

        /// Images, which can be written to in a format that the code does not name.
        images: bool = true, absent: true, device: least, portable: off, without: ["images"];
        /// Such an image can be read too. Otherwise a kernel that does so is compiled for each launch's formats.
        reads_without_format: bool = true, absent: false, device: least, portable: off, without: ["images"];

        /// Reductions and scans across a sub-group, of every type. Without them, each work-item is a sub-group.
        subgroups: bool = true, absent: true, device: least, portable: off, without: ["subgroups"];
        /// The sum of the sizes of sub-group that a kernel may require. Each is a power of two.
        subgroup_sizes: u32 = 255, absent: 0, device: actual, portable: kept;
        subgroup_votes: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        /// Ballots, and broadcasts.
        subgroup_ballots: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        /// Shuffles by an index or by a mask.
        subgroup_shuffles: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        /// Shuffles up and down.
        subgroup_relative_shuffles: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        subgroup_rotations: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        /// Reductions across a part of a sub-group.
        subgroup_clusters: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];
        subgroup_quads: bool = false, absent: false, device: least, portable: off, without: ["subgroups"];

        vulkan_memory_model: bool = true, absent: true, device: least, portable: off, without: ["memory-model"];
        /// Variables in local memory can be blocks with offsets, which all overlap.
        explicit_local_layout: bool = false, absent: false, device: least, portable: off;
        /// In such a block, a vector need only be aligned as its lanes are.
        explicit_local_scalar_layout: bool = false, absent: false, device: least, portable: off;
        /// Such a block can have 8-bit members.
        explicit_local_8_bit: bool = false, absent: false, device: least, portable: off, without: ["int8"];
        /// Such a block can have 16-bit members.
        explicit_local_16_bit: bool = false, absent: false, device: least, portable: off, without: ["int16"];

        /// Round-to-nearest-even can be requested.
        round_to_even: ByWidth = ALL, absent: ALL, device: least, portable: off;
        rounding_independence: Independence = Independence::All, absent: Independence::All, device: actual,
            portable: kept;
        /// Signed zeros, infinities and NaNs can be requested.
        preserve_special_values: ByWidth = ALL, absent: ALL, device: least, portable: off;
        /// Denormals can be requested, for one width and not all.
        preserve_denormals: ByWidth = HALVES, absent: HALVES, device: denormals_on_device, portable: off;
        denormal_independence: Independence = Independence::All, absent: Independence::All, device: actual,
            portable: kept;
        /// What a driver may do to float arithmetic can be said for each instruction.
        float_controls2: bool = false, absent: false, device: least, portable: off;
        /// `Fma` rounds once.
        fused_fma: ByWidth = NONE, absent: NONE, device: least, portable: kept, without: ["fma"];
        /// A single is divided by multiplying with a reciprocal, which takes denormals for zeros and gives none.
        flushing_reciprocal: bool = false, absent: false, device: least, portable: kept;
        /// `Exp2` and `Log2` of singles are a GPU's own instructions: within 2 ULP, with denormals taken for zeros.
        hardware_exp2_log2: bool = false, absent: false, device: least, portable: kept;
        /// Division and square roots are correctly rounded over the whole range.
        exact_division: bool = false, absent: false, device: least, portable: kept;
    }
}

part! {
    /// What makes code faster on a device.
    Tuning {
        /// The work-items in a sub-group, where that is known. No result may depend on it.
        subgroup_size: Option<u32> = None, absent: None, device: actual, portable: kept;
        /// How many work-groups are enough to give each part of the device one, where that is known.
        compute_units: Option<u32> = None, absent: None, device: actual, portable: kept;
        /// An access costs as much for each lane of a vector as for a scalar, so that a few wide scalars are best.
        accesses_by_lane: bool = false, absent: false, device: own, portable: kept;
        /// No buffer reaches 2 GiB, and an access is fastest as an argument plus a 32-bit index that is its own.
        short_offsets: bool = false, absent: false, device: least, portable: off;
        /// An access adds an unsigned word to an address that its sub-group shares, at no cost.
        unsigned_offsets: bool = false, absent: false, device: own, portable: off;
        /// Arithmetic on a pair of halves costs as much as on one.
        packed_halves: bool = false, absent: false, device: own, portable: off;
        /// The most memory accesses that the driver should unroll a loop into, if more gain nothing.
        unrolled_accesses: Option<u32> = None, absent: None, device: own, portable: kept;
        /// The largest scratch area kept in a Function array. Drivers compile larger ones slowly, or crash.
        function_scratch_bytes: u32 = 2048, absent: 2048, device: own, portable: kept;
    }
}

workarounds! {
    /// Memory is ordered without fences, and the driver would take one for a barrier. This is wrong on other drivers.
    implicit_fences: bool = false, absent: false, device: actual, needed: true, by: [Lavapipe22];
    /// A sub-group needs no barrier, and the driver would take one for a work-group's. This is wrong on other drivers.
    lockstep_subgroups: bool = false, absent: false, device: actual, needed: true, by: [Lavapipe];
    /// How deeply constructs may nest. lavapipe ignores conditions past 80 levels, and adds a few levels of its own.
    nesting_depth: Option<u32> = Some(72), absent: Some(72), device: own, needed: Some(72), by: [Lavapipe];
    /// A value loaded in a loop is lost to the lanes that leave it early.
    loses_values_after_loops: bool = true, absent: true, device: own, needed: true, by: [LavapipeBefore26, SwiftShader];
    /// A load whose address is the same in all lanes runs even when no lane is active.
    runs_inactive_uniform_loads: bool = true, absent: true, device: own, needed: true, by: [LavapipeAfter22];
    /// Loops stop silently after a fixed number of passes.
    caps_loops: bool = true, absent: true, device: own, needed: true, by: [LavapipeBefore26];
    /// A work-group stops soon after its first subgroup ends, though others still wait at barriers.
    abandons_barriers: bool = true, absent: true, device: own, needed: true, by: [Lavapipe];
    /// `x * 0`, `x + 0` and `0 - x` are folded whatever `x` is.
    folds_float_zero: bool = true, absent: true, device: own, needed: true, by: [LavapipeBefore26];
    /// `0 / x` is taken for 0 whatever `x` is, and `x / 0` as undefined.
    folds_zero_division: bool = true, absent: true, device: own, needed: true, by: [LavapipeAfter22];
    /// Rounding a double to an integer gets ties, large values or the sign of zero wrong.
    misrounds_doubles: bool = true, absent: true, device: own, needed: true, by: [Lavapipe];
    /// Comparing a sign-extended `long` with a constant gives the wrong answer.
    miscompares_longs: bool = true, absent: true, device: own, needed: true, by: [LavapipeBefore26];
    /// The top half of a product of sign-extended `short`s may be taken as undefined.
    loses_short_products: bool = true, absent: true, device: own, needed: true, by: [LavapipeAfter22];
    /// Denormal doubles are taken for zeros, as Vulkan allows and OpenCL does not. Opening a device tries this.
    flushes_doubles: bool = false, absent: false, device: actual, needed: true, by: [];
    /// `NMin` and `NMax` may give the wrong one of two denormals, unflushed.
    misorders_denormals: bool = true, absent: true, device: own, needed: true, by: [LavapipeAfter22];
    /// `NMin` and `NMax` take a constant -0 for +0.
    loses_negative_zero_bounds: bool = true, absent: false, device: own, needed: true, by: [LavapipeAfter22];
    /// Broadcasting the result of float arithmetic may crash the compiler.
    mistypes_broadcasts: bool = true, absent: false, device: own, needed: true, by: [LavapipeBefore26];
    /// The compiler takes exponential time over an address that is computed from scalar arguments alone.
    retraces_uniform_addresses: bool = true, absent: false, device: own, needed: true, by: [LavapipeBefore26];
    /// `NumSubgroups` leaves out a last one that is not full.
    miscounts_subgroups: bool = true, absent: true, device: own, needed: true, by: [LavapipeBefore26];
}
