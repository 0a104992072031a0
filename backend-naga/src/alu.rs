//! The expression for each ALU op that lowering leaves. Integers are unsigned, and are cast for the ops that have a sign.

use naga::{BinaryOperator as Binary, Expression, Literal, MathFunction as Math, Scalar, UnaryOperator as Unary};
use vulclan_ir::{Instruction, Op};

use crate::body::{Emitter, Expr};

fn binary(op: Op, is_bool: bool) -> Option<Binary> {
    Some(match op {
        Op::IXor if is_bool => Binary::NotEqual,
        Op::IAdd | Op::FAdd => Binary::Add,
        Op::ISub | Op::FSub => Binary::Subtract,
        Op::IMul | Op::FMul => Binary::Multiply,
        Op::IDiv | Op::UDiv | Op::FDiv => Binary::Divide,
        Op::UMod => Binary::Modulo,
        Op::IAnd => Binary::And,
        Op::IOr => Binary::InclusiveOr,
        Op::IXor => Binary::ExclusiveOr,
        Op::IShl => Binary::ShiftLeft,
        Op::IShr | Op::UShr => Binary::ShiftRight,
        Op::IEq | Op::FEq => Binary::Equal,
        Op::INe => Binary::NotEqual,
        Op::ILt | Op::ULt | Op::FLt => Binary::Less,
        Op::IGe | Op::UGe | Op::FGe => Binary::GreaterEqual,
        _ => return None,
    })
}

fn math(op: Op) -> Option<Math> {
    Some(match op {
        Op::IAbs | Op::FAbs => Math::Abs,
        Op::IMin | Op::UMin | Op::FMin => Math::Min,
        Op::IMax | Op::UMax | Op::FMax => Math::Max,
        Op::BitCount => Math::CountOneBits,
        Op::BitfieldReverse => Math::ReverseBits,
        Op::UFindMsb => Math::FirstLeadingBit,
        Op::FindLsb => Math::FirstTrailingBit,
        Op::FFloor => Math::Floor,
        Op::FCeil => Math::Ceil,
        Op::FTrunc => Math::Trunc,
        Op::FRoundEven => Math::Round,
        Op::FSqrt => Math::Sqrt,
        Op::FRsq => Math::InverseSqrt,
        Op::FFma => Math::Fma,
        Op::FExp2 => Math::Exp2,
        Op::FLog2 => Math::Log2,
        Op::FSin => Math::Sin,
        Op::FCos => Math::Cos,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub fn binary(&mut self, op: Binary, left: Expr, right: Expr) -> Expr {
        self.expression(Expression::Binary { op, left, right })
    }

    pub fn alu(&mut self, inst: &Instruction) -> Option<Expr> {
        let op = inst.op;
        let func = self.func;
        let divides_by_zero = matches!(op, Op::IDiv | Op::UDiv | Op::UMod) && func.as_constant(inst.args[1]) == Some(0);
        let may_be_refused = divides_by_zero || inst.args.iter().all(|&arg| func.as_constant(arg).is_some());
        let mut args: Vec<Expr> =
            inst.args.iter().map(|&arg| if may_be_refused { self.at_run_time(arg) } else { self.value(arg) }).collect();

        let is_signed =
            matches!(op, Op::IDiv | Op::IShr | Op::ILt | Op::IGe | Op::IAbs | Op::IMin | Op::IMax | Op::I2F);
        if is_signed {
            args = args.into_iter().map(|arg| self.bitcast(arg, Scalar::I32)).collect();
        }
        if matches!(op, Op::IShl | Op::IShr | Op::UShr) {
            args[1] = match func.as_constant(inst.args[1]) {
                Some(count) => self.word(count as u32 % 32),
                None => {
                    let count = self.value(inst.args[1]);
                    let mask = self.word(31);
                    self.binary(Binary::And, count, mask)
                }
            };
        }
        let result = self.operation(op, &args, func.ty(inst.args[0]).is_bool())?;
        let gives_signed = op == Op::F2I || is_signed && func.ty(inst.result()).is_int();
        Some(if gives_signed { self.bitcast(result, Scalar::U32) } else { result })
    }

    fn operation(&mut self, op: Op, args: &[Expr], is_bool: bool) -> Option<Expr> {
        let expr = args[0];
        let expression = match op {
            Op::INot => Expression::Unary { op: if is_bool { Unary::LogicalNot } else { Unary::BitwiseNot }, expr },
            Op::FNeg => Expression::Unary { op: Unary::Negate, expr },
            Op::INeg => Expression::Binary { op: Binary::Subtract, left: self.word(0), right: expr },
            Op::FRcp => {
                let left = self.expression(Expression::Literal(Literal::F32(1.0)));
                Expression::Binary { op: Binary::Divide, left, right: expr }
            }
            Op::FMad => {
                let left = self.binary(Binary::Multiply, expr, args[1]);
                Expression::Binary { op: Binary::Add, left, right: args[2] }
            }
            Op::BCSel => Expression::Select { condition: expr, accept: args[1], reject: args[2] },
            Op::I2F | Op::U2F => Expression::As { expr, target: Scalar::F32 },
            Op::F2I => Expression::As { expr, target: Scalar::I32 },
            Op::F2U => Expression::As { expr, target: Scalar::U32 },
            _ => match binary(op, is_bool) {
                Some(op) => Expression::Binary { op, left: expr, right: args[1] },
                None => {
                    let [arg1, arg2] = [1, 2].map(|position| args.get(position).copied());
                    Expression::Math { fun: math(op)?, arg: expr, arg1, arg2, arg3: None }
                }
            },
        };
        Some(self.expression(expression))
    }
}
