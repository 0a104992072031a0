//! Replaces a load with the value that was just loaded from its address, or stored to it.
//!
//! What is known carries on into a block with one predecessor. It ends at a join, and at any synchronisation.

use vulclan_ir::analysis::Cfg;
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Function, Op, SecondaryMap, Value};

use crate::util::aliasing::Aliasing;
use crate::util::variables::moved_by;

const MAX_KNOWN: usize = 32;

pub fn forward_loads(func: &mut Function, aliasing: &Aliasing) -> bool {
    let cfg = Cfg::new(func);
    // For each block: the addresses whose content is known so far, with that content.
    let mut known = SecondaryMap::<Block, Option<Vec<(Value, Value)>>>::new();
    func.rewrite(|b, inst| {
        if inst.op.info().effect == Effect::None {
            return None;
        }
        if known[b.block()].is_none() {
            let only_predecessor = |&block: &Block| (cfg.incoming[block].len() == 1).then(|| cfg.incoming[block][0].0);
            let mut ancestors = std::iter::successors(Some(b.block()), only_predecessor).take(MAX_KNOWN);
            known[b.block()] = Some(ancestors.find_map(|block| known[block].clone()).unwrap_or_default());
        }
        let known = known[b.block()].as_mut()?;
        let func = b.func();
        let Some((ty, stored)) = moved_by(&func, inst).filter(|_| !inst.is_volatile()) else {
            known.clear();
            return None;
        };
        let address = inst.args[0];
        match stored {
            Some(value) => known.retain(|&(other, held)| {
                !aliasing.may_overlap(&func, (other, func.ty(held).bytes()), (address, func.ty(value).bytes()))
            }),
            None => {
                if let Some(&(_, value)) =
                    known.iter().find(|&&(other, value)| other == address && func.ty(value) == ty)
                {
                    return Some(value);
                }
            }
        }
        if known.len() == MAX_KNOWN {
            known.remove(0);
        }
        known.push((address, if inst.op == Op::Load { inst.result() } else { inst.args[1] }));
        None
    })
}
