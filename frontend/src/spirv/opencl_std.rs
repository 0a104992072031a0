//! The OpenCL.std instructions for integers, selection and vector memory access, and the way into the rest.

use rspirv::spirv::OpenclStd100Op as Cl;
use smallvec::smallvec;
use vulclan_ir::ops::{ANNOTATION_SET, REQUIRE_INDEX_NUMBER};
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::Body;
use super::convert::{Conversion, rounding};
use super::unsupported;
use crate::Result;

/// The instructions that are one op on the same operands.
fn same_op(instruction: Cl) -> Option<Op> {
    Some(match instruction {
        Cl::s_abs => Op::IAbs,
        Cl::s_abs_diff => Op::UAbsISub,
        Cl::u_abs_diff => Op::UAbsUSub,
        Cl::s_add_sat => Op::IAddSat,
        Cl::u_add_sat => Op::UAddSat,
        Cl::s_sub_sat => Op::ISubSat,
        Cl::u_sub_sat => Op::USubSat,
        Cl::s_mad_sat => Op::IMadSat,
        Cl::u_mad_sat => Op::UMadSat,
        Cl::s_hadd => Op::IHAdd,
        Cl::u_hadd => Op::UHAdd,
        Cl::s_rhadd => Op::IRHAdd,
        Cl::u_rhadd => Op::URHAdd,
        Cl::s_max => Op::IMax,
        Cl::u_max => Op::UMax,
        Cl::s_min => Op::IMin,
        Cl::u_min => Op::UMin,
        Cl::s_mul_hi => Op::IMulHigh,
        Cl::u_mul_hi => Op::UMulHigh,
        // These are only defined where a full multiply gives the same.
        Cl::s_mul24 | Cl::u_mul24 => Op::IMul,
        Cl::clz => Op::UClz,
        Cl::popcount => Op::BitCount,
        Cl::rotate => Op::URol,
        Cl::ceil => Op::FCeil,
        Cl::floor => Op::FFloor,
        Cl::trunc => Op::FTrunc,
        Cl::rint => Op::FRoundEven,
        Cl::round => Op::FRound,
        Cl::copysign => Op::FCopySign,
        Cl::fabs => Op::FAbs,
        Cl::fma => Op::FFma,
        Cl::mad => Op::FMad,
        Cl::fmax | Cl::fmax_common => Op::FMax,
        Cl::fmin | Cl::fmin_common => Op::FMin,
        Cl::sign => Op::FSign,
        Cl::nextafter => Op::NextAfter,
        Cl::sqrt | Cl::half_sqrt | Cl::native_sqrt => Op::FSqrt,
        Cl::rsqrt | Cl::half_rsqrt | Cl::native_rsqrt => Op::FRsq,
        Cl::half_divide => Op::FDiv,
        // The library's ops have OpenCL's names. Its `half_` forms may simply be as good as the full ones.
        other => Op::named(format!("{other:?}").trim_start_matches("half_")).filter(|op| op.info().is_library)?,
    })
}

impl Body<'_, '_, '_> {
    pub fn extended(&mut self, inst: &Inst) -> Result<Values> {
        let set = self.t.spirv.definition(inst.word(0)?)?.string(0)?.0;
        if set == ANNOTATION_SET && inst.word(1)? == REQUIRE_INDEX_NUMBER {
            self.b.require_index(self.typed(inst, 2, Type::I64)?, self.typed(inst, 3, Type::I64)?);
        }
        if set.starts_with("NonSemantic.") || set.contains("DebugInfo") || set == "SPIRV.debug" {
            return self.zeros(inst.result_type);
        }
        if set == "GLSL.std.450" {
            return self.glsl_std(inst);
        }
        let Some(instruction) = Cl::from_u32(inst.word(1)?).filter(|_| set == "OpenCL.std") else {
            return unsupported(format!("instruction {} of the set {set}", inst.word(1)?));
        };
        let inst = &inst.skip(2);
        if let Some(op) = same_op(instruction) {
            return Ok(smallvec![self.alu(op, inst)?]);
        }
        Ok(smallvec![match instruction {
            Cl::printf => self.printf(inst)?,
            Cl::prefetch => return Ok(Values::new()),
            Cl::vloadn => self.vector_load(inst, false, false)?,
            Cl::vload_half | Cl::vload_halfn => self.vector_load(inst, true, false)?,
            Cl::vloada_halfn => self.vector_load(inst, true, true)?,
            Cl::vstoren => return self.vector_store(inst, false, false),
            Cl::vstore_half | Cl::vstore_half_r | Cl::vstore_halfn | Cl::vstore_halfn_r => {
                return self.vector_store(inst, true, false);
            }
            Cl::vstorea_halfn | Cl::vstorea_halfn_r => return self.vector_store(inst, true, true),
            Cl::select | Cl::bitselect | Cl::shuffle | Cl::shuffle2 => self.selection(instruction, inst)?,
            _ if self.result_where(inst, Type::is_number)?.is_float() => self.float_function(instruction, inst)?,
            _ => self.integer_function(instruction, inst)?,
        }])
    }

    fn integer_function(&mut self, instruction: Cl, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let ty = self.result_where(inst, Type::is_int)?;
        let (first, second) = match instruction {
            Cl::u_abs => return self.typed(inst, 0, ty),
            Cl::ctz => return Ok(b.u2u(ty.bits(), b.umin(b.find_lsb(self.typed(inst, 0, ty)?), ty.bits()))),
            Cl::s_upsample | Cl::u_upsample if ty.bits() > 8 => {
                let [high, low] = self.all_typed(inst, ty.with_bits(ty.bits() / 2))?.map(|half| b.u2u(ty.bits(), half));
                return Ok(b.ior(b.ishl(high, ty.bits() / 2), low));
            }
            Cl::s_clamp => (Op::IMax, Op::IMin),
            Cl::u_clamp => (Op::UMax, Op::UMin),
            Cl::s_mad_hi => (Op::IMulHigh, Op::IAdd),
            Cl::u_mad_hi => (Op::UMulHigh, Op::IAdd),
            Cl::s_mad24 | Cl::u_mad24 => (Op::IMul, Op::IAdd),
            _ => return inst.malformed("has a result of the wrong type"),
        };
        let [x, y, z] = self.all_typed(inst, ty)?;
        Ok(b.alu(second, &[b.alu(first, &[x, y]), z]))
    }

    fn selection(&mut self, instruction: Cl, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let ty = self.result_where(inst, Type::is_number)?;
        match instruction {
            Cl::bitselect => {
                let [clear, set, mask] = self.all_typed(inst, ty)?.map(|value| b.to_bits(value));
                Ok(b.bitcast(ty, b.bitfield_select(mask, set, clear)))
            }
            Cl::select => {
                let [clear, set] = self.all_typed(inst, ty)?;
                let condition = self.value_where(inst, 2, Type::is_int)?;
                Ok(b.bcsel(if ty.is_vector() { b.ilt(condition, 0) } else { b.ine(condition, 0) }, set, clear))
            }
            _ => {
                let vectors = if instruction == Cl::shuffle { 1 } else { 2 };
                let mut sources = Values::new();
                for index in 0..vectors {
                    sources.extend(b.lanes(self.value(inst, index)?));
                }
                let mask = b
                    .iand(self.value_where(inst, vectors, Type::is_int)?, sources.len().next_power_of_two() as u64 - 1);
                Ok(b.vec(&b.lanes(mask).into_iter().map(|index| b.pick(&sources, index)).collect::<Values>()))
            }
        }
    }

    /// The address of vector `offset` after `pointer`, which are the operands from `first` on. The pointee type is
    /// not used, since producers get it wrong.
    fn vector_address(&mut self, inst: &Inst, first: usize, stored: Type, padded: bool) -> Result<Value> {
        let offset = self.b.u2u(64, self.scalar_int(inst, first)?);
        let pointer = self.pointer(inst, first + 1)?;
        Ok(self.index_pointer(pointer, offset, if padded { stored.padded_bytes() } else { stored.bytes() }))
    }

    pub fn vector_load(&mut self, inst: &Inst, halves: bool, padded: bool) -> Result<Value> {
        let ty = self.result_where(inst, if halves { Type::is_float } else { Type::is_number })?;
        let stored = if halves { ty.with_bits(16) } else { ty };
        let loaded = self.b.load(stored, self.vector_address(inst, 0, stored, padded)?, stored.lane_bytes() as u32, 0);
        Ok(if halves { self.b.f2f(ty.bits(), loaded) } else { loaded })
    }

    fn vector_store(&mut self, inst: &Inst, halves: bool, padded: bool) -> Result<Values> {
        let mut value = self.value_where(inst, 0, if halves { Type::is_float } else { Type::is_number })?;
        if halves {
            let rounding = inst.operands.get(3).copied().and_then(rounding);
            value = Conversion { to: Type::F16, from_signed: true, to_signed: true, saturate: false, rounding }
                .apply(self.b, value);
        }
        let stored = self.b.ty(value);
        self.b.store(self.vector_address(inst, 1, stored, padded)?, value, stored.lane_bytes() as u32, 0);
        Ok(Values::new())
    }
}
