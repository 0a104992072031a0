//! Takes the liberties that OpenCL's fast-math options grant.
//!
//! This changes what a kernel may compute, so it is not part of the pipeline: it runs before both the interpreter and
//! the compiler get the module, and libclc is never touched.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use vulclan_ir::{Function, Op, Type, Value};

use crate::memory::promote::promote_variables;

/// `-cl-mad-enable`: a product may be fused into a sum, even in another statement.
pub fn fuse_multiply_adds(func: &mut Function) -> bool {
    promote_variables(func);
    func.rewrite(|b, inst| {
        let (Op::FAdd | Op::FSub, &[x, y]) = (inst.op, &inst.args[..]) else { return None };
        let second = |value: Value| if inst.op == Op::FSub { b.fneg(value) } else { value };
        let from_left = b.sources(x, Op::FMul).map(|[p, q]| b.fmad(p, q, second(y)));
        from_left.or_else(|| b.sources(y, Op::FMul).map(|[p, q]| b.fmad(second(p), q, x)))
    })
}

/// `-cl-fast-relaxed-math`: singles may use the device's approximations.
pub fn use_approximations(func: &mut Function) -> bool {
    func.rewrite(|b, inst| {
        let &x = inst.args.first().filter(|&&x| b.ty(x).lane() == Type::F32)?;
        Some(match inst.op {
            Op::Sin => b.fsin(x),
            Op::Cos => b.fcos(x),
            Op::Tan => b.fmul(b.fsin(x), b.frcp(b.fcos(x))),
            Op::Exp => b.fexp2(b.fmul(x, LOG2_E)),
            Op::Exp2 => b.fexp2(x),
            Op::Exp10 => b.fexp2(b.fmul(x, LOG2_10)),
            Op::Log => b.fmul(b.flog2(x), LN_2),
            Op::Log2 => b.flog2(x),
            Op::Log10 => b.fmul(b.flog2(x), LOG10_2),
            Op::Powr => b.fexp2(b.fmul(inst.args[1], b.flog2(x))),
            _ => return None,
        })
    })
}

/// Unlike the others here, this runs in the pipeline. Vulkan's bound for `Exp2` leaves no room for rounding its
/// argument, and its `Log2` of a denormal may be anything. That is too coarse even for relaxed maths, so a device that
/// promises no more gets the accurate functions.
pub fn keep_relaxed_bounds(func: &mut Function) -> bool {
    func.rewrite(|b, inst| match (inst.op, &inst.args[..]) {
        (Op::FExp2, &[x]) if b.ty(x) == Type::F32 => Some(b.exp2(x)),
        (Op::FLog2, &[x]) if b.ty(x) == Type::F32 => Some(b.log2(x)),
        _ => None,
    })
}
