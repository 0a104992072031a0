//! Turns each variable that is only loaded and stored whole into SSA values.
//!
//! Block parameters go on the iterated dominance frontier of the stores, where the variable is live. A variable that
//! was never stored to reads as zero.

use smallvec::SmallVec;
use vulclan_ir::analysis::{Cfg, Dominators};
use vulclan_ir::{Block, Builder, Def, Function, Instruction, Op, SecondaryMap, Type, Value, Variable};

use crate::util::variables::moved_by;

/// After this many steps of the search, a variable is assumed to be live at all its joins. Otherwise many long-lived
/// variables would take quadratic time.
const MIN_LIVENESS_STEPS: usize = 128;
const LIVENESS_STEPS_PER_JOIN: usize = 32;

#[derive(Clone, Default)]
struct Candidate {
    ty: Option<Type>,
    refused: bool,
    stored_in: Vec<Block>,
    /// The blocks that load it before they store to it.
    read_in: Vec<Block>,
}

/// Leaves the edges alone, so it may run on structured code.
pub fn promote_variables(func: &mut Function) -> bool {
    if func.variables.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let candidates = find_candidates(func, &cfg);
    let is_promoted = |candidate: &Candidate| candidate.ty.is_some() && !candidate.refused;
    let stays = candidates.values().any(|candidate| candidate.refused);
    if !candidates.values().any(is_promoted) {
        forget_unless(stays, func);
        return false;
    }
    let dominators = Dominators::new(&cfg);
    let frontiers = dominators.frontiers(&cfg);

    let mut params = SecondaryMap::<Block, SmallVec<[(Variable, Value); 2]>>::new();
    // These marks hold the variable that they were last set for, so that none needs clearing.
    let mut stores = SecondaryMap::<Block, Option<Variable>>::new();
    let mut live = SecondaryMap::<Block, Option<Variable>>::new();
    let mut placed = SecondaryMap::<Block, Option<Variable>>::new();
    for (variable, candidate) in
        candidates.iter().filter(|(_, candidate)| is_promoted(candidate) && !candidate.read_in.is_empty())
    {
        let mark = Some(variable);
        candidate.stored_in.iter().for_each(|&block| stores[block] = mark);
        let mut pending = candidate.stored_in.clone();
        let mut joins = Vec::new();
        while let Some(block) = pending.pop() {
            let new =
                frontiers[block].iter().copied().filter(|&join| std::mem::replace(&mut placed[join], mark) != mark);
            let start = joins.len();
            joins.extend(new);
            pending.extend(&joins[start..]);
        }
        // Each block that a join reaches is dominated by a join, so none before the first can matter.
        let Some(first_join) = joins.iter().map(|&join| cfg.position[join]).min() else { continue };
        pending.extend(&candidate.read_in);
        let mut steps = MIN_LIVENESS_STEPS + LIVENESS_STEPS_PER_JOIN * joins.len();
        while let Some(block) = pending.pop() {
            steps -= 1;
            if steps == 0 {
                joins.iter().for_each(|&join| live[join] = mark);
                break;
            }
            if cfg.position[block] >= first_join && std::mem::replace(&mut live[block], mark) != mark {
                pending.extend(cfg.predecessors(block).filter(|&from| stores[from] != mark));
            }
        }
        for (join, ty) in joins.into_iter().filter(|&join| live[join] == mark).zip(candidate.ty.into_iter().cycle()) {
            params[join].push((variable, func.add_param(join, ty)));
        }
    }

    let mut renamer = Renamer { dominators: &dominators, definitions: SecondaryMap::new() };
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    for block in dominators.preorder(&cfg) {
        params[block].iter().for_each(|&(variable, param)| renamer.define(variable, block, param));
        let insts = std::mem::take(&mut func[block].insts);
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        for id in insts {
            let inst = b.func()[id].clone();
            let variable = accessed_variable(&b.func(), &inst).filter(|&variable| is_promoted(&candidates[variable]));
            match (variable, inst.op) {
                (Some(variable), Op::Load) => {
                    replaced[inst.result()] = Some(renamer.current(&b, variable, b.ty(inst.result())))
                }
                (Some(variable), _) => renamer.define(variable, block, replaced[inst.args[1]].unwrap_or(inst.args[1])),
                (None, _) => b.func_mut()[block].insts.push(id),
            }
        }
        for edge in &mut terminator.edges {
            edge.args.extend(
                params[edge.target].iter().map(|&(variable, param)| renamer.current(&b, variable, b.ty(param))),
            );
        }
        b.terminate(terminator);
    }
    func.replace_values(&replaced);
    forget_unless(stays, func);
    true
}

/// Clears the list of variables if none is still used, so that later passes need not look for any. A variable whose
/// address was stored in another counts as used.
fn forget_unless(any_is_used: bool, func: &mut Function) {
    if !any_is_used {
        func.variables.clear();
    }
}

fn accessed_variable(func: &Function, inst: &Instruction) -> Option<Variable> {
    match (inst.op, func.def(*inst.args.first()?)) {
        (Op::Load | Op::Store, Def::Variable(variable)) => Some(variable),
        _ => None,
    }
}

fn find_candidates(func: &Function, cfg: &Cfg) -> SecondaryMap<Variable, Candidate> {
    let mut candidates = SecondaryMap::<Variable, Candidate>::new();
    let mut others = Vec::<Value>::new();
    for &block in &cfg.order {
        others.extend(func[block].terminator.uses());
        for inst in func.body(block) {
            let access = accessed_variable(func, inst).zip(moved_by(func, inst));
            others.extend(&inst.args[usize::from(access.is_some())..]);
            let Some((variable, (ty, stored))) = access else { continue };
            let candidate = &mut candidates[variable];
            candidate.refused |= *candidate.ty.get_or_insert(ty) != ty;
            if candidate.stored_in.last() != Some(&block) {
                if stored.is_some() { &mut candidate.stored_in } else { &mut candidate.read_in }.push(block);
            }
        }
        for value in others.drain(..) {
            if let Def::Variable(variable) = func.def(value) {
                candidates[variable].refused = true;
            }
        }
    }
    candidates
}

/// Tracks each variable's value during a pre-order walk of the dominator tree.
struct Renamer<'a> {
    dominators: &'a Dominators,
    definitions: SecondaryMap<Variable, Vec<(Block, Value)>>,
}

impl Renamer<'_> {
    fn define(&mut self, variable: Variable, block: Block, value: Value) {
        self.definitions[variable].push((block, value));
    }

    fn current(&mut self, b: &Builder, variable: Variable, ty: Type) -> Value {
        let stack = &mut self.definitions[variable];
        // The walk never comes back under a block that it has left.
        while stack.pop_if(|(home, _)| !self.dominators.dominates(*home, b.block())).is_some() {}
        stack.last().map_or_else(|| b.constant(ty, 0), |&(_, value)| value)
    }
}
