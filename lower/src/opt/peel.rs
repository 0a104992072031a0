//! Copies the passes of loops: ahead of the loop, or within it. The loop itself stays for as long as an edge leads to it,
//! so no result depends on how many copies there are.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vulclan_ir::analysis::Cfg;
use vulclan_ir::{Block, Builder, Edge, Flow, Function, SecondaryMap, Terminator, Type, Value, Values};

use super::fold::fold;
use super::trips::Trips;
use crate::memory::promote::promote_variables;
use crate::util::edit::carry_values;
use crate::util::only;

/// Each loop has one entry, which is its first block, and a number of copies. No two overlap.
pub fn peel_loops(func: &mut Function, loops: &[(Vec<Block>, u32)]) {
    let cfg = Cfg::new(func);
    let loop_of = carry_values_out(func, &cfg, loops.iter().map(|(blocks, _)| &blocks[..]));
    // The copies of one loop may lead to the next, so each gets a single way in first.
    let mut enter = |(index, (blocks, _)): (usize, &(Vec<Block>, u32))| {
        let preheader = func.add_block(&func.types(&func[blocks[0]].params));
        let entering = || cfg.incoming[blocks[0]].iter().copied().filter(|edge| loop_of[edge.0] != Some(index));
        entering().for_each(|(from, edge)| func[from].terminator.edges[edge].target = preheader);
        (preheader, arguments(func, preheader, &entering().collect::<Vec<_>>()))
    };
    let firsts: Vec<_> = loops.iter().enumerate().map(&mut enter).collect();
    for ((blocks, copies), first) in loops.iter().zip(firsts) {
        let mut pass = Some(first);
        for _ in 0..*copies {
            pass = pass.and_then(|(start, args)| copy_pass(func, blocks, start, &args, None));
        }
        if let Some((last, args)) = pass {
            func[last].terminator = Terminator::jump(Edge::new(blocks[0], &args));
        }
    }
    promote_variables(func);
}

/// A loop that is to do several of its passes each time round.
pub struct Repeat {
    /// The header comes first.
    pub blocks: Vec<Block>,
    pub copies: u32,
    /// If the count is exact, most copies need no test.
    pub trips: Option<Trips>,
}

/// No two loops overlap.
pub fn repeat_bodies(func: &mut Function, loops: &[Repeat]) {
    let cfg = Cfg::new(func);
    let loop_of = carry_values_out(func, &cfg, loops.iter().map(|repeat| &repeat.blocks[..]));
    for (index, Repeat { blocks, copies, trips }) in loops.iter().enumerate() {
        let header = blocks[0];
        let second = func.add_block(&func.types(&func[header].params));
        let mut pass = Some((second, func[second].params[..].into()));
        for copy in 1..*copies {
            let passing = trips.filter(|trips| trips.is_exact && trips.count % copies != copy);
            pass = pass.and_then(|(start, args): (_, Values)| copy_pass(func, blocks, start, &args, passing));
        }
        if let Some((last, args)) = pass {
            func[last].terminator = Terminator::jump(Edge::new(header, &args));
        }
        for &(from, edge) in cfg.incoming[header].iter().filter(|edge| loop_of[edge.0] == Some(index)) {
            func[from].terminator.edges[edge].target = second;
        }
    }
    promote_variables(func);
}

/// Values that outlive their loop go through variables, which each copy then stores to. Gives the loop of each block.
fn carry_values_out<'a>(
    func: &mut Function,
    cfg: &Cfg,
    loops: impl Iterator<Item = &'a [Block]>,
) -> SecondaryMap<Block, Option<usize>> {
    let mut loop_of = SecondaryMap::<Block, Option<usize>>::new();
    for (index, blocks) in loops.enumerate() {
        blocks.iter().for_each(|&block| loop_of[block] = Some(index));
    }
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in cfg.order.iter().filter(|&&block| loop_of[block].is_some()) {
        let results = func.body(block).flat_map(|inst| &inst.results);
        results.chain(&func[block].params).for_each(|&value| home[value] = Some(block));
    }
    carry_values(func, &cfg.order, |value, block| home[value].filter(|&home| loop_of[home] != loop_of[block]));
    loop_of
}

/// Builds one pass from the empty block `start`, leaving out what constants rule out. Gives the empty block where the
/// next pass starts, with its arguments, if there can be one. The test of `passing` is known to let this pass go on.
fn copy_pass(
    func: &mut Function,
    blocks: &[Block],
    start: Block,
    args: &[Value],
    passing: Option<Trips>,
) -> Option<(Block, Values)> {
    let header = blocks[0];
    let mut values: FxHashMap<Value, Value> = func[header].params.iter().copied().zip(args.iter().copied()).collect();
    let mut copies: FxHashMap<Block, Option<Block>> = blocks.iter().map(|&block| (block, None)).collect();
    let next = func.add_block(&func.types(args));
    let mut repeats = Vec::<(Block, usize)>::new();
    // Blocks are copied as they are reached, and so after those that dominate them.
    let place: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let mut pending = BTreeMap::from([(0, start)]);
    let b = Builder::at_end(func, start);
    while let Some((position, copy)) = pending.pop_first() {
        b.switch_to(copy);
        let original = b.func()[blocks[position]].clone();
        for id in original.insts {
            let inst = b.func()[id].clone();
            let args: Values = inst.args.iter().map(|arg| *values.get(arg).unwrap_or(arg)).collect();
            let types = b.func().types(&inst.results);
            b.set_location(inst.location);
            let results = match types.first().and_then(|&ty| fold(&b, inst.op, &args, ty)) {
                Some(constant) => Values::from_slice(&[constant]),
                None => b.emit(inst.op, &args, inst.indices, &types),
            };
            values.extend(inst.results.into_iter().zip(results));
        }
        let mut terminator = original.terminator;
        if let Some(trips) = passing.filter(|trips| terminator.flow == Flow::Branch && terminator.args[0] == trips.test)
        {
            terminator.args[0] = b.constant(Type::BOOL, trips.goes_on);
        }
        terminator.uses_mut().for_each(|value| *value = *values.get(value).unwrap_or(value));
        if let (Flow::Branch | Flow::Switch(_), Some(bits)) =
            (&terminator.flow, terminator.args.first().and_then(|&selector| b.as_constant(selector)))
        {
            terminator = Terminator::jump(terminator.edges[terminator.edge_for(bits)].clone());
        }
        for (index, edge) in terminator.edges.iter_mut().enumerate() {
            if edge.target == header {
                repeats.push((copy, index));
                edge.target = next;
            } else if let Some(copied) = copies.get_mut(&edge.target) {
                edge.target = *copied.get_or_insert_with(|| {
                    let params = b.params(edge.target);
                    let types = b.func().types(&edge.args);
                    let copy = b.add_block(&types);
                    let unroll = b.func()[edge.target].unroll;
                    b.func_mut()[copy].unroll = unroll;
                    values.extend(params.into_iter().zip(b.params(copy)));
                    pending.insert(place[&edge.target], copy);
                    copy
                });
            }
        }
        b.terminate(terminator);
    }
    (!repeats.is_empty()).then(|| (next, arguments(func, next, &repeats)))
}

/// A block's parameters, with the constants that all of `edges` pass in their place, so that counters stay known.
fn arguments(func: &Function, block: Block, edges: &[(Block, usize)]) -> Values {
    let passed =
        |position: usize| only(edges.iter().map(|&(from, edge)| func[from].terminator.edges[edge].args[position]));
    let known = |(position, &param): (usize, &Value)| {
        passed(position).filter(|&arg| func.as_constant(arg).is_some()).unwrap_or(param)
    };
    func[block].params.iter().enumerate().map(known).collect()
}
