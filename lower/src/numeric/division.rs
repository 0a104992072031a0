//! Brings division and square roots up to OpenCL's accuracy, on a device that gives only what Vulkan promises.
//!
//! Vulkan bounds the error of a division only for divisors between 2^-126 and 2^126, and promises doubles no more
//! precision than singles ("Precision and Operation of SPIR-V Instructions"). The output uses the same ops, so this
//! runs once.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Function, Op, Type, Value};

use super::exact_division::{divide_exactly, inverse_root, root_exactly};

/// Vulkan bounds the error for divisors from `2^-DIVISOR_EXPONENT` to `2^DIVISOR_EXPONENT`.
const DIVISOR_EXPONENT: i32 = 126;
/// How many ops back the size of a divisor is followed.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub struct Policy {
    /// Singles are to be rounded correctly, as doubles always are.
    pub exact_singles: bool,
    /// The device multiplies by a reciprocal, and takes denormal singles for zeros both before and after.
    pub has_flushing_reciprocal: bool,
}

/// The function is scalar.
pub fn refine_division(func: &mut Function, policy: Policy) -> bool {
    func.rewrite(|b, inst| {
        Some(match (inst.op, &inst.args[..], b.ty(*inst.args.first()?)) {
            (Op::FDiv, &[x, y], Type::F32) if !policy.exact_singles => divide_in_range(b, x, y, policy)?,
            (Op::FDiv, &[x, y], _) => divide_exactly(b, x, y),
            (Op::FSqrt, &[x], ty) if ty == Type::F64 || policy.exact_singles => root_exactly(b, x),
            (Op::FRsq, &[x], Type::F64) => inverse_root(b, x),
            _ => return None,
        })
    })
}

fn divide_in_range(b: &Builder, x: Value, y: Value, policy: Policy) -> Option<Value> {
    let divisor = Exponents::of(b, y, MAX_DEPTH);
    let may_be_tiny = divisor.least < -DIVISOR_EXPONENT && !policy.has_flushing_reciprocal;
    // A dividend of at most 1 over a huge divisor is denormal, so the zero that such a device gives is allowed.
    let may_flush = policy.has_flushing_reciprocal && Exponents::of(b, x, MAX_DEPTH).greatest <= 0;
    let may_be_huge = divisor.greatest > DIVISOR_EXPONENT && !may_flush;
    if !may_be_tiny && !may_be_huge {
        return None;
    }
    let mut scale = b.constant(Type::F32, 1.0);
    if may_be_tiny {
        scale = b.bcsel(b.flt(b.fabs(y), 2f64.powi(-DIVISOR_EXPONENT)), 2f64.powi(24), scale);
    }
    if may_be_huge {
        scale = b.bcsel(b.flt(2f64.powi(DIVISOR_EXPONENT), b.fabs(y)), 0.25, scale);
    }
    Some(b.fdiv(b.fmul(x, scale), b.fmul(y, scale)))
}

/// A single's magnitude is from `2^least` to `2^greatest`, unless it is zero, infinite or no number.
#[derive(Clone, Copy)]
struct Exponents {
    least: i32,
    greatest: i32,
}

impl Exponents {
    const ANY: Exponents = Exponents { least: -149, greatest: 128 };

    fn of(b: &Builder, value: Value, depth: u32) -> Exponents {
        if let Some(size) =
            b.as_constant(value).map(|bits| Format(32).decode(bits).abs()).filter(|size| size.is_normal())
        {
            return Exponents { least: size.log2().floor() as i32, greatest: size.log2().ceil() as i32 };
        }
        let Some(inst) = b.producer(value).filter(|_| depth > 0) else { return Exponents::ANY };
        let source = |position: usize| Exponents::of(b, inst.args[position], depth - 1);
        // A sum with a constant is either zero, or no smaller than that constant's last bit.
        let sum = |term: Exponents, last: usize| Exponents {
            least: if b.as_constant(inst.args[last]).is_some() { source(last).least - 25 } else { Self::ANY.least },
            greatest: term.greatest.max(source(last).greatest) + 1,
        };
        let product = || Exponents {
            least: source(0).least + source(1).least,
            greatest: source(0).greatest + source(1).greatest,
        };
        match inst.op {
            Op::FNeg | Op::FAbs => source(0),
            Op::FSqrt | Op::FRsq => Exponents { least: -76, greatest: 76 },
            Op::I2F | Op::U2F => Exponents { least: 0, greatest: b.ty(inst.args[0]).bits() as i32 },
            Op::F2F if b.ty(inst.args[0]) == Type::F16 => Exponents { least: -24, greatest: 16 },
            Op::FMul => product(),
            Op::FAdd | Op::FSub => sum(source(0), 1),
            Op::FMad => Exponents { least: Self::ANY.least, ..sum(product(), 2) },
            _ => Exponents::ANY,
        }
    }
}
