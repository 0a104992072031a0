//! Puts arithmetic on halves back into pairs, which a GPU computes in one instruction.
//!
//! Two like ops become one where their operands are pairs already: neighbouring lanes of a vector, neighbouring
//! parameters of a block, or results of this pass. So nothing is shuffled to make a pair.

use rustc_hash::FxHashMap;
use vulclan_ir::{Block, Builder, Function, Instruction, Op, SecondaryMap, Type, Value, Values};

use crate::util::edit::retain_params;

const PAIR: Type = Type { lanes: 2, ..Type::F16 };

/// What an operand has in common with its partner.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    /// A vector, and which two of its lanes.
    Lanes(Value, u32),
    /// Both ops use this same value.
    Same(Value),
    Constant,
}

/// Leaves the edges where they are, so it may run on structured code.
pub fn pack_halves(func: &mut Function) -> bool {
    let blocks = func.reachable_blocks();
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    let mut changed = pack_params(func, &blocks, &mut replaced);
    for block in blocks {
        changed |= pack_ops(func, block, &mut replaced);
    }
    func.replace_values(&replaced);
    changed
}

fn pack_params(func: &mut Function, blocks: &[Block], replaced: &mut SecondaryMap<Value, Option<Value>>) -> bool {
    let mut positions = SecondaryMap::<Block, Vec<[usize; 2]>>::new();
    for &block in &blocks[1..] {
        let params = func[block].params.clone();
        let halves: Vec<usize> = (0..params.len()).filter(|&position| func.ty(params[position]) == Type::F16).collect();
        positions[block] = halves.as_chunks().0.to_vec();
        for pair in &positions[block] {
            let packed = func.add_param(block, PAIR);
            Builder::at_start(func, block, |b| {
                (0..2).for_each(|lane| replaced[params[pair[lane]]] = Some(b.lane(packed, lane)));
            });
        }
    }
    for &block in blocks {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        for edge in &mut terminator.edges {
            for pair in &positions[edge.target] {
                edge.args.push(b.vec(&pair.map(|position| edge.args[position])));
            }
        }
        b.terminate(terminator);
    }
    retain_params(func, blocks, |param| replaced[param].is_none())
}

fn pack_ops(func: &mut Function, block: Block, replaced: &mut SecondaryMap<Value, Option<Value>>) -> bool {
    let insts = std::mem::take(&mut func[block].insts);
    let b = Builder::at_end(func, block);
    // The ops on even lanes that have no partner yet, and whether anything has used each.
    let mut waiting = FxHashMap::<(Op, Vec<Operand>), Instruction>::default();
    let mut is_used = FxHashMap::<Value, bool>::default();
    let mut changed = false;
    for id in insts {
        b.func_mut()[id].args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
        let inst = b.func()[id].clone();
        inst.args.iter().for_each(|arg| _ = is_used.entry(*arg).and_modify(|is_used| *is_used = true));
        b.func_mut()[block].insts.push(id);
        let Some((key, is_odd)) = describe(&b, &inst) else { continue };
        if !is_odd {
            is_used.insert(inst.result(), false);
            waiting.insert(key, inst);
        } else if let Some(even) = waiting.remove(&key).filter(|even| !is_used[&even.result()]) {
            b.set_location(inst.location);
            let pairs: Values = even.args.iter().zip(&inst.args).map(|(&low, &high)| b.vec(&[low, high])).collect();
            let packed = b.alu(inst.op, &pairs);
            replaced[even.result()] = Some(b.lane(packed, 0));
            replaced[inst.result()] = Some(b.lane(packed, 1));
            changed = true;
        }
    }
    changed
}

/// The key that an op shares with its partner, and whether this op is the one on odd lanes.
fn describe(b: &Builder, inst: &Instruction) -> Option<((Op, Vec<Operand>), bool)> {
    use Op::*;
    if !matches!(inst.op, FAdd | FSub | FMul | FMad | FNeg | FAbs | FMin | FMax) || b.ty(inst.result()) != Type::F16 {
        return None;
    }
    let lane_of = |value: Value| b.producer(value).and_then(|source| Some((source.lane()?, source.args[0])));
    let parity = inst.args.iter().find_map(|&arg| lane_of(arg))?.0 % 2;
    let operand = |&arg: &Value| match lane_of(arg) {
        Some((lane, vector)) if lane % 2 == parity => Operand::Lanes(vector, lane / 2),
        _ if b.as_constant(arg).is_some() => Operand::Constant,
        _ => Operand::Same(arg),
    };
    Some(((inst.op, inst.args.iter().map(operand).collect()), parity == 1))
}
