//! The OpenCL.std instructions on floats that are more than one op.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

use rspirv::spirv::OpenclStd100Op as Cl;
use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Type, Value};

use super::binary::Inst;
use super::body::Body;
use super::geometry;
use crate::Result;

impl Body<'_, '_, '_> {
    pub fn float_function(&mut self, instruction: Cl, inst: &Inst) -> Result<Value> {
        let b = self.b;
        if instruction == Cl::nan {
            let ty = self.result_where(inst, Type::is_float)?;
            let format = Format(ty.bits());
            let code = b.u2u(ty.bits(), self.value_where(inst, 0, Type::is_int)?);
            return Ok(b.bitcast(ty, b.ior(b.iand(code, format.fraction_mask()), format.quiet_nan())));
        }
        // The geometric functions give a scalar, and `step` may start with one.
        let first = b.ty(self.value_where(inst, 0, Type::is_float)?);
        let ty = first.with_lanes(first.lanes().max(self.result_where(inst, Type::is_float)?.lanes()));
        let x = self.typed(inst, 0, ty)?;
        if let Some(result) = unary(b, instruction, x) {
            return Ok(result);
        }
        if let Some((result, second)) = with_second_result(b, instruction, x) {
            return self.store_second_result(inst, 1, second).map(|()| result);
        }
        let y = self.typed(inst, 1, ty)?;
        if let Some(result) = binary(b, instruction, x, y) {
            return Ok(result);
        }
        Ok(match instruction {
            Cl::remquo => self.store_second_result(inst, 2, b.remquo_quotient(x, y)).map(|()| b.remainder(x, y))?,
            Cl::fclamp => b.fmin(b.fmax(x, y), self.typed(inst, 2, ty)?),
            Cl::mix => b.fmad(b.fsub(y, x), self.typed(inst, 2, ty)?, x),
            Cl::smoothstep => {
                let t = b.fsat(b.fdiv(b.fsub(self.typed(inst, 2, ty)?, x), b.fsub(y, x)));
                b.fmul(b.fmul(t, t), b.fmad(t, -2.0, 3.0))
            }
            _ => return inst.malformed("has operands of the wrong type"),
        })
    }

    fn store_second_result(&mut self, inst: &Inst, index: usize, value: Value) -> Result<()> {
        self.b.store(self.pointer(inst, index)?, value, self.b.ty(value).lane_bytes() as u32, 0);
        Ok(())
    }
}

fn unary(b: &Builder, instruction: Cl, x: Value) -> Option<Value> {
    Some(match instruction {
        Cl::degrees => b.fmul(x, 180.0 / PI),
        Cl::radians => b.fmul(x, PI / 180.0),
        Cl::half_recip => b.fdiv(1.0, x),
        Cl::native_recip => b.frcp(x),
        Cl::native_sin => b.fsin(x),
        Cl::native_cos => b.fcos(x),
        Cl::native_tan => b.fmul(b.fsin(x), b.frcp(b.fcos(x))),
        Cl::native_exp => b.fexp2(b.fmul(x, LOG2_E)),
        Cl::native_exp2 => b.fexp2(x),
        Cl::native_exp10 => b.fexp2(b.fmul(x, LOG2_10)),
        Cl::native_log => b.fmul(b.flog2(x), LN_2),
        Cl::native_log2 => b.flog2(x),
        Cl::native_log10 => b.fmul(b.flog2(x), LOG10_2),
        Cl::length => geometry::length(b, x),
        Cl::fast_length => geometry::fast_length(b, x),
        Cl::normalize => geometry::normalize(b, x),
        Cl::fast_normalize => geometry::fast_normalize(b, x),
        _ => return None,
    })
}

/// The result, and what goes through the pointer.
pub fn with_second_result(b: &Builder, instruction: Cl, x: Value) -> Option<(Value, Value)> {
    Some(match instruction {
        Cl::sincos => (b.sin(x), b.cos(x)),
        Cl::frexp => (b.frexp_sig(x), b.frexp_exp(x)),
        Cl::lgamma_r => (b.lgamma(x), b.lgamma_sign(x)),
        Cl::modf => {
            let whole = b.ftrunc(x);
            (b.fcopysign(b.bcsel(b.is_infinite(x), 0.0, b.fsub(x, whole)), x), whole)
        }
        Cl::fract => {
            let format = Format(b.ty(x).bits());
            let whole = b.ffloor(x);
            let fraction = b.fmin(b.fsub(x, whole), format.decode(format.encode(1.0) - 1));
            let fraction = b.bcsel(b.ior(b.is_infinite(x), b.feq(x, 0.0)), b.fcopysign(0.0, x), fraction);
            (b.bcsel(b.is_nan(x), x, fraction), whole)
        }
        _ => return None,
    })
}

fn binary(b: &Builder, instruction: Cl, x: Value, y: Value) -> Option<Value> {
    let smaller = |x, y| b.flt(b.fabs(x), b.fabs(y));
    Some(match instruction {
        Cl::fdim => b.bcsel(b.fge(y, x), 0.0, b.fsub(x, y)),
        Cl::maxmag => b.bcsel(smaller(y, x), x, b.bcsel(smaller(x, y), y, b.fmax(x, y))),
        Cl::minmag => b.bcsel(smaller(x, y), x, b.bcsel(smaller(y, x), y, b.fmin(x, y))),
        Cl::step => b.bcsel(b.flt(y, x), 0.0, b.constant(b.ty(x), 1.0)),
        Cl::native_divide => b.fmul(x, b.frcp(y)),
        Cl::native_powr => b.fexp2(b.fmul(y, b.flog2(x))),
        Cl::distance => geometry::distance(b, x, y),
        Cl::fast_distance => geometry::fast_length(b, b.fsub(x, y)),
        Cl::cross if matches!(b.ty(x).lanes, 3 | 4) => geometry::cross(b, x, y),
        _ => return None,
    })
}
