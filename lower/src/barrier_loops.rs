//! Makes the work-items of a loop meet at its barriers, even if some go round more often than others to get there.
//!
//! A structured loop moves in whole passes. So the ways round that pass no barrier become an inner loop, which all
//! work-items have left before any goes on:
//!
//! ```text
//! while (…) { if (mine) continue; barrier(); }    becomes    for (;;) { while (… && mine) {}; …; barrier(); }
//! ```

use vulclan_ir::analysis::{Cfg, LoopForest, Node};
use vulclan_ir::{Block, Edge, Function, Op, SecondaryMap, Terminator};

pub fn nest_barrier_free_cycles(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    // The structurizer reports loops that nest too deeply.
    let Ok(forest) = LoopForest::new(func, &cfg) else { return false };
    let mut outer_headers = SecondaryMap::<Block, Option<Block>>::new();
    let mut redirected = Vec::<(Block, usize)>::new();
    for (id, data) in &forest.loops {
        let [header] = data.entries[..] else { continue };
        let is_inside = |block: Block| forest.enclosing(block).any(|enclosing| enclosing == id);
        let mut pending = forest.blocks(Node::Loop(id));
        pending.retain(|&block| func.body(block).any(|inst| inst.op == Op::ControlBarrier));
        if pending.is_empty() {
            continue;
        }
        let mut follows_barrier = SecondaryMap::<Block, bool>::new();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut follows_barrier[block], true) {
                pending.extend(func[block].terminator.successors().filter(|&next| next != header && is_inside(next)));
            }
        }
        let is_outer = |from: Block| follows_barrier[from] || !is_inside(from);
        if !cfg.predecessors(header).all(is_outer) {
            redirected.extend(cfg.incoming[header].iter().filter(|&&(from, _)| is_outer(from)));
        }
    }
    for &(from, edge) in &redirected {
        let header = func[from].terminator.edges[edge].target;
        func[from].terminator.edges[edge].target = *outer_headers[header].get_or_insert_with(|| {
            let outer = func.add_block(&func.types(&func[header].params));
            func[outer].terminator = Terminator::jump(Edge::new(header, &func[outer].params));
            outer
        });
    }
    !redirected.is_empty()
}
