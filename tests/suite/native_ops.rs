//! Float atomics, sub-group ops and dot products: the device's own instructions and their expansions both agree with
//! the interpreter, and a target gets exactly the instructions that it has.

use serde_json::{Value, json};
use vulclan::{Arg, BuildOptions, Device, ErrorKind, Program, Target, WorkSize};

use crate::support::{Folder, checked_device, device, edited};

const NAMES: &str = "'subgroups/(shuffle|rotate|read|quad|vote|ballot|clustered)|broadcast|atomics/.*/f|ops/.*dot_4x8'";

/// `conform` on the device's own target is in `conformance.rs`.
#[track_caller]
fn conforms(target: &Target) {
    let folder = Folder::new().with("target.json", target.to_json());
    let output = folder.vulclan(&format!("conform {NAMES} --skip /f64$ --skip /i8$ --target target.json")).succeeds();
    assert!(!output.contains(" 0 passed"), "{output}");
}

fn without(capabilities: &[&str]) -> Target {
    let mut changes = json!({"global_float_add": {}, "global_float_min_max": {}, "integer_dot_product": false,
        "local_float_add": {}, "local_float_min_max": {}});
    capabilities.iter().for_each(|kind| changes[format!("subgroup_{kind}")] = false.into());
    edited(device().target(), json!({"capabilities": changes}))
}

#[test]
fn expansions_into_plain_shuffles() {
    conforms(&without(&["relative_shuffles", "rotations", "quads", "votes", "ballots"]));
}

#[test]
fn expansions_into_reductions() {
    conforms(&without(&["shuffles", "relative_shuffles", "rotations", "quads", "votes", "ballots", "clusters"]));
}

#[test]
fn expansions_in_the_portable_profile() {
    conforms(&device().target().clone().portable());
}

/// A capability, a value for it, an instruction that it brings, and a statement that uses it.
fn uses() -> Vec<(&'static str, Value, &'static str, &'static str)> {
    let flag = || Value::Bool(true);
    vec![
        ("subgroup_shuffles", flag(), "OpGroupNonUniformShuffleXor", "*u = sub_group_shuffle_xor(*u, 1)"),
        ("subgroup_relative_shuffles", flag(), "OpGroupNonUniformShuffleUp", "*u = sub_group_shuffle_up(*u, 1)"),
        ("subgroup_rotations", flag(), "OpGroupNonUniformRotateKHR", "*u = sub_group_clustered_rotate(*u, 1, 4)"),
        ("subgroup_ballots", flag(), "OpGroupNonUniformBallot ", "*u = sub_group_ballot(*u).x"),
        ("subgroup_ballots", flag(), "OpGroupNonUniformBroadcast ", "*u = sub_group_broadcast(*u, 2)"),
        ("subgroup_votes", flag(), "OpGroupNonUniformAny", "*u = sub_group_any(*u)"),
        ("subgroup_clusters", flag(), "ClusteredReduce", "*u = sub_group_clustered_reduce_add(*u, 4)"),
        ("integer_dot_product", flag(), "OpUDot ", "*u += dot(as_uchar4(u[1]), as_uchar4(u[2]))"),
        ("integer_dot_product", flag(), "OpSDotAccSat", "*u = dot_acc_sat_4x8packed_ss_int(u[1], u[2], *u)"),
        ("global_float_add", json!({"half": true}), "OpAtomicFAddEXT", "atomic_fetch_add((global atomic_half *)u, 1)"),
        (
            "global_float_add",
            json!({"single": true}),
            "OpAtomicFAddEXT",
            "atomic_fetch_sub((global atomic_float *)u, 1)",
        ),
        (
            "global_float_min_max",
            json!({"double": true}),
            "OpAtomicFMaxEXT",
            "atomic_fetch_max((global atomic_double *)u, 1)",
        ),
    ]
}

#[test]
fn opencl_c_gets_an_instruction_exactly_where_the_target_has_it() {
    let weak = edited(&Target::default(), json!({"capabilities": {"fp16": true}}));
    for (capability, value, instruction, statement) in uses() {
        let source =
            format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global uint *u) {{ {statement}; }}");
        let program = Program::from_source(&source, &BuildOptions::new().option("-cl-std=CL3.0"), &weak).unwrap();
        for (target, has) in
            [(weak.clone(), false), (edited(&weak, json!({"capabilities": {capability: value}})), true)]
        {
            let module = program.compile(&["k"], &target).unwrap();
            let folder = Folder::new().with("k.spv", bytemuck::cast_slice::<u32, u8>(module.words()));
            folder.tool("spirv-val", "--target-env vulkan1.2 k.spv").succeeds();
            assert_eq!(folder.tool("spirv-dis", "k.spv").succeeds().contains(instruction), has, "{statement}");
        }
    }
}

fn launch<T: bytemuck::Pod>(device: &Device, source: &str, items: u64, data: &[T]) -> vulclan::Result<(Vec<T>, bool)> {
    let kernel = device.build(source, &BuildOptions::new().option("-cl-std=CL3.0"))?.kernel("k", device)?;
    let buffer = device.buffer_from(data)?;
    let report = kernel.launch(&WorkSize::new(&[items]).local(&[items.min(64)]), &[Arg::buffer(&buffer)])?;
    Ok((buffer.to_vec()?, report.comparison.is_some_and(|comparison| comparison.is_conclusive())))
}

#[test]
fn a_value_from_a_work_item_that_is_not_active_is_a_fault_once_it_is_used() {
    let run = |body: &str| {
        let source = format!("kernel void k(global uint *u) {{ uint i = get_sub_group_local_id(); {body} }}");
        launch(&Device::interpreter().checked(vulclan::Tolerance::OpenCl), &source, 4, &[0u32; 4])
    };
    for body in [
        "u[i] = sub_group_shuffle_down(i, 1);",
        "u[i] = sub_group_shuffle_up(i, 1);",
        "if (i > 0) u[i] = sub_group_shuffle(i, 0);",
        "u[i] = sub_group_broadcast(i, i & 1);",
        "u[i] = work_group_broadcast(i, 4);",
        "u[i] = work_group_broadcast(i, 0, 1);",
        "u[i] = sub_group_ballot_find_lsb(sub_group_ballot(0));",
        "uint v = sub_group_reduce_add(sub_group_shuffle_down(i, 1)); if (i == 0) u[0] = v;",
    ] {
        let error = run(body).unwrap_err();
        assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains("no active work-item"), "{error}");
    }
    let tree =
        "uint v = i + 1; for (int d = 2; d > 0; d /= 2) v += sub_group_shuffle_down(v, d); if (i == 0) u[0] = v;";
    assert_eq!(run(tree).unwrap().0, [10, 0, 0, 0]);
}

#[test]
fn float_atomics_on_local_memory_that_is_also_read_as_integers() {
    let source = "kernel void k(global uint *u) {
        local uint sums[2];
        if (get_local_id(0) < 2) sums[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add((local atomic_float *)sums + get_local_id(0) % 2, get_local_id(0));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) < 2) u[get_local_id(0)] = sums[get_local_id(0)];
    }";
    assert_eq!(launch(&device(), source, 64, &[0f32; 2]).unwrap().0, [992.0, 1024.0]);
}

#[test]
fn a_sum_by_float_atomics_has_a_bound_in_any_order() {
    let source = "kernel void k(global float *x) {
        float term = 1 + get_global_id(0) * 0x1.3p-11f;
        atomic_fetch_add((global atomic_float *)x, term);
        atomic_fetch_max((global atomic_float *)x + 1, term);
    }";
    let (values, is_conclusive) = launch(&checked_device(), source, 2048, &[0f32; 2]).unwrap();
    let step = 1.1875 / 2048.0;
    assert!(is_conclusive && (f64::from(values[0]) - 2048.0 * (1.0 + 1023.5 * step)).abs() < 0.25, "{values:?}");
    assert_eq!(f64::from(values[1]), 1.0 + 2047.0 * step);
}

/// Khronos's suite compares these bit for bit.
#[test]
fn an_atomic_sum_of_halves_keeps_the_payload_of_a_nan() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global ushort *x) { int i = get_global_id(0); atomic_fetch_add((global atomic_half *)x + i, as_half(x[i + 2])); }";
    let folder = Folder::new().with("k.cl", source);
    for flags in ["", "--target default"] {
        let run = format!("run k.cl -cl-std=CL3.0 --global 2 --arg 0xffff,0x7e01,0xffff,0x7e01 --print x {flags}");
        assert_eq!(folder.vulclan(&run).succeeds(), "65535\n32257\n65535\n32257\n");
    }
}
