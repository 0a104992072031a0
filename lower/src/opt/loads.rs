//! Replaces a load with the value that was just loaded from its address, or stored to it.
//!
//! What is known carries on into a block with one predecessor. It ends at a join, and at any synchronisation.

use vulclan_ir::analysis::{Cfg, split_pointer};
use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Def, Function, Op, SecondaryMap, Space, Value};

use crate::util::variables::moved_by;

const MAX_KNOWN: usize = 32;

pub fn forward_loads(func: &mut Function) -> bool {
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
        let (known, func) = (known[b.block()].as_mut()?, b.func());
        let Some((ty, stored)) = moved_by(&func, inst).filter(|_| !inst.is_volatile()) else {
            known.clear();
            return None;
        };
        let address = inst.args[0];
        match stored {
            Some(value) => known.retain(|&other| !may_overlap(&func, other, (address, value))),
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

/// Each side is an address and the value at it.
fn may_overlap(func: &Function, (a, a_value): (Value, Value), (b, b_value): (Value, Value)) -> bool {
    let memory =
        |pointer| func.ty(pointer).space().map(|space| if space == Space::Constant { Space::Global } else { space });
    if memory(a) != memory(b) {
        return [memory(a), memory(b)].contains(&Some(Space::Generic));
    }
    let (a, b) = (split_pointer(func, a), split_pointer(func, b));
    if a.base != b.base {
        return ![a.base, b.base].iter().all(|&base| matches!(func.def(base), Def::Variable(_) | Def::Global(_)));
    }
    let distance = b.constant.wrapping_sub(a.constant);
    a.dynamic != b.dynamic || distance < func.ty(a_value).bytes() || distance.wrapping_neg() < func.ty(b_value).bytes()
}
