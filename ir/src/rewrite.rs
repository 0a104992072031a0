//! The walk that passes share: it places a builder at each instruction, and replaces uses.

use std::convert::Infallible;

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use crate::{Block, Builder, Function, Instruction, Value, Values};

/// The values that take the place of an instruction's results.
pub struct Replacement(Values);

impl Replacement {
    /// For an instruction with no result.
    pub const NOTHING: Replacement = Replacement(Values::new_const());
}

impl From<Value> for Replacement {
    fn from(value: Value) -> Replacement {
        Replacement(smallvec![value])
    }
}

impl From<Values> for Replacement {
    fn from(values: Values) -> Replacement {
        Replacement(values)
    }
}

impl From<()> for Replacement {
    fn from((): ()) -> Replacement {
        Replacement::NOTHING
    }
}

impl Function {
    /// Offers each instruction to `visit`, definitions before uses, with a builder just ahead of it. The instruction
    /// stays if `visit` gives `None`. What `visit` builds may have control flow, and is not visited.
    ///
    /// Returns whether any instruction was replaced.
    pub fn rewrite<R: Into<Replacement>>(
        &mut self,
        mut visit: impl FnMut(&Builder, &Instruction) -> Option<R>,
    ) -> bool {
        let Ok(changed) = self.try_rewrite::<R, Infallible>(|b, inst| Ok(visit(b, inst)));
        changed
    }

    /// Like [`Function::rewrite`], but stops at an error, which leaves the function unusable.
    pub fn try_rewrite<R: Into<Replacement>, E>(
        &mut self,
        mut visit: impl FnMut(&Builder, &Instruction) -> Result<Option<R>, E>,
    ) -> Result<bool, E> {
        let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
        let mut changed = false;
        for block in self.reachable_blocks() {
            // Structured code is mostly empty blocks, and a terminator is large to move.
            if self[block].insts.is_empty() {
                self[block].terminator.uses_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
                continue;
            }
            let insts = std::mem::take(&mut self[block].insts);
            let mut terminator = std::mem::take(&mut self[block].terminator);
            self[block].insts.reserve(insts.len());
            let b = Builder::at_end(self, block);
            for id in insts {
                let inst = {
                    let inst = &mut b.func_mut()[id];
                    if changed {
                        inst.args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
                    }
                    inst.clone()
                };
                b.set_location(inst.location);
                let is_overgrown = b.func().is_overgrown();
                match if is_overgrown { None } else { visit(&b, &inst)? } {
                    None => b.func_mut()[b.block()].insts.push(id),
                    Some(replacement) => {
                        changed = true;
                        for (&old, new) in inst.results.iter().zip(replacement.into().0) {
                            replaced[old] = Some(new);
                        }
                    }
                }
            }
            terminator.uses_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
            b.terminate(terminator);
        }
        Ok(changed)
    }

    /// Replaces each operand in `block` with what `map` gives for it.
    pub fn map_uses_in(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        for position in 0..self[block].insts.len() {
            let inst = self[block].insts[position];
            self[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        self[block].terminator.uses_mut().for_each(|arg| *arg = map(*arg));
    }

    /// Replaces every use of a key of `replaced` with its value, following chains. They must have no cycle.
    pub fn replace_values(&mut self, replaced: &SecondaryMap<Value, Option<Value>>) {
        let resolve = |mut value| {
            while let Some(next) = replaced[value] {
                value = next;
            }
            value
        };
        for block in self.reachable_blocks() {
            self.map_uses_in(block, resolve);
        }
    }
}
