//! Follows a property of values from where it starts to all that is computed from them.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::{Function, Instruction, Value};

/// `marks` says whether an instruction's results have the property, given whether one of its sources has.
pub fn spread(func: &Function, cfg: &Cfg, marks: impl Fn(&Instruction, bool) -> bool) -> SecondaryMap<Value, bool> {
    spread_from(func, cfg, [], marks)
}

/// Like [`spread`], where the `seeds` have the property too. They are no results of instructions.
pub fn spread_from(
    func: &Function,
    cfg: &Cfg,
    seeds: impl IntoIterator<Item = Value>,
    marks: impl Fn(&Instruction, bool) -> bool,
) -> SecondaryMap<Value, bool> {
    let mut marked = SecondaryMap::<Value, bool>::new();
    seeds.into_iter().for_each(|seed| marked[seed] = true);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for inst in func.body(block) {
                let is_marked = marks(inst, inst.args.iter().any(|&arg| marked[arg]));
                inst.results.iter().for_each(|&result| marked[result] = is_marked);
            }
            for edge in &func[block].terminator.edges {
                for (&param, &arg) in func[edge.target].params.iter().zip(&edge.args) {
                    let is_new = marked[arg] && !std::mem::replace(&mut marked[param], true);
                    changed |= is_new && cfg.position[edge.target] <= cfg.position[block];
                }
            }
        }
    }
    marked
}
