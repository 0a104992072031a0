//! The intrinsics that LLVM's optimiser makes and a producer leaves as calls, such as `llvm.smax.i33`.

use vulclan_ir::interface::{Input, status};
use vulclan_ir::ops::{AtomicOp, Order, Scope};
use vulclan_ir::{Builder, Op, Space, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::convert::Conversion;
use super::limbs::{Integer, repack};
use crate::Result;

/// The intrinsics that are one op on the same floats.
fn float_op(name: &str) -> Option<Op> {
    Some(match name {
        "fabs" => Op::FAbs,
        "copysign" => Op::FCopySign,
        "minnum" | "minimumnum" | "fmin" => Op::FMin,
        "maxnum" | "maximumnum" | "fmax" => Op::FMax,
        "floor" => Op::FFloor,
        "ceil" => Op::FCeil,
        "trunc" => Op::FTrunc,
        "rint" | "nearbyint" | "roundeven" => Op::FRoundEven,
        "round" => Op::FRound,
        "sqrt" => Op::FSqrt,
        "fma" => Op::FFma,
        "fmuladd" => Op::FMad,
        "fadd" => Op::FAdd,
        "fmul" => Op::FMul,
        _ => Op::named(name).filter(|op| op.info().is_library)?,
    })
}

/// The integer operations that both stand alone and reduce vectors.
fn combined(b: &Builder, name: &str, x: &Integer, y: &Integer) -> Option<Integer> {
    Some(match name {
        "add" => x.add(b, y),
        "sub" => x.sub(b, y),
        "mul" => x.mul(b, y),
        "and" => x.bitwise(b, Op::IAnd, y),
        "or" => x.bitwise(b, Op::IOr, y),
        "xor" => x.bitwise(b, Op::IXor, y),
        "smin" | "smax" | "umin" | "umax" => x.extreme(b, y, name.starts_with('s'), name.ends_with("max")),
        _ => return None,
    })
}

/// Tells the host that the results are wrong.
pub fn report_trap(b: &Builder) {
    let word = b.int_to_ptr(Type::pointer(Space::Global), b.load_input(Input::Status));
    let bit = b.constant(Type::I32, status::TRAP);
    b.atomic(word, bit, 0, AtomicOp::IOr, Scope::Device, Order::Relaxed);
}

impl Body<'_, '_, '_> {
    /// `name` is what follows `llvm.`, and the operands of `call` are the arguments.
    pub fn llvm_intrinsic(&mut self, name: &str, call: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let words: Vec<&str> = name.split('.').collect();
        let signed = name.starts_with('s');
        let result = match words[..] {
            ["assume" | "lifetime" | "dbg" | "donothing" | "sideeffect" | "prefetch", ..]
            | ["experimental", "noalias", ..] => return nothing(),
            ["trap" | "ubsantrap" | "debugtrap", ..] => {
                report_trap(b);
                return nothing();
            }
            ["expect", ..] => return self.leaves(call.word(0)?).map(Some),
            ["memcpy" | "memmove", ..] => return self.overlapping_copy(call).and_then(|()| nothing()),
            ["memset", ..] => return self.fill(call).and_then(|()| nothing()),
            ["vector", "reduce", operation, ..] => return self.vector_reduction(operation, call),
            [direction @ ("fptosi" | "fptoui"), "sat", ..] => {
                let to = self.result_where(call, Type::is_int)?;
                let to_signed = direction == "fptosi";
                let conversion = Conversion { to, from_signed: true, to_signed, saturate: true, rounding: None };
                let whole = Integer::of(b, conversion.apply(b, self.value_where(call, 0, Type::is_float)?));
                whole.resized(b, whole.bits + 1, to_signed).saturated(b, self.result_bits(call)?, to_signed)
            }
            ["abs", ..] => self.integer(call, 0)?.abs(b),
            ["ctpop", ..] => self.integer(call, 0)?.count_ones(b),
            ["cttz", ..] => self.integer(call, 0)?.trailing_zeros(b),
            ["ctlz", ..] => self.integer(call, 0)?.reversed(b).trailing_zeros(b),
            ["bitreverse", ..] => self.integer(call, 0)?.reversed(b),
            ["bswap", ..] => {
                let x = self.integer(call, 0)?;
                let lanes = b.ty(x.limbs[0]).lanes();
                let bytes = x.bits.div_ceil(8) as usize;
                let mut all = repack(b, &x.pieces(b), std::iter::repeat_n(8, lanes * bytes));
                all.chunks_mut(bytes).for_each(<[Value]>::reverse);
                Integer::from_pieces(b, &all.into_iter().map(|byte| (byte, 8)).collect::<Vec<_>>(), x.bits, lanes)
            }
            [direction @ ("fshl" | "fshr"), ..] => {
                let [high, low, count] = self.integers(call)?;
                let [_, count] = count.divided(b, &count.constant(b, count.bits.into()), false);
                // The other side moves by the width less the count, which may be all of it: so in two steps.
                let step = count.constant(b, 1);
                let rest = count.constant(b, (count.bits - 1).into()).sub(b, &count);
                let ((near, towards), (far, away)) = match direction {
                    "fshl" => ((high, Op::IShl), (low, Op::UShr)),
                    _ => ((low, Op::UShr), (high, Op::IShl)),
                };
                let brought = far.shifted(b, away, &step).shifted(b, away, &rest);
                near.shifted(b, towards, &count).bitwise(b, Op::IOr, &brought)
            }
            ["scmp" | "ucmp", ..] => {
                let [x, y] = self.integers(call)?;
                let [below, above] = [x.is_less(b, &y, signed), y.is_less(b, &x, signed)].map(|is| b.b2i(8, is));
                return self.integer_result(call, &Integer::of(b, b.isub(above, below)), true);
            }
            [operation @ ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul"), form @ ("sat" | "with"), ..] => {
                let [x, y] = self.integers(call)?;
                // Wide enough for the exact result and, where it saturates, for its sign.
                let bits = if operation.ends_with("mul") { 2 * x.bits } else { x.bits + 2 };
                let [wide_x, wide_y] = [&x, &y].map(|operand| operand.resized(b, bits, signed));
                let Some(exact) = combined(b, &operation[1..], &wide_x, &wide_y) else { return Ok(None) };
                if form == "with" {
                    let mut leaves = exact.resized(b, x.bits, false).limbs;
                    if self.t.type_of(call.word(0)?)?.as_value().is_some_and(Type::is_bool) {
                        leaves[0] = b.ine(b.iand(leaves[0], 1), 0);
                    }
                    leaves.push(b.inot(exact.fits(b, x.bits, signed)));
                    return Ok(Some(leaves));
                }
                exact.saturated(b, x.bits, signed)
            }
            [operation @ ("smin" | "smax" | "umin" | "umax"), ..] => {
                let [x, y] = self.integers(call)?;
                x.extreme(b, &y, signed, operation.ends_with("max"))
            }
            _ => return float_op(words[0]).map_or(Ok(None), |op| one(self.alu(op, call)?)),
        };
        self.integer_result(call, &result, false)
    }

    fn vector_reduction(&mut self, operation: &str, call: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        if let Some(op @ (Op::FAdd | Op::FMul | Op::FMin | Op::FMax)) = float_op(operation) {
            // A sum and a product have a value to start from, and go in order.
            let mut lanes = b.lanes(self.value_where(call, 0, Type::is_float)?);
            if matches!(op, Op::FAdd | Op::FMul) {
                lanes.extend(b.lanes(self.value_where(call, 1, Type::is_float)?));
            }
            return one(lanes[1..].iter().fold(lanes[0], |total, &lane| b.alu(op, &[total, lane])));
        }
        let lanes = self.integer(call, 0)?.lanes(b);
        match lanes[1..].iter().try_fold(lanes[0].clone(), |total, lane| combined(b, operation, &total, lane)) {
            Some(total) => self.integer_result(call, &total, false),
            None => Ok(None),
        }
    }

    /// The operands are a pointer, a byte and a size.
    fn fill(&mut self, call: &Inst) -> Result<()> {
        let b = self.b;
        let to = self.pointer(call, 0)?;
        let byte = self.typed(call, 1, Type::I8)?;
        let size = b.u2u(64, self.scalar_int(call, 2)?);
        let store_byte = |done| {
            b.store(b.ptr_add(to, done), byte, 1, 0);
            b.iadd(done, 1)
        };
        b.while_loop(b.constant(Type::I64, 0), |done| b.ult(done, size), store_byte);
        Ok(())
    }
}
