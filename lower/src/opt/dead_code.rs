//! Removes the instructions and block parameters that nothing observable depends on, and the parameters that always
//! get the same value. Leaves the edges alone, so it may run on structured code.

use vulclan_ir::analysis::Cfg;
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Def, Function, Instruction, SecondaryMap, Value};

use crate::util::edit::retain_params;

pub fn remove_dead_code(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let has_effect =
        |inst: &Instruction| !matches!(inst.op.info().effect, Effect::None | Effect::Reads) || inst.is_volatile();
    let mut pending: Vec<Value> = Vec::new();
    let mut position = SecondaryMap::<Value, usize>::new();
    for &block in &cfg.order {
        pending.extend(func.body(block).filter(|inst| has_effect(inst)).flat_map(|inst| &inst.args));
        pending.extend(&func[block].terminator.args);
        func[block].params.iter().enumerate().for_each(|(index, &param)| position[param] = index);
    }
    let mut live = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        match func.def(value) {
            _ if std::mem::replace(&mut live[value], true) => {}
            Def::Result(inst) => pending.extend(&func[inst].args),
            Def::Param(block) => pending.extend(arguments(func, &cfg, block, position[value])),
            _ => {}
        }
    }

    let mut changed = retain_params(func, &cfg.order, |param| live[param]);
    for &block in &cfg.order {
        let mut insts = std::mem::take(&mut func[block].insts);
        let count = insts.len();
        insts.retain(|&inst| has_effect(&func[inst]) || func[inst].results.iter().any(|&result| live[result]));
        changed |= insts.len() != count;
        func[block].insts = insts;
    }
    changed
}

/// What each edge into `block` passes for one parameter.
fn arguments(func: &Function, cfg: &Cfg, block: Block, position: usize) -> impl Iterator<Item = Value> {
    cfg.incoming[block].iter().map(move |&(from, edge)| func[from].terminator.edges[edge].args[position])
}

pub fn remove_constant_params(func: &mut Function) -> bool {
    let cfg = &Cfg::new(func);
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    let mut found = true;
    while std::mem::take(&mut found) {
        for &block in &cfg.order[1..] {
            for (position, &param) in func[block].params.iter().enumerate() {
                let resolve = |value| std::iter::successors(Some(value), |&value| replaced[value]).last();
                let mut others =
                    arguments(func, cfg, block, position).filter_map(resolve).filter(|&value| value != param);
                let only =
                    others.next().filter(|&first| replaced[param].is_none() && others.all(|other| other == first));
                drop(others);
                if only.is_some() {
                    replaced[param] = only;
                    found = true;
                }
            }
        }
    }
    let changed = retain_params(func, &cfg.order, |param| replaced[param].is_none());
    if changed {
        func.replace_values(&replaced);
    }
    changed
}
