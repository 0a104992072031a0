//! Replaces an instruction with an equal one that dominates it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vulclan_ir::analysis::{Cfg, Dominators};
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Function, Value};

/// Older copies in other branches are rarely the one that dominates, and looking at all would be quadratic.
const CANDIDATES: usize = 16;

pub fn number_values(func: &mut Function) -> bool {
    let dominators = Dominators::new(&Cfg::new(func));
    let mut known = FxHashMap::<_, SmallVec<[(Block, Value); 1]>>::default();
    func.rewrite(|b, inst| {
        let info = inst.op.info();
        let &result = inst.results.first().filter(|_| info.effect == Effect::None)?;
        let mut args = inst.args.clone();
        if info.is_commutative {
            args[..2].sort_unstable();
        }
        let equals = known.entry((inst.op, args, inst.indices, b.ty(result))).or_default();
        let found = equals.iter().rev().take(CANDIDATES).find(|(home, _)| dominators.dominates(*home, b.block()));
        found.map(|&(_, value)| value).or_else(|| {
            equals.push((b.block(), result));
            None
        })
    })
}
