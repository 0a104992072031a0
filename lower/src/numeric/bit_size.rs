//! Computes instructions and block parameters at a greater width, which a callback names for each.
//!
//! Unsized sources are extended as the op reads them, sized ones are left alone, and the result is narrowed again.
//! Most of this file is the ops for which that alone would be wrong.

use smallvec::smallvec;
use vulclan_ir::float::Format;
use vulclan_ir::ops::{Class, Reduction};
use vulclan_ir::{Builder, Function, Instruction, Op, Operand, Type, Value, Values};

use super::soft_float;
use crate::util::edit::reshape_params;

/// What the callback is asked about. The type is that of the unsized sources.
#[derive(Clone, Copy)]
pub enum Site {
    Op(Op, Type),
    Param(Type),
}

impl Site {
    pub fn ty(self) -> Type {
        match self {
            Site::Op(_, ty) | Site::Param(ty) => ty,
        }
    }
}

/// `width_for` names the width to compute each site in. A width no greater than the site's own is ignored. It is not
/// asked about `i2i`, `u2u` and `f2f`, because this pass widens and narrows with those.
pub fn lower_bit_size(func: &mut Function, width_for: impl Fn(Site) -> Option<u32>) -> bool {
    let wider = |site: Site| width_for(site).filter(|&width| site.ty().is_number() && width > site.ty().bits());
    let changed = func.rewrite(|b, inst| {
        let reduction = inst.reduction_op();
        if !(inst.op.info().is_alu || reduction.is_some()) || matches!(inst.op, Op::I2I | Op::U2U | Op::F2F) {
            return None;
        }
        let source = inst.op.info().sources.iter().position(|class| class.is_unsized())?;
        let ty = b.ty(inst.args[source]);
        let width = wider(Site::Op(inst.op, ty))?;
        Some(match reduction {
            Some(reduction) => widen_scan(b, inst, reduction, ty, width),
            None => widen(b, inst, ty, width),
        })
    });
    reshape_params(
        func,
        |func, param| wider(Site::Param(func.ty(param))).map(|width| vec![func.ty(param).as_int().with_bits(width)]),
        |b, value, wide| smallvec![extend(b, Class::Any, value, wide[0].bits())],
        |b, wide, param| narrow(b, Class::Any, wide[0], b.ty(param)),
    ) || changed
}

fn extend(b: &Builder, class: Class, value: Value, width: u32) -> Value {
    match class {
        Class::Int => b.i2i(width, value),
        Class::Float => b.f2f(width, value),
        _ if class.is_unsized() => b.u2u(width, b.to_bits(value)),
        _ => value,
    }
}

fn narrow(b: &Builder, class: Class, value: Value, ty: Type) -> Value {
    match class {
        Class::Float => b.f2f(ty.bits(), value),
        _ if class.is_unsized() => b.bitcast(ty, b.u2u(ty.bits(), value)),
        _ => value,
    }
}

fn widen(b: &Builder, inst: &Instruction, ty: Type, width: u32) -> Value {
    let op = inst.op;
    let info = inst.op.info();
    let bits = ty.bits();
    let args: Values = info.sources.iter().zip(&inst.args).map(|(&class, &arg)| extend(b, class, arg, width)).collect();
    // An op with fewer than three sources repeats its last one.
    let source = |index: usize| args[index.min(args.len() - 1)];
    let x = source(0);
    let y = source(1);
    let z = source(2);
    let clamp_signed = |value| b.imax(b.imin(value, ty.mask() >> 1), !(ty.mask() >> 1));
    let masked_count = |count| b.iand(count, bits - 1);
    let wide = match op {
        Op::IShl | Op::IShr | Op::UShr => b.alu(op, &[x, masked_count(y)]),
        Op::URol => b.ior(b.ishl(x, masked_count(y)), b.ushr(x, masked_count(b.ineg(y)))),
        Op::URor => b.ior(b.ushr(x, masked_count(y)), b.ishl(x, masked_count(b.ineg(y)))),
        Op::IMulHigh | Op::UMulHigh => b.ushr(b.imul(x, y), bits),
        Op::IAddSat => clamp_signed(b.iadd(x, y)),
        Op::ISubSat => clamp_signed(b.isub(x, y)),
        Op::IMadSat => clamp_signed(b.iadd(b.imul(x, y), z)),
        Op::UAddSat => b.umin(b.iadd(x, y), ty.mask()),
        Op::UMadSat => b.umin(b.iadd(b.imul(x, y), z), ty.mask()),
        Op::UAddCarry => b.ushr(b.iadd(x, y), bits),
        // The wide sum cannot overflow. One shift serves both signs, since they differ only in a bit that is cut off.
        Op::IHAdd | Op::UHAdd => b.ushr(b.iadd(x, y), 1),
        Op::IRHAdd | Op::URHAdd => b.ushr(b.iadd(b.iadd(x, y), 1), 1),
        Op::UClz => b.isub(b.uclz(x), width - bits),
        Op::BitfieldReverse => b.ushr(b.bitfield_reverse(x), width - bits),
        Op::FNeg | Op::FAbs | Op::FCopySign | Op::NextAfter => soft_float::on_bits(b, op, Format(bits), x, y),
        Op::FFma => soft_float::fma_for_narrowing(b, x, y, z),
        Op::FMad => {
            let rounded_product = b.f2f(bits, b.fmul(x, y));
            b.fadd(b.f2f(width, rounded_product), z)
        }
        _ => {
            let is_conversion = matches!(info.result, Class::ToInt | Class::ToFloat);
            let result_width = is_conversion.then(|| b.ty(inst.result()).bits());
            b.alu_to(op, result_width, &args.iter().map(|&arg| arg.into()).collect::<Vec<Operand>>())
        }
    };
    narrow(b, info.result, wide, ty)
}

fn widen_scan(b: &Builder, inst: &Instruction, reduction: Reduction, ty: Type, width: u32) -> Value {
    let class = reduction.op().info().result;
    let source = extend(b, class, inst.args[0], width);
    let wide = b.emit(inst.op, &[source], inst.indices, &[ty.with_bits(width)])[0];
    // An exclusive scan gives its first work-item the identity of the wide type. For a signed minimum or maximum,
    // truncating that does not give the narrow type's identity, so it is clamped first.
    let clamped = match (inst.op, reduction) {
        (Op::ExclusiveScan, Reduction::IMin) => b.imin(wide, ty.mask() >> 1),
        (Op::ExclusiveScan, Reduction::IMax) => b.imax(wide, !(ty.mask() >> 1)),
        _ => wide,
    };
    narrow(b, class, clamped, ty)
}
