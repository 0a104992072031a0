//! The instruction for each ALU op that lowering leaves.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, FPFastMathMode, GlslStd450Op as Glsl, Op as Spv, PackedVectorFormat};
use vulclan_ir::float::Format;
use vulclan_ir::{Instruction, Op, Type};

use crate::function::Emitter;
use crate::writer::ids;

fn core(op: Op, source: Type) -> Option<Spv> {
    Some(match op {
        Op::IAnd if source.is_bool() => Spv::LogicalAnd,
        Op::IOr if source.is_bool() => Spv::LogicalOr,
        Op::INot if source.is_bool() => Spv::LogicalNot,
        Op::IEq if source.is_bool() => Spv::LogicalEqual,
        Op::INe | Op::IXor if source.is_bool() => Spv::LogicalNotEqual,
        Op::IAdd => Spv::IAdd,
        Op::ISub => Spv::ISub,
        Op::IMul => Spv::IMul,
        Op::INeg => Spv::SNegate,
        Op::IDiv => Spv::SDiv,
        Op::UDiv => Spv::UDiv,
        Op::UMod => Spv::UMod,
        Op::IAnd => Spv::BitwiseAnd,
        Op::IOr => Spv::BitwiseOr,
        Op::IXor => Spv::BitwiseXor,
        Op::INot => Spv::Not,
        Op::IShl => Spv::ShiftLeftLogical,
        Op::IShr => Spv::ShiftRightArithmetic,
        Op::UShr => Spv::ShiftRightLogical,
        Op::BitCount => Spv::BitCount,
        Op::BitfieldReverse => Spv::BitReverse,
        Op::IEq => Spv::IEqual,
        Op::INe => Spv::INotEqual,
        Op::ILt => Spv::SLessThan,
        Op::IGe => Spv::SGreaterThanEqual,
        Op::ULt => Spv::ULessThan,
        Op::UGe => Spv::UGreaterThanEqual,
        Op::FEq => Spv::FOrdEqual,
        Op::FNeu => Spv::FUnordNotEqual,
        Op::FLt => Spv::FOrdLessThan,
        Op::FGe => Spv::FOrdGreaterThanEqual,
        Op::BCSel => Spv::Select,
        Op::FAdd => Spv::FAdd,
        Op::FSub => Spv::FSub,
        Op::FMul => Spv::FMul,
        Op::FDiv | Op::FRcp => Spv::FDiv,
        Op::FNeg => Spv::FNegate,
        Op::I2I => Spv::SConvert,
        Op::U2U => Spv::UConvert,
        Op::F2I => Spv::ConvertFToS,
        Op::F2U => Spv::ConvertFToU,
        Op::I2F => Spv::ConvertSToF,
        Op::U2F => Spv::ConvertUToF,
        Op::F2F => Spv::FConvert,
        _ => return None,
    })
}

fn extended(op: Op) -> Option<Glsl> {
    Some(match op {
        Op::IAbs => Glsl::SAbs,
        Op::IMin => Glsl::SMin,
        Op::IMax => Glsl::SMax,
        Op::UMin => Glsl::UMin,
        Op::UMax => Glsl::UMax,
        Op::UFindMsb => Glsl::FindUMsb,
        Op::FindLsb => Glsl::FindILsb,
        Op::FAbs => Glsl::FAbs,
        // `FMin` and `FMax` leave the result open for a NaN.
        Op::FMin => Glsl::NMin,
        Op::FMax => Glsl::NMax,
        Op::FFloor => Glsl::Floor,
        Op::FCeil => Glsl::Ceil,
        Op::FTrunc => Glsl::Trunc,
        Op::FRoundEven => Glsl::RoundEven,
        Op::FSqrt => Glsl::Sqrt,
        Op::FRsq => Glsl::InverseSqrt,
        Op::FFma | Op::FMad => Glsl::Fma,
        Op::FExp2 => Glsl::Exp2,
        Op::FLog2 => Glsl::Log2,
        Op::FSin => Glsl::Sin,
        Op::FCos => Glsl::Cos,
        _ => return None,
    })
}

/// The instruction, and whether it takes the number to add.
fn dot_product(op: Op) -> Option<(Spv, bool)> {
    Some(match op {
        Op::SDot4x8 => (Spv::SDot, false),
        Op::UDot4x8 => (Spv::UDot, false),
        Op::SUDot4x8 => (Spv::SUDot, false),
        Op::SDot4x8Sat => (Spv::SDotAccSat, true),
        Op::UDot4x8Sat => (Spv::UDotAccSat, true),
        Op::SUDot4x8Sat => (Spv::SUDotAccSat, true),
        _ => return None,
    })
}

impl Emitter<'_> {
    fn dot_product(&mut self, inst: &Instruction, instruction: Spv, accumulates: bool) {
        self.w.require(Capability::DotProduct, Some("shaderIntegerDotProduct"));
        self.w.require(Capability::DotProductInput4x8BitPacked, None);
        self.w.require_extension("SPV_KHR_integer_dot_product");
        let mut operands = self.operands(&inst.args[..if accumulates { 3 } else { 2 }]);
        operands.push(PackedVectorFormat::PackedVectorFormat4x8Bit.into());
        if accumulates || self.func.as_constant(inst.args[2]) == Some(0) {
            return self.define(inst.result(), instruction, operands);
        }
        let word = self.w.ty(Type::I32);
        let product = self.temporary(instruction, word, operands);
        let addend = self.id(inst.args[2]);
        self.define(inst.result(), Spv::IAdd, ids(&[product, addend]));
    }

    pub fn alu(&mut self, inst: &Instruction) -> Option<()> {
        let op = inst.op;
        let result = inst.result();
        if let Some((instruction, accumulates)) = dot_product(op) {
            self.dot_product(inst, instruction, accumulates);
            return Some(());
        }
        let source = self.func.ty(inst.args[op.unsized_source()]);
        let mut operands = self.operands(&inst.args);
        match op {
            Op::IMulHigh | Op::UMulHigh => {
                let half = self.w.ty(source);
                let pair = self.w.intern(Spv::TypeStruct, None, ids(&[half, half]));
                let product = self.temporary(
                    if op == Op::IMulHigh { Spv::SMulExtended } else { Spv::UMulExtended },
                    pair,
                    operands,
                );
                self.define(result, Spv::CompositeExtract, vec![Operand::IdRef(product), Operand::LiteralBit32(1)]);
                return Some(());
            }
            // SPIR-V leaves a count of the width or more undefined.
            Op::IShl | Op::IShr | Op::UShr => {
                let word = self.w.ty(Type::I32);
                let mask = source.bits() - 1;
                operands[1] = Operand::IdRef(match self.func.as_constant(inst.args[1]) {
                    Some(count) => self.w.word(count as u32 & mask),
                    None => {
                        let mask = self.w.word(mask);
                        self.temporary(Spv::BitwiseAnd, word, vec![operands[1].clone(), Operand::IdRef(mask)])
                    }
                });
            }
            // `Fma` would be slow where it has to be exact and the hardware lacks it.
            Op::FMad if self.w.has_float_controls2 => {
                let ty = self.w.ty(source);
                let addend = operands.pop()?;
                let product = self.temporary(Spv::FMul, ty, operands);
                self.define(result, Spv::FAdd, vec![Operand::IdRef(product), addend]);
                for id in [product, self.id(result)] {
                    self.w.decorate(id, Decoration::FPFastMathMode, [FPFastMathMode::ALLOW_CONTRACT.into()]);
                }
                return Some(());
            }
            Op::FRcp => operands.insert(0, Operand::IdRef(self.w.constant(source, Format(source.bits()).encode(1.0)))),
            _ => {}
        }
        match core(op, source) {
            Some(instruction) => self.define(result, instruction, operands),
            None => {
                operands
                    .splice(..0, [Operand::IdRef(self.w.glsl), Operand::LiteralExtInstInteger(extended(op)? as u32)]);
                self.define(result, Spv::ExtInst, operands);
            }
        }
        // Otherwise a driver may fuse and reassociate, and drop a rounding between two conversions.
        if !self.w.has_float_controls2 && op != Op::BCSel && (source.is_float() || self.func.ty(result).is_float()) {
            let id = self.id(result);
            self.w.decorate(id, Decoration::NoContraction, []);
        }
        Some(())
    }
}
