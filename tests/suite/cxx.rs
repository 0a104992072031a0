//! HIP, CUDA and C++ for OpenCL.

use std::path::PathBuf;

use crate::support::{Finished, Folder, cases_folder, oldest_clang, quoted};

fn cxx_folder() -> PathBuf {
    cases_folder().with_file_name("cxx")
}

#[track_caller]
fn all_pass(folder: Folder, flags: &str) {
    let cases = std::fs::read_dir(cxx_folder()).unwrap().count();
    let output = folder.vulclan(&format!("test {} {flags}", quoted(&cxx_folder()))).succeeds();
    assert!(output.ends_with(&format!("\n{cases} passed, 0 failed, 0 skipped\n")), "{output}");
}

#[test]
fn cases_pass_a_check_on_the_device() {
    all_pass(Folder::new(), "--check");
}

#[test]
fn cases_pass_on_the_interpreter_and_an_old_clang_lacks_only_virtual_functions() {
    all_pass(Folder::new(), "--device interp");
    let old = Folder::new().env("VULCLAN_CLANG", oldest_clang());
    let output = old.vulclan(&format!("test {} --device interp", quoted(&cxx_folder()))).stdout;
    let refusals = output.matches("virtual functions from a clang older than 19 is not supported").count();
    assert!(refusals == 2 && output.ends_with(" passed, 1 failed, 0 skipped\n"), "{output}");
}

/// Runs a HIP source of one kernel, whose first argument is four zeros.
fn run(source: &str, flags: &str) -> Finished {
    Folder::new().with("k.hip", source).vulclan(&format!("run k.hip --grid 1 --block 4 --arg zeros:4 {flags}"))
}

#[test]
fn arguments_have_the_names_and_types_of_the_source() {
    let source = r#"typedef unsigned char byte;
        __global__ void k(float2 *__restrict__ points, const byte *scales, double shift) {
            points[threadIdx.x] = make_float2(threadIdx.x, 1) * scales[0] + shift;
            if (threadIdx.x == 3) printf("%s %d %.1f %lld\n", "last", blockDim.x, points[3].x, 1LL << 40);
        }"#;
    let output = run(source, "--arg 2,0 --arg 0.5 --check").succeeds();
    assert!(output.contains("last 4 6.5 1099511627776\n"), "{output}");
    assert!(
        output.contains("points: float2[4] = ") && output.contains("6.5") && !output.contains("scales"),
        "{output}"
    );
}

#[test]
fn overloads_are_told_apart_by_their_parameters() {
    let source = "__global__ void k(int *x) { *x = 1; }\n__global__ void k(float *x) { *x = 2; }
        namespace inner { __global__ void k(int *x) { *x = 3; } }";
    run(source, "").fails_with(2, "--kernel: k(int*), k(float*), inner::k");
    assert!(run(source, "--kernel 'k(float*)'").succeeds().contains("2.0"));
}

#[test]
fn a_fault_in_a_function_of_the_header_has_the_line_of_its_call() {
    let source = "__global__ void k(int *x) {\n    int i = threadIdx.x;\n    atomicAdd(x + i + 1, 1);\n}";
    run(source, "--check").fails_with(1, "work-item (3, 0, 0) at line 3 ");
}

#[test]
fn a_failed_assertion_fails_the_launch() {
    let source = "__device__ int at(int *x, int i) {\n    assert(i < LIMIT);\n    return x[i];\n}
        __global__ void k(int *x) { x[threadIdx.x] = at(x, threadIdx.x) + 1; }";
    for device in ["", "--check", "--device interp"] {
        let finished = run(source, &format!("-D LIMIT=3 {device}"));
        assert_ne!(finished.code, Some(0));
        assert!(
            ["(3, 0, 0) at line 2 ", "fails the assertion `i < LIMIT`"]
                .iter()
                .all(|part| finished.stderr.contains(part)),
            "{finished:#?}"
        );
    }
    assert!(run(source, "-D LIMIT=4 --check").succeeds().contains("1 1 1 1"));
    assert!(run(source, "-D LIMIT=3 -D NDEBUG").succeeds().contains("1 1 1 1"));
}

#[test]
fn code_that_counts_on_a_wider_warp_is_stopped() {
    let shuffled = |call: &str| {
        let source = format!("__global__ void k(int *x) {{\n    int i = threadIdx.x;\n    x[i % 4] = {call};\n}}");
        Folder::new().with("k.hip", source).vulclan("run k.hip --grid 1 --block 16 --arg zeros:4 --device interp")
    };
    for call in ["__shfl_down(i, 16)", "__shfl(i, 31)", "__shfl_xor(i, 32)", "__shfl_down(i, 4, 64)"] {
        shuffled(call).fails_with(1, "at line 3 ");
    }
    assert!(shuffled("__shfl(i, i + 1)").succeeds().contains("= 13 14 15 8"));
    assert!(shuffled("__shfl(i, i & -warpSize)").succeeds().contains("= 8 8 8 8"));
}

#[test]
fn an_assertion_that_fails_before_a_barrier_ends_the_launch_and_keeps_its_output() {
    let source = r#"__global__ void k(int *x) {
        __shared__ int shared[64];
        if (threadIdx.x == 60) printf("about to fail\n");
        assert(threadIdx.x < 60);
        shared[threadIdx.x] = x[0];
        __syncthreads();
        x[1] = shared[0];
    }"#;
    let finished = Folder::new().with("k.hip", source).vulclan("run k.hip --grid 1 --block 64 --arg zeros:2");
    assert!(finished.stderr.contains("`threadIdx.x < 60`\nthe launch printed:\nabout to fail"), "{finished:#?}");
}

#[test]
fn cuda_takes_the_branches_for_a_device_and_its_minimum_drops_nan() {
    let source = "__global__ void k(float *x) {
        #if __CUDA_ARCH__ >= 600
            x[0] = min(x[0], 2.0);
            x[1] = max(3.0, x[1]);
        #endif
        }";
    let output = Folder::new().with("k.cu", source).vulclan("run k.cu --grid 1 --block 1 --arg nan,nan").succeeds();
    assert!(output.contains("= 2.0 3.0"), "{output}");
}

#[test]
fn a_pointer_to_no_function_is_a_trap() {
    let source = "__device__ int one() { return 1; }
        __global__ void k(int *x) { int (*f)() = threadIdx.x < 3 ? one : nullptr; x[threadIdx.x] = f(); }";
    let finished = run(source, "");
    assert!(finished.code != Some(0) && finished.stderr.contains("trap"), "{finished:#?}");
}

#[test]
fn what_is_lacking_is_named_with_its_line() {
    let rows = [
        ("asm volatile(\"bar.sync 0;\");", "line 3 of k.hip: `bar.sync 0;` as inline assembly is not supported"),
        ("*x = __builtin_readcyclecounter();", "line 3 of k.hip: the intrinsic `llvm.readcyclecounter`"),
        ("*x = elsewhere(1);", "line 3: `elsewhere(int)` is used but not defined"),
        ("*x = __builtin_amdgcn_workitem_id_x();", "k.hip:3:6: error: use of undeclared identifier '__builtin_amdgcn"),
        ("printf(\"%d\", warpSize);", "k.hip:3:14: error: cannot pass object"),
        ("hipDeviceSynchronize();", "vulclan compiles only device code"),
    ];
    for (statement, message) in rows {
        run(&format!("__device__ int elsewhere(int);\n__global__ void k(int *x) {{\n{statement}\n}}"), "")
            .fails_with(2, message);
    }
}

#[test]
fn constructors_run_in_each_linked_source_and_are_never_left_out() {
    let class = "struct Six { int value; Six(int x) : value(6 * x) {} ~Six() { value = 0; } };\n";
    let folder = Folder::new()
        .with(
            "k.clcpp",
            format!("{class}Six own(7); int other(); kernel void k(global int *x) {{ *x = own.value + other(); }}"),
        )
        .with("other.clcpp", format!("{class}static Six own(100); int other() {{ return own.value; }}"));
    let finished = folder.vulclan("run k.clcpp --link other.clcpp --global 1 --arg zeros:1 --check");
    assert!(finished.stderr.contains("exit-time destructor"), "{finished:#?}");
    assert!(finished.succeeds().contains("= 642"));
    folder.vulclan("compile k.clcpp --link other.clcpp -o k.spv").fails_with(2, "variables with constructors");
}

#[test]
fn inline_variables_are_constructed_and_constant_ones_are_refused() {
    let run = |variable: &str| {
        let source = format!(
            "int five() {{ volatile int x = 5; return x; }}\n{variable} value = five();
            kernel void k(global int *x) {{ *x = value; }}"
        );
        Folder::new().with("k.clcpp", source).vulclan("run k.clcpp --global 1 --arg zeros:1")
    };
    assert!(run("inline global int").succeeds().contains("= 5"));
    run("constant int").fails_with(2, "the `constant` variable `value` with an initializer");
}

#[test]
fn the_readmes_examples_run() {
    let readme = include_str!("../../README.md");
    for (file, printed) in [("sum.hip", "total: float[1] = 32640.0"), ("scale.clcpp", "x: float[4] = 0.0 3.0 6.0 9.0")]
    {
        let line = readme.lines().find(|line| line.contains(&format!("examples/{file}"))).unwrap();
        let arguments = line.trim_start_matches("$ vulclan ").split('#').next().unwrap();
        let source = std::fs::read(cases_folder().join("../../examples").join(file)).unwrap();
        let output = Folder::new().with(&format!("examples/{file}"), source).vulclan(arguments).succeeds();
        assert!(output.contains(printed), "{output}");
    }
}
