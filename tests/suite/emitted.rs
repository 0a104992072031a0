//! What the compiler writes. Much of it is what GPUs need and lavapipe forgives, so these tests read the operands.

use serde_json::{Value, json};
use vulclan::{BuildOptions, Program, Target};
use vulclan_ir::text;

use crate::support::{Folder, cases_folder, edited, quoted, weak_target};

fn disassembly(source: &str, target: &Target) -> String {
    let folder = Folder::new().with("k.cl", source).with("target.json", target.to_json());
    folder.vulclan("compile k.cl -o k.spv --target target.json").succeeds();
    folder.tool("spirv-val", "--target-env vulkan1.2 k.spv").succeeds();
    folder.tool("spirv-dis", "k.spv").succeeds()
}

#[track_caller]
fn has(text: &str, patterns: &[&str]) {
    for pattern in patterns {
        let (wanted, pattern) = pattern.strip_prefix('!').map_or((true, *pattern), |pattern| (false, pattern));
        assert_eq!(regex_lite::Regex::new(pattern).unwrap().is_match(text), wanted, "`{pattern}` in\n{text}");
    }
}

fn case_files() -> impl Iterator<Item = std::path::PathBuf> {
    std::fs::read_dir(cases_folder()).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn every_case_is_valid_and_the_same_each_time() {
    let folder = Folder::new().env("VK_ICD_FILENAMES", "/no/driver");
    for path in case_files() {
        let options =
            std::fs::read_to_string(&path).unwrap().contains("clc_version_min: 30").then_some("-cl-std=CL3.0");
        for name in ["a", "b"] {
            folder
                .vulclan(&format!("compile {} {} -o {name}.spv", quoted(&path), options.unwrap_or_default()))
                .succeeds();
        }
        folder.tool("spirv-val", "--target-env vulkan1.2 a.spv").succeeds();
        assert!(
            folder.read("a.spv") == folder.read("b.spv") && folder.read("a.json") == folder.read("b.json"),
            "{path:?}"
        );
    }
}

#[test]
fn the_ir_of_every_stage_parses_back() {
    use vulclan_runtime::{BuildOptions, Program, Target};

    for path in case_files().filter(|path| {
        ["goto", "struct", "constant", "switch"]
            .iter()
            .any(|kind| path.file_name().unwrap().to_str().unwrap().contains(kind))
    }) {
        let program = Program::from_file(&path, &BuildOptions::new(), &Target::default()).unwrap();
        let mut stages = 0;
        let mut round_trip = |_: &str, stage: &str, print: &dyn Fn() -> String| {
            let parsed = text::parse(&print()).unwrap();
            vulclan_ir::verify(&parsed).unwrap();
            assert_eq!(text::print(&parsed), print(), "{path:?} after {stage}");
            stages += 1;
        };
        program.compile_observed(&program.kernel_names()[..1], &Target::default(), &mut round_trip).unwrap();
        assert_eq!(stages, Program::stage_names().len());
    }
}

const SYNCHRONIZING: &str = "kernel void k(global int *g, local int *l, volatile global int *v) {
    l[get_local_id(0)] = g[0];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    g[1] = l[1] + *v;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_add(g + 2, 7);
}";

#[test]
fn barriers_and_atomics_order_memory_under_the_vulkan_model() {
    // 24904 is MakeAvailable | MakeVisible | WorkgroupMemory | UniformMemory | AcquireRelease, and 24648 the same
    // without WorkgroupMemory. Scope 2 is the work-group, and 5 the queue family.
    let patterns = [
        "OpMemoryModel PhysicalStorageBuffer64 Vulkan",
        "OpControlBarrier %uint_2 %uint_2 %uint_24904",
        "OpMemoryBarrier %uint_5 %uint_24648",
        r"OpAtomicIAdd %uint %\d+ %uint_5 %uint_0 %uint_7",
        r"OpStore %\d+ %\d+ NonPrivatePointer\n",
        r"OpStore %\d+ %\d+ Aligned\|NonPrivatePointer 4",
        r"OpLoad %uint %\d+ Volatile\|Aligned\|MakePointerVisible\|NonPrivatePointer 4 %uint_5",
        "!Restrict",
    ];
    has(&disassembly(SYNCHRONIZING, &Target::default()), &patterns);
}

#[test]
fn without_that_model_shared_accesses_are_coherent() {
    let patterns =
        ["GLSL450", "0 Coherent", "OpControlBarrier %uint_2 %uint_2 %uint_328", r"OpAtomicIAdd %uint %\d+ %uint_1 "];
    has(&disassembly(SYNCHRONIZING, &weak_target()), &patterns);
}

#[test]
fn a_kernel_that_does_not_synchronize_pays_nothing() {
    has(
        &disassembly("kernel void k(global int *g) { g[0] = g[1]; }", &Target::default()),
        &["!NonPrivate", "!Coherent", "!VulkanMemoryModel"],
    );
}

#[test]
fn arithmetic_asks_for_what_opencl_promises() {
    let source =
        "kernel void k(global float *f, global int *i) { f[0] = fmin(f[1] / f[2], f[3]); i[0] = i[1] % i[2] << i[3]; }";
    let patterns = [
        "RoundingModeRTE 32",
        "SignedZeroInfNanPreserve 32",
        "NoContraction",
        "NMin",
        "!OpSRem",
        "OpUMod",
        r"OpBitwiseAnd .* %uint_31",
    ];
    let text = disassembly(source, &Target::default());
    has(&text, &patterns);
    has(&text, &[r"OpConstant %float 8.507\d*e\+37"]);
    has(
        &disassembly(source, &edited(&Target::default(), json!({"capabilities": {"exact_division": true}}))),
        &[r"!e\+37"],
    );
}

#[test]
fn only_an_explicit_fma_is_emulated() {
    let of = |expression: &str| format!("kernel void k(global float *f) {{ f[0] = {expression}; }}");
    has(&disassembly(&of("f[1] * f[2] + f[3]"), &Target::default()), &["!Float64", "!Fma"]);
    has(&disassembly(&of("fma(f[1], f[2], f[3])"), &Target::default()), &["Float64", "!Fma"]);
    let fusing = edited(&Target::default(), json!({"capabilities": {"fused_fma": {"single": true, "double": true}}}));
    has(&disassembly(&of("f[1] * f[2] + f[3]"), &fusing), &[" Fma "]);
    has(&disassembly(&format!("#pragma OPENCL FP_CONTRACT OFF\n{}", of("f[1] * f[2] + f[3]")), &fusing), &["!Fma"]);
}

#[test]
fn builtins_become_native_ops() {
    let source = "uint nir_bit_count(uint); uint nir_umul_high(uint, uint);
        kernel void k(global uint *u) { u[0] = nir_bit_count(nir_umul_high(u[1], u[2])); }";
    has(&disassembly(source, &Target::default()), &["OpBitCount", "OpUMulExtended", "!OpFunctionCall"]);
}

#[test]
fn private_memory_is_selects_then_one_array_then_a_buffer() {
    let with_arrays = |length: u32| {
        let source = format!(
            "kernel void k(global int *g) {{ int a[{length}], b[{length}]; a[g[0]] = 1; b[g[1]] = 2; g[2] = a[g[3]] + b[g[4]]; }}"
        );
        disassembly(&source, &Target::default())
    };
    has(&with_arrays(8), &["!OpVariable .* Function"]);
    let text = with_arrays(100);
    has(&text, &["OpVariable %_ptr_Function__arr_uint_uint_200 Function"]);
    assert_eq!(text.lines().filter(|line| line.contains("OpVariable") && line.ends_with(" Function")).count(), 1);
    has(&with_arrays(10_000), &["!OpVariable .* Function"]);
}

#[test]
fn a_weak_target_gets_no_capability_that_it_lacks() {
    let source = "kernel void k(global char *c, global short4 *s, global half *h) { c[0] = c[1] * c[2]; s[0] += s[1]; vstore_half(2.0f, 0, h); }";
    has(&disassembly(source, &Target::default()), &["Capability Int8", "Capability StorageBuffer16BitAccess"]);
    has(&disassembly(source, &weak_target()), &["!Int8", "!Int16", "!Float16", "!BitAccess", "OpAtomicAnd"]);
}

/// `tests/formats` holds what each released version wrote. Those files never change.
#[test]
fn the_formats_are_those_of_version_1() {
    let source = "constant int table[2] = {7, 9}; constant int *constant pointers[2] = {table + 1, table}; typedef struct { char c; double d; } pair;
        __attribute__((reqd_work_group_size(4, 2, 1)))
        kernel void k(global const float4 *restrict in, global uint *out, local int *l, uchar u, pair p, constant int *c,
                      read_only image1d_t image, sampler_t s) {
            local int own[3];
            own[u] = l[0];
            out[get_global_id(1)] = in->x + p.d + own[1] + *pointers[*c] + read_imageui(image, s, 0).x;
        }";
    let program = Program::from_source(source, &BuildOptions::new(), &Target::default()).unwrap();
    let described: Value =
        serde_json::from_str(&program.compile(&["k"], &Target::default()).unwrap().interface_json()).unwrap();
    assert_eq!(
        described,
        serde_json::from_str::<Value>(include_str!("../formats/interface-1.json")).unwrap(),
        "{described:#}"
    );
}

#[test]
fn the_fast_math_options_choose_faster_code() {
    let source =
        "kernel void k(global float *f) { float p = f[1] * f[2]; f[0] = f[3] - p; f[4] = sin(f[5]) + exp(f[6]); }";
    let capabilities = json!({"fused_fma": {"single": true, "double": true}, "hardware_exp2_log2": true});
    let fusing = edited(&Target::default(), json!({"capabilities": capabilities}));
    let folder = Folder::new().with("k.cl", source).with("target.json", fusing.to_json());
    let with = |option: &str| {
        folder.vulclan(&format!("run k.cl --global 1 --arg range:7 --check --strict {option}")).succeeds();
        folder.vulclan(&format!("compile k.cl -o k.spv --target target.json {option}")).succeeds();
        folder.tool("spirv-dis", "k.spv").succeeds()
    };
    let fused = |text: &str| text.matches(" Fma ").count();
    has(&with(""), &["! Sin ", "! Exp2 "]);
    assert_eq!(fused(&with("-cl-mad-enable")), fused(&with("")) + 1);
    has(&with("-cl-fast-relaxed-math"), &[" Sin ", " Exp2 ", " Fma ", "!OpBranch"]);
}

/// OpenCL allows `exp` 3 ULP here, and a logarithm of a denormal that of zero.
#[test]
fn relaxed_maths_keeps_its_bounds() {
    let device = crate::support::device();
    let source = "kernel void k(global float2 *x) { x += get_global_id(0); *x = (float2)(exp(x->x), log2(x->y)); }";
    let options = vulclan::BuildOptions::new().option("-cl-fast-relaxed-math");
    let kernel = device.build(source, &options).unwrap().kernel("k", &device).unwrap();
    let operands: Vec<[f32; 2]> =
        (1..1 << 18).map(|step| [step as f32 / 262144.0 - 0.5, f32::from_bits(step)]).collect();
    let buffer = device.buffer_from(&operands).unwrap();
    kernel.launch(&vulclan::WorkSize::new(&[operands.len() as u64]), &[vulclan::Arg::buffer(&buffer)]).unwrap();
    for ([x, tiny], [power, logarithm]) in operands.into_iter().zip(buffer.to_vec::<[f32; 2]>().unwrap()) {
        let ulp = f64::from(f32::EPSILON) * if x < 0.0 { 0.5 } else { 1.0 };
        assert!((f64::from(power) - f64::from(x).exp()).abs() <= 3.0 * ulp, "exp({x}) is {power}");
        assert!(
            logarithm == f32::NEG_INFINITY || (logarithm - tiny.log2()).abs() < 5e-5,
            "log2({tiny:e}) is {logarithm}"
        );
    }
}
