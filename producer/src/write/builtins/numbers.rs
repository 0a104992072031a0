//! The built-ins for maths, integers, relations, conversions and vector loads and stores.

use rspirv::spirv::{Capability, Decoration, FPRoundingMode, Op, OpenclStd100Op as Cl, PackedVectorFormat};
use vulclan_ir::ElementType;

use super::{Body, Call, Val};
use crate::llvm::TypeId;

impl Body<'_, '_> {
    pub(super) fn numeric(&self, instruction: Cl, call: &Call) -> Option<Val> {
        let types = self.types;
        let (&last, others) = call.arguments.split_last()?;
        let lane = types.lane(call.arguments[0].ty);
        let is_alike = |value: &Val| types.lane(value.ty) == lane;
        if !others.iter().all(is_alike) || !types.is_float(call.result) && !self.is_integer(call.result) {
            return None;
        }
        let mixes_signs = self.types.is_int(lane) && !others.is_empty() && call.is_signed != call.is_second_signed;
        if mixes_signs && !matches!(instruction, Cl::s_upsample | Cl::shuffle) {
            return None;
        }
        // OpenCL C lets a scalar stand for a vector of it, and OpenCL.std does not.
        let shape = call.arguments.iter().map(|each| each.ty).find(|&ty| types.lanes(ty).is_some()).unwrap_or(lane);
        let last = match instruction {
            Cl::fract | Cl::modf | Cl::sincos => self.pointer_to(last, shape)?,
            Cl::frexp | Cl::lgamma_r | Cl::remquo => self.pointer_to(last, types.with_lane(shape, TypeId::I32))?,
            Cl::ldexp | Cl::pown | Cl::rootn if types.lane(last.ty) == TypeId::I32 => self.spread(last, shape).id,
            Cl::select | Cl::shuffle | Cl::shuffle2 if self.is_integer(last.ty) => last.id,
            Cl::ldexp | Cl::pown | Cl::rootn | Cl::select | Cl::shuffle | Cl::shuffle2 => return None,
            _ if is_alike(&last) => self.spread(last, shape).id,
            _ => return None,
        };
        let operands: Vec<u32> = others.iter().map(|&value| self.spread(value, shape).id).chain([last]).collect();
        Some(self.extended_raw(instruction, call.result, &operands))
    }

    /// A true lane of a vector has all its bits set, and a true scalar is 1.
    pub(super) fn relation(&self, op: Op, call: &Call) -> Option<Val> {
        let ty = call.arguments[0].ty;
        let lanes = self.types.lanes(ty);
        let fits = self.types.is_float(ty) && call.arguments.iter().all(|each| each.ty == ty);
        (fits && self.is_integer(call.result) && self.types.lanes(call.result) == lanes).then(|| {
            let truth = self.op(op, self.types.with_lane(ty, TypeId::BOOL), &call.arguments);
            self.resize(truth, call.result, lanes.is_some())
        })
    }

    pub(super) fn signs(&self, op: Op, call: &Call) -> Option<Val> {
        let [value] = call.arguments[..] else { return None };
        self.is_integer(value.ty).then(|| {
            let signs = self.test(Op::SLessThan, value, self.int(value.ty, 0));
            let truth = if signs.ty == TypeId::BOOL { signs } else { self.op(op, TypeId::BOOL, &[signs]) };
            self.resize(truth, TypeId::I32, false)
        })
    }

    pub(super) fn dot(&self, call: &Call) -> Option<Val> {
        let [x, y] = call.arguments[..] else { return None };
        let op = if self.types.lanes(x.ty).is_some() { Op::Dot } else { Op::FMul };
        (self.types.is_float(x.ty) && x.ty == y.ty).then(|| self.op(op, self.types.lane(x.ty), &[x, y]))
    }

    /// `signs` are those of the operands' types, which say nothing if their bytes are `packed`.
    pub(super) fn integer_dot(
        &self,
        accumulates: bool,
        packed: Option<[bool; 2]>,
        signs: [bool; 2],
        call: &Call,
    ) -> Option<Val> {
        let [x, y, ref sum @ ..] = call.arguments[..] else { return None };
        let ty = if packed.is_some() { TypeId::I32 } else { self.types.vector(4, TypeId::I8) };
        if x.ty != ty || y.ty != ty || sum.len() != usize::from(accumulates) {
            return None;
        }
        let (ops, mut operands) = match packed.unwrap_or(signs) {
            [true, true] => ([Op::SDot, Op::SDotAccSat], vec![x.id, y.id]),
            [true, false] => ([Op::SUDot, Op::SUDotAccSat], vec![x.id, y.id]),
            [false, true] => ([Op::SUDot, Op::SUDotAccSat], vec![y.id, x.id]),
            [false, false] => ([Op::UDot, Op::UDotAccSat], vec![x.id, y.id]),
        };
        operands.extend(sum.iter().map(|sum| sum.id));
        operands.extend(packed.map(|_| PackedVectorFormat::PackedVectorFormat4x8Bit as u32));
        let input =
            if packed.is_some() { Capability::DotProductInput4x8BitPacked } else { Capability::DotProductInput4x8Bit };
        self.w.binary.require(input);
        self.w.binary.require_extension("SPV_KHR_integer_dot_product");
        Some(self.raw(ops[usize::from(accumulates)], call.result, &operands))
    }

    pub(super) fn conversion(
        &self,
        to: ElementType,
        saturates: bool,
        rounding: Option<FPRoundingMode>,
        call: &Call,
    ) -> Option<Val> {
        let [value] = call.arguments[..] else { return None };
        let ty = self.type_for(to.ty);
        let from_float = self.by_kind(value, true, [false, false, true])?;
        if self.types.lanes(value.ty) != self.types.lanes(ty) {
            return None;
        }
        let op = match (from_float, to.ty.is_float()) {
            (false, false) if saturates && call.is_signed && !to.signed => Op::SatConvertSToU,
            (false, false) if saturates && !call.is_signed && to.signed => Op::SatConvertUToS,
            _ if value.ty == ty => return Some(value),
            (false, false) if call.is_signed => Op::SConvert,
            (false, false) => Op::UConvert,
            (false, true) if call.is_signed => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            (true, false) if to.signed => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (true, true) => Op::FConvert,
        };
        let result = self.op(op, ty, &[value]);
        if saturates && !to.ty.is_float() && !matches!(op, Op::SatConvertSToU | Op::SatConvertUToS) {
            self.decorations.decorate(result.id, Decoration::SaturatedConversion, &[]);
        }
        if let Some(rounding) = rounding.filter(|_| from_float || to.ty.is_float()) {
            self.decorations.decorate(result.id, Decoration::FPRoundingMode, &[rounding as u32]);
        }
        Some(result)
    }

    /// The type of what lies in memory, for a load or a store of a value of type `ty`.
    fn stored_lane(&self, instruction: Cl, ty: TypeId) -> Option<TypeId> {
        match instruction {
            Cl::vloadn | Cl::vstoren => (self.types.is_float(ty) || self.is_integer(ty)).then(|| self.types.lane(ty)),
            _ => self.types.is_float(ty).then_some(TypeId::HALF),
        }
    }

    pub(super) fn vector_load(&self, instruction: Cl, call: &Call) -> Option<Val> {
        let [offset @ Val { ty: TypeId::I64, .. }, pointer] = call.arguments[..] else { return None };
        let mut operands = vec![offset.id, self.pointer_to(pointer, self.stored_lane(instruction, call.result)?)?];
        operands.extend(self.types.lanes(call.result));
        Some(self.extended_raw(instruction, call.result, &operands))
    }

    pub(super) fn vector_store(&self, instruction: Cl, rounding: Option<FPRoundingMode>, call: &Call) -> Option<Val> {
        let [value, offset @ Val { ty: TypeId::I64, .. }, pointer] = call.arguments[..] else { return None };
        let mut operands =
            vec![value.id, offset.id, self.pointer_to(pointer, self.stored_lane(instruction, value.ty)?)?];
        operands.extend(rounding.map(|rounding| rounding as u32));
        Some(self.extended_raw(instruction, TypeId::VOID, &operands))
    }
}
