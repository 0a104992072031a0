//! Ballots as reductions, and what is asked of them as arithmetic on their four words.

use vulclan_ir::ops::Reduction;
use vulclan_ir::{Builder, Instruction, Op, Type, Value};

use super::reduce;

/// The first work-item of each word.
const FIRSTS: [u32; 4] = [0, 32, 64, 96];

pub fn expand(b: &Builder, inst: &Instruction) -> Value {
    let own = b.load_subgroup_invocation();
    let size = b.load_max_subgroup_size();
    let word = |first: u32| b.lane(inst.args[0], first as usize / 32);
    let words_below = |end: Value| FIRSTS.map(|first| b.iand(word(first), b.ballot_word_below(end, first)));
    let count =
        |end| words_below(end).into_iter().fold(b.constant(Type::I32, 0), |sum, bits| b.iadd(sum, b.bit_count(bits)));
    // An empty word gives -1, which is neither the unsigned minimum nor the signed maximum of any real positions.
    let find = |find: Op, best: Op| {
        let positions =
            words_below(size).into_iter().zip(FIRSTS).map(|(bits, first)| b.ior(b.alu(find, &[bits]), first));
        positions.fold(b.constant(Type::I32, -1), |found, position| b.alu(best, &[found, position]))
    };
    let is_in = |item: Value, first: u32| b.ieq(b.iand(item, !31u32), first);
    match inst.op {
        Op::Ballot => {
            let own_bit = b.ishl(b.b2i(32, inst.args[0]), own);
            b.vec(&FIRSTS.map(|first| reduce(b, Reduction::IOr, b.bcsel(is_in(own, first), own_bit, 0))))
        }
        Op::BallotBit => {
            let item = inst.args[1];
            let bits = FIRSTS[1..].iter().fold(word(0), |bits, &first| b.bcsel(is_in(item, first), word(first), bits));
            b.ine(b.iand(b.ushr(bits, item), 1), 0)
        }
        Op::BallotCount => count(size),
        Op::BallotCountInclusive => count(b.iadd(own, 1)),
        Op::BallotCountExclusive => count(own),
        Op::BallotFindLsb => find(Op::FindLsb, Op::UMin),
        _ => find(Op::UFindMsb, Op::IMax),
    }
}
