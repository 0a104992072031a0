//! Arithmetic, comparisons and selection. To LLVM a boolean is an integer of one bit, and to SPIR-V it is no number.

use rspirv::spirv::Op;

use super::body::Body;
use super::value::Val;
use crate::llvm::{Binary, Cast, FloatPredicate, IntPredicate, Predicate, Type, TypeId};
use crate::{Result, unsupported};

fn binary_op(binary: Binary) -> Op {
    match binary {
        Binary::Add => Op::IAdd,
        Binary::Sub => Op::ISub,
        Binary::Mul => Op::IMul,
        Binary::UDiv => Op::UDiv,
        Binary::SDiv => Op::SDiv,
        Binary::URem => Op::UMod,
        Binary::SRem => Op::SRem,
        Binary::Shl => Op::ShiftLeftLogical,
        Binary::LShr => Op::ShiftRightLogical,
        Binary::AShr => Op::ShiftRightArithmetic,
        Binary::And => Op::BitwiseAnd,
        Binary::Or => Op::BitwiseOr,
        Binary::Xor => Op::BitwiseXor,
        Binary::FAdd => Op::FAdd,
        Binary::FSub => Op::FSub,
        Binary::FMul => Op::FMul,
        Binary::FDiv => Op::FDiv,
        Binary::FRem => Op::FRem,
    }
}

/// With whether it takes its operands as signed.
fn integer_comparison(predicate: IntPredicate) -> (Op, bool) {
    match predicate {
        IntPredicate::Eq => (Op::IEqual, false),
        IntPredicate::Ne => (Op::INotEqual, false),
        IntPredicate::Ugt => (Op::UGreaterThan, false),
        IntPredicate::Uge => (Op::UGreaterThanEqual, false),
        IntPredicate::Ult => (Op::ULessThan, false),
        IntPredicate::Ule => (Op::ULessThanEqual, false),
        IntPredicate::Sgt => (Op::SGreaterThan, true),
        IntPredicate::Sge => (Op::SGreaterThanEqual, true),
        IntPredicate::Slt => (Op::SLessThan, true),
        IntPredicate::Sle => (Op::SLessThanEqual, true),
    }
}

/// The two that are constant have none.
fn float_comparison(predicate: FloatPredicate) -> Option<Op> {
    Some(match predicate {
        FloatPredicate::False | FloatPredicate::True => return None,
        FloatPredicate::Oeq => Op::FOrdEqual,
        FloatPredicate::Ogt => Op::FOrdGreaterThan,
        FloatPredicate::Oge => Op::FOrdGreaterThanEqual,
        FloatPredicate::Olt => Op::FOrdLessThan,
        FloatPredicate::Ole => Op::FOrdLessThanEqual,
        FloatPredicate::One => Op::FOrdNotEqual,
        FloatPredicate::Ordered => Op::Ordered,
        FloatPredicate::Ueq => Op::FUnordEqual,
        FloatPredicate::Ugt => Op::FUnordGreaterThan,
        FloatPredicate::Uge => Op::FUnordGreaterThanEqual,
        FloatPredicate::Ult => Op::FUnordLessThan,
        FloatPredicate::Ule => Op::FUnordLessThanEqual,
        FloatPredicate::Une => Op::FUnordNotEqual,
        FloatPredicate::Unordered => Op::Unordered,
    })
}

impl Body<'_, '_> {
    pub fn binary(&self, binary: Binary, left: Val, right: Val) -> Val {
        self.lanewise(left.ty, &[left, right], |ty, operands| match binary {
            _ if self.types.lane(ty) != TypeId::BOOL => self.op(binary_op(binary), ty, operands),
            Binary::Add | Binary::Sub | Binary::Xor => self.op(Op::LogicalNotEqual, ty, operands),
            Binary::Mul | Binary::And => self.op(Op::LogicalAnd, ty, operands),
            Binary::Or => self.op(Op::LogicalOr, ty, operands),
            // Only a divisor of 1 and a shift by 0 are defined.
            Binary::URem | Binary::SRem => self.int(ty, 0),
            _ => operands[0],
        })
    }

    pub fn compare(&self, predicate: Predicate, left: Val, right: Val) -> Result<Val> {
        let ty = self.types.with_lane(left.ty, TypeId::BOOL);
        let (op, is_signed) = match predicate {
            Predicate::Int(predicate) => integer_comparison(predicate),
            Predicate::Float(predicate) => match float_comparison(predicate) {
                Some(op) => (op, true),
                None => return Ok(self.int(ty, (predicate == FloatPredicate::True).into())),
            },
        };
        let as_number = |value: Val| match self.types.get(self.types.lane(value.ty)) {
            Type::Int(1) => Ok(self.resize(value, self.types.with_lane(value.ty, TypeId::I32), is_signed)),
            Type::Pointer(_) => self.cast(Cast::PointerToInt, value, self.types.as_int(value.ty)),
            Type::Int(_) | Type::Float(_) => Ok(value),
            _ => unsupported(format!("comparing {}", self.types.describe(value.ty))),
        };
        Ok(self.lanewise(ty, &[as_number(left)?, as_number(right)?], |ty, operands| self.op(op, ty, operands)))
    }

    /// Before version 1.4, `OpSelect` takes no struct or array, and a condition for each lane.
    pub fn select(&self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let ty = if_true.ty;
        if let Type::Array { .. } | Type::Struct { .. } = self.types.get(ty) {
            let pairs = self.parts(if_true).into_iter().zip(self.parts(if_false));
            return self.construct(ty, &pairs.map(|(x, y)| self.select(condition, x, y)).collect::<Vec<_>>());
        }
        self.lanewise(ty, &[condition, if_true, if_false], |ty, operands| {
            self.op(Op::Select, ty, &[self.spread(operands[0], ty), operands[1], operands[2]])
        })
    }
}
