//! Runs the optimiser's passes in rounds until nothing changes. Each pass sees what the earlier ones of its round did,
//! so another round is needed only after a change that an earlier pass could use.

use vulclan_ir::{Function, Globals};

use super::algebraic::simplify;
use super::cfg::simplify_cfg;
use super::dead_code::{remove_constant_params, remove_dead_code};
use super::fold::fold_instruction;
use super::loads::forward_loads;
use super::selects::flatten_branches;
use super::value_numbering::Numbering;
use crate::memory::generic::infer_address_spaces;
use crate::memory::promote::promote_variables;
use crate::memory::split::split_variables;
use crate::util::aliasing::Aliasing;

/// The optimiser settles in a few rounds. This bounds it on input made to need more.
pub const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub changed: bool,
    /// There are new instructions, which have not been looked at.
    pub built: bool,
}

/// Folds, simplifies and shares instructions in one walk. Leaves the edges alone.
pub fn simplify_instructions(func: &mut Function, globals: &Globals) -> Progress {
    let mut numbering = Numbering::new(func);
    let before = func.instructions_built();
    let changed = func.rewrite(|b, inst| {
        fold_instruction(b, inst, globals).or_else(|| simplify(b, inst)).or_else(|| numbering.find_equal(b, inst))
    });
    Progress { changed, built: func.instructions_built() != before }
}

/// All that the optimiser can do without changing an edge.
pub fn tidy(func: &mut Function, globals: &Globals) {
    (0..MAX_ROUNDS).all(|_| simplify_instructions(func, globals).built | remove_constant_params(func));
    remove_dead_code(func);
}

/// What runs even with optimisation off. Without it, every scalar would live in scratch.
pub fn clean_up(func: &mut Function) {
    (0..MAX_ROUNDS).all(|_| to_registers(func) | remove_constant_params(func) | remove_dead_code(func));
}

fn to_registers(func: &mut Function) -> bool {
    promote_variables(func) | infer_address_spaces(func) | (split_variables(func) && promote_variables(func))
}

pub fn optimize(func: &mut Function, globals: &Globals, aliasing: &Aliasing) {
    for _ in 0..MAX_ROUNDS {
        let moved = to_registers(func);
        let progress = simplify_instructions(func, globals);
        let mut again = progress.built | forward_loads(func, aliasing) | remove_constant_params(func);
        let removed = remove_dead_code(func);
        again |= simplify_cfg(func) | flatten_branches(func);
        // An address that has become constant, or lost a use, may free its variable.
        if !(again || !func.variables.is_empty() && (moved || progress.changed || removed)) {
            break;
        }
    }
}
