//! Conversions between numbers, with rounding modes and saturation, and casts of pointers.

use rspirv::spirv::{Decoration, FPRoundingMode, Op as Spv};
use vulclan_ir::float::Rounding;
use vulclan_ir::{Builder, Op, Space, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use crate::Result;

/// A conversion, as OpenCL C's `convert_*` names one.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub to: Type,
    pub from_signed: bool,
    pub to_signed: bool,
    pub saturate: bool,
    /// The default is toward zero for an integer, and to the nearest for a float.
    pub rounding: Option<Rounding>,
}

impl Conversion {
    pub fn apply(self, b: &Builder, x: Value) -> Value {
        let convert = |op: Op, x: Value| b.alu_to(op, Some(self.to.bits()), &[x.into()]);
        let nearest = self.rounding.unwrap_or(Rounding::NearestEven);
        match (b.ty(x).is_float(), self.to.is_float()) {
            (true, true) if self.to.bits() >= b.ty(x).bits() => convert(Op::F2F, x),
            (true, true) => convert([Op::F2F, Op::F2FRtz, Op::F2FRu, Op::F2FRd][nearest as usize], x),
            (false, true) if self.from_signed => {
                convert([Op::I2F, Op::I2FRtz, Op::I2FRu, Op::I2FRd][nearest as usize], x)
            }
            (false, true) => convert([Op::U2F, Op::U2FRtz, Op::U2FRu, Op::U2FRtz][nearest as usize], x),
            (true, false) => {
                let whole = match self.rounding {
                    None | Some(Rounding::Zero) => x,
                    Some(Rounding::NearestEven) => b.fround_even(x),
                    Some(Rounding::Up) => b.fceil(x),
                    Some(Rounding::Down) => b.ffloor(x),
                };
                match (self.to_signed, self.saturate) {
                    (true, true) => convert(Op::F2ISat, whole),
                    (true, false) => convert(Op::F2I, whole),
                    (false, true) => convert(Op::F2USat, whole),
                    (false, false) => convert(Op::F2U, whole),
                }
            }
            (false, false) => {
                let x = if self.saturate { self.clamp(b, x) } else { x };
                convert(if self.from_signed { Op::I2I } else { Op::U2U }, x)
            }
        }
    }

    /// Holds an integer within the range of the result, at its own width.
    fn clamp(self, b: &Builder, mut x: Value) -> Value {
        let from_max = b.ty(x).mask() >> u32::from(self.from_signed);
        let to_max = self.to.mask() >> u32::from(self.to_signed);
        if self.from_signed && (!self.to_signed || to_max < from_max) {
            x = b.imax(x, if self.to_signed { !to_max } else { 0 });
        }
        match to_max < from_max {
            true if self.from_signed => b.imin(x, to_max),
            true => b.umin(x, to_max),
            false => x,
        }
    }
}

pub fn rounding(mode: u32) -> Option<Rounding> {
    Some(match FPRoundingMode::from_u32(mode)? {
        FPRoundingMode::RTE => Rounding::NearestEven,
        FPRoundingMode::RTZ => Rounding::Zero,
        FPRoundingMode::RTP => Rounding::Up,
        FPRoundingMode::RTN => Rounding::Down,
    })
}

impl Body<'_, '_, '_> {
    pub fn conversion(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let (from_signed, to_signed) = match inst.op {
            Spv::SConvert | Spv::ConvertSToF | Spv::ConvertFToS | Spv::FConvert => (true, true),
            Spv::UConvert | Spv::ConvertUToF | Spv::ConvertFToU => (false, false),
            Spv::SatConvertSToU => (true, false),
            Spv::SatConvertUToS => (false, true),
            _ => return self.cast(inst),
        };
        let conversion = Conversion {
            to: self.result_where(inst, Type::is_number)?,
            from_signed,
            to_signed,
            saturate: from_signed != to_signed
                || self.t.spirv.is_decorated(inst.result, Decoration::SaturatedConversion),
            rounding: self.t.spirv.decoration_value(inst.result, Decoration::FPRoundingMode).and_then(rounding),
        };
        one(conversion.apply(self.b, self.value_where(inst, 0, Type::is_number)?))
    }

    fn cast(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        match inst.op {
            Spv::ConvertPtrToU => {
                one(b.u2u(self.result_where(inst, Type::is_int)?.bits(), b.ptr_to_int(self.pointer(inst, 0)?)))
            }
            Spv::ConvertUToPtr => one(
                b.int_to_ptr(self.result_where(inst, |ty| ty.space().is_some())?, b.u2u(64, self.scalar_int(inst, 0)?))
            ),
            Spv::GenericCastToPtrExplicit => {
                let ty = self.result_where(inst, |ty| ty.space().is_some())?;
                let pointer = self.pointer(inst, 0)?;
                let is_in = |space| b.is_in_space(b.ptr_to_int(pointer), space);
                let fits = match ty.space() {
                    Some(space @ (Space::Private | Space::Local)) => is_in(space),
                    _ => b.inot(b.ior(is_in(Space::Private), is_in(Space::Local))),
                };
                one(b.bcsel(fits, b.ptr_cast(ty, pointer), 0))
            }
            Spv::Bitcast | Spv::PtrCastToGeneric | Spv::GenericCastToPtr => {
                let ty = self.result_where(inst, |_| true)?;
                let x = self.value(inst, 0)?;
                one(match (b.ty(x).space(), ty.space()) {
                    _ if b.ty(x) == ty => x,
                    // It points into the private copy of a built-in variable.
                    (Some(Space::Private), Some(Space::Global))
                        if self.t.type_of(inst.word(0)?)?.as_value() == Some(ty) =>
                    {
                        x
                    }
                    (Some(_), Some(_)) => b.ptr_cast(ty, x),
                    (Some(_), None) => b.bitcast(ty, b.ptr_to_int(x)),
                    (None, Some(_)) => b.int_to_ptr(ty, b.bitcast(Type::I64, x)),
                    (None, None) => b.bitcast(ty, x),
                })
            }
            _ => Ok(None),
        }
    }
}
