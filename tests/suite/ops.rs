//! Every ALU op of the table, at every width, must give the same on the device as on the interpreter.

use vulclan::{Arg, BuildOptions, Device, WorkSize};
use vulclan_ir::float::Format;
use vulclan_ir::ops::Class;
use vulclan_ir::{ElementType, Op, Type};

use crate::support::{checked_device, edited, weak_target};

const INPUTS: usize = 1024;
const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

/// Edge values in all pairs, then random ones: of any size, and close enough to each other to cancel.
fn inputs(ty: Type, source: usize) -> Vec<u64> {
    let format = Format(ty.bits());
    let edges: Vec<u64> = if ty.is_float() {
        let numbers = [0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 128.0, 65520.0, 2147483648.0, f64::INFINITY, f64::NAN]
            .map(|x| format.encode(x));
        numbers.into_iter().chain([format.infinity() - 1]).flat_map(|bits| [bits, bits | format.sign_bit()]).collect()
    } else {
        [0, 1, 2, 7, 31, 32, 64, ty.mask() >> 1]
            .into_iter()
            .flat_map(|bits| [bits & ty.mask(), !bits & ty.mask()])
            .collect()
    };
    let mut rng = fastrand::Rng::with_seed(source as u64);
    let value = |index: usize| match index % 2 {
        _ if index < edges.len().pow(2) => {
            edges[[index, index / edges.len(), index + index / edges.len()][source] % edges.len()]
        }
        0 if ty.is_float() => format.encode(rng.f64() * 8.0 - 4.0),
        0 => rng.u64(..) >> rng.u32(..64) & ty.mask(),
        _ => rng.u64(..) & ty.mask(),
    };
    (0..INPUTS).map(value).collect()
}

fn c_type(ty: Type) -> String {
    if ty.is_bool() { "bool".into() } else { ElementType { ty, signed: true }.to_string() }
}

/// The declaration and the statement for one op, which stores into row `row` of the output.
fn call(op: Op, ty: Type, result: Type, row: usize) -> (String, String) {
    let sources: Vec<Type> = op.info().sources.iter().map(|class| class.fixed().unwrap_or(ty)).collect();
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
    let results = |op: Op| match op.info().result {
        Class::ToInt => INTS.to_vec(),
        Class::ToFloat => FLOATS.to_vec(),
        class => vec![class.fixed().unwrap_or(ty)],
    };
    let rows: Vec<(Op, Type)> =
        ops.iter().flat_map(|&op| results(op).into_iter().map(move |result| (op, result))).collect();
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
    Some(match ops {
        [op] => format!("{} on {ty}: {error}\n", op.name()),
        _ => ops.iter().filter_map(|&op| differences(device, &[op], ty)).collect(),
    })
}

fn agree(device: &Device, types: &[Type], is_wanted: impl Fn(Op) -> bool) {
    let mut report = String::new();
    for &ty in types {
        let takes = |op: &Op| op.info().is_alu && op.info().sources[op.unsized_source()].accepts(ty) && is_wanted(*op);
        let ops: Vec<Op> = Op::ALL.iter().copied().filter(takes).collect();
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
    agree(&checked_device(), &INTS, |_| true);
}

#[test]
fn float_ops() {
    agree(&checked_device(), &FLOATS, is_compiled_by_us);
}

#[test]
fn emulated_ops() {
    agree(&checked_device().with_target(&weak_target()), &[&INTS[..2], &FLOATS].concat(), is_compiled_by_us);
}

#[test]
fn fma_without_doubles() {
    let target = edited(&weak_target(), serde_json::json!({"features": {"fp64": false}}));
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
