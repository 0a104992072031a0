//! LLVM's intrinsics. Those that OpenCL.std or the core has become that. The integer ones that neither has stay calls,
//! which the front end translates at any width.

use rspirv::spirv::{Op, OpenclStd100Op as Cl};
use vulclan_ir::float::Format;

use super::body::Body;
use super::types::is_standard_width;
use super::value::Val;
use crate::llvm::{Argument, Binary, Cast, TypeId};
use crate::{Result, malformed, unsupported};

/// What only advises the optimiser.
const HINTS: [&str; 15] = [
    "assume",
    "lifetime",
    "dbg",
    "donothing",
    "sideeffect",
    "prefetch",
    "experimental.noalias.scope.decl",
    "var.annotation",
    "codeview.annotation",
    "invariant.start",
    "invariant.end",
    "fake.use",
    "pseudoprobe",
    "stacksave",
    "stackrestore",
];
/// What gives its first argument back.
const IDENTITIES: [&str; 7] = [
    "expect",
    "ssa.copy",
    "annotation",
    "ptr.annotation",
    "arithmetic.fence",
    "launder.invariant.group",
    "strip.invariant.group",
];

/// The instruction for an intrinsic on floats, and its number of operands.
fn float_instruction(name: &str) -> Option<(Cl, usize)> {
    Some(match name {
        "fma" => (Cl::fma, 3),
        "fmuladd" => (Cl::mad, 3),
        "minnum" | "minimumnum" => (Cl::fmin, 2),
        "maxnum" | "maximumnum" => (Cl::fmax, 2),
        "copysign" => (Cl::copysign, 2),
        "pow" => (Cl::pow, 2),
        "atan2" => (Cl::atan2, 2),
        "rint" | "nearbyint" | "roundeven" => (Cl::rint, 1),
        "fabs" | "floor" | "ceil" | "trunc" | "round" | "sqrt" | "exp" | "exp2" | "exp10" | "log" | "log2"
        | "log10" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" => {
            super::builtins::float_instruction(name)?
        }
        _ => return None,
    })
}

/// For an intrinsic on integers of one type: its number of operands, and the instruction if there is one.
fn integer_instruction(name: &str) -> Option<(usize, Option<Cl>)> {
    Some(match name {
        "abs" => (1, Some(Cl::s_abs)),
        "ctpop" => (1, Some(Cl::popcount)),
        "ctlz" => (1, Some(Cl::clz)),
        "cttz" => (1, Some(Cl::ctz)),
        "bswap" | "bitreverse" => (1, None),
        "smax" => (2, Some(Cl::s_max)),
        "smin" => (2, Some(Cl::s_min)),
        "umax" => (2, Some(Cl::u_max)),
        "umin" => (2, Some(Cl::u_min)),
        "sadd.sat" => (2, Some(Cl::s_add_sat)),
        "uadd.sat" => (2, Some(Cl::u_add_sat)),
        "ssub.sat" => (2, Some(Cl::s_sub_sat)),
        "usub.sat" => (2, Some(Cl::u_sub_sat)),
        "fshl" | "fshr" => (3, None),
        _ => return None,
    })
}

/// An intrinsic's name without the types that end it, as in `sadd.sat.v4i32`.
fn without_types(name: &str) -> &str {
    let is_type = |word: &str| {
        let rest = word.strip_prefix("bf").or(word.strip_prefix(['i', 'f', 'v', 'p', 'a']));
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) || word.starts_with("sl_")
    };
    let length: usize = name.split('.').take_while(|word| !is_type(word)).map(|word| word.len() + 1).sum();
    &name[..length.saturating_sub(1)]
}

impl Body<'_, '_> {
    /// `name` is what follows `llvm.`.
    pub fn intrinsic(&self, name: &str, arguments: &[Argument], ty: TypeId) -> Result<Val> {
        let name = without_types(name);
        let is_among = |names: &[&str]| {
            names
                .iter()
                .any(|start| name.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        let number = |argument: &Argument| self.w.module.number(argument.value);
        let is_pointer = |argument: &Argument| self.w.class_of(self.type_of(argument.value)).is_ok();
        let is_size = |argument: &Argument| {
            let ty = self.type_of(argument.value);
            self.types.is_int(ty) && self.types.lanes(ty).is_none()
        };
        let result = match (name, arguments) {
            _ if is_among(&HINTS) => Some(if ty == TypeId::VOID { Val::NOTHING } else { self.undefined(ty) }),
            (_, [first, ..]) if is_among(&IDENTITIES) => Some(self.value(first.value)?),
            ("memcpy" | "memcpy.inline", [to, from, size, volatile])
                if is_pointer(to) && is_pointer(from) && is_size(size) =>
            {
                self.copy(to, from, size.value, number(volatile) != Some(0)).map(|()| Some(Val::NOTHING))?
            }
            ("memset" | "memset.inline", [to, byte, size, volatile]) if is_pointer(to) && is_size(size) => {
                self.fill(to, byte.value, size.value, number(volatile) != Some(0)).map(|()| Some(Val::NOTHING))?
            }
            ("memmove", [to, from, size, _]) if is_pointer(to) && is_pointer(from) && is_size(size) => {
                let [to, from, size] = self.values([to.value, from.value, size.value])?;
                Some(self.call_helper("llvm.memmove", TypeId::VOID, &[to, from, self.resize(size, TypeId::I64, false)]))
            }
            _ if let Some(access) = name.strip_prefix("masked.") => self.masked_access(access, arguments)?,
            ("trap" | "ubsantrap" | "debugtrap", _) => {
                self.call_helper("llvm.trap", TypeId::VOID, &[]);
                self.effect(Op::Unreachable, &[]);
                self.start_block(self.w.binary.new_id());
                Some(Val::NOTHING)
            }
            // These may always answer that they do not know.
            ("is.constant", [_]) => Some(self.int(TypeId::BOOL, 0)),
            ("objectsize", [_, wants_least, ..]) if self.types.is_int(ty) => {
                Some(if number(wants_least) == Some(0) { self.all_ones(ty) } else { self.int(ty, 0) })
            }
            ("is.fpclass", [value, classes]) if self.types.is_float(self.type_of(value.value)) => {
                let value = self.value(value.value)?;
                let truths = self.types.with_lane(value.ty, TypeId::BOOL);
                number(classes)
                    .map(|classes| self.lanewise(truths, &[value], |_, lanes| self.is_in_classes(lanes[0], classes)))
            }
            _ => {
                let values = arguments.iter().map(|argument| self.value(argument.value)).collect::<Result<Vec<_>>>()?;
                match values.first().map(|first| first.ty) {
                    Some(first) if let Some(operation) = name.strip_prefix("vector.reduce.") => {
                        self.reduction(operation, &values, self.types.lane(first))?
                    }
                    Some(first) if self.types.is_float(first) => self.float_intrinsic(name, &values, ty)?,
                    Some(first) if self.types.is_int(first) => self.integer_intrinsic(name, &values, ty),
                    _ => self.pointer_intrinsic(name, &values)?,
                }
            }
        };
        match result {
            Some(result) if result.ty == ty => Ok(result),
            Some(_) => malformed(format!("a call of `llvm.{name}` has the wrong type")),
            None => unsupported(format!("the intrinsic `llvm.{name}`")),
        }
    }

    fn pointer_intrinsic(&self, name: &str, values: &[Val]) -> Result<Option<Val>> {
        let ("ptrmask", &[pointer, mask @ Val { ty: TypeId::I64, .. }]) = (name, values) else { return Ok(None) };
        self.w.class_of(pointer.ty)?;
        // A step from the pointer keeps it known which object it points into.
        let address = self.to_bits(pointer)?;
        let step = self.combine(Op::ISub, self.combine(Op::BitwiseAnd, address, mask), address);
        Ok(Some(self.combine(Op::PtrAccessChain, pointer, step)))
    }

    fn integer_intrinsic(&self, name: &str, values: &[Val], ty: TypeId) -> Option<Val> {
        let first = values[0].ty;
        let alike = |count: usize| values.get(..count).filter(|operands| operands.iter().all(|each| each.ty == first));
        let helper = |ty, operands: &[Val]| self.call_helper(&format!("llvm.{name}"), ty, operands);
        let bits = self.types.lane_bits(first);
        if let Some((count, instruction)) = integer_instruction(name) {
            let operands = alike(count)?;
            let is_rotation = name.starts_with("fsh") && operands[0].id == operands[1].id;
            return Some(self.lanewise(first, operands, |ty, lanes| match instruction {
                Some(instruction) if is_standard_width(bits) => self.extended(instruction, ty, lanes),
                None if is_standard_width(bits) && is_rotation => {
                    let count = if name == "fshl" { lanes[2] } else { self.op(Op::SNegate, ty, &lanes[2..]) };
                    self.extended(Cl::rotate, ty, &[lanes[0], count])
                }
                _ => helper(ty, lanes),
            }));
        }
        match name.split_once('.').map_or((name, ""), |parts| parts) {
            ("scmp" | "ucmp", "") if self.types.is_int(ty) && self.types.lanes(ty) == self.types.lanes(first) => {
                Some(self.lanewise(ty, alike(2)?, helper))
            }
            ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", "with.overflow") => {
                Some(self.pair_lanewise(ty, alike(2)?, TypeId::BOOL, |ty, lanes| self.parts(helper(ty, lanes)))?)
            }
            ("sshl" | "ushl", "sat") if bits > 1 => {
                Some(self.lanewise(first, alike(2)?, |_, lanes| {
                    self.saturating_shift(lanes[0], lanes[1], name == "sshl.sat")
                }))
            }
            ("convert", "from.fp16") if first == TypeId::I16 && matches!(ty, TypeId::FLOAT | TypeId::DOUBLE) => {
                Some(self.op(Op::FConvert, ty, &[self.bitcast(values[0], TypeId::HALF)]))
            }
            _ => None,
        }
    }

    /// [`Self::lanewise`] for a result that is a struct of two: one like the first operand, and one with lanes of the
    /// type `second`. `compute` takes the type of such a struct, and gives its members.
    fn pair_lanewise(
        &self,
        ty: TypeId,
        operands: &[Val],
        second: TypeId,
        compute: impl Fn(TypeId, &[Val]) -> Vec<Val>,
    ) -> Option<Val> {
        let first = operands[0].ty;
        let members = [first, self.types.with_lane(first, second)];
        if self.types.part_count(ty) != Some(2) || !self.types.parts(ty).eq(members) {
            return None;
        } else if !self.w.is_split(first) {
            return Some(self.construct(ty, &compute(self.types.structure(&members, false), operands)));
        }
        let pair = self.types.structure(&[self.types.lane(first), second], false);
        let lanes: Vec<Vec<Val>> = operands.iter().map(|&operand| self.parts(operand)).collect();
        let results: Vec<Vec<Val>> = (0..lanes[0].len())
            .map(|lane| compute(pair, &lanes.iter().map(|all| all[lane]).collect::<Vec<_>>()))
            .collect();
        let member =
            |index: usize| self.construct(members[index], &results.iter().map(|pair| pair[index]).collect::<Vec<_>>());
        Some(self.construct(ty, &[member(0), member(1)]))
    }

    fn saturating_shift(&self, value: Val, count: Val, is_signed: bool) -> Val {
        let ty = value.ty;
        let shifted = self.combine(Op::ShiftLeftLogical, value, count);
        let back =
            self.combine(if is_signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical }, shifted, count);
        let mut limit = self.all_ones(ty);
        if is_signed {
            let largest = self.combine(Op::ShiftRightLogical, limit, self.int(ty, 1));
            limit = self.select(
                self.test(Op::SLessThan, value, self.int(ty, 0)),
                self.op(Op::Not, ty, &[largest]),
                largest,
            );
        }
        self.select(self.test(Op::IEqual, back, value), shifted, limit)
    }

    fn float_intrinsic(&self, name: &str, values: &[Val], ty: TypeId) -> Result<Option<Val>> {
        let first = values[0].ty;
        let are_alike = |count: usize| values.len() == count && values.iter().all(|each| each.ty == first);
        let has_same_lanes = |other| self.types.is_int(other) && self.types.lanes(other) == self.types.lanes(first);
        let extended = |instruction, operands: &[Val]| {
            self.lanewise(first, operands, |ty, lanes| self.extended(instruction, ty, lanes))
        };
        Ok(Some(match (name, values) {
            _ if let Some((instruction, count)) = float_instruction(name) => {
                return Ok(are_alike(count).then(|| extended(instruction, values)));
            }
            ("maximum" | "minimum", _) if are_alike(2) => {
                self.lanewise(first, values, |_, lanes| self.strict_extreme(lanes[0], lanes[1], name == "maximum"))
            }
            ("canonicalize", &[x]) => {
                self.binary(Binary::FMul, x, self.int(first, Format(self.types.lane_bits(first)).encode(1.0)))
            }
            ("powi" | "ldexp", &[x, power]) if (2..=32).contains(&self.types.lane_bits(power.ty)) => {
                let power = self.spread(power, first);
                if !has_same_lanes(power.ty) {
                    return Ok(None);
                }
                let power = self.resize(power, self.types.with_lane(first, TypeId::I32), true);
                extended(if name == "powi" { Cl::pown } else { Cl::ldexp }, &[x, power])
            }
            ("lround" | "llround" | "lrint" | "llrint", [_]) if has_same_lanes(ty) => {
                let whole = extended(if name.ends_with("round") { Cl::round } else { Cl::rint }, values);
                self.cast(Cast::FloatToSigned, whole, ty)?
            }
            ("fptosi.sat" | "fptoui.sat", [_]) if has_same_lanes(ty) && self.types.lane_bits(ty) <= 64 => {
                self.lanewise(ty, values, |ty, lanes| self.call_helper(&format!("llvm.{name}"), ty, lanes))
            }
            ("convert.to.fp16", &[x]) if matches!(first, TypeId::FLOAT | TypeId::DOUBLE) => {
                self.bitcast(self.op(Op::FConvert, TypeId::HALF, &[x]), TypeId::I16)
            }
            ("frexp", [_]) => return Ok(self.with_second_result(Cl::frexp, values, TypeId::I32, ty)),
            ("modf", [_]) => return Ok(self.with_second_result(Cl::modf, values, self.types.lane(first), ty)),
            ("sincos", [_]) => return Ok(self.with_second_result(Cl::sincos, values, self.types.lane(first), ty)),
            _ => return Ok(None),
        }))
    }

    /// OpenCL.std stores the second result where LLVM returns a pair.
    fn with_second_result(&self, instruction: Cl, values: &[Val], second: TypeId, ty: TypeId) -> Option<Val> {
        self.pair_lanewise(ty, values, second, |_, operands| {
            let second = self.types.with_lane(operands[0].ty, second);
            let variable = self.variable(self.w.type_id(second), 8);
            let first = self.extended_raw(instruction, operands[0].ty, &[operands[0].id, variable]);
            vec![first, self.raw(Op::Load, second, &[variable])]
        })
    }

    /// IEEE 754's `maximum` or `minimum`: a NaN wins, and -0 is below +0.
    pub fn strict_extreme(&self, x: Val, y: Val, is_maximum: bool) -> Val {
        let bits = self.types.as_int(x.ty);
        let sign_rule = if is_maximum { Op::BitwiseAnd } else { Op::BitwiseOr };
        let if_equal = self.bitcast(self.combine(sign_rule, self.bitcast(x, bits), self.bitcast(y, bits)), x.ty);
        let x_wins = self.test(if is_maximum { Op::FOrdGreaterThan } else { Op::FOrdLessThan }, x, y);
        let x_wins = self.combine(Op::LogicalOr, x_wins, self.test(Op::FUnordNotEqual, x, x));
        // A device that flushes denormals finds some numbers equal whose bits differ in more than the sign.
        let magnitude = self.int(bits, u64::MAX >> (65 - self.types.lane_bits(bits)));
        let [x_size, y_size] = [x, y].map(|each| self.combine(Op::BitwiseAnd, self.bitcast(each, bits), magnitude));
        let is_equal =
            self.combine(Op::LogicalAnd, self.test(Op::FOrdEqual, x, y), self.test(Op::IEqual, x_size, y_size));
        self.select(is_equal, if_equal, self.select(x_wins, x, y))
    }

    /// Each of the ten classes is a range of bit patterns, and `classes` has a bit for each.
    fn is_in_classes(&self, value: Val, classes: u64) -> Val {
        let format = Format(self.types.lane_bits(value.ty));
        let ty = self.types.as_int(value.ty);
        let bits = self.bitcast(value, ty);
        let sign = 1 << (format.0 - 1);
        let infinity = format.encode(f64::INFINITY);
        let magnitude = self.combine(Op::BitwiseAnd, bits, self.int(ty, sign - 1));
        let nans = [(magnitude, infinity + 1, format.quiet_nan() - 1), (magnitude, format.quiet_nan(), sign - 1)];
        let sizes =
            [(0, 0), (1, format.fraction_mask()), (format.fraction_mask() + 1, infinity - 1), (infinity, infinity)];
        let negative = sizes.into_iter().rev().map(|(least, most)| (bits, sign | least, sign | most));
        let positive = sizes.into_iter().map(|(least, most)| (bits, least, most));
        let ranges = (0..).zip(nans.into_iter().chain(negative).chain(positive));
        let none = self.int(self.types.with_lane(ty, TypeId::BOOL), 0);
        ranges.filter(|(class, _)| classes >> class & 1 == 1).fold(none, |any, (_, (tested, least, most))| {
            let above_least = self.combine(Op::ISub, tested, self.int(ty, least));
            self.combine(Op::LogicalOr, any, self.test(Op::ULessThanEqual, above_least, self.int(ty, most - least)))
        })
    }

    /// A sum and a product of floats have a value to start from, and go in order.
    fn reduction(&self, operation: &str, values: &[Val], lane: TypeId) -> Result<Option<Val>> {
        if values.iter().any(|value| self.types.lane(value.ty) != lane)
            || self.types.is_float(lane) != operation.starts_with('f')
            || !self.types.is_float(lane) && !self.types.is_int(lane)
        {
            return Ok(None);
        }
        let mut lanes = values.iter().flat_map(|&value| self.parts(value));
        let mut total = lanes.next();
        for next in lanes {
            let Some(so_far) = total else { break };
            total = match operation {
                _ if let Some(binary) = Binary::named(operation) => Some(self.binary(binary, so_far, next)),
                "fmax" | "fmin" => self.float_intrinsic(&format!("{}num", &operation[1..]), &[so_far, next], lane)?,
                "fmaximum" | "fminimum" => self.float_intrinsic(&operation[1..], &[so_far, next], lane)?,
                "smax" | "smin" | "umax" | "umin" => self.integer_intrinsic(operation, &[so_far, next], lane),
                _ => None,
            };
        }
        Ok(total)
    }
}
