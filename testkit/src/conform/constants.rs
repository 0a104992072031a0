//! Every ALU op again, with operands that are constants, since drivers simplify and fold those wrongly.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Op, Type, Value, Values};

use super::accuracy::approximation_range;
use super::ops::{inputs, is_one_instruction, load, store};
use super::{Setting, Test, at};
use crate::check::check;
use crate::harness::report::Requirement;
use crate::operands::{self, FLOATS, INTEGERS};
use crate::trial::{Given, Trial};

const ITEMS: u64 = 128;
const GROUP: u64 = 64;
/// A maths function is long, and is inlined once for each constant.
const CONSTANTS_FOR_MATHS: usize = 2;

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for &op in Op::ALL {
        let types = [Type::BOOL].into_iter().chain(INTEGERS).chain(FLOATS);
        // Copies of a maths function for doubles take an old driver minutes, and halves are computed as singles.
        let is_tried = |ty: Type| operands::takes(op, ty) && (!op.info().is_library || ty == Type::F32);
        for ty in types.filter(|&ty| is_tried(ty)) {
            let is_vulkans = result_types(op, ty).into_iter().all(|result| is_one_instruction(op, ty, result));
            let requirement = if is_vulkans { Requirement::Vulkan } else { Requirement::OpenCl };
            let name = format!("constants/{}/{ty}", op.name());
            // Some constants leave an op open, such as a divisor of zero. So an inconclusive check passes.
            let test = Test::new(requirement, name, move |setting| trial(op, ty, setting));
            tests.push(Test { judge: Box::new(check), ..test });
        }
    }
    tests
}

fn result_types(op: Op, ty: Type) -> Vec<Type> {
    let mut types = operands::result_types(op, ty);
    if types.len() > 1 {
        types.retain(|&result| result != ty);
    }
    types
}

/// Those that have identities, or every edge value for a thorough test.
fn constants(op: Op, ty: Type, setting: &mut Setting) -> Vec<u64> {
    let mut constants = match ty {
        _ if approximation_range(op).is_some() => inputs(op, ty, 0, 4, &mut setting.rng),
        Type::BOOL => vec![0, 1],
        _ if setting.is_thorough => operands::edges(ty),
        _ if ty.is_float() => {
            [0.0, -0.0, 1.0, -1.0, 2.0, -2.5, f64::INFINITY, f64::NAN].map(|x| Format(ty.bits()).encode(x)).into()
        }
        _ => vec![0, 1, 2, 7, ty.bits().into(), ty.mask(), ty.sign_bit(), ty.sign_bit() - 1],
    };
    if op.info().is_library && !setting.is_thorough {
        setting.rng.shuffle(&mut constants);
        constants.truncate(CONSTANTS_FOR_MATHS);
    }
    constants.into_iter().map(|bits| bits & ty.mask()).collect()
}

/// A constant that only the driver can work out. vulclan would fold an op whose operands it knew.
fn known_to_the_driver(b: &Builder, ty: Type, bits: u64) -> Value {
    let zero = b.isub(b.bit_count(b.load_max_subgroup_size()), 1);
    match ty {
        Type::BOOL => b.ine(zero, bits),
        _ => b.bitcast(ty, b.ixor(b.u2u(ty.bits(), zero), bits)),
    }
}

/// Each source in turn is constant, and then all are. The arguments are the results, and then each source.
fn trial(op: Op, ty: Type, setting: &mut Setting) -> Trial {
    let types = operands::source_types(op, ty);
    let results = result_types(op, ty);
    let constants: Vec<Vec<u64>> = types.iter().map(|&ty| constants(op, ty, setting)).collect();
    let most = constants.iter().map(Vec::len).max().unwrap_or(0);
    let rows = most * (types.len() + 1) * results.len();
    let mut arguments = vec![Given::words(&vec![0; rows * ITEMS as usize])];
    // The first two sources start with the edge values, in step or not.
    let varying = types.iter().zip([0, 2, 1]).map(|(&ty, order)| inputs(op, ty, order, ITEMS, &mut setting.rng));
    arguments.extend(varying.map(|values| Given::words(&values)));
    Trial::generate([ITEMS / GROUP, GROUP], arguments, |b, params| {
        let own = |buffer| at(b, buffer, b.load_global_invocation_id(0), 8);
        let loaded: Values = params[1..].iter().zip(&types).map(|(&buffer, &ty)| load(b, ty, own(buffer))).collect();
        let mut operand_lists = Vec::new();
        for (source, constants) in constants.iter().enumerate().filter(|_| types.len() > 1) {
            for &bits in constants {
                let mut operands = loaded.clone();
                operands[source] = b.constant(types[source], bits);
                operand_lists.push(operands);
            }
        }
        for index in 0..most {
            let pick = |source: usize| constants[source][(index * (2 * source + 1) + source) % constants[source].len()];
            operand_lists
                .push((0..types.len()).map(|source| known_to_the_driver(b, types[source], pick(source))).collect());
        }
        let uses = operand_lists.iter().flat_map(|operands| results.iter().map(move |&result| (operands, result)));
        for (row, (operands, result)) in (0..).zip(uses) {
            store(b, b.offset(own(params[0]), row * ITEMS * 8), b.emit(op, operands, [0; 3], &[result])[0]);
        }
    })
}
