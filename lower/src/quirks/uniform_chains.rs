//! Cuts the long uniform computations that addresses depend on, for a driver whose compiler would never finish them.
//!
//! To learn whether an address is the same in all lanes, that driver follows every path through its operands and remembers
//! nothing. A maths function of a scalar argument that ends in a table has billions of such paths. The driver stops at the
//! first operand that may differ by lane, so we add a zero that seems to.

use rustc_hash::FxHashSet;
use vulclan_ir::{Builder, Function, Instruction, Op, SecondaryMap, Value};

use crate::util::opaque_zero;

const MAX_PATHS: u32 = 1000;

fn is_arithmetic(inst: &Instruction) -> bool {
    inst.op.info().is_alu || matches!(inst.op, Op::Opaque | Op::Bitcast | Op::Vec | Op::Extract)
}

/// The results of arithmetic that lead to the first operand of anything else, which for an access is its address.
fn parts_of_addresses(func: &Function) -> FxHashSet<Value> {
    let others = func.instructions().filter(|inst| !is_arithmetic(inst));
    let mut pending: Vec<Value> = others.filter_map(|inst| inst.args.first().copied()).collect();
    let mut parts = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if let Some(inst) = func.producer(value).filter(|inst| is_arithmetic(inst) && parts.insert(value)) {
            pending.extend(&inst.args);
        }
    }
    parts
}

fn values_to_cut(func: &Function) -> FxHashSet<Value> {
    let parts = parts_of_addresses(func);
    // A value that may differ by lane has no count.
    let mut paths = SecondaryMap::<Value, Option<u32>>::new();
    let mut cuts = FxHashSet::default();
    for inst in func.reachable_blocks().into_iter().flat_map(|block| func.body(block)) {
        if matches!(inst.op, Op::LoadArgument | Op::LoadInput | Op::LoadSpecConstant) {
            paths[inst.result()] = Some(1);
        }
        let Some(&result) = inst.results.first().filter(|result| parts.contains(result)) else { continue };
        let paths_of = |operand: Value| func.as_constant(operand).map_or(paths[operand], |_| Some(1));
        let count = inst.args.iter().try_fold(0u32, |sum, &operand| Some(sum.saturating_add(paths_of(operand)?)));
        let ty = func.ty(result);
        if count > Some(MAX_PATHS) && ty.is_number() && !ty.is_vector() && ty.bits() >= 32 {
            cuts.insert(result);
        } else {
            paths[result] = count;
        }
    }
    cuts
}

pub fn cut_uniform_chains(func: &mut Function) -> bool {
    let cuts = values_to_cut(func);
    if cuts.is_empty() {
        return false;
    }
    // The driver counts a group's ID as varying, and cannot fold it as it does the local ID in a group of one.
    let zero = Builder::at_start(func, Function::ENTRY, |b| b.iand(b.load_dispatch_group_id(0), opaque_zero(b, 32)));
    func.rewrite(|b, inst| {
        let ty = b.ty(*inst.results.first().filter(|result| cuts.contains(result))?);
        let bits = b.to_bits(b.emit_like(inst, &inst.args)[0]);
        Some(b.bitcast(ty, b.ixor(bits, b.u2u(ty.bits(), zero))))
    })
}
