//! Renumbers a function without what it no longer uses.
//!
//! Passes only add to a function, so its live parts drift apart, and every table indexed by them grows. A large kernel
//! then misses the processor's caches at each step.

use cranelift_entity::SecondaryMap;

use crate::{Block, Def, Function, Value, Values};

/// A smaller function fits the caches anyway.
const MIN_BUILT: usize = 2048;

impl Function {
    /// Does nothing unless most is unused. Any [`Value`] or [`Block`] from before means nothing afterwards.
    pub fn compact(&mut self) {
        if self.instructions_built() < MIN_BUILT {
            return;
        }
        let order = self.reachable_blocks();
        let live: usize = order.iter().map(|&block| self[block].insts.len()).sum();
        if 2 * live > self.instructions_built() {
            return;
        }
        let mut copy = self.emptied();
        let mut blocks = SecondaryMap::<Block, Block>::with_default(Function::ENTRY);
        let mut values = SecondaryMap::<Value, Option<Value>>::new();
        for &block in &order {
            blocks[block] = copy.add_block(&self.types(&self[block].params));
            self[block].params.iter().zip(&copy[blocks[block]].params).for_each(|(&old, &new)| values[old] = Some(new));
        }
        let operand =
            |copy: &mut Function, values: &SecondaryMap<Value, Option<Value>>, value: Value| match self.def(value) {
                Def::Result(_) | Def::Param(_) => values[value].expect("a definition comes before its uses"),
                def => copy.intern(self.ty(value), def),
            };
        for &block in &order {
            for inst in self.body(block) {
                let args: Values = inst.args.iter().map(|&arg| operand(&mut copy, &values, arg)).collect();
                let id = copy.append(blocks[block], inst.op, &args, inst.indices, &self.types(&inst.results));
                copy[id].location = inst.location;
                inst.results.iter().zip(&copy[id].results).for_each(|(&old, &new)| values[old] = Some(new));
            }
            let mut terminator = self[block].terminator.clone();
            terminator.uses_mut().for_each(|value| *value = operand(&mut copy, &values, *value));
            terminator.map_blocks(|target| blocks[target]);
            copy[blocks[block]].terminator = terminator;
            copy[blocks[block]].unroll = self[block].unroll;
        }
        copy.discarded = self.weight().saturating_sub(copy.weight());
        *self = copy;
    }

    fn emptied(&self) -> Function {
        let mut empty = Function::declaration(&self.name, self.signature.clone());
        empty.variables = self.variables.clone();
        empty.frames = self.frames.clone();
        empty.locations = self.locations.clone();
        empty
    }
}
