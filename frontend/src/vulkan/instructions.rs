//! The op for each instruction of Vulkan SPIR-V.

use rspirv::spirv::{BuiltIn, GlslStd450Op as Glsl, MemorySemantics, Op as Spv, Scope as SpvScope, StorageClass};
use vulclan_ir::ops::{AtomicOp, IndexValue, Order, Scope, modes};
use vulclan_ir::{Op, Type, Value, Values};

use super::{Handle, Reader};
use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::bit_fields::{accumulates, packed_dot};

macro_rules! table {
    ($name:ident: $from:ident => $to:ident { $($($key:ident)|+ => $value:ident),* $(,)? }) => {
        fn $name(key: $from) -> Option<$to> {
            match key {
                $($($from::$key)|+ => Some($to::$value),)*
                _ => None,
            }
        }
    };
}

table!(arithmetic: Spv => Op {
    IAdd => IAdd, ISub => ISub, IMul => IMul, SNegate => INeg, SDiv => IDiv, UDiv => UDiv, UMod => UMod,
    BitwiseAnd | LogicalAnd => IAnd, BitwiseOr | LogicalOr => IOr, BitwiseXor => IXor, Not | LogicalNot => INot,
    ShiftLeftLogical => IShl, ShiftRightArithmetic => IShr, ShiftRightLogical => UShr,
    BitCount => BitCount, BitReverse => BitfieldReverse, IEqual | LogicalEqual => IEq, INotEqual | LogicalNotEqual => INe,
    SLessThan => ILt, SGreaterThanEqual => IGe, ULessThan => ULt, UGreaterThanEqual => UGe,
    FOrdEqual => FEq, FUnordNotEqual => FNeu, FOrdLessThan => FLt, FOrdGreaterThanEqual => FGe, Select => BCSel,
    FAdd => FAdd, FSub => FSub, FMul => FMul, FDiv => FDiv, FNegate => FNeg,
    SConvert => I2I, UConvert => U2U, ConvertFToS => F2I, ConvertFToU => F2U, ConvertSToF => I2F, ConvertUToF => U2F,
    FConvert => F2F, Bitcast => Bitcast, CompositeConstruct => Vec,
});

table!(extended: Glsl => Op {
    SAbs => IAbs, SMin => IMin, SMax => IMax, UMin => UMin, UMax => UMax, FindUMsb => UFindMsb, FindILsb => FindLsb,
    FAbs => FAbs, NMin => FMin, NMax => FMax, Floor => FFloor, Ceil => FCeil, Trunc => FTrunc, RoundEven => FRoundEven,
    Sqrt => FSqrt, InverseSqrt => FRsq, Fma => FFma, Exp2 => FExp2, Log2 => FLog2, Sin => FSin, Cos => FCos,
});

table!(atomic: Spv => AtomicOp {
    AtomicLoad => Load, AtomicExchange => Exchange, AtomicCompareExchange => CompareExchange, AtomicIAdd => IAdd,
    AtomicSMin => IMin, AtomicUMin => UMin, AtomicSMax => IMax, AtomicUMax => UMax,
    AtomicAnd => IAnd, AtomicOr => IOr, AtomicXor => IXor,
    AtomicFAddEXT => FAdd, AtomicFMinEXT => FMin, AtomicFMaxEXT => FMax,
});

table!(built_in: BuiltIn => Op {
    LocalInvocationId => LocalIndex, WorkgroupId => DispatchGroupId, NumWorkgroups => DispatchGroupCount,
    SubgroupLocalInvocationId => SubgroupInvocation, SubgroupId => SubgroupId, NumSubgroups => SubgroupCount,
    SubgroupSize => SubgroupMaxSize,
});

/// An op with its operands and its indices.
pub(super) type Call = (Op, Values, [u32; 3]);

impl Reader<'_, '_> {
    /// Gives whether it knows the instruction.
    pub(super) fn instruction(&mut self, inst: &Inst) -> Result<bool> {
        if let Some(handle) = self.handle(inst)? {
            self.handles.insert(inst.result, handle);
            return Ok(true);
        }
        let result = match (inst.op, inst.operands.first().and_then(|id| self.handles.get(id))) {
            (Spv::CopyObject, _) => Some(self.value(inst.word(0)?)?),
            (Spv::CompositeExtract, Some(&Handle::Product(high))) if inst.word(1)? == 1 => Some(high),
            _ => {
                let Some((op, args, indices)) = self.call(inst)? else { return Ok(false) };
                let ty = (inst.result != 0).then(|| self.ty(inst.result_type)).transpose()?;
                self.b.emit(op, &args, indices, ty.as_slice()).first().copied()
            }
        };
        self.values.extend(result.map(|value| (inst.result, value)));
        Ok(true)
    }

    pub(super) fn values(&self, ids: &[u32]) -> Result<Values> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn handle(&self, inst: &Inst) -> Result<Option<Handle>> {
        let base = inst.operands.first().and_then(|id| self.handles.get(id)).copied();
        Ok(Some(match (inst.op, base) {
            (Spv::ConvertUToPtr, _) => Handle::Address(self.value(inst.word(0)?)?),
            (Spv::AccessChain, Some(Handle::Address(address))) if self.constant(inst.word(1)?)? == 0 => {
                Handle::Address(address)
            }
            (Spv::AccessChain, Some(Handle::Variable(StorageClass::StorageBuffer, binding))) => {
                let bound = (binding as usize).checked_sub(self.interface.descriptors.len());
                let Some(bound) = bound.and_then(|at| self.interface.bound_buffers().get(at)) else { return Ok(None) };
                Handle::Word(bound.source.encode(), self.value(inst.word(2)?)?)
            }
            // A view has a block around its array.
            (Spv::AccessChain, Some(Handle::Variable(StorageClass::Workgroup, role))) => {
                let index = inst.word(1 + usize::from(self.interface.has_local_views))?;
                Handle::Element(StorageClass::Workgroup, role, self.value(index)?)
            }
            (Spv::AccessChain, Some(Handle::Variable(class, role))) => {
                Handle::Element(class, role, self.value(inst.word(1)?)?)
            }
            (Spv::Load, Some(image @ Handle::Variable(StorageClass::UniformConstant, _))) => image,
            (Spv::SMulExtended | Spv::UMulExtended, _) => {
                let op = if inst.op == Spv::SMulExtended { Op::IMulHigh } else { Op::UMulHigh };
                Handle::Product(self.b.alu(op, &[self.value(inst.word(0)?)?, self.value(inst.word(1)?)?]))
            }
            _ => return Ok(None),
        }))
    }

    fn call(&self, inst: &Inst) -> Result<Option<Call>> {
        let plain = |op: Option<Op>, ids: &[u32]| op.map(|op| Ok((op, self.values(ids)?, [0; 3]))).transpose();
        if let Some(call) = self.subgroup_call(inst)? {
            return Ok(Some(call));
        }
        if let Some(op) = packed_dot(inst.op) {
            let mut args = self.values(&[inst.word(0)?, inst.word(1)?])?;
            args.push(if accumulates(inst.op) { self.value(inst.word(2)?)? } else { self.b.constant(Type::I32, 0) });
            return Ok(Some((op, args, [0; 3])));
        }
        let ordered = |id| {
            let semantics = MemorySemantics::from_bits_truncate(self.constant(id)?);
            let kinds = [
                (MemorySemantics::WORKGROUP_MEMORY, modes::LOCAL),
                (MemorySemantics::UNIFORM_MEMORY, modes::GLOBAL),
                (MemorySemantics::IMAGE_MEMORY, modes::IMAGE),
            ];
            Result::Ok([
                kinds.iter().filter(|kind| semantics.contains(kind.0)).map(|kind| kind.1).sum(),
                Scope::Device as u32,
                0,
            ])
        };
        Ok(Some(match inst.op {
            Spv::ExtInst => return plain(Glsl::from_u32(inst.word(1)?).and_then(extended), inst.words_from(2)),
            Spv::CompositeExtract => (Op::Extract, self.values(&[inst.word(0)?])?, [inst.word(1)?, 0, 0]),
            Spv::MemoryBarrier => (Op::MemoryBarrier, Values::new(), ordered(inst.word(1)?)?),
            Spv::ControlBarrier => {
                let is_wide = self.constant(inst.word(0)?)? == SpvScope::Workgroup as u32;
                (if is_wide { Op::ControlBarrier } else { Op::SubgroupBarrier }, Values::new(), ordered(inst.word(2)?)?)
            }
            op if arithmetic(op).is_some() => return plain(arithmetic(op), inst.operands),
            _ => {
                return inst
                    .operands
                    .first()
                    .and_then(|id| self.handles.get(id))
                    .map_or(Ok(None), |&to| self.access(inst, to));
            }
        }))
    }

    fn access(&self, inst: &Inst, handle: Handle) -> Result<Option<Call>> {
        use StorageClass::{Function, Input, PushConstant, UniformConstant, Workgroup};
        let operand = |index: usize| self.value(inst.word(index)?);
        let call = |op, args: &[Value], index: u32| Ok(Some((op, Values::from_slice(args), [index, 0, 0])));
        let constant = |index: Value| self.b.as_constant(index).map_or(u32::MAX, |bits| bits as u32);
        let input =
            |role, index| BuiltIn::from_u32(role).and_then(built_in).map_or(Ok(None), |op| call(op, &[], index));
        let handle = match handle {
            Handle::Element(Workgroup, role, index) => {
                let moved = if inst.op == Spv::Store { self.b.ty(operand(1)?) } else { self.ty(inst.result_type)? };
                Handle::Element(Workgroup, role, self.b.offset(index, self.interface.first_local_index(moved).into()))
            }
            other => other,
        };
        match (inst.op, handle) {
            (Spv::Load, Handle::Variable(Input, role)) => input(role, 0),
            (Spv::Load, Handle::Element(Input, role, index)) => input(role, constant(index)),
            (Spv::Load, Handle::Element(PushConstant, _, slot)) => {
                let is_word = self.ty(inst.result_type)? == Type::I32;
                call(if is_word { Op::LoadPushWord } else { Op::LoadPushConstant }, &[], constant(slot))
            }
            (Spv::Load, Handle::Word(buffer, index)) => call(Op::LoadBuffer, &[index], buffer),
            (Spv::Store, Handle::Word(buffer, index)) => call(Op::StoreBuffer, &[index, operand(1)?], buffer),
            (Spv::Load, Handle::Element(Workgroup, _, index)) => call(Op::LoadShared, &[index], 0),
            (Spv::Load, Handle::Element(Function, _, index)) => call(Op::LoadScratchWord, &[index], 0),
            (Spv::Load, Handle::Address(address)) => call(Op::LoadGlobal, &[address], inst.word(2)?),
            (Spv::Store, Handle::Element(Workgroup, _, index)) => call(Op::StoreShared, &[index, operand(1)?], 0),
            (Spv::Store, Handle::Element(Function, _, index)) => call(Op::StoreScratchWord, &[index, operand(1)?], 0),
            (Spv::Store, Handle::Address(address)) => call(Op::StoreGlobal, &[address, operand(1)?], inst.word(3)?),
            (Spv::ImageFetch | Spv::ImageRead, Handle::Variable(UniformConstant, binding)) => {
                call(Op::TexelFetch, &[operand(1)?], binding)
            }
            (Spv::ImageWrite, Handle::Variable(UniformConstant, binding)) => {
                call(Op::TexelStore, &[operand(1)?, operand(2)?], binding)
            }
            (op, Handle::Address(place) | Handle::Word(_, place) | Handle::Element(Workgroup, _, place)) => {
                let Some(atomic) = atomic(op) else { return Ok(None) };
                let zero = self.b.constant(self.ty(inst.result_type).unwrap_or(Type::I32), 0);
                let [value, expected] = match atomic {
                    AtomicOp::Load => [zero; 2],
                    AtomicOp::CompareExchange => [operand(4)?, operand(5)?],
                    _ => [operand(3)?, zero],
                };
                let (op, second) = match handle {
                    Handle::Address(_) => (Op::GlobalAtomic, Scope::Device as u32),
                    Handle::Word(buffer, _) => (Op::BufferAtomic, buffer),
                    _ => (Op::SharedAtomic, Scope::Device as u32),
                };
                let indices = [atomic as u32, second, Order::Relaxed as u32];
                Ok(Some((op, Values::from_slice(&[place, value, expected]), indices)))
            }
            _ => Ok(None),
        }
    }
}
