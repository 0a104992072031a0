//! Floats as fewer bits: the packing functions of GLSL.std.450, and quantization.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Type, Value, Values};

use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::body::{Body, one};

/// One word of the low bits of each lane.
fn join(b: &Builder, fields: Value) -> Value {
    let bits = 32 / u32::from(b.ty(fields).lanes);
    let lanes = b.lanes(b.iand(fields, u32::MAX >> (32 - bits))).into_iter().zip(0u32..);
    lanes.fold(b.constant(Type::I32, 0), |word, (field, lane)| b.ior(word, b.ishl(field, lane * bits)))
}

fn split(b: &Builder, word: Value, lanes: u32, signed: bool) -> Value {
    let bits = 32 / lanes;
    let at_top = b.vec(&(1..=lanes).map(|lane| b.ishl(word, 32 - lane * bits)).collect::<Values>());
    if signed { b.ishr(at_top, 32 - bits) } else { b.ushr(at_top, 32 - bits) }
}

impl Body<'_, '_, '_> {
    pub(super) fn packing(&mut self, instruction: Glsl, inst: &Inst) -> Result<Option<Value>> {
        let b = self.b;
        let pair = Type::F32.with_lanes(2);
        let (lanes, signed) = match instruction {
            Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (4, true),
            Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (4, false),
            Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (2, true),
            Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (2, false),
            Glsl::PackHalf2x16 => {
                return Ok(Some(join(b, b.u2u(32, b.to_bits(b.f2f(16, self.typed(inst, 0, pair)?))))));
            }
            Glsl::UnpackHalf2x16 => {
                let halves = b.u2u(16, split(b, self.typed(inst, 0, Type::I32)?, 2, false));
                return Ok(Some(b.f2f(32, b.bitcast(pair.with_bits(16), halves))));
            }
            Glsl::PackDouble2x32 => return Ok(Some(b.bitcast(Type::F64, self.typed(inst, 0, pair.as_int())?))),
            Glsl::UnpackDouble2x32 => return Ok(Some(b.bitcast(pair.as_int(), self.typed(inst, 0, Type::F64)?))),
            _ => return Ok(None),
        };
        let largest = f64::from(u32::MAX >> (32 - 32 / lanes + u32::from(signed)));
        let least = -f64::from(signed);
        Ok(Some(if self.result_where(inst, Type::is_number)?.is_int() {
            let clamped = b.fmin(b.fmax(self.typed(inst, 0, Type::F32.with_lanes(lanes as usize))?, least), 1.0);
            // WGSL rounds a tie up, and GLSL lets it go either way.
            join(b, b.f2i(32, b.ffloor(b.fadd(b.fmul(clamped, largest), 0.5))))
        } else {
            let fractions = b.fdiv(b.i2f(32, split(b, self.typed(inst, 0, Type::I32)?, lanes, signed)), largest);
            if signed { b.fmax(fractions, least) } else { fractions }
        }))
    }

    pub(super) fn quantization(&mut self, inst: &Inst) -> Result<Option<Values>> {
        if inst.op != Op::QuantizeToF16 {
            return Ok(None);
        }
        let b = self.b;
        let x = self.value_where(inst, 0, |ty| ty.lane() == Type::F32)?;
        let rounded = b.f2f(32, b.f2f(16, x));
        one(b.bcsel(b.flt(b.fabs(rounded), Format(16).smallest_normal()), b.fcopysign(0.0, x), rounded))
    }
}
