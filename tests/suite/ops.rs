//! Every ALU op of the table, at every width, must give the same on the device as on the interpreter.
//!
//! Unlike `conform`, these tests call the ops from OpenCL C, put several in one kernel, and try weak targets too.

use vulclan::{Arg, BuildOptions, Device, WorkSize};
use vulclan_ir::{ElementType, Op, Type};
use vulclan_testkit::operands::{self, FLOATS, INTEGERS};

use crate::support::{checked_device, edited, weak_target};

/// Floats have 1,024 pairs of edge values, and as many random values follow.
const INPUTS: usize = 2048;

fn inputs(ty: Type, source: usize) -> Vec<u64> {
    operands::values(ty, source, INPUTS, &mut fastrand::Rng::with_seed(source as u64))
}

fn c_type(ty: Type) -> String {
    if ty.is_bool() { "bool".into() } else { ElementType { ty, signed: true }.to_string() }
}

/// The declaration and the statement for one op, which stores into row `row` of the output.
fn call(op: Op, ty: Type, result: Type, row: usize) -> (String, String) {
    let sources = operands::source_types(op, ty);
    let name = format!("nir_{}__{row}", op.name());
    let argument = |(index, &source): (usize, &Type)| match source {
        Type::BOOL => "counts[i] & 1".to_owned(),
        _ if op.info().sources[index].is_unsized() => {
            format!("*(global {} *)(in + {index} * {INPUTS} + i)", c_type(ty))
        }
        _ => "counts[i]".to_owned(),
    };
    let arguments: Vec<String> = sources.iter().enumerate().map(argument).collect();
    let parameters: Vec<String> = sources.into_iter().map(c_type).collect();
    let place = format!("*(global {} *)(out + {row} * {INPUTS} + i)", c_type(result));
    (
        format!("{} {name}({});\n", c_type(result), parameters.join(", ")),
        format!("{place} = {name}({});\n", arguments.join(", ")),
    )
}

/// Runs the ops on sources of type `ty` in one kernel, and returns what differs.
fn differences(device: &Device, ops: &[Op], ty: Type) -> Option<String> {
    let rows: Vec<(Op, Type)> =
        ops.iter().flat_map(|&op| operands::result_types(op, ty).into_iter().map(move |result| (op, result))).collect();
    let (declarations, body): (String, String) =
        rows.iter().enumerate().map(|(row, &(op, result))| call(op, ty, result, row)).unzip();
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{declarations}\
         kernel void k(global ulong *in, global int *counts, global ulong *out) {{ size_t i = get_global_id(0);\n{body}}}"
    );
    let sources: Vec<u64> = (0..3).flat_map(|source| inputs(ty, source)).collect();
    let counts: Vec<i32> = (0..INPUTS as i32).map(|index| index * 7 % 139 - 69).collect();
    let buffers = [device.buffer_from(&sources), device.buffer_from(&counts), device.buffer(rows.len() * INPUTS * 8)];
    let kernel = device.build(&source, &BuildOptions::new()).unwrap().kernel("k", device).unwrap();
    let error =
        kernel.launch(&WorkSize::new(&[INPUTS as u64]), &buffers.map(|buffer| Arg::buffer(&buffer.unwrap()))).err()?;
    let names: Vec<&str> = ops.iter().map(|op| op.name()).collect();
    let mut report = format!("{} on {ty}: {error}\n", names.join(", "));
    // Running each op alone shows which is wrong. The launch has failed even if none of them does.
    if ops.len() > 1 {
        report.extend(ops.iter().filter_map(|&op| differences(device, &[op], ty)));
    }
    Some(report)
}

fn agree(device: &Device, types: &[Type], is_wanted: impl Fn(Op) -> bool) {
    let mut report = String::new();
    for &ty in types {
        let ops: Vec<Op> = Op::ALL.iter().copied().filter(|&op| operands::takes(op, ty) && is_wanted(op)).collect();
        assert!(!ops.is_empty());
        report.extend(ops.chunks(12).filter_map(|ops| differences(device, ops, ty)));
    }
    assert!(report.is_empty(), "{report}");
}

/// The device's approximations have no bound outside a small range, and libclc's functions have a test of their own.
fn is_compiled_by_us(op: Op) -> bool {
    !op.info().is_library && op.info().ulp[0] < 8192.0
}

#[test]
fn integer_ops() {
    agree(&checked_device(), &INTEGERS, |_| true);
}

#[test]
fn float_ops() {
    agree(&checked_device(), &FLOATS, is_compiled_by_us);
}

#[test]
fn emulated_ops() {
    agree(&checked_device().with_target(&weak_target()), &[&INTEGERS[..2], &FLOATS].concat(), is_compiled_by_us);
}

#[test]
fn fma_without_doubles() {
    let target = edited(&weak_target(), serde_json::json!({"capabilities": {"fp64": false}}));
    agree(&checked_device().with_target(&target), &[Type::F32], |op| op == Op::FFma);
}

#[test]
fn library_functions() {
    agree(&checked_device(), &FLOATS[1..], |op| op.info().is_library);
}

#[test]
fn correctly_rounded_singles_on_a_target_without_exact_division() {
    let source = "kernel void k(global float2 *x) { float2 v = x[get_global_id(0)]; x[get_global_id(0)] = (float2)(v.x / v.y, sqrt(v.x)); }";
    let device = checked_device().with_target(&weak_target());
    let program = device.build(source, &BuildOptions::new().option("-cl-fp32-correctly-rounded-divide-sqrt")).unwrap();
    let [xs, ys] = [0, 1].map(|source| inputs(Type::F32, source).into_iter().map(|bits| f32::from_bits(bits as u32)));
    let pairs: Vec<[f32; 2]> =
        xs.zip(ys).filter(|&(x, y)| [x, y, x / y].iter().all(|v| !v.is_subnormal())).map(Into::into).collect();
    let buffer = device.buffer_from(&pairs).unwrap();
    program
        .kernel("k", &device)
        .unwrap()
        .launch(&WorkSize::new(&[pairs.len() as u64]), &[Arg::buffer(&buffer)])
        .unwrap();
    let expected: Vec<[f32; 2]> = pairs.iter().map(|&[x, y]| [x / y, x.sqrt()]).collect();
    assert_eq!(format!("{:?}", buffer.to_vec::<[f32; 2]>().unwrap()), format!("{expected:?}"));
    let plain = device.build(source, &BuildOptions::new()).unwrap();
    let [exact, plain] = [program, plain].map(|program| program.compile(&["k"], &weak_target()).unwrap().words().len());
    assert!(exact > plain);
}
