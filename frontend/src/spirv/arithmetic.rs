//! SPIR-V's own arithmetic, logic and comparisons.

use rspirv::spirv::Op as Spv;
use smallvec::smallvec;
use vulclan_ir::float::Format;
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::geometry;
use crate::Result;

/// The instructions that are one op on the same operands.
fn same_op(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::IAdd => Op::IAdd,
        Spv::ISub => Op::ISub,
        Spv::IMul => Op::IMul,
        Spv::SDiv => Op::IDiv,
        Spv::UDiv => Op::UDiv,
        Spv::SRem => Op::IRem,
        Spv::SMod => Op::IMod,
        Spv::UMod => Op::UMod,
        Spv::SNegate => Op::INeg,
        Spv::FAdd => Op::FAdd,
        Spv::FSub => Op::FSub,
        Spv::FMul | Spv::VectorTimesScalar => Op::FMul,
        Spv::FDiv => Op::FDiv,
        Spv::FRem => Op::Fmod,
        Spv::FNegate => Op::FNeg,
        Spv::LogicalAnd => Op::IAnd,
        Spv::BitwiseOr | Spv::LogicalOr => Op::IOr,
        Spv::BitwiseXor => Op::IXor,
        Spv::Not | Spv::LogicalNot => Op::INot,
        Spv::ShiftLeftLogical => Op::IShl,
        Spv::ShiftRightLogical => Op::UShr,
        Spv::ShiftRightArithmetic => Op::IShr,
        Spv::BitCount => Op::BitCount,
        Spv::BitReverse => Op::BitfieldReverse,
        Spv::IEqual | Spv::LogicalEqual => Op::IEq,
        Spv::INotEqual | Spv::LogicalNotEqual => Op::INe,
        Spv::SLessThan => Op::ILt,
        Spv::SGreaterThanEqual => Op::IGe,
        Spv::ULessThan => Op::ULt,
        Spv::UGreaterThanEqual => Op::UGe,
        Spv::FOrdEqual => Op::FEq,
        Spv::FUnordNotEqual => Op::FNeu,
        Spv::FOrdLessThan => Op::FLt,
        Spv::FOrdGreaterThanEqual => Op::FGe,
        _ => return None,
    })
}

/// The instructions that are another one with the operands swapped.
fn mirrored(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::SGreaterThan => Spv::SLessThan,
        Spv::SLessThanEqual => Spv::SGreaterThanEqual,
        Spv::UGreaterThan => Spv::ULessThan,
        Spv::ULessThanEqual => Spv::UGreaterThanEqual,
        Spv::FOrdGreaterThan => Spv::FOrdLessThan,
        Spv::FOrdLessThanEqual => Spv::FOrdGreaterThanEqual,
        _ => return None,
    })
}

/// The instructions that are the negation of another one.
fn negated(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::FUnordEqual => Spv::FOrdNotEqual,
        Spv::FUnordLessThan => Spv::FOrdGreaterThanEqual,
        Spv::FUnordGreaterThan => Spv::FOrdLessThanEqual,
        Spv::FUnordLessThanEqual => Spv::FOrdGreaterThan,
        Spv::FUnordGreaterThanEqual => Spv::FOrdLessThan,
        Spv::Ordered => Spv::Unordered,
        _ => return None,
    })
}

impl Body<'_, '_, '_> {
    pub fn arithmetic(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        if inst.op == Spv::BitwiseAnd {
            // clang 22 turns a truncation and an extension into a mask, and leaves the operand at its old width.
            let bits = self.result_where(inst, |_| true)?.bits();
            let x = self.value(inst, 0)?;
            let y = self.value(inst, 1)?;
            let [x, y] = [x, y].map(|value| if b.ty(value).is_int() && bits > 1 { b.u2u(bits, value) } else { value });
            return one(b.iand(x, y));
        }
        if inst.op == Spv::IEqual && self.t.type_of(inst.word(0)?)?.as_value().is_some_and(Type::is_float) {
            // clang 22 tests like this whether a compare-and-exchange of floats took place.
            let ty = b.ty(self.value(inst, 0)?);
            let [x, y] = self.all_typed(inst, ty)?.map(|value| b.to_bits(value));
            return one(b.ieq(x, y));
        }
        if let Some(op) = same_op(inst.op) {
            return one(self.alu(op, inst)?);
        }
        if let Some(op) = mirrored(inst.op) {
            return self.arithmetic(&Inst { op, operands: &[inst.word(1)?, inst.word(0)?], ..*inst });
        }
        if let Some(op) = negated(inst.op) {
            return Ok(self.arithmetic(&Inst { op, ..*inst })?.map(|truth| smallvec![b.inot(truth[0])]));
        }
        match inst.op {
            Spv::Any | Spv::All => {
                // clang leaves out the test of the sign bits, and hands over the integers.
                let vector = self.value_where(inst, 0, |ty| ty.is_bool() || ty.is_int())?;
                let lanes = b.lanes(if b.ty(vector).is_int() { b.ilt(vector, 0) } else { vector });
                let op = if inst.op == Spv::Any { Op::IOr } else { Op::IAnd };
                one(lanes[1..].iter().fold(lanes[0], |truth, &lane| b.alu(op, &[truth, lane])))
            }
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                let ops = match inst.op {
                    Spv::IAddCarry => [Op::IAdd, Op::UAddCarry],
                    Spv::ISubBorrow => [Op::ISub, Op::USubBorrow],
                    Spv::UMulExtended => [Op::IMul, Op::UMulHigh],
                    _ => [Op::IMul, Op::IMulHigh],
                };
                ops.into_iter().map(|op| self.alu(op, inst)).collect::<Result<_>>().map(Some)
            }
            Spv::IsNan | Spv::IsInf | Spv::IsFinite | Spv::IsNormal | Spv::SignBitSet => {
                let x = self.value_where(inst, 0, Type::is_float)?;
                let is_finite = || b.flt(b.fabs(x), f64::INFINITY);
                one(match inst.op {
                    Spv::IsNan => b.is_nan(x),
                    Spv::IsInf => b.is_infinite(x),
                    Spv::IsFinite => is_finite(),
                    Spv::IsNormal => b.iand(is_finite(), b.fge(b.fabs(x), Format(b.ty(x).bits()).smallest_normal())),
                    _ => b.ilt(b.to_bits(x), 0),
                })
            }
            Spv::FOrdNotEqual | Spv::LessOrGreater | Spv::Unordered | Spv::Dot | Spv::FMod => {
                let ty = b.ty(self.value_where(inst, 0, Type::is_float)?);
                let [x, y] = self.all_typed(inst, ty)?;
                one(match inst.op {
                    Spv::Unordered => b.ior(b.is_nan(x), b.is_nan(y)),
                    Spv::Dot => geometry::dot(b, x, y),
                    Spv::FMod => {
                        let rest = b.fmod(x, y);
                        let opposite = b.iand(b.fneu(rest, 0.0), b.ine(b.flt(rest, 0.0), b.flt(y, 0.0)));
                        b.bcsel(opposite, b.fadd(rest, y), rest)
                    }
                    _ => b.ior(b.flt(x, y), b.flt(y, x)),
                })
            }
            _ => Ok(None),
        }
    }

    /// `op` on the instruction's operands. Counts, which are 32 bits wide in the IR, are converted on both sides.
    pub fn alu(&mut self, op: Op, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let info = op.info();
        let ty = b.ty(self.value_where(inst, 0, |ty| info.sources[0].accepts(ty))?);
        let mut args = Values::new();
        for (index, class) in info.sources.iter().enumerate() {
            args.push(if class.is_unsized() {
                self.typed(inst, index, ty)?
            } else {
                let count = b.i2i(32, self.value_where(inst, index, Type::is_int)?);
                if b.ty(count).is_vector() { count } else { b.splat(count, ty.lanes()) }
            });
        }
        let result = b.alu(op, &args);
        match info.result.fixed() {
            Some(Type::I32) if ty.is_int() => Ok(b.u2u(self.result_where(inst, Type::is_int)?.bits(), result)),
            _ => Ok(result),
        }
    }
}
