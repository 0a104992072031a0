//! Cleans up control flow: decides constant branches, bypasses empty blocks and joins chains of blocks.

use vulclan_ir::analysis::Cfg;
use vulclan_ir::{Block, Edge, Flow, Function, Op, SecondaryMap, Terminator, Value};

use super::conditions::decide_chained_branches;

pub fn simplify_cfg(func: &mut Function) -> bool {
    let has_decided = decide_branches(func);
    if has_decided {
        decide_chained_branches(func);
    }
    has_decided | bypass_empty_blocks(func) | join_chains(func)
}

fn decide_branches(func: &mut Function) -> bool {
    let mut changed = false;
    for block in func.reachable_blocks() {
        let terminator = &func[block].terminator;
        let (Flow::Branch | Flow::Switch(_), Some(&selector)) = (&terminator.flow, terminator.args.first()) else {
            continue;
        };
        let edges = &terminator.edges;
        func[block].terminator = match (func.as_constant(selector), func.producer(selector)) {
            (Some(bits), _) => Terminator::jump(edges[terminator.edge_for(bits)].clone()),
            _ if edges.iter().all(|edge| *edge == edges[0]) => Terminator::jump(edges[0].clone()),
            (_, Some(not)) if not.op == Op::INot && terminator.flow == Flow::Branch => {
                Terminator::branch(not.args[0], edges[1].clone(), edges[0].clone())
            }
            _ => continue,
        };
        changed = true;
    }
    changed
}

/// Points an edge past a block with no instructions, when it is known where that block would go.
fn bypass_empty_blocks(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut used_elsewhere = SecondaryMap::<Value, bool>::new();
    for &block in &cfg.order {
        func.uses_in(block).for_each(|value| used_elsewhere[value] |= func.def(value) != vulclan_ir::Def::Param(block));
    }
    let mut can_bypass = SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order {
        // An empty loop header stays. Without it, its loop and an inner one would be one loop, whose work-items
        // reach a barrier on different passes.
        let is_header = cfg.predecessors(block).any(|from| cfg.position[from] >= cfg.position[block]);
        can_bypass[block] = !is_header
            && func[block].insts.is_empty()
            && func[block].params.iter().all(|&param| !used_elsewhere[param]);
    }

    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        for index in 0..func[block].terminator.edges.len() {
            let edge = &func[block].terminator.edges[index];
            if let Some(onward) = onward_edge(func, edge).filter(|_| can_bypass[edge.target]) {
                func[block].terminator.edges[index] = onward;
                changed = true;
            }
        }
    }
    changed
}

fn onward_edge(func: &Function, edge: &Edge) -> Option<Edge> {
    let target = &func[edge.target];
    let substitute =
        |value: Value| target.params.iter().position(|&param| param == value).map_or(value, |index| edge.args[index]);
    let taken = match target.terminator.flow {
        Flow::Jump => 0,
        Flow::Branch | Flow::Switch(_) => {
            target.terminator.edge_for(func.as_constant(substitute(target.terminator.args[0]))?)
        }
        Flow::Return | Flow::Unreachable => return None,
    };
    let onward = &target.terminator.edges[taken];
    Some(Edge { target: onward.target, args: onward.args.iter().map(|&arg| substitute(arg)).collect() })
}

fn join_chains(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut replaced = SecondaryMap::new();
    let mut changed = false;
    for &block in &cfg.order {
        while let [edge] = &func[block].terminator.edges[..]
            && cfg.incoming[edge.target].len() == 1
        {
            let edge = edge.clone();
            let next = std::mem::take(&mut func[edge.target]);
            next.params.iter().zip(edge.args).for_each(|(&param, arg)| replaced[param] = Some(arg));
            func[block].insts.extend(next.insts);
            func[block].terminator = next.terminator;
            changed = true;
        }
    }
    if changed {
        func.replace_values(&replaced);
    }
    changed
}
