//! The GLSL.std.450 instructions. Each is at least as accurate as Vulkan asks, since most are OpenCL's.

use rspirv::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};
use smallvec::smallvec;
use vulclan_ir::{Builder, Op, Type, Value, Values};

use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::body::Body;
use crate::spirv::geometry::{dot, fast_length};
use crate::spirv::opencl_float::with_second_result;
use crate::spirv::unsupported;

/// The instructions that are one op on the same operands.
fn same_op(instruction: Glsl) -> Option<Op> {
    Some(match instruction {
        Glsl::Round | Glsl::RoundEven => Op::FRoundEven,
        Glsl::Trunc => Op::FTrunc,
        Glsl::Floor => Op::FFloor,
        Glsl::Ceil => Op::FCeil,
        Glsl::FAbs => Op::FAbs,
        Glsl::SAbs => Op::IAbs,
        Glsl::FSign => Op::FSign,
        Glsl::Sqrt => Op::FSqrt,
        Glsl::InverseSqrt => Op::FRsq,
        Glsl::FMin | Glsl::NMin => Op::FMin,
        Glsl::FMax | Glsl::NMax => Op::FMax,
        Glsl::UMin => Op::UMin,
        Glsl::UMax => Op::UMax,
        Glsl::SMin => Op::IMin,
        Glsl::SMax => Op::IMax,
        Glsl::Fma => Op::FFma,
        Glsl::FindILsb => Op::FindLsb,
        Glsl::FindUMsb => Op::UFindMsb,
        // The library's ops have the same names, in lower case.
        other => Op::named(&format!("{other:?}").to_lowercase()).filter(|op| op.info().is_library)?,
    })
}

/// The instructions that mean what one of OpenCL's does, on the same operands.
fn in_opencl(instruction: Glsl) -> Option<Cl> {
    Some(match instruction {
        Glsl::Radians => Cl::radians,
        Glsl::Degrees => Cl::degrees,
        Glsl::Modf => Cl::modf,
        Glsl::Frexp => Cl::frexp,
        Glsl::FClamp | Glsl::NClamp => Cl::fclamp,
        Glsl::Step => Cl::step,
        Glsl::SmoothStep => Cl::smoothstep,
        Glsl::Cross => Cl::cross,
        Glsl::Normalize => Cl::fast_normalize,
        _ => return None,
    })
}

fn length(b: &Builder, x: Value) -> Value {
    if b.ty(x).is_vector() { fast_length(b, x) } else { b.fabs(x) }
}

impl Body<'_, '_, '_> {
    /// The operands start with the set and the number of the instruction.
    pub fn glsl_std(&mut self, inst: &Inst) -> Result<Values> {
        let Some(instruction) = Glsl::from_u32(inst.word(1)?) else {
            return unsupported(format!("instruction {} of the set GLSL.std.450", inst.word(1)?));
        };
        let b = self.b;
        let inst = &inst.skip(2);
        Ok(smallvec![match instruction {
            _ if let Some(op) = same_op(instruction) => self.alu(op, inst)?,
            _ if let Some(same) = in_opencl(instruction) => self.float_function(same, inst)?,
            _ if let Some(packed) = self.packing(instruction, inst)? => packed,
            Glsl::Determinant => self.square_matrix(inst)?.determinant(b),
            Glsl::MatrixInverse => return Ok(self.square_matrix(inst)?.inverse(b).columns(b)),
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                let same = if instruction == Glsl::ModfStruct { Cl::modf } else { Cl::frexp };
                let parts = with_second_result(b, same, self.value_where(inst, 0, Type::is_float)?);
                return Ok(parts.into_iter().flat_map(<[Value; 2]>::from).collect());
            }
            Glsl::SSign | Glsl::FindSMsb | Glsl::UClamp | Glsl::SClamp => self.glsl_integer(instruction, inst)?,
            _ => self.glsl_float(instruction, inst)?,
        }])
    }

    fn glsl_integer(&mut self, instruction: Glsl, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let x = self.value_where(inst, 0, Type::is_int)?;
        let ty = b.ty(x);
        Ok(match instruction {
            Glsl::SSign => b.imin(b.imax(x, -1), 1),
            Glsl::FindSMsb => b.ufind_msb(b.ixor(x, b.ishr(x, ty.bits() - 1))),
            Glsl::UClamp => b.umin(b.umax(x, self.typed(inst, 1, ty)?), self.typed(inst, 2, ty)?),
            _ => b.imin(b.imax(x, self.typed(inst, 1, ty)?), self.typed(inst, 2, ty)?),
        })
    }

    fn glsl_float(&mut self, instruction: Glsl, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let x = self.value_where(inst, 0, Type::is_float)?;
        let ty = b.ty(x);
        let everywhere = |scalar| b.splat(scalar, ty.lanes());
        Ok(match instruction {
            Glsl::Fract => b.fsub(x, b.ffloor(x)),
            Glsl::Length => length(b, x),
            Glsl::Distance => length(b, b.fsub(x, self.typed(inst, 1, ty)?)),
            // Unlike OpenCL's formula, this one gives the second operand exactly at 1.
            Glsl::FMix => {
                let [x, y, weight] = self.all_typed(inst, ty)?;
                b.fmad(y, weight, b.fmul(x, b.fsub(1.0, weight)))
            }
            Glsl::FaceForward => {
                let [normal, incident, reference] = self.all_typed(inst, ty)?;
                b.bcsel(everywhere(b.flt(dot(b, reference, incident), 0.0)), normal, b.fneg(normal))
            }
            Glsl::Reflect => {
                let [incident, normal] = self.all_typed(inst, ty)?;
                b.fmad(everywhere(b.fmul(dot(b, normal, incident), -2.0)), normal, incident)
            }
            Glsl::Refract => {
                let [incident, normal] = self.all_typed(inst, ty)?;
                let ratio = b.f2f(ty.bits(), self.value_where(inst, 2, |ty| ty.is_float() && !ty.is_vector())?);
                let cosine = dot(b, normal, incident);
                let k = b.fsub(1.0, b.fmul(b.fmul(ratio, ratio), b.fsub(1.0, b.fmul(cosine, cosine))));
                let along_normal = b.fmul(everywhere(b.fmad(ratio, cosine, b.fsqrt(b.fmax(k, 0.0)))), normal);
                b.bcsel(everywhere(b.flt(k, 0.0)), 0.0, b.fsub(b.fmul(everywhere(ratio), incident), along_normal))
            }
            _ => return unsupported(format!("the function {instruction:?}")),
        })
    }
}
