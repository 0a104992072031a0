//! Every ALU op of the table at every width, on edge values in all pairs and then on random ones.

use fastrand::Rng;
use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Op, Type, Value};

use super::accuracy::{Measured, approximation_range};
use super::{Setting, Test, at};
use crate::harness::report::Requirement;
use crate::operands::{self, FLOATS, INTEGERS};
use crate::trial::{Given, Trial};

const INPUTS: u64 = 8192;
const GROUP: u64 = 64;

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for &op in Op::ALL {
        let types = [Type::BOOL].into_iter().chain(INTEGERS).chain(FLOATS);
        for ty in types.filter(|&ty| operands::takes(op, ty)) {
            let results = operands::result_types(op, ty);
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
pub fn is_one_instruction(op: Op, ty: Type, result: Type) -> bool {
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

/// An approximation only gets values for which Vulkan bounds it.
pub fn inputs(op: Op, ty: Type, source: usize, count: u64, rng: &mut Rng) -> Vec<u64> {
    let Some([low, high]) = approximation_range(op) else { return operands::values(ty, source, count as usize, rng) };
    let skew = if op == Op::FLog2 { 8 } else { 1 };
    (0..count).map(|_| Format(ty.bits()).encode(low + (high - low) * rng.f64().powi(skew))).collect()
}

/// The arguments are the result and then each source, with a word for each value.
fn trial(op: Op, ty: Type, result: Type, setting: &mut Setting) -> Trial {
    let count = if setting.is_thorough { INPUTS * 32 } else { INPUTS };
    let types = operands::source_types(op, ty);
    let sources =
        types.iter().enumerate().map(|(source, &ty)| Given::words(&inputs(op, ty, source, count, &mut setting.rng)));
    let arguments = [Given::words(&vec![0; count as usize])].into_iter().chain(sources).collect();
    Trial::generate([count / GROUP, GROUP], arguments, |b, params| {
        let own = |buffer| at(b, buffer, b.load_global_invocation_id(0), 8);
        let sources: Vec<Value> =
            params[1..].iter().zip(&types).map(|(&buffer, &ty)| load(b, ty, own(buffer))).collect();
        store(b, own(params[0]), b.emit(op, &sources, [0; 3], &[result])[0]);
    })
}

/// A boolean is a word in memory.
pub fn load(b: &Builder, ty: Type, place: Value) -> Value {
    if ty.is_bool() { b.ine(b.load(Type::I32, place, 8, 0), 0) } else { b.load(ty, place, 8, 0) }
}

pub fn store(b: &Builder, place: Value, value: Value) {
    b.store(place, if b.ty(value).is_bool() { b.b2i(32, value) } else { value }, 8, 0);
}
