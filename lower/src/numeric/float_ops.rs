//! Expands the float ops that Vulkan lacks, and makes `ffma` round once on every device.

use vulclan_ir::float::Format;
use vulclan_ir::{Function, Op, Target, Type};

use super::soft_float;

/// Whether a device with halves computes `op` on them exactly. The others are widened before this pass.
pub fn exists_for_halves(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FMad | FNeg | FAbs | FMin | FMax | FEq | FNeu | FLt | FGe | BCSel)
}

/// The function is scalar.
pub fn lower_float_ops(func: &mut Function, target: &Target) -> bool {
    let mut changed = false;
    while func.rewrite(|b, inst| {
        let ty = b.ty(*inst.args.first()?);
        let is_fused = target.capabilities.fused_fma.of(ty.bits());
        Some(match (inst.op, &inst.args[..]) {
            (Op::FMad, _) if target.is_shading_language => return None,
            (Op::FMad, &[x, y, z]) if is_fused => b.ffma(x, y, z),
            // The driver may then fuse it or not, as OpenCL allows.
            (Op::FMad, _) if ty == Type::F16 || target.capabilities.float_controls2 => return None,
            (Op::FMad, &[x, y, z]) => b.fadd(b.fmul(x, y), z),
            (Op::FFma, _) if is_fused => return None,
            (Op::FFma, &[x, y, z]) if ty == Type::F32 && target.capabilities.fp64 => {
                b.f2f(32, soft_float::fma_for_narrowing(b, b.f2f(64, x), b.f2f(64, y), b.f2f(64, z)))
            }
            (Op::FFma, &[x, y, z]) => soft_float::fma(b, x, y, z),
            (Op::FCopySign | Op::NextAfter, &[x, y]) => {
                b.bitcast(ty, soft_float::on_bits(b, inst.op, Format(ty.bits()), b.to_bits(x), b.to_bits(y)))
            }
            (Op::FSat, &[x]) => b.bcsel(b.flt(0.0, x), b.fmin(x, 1.0), 0.0),
            (Op::FSign, &[x]) => {
                let size = b.bcsel(b.feq(x, 0.0), 0.0, b.constant(ty, 1.0));
                b.bcsel(b.is_nan(x), 0.0, b.fcopysign(size, x))
            }
            (Op::FRound, &[x]) => {
                let whole = b.ftrunc(x);
                let rounds_away = b.fge(b.fabs(b.fsub(x, whole)), 0.5);
                let away_from_zero = b.fadd(whole, b.fcopysign(1.0, x));
                b.bcsel(rounds_away, away_from_zero, whole)
            }
            _ => return None,
        })
    }) {
        changed = true;
    }
    changed
}
