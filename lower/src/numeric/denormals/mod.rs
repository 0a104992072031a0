//! Keeps denormal doubles, as OpenCL requires, on a device that takes them for zeros.
//!
//! The device still does the arithmetic, and [`replay`] repeats it on integers if an operand was tiny. Comparisons and
//! the other ops that go wrong on a denormal need only a few more instructions, and no branch.

mod exact;
mod grain;
mod reductions;
mod replay;

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Function, Instruction, Op, Type, Value};

use self::grain::Grains;
use super::soft_float;
use crate::opt::dead_code::remove_dead_code;

const DOUBLE: Format = Format(64);

/// The function is scalar, and has only the float ops that Vulkan has, apart from conversions.
pub fn keep_denormal_doubles(func: &mut Function) -> bool {
    if !func.uses().any(|value| func.ty(value) == Type::F64) {
        return false;
    }
    func.rewrite(reciprocal_as_quotient);
    func.rewrite(reductions::guard);
    replay::guard_arithmetic(func);
    remove_dead_code(func);
    let mut grains = Grains::default();
    func.rewrite(|b, inst| {
        grains.follow(b, inst);
        without_branch(b, inst, &grains).inspect(|&exact| grains.set(exact, grains.get(b, inst.result())))
    });
    true
}

/// The device computes a reciprocal by dividing anyway. Written as a division, it gets the same guard as any other.
fn reciprocal_as_quotient(b: &Builder, inst: &Instruction) -> Option<Value> {
    let is_of_double = inst.op == Op::FRcp && b.ty(inst.result()) == Type::F64;
    is_of_double.then(|| b.fdiv(b.constant(Type::F64, DOUBLE.encode(1.0)), inst.args[0]))
}

fn without_branch(b: &Builder, inst: &Instruction, grains: &Grains) -> Option<Value> {
    let &x = inst.args.first().filter(|&&x| b.ty(x) == Type::F64)?;
    if inst.args.iter().all(|&arg| grains.get(b, arg) >= grain::NORMAL) {
        return None;
    }
    let y = inst.args.get(1).copied().unwrap_or(x);
    let choose = |is_first| {
        let takes_first = b.ior(is_first, b.is_nan(y));
        let bits = b.bcsel(takes_first, b.to_bits(x), b.to_bits(y));
        b.bitcast(Type::F64, bits)
    };
    Some(match inst.op {
        Op::FEq | Op::FNeu | Op::FLt | Op::FGe if x != y => exact::compare(b, inst.op, x, y),
        Op::FMin => choose(exact::compare(b, Op::FLt, x, y)),
        Op::FMax => choose(exact::compare(b, Op::FLt, y, x)),
        Op::FFloor | Op::FCeil => b.alu(inst.op, &[exact::made_normal(b, x)]),
        Op::FSqrt | Op::FRsq => exact::root(b, inst.op, x),
        Op::FNeg | Op::FAbs => b.bitcast(Type::F64, soft_float::on_bits(b, inst.op, DOUBLE, b.to_bits(x), x)),
        _ => return None,
    })
}
