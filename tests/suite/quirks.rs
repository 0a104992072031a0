//! Each fault of a driver: the workaround gives the right answer everywhere, and without it the answer is wrong exactly on
//! the drivers that have the fault. These run in a child process, since some faults are crashes.

use serde_json::json;

use crate::support::{Finished, Folder, device, edited, has_fault};

/// `expected` is the buffer `out`, as it is printed.
#[track_caller]
fn needs_its_workaround(workaround: &str, source: &str, launch: &str, expected: &str) {
    let exposed = edited(device().target(), json!({"workarounds": {workaround: false}}));
    // With AVX-512, lavapipe rounds doubles by an instruction that is right.
    let folder = Folder::new().env("GALLIUM_OVERRIDE_CPU_CAPS", "avx");
    let folder = folder.with("k.cl", source).with("exposed.json", exposed.to_json());
    let run = |flags: &str| folder.vulclan(&format!("run k.cl {launch} --print out --timeout 60 {flags}"));
    let is_right = |finished: &Finished| {
        finished.code == Some(0) && finished.stdout.split_whitespace().eq(expected.split_whitespace())
    };
    for flags in ["--device interp", "", "--target default"] {
        let finished = run(flags);
        assert!(is_right(&finished), "wrong with `{flags}`: {finished:#?}");
    }

    let finished = run("--target exposed.json");
    let has_all_values = finished.stdout.split_whitespace().count() == expected.split_whitespace().count();
    let has_wrong_values = finished.code == Some(0) && has_all_values && !is_right(&finished);
    // The driver's compiler aborts, and its kernels fault.
    let has_crashed =
        finished.code.is_none() || finished.code == Some(2) && finished.stderr.contains("crashed the driver");
    let shows_the_fault = has_wrong_values || has_crashed;
    assert!(shows_the_fault || is_right(&finished), "it failed for another reason: {finished:#?}");
    assert!(
        has_fault(workaround).is_none_or(|known| known == shows_the_fault),
        "without the workaround: {finished:#?}"
    );
}

#[test]
fn a_value_loaded_in_a_loop_outlives_it() {
    let source = "kernel void k(global int *out, global const int *a) {
        int i = get_global_id(0), w;
        for (;;) { w = a[i]; if (w > 4) break; i++; }
        out[get_global_id(0)] = w;
    }";
    needs_its_workaround(
        "loses_values_after_loops",
        source,
        "--global 8 --arg zeros:8 --arg 1,5,2,3,6,7,0,8",
        "5 5 6 6 6 7 8 8",
    );
}

#[test]
fn a_value_that_is_also_the_next_state_outlives_its_loop() {
    let source = "kernel void k(global long *out) {
        int i = get_global_id(0), left = out[i] & 15, table[2] = { 1, -1 };
        char start = out[i], x = start;
        do x = start >> (table[x & 1] & 7); while (left-- > 0);
        out[i] = x;
    }";
    needs_its_workaround(
        "loses_values_after_loops",
        source,
        "--global 4 --arg 48,33,66,103 --without int8",
        "24 16 33 51",
    );
}

#[test]
fn a_guarded_load_through_null_does_not_run() {
    let source = "kernel void k(global int *out, global const int *p) { out[get_global_id(0)] = p ? *p : 7; }";
    needs_its_workaround("runs_inactive_uniform_loads", source, "--global 4 --arg zeros:4 --arg null", "7 7 7 7");
}

#[test]
fn work_items_outlast_a_subgroup_that_returned() {
    let source = "kernel void k(global int *out, int rounds) {
        local int ring[8];
        int id = get_local_id(0), x = id;
        if (id >= 8) return;
        for (int i = 0; i < rounds; i++) {
            ring[id] = x; barrier(CLK_LOCAL_MEM_FENCE);
            x = ring[(id + 1) % 8]; barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[id] = x;
    }";
    needs_its_workaround(
        "abandons_barriers",
        source,
        "--global 16 --local 16 --arg zeros:8 --arg 3",
        "3 4 5 6 7 0 1 2",
    );
}

#[test]
fn arithmetic_with_zero_keeps_special_values() {
    let source =
        "kernel void k(global float *out) { out[0] *= 0.0f; out[1] += 0.0f; out[2] = 0.0f - out[2]; out[3] *= 0.0f; }";
    needs_its_workaround("folds_float_zero", source, "--global 1 --arg inf,-0,0,-1", "NaN 0.0 0.0 -0.0");
}

#[test]
fn division_with_zero_keeps_special_values() {
    let source = "kernel void k(global double *out) {
        out[0] = 0.0 / out[0]; out[1] /= 0.0; out[2] = 0.0f / (float)out[2];
        float step = 0, sum = 0;
        for (int i = 0; i < 3; i++, step += 1) sum += (float)out[3] / step;
        out[3] = sum;
    }";
    needs_its_workaround("folds_zero_division", source, "--global 1 --arg 0,-1,-2,1", "NaN -inf -0.0 inf");
}

#[test]
fn doubles_round_ties_to_even() {
    // Mesa 26.2 is wrong only for values that differ by lane.
    let source = "kernel void k(global double *out) {
        int i = get_global_id(0);
        out[i] = i < 2 ? rint(out[i]) : trunc(out[i]);
    }";
    needs_its_workaround(
        "misrounds_doubles",
        source,
        "--global 4 --arg 1.5,-2.5,-0.3,33554432.75",
        "2.0 -2.0 -0.0 33554432.0",
    );
}

#[test]
fn the_greater_of_two_denormals_is_right_or_flushed() {
    // Flushing gives 0, and keeping gives 1. The other denormal is 2.
    let source = "kernel void k(global uint *out) {
        size_t i = get_global_id(0);
        out[i] = (as_uint(fmax(as_float(out[i]), as_float(out[i] ^ 3))) & 3) < 2;
    }";
    needs_its_workaround("misorders_denormals", source, "--global 2 --arg 0x80000001,0x80000002", "1 1");
}

#[test]
fn an_extended_integer_compares_with_a_constant() {
    // The optimiser would compare these as words.
    let source = "kernel void k(global int *out) { size_t i = get_global_id(0); out[i] = (long)out[i] < 255; }";
    needs_its_workaround("miscompares_longs", source, "--global 4 --arg -7,254,255,1000 -cl-opt-disable", "1 1 0 0");
}

#[test]
fn a_loop_that_is_cut_short_is_an_error() {
    let source = "kernel void k(global uint *out, int n) { uint x = out[0]; for (int i = 0; i < n; i++) x = x * 3 + 1; out[0] = x; }";
    let exposed = edited(device().target(), json!({"workarounds": {"caps_loops": false}}));
    let folder = Folder::new().with("k.cl", source).with("exposed.json", exposed.to_json());
    let run = |passes: u32, flags: &str| {
        folder.vulclan(&format!("run k.cl --global 1 --arg 1 --arg {passes} --check {flags}"))
    };
    run(65_000, "").succeeds();
    let long = run(70_000, "");
    if has_fault("caps_loops").unwrap_or(long.code != Some(0)) {
        long.fails_with(2, "cut a loop short");
        run(70_000, "--target exposed.json").fails_with(1, "mismatch");
    } else {
        long.succeeds();
    }
}

#[test]
fn the_lanes_that_pad_a_subgroup_hold_no_loop_open() {
    let source = "kernel void k(global int *out, global const int *next) {
        for (int at = get_global_id(0); at >= 0; at = next[at]) atomic_inc(out);
    }";
    let folder = Folder::new().with("k.cl", source);
    for local in [1, 3, 12] {
        let launch =
            format!("run k.cl --global 12 --local {local} --arg 0 --arg -1,0,1,2,3,4,5,6,7,8,9,10 --print out");
        assert_eq!(folder.vulclan(&launch).succeeds().trim(), "78");
    }
}

#[test]
fn deep_nesting_is_flattened() {
    let opening: String = (0..150).map(|level| format!("if (x > {level}) {{ out[i] += {level};\n")).collect();
    let source = format!(
        "kernel void k(global int *out) {{ int i = get_global_id(0), x = out[i];\n{opening}{} }}",
        "}".repeat(150)
    );
    Folder::new().with("k.cl", source).vulclan("run k.cl --global 160 --arg range:160 --check").succeeds();
}

#[test]
fn zeros_that_the_driver_works_out_itself_keep_special_values() {
    let source = "kernel void k(global float *out) {
        float weights[9] = { -1, 0, 1, -2, 0, 2, -1, 0, 1 }, step = -1, sums[2] = { 0, 0 };
        for (int i = 0; i < 9; i++) sums[0] += weights[i] * out[i % 3];
        for (int i = 0; i < 3; i++, step += 1) sums[1] += step * out[i];
        out[0] = sums[0]; out[2] = sums[1];
    }";
    needs_its_workaround("folds_float_zero", source, "--global 1 --arg 1,inf,3", "NaN inf NaN");
}

#[test]
fn the_top_half_of_a_product_of_shorts_is_kept() {
    let source = "kernel void k(global long *out) {
        size_t i = get_global_id(0);
        short v = out[i], u = out[i] >> 16, m = v;
        if (u & 1) m = ((long)u * v) >> 40;
        out[i] = m;
    }";
    // The optimiser would make this product one of words, which the driver gets right.
    let launch = "-cl-opt-disable --global 3 --arg 0x30007,0x3fff0,0x20007";
    needs_its_workaround("loses_short_products", source, launch, "0 -1 7");
}

#[test]
fn a_last_subgroup_that_is_not_full_is_counted() {
    let source = "kernel void k(global int *out) { out[0] = get_num_sub_groups() * get_max_sub_group_size() >= 12; }";
    needs_its_workaround("miscounts_subgroups", source, "-cl-std=CL3.0 --global 12 --local 12 --arg 0", "1");
}

#[test]
fn a_computed_float_is_broadcast() {
    let source = "kernel void k(global int *out) {
        out[get_global_id(0)] = sub_group_broadcast_first(get_sub_group_local_id() + 0.5f) * 2;
    }";
    needs_its_workaround("mistypes_broadcasts", source, "-cl-std=CL3.0 --global 4 --arg 0,0,0,0", "1 1 1 1");
}

#[test]
fn a_bound_of_negative_zero_keeps_its_sign() {
    let source = "kernel void k(global float *out) { out[get_global_id(0)] = fmax(-0.0f, out[get_global_id(0)]); }";
    needs_its_workaround("loses_negative_zero_bounds", source, "--global 3 --arg=-1,-2,3", "-0.0 -0.0 3.0");
}

/// Without the workaround, the drivers that need it would keep this test waiting until its timeout.
#[test]
fn a_table_is_indexed_by_a_long_computation_on_scalar_arguments() {
    let source = "kernel void k(global float *out, float x) { *out = atan2((double)x, 2.0); }";
    let output =
        Folder::new().with("k.cl", source).vulclan("run k.cl --global 1 --arg 0 --arg 0.5 --timeout 60 --print out");
    assert_eq!(output.succeeds(), "0.24497867\n");
}
