//! Expands the integer ops that Vulkan lacks, or has at 32 bits only.

use vulclan_ir::{Builder, Function, Op, Type, Value};

/// Whether Vulkan has `op` on 8- and 16-bit integers. The others are widened before this pass.
pub fn exists_when_narrow(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | INeg | IAnd | IOr | IXor | INot | IShl | IShr | UShr | BCSel)
        || matches!(op, IEq | INe | ILt | IGe | ULt | UGe)
}

/// The function is scalar.
pub fn lower_integer_ops(func: &mut Function) -> bool {
    let mut changed = false;
    while func.rewrite(|b, inst| match inst.args[..] {
        [x] => unary(b, inst.op, x),
        [x, y] => binary(b, inst.op, x, y),
        [x, y, z] => ternary(b, inst.op, x, y, z),
        _ => None,
    }) {
        changed = true;
    }
    changed
}

fn unary(b: &Builder, op: Op, x: Value) -> Option<Value> {
    let low = || b.u2u(32, x);
    let high = || b.u2u(32, b.ushr(x, 32));
    Some(match op {
        Op::UClz => b.isub(b.ty(x).bits() - 1, b.ufind_msb(x)),
        _ if b.ty(x) != Type::I64 => return None,
        Op::BitCount => b.iadd(b.bit_count(low()), b.bit_count(high())),
        // Setting bit 5 adds 32 to a position, and leaves -1 as it is.
        Op::UFindMsb => b.imax(b.ufind_msb(low()), b.ior(b.ufind_msb(high()), 32)),
        Op::FindLsb => b.umin(b.find_lsb(low()), b.ior(b.find_lsb(high()), 32)),
        Op::BitfieldReverse => {
            let new_high = b.ishl(b.u2u(64, b.bitfield_reverse(low())), 32);
            let new_low = b.u2u(64, b.bitfield_reverse(high()));
            b.ior(new_high, new_low)
        }
        _ => return None,
    })
}

/// The largest signed value, or the smallest if `sign` is negative.
fn signed_limit(b: &Builder, sign: Value) -> Value {
    let ty = b.ty(sign);
    b.ixor(b.ishr(sign, ty.bits() - 1), ty.mask() >> 1)
}

fn binary(b: &Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let bits = b.ty(x).bits();
    Some(match op {
        // Vulkan leaves `OpSRem` undefined for negative operands, and NVIDIA's driver does give other results.
        Op::IRem if b.as_constant(y).is_some() => b.isub(x, b.imul(b.idiv(x, y), y)),
        Op::IRem => {
            let sign = b.ishr(x, bits - 1);
            let magnitude = b.umod(b.iabs(x), b.iabs(y));
            b.isub(b.ixor(magnitude, sign), sign)
        }
        Op::IMod => {
            let rest = b.irem(x, y);
            let has_wrong_sign = b.iand(b.ine(rest, 0), b.ilt(b.ixor(rest, y), 0));
            b.bcsel(has_wrong_sign, b.iadd(rest, y), rest)
        }
        // `!x` is the room left above `x`.
        Op::UAddSat => b.iadd(x, b.umin(y, b.inot(x))),
        Op::USubSat => b.isub(b.umax(x, y), y),
        Op::IAddSat => {
            let sum = b.iadd(x, y);
            let overflows = b.ilt(b.iand(b.ixor(sum, x), b.ixor(sum, y)), 0);
            b.bcsel(overflows, signed_limit(b, x), sum)
        }
        Op::ISubSat => {
            let difference = b.isub(x, y);
            let overflows = b.ilt(b.iand(b.ixor(x, y), b.ixor(difference, x)), 0);
            b.bcsel(overflows, signed_limit(b, x), difference)
        }
        Op::IHAdd => b.iadd(b.iand(x, y), b.ishr(b.ixor(x, y), 1)),
        Op::UHAdd => b.iadd(b.iand(x, y), b.ushr(b.ixor(x, y), 1)),
        Op::IRHAdd => b.isub(b.ior(x, y), b.ishr(b.ixor(x, y), 1)),
        Op::URHAdd => b.isub(b.ior(x, y), b.ushr(b.ixor(x, y), 1)),
        Op::UAbsISub => b.isub(b.imax(x, y), b.imin(x, y)),
        Op::UAbsUSub => b.isub(b.umax(x, y), b.umin(x, y)),
        Op::UAddCarry => b.b2i(bits, b.ult(b.iadd(x, y), x)),
        Op::USubBorrow => b.b2i(bits, b.ult(x, y)),
        Op::URol => b.ior(b.ishl(x, y), b.ushr(x, b.ineg(y))),
        Op::URor => b.ior(b.ushr(x, y), b.ishl(x, b.ineg(y))),
        _ => return None,
    })
}

fn ternary(b: &Builder, op: Op, x: Value, y: Value, z: Value) -> Option<Value> {
    Some(match op {
        Op::BitfieldSelect => b.ixor(z, b.iand(x, b.ixor(y, z))),
        Op::UMadSat => {
            let product_fits = b.ieq(b.umul_high(x, y), 0);
            b.bcsel(product_fits, b.uadd_sat(b.imul(x, y), z), u64::MAX)
        }
        Op::IMadSat => {
            let sign_of = |value| b.ishr(value, b.ty(x).bits() - 1);
            let product = b.imul(x, y);
            let low = b.iadd(product, z);
            let high = b.iadd(b.iadd(b.imul_high(x, y), sign_of(z)), b.uadd_carry(product, z));
            b.bcsel(b.ieq(high, sign_of(low)), low, signed_limit(b, high))
        }
        _ => return None,
    })
}
