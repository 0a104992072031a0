//! What a kernel uses and its target has no instruction for.

use serde::Serialize;
use vulclan_ir::{Function, Instruction, Module, Op, Target, Type};
use vulclan_lower::float_atomics::is_expanded;
use vulclan_lower::subgroups::is_missing;

use crate::{Kernel, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Emulation {
    pub what: &'static str,
    pub why: &'static str,
}

pub fn find(kernel: &Kernel) -> Result<Vec<Emulation>> {
    let module = kernel.program.module(kernel.name())?;
    let target = &kernel.device.target.0;
    let has = &target.capabilities;
    let functions = || module.functions.values().filter(|func| !func.is_declaration());
    let uses_type = |lane: Type| functions().any(|func| func.uses().any(|value| func.ty(value).lane() == lane));
    let uses = |test: &dyn Fn(&Function, &Instruction) -> bool| {
        functions().any(|func| func.instructions().any(|inst| test(func, inst)))
    };
    let uses_op = |ops: &[Op]| uses(&|_, inst| ops.contains(&inst.op));
    let uses_op_on =
        |ops: &[Op], lane: Type| uses(&|func, inst| ops.contains(&inst.op) && func.ty(inst.result()).lane() == lane);
    let lacks_fma = |lane: Type| !has.fused_fma.of(lane.bits()) && uses_op_on(&[Op::FFma], lane);

    let mut found = Vec::new();
    let mut note = |is_emulated: bool, what, why| found.extend(is_emulated.then_some(Emulation { what, why }));
    note(!has.int8 && uses_type(Type::I8), "8-bit integers", "the target has none, so they are parts of words");
    note(!has.int16 && uses_type(Type::I16), "16-bit integers", "the target has none, so they are parts of words");
    note(!has.int64 && uses_type(Type::I64), "64-bit integers", "the target has none, so they are pairs of words");
    note(!has.fp16 && uses_type(Type::F16), "halves", "the target has none that keep denormals and round to nearest");
    note(lacks_fma(Type::F32), "fma of floats", "the target's own rounds twice");
    note(lacks_fma(Type::F64), "fma of doubles", "the target's own rounds twice");
    note(
        !has.exact_division && uses_op_on(&[Op::FDiv, Op::FSqrt, Op::FRsq], Type::F64),
        "division and roots of doubles",
        "Vulkan promises them only a float's precision, so they are refined",
    );
    note(
        !has.subgroups && uses_op(&[Op::SubgroupInvocation, Op::SubgroupId, Op::SubgroupSize, Op::SubgroupBarrier]),
        "sub-groups",
        "the target has none, so each work-item is one",
    );
    note(
        has_expanded_atomics(&module, target) && keeps_expanded_atomics(kernel)?,
        "float atomics",
        "the target has none of this kind, so they are loops around a compare-and-swap",
    );
    note(
        !has.integer_dot_product && uses(&|_, inst| inst.op.name().contains("dot_4x8")),
        "dot products of bytes",
        "the target has none, so they are four products",
    );
    note(
        has.subgroups && uses(&|_, inst| is_missing(inst.op, has)),
        "shuffles, votes or ballots",
        "the target lacks this kind, so they are made of other sub-group operations",
    );
    note(uses_op(&[Op::ImageRead]), "samplers", "Vulkan's own are less exact than OpenCL asks");
    Ok(found)
}

fn has_expanded_atomics(module: &Module, target: &Target) -> bool {
    module.functions.values().any(|func| func.instructions().any(|inst| is_expanded(func, inst, target)))
}

/// Most atomics take generic pointers, and only lowering finds which memory those are in.
fn keeps_expanded_atomics(kernel: &Kernel) -> Result<bool> {
    let target = &kernel.device.target;
    let mut is_before_expansion = true;
    let mut has_them = false;
    kernel.program.lower(kernel.name(), target, kernel.interface().assumed(), &mut |stage, module| {
        is_before_expansion &= stage != "float-atomics";
        if is_before_expansion {
            has_them = has_expanded_atomics(module, &target.0);
        }
    })?;
    Ok(has_them)
}
