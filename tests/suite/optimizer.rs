//! Each optimisation happens where it should, and only there. `random` checks that they keep results.

use serde_json::{Value, json};
use vulclan_runtime::{Arg, BuildOptions, Program, Target, WorkSize};

use crate::runtime_support::{checked_device, device};
use crate::support::{Folder, edited};

/// The kernel `k` after one stage, as text.
fn after(stage: &str, source: &str, target: &Target) -> String {
    let (program, mut text) = (Program::from_source(source, &BuildOptions::new(), target).unwrap(), String::new());
    let mut observe = |_: &str, passed: &str, print: &dyn Fn() -> String| text.extend((passed == stage).then(print));
    program.compile_observed(&["k"], target, &mut observe).unwrap();
    text
}

fn scratch_bytes(source: &str) -> u64 {
    let program = Program::from_source(source, &BuildOptions::new(), &Target::default()).unwrap();
    let interface = program.compile(&["k"], &Target::default()).unwrap().interface_json();
    serde_json::from_str::<Value>(&interface).unwrap()["kernels"][0]["scratch_size"].as_u64().unwrap()
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *p, global int *q, global int *restrict r, global int4 *v, int n) {{ {body} }}")
}

#[test]
fn long_loops_are_unrolled_only_to_free_an_array() {
    let with_array = |body: &str| {
        format!("constant char order[] = {{3, 0, 2, 1}}; {}", kernel(&format!("int a[20] = {{0}}; {body} *p = a[3];")))
    };
    for freed in [
        "for (int i = 0; i < 20; i++) a[i] = p[i];",
        "for (int i = 0; i < 5; i++) for (int j = 0; j < i; j++) a[i * 4 + j] += n + a[j];",
        "for (int i = 0; i < 4; i++) a[order[i]] = p[i];",
        "for (int m = 0; m < n; m++) for (int i = 16; i > 0; i /= 2) a[i - 1] += p[m];",
    ] {
        assert_eq!(scratch_bytes(&with_array(freed)), 0, "{freed}");
    }
    for kept in [
        "for (int i = 0; i < n; i++) a[i] = p[i];",
        "for (int i = 0; i < 40; i++) a[i / 2] = p[i]; a[n] = 1;",
        "for (int i = 0; i < 200; i++) for (int j = 0; j < 40; j++) a[(i + j) % 20] += p[i];",
        "for (int i = 0; i < 40; i++) n += p[i]; a[n] = 1;",
        "for (int i = 0; i < 20; i++) a[i] = sin((float)p[i]);",
        "for (int i = 0; i < 200; i++) a[i % 20] = fma((double)p[i], n, n);",
    ] {
        let [before, after] = ["optimize", "unroll"].map(|stage| after(stage, &with_array(kept), &Target::default()));
        assert_eq!(before, after, "{kept}");
    }
}

#[test]
fn a_pragma_decides_how_often_a_body_is_copied() {
    let copies = |pragma: &str, count: &str| {
        let source = kernel(&format!("\n{pragma}\nfor (int i = 0; i < {count}; i++) p[i] = i;"));
        after("optimize-unrolled", &source, &Target::default()).matches("store ").count()
    };
    assert_eq!([copies("", "4"), copies("#pragma nounroll", "4"), copies("#pragma unroll 1", "4")], [4, 1, 1]);
    assert_eq!([copies("", "40"), copies("#pragma unroll", "40"), copies("#pragma unroll 5", "40")], [1, 40, 5]);
    assert_eq!([copies("#pragma unroll", "n"), copies("#pragma unroll 3", "n")], [1, 3]);
}

#[test]
fn a_long_chain_of_constant_conditions_is_decided_at_once() {
    let links: String = (1..200).map(|link| format!("if (c == {link}) c++; else c = p[{link}];")).collect();
    let text = after("optimize-inlined", &kernel(&format!("int c = 1; {links} *p = c;")), &Target::default());
    assert!(text.contains("200:i32") && !text.contains("branch"), "{text}");
}

#[test]
fn calls_that_follow_each_other_share_scratch() {
    let functions = "int f(int n) { int a[100] = {0}; a[n] = n; return a[n / 2]; }
                     int g(int n) { int a[50] = {0}; a[n] = 1; return a[f(n)]; }";
    assert_eq!(scratch_bytes(&format!("{functions} {}", kernel("*p = f(f(f(n)));"))), 400);
    assert_eq!(scratch_bytes(&format!("{functions} {}", kernel("*p = f(g(g(n)));"))), 600);
}

#[test]
fn a_load_leaves_its_loop_unless_a_store_may_change_it() {
    let is_hoisted = |body: &str| {
        let source = kernel(body);
        after("hoist", &source, &Target::default()) != after("unroll", &source, &Target::default())
    };
    assert!(is_hoisted("int s = 0; for (int i = 0; i < *q; i++) s += p[i]; *p = s;"));
    assert!(is_hoisted("for (int i = 0; i < n; i++) r[i] = *q;"));
    assert!(!is_hoisted("for (int i = 0; i < n; i++) p[i] = *q;"));
    assert!(!is_hoisted("for (int i = 0; i < n; i++) { r[i] = *q; barrier(CLK_GLOBAL_MEM_FENCE); }"));
}

#[test]
fn neighbours_join_as_far_as_their_alignment_is_known() {
    let loads = |body: &str| after("merge", &kernel(body), &Target::default()).matches(" = load ").count();
    assert_eq!(loads("int4 x = *v; global int *w = (global int *)(v + n); *p = x.x + w[0] + w[1];"), 3);
    assert_eq!(loads("constant int t[8] __attribute__((aligned(8))) = {1, 5, 2, 7}; *p = t[2 * n] * t[2 * n + 1];"), 1);
}

#[test]
fn a_pointer_into_the_middle_of_a_buffer_is_not_taken_for_aligned() {
    let (device, source) = (checked_device(), "kernel void k(global uchar *p) { p[4] = p[0] + p[1] + p[2] + p[3]; }");
    // Without bytes, a load that is taken for aligned reads the wrong word.
    let device = device.clone().with_target(&device.target().clone().without("int8").unwrap());
    let kernel = device.build(source, &BuildOptions::new()).unwrap().kernel("k", &device).unwrap();
    let buffer = device.buffer_from(&[1u8, 2, 4, 8, 16, 0, 0, 0]).unwrap();
    kernel.launch(&WorkSize::new(&[1]), &[Arg::buffer(&buffer.part(1, 5).unwrap())]).unwrap();
    assert_eq!(buffer.to_vec::<u8>().unwrap(), [1, 2, 4, 8, 16, 30, 0, 0]);
}

#[test]
fn a_uniform_load_in_a_loop_stays_one_and_is_harmless_where_no_lane_runs() {
    let source = "kernel void k(global int *out, global const int *p, int n, int far) {
        int s = 0;
        if (out[get_global_id(0)] == 0) for (int i = 0; i != n; i++) s += p[i * (long)far];
        out[get_global_id(0)] = s + 7;
    }";
    let target = edited(&vulclan::Target::default(), json!({"workarounds": {"loses_values_after_loops": false}}));
    let target = Target::from_json(&target.to_json()).unwrap();
    assert!(after("inactive-loads", source, &target).contains("= reduce "));
    let kernel = device().build(source, &BuildOptions::new()).unwrap().kernel("k", &device()).unwrap();
    let five = device().buffer_from(&[5i32]).unwrap();
    for (first, pointer, n, expected) in
        [(1, Arg::null(), 3, 7), (0, Arg::null(), 0, 7), (0, Arg::buffer(&five), 1, 12)]
    {
        let out = device().buffer_from(&[first; 16]).unwrap();
        kernel
            .launch(&WorkSize::new(&[16]), &[Arg::buffer(&out), pointer, Arg::value(n), Arg::value(i32::MAX)])
            .unwrap();
        assert_eq!(out.to_vec::<i32>().unwrap(), [expected; 16]);
    }
}

#[test]
fn a_uniform_load_behind_a_second_exit_does_not_run() {
    let source = "kernel void k(global uint *out, global const uint *a, global uint *missing, uint n, uint m) {
        uint x = get_global_id(0);
        for (uint i = n; i < m; i++) { if (n > 7) x += a[i]; if (i >= 2) break; x += missing[i]; }
        out[get_global_id(0)] = x;
    }";
    let finished = Folder::new()
        .with("k.cl", source)
        .vulclan("run k.cl --global 4 --arg zeros:4 --arg range:8 --arg null --arg 3 --arg 2 --print out");
    assert!(finished.stdout.split_whitespace().eq(["0", "1", "2", "3"]), "{}", finished.stderr);
}

#[test]
fn an_offset_may_be_a_whole_address() {
    let source = "kernel void k(global int *out, global int *a, global char *null) {
        out[get_global_id(0)] = ((global int *)(null + ((ulong)a & ~3ul)))[get_global_id(0)];
    }";
    let finished = Folder::new()
        .with("k.cl", source)
        .vulclan("run k.cl --global 2 --arg zeros:2 --arg 5,6 --arg null --print out");
    assert!(finished.stdout.split_whitespace().eq(["5", "6"]), "{}", finished.stderr);
}

#[test]
fn only_a_loop_that_may_be_long_gets_the_canary() {
    let has_canary = |body: &str| after("loop-canary", &kernel(body), &Target::default()).contains("global_atomic");
    assert!(!has_canary("for (int i = 0; i < 20; i++) for (int j = 64; j; j /= 2) p[i] += q[j];"));
    assert!(has_canary("for (int i = 0; i < 300; i++) for (int j = 0; j < 300; j++) p[i] += q[j];"));
    assert!(has_canary("for (int i = 0; i < 900; i++) for (int j = 0; j < i; j++) p[i] += q[j];"));
    assert!(has_canary("for (int i = 0; i < n; i++) p[i] = 0;"));
}
