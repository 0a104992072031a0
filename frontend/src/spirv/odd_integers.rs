//! Instructions on integers whose width the IR lacks, and integer arithmetic on booleans. LLVM's optimiser makes both.
//!
//! An instruction that is not known here is refused such an operand or result, since it would take the spare bits of
//! the carrier for part of the number.

use rspirv::spirv::{Decoration, Op as Spv, OpenclStd100Op as Cl};
use smallvec::smallvec;
use vulclan_ir::analysis::offset_align;
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::convert::{Conversion, rounding};
use super::limbs::{Integer, repack};
use super::memory::memory_operands;
use super::type_info::TypeInfo;
use super::{Id, unsupported, wide_floats};
use crate::Result;

/// Whether `op` computes with integers, and so has no meaning of its own for a boolean.
fn is_integer_op(op: Spv) -> bool {
    use Spv::*;
    matches!(op, IAdd | ISub | IMul | SNegate | UDiv | SDiv | UMod | SRem | SMod | BitCount | BitReverse)
        || matches!(op, ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | Bitcast)
        || matches!(op, UConvert | SConvert | ConvertUToF | ConvertSToF | ConvertFToU | ConvertFToS)
        || comparison(op).is_some()
}

/// Whether an ordering is signed, swaps its operands and is negated, in terms of "less than".
fn comparison(op: Spv) -> Option<[bool; 3]> {
    Some(match op {
        Spv::ULessThan => [false, false, false],
        Spv::UGreaterThanEqual => [false, false, true],
        Spv::UGreaterThan => [false, true, false],
        Spv::ULessThanEqual => [false, true, true],
        Spv::SLessThan => [true, false, false],
        Spv::SGreaterThanEqual => [true, false, true],
        Spv::SGreaterThan => [true, true, false],
        Spv::SLessThanEqual => [true, true, true],
        _ => return None,
    })
}

/// The sizes of the accesses that cover an integer's bytes and no others, with their offsets.
fn accesses(bits: u32) -> impl Iterator<Item = (u64, u32)> {
    let bytes = bits.div_ceil(8);
    let sizes = std::iter::repeat_n(8, bytes as usize / 8).chain([4, 2, 1].into_iter().filter(move |n| bytes & n != 0));
    sizes.scan(0, |next, size| Some((std::mem::replace(next, *next + u64::from(size)), size * 8)))
}

fn refuse<T>(inst: &Inst, bits: u32) -> Result<T> {
    unsupported(format!("Op{:?} with a {bits}-bit integer", inst.op))
}

impl Body<'_, '_, '_> {
    /// An operand of an odd width, for an instruction that knows nothing of those.
    pub fn odd_operand(&mut self, inst: &Inst, index: usize, bits: u32) -> Result<Value> {
        let signed = match inst.op {
            _ if bits > 64 => return refuse(inst, bits),
            Spv::AccessChain | Spv::InBoundsAccessChain | Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => true,
            Spv::VectorShuffle | Spv::VectorExtractDynamic | Spv::VectorInsertDynamic => false,
            Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic => false,
            Spv::CopyMemorySized | Spv::ConvertUToPtr => false,
            _ => return refuse(inst, bits),
        };
        Ok(self.integer(inst, index)?.extended(self.b, signed)[0])
    }

    /// An operand that is an integer of any width, or a boolean.
    pub fn integer(&mut self, inst: &Inst, index: usize) -> Result<Integer> {
        let id = inst.word(index)?;
        let Some(bits) = self.t.type_of(id)?.odd_bits else {
            return Ok(Integer::of(self.b, self.value_where(inst, index, |ty| ty.is_int() || ty.is_bool())?));
        };
        let limbs = self.leaves(id)?;
        self.t.spend(limbs.len() * limbs.len())?;
        Ok(Integer { limbs, bits })
    }

    /// The first `N` operands, which are integers of one type.
    pub fn integers<const N: usize>(&mut self, inst: &Inst) -> Result<[Integer; N]> {
        let all = (0..N).map(|index| self.integer(inst, index)).collect::<Result<Vec<_>>>()?;
        let shape = |integer: &Integer| (integer.bits, self.b.ty(integer.limbs[0]));
        if all.iter().any(|integer| shape(integer) != shape(&all[0])) {
            return inst.malformed("has an operand of the wrong type");
        }
        Ok(std::array::from_fn(|index| all[index].clone()))
    }

    /// The width of a result that is an integer or a boolean.
    pub fn result_bits(&mut self, inst: &Inst) -> Result<u32> {
        match self.t.type_info(inst.result_type)?.odd_bits {
            Some(bits) => Ok(bits),
            None => Ok(self.result_where(inst, |ty| ty.is_int() || ty.is_bool())?.bits()),
        }
    }

    /// The leaves of `integer`, extended or cut to the instruction's result.
    pub fn integer_result(&mut self, inst: &Inst, integer: &Integer, signed: bool) -> Result<Option<Values>> {
        let b = self.b;
        let bits = self.result_bits(inst)?;
        let integer = if bits == integer.bits { integer.clone() } else { integer.resized(b, bits, signed) };
        let is_bool = self.t.type_info(inst.result_type)?.as_value().is_some_and(Type::is_bool);
        Ok(Some(if is_bool { smallvec![b.ine(integer.extended(b, false)[0], 0)] } else { integer.limbs }))
    }

    /// The width, if `op` on this type is this file's job.
    fn odd_width(&mut self, op: Spv, type_id: Id) -> Result<Option<u32>> {
        let info = self.t.type_info(type_id)?;
        Ok(info.odd_bits.or((is_integer_op(op) && info.as_value().is_some_and(Type::is_bool)).then_some(1)))
    }

    fn odd_operand_width(&mut self, inst: &Inst, index: usize) -> Result<Option<u32>> {
        self.odd_width(inst.op, self.t.spirv.definition(inst.word(index)?)?.result_type)
    }

    pub fn odd_integer(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let width = match inst.op {
            // These only move values about.
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR | Spv::Select | Spv::FunctionCall => None,
            Spv::CompositeConstruct | Spv::CompositeExtract | Spv::CompositeInsert | Spv::ConvertPtrToU => None,
            Spv::VectorShuffle | Spv::VectorExtractDynamic | Spv::VectorInsertDynamic => None,
            Spv::Store => self.odd_operand_width(inst, 1)?,
            _ if inst.result_type == 0 => None,
            op if matches!(op, Spv::IEqual | Spv::INotEqual) || comparison(op).is_some() => {
                self.odd_operand_width(inst, 0)?
            }
            op if is_integer_op(op) => self.odd_width(op, inst.result_type)?.or(self.odd_operand_width(inst, 0)?),
            op => self.odd_width(op, inst.result_type)?,
        };
        let Some(bits) = width else { return Ok(None) };
        let leaves = match inst.op {
            Spv::Load | Spv::Store => self.odd_access(inst, bits)?,
            Spv::Bitcast => self.odd_bitcast(inst)?,
            Spv::UConvert | Spv::ConvertUToF | Spv::ConvertFToU => self.odd_conversion(inst, false)?,
            Spv::SConvert | Spv::ConvertSToF | Spv::ConvertFToS => self.odd_conversion(inst, true)?,
            Spv::ExtInst => self.odd_extended(inst)?,
            _ => self.odd_arithmetic(inst)?,
        };
        leaves.map_or_else(|| refuse(inst, bits), |leaves| Ok(Some(leaves)))
    }

    fn odd_arithmetic(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        if let Some([signed, swapped, negated]) = comparison(inst.op) {
            let [x, y] = self.integers(inst)?;
            let less = if swapped { y.is_less(b, &x, signed) } else { x.is_less(b, &y, signed) };
            return one(if negated { b.inot(less) } else { less });
        }
        let result = match inst.op {
            Spv::SNegate => self.integer(inst, 0)?.neg(b),
            Spv::Not => self.integer(inst, 0)?.not(b),
            Spv::BitCount => self.integer(inst, 0)?.count_ones(b),
            Spv::BitReverse => self.integer(inst, 0)?.reversed(b),
            Spv::ShiftLeftLogical => self.odd_shift(inst, Op::IShl)?,
            Spv::ShiftRightLogical => self.odd_shift(inst, Op::UShr)?,
            Spv::ShiftRightArithmetic => self.odd_shift(inst, Op::IShr)?,
            Spv::BitwiseAnd => {
                // clang 22 may leave an operand at the width that it had before a truncation.
                let bits = self.result_bits(inst)?;
                let [x, y] = [self.integer(inst, 0)?, self.integer(inst, 1)?].map(|x| x.resized(b, bits, false));
                x.bitwise(b, Op::IAnd, &y)
            }
            op if is_integer_op(op)
                || matches!(op, Spv::BitwiseOr | Spv::BitwiseXor | Spv::IEqual | Spv::INotEqual) =>
            {
                let [x, y] = self.integers(inst)?;
                match op {
                    Spv::IEqual => return one(x.equals(b, &y)),
                    Spv::INotEqual => return one(b.inot(x.equals(b, &y))),
                    Spv::IAdd => x.add(b, &y),
                    Spv::ISub => x.sub(b, &y),
                    Spv::IMul => x.mul(b, &y),
                    Spv::BitwiseOr => x.bitwise(b, Op::IOr, &y),
                    Spv::BitwiseXor => x.bitwise(b, Op::IXor, &y),
                    _ => {
                        let [quotient, rest] = x.divided(b, &y, !matches!(op, Spv::UDiv | Spv::UMod));
                        match op {
                            Spv::UDiv | Spv::SDiv => quotient,
                            Spv::UMod | Spv::SRem => rest,
                            _ => {
                                let same_sign = b.ieq(rest.is_negative(b), y.is_negative(b));
                                rest.or_else(b, b.ior(same_sign, rest.equals(b, &x.constant(b, 0))), &rest.add(b, &y))
                            }
                        }
                    }
                }
            }
            _ => return Ok(None),
        };
        self.integer_result(inst, &result, false)
    }

    fn odd_shift(&mut self, inst: &Inst, op: Op) -> Result<Integer> {
        Ok(self.integer(inst, 0)?.shifted(self.b, op, &self.integer(inst, 1)?))
    }

    /// The instructions of OpenCL.std that producers make of LLVM's integer intrinsics.
    fn odd_extended(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let is_opencl = self.t.spirv.definition(inst.word(0)?)?.string(0)?.0 == "OpenCL.std";
        let name = match Cl::from_u32(inst.word(1)?).filter(|_| is_opencl) {
            Some(Cl::s_abs) => "abs",
            Some(Cl::s_max) => "smax",
            Some(Cl::s_min) => "smin",
            Some(Cl::u_max) => "umax",
            Some(Cl::u_min) => "umin",
            Some(Cl::s_add_sat) => "sadd.sat",
            Some(Cl::u_add_sat) => "uadd.sat",
            Some(Cl::s_sub_sat) => "ssub.sat",
            Some(Cl::u_sub_sat) => "usub.sat",
            Some(Cl::popcount) => "ctpop",
            Some(Cl::clz) => "ctlz",
            Some(Cl::ctz) => "cttz",
            _ => return Ok(None),
        };
        self.llvm_intrinsic(name, &inst.skip(2))
    }

    fn odd_conversion(&mut self, inst: &Inst, signed: bool) -> Result<Option<Values>> {
        let b = self.b;
        let spirv = self.t.spirv;
        let saturate = spirv.is_decorated(inst.result, Decoration::SaturatedConversion);
        let rounding = spirv.decoration_value(inst.result, Decoration::FPRoundingMode).and_then(rounding);
        let convert = |to, x| Conversion { to, from_signed: signed, to_signed: signed, saturate, rounding }.apply(b, x);
        let source = match inst.op {
            Spv::ConvertUToF | Spv::ConvertSToF => {
                let integer = self.integer(inst, 0)?;
                let ty = self.result_where(inst, Type::is_float)?;
                return match integer.extended(b, signed)[..] {
                    [x] => one(convert(ty, x)),
                    _ if rounding.is_some() || ty.is_vector() => Ok(None),
                    _ => one(wide_floats::to_float(b, &integer, signed, ty)),
                };
            }
            Spv::UConvert | Spv::SConvert => self.integer(inst, 0)?,
            _ if self.result_bits(inst)? > 64 && (saturate || rounding.is_some()) => return Ok(None),
            _ if self.result_bits(inst)? > 64 => {
                let x = self.value_where(inst, 0, |ty| ty.is_float() && !ty.is_vector())?;
                wide_floats::from_float(b, x, self.result_bits(inst)?)
            }
            _ => Integer::of(b, convert(Type::I64, self.value_where(inst, 0, Type::is_float)?)),
        };
        let bits = self.result_bits(inst)?;
        if saturate && bits < source.bits {
            return self.integer_result(
                inst,
                &source.resized(b, source.bits + 1, signed).saturated(b, bits, signed),
                signed,
            );
        }
        self.integer_result(inst, &source, signed)
    }

    fn odd_bitcast(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let is_float = |info: &TypeInfo| info.as_value().filter(|ty| ty.is_float());
        let source = match is_float(&*self.t.type_of(inst.word(0)?)?) {
            Some(_) => Integer::of(b, b.to_bits(self.value(inst, 0)?)),
            None => self.integer(inst, 0)?,
        };
        let pieces = source.pieces(b);
        let result = self.t.type_info(inst.result_type)?;
        let bits = is_float(&result).map_or_else(|| self.result_bits(inst), |ty| Ok(ty.bits()))?;
        let lanes = result.as_value().map_or(1, Type::lanes);
        if pieces.iter().map(|piece| piece.1).sum::<u32>() != bits * lanes as u32 {
            return inst.malformed("changes the number of bits");
        }
        let integer = Integer::from_pieces(b, &pieces, bits, lanes);
        match is_float(&result) {
            Some(ty) => one(b.bitcast(ty, integer.limbs[0])),
            None => self.integer_result(inst, &integer, false),
        }
    }

    /// LLVM packs the lanes of a vector bit to bit, and touches only the bytes that hold any.
    fn odd_access(&mut self, inst: &Inst, bits: u32) -> Result<Option<Values>> {
        let b = self.b;
        let pointer = self.pointer(inst, 0)?;
        let is_load = inst.op == Spv::Load;
        let info = if is_load { self.t.type_info(inst.result_type)? } else { self.t.type_of(inst.word(1)?)? };
        let lanes = info.as_value().map_or(1, Type::lanes);
        let access = memory_operands(inst, 2 - usize::from(is_load))?.0;
        let place = |offset| (b.offset(pointer, offset), offset_align(access.align_of(&info), offset));
        let accesses = || accesses(bits * lanes as u32);
        if is_load {
            let load = |(offset, width)| {
                let (address, align) = place(offset);
                (b.load(Type::int(width), address, align, access.flags), width)
            };
            return Ok(Some(Integer::from_pieces(b, &accesses().map(load).collect::<Vec<_>>(), bits, lanes).limbs));
        }
        let values = repack(b, &self.integer(inst, 1)?.pieces(b), accesses().map(|access| access.1));
        for ((offset, _), value) in accesses().zip(values) {
            let (address, align) = place(offset);
            b.store(address, value, align, access.flags);
        }
        nothing()
    }
}
