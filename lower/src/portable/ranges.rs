//! How many bits an integer needs at most, as an unsigned number.

use vulclan_ir::{Builder, Instruction, Op, Value};

const DEPTH: u32 = 5;

pub fn significant_bits(b: &Builder, value: Value) -> u32 {
    search(b, value, DEPTH)
}

fn search(b: &Builder, value: Value, depth: u32) -> u32 {
    let width = b.ty(value).bits();
    match (b.as_constant(value), b.producer(value)) {
        (Some(bits), _) => u64::BITS - bits.leading_zeros(),
        (_, Some(inst)) if depth > 0 => of_result(b, &inst, depth - 1).map_or(width, |bits| bits.min(width)),
        _ => width,
    }
}

fn of_result(b: &Builder, inst: &Instruction, depth: u32) -> Option<u32> {
    let bits = |source: usize| search(b, inst.args[source], depth);
    let count = || b.as_constant(inst.args[1]).map(|count| count as u32 % b.ty(inst.args[0]).bits());
    Some(match inst.op {
        Op::U2U => bits(0),
        Op::I2I => Some(bits(0)).filter(|&bits| bits < b.ty(inst.args[0]).bits())?,
        Op::IAdd => bits(0).max(bits(1)) + 1,
        Op::IMul => bits(0) + bits(1),
        Op::IAnd | Op::UMin => bits(0).min(bits(1)),
        Op::IOr | Op::IXor | Op::UMax => bits(0).max(bits(1)),
        Op::BCSel => bits(1).max(bits(2)),
        Op::IShl => bits(0) + count()?,
        Op::UShr => bits(0).saturating_sub(count().unwrap_or(0)),
        // Dividing by zero may give anything.
        Op::UDiv => bits(0),
        Op::UMod => bits(0).min(bits(1)),
        // No work-group has 2^16 work-items.
        Op::LocalIndex => 16,
        _ => return None,
    })
}
