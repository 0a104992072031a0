//! Every ALU op of the table at every width, on edge values in all pairs and then on random ones.

use fastrand::Rng;
use vulclan_ir::float::Format;
use vulclan_ir::ops::Class;
use vulclan_ir::{Op, Type};

use super::accuracy::{Measured, approximation_range};
use super::{Setting, Test, at};
use crate::harness::report::Requirement;
use crate::trial::{Given, Trial};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const INPUTS: u64 = 8192;
const GROUP: u64 = 64;

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for &op in Op::ALL.iter().filter(|op| op.info().is_alu) {
        let types = [Type::BOOL].into_iter().chain(INTEGERS).chain(FLOATS);
        for ty in types.filter(|&ty| op.info().sources[op.unsized_source()].accepts(ty)) {
            let results = match op.info().result {
                Class::ToInt => INTEGERS.to_vec(),
                Class::ToFloat => FLOATS.to_vec(),
                class => vec![class.fixed().unwrap_or(ty)],
            };
            let converts = results.len() > 1;
            tests.extend(
                results
                    .into_iter()
                    .filter(|&result| !converts || result != ty)
                    .map(|result| test(op, ty, result, converts)),
            );
        }
    }
    tests
}

fn test(op: Op, ty: Type, result: Type, converts: bool) -> Test {
    let (family, row) = match op.info() {
        _ if converts => ("conversions", format!("{}-to-{result}", op.name())),
        info if !info.is_exact() || info.is_library => ("maths", op.name().to_owned()),
        _ => ("ops", op.name().to_owned()),
    };
    let requirement = if is_one_instruction(op, ty, result) { Requirement::Vulkan } else { Requirement::OpenCl };
    let mut test =
        Test::new(requirement, format!("{family}/{row}/{ty}"), move |setting| trial(op, ty, result, setting));
    test.entry.cell = Some([row, ty.to_string()]);
    test.judge = Box::new(move |trial, device| Measured { op, ty, result }.judge(trial, device));
    test
}

/// Whether Vulkan has an instruction that must give what OpenCL asks, so that vulclan has nothing to add.
fn is_one_instruction(op: Op, ty: Type, result: Type) -> bool {
    use Op::*;
    let is_wide = ty.bits() >= 32;
    match op {
        IAdd | ISub | IMul | INeg | IAbs | IDiv | UDiv | UMod | IMin | IMax | UMin | UMax | IAnd | IOr | IXor
        | INot => true,
        IShl | IShr | UShr | IEq | INe | ILt | IGe | ULt | UGe | BCSel | I2I | U2U => true,
        FAdd | FSub | FMul | FNeg | FAbs | FEq | FNeu | FLt | FGe => true,
        FMin | FMax | FFloor | FCeil | FTrunc | FRoundEven => is_wide,
        F2I | F2U | I2F | U2F | F2F => is_wide && result.bits() >= 32,
        IMulHigh | UMulHigh | BitCount | BitfieldReverse | UFindMsb | FindLsb => ty == Type::I32,
        FRsq | FRcp | FExp2 | FLog2 | FSin | FCos => ty == Type::F32,
        _ => false,
    }
}

fn edges(ty: Type) -> Vec<u64> {
    let format = Format(ty.bits());
    if !ty.is_float() {
        return [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, ty.mask() >> 1]
            .into_iter()
            .flat_map(|bits| [bits, !bits])
            .collect();
    }
    let numbers =
        [0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 3.0, 128.0, 65520.0, 33554432.75, 2147483648.0, f64::INFINITY, f64::NAN];
    let extremes = [1, format.fraction_mask() + 1, format.infinity() - 1];
    numbers
        .map(|x| format.encode(x))
        .into_iter()
        .chain(extremes)
        .flat_map(|bits| [bits, bits | format.sign_bit()])
        .collect()
}

/// Random values are of any size, or close enough to each other to cancel.
fn inputs(op: Op, ty: Type, source: usize, count: u64, rng: &mut Rng) -> Vec<u64> {
    let (edges, format) = (edges(ty), Format(ty.bits()));
    let value = |index: usize| match (approximation_range(op), index % 4) {
        (Some([low, high]), _) => {
            format.encode(low + (high - low) * rng.f64().powi(if op == Op::FLog2 { 8 } else { 1 }))
        }
        _ if index < edges.len().pow(2) => {
            edges[[index, index / edges.len(), index + index / edges.len()][source] % edges.len()]
        }
        (_, 0) if ty.is_float() => format.encode(rng.f64() * 8.0 - 4.0),
        (_, 1 | 2) if ty.is_float() => format.encode((rng.f64() * 2.0 - 1.0) * 2f64.powi(rng.i32(-12..12))),
        (_, 0 | 1) => (rng.i64(..) >> rng.u32(..64)) as u64,
        _ => rng.u64(..),
    };
    (0..count as usize).map(value).map(|bits| bits & ty.mask()).collect()
}

/// The arguments are the result and then each source, with a word for each value.
fn trial(op: Op, ty: Type, result: Type, setting: &mut Setting) -> Trial {
    let count = if setting.is_thorough { INPUTS * 32 } else { INPUTS };
    let types: Vec<Type> = op.info().sources.iter().map(|class| class.fixed().unwrap_or(ty)).collect();
    let sources =
        types.iter().enumerate().map(|(source, &ty)| Given::words(&inputs(op, ty, source, count, &mut setting.rng)));
    let arguments = [Given::words(&vec![0; count as usize])].into_iter().chain(sources).collect();
    Trial::generate([count / GROUP, GROUP], arguments, |b, params| {
        let own = |buffer| at(b, buffer, b.load_global_invocation_id(0), 8);
        let load = |(&buffer, &ty): (_, &Type)| match ty {
            Type::BOOL => b.ine(b.load(Type::I32, own(buffer), 8, 0), 0),
            _ => b.load(ty, own(buffer), 8, 0),
        };
        let value = b.emit(op, &params[1..].iter().zip(&types).map(load).collect::<Vec<_>>(), [0; 3], &[result])[0];
        b.store(own(params[0]), if result.is_bool() { b.b2i(32, value) } else { value }, 8, 0);
    })
}
