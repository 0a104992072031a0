//! The instructions that work on fields of an integer: insertion, extraction and dot products.

use rspirv::spirv::Op as Spv;
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::limbs::Integer;
use crate::Result;

/// The op for a dot product of four bytes that gives a word.
pub fn packed_dot(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::SDot => Op::SDot4x8,
        Spv::UDot => Op::UDot4x8,
        Spv::SUDot => Op::SUDot4x8,
        Spv::SDotAccSat => Op::SDot4x8Sat,
        Spv::UDotAccSat => Op::UDot4x8Sat,
        Spv::SUDotAccSat => Op::SUDot4x8Sat,
        _ => return None,
    })
}

pub fn accumulates(dot: Spv) -> bool {
    matches!(dot, Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat)
}

impl Body<'_, '_, '_> {
    pub fn bit_field(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let first_count = match inst.op {
            Spv::BitFieldInsert => 2,
            Spv::BitFieldSExtract | Spv::BitFieldUExtract => 1,
            Spv::SDot | Spv::SDotAccSat => return self.integer_dot(inst, [true, true]),
            Spv::SUDot | Spv::SUDotAccSat => return self.integer_dot(inst, [true, false]),
            Spv::UDot | Spv::UDotAccSat => return self.integer_dot(inst, [false, false]),
            _ => return Ok(None),
        };
        let ty = self.result_where(inst, Type::is_int)?;
        let mut count_at = |index| Result::<Value>::Ok(b.splat(b.u2u(32, self.scalar_int(inst, index)?), ty.lanes()));
        let offset = count_at(first_count)?;
        let count = count_at(first_count + 1)?;
        let base = self.typed(inst, 0, ty)?;
        let spare = b.isub(ty.bits(), count);
        let (changed, unchanged) = if inst.op == Spv::BitFieldInsert {
            let mask = b.ishl(b.ushr(b.constant(ty, ty.mask()), spare), offset);
            (b.bitfield_select(mask, b.ishl(self.typed(inst, 1, ty)?, offset), base), base)
        } else {
            let at_top = b.ishl(base, b.isub(spare, offset));
            let field = if inst.op == Spv::BitFieldSExtract { b.ishr(at_top, spare) } else { b.ushr(at_top, spare) };
            (field, b.constant(ty, 0))
        };
        // An empty field would need a shift by the whole width.
        one(b.bcsel(b.ieq(count, 0), unchanged, changed))
    }

    fn integer_dot(&mut self, inst: &Inst, signed: [bool; 2]) -> Result<Option<Values>> {
        let b = self.b;
        let ty = self.result_where(inst, |ty| ty.is_int() && !ty.is_vector())?;
        let given = b.ty(self.value_where(inst, 0, |ty| ty == Type::I32 || (ty.is_int() && ty.is_vector()))?);
        let vector = if given.is_vector() { given } else { Type::I8.with_lanes(4) };
        let operands: [Value; 2] = self.all_typed(inst, given)?;
        if vector == Type::I8.with_lanes(4) && ty == Type::I32 {
            let [x, y] = operands.map(|operand| b.bitcast(ty, operand));
            let op = packed_dot(inst.op).expect("it is a dot product");
            let addend = if accumulates(inst.op) { self.typed(inst, 2, ty)? } else { b.constant(ty, 0) };
            return one(b.alu(op, &[x, y, addend]));
        }
        let [x, y] = operands.map(|operand| Integer::of(b, b.bitcast(vector, operand)));
        let products = x.resized(b, ty.bits(), signed[0]).mul(b, &y.resized(b, ty.bits(), signed[1]));
        let lanes = b.lanes(products.limbs[0]);
        let sum = lanes[1..].iter().fold(lanes[0], |sum, &lane| b.iadd(sum, lane));
        // Only the last addition saturates. SPIR-V leaves an earlier overflow undefined.
        one(match inst.op {
            Spv::SDotAccSat | Spv::SUDotAccSat => b.iadd_sat(sum, self.typed(inst, 2, ty)?),
            Spv::UDotAccSat => b.uadd_sat(sum, self.typed(inst, 2, ty)?),
            _ => sum,
        })
    }
}
