//! The ways to make a kernel smaller. None need keep its meaning.

use std::ops::Range;

use vulclan_ir::ops::Effect;
use vulclan_ir::{Block, Builder, Function, Instruction, Module, SecondaryMap, Terminator, Value, Values, verify};
use vulclan_lower::opt::cfg::simplify_cfg;
use vulclan_lower::opt::dead_code::{remove_constant_params, remove_dead_code};
use vulclan_lower::opt::rounds::{MAX_ROUNDS, optimize};

#[derive(Clone, Copy)]
pub enum Edit {
    /// The optimiser's work may be what goes wrong, so it too is only tried.
    Optimize,
    RemoveEffects,
    /// Branches always take this edge.
    Take(usize),
    /// Results and block parameters become this constant.
    Constant(u64),
    /// Results become this operand, and block parameters what this edge passes.
    Operand(usize),
}

pub const EDITS: [Edit; 12] = {
    use Edit::*;
    [
        Optimize,
        RemoveEffects,
        Take(0),
        Take(1),
        Take(2),
        Constant(0),
        Operand(0),
        Operand(1),
        Operand(2),
        Constant(1),
        Constant(u64::MAX),
        Optimize,
    ]
};

fn kernel(module: &Module) -> &Function {
    module.functions.values().next().expect("a standalone kernel is its module's only function")
}

/// The instructions, with the one that ends each block.
pub fn size_of(module: &Module) -> usize {
    kernel(module).instructions().count() + kernel(module).reachable_blocks().len()
}

fn has_effect(inst: &Instruction) -> bool {
    !matches!(inst.op.info().effect, Effect::None | Effect::Reads)
}

fn branches(func: &Function) -> Vec<Block> {
    func.reachable_blocks().into_iter().filter(|&block| func[block].terminator.edges.len() > 1).collect()
}

/// The values that the kernel computes, last first, so that one edit removes much.
fn values(func: &Function) -> Vec<Value> {
    let in_block = |block: Block| {
        let params = func[block].params.iter().filter(move |_| block != Function::ENTRY);
        params.chain(func.body(block).flat_map(|inst| &inst.results)).copied()
    };
    func.reachable_blocks().into_iter().flat_map(in_block).rev().collect()
}

/// The values that one comes from directly.
fn operands(func: &Function, value: Value) -> Values {
    let vulclan_ir::Def::Param(block) = func.def(value) else {
        return func.producer(value).map(|inst| inst.args.clone()).unwrap_or_default();
    };
    let position = func[block].params.iter().take_while(|&&param| param != value).count();
    let edges = func.reachable_blocks().into_iter().flat_map(|from| &func[from].terminator.edges);
    edges.filter(|edge| edge.target == block).map(|edge| edge.args[position]).collect()
}

impl Edit {
    pub fn places(self, module: &Module) -> usize {
        let func = kernel(module);
        match self {
            Edit::Optimize => 1,
            Edit::RemoveEffects => func.instructions().filter(|inst| has_effect(inst)).count(),
            Edit::Take(_) => branches(func).len(),
            Edit::Constant(_) | Edit::Operand(_) => values(func).len(),
        }
    }

    pub fn longest_run(self, module: &Module) -> usize {
        match self {
            Edit::RemoveEffects | Edit::Take(0 | 1) | Edit::Constant(0) => self.places(module).div_ceil(2),
            _ => 1,
        }
    }

    /// Gives nothing if the result is not valid IR.
    pub fn apply(self, module: &Module, places: Range<usize>) -> Option<Module> {
        let mut edited = module.clone();
        let func = edited.functions.values_mut().next()?;
        match self {
            Edit::Optimize => optimize(func, &module.globals, &Default::default()),
            Edit::RemoveEffects => {
                let mut positions = 0..;
                func.rewrite(|b, inst| {
                    let is_chosen =
                        has_effect(inst) && positions.next().is_some_and(|position| places.contains(&position));
                    is_chosen
                        .then(|| inst.results.iter().map(|&result| b.constant(b.ty(result), 0)).collect::<Values>())
                });
            }
            Edit::Take(edge) => {
                for block in branches(func).into_iter().skip(places.start).take(places.len()) {
                    func[block].terminator = Terminator::jump(func[block].terminator.edges.get(edge)?.clone());
                }
            }
            Edit::Constant(_) | Edit::Operand(_) => {
                let mut replaced = SecondaryMap::new();
                for value in values(func).into_iter().skip(places.start).take(places.len()) {
                    let ty = func.ty(value);
                    replaced[value] = match self {
                        Edit::Operand(index) => {
                            operands(func, value).get(index).copied().filter(|&new| new != value && func.ty(new) == ty)
                        }
                        Edit::Constant(bits) if ty.is_number() || ty.is_bool() => {
                            Some(Builder::at_start(func, Function::ENTRY, |b| b.constant(ty, bits)))
                        }
                        _ => None,
                    };
                }
                func.replace_values(&replaced);
            }
        }
        verify(&edited).ok()?;
        let func = edited.functions.values_mut().next()?;
        (0..MAX_ROUNDS).all(|_| remove_constant_params(func) | remove_dead_code(func) | simplify_cfg(func));
        Some(edited)
    }
}
