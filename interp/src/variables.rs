//! Which private variables need no memory, and which values are soon done with. Unoptimised code keeps every scalar in
//! a variable.

use rustc_hash::FxHashMap;
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Def, Function, Op, SecondaryMap, Type, Value, Variable};

/// The address and the type of each variable that is only loaded and stored whole.
pub fn register_variables(func: &Function) -> Vec<(Value, Type)> {
    let mut uses = SecondaryMap::<Value, u32>::new();
    func.uses().for_each(|value| uses[value] += 1);
    let mut accesses = SecondaryMap::<Variable, Option<(Value, Type, u32)>>::new();
    for inst in func.instructions() {
        let ty = match inst.op {
            Op::Load => func.ty(inst.result()),
            Op::Store => func.ty(inst.args[1]),
            _ => continue,
        };
        if let Def::Variable(variable) = func.def(inst.args[0]) {
            let (_, first_type, count) = accesses[variable].get_or_insert((inst.args[0], ty, 0));
            *count += u32::from(ty == *first_type && ty.bytes() <= func.variables[variable].ty.size());
        }
    }
    let whole = accesses.values().flatten().filter(|&&(address, _, count)| count == uses[address]);
    whole.map(|&(address, ty, _)| (address, ty)).collect()
}

/// The values that are done with in their own block: a loaded one before the next store to its address, and another
/// before work-items can next part or wait.
pub fn short_lived_values(func: &Function) -> SecondaryMap<Value, bool> {
    let blocks = func.reachable_blocks();
    // The position of each value's last use in the block that defines it. One that is used elsewhere has none.
    let mut last_use = SecondaryMap::<Value, usize>::new();
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &blocks {
        func.body(block).flat_map(|inst| &inst.results).for_each(|&result| home[result] = Some(block));
        func.uses_in(block).filter(|&value| home[value] != Some(block)).for_each(|value| last_use[value] = usize::MAX);
    }
    let mut is_short_lived = SecondaryMap::new();
    for block in blocks {
        let end = func[block].insts.len();
        let mut next_store = FxHashMap::default();
        let mut next_break = usize::MAX;
        func[block].terminator.uses().for_each(|value| last_use[value] = last_use[value].max(end));
        for (position, inst) in (0..end).rev().zip(func.body(block).rev()) {
            match inst.op {
                Op::Store => _ = next_store.insert(inst.args[0], position),
                Op::Load => {
                    let until = next_store.get(&inst.args[0]).copied().unwrap_or(usize::MAX);
                    is_short_lived[inst.result()] = last_use[inst.result()] < until;
                }
                op if op.info().effect == Effect::Synchronizes => next_break = position,
                _ => inst.results.iter().for_each(|&result| is_short_lived[result] = last_use[result] < next_break),
            }
            // Other ops may hand their sources' registers on as their result.
            let shared = inst.results.iter().filter(|_| !inst.op.info().is_alu && inst.op != Op::Load);
            let needed = shared.map(|&result| last_use[result]).fold(position, usize::max);
            inst.args.iter().for_each(|&arg| last_use[arg] = last_use[arg].max(needed));
        }
    }
    is_short_lived
}
