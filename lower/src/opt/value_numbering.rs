//! Finds for an instruction an equal one that dominates it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vulclan_ir::analysis::{Cfg, Dominators};
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Builder, Function, Instruction, Op, Type, Value};

/// Older copies in other branches are rarely the one that dominates, and looking at all would be quadratic.
const CANDIDATES: usize = 16;

type Key = (Op, [Option<Value>; 4], [u32; 3], Type);

pub struct Numbering {
    dominators: Dominators,
    known: FxHashMap<Key, SmallVec<[(Block, Value); 1]>>,
}

impl Numbering {
    pub fn new(func: &Function) -> Numbering {
        let cfg = Cfg::new(func);
        let count = cfg.order.iter().map(|&block| func[block].insts.len()).sum();
        let known = FxHashMap::with_capacity_and_hasher(count, Default::default());
        Numbering { dominators: Dominators::new(&cfg), known }
    }

    /// Instructions are offered with definitions before uses.
    pub fn find_equal(&mut self, b: &Builder, inst: &Instruction) -> Option<Value> {
        let info = inst.op.info();
        // Wider vectors are about to be taken apart.
        let &result = inst.results.first().filter(|_| info.effect == Effect::None && inst.args.len() <= 4)?;
        let mut args = std::array::from_fn(|position| inst.args.get(position).copied());
        if info.is_commutative && args[0] > args[1] {
            args.swap(0, 1);
        }
        let equals = self.known.entry((inst.op, args, inst.indices, b.ty(result))).or_default();
        let found = equals.iter().rev().take(CANDIDATES).find(|(home, _)| self.dominators.dominates(*home, b.block()));
        found.map(|&(_, value)| value).or_else(|| {
            equals.push((b.block(), result));
            None
        })
    }
}
