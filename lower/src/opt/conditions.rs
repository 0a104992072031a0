//! Decides a whole chain of branches in one walk, where each is constant only once those before it are decided.
//!
//! The optimiser's other passes would need a round for each branch of the chain. Values that come round a loop are
//! treated as unknown.

use smallvec::SmallVec;
use vulclan_ir::analysis::Cfg;
use vulclan_ir::{Block, Flow, Function, SecondaryMap, Terminator, Value};

use crate::util::only;

pub fn decide_chained_branches(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut known = SecondaryMap::<Value, Option<u64>>::new();
    // For each block that may run: the only edge that it takes, if that is known.
    let mut taken = SecondaryMap::<Block, Option<Option<usize>>>::new();
    let mut decided = Vec::new();
    for &block in &cfg.order {
        let is_backward = |from: Block| cfg.position[from] >= cfg.position[block];
        let may_be_taken =
            |&&(from, edge): &&(Block, usize)| taken[from].is_some_and(|way| way.is_none_or(|way| way == edge));
        let ways: SmallVec<[_; 2]> = cfg.incoming[block].iter().filter(may_be_taken).collect();
        // An irreducible loop may be entered at a later block.
        let is_in_cycle = cfg.predecessors(block).any(is_backward);
        if ways.is_empty() && !is_in_cycle && block != Function::ENTRY {
            continue;
        }
        let bits_of = |known: &SecondaryMap<_, Option<u64>>, value: Value| func.as_constant(value).or(known[value]);
        for (position, &param) in func[block].params.iter().enumerate().filter(|_| !is_in_cycle) {
            let passed =
                ways.iter().map(|&&(from, edge)| bits_of(&known, func[from].terminator.edges[edge].args[position]));
            known[param] = only(passed).flatten();
        }
        for inst in func.body(block).filter(|inst| inst.op.info().is_alu) {
            let sources: Option<SmallVec<[u64; 3]>> = inst.args.iter().map(|&arg| bits_of(&known, arg)).collect();
            let widths = || inst.op.widths(&func.types(&inst.args), func.ty(inst.result()));
            known[inst.result()] = sources.map(|sources| inst.op.evaluate_one(widths(), &sources));
        }
        let terminator = &func[block].terminator;
        let selector = terminator.args.first().filter(|_| matches!(terminator.flow, Flow::Branch | Flow::Switch(_)));
        let edge = selector.and_then(|&selector| bits_of(&known, selector)).map(|bits| terminator.edge_for(bits));
        taken[block] = Some(edge);
        decided.extend(edge.map(|edge| (block, edge)));
    }
    for &(block, edge) in &decided {
        func[block].terminator = Terminator::jump(func[block].terminator.edges[edge].clone());
    }
    !decided.is_empty()
}
